package traffic

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxObjects is how many objects of one source a report lists.
const maxObjects = 100

// bases has the sources of the numbers, each of which gets its own table, in the order in which a report shows them.
var bases = []report.Basis{report.FromAuditLog, report.FromCounters, report.FromSample, report.FromRequestCounts, report.FromVersions}

// Report adds the rows to a report.
func (l *Ledger) Report(r *report.Report) {
	l.setTimeRanges()
	r.Traffic = &report.Traffic{By: l.By, Measures: []report.Measure{}}
	r.Clients = []report.Client{}
	requests := map[typeKey][]report.VerbLoad{}
	for _, basis := range bases {
		if l.countSets[basis] == nil {
			continue
		}
		t := tableOf(l.countSets[basis])
		r.Traffic.Measures = append(r.Traffic.Measures, t.measure())
		// The counters know no namespace. If the user asked for one, they cover more than that, and are left out of its types.
		if basis == report.FromAuditLog || (basis == report.FromCounters && !t.wholeServer) {
			t.addVerbs(requests)
		}
		// The server's counters name no clients and no objects.
		if basis == report.FromCounters {
			continue
		}
		r.Clients = append(r.Clients, t.clients()...)
		if l.By == report.ByObject {
			r.Objects = append(r.Objects, t.objects()...)
		}
		if l.By == report.ByObject && t.hasDroppedNames {
			r.Coverage.Unchecked = append(r.Coverage.Unchecked, report.Gap{
				What: "exact counts for each object",
				Why:  "there are too many objects to count each one, so a count may be too low; name a type or a namespace",
			})
		}
	}
	r.Types = l.typeRows(requests)
	r.Coverage.Unchecked = append(r.Coverage.Unchecked, l.blindSpots()...)
}

// Clients returns the rows of each basis that names clients, the busiest first.
func (l *Ledger) Clients() (rows []report.Client) {
	for _, basis := range bases {
		if set := l.countSets[basis]; set != nil && basis != report.FromCounters {
			rows = append(rows, tableOf(set).clients()...)
		}
	}
	return rows
}

// WrittenBy returns examples of the objects that a row's client has changed, from which its pod can be found. isAll is false if there
// was no room for some. Only a row that counts versions has examples.
func (l *Ledger) WrittenBy(row report.Client) (written []Written, isAll bool) {
	if writer := l.countSets[row.Basis].clients[clientKey{row.Cluster, row.User, row.Program}]; writer != nil {
		return writer.written.list, !writer.written.isIncomplete
	}
	return nil, true
}

// blindSpots says which requests the given files cannot show.
func (l *Ledger) blindSpots() []report.Gap {
	switch {
	case l.Live, l.hasReads:
		return nil
	case l.countSets[report.FromAuditLog] == nil:
		return []report.Gap{{What: "reads, refusals and writes that stored nothing", Why: "only an audit log shows these requests"}}
	}
	return []report.Gap{{What: "reads", Why: "the audit log has none; its audit policy or its export leaves reads out"}}
}

// table turns one countSet, which has all counts from one source, into rows. Its group has all entries of that set.
type table struct {
	*countSet
	group
}

func tableOf(set *countSet) *table { return &table{countSet: set, group: groupOf(set.sortedEntries())} }

// group is entries with their sum. An entry counts what one client does with one verb on one object.
type group struct {
	entries []*entry
	counts
	// weight is the count, scaled up where a type was counted for only a part of the time. Rows are ranked by it.
	weight float64
}

func groupOf(entries []*entry) group {
	g := group{entries: entries}
	for _, e := range entries {
		g.add(e.counts)
		g.weight += e.weight
	}
	return g
}

func (g group) first() *entry { return g.entries[0] }

// ranked groups entries by a key, the busiest first.
func ranked[K comparable](entries []*entry, key func(*entry) K) []group {
	groups := lists.Map(lists.GroupBy(entries, key), groupOf)
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.weight, a.weight) })
	return groups
}

