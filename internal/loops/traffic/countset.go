package traffic

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// These bound the memory of a countSet. Beyond them it merges rows, but it never loses a count.
const (
	maxCells   = 100_000
	maxClients = 20_000
	maxActions = 10_000
	// maxPods is how many pods of one client are named.
	maxPods = 5
)

// othersLabel stands for the namespaces, names, clients or actions that are no longer told apart.
const othersLabel = "(others)"

// typeKey is a resource of one cluster.
type typeKey struct {
	cluster string
	schema.GroupResource
}

type clientKey struct{ cluster, user, program string }

type client struct {
	clientKey
	pods []string
	// written has examples of what it has changed, for finding its pod.
	written examples
}

// action is a kind of request, whatever its namespace and name.
type action struct {
	typeKey
	verb, subresource, url string
	// noSelector marks a list or a watch that is known to have no name and no selector.
	noSelector bool
}

// cell is one client's requests of one kind to one namespace and name.
type cell struct {
	client          *client
	action          *action
	namespace, name string
}

// counts sums up requests. count has all of them, and writes the successful writes. Of those, storedNothing made no version, and
// unknown were logged without their result.
type counts struct{ count, refused, writes, storedNothing, unknown int }

func (c *counts) add(more counts) {
	c.count += more.count
	c.refused += more.refused
	c.writes += more.writes
	c.storedNothing += more.storedNothing
	c.unknown += more.unknown
}

// countSet has all counts from one source of data, such as an audit log or the server's counters.
type countSet struct {
	basis        report.Basis
	since, until time.Time
	// samplings is how often the server's requests in flight were read.
	samplings int
	// wholeServer means that the counts could not be narrowed to what the user asked about.
	wholeServer bool
	// spans has the time that the counts of a type cover, if that is shorter than from since to until.
	spans map[typeKey]time.Duration
	// hasDroppedNames means that rare objects have lost their names, so that the count of one object may be too low.
	hasDroppedNames bool

	cells   map[cell]*counts
	clients map[clientKey]*client
	actions map[action]*action
}

func newCountSet(basis report.Basis) *countSet {
	return &countSet{
		basis:   basis,
		spans:   map[typeKey]time.Duration{},
		cells:   map[cell]*counts{},
		clients: map[clientKey]*client{},
		actions: map[action]*action{},
	}
}

// cover extends the time range to include at.
func (set *countSet) cover(at time.Time) {
	if !at.IsZero() && (set.since.IsZero() || at.Before(set.since)) {
		set.since = at
	}
	set.until = object.Later(set.until, at)
}

func (set *countSet) add(cluster string, r *object.Request, more counts) {
	at := cell{client: set.client(cluster, r), action: set.action(cluster, r), namespace: r.Namespace, name: r.Name}
	known := set.cells[at]
	if known == nil {
		if len(set.cells) >= maxCells {
			set.mergeRare()
		}
		at.namespace = value.Intern(at.namespace)
		at.name = strings.Clone(at.name)
		known = set.cell(at)
	}
	known.add(more)
}

func (set *countSet) cell(at cell) *counts {
	if set.cells[at] == nil {
		set.cells[at] = &counts{}
	}
	return set.cells[at]
}

func (set *countSet) client(cluster string, r *object.Request) *client {
	key := clientKey{cluster, r.User, r.Program}
	known := set.clients[key]
	switch {
	case known != nil:
	case len(set.clients) >= maxClients:
		return set.otherClients(cluster)
	default:
		known = &client{clientKey: clientKey{cluster, strings.Clone(r.User), value.Intern(r.Program)}}
		set.clients[known.clientKey] = known
	}
	if r.Pod != "" && len(known.pods) < maxPods && !slices.Contains(known.pods, r.Pod) {
		known.pods = append(known.pods, strings.Clone(r.Pod))
	}
	return known
}

