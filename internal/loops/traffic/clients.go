package traffic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// minAlike is how many similar clients are joined into one row. For kubelets, two are enough.
	minAlike = 5
	// A client keeps its own row if it sends outlierFactor times as much as the usual one of its kind, and outlierShare of the whole.
	outlierFactor = 5
	outlierShare  = 0.02
)

// nameOf writes a service account as NAMESPACE:NAME. A client with no user goes by its program.
func nameOf(user, program string) string {
	return cmp.Or(strings.TrimPrefix(user, "system:serviceaccount:"), program)
}

// FullName is nameOf, with the program added for a user outside system:, because such a user often runs several programs.
func FullName(user, program string) string {
	if user == "" || program == "" || strings.HasPrefix(user, "system:") {
		return nameOf(user, program)
	}
	return user + " (" + program + ")"
}

// Client is the name of the reading client in a report.
func (r *Reading) Client() string { return cmp.Or(FullName(r.User, r.Program), "an unknown client") }

// groupKeyOf is equal for one program under one service account in many namespaces,
// or under users whose names differ only in their last part, as those of kubelets and of cloud sessions do.
func groupKeyOf(c *client) clientKey {
	key := c.clientKey
	if _, name, isAccount := object.ServiceAccountOf(c.user); isAccount {
		key.user = "system:serviceaccount:*:" + name
	} else if at := strings.LastIndexAny(c.user, ":/"); at > 0 && c.user[:at] != "system" {
		// Users directly under system:, such as system:apiserver and system:kube-scheduler, are unrelated and stay apart.
		key.user = c.user[:at+1] + "*"
	}
	return key
}

// clients returns a row for each client, the busiest first. Many similar clients share one row, except those that send far more than
// the rest. Clients are compared by weight, which is their count of requests, scaled up where a type was counted for only a part of the
// time.
func (t *table) clients() (rows []report.Client) {
	byClient := ranked(t.entries, func(e *entry) *client { return e.client })
	for _, alike := range lists.GroupBy(byClient, func(g group) clientKey { return groupKeyOf(g.first().client) }) {
		// alike is sorted with the busiest first, so this is the median, and the outliers are at the start.
		usual := alike[len(alike)/2].weight
		outliers := lists.Count(alike, func(g group) bool { return g.weight > outlierFactor*usual && g.weight > outlierShare*t.weight })
		minMembers := minAlike
		if object.IsNodeUser(alike[0].first().client.user) {
			minMembers = 2
		}
		// The first few clients keep their own rows. If too few would be left to join, all do.
		alone := outliers
		if len(alike)-outliers < minMembers {
			alone = len(alike)
		}
		for _, g := range alike[:alone] {
			rows = append(rows, t.client(g.first().client.clientKey, g))
		}
		if rest := alike[alone:]; len(rest) > 0 {
			together := groupOf(slices.Concat(lists.Map(rest, func(g group) []*entry { return g.entries })...))
			row := t.client(groupKeyOf(together.first().client), together)
			row.Members = len(rest)
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b report.Client) int { return cmp.Or(cmp.Compare(b.Share, a.Share), b.Count-a.Count) })
	return rows
}

func (t *table) client(key clientKey, g group) report.Client {
	row := report.Client{Name: nameOf(key.user, key.program), User: key.user, Program: key.program, Cluster: key.cluster}
	row.Load = t.load(g)
	row.Mostly = t.mostly(g)
	// A row for several clients has a key with a wildcard, and names no pods.
	if key == g.first().client.clientKey {
		row.Pods = slices.Sorted(slices.Values(g.first().client.pods))
	}
	return row
}

// mostly describes the most frequent action, with its namespace and its name where most of those requests share them.
func (t *table) mostly(g group) report.Action {
	most := ranked(g.entries, func(e *entry) *action { return e.action })[0]
	a := most.first().action
	described := report.Action{
		Verb: a.verb, Type: a.String(), Subresource: a.subresource, URL: a.url,
		NoSelector: a.noSelector,
		Share:      rounded(most.weight / g.weight),
	}
	// ranked puts the busiest group first. othersLabel stands for many namespaces or names that are no longer told apart.
	inNamespace := ranked(most.entries, func(e *entry) string { return e.namespace })[0]
	namespace := inNamespace.first().namespace
	if 2*inNamespace.weight <= most.weight || namespace == othersLabel {
		return described
	}
	described.Namespace = namespace
	named := ranked(inNamespace.entries, func(e *entry) string { return e.name })[0]
	if name := named.first().name; 2*named.weight > most.weight && name != othersLabel {
		described.Name = name
	}
	isOfCollection := a.verb == object.VerbList || a.verb == object.VerbWatch
	// OpenShift's request counts give no namespace, so an empty one proves nothing there.
	described.ClusterWide = isOfCollection && namespace == "" && described.Name == "" && t.basis != report.FromRequestCounts
	return described
}