func rounded(number float64) float64 { return math.Round(number*1e4) / 1e4 }

// perSecond is 0 where the data is too short to show a rate.
func perSecond(count float64, span time.Duration) float64 {
	if span < time.Second {
		return 0
	}
	return rounded(count / span.Seconds())
}

func (t *table) load(g group) report.Load {
	load := report.Load{
		Basis: t.basis, Count: g.count, Share: rounded(g.weight / max(1, t.weight)),
		Refused: g.refused, Writes: g.writes, StoredNothing: g.storedNothing, Unknown: g.unknown,
	}
	// A sample counts how often a request was seen in flight, which gives no rate.
	if t.basis != report.FromSample {
		load.PerSecond = perSecond(g.weight, t.until.Sub(t.since))
	}
	return load
}

func (t *table) measure() report.Measure {
	clients := len(t.countSet.clients)
	if t.basis == report.FromCounters {
		// The server's counters do not name clients.
		clients = 0
	}
	return report.Measure{
		Basis: t.basis, Since: t.since, Until: t.until,
		Count:       t.count,
		PerSecond:   t.load(t.group).PerSecond,
		Clients:     clients,
		Readings:    t.samplings,
		WholeServer: t.wholeServer,
	}
}

func busiestClient(g group) group {
	return ranked(g.entries, func(e *entry) *client { return e.client })[0]
}

// clientOf names the client that sends most of a group's requests. Similar clients, such as all kubelets, count together and share one
// name, unless one of them sends most by itself.
func clientOf(g group) string {
	alike := ranked(g.entries, func(e *entry) clientKey { return groupKeyOf(e.client) })[0]
	one := busiestClient(alike)
	key := groupKeyOf(one.first().client)
	if 2*one.weight > alike.weight {
		key = one.first().client.clientKey
	}
	return FullName(key.user, key.program)
}

func (t *table) addVerbs(requests map[typeKey][]report.VerbLoad) {
	verbOn := func(e *entry) action {
		return action{typeKey: e.action.typeKey, verb: e.action.verb, subresource: e.action.subresource}
	}
	for _, g := range ranked(t.entries, verbOn) {
		a := g.first().action
		row := report.VerbLoad{Verb: a.verb, Subresource: a.subresource, Load: t.load(g), Client: clientOf(g)}
		requests[a.typeKey] = append(requests[a.typeKey], row)
	}
}

func (t *table) objects() []report.ObjectLoad {
	type place struct {
		typeKey
		namespace, name string
	}
	named := lists.Filter(t.entries, func(e *entry) bool { return e.name != "" && e.name != othersLabel })
	groups := ranked(named, func(e *entry) place { return place{e.action.typeKey, e.namespace, e.name} })
	return lists.Map(lists.Head(groups, maxObjects), func(g group) report.ObjectLoad {
		e := g.first()
		most := ranked(g.entries, func(e *entry) string { return e.action.verb })[0]
		return report.ObjectLoad{
			Type: e.action.String(), Namespace: e.namespace, Name: e.name, Cluster: e.action.cluster,
			Load: t.load(g), Client: clientOf(most), Verb: most.first().action.verb,
		}
	})
}

// typeRows sorts the types by requests, then by new versions, then by objects.
func (l *Ledger) typeRows(requests map[typeKey][]report.VerbLoad) []report.Type {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(l.types)), maps.Keys(requests))
	slices.SortFunc(keys, func(a, b typeKey) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.cluster, b.cluster))
	})
	rows := []report.Type{}
	for _, key := range slices.Compact(keys) {
		row := report.Type{Type: key.String(), Cluster: key.cluster, Requests: requests[key]}
		if stored := l.types[key]; stored != nil {
			l.describeStorage(key, stored, &row)
		}
		if row.Requests != nil || row.Objects != nil || row.Versions > 0 {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b report.Type) int {
		return cmp.Or(b.Count()-a.Count(), cmp.Compare(b.VersionsPerSecond, a.VersionsPerSecond), b.Stored()-a.Stored())
	})
	return rows
}