func (set *countSet) otherClients(cluster string) *client {
	key := clientKey{cluster: cluster, user: othersLabel}
	if set.clients[key] == nil {
		set.clients[key] = &client{clientKey: key}
	}
	return set.clients[key]
}

func (set *countSet) action(cluster string, r *object.Request) *action {
	isOfCollection := r.Verb == object.VerbList || r.Verb == object.VerbWatch
	key := action{
		typeKey: typeKey{cluster, r.GroupResource()},
		verb:    r.Verb, subresource: r.Subresource, url: r.URL,
		noSelector: isOfCollection && r.Name == "" && r.Selector == "" && !r.QueryLost,
	}
	if known := set.actions[key]; known != nil {
		return known
	}
	if len(set.actions) >= maxActions {
		return set.otherActions(cluster)
	}
	added := key
	for _, text := range []*string{&added.Group, &added.Resource, &added.verb, &added.subresource, &added.url} {
		*text = value.Intern(*text)
	}
	set.actions[added] = &added
	return &added
}

func (set *countSet) otherActions(cluster string) *action {
	key := action{typeKey: typeKey{cluster: cluster}, url: othersLabel}
	if set.actions[key] == nil {
		set.actions[key] = &key
	}
	return set.actions[key]
}

// mergeRare frees memory by merging the cells with low counts. It first drops their names. If that is not enough, it drops
// their namespaces, and then their actions.
func (set *countSet) mergeRare() {
	set.hasDroppedNames = true
	for _, coarser := range []func(*cell){
		func(c *cell) { c.name = asOthers(c.name) },
		func(c *cell) { c.name, c.namespace = othersLabel, asOthers(c.namespace) },
		func(c *cell) { *c = cell{client: c.client, action: set.otherActions(c.action.cluster)} },
	} {
		// All cells with the same count are treated alike, so the result does not depend on the order of a map.
		sizes := lists.Map(slices.Collect(maps.Values(set.cells)), func(c *counts) int { return c.count })
		slices.Sort(sizes)
		// The three quarters of the cells with the lowest counts are rare.
		rare := sizes[len(sizes)*3/4]
		folded := make(map[cell]*counts, len(set.cells)/2)
		for at, own := range set.cells {
			if own.count <= rare {
				coarser(&at)
			}
			if folded[at] == nil {
				folded[at] = own
			} else {
				folded[at].add(*own)
			}
		}
		if set.cells = folded; len(folded) <= maxCells*3/4 {
			return
		}
	}
}

// asOthers replaces a name or a namespace by othersLabel, unless it is empty.
func asOthers(name string) string {
	if name == "" {
		return ""
	}
	return othersLabel
}

// entry is a cell with its counts.
type entry struct {
	cell
	counts
	// weight is the count, scaled up as if its type had been counted for the whole time range.
	weight float64
}

// sortedEntries has the same order from run to run.
func (set *countSet) sortedEntries() []*entry {
	all := make([]*entry, 0, len(set.cells))
	for at, own := range set.cells {
		weight := float64(own.count)
		if span := set.spans[at.action.typeKey]; span > 0 {
			weight *= set.until.Sub(set.since).Seconds() / span.Seconds()
		}
		all = append(all, &entry{at, *own, weight})
	}
	slices.SortFunc(all, func(a, b *entry) int {
		switch {
		case a.client != b.client:
			return cmp.Or(cmp.Compare(a.client.user, b.client.user), cmp.Compare(a.client.program, b.client.program),
				cmp.Compare(a.client.cluster, b.client.cluster))
		case a.action != b.action:
			return a.action.compare(b.action)
		}
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	return all
}

func (a *action) compare(other *action) int {
	return cmp.Or(
		cmp.Compare(a.Resource, other.Resource),
		cmp.Compare(a.Group, other.Group),
		cmp.Compare(a.verb, other.verb),
		cmp.Compare(a.subresource, other.subresource),
		cmp.Compare(a.url, other.url),
		lists.FalseFirst(a.noSelector, other.noSelector),
	)
}
