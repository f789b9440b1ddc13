package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// How many rows a table of the top command has: the first table, and those after it.
const (
	topRows     = 10
	furtherRows = 6
)

// top shows who keeps the server busy. A basis is where a count comes from, such as an audit log or the server's counters. Each has a
// table of its own, since their numbers do not compare.
func (v *view) top() {
	r := v.report
	if r.Traffic == nil {
		return
	}
	for _, m := range r.Traffic.Measures {
		isExact := m.Basis == report.FromAuditLog || m.Basis == report.FromCounters
		switch {
		// The counts could not be narrowed to the namespace or the objects that the user asked about.
		case m.WholeServer:
			v.startSection()
			v.remark(faint("The server's counters know no namespace and no name. With -A they give the rate of each type."))
		case isExact && r.Traffic.By == report.ByType:
			v.topVerbs(m)
		case m.Basis == report.FromCounters && r.Traffic.By != report.ByObject:
			// The counters name no client, so their table is by type even if the user has asked for clients.
			v.topVerbs(m)
		case m.Basis == report.FromCounters, r.Traffic.By == report.ByType:
			// No table fits these. The counters name no object, and only an exact count is ranked by type.
		case r.Traffic.By == report.ByObject:
			v.topObjects(m)
		default:
			v.topClients(m)
		}
	}
	if r.Traffic.By != report.ByObject {
		v.topStorage()
	}
	if v.hasUnknownResults {
		v.startSection()
		v.remark(faint("? means that the log lacks the results of most of these writes."))
	}
}

// topNext ends the report with the command that looks into the top row.
func (v *view) topNext() {
	if traffic := v.report.Traffic; traffic != nil && traffic.Next != nil && traffic.Next.Command != "" {
		v.paragraph(text(traffic.Next.Summary))
		v.command(traffic.Next.Command)
	}
}

// startMeasure writes the title of the table for one basis, and says where its numbers come from.
func (v *view) startMeasure(m report.Measure, what string) {
	length := plain.Duration(m.Until.Sub(m.Since))
	title, aside := what+" by requests", ""
	switch m.Basis {
	case report.FromCounters:
		aside = "counted by the server in " + length + ", without denials by RBAC"
	case report.FromSample:
		title = what + " by the server's time"
		aside = fmt.Sprintf("a sample of %s in %s, not a count of requests", plain.Count(m.Readings, "reading"), length)
	case report.FromRequestCounts:
		aside = "OpenShift's counts of this hour, for each type's busiest users"
	case report.FromVersions:
		who := what
		if what == "Clients" {
			who = "Writers"
		}
		title = who + " by new versions"
		aside = "in " + length + ", without reads, refusals and empty writes"
	default:
		aside = "exact, from the audit log"
	}
	v.startSection(span{title, strongStyle}).Aside = []span{faint("  (" + aside + ")")}
	switch {
	case m.Count > 0:
	case m.Basis == report.FromSample:
		v.remark(text("No request was caught in flight. Quick ones need a longer look, such as --for 1m."))
	default:
		v.remark(text("There were none."))
	}
}

// shown returns the first rows, or all with --full.
func shown[T any](v *view, all []T, most int) []T {
	if v.full {
		return all
	}
	return lists.Head(all, most)
}

func (v *view) moreRows(more int) {
	if more > 0 {
		v.remark(faint(fmt.Sprintf("and %d more; --full shows all", more)))
	}
}

func (v *view) topClients(m report.Measure) {
	all := lists.Filter(v.report.Clients, func(c report.Client) bool { return c.Basis == m.Basis })
	rows := furtherRows
	if m.Basis == report.FromAuditLog {
		rows = topRows
	}
	clients := shown(v, all, rows)
	v.startMeasure(m, "Clients")
	heading := "Client"
	if m.Basis == report.FromVersions {
		heading = "Writer"
	}
	columns := slices.Concat(
		[]column{columnOf(heading, clients, func(c report.Client) span {
			return cyan(clientName(c, all))
		})},
		v.loadColumns(m, lists.Map(clients, func(c report.Client) report.Load { return c.Load })),
		[]column{textColumn("Mostly", clients, func(c report.Client) string { return describeAction(c.Mostly) })},
	)
	v.columns(columns)
	v.moreRows(len(all) - len(clients))
	var programs [][]span
	for rank, c := range clients {
		where := whereItRuns(c)
		// The user agent is a clue where the user says little, but only the busiest are worth a line for it.
		if c.Program != "" && !strings.Contains(clientName(c, all), c.Program) && (where != "" || rank == 0) {
			where = plain.Join(", in ", "program "+plain.Shorten(c.Program, 40), where)
		}
		if where != "" {
			programs = append(programs, []span{cyan(clientName(c, all)), text(where)})
		}
	}
	if programs != nil {
		v.startSection().Caption = "Programs"
		v.table([]string{columns[0].title, "Runs as"}, programs)
	}
}

// clientName adds the program only where the user does not tell two rows apart.
func clientName(c report.Client, all []report.Client) string {
	name := cmp.Or(c.Name, "(not recorded)")
	if slices.ContainsFunc(all, func(o report.Client) bool { return o.Name == c.Name && o.Program != c.Program }) {
		name += " (" + cmp.Or(plain.Shorten(c.Program, 40), "no user agent") + ")"
	}
	if c.Members > 0 {
		name += fmt.Sprintf(" (%d clients)", c.Members)
	}
	return inCluster(name, c.Cluster)
}

func inCluster(name, cluster string) string {
	if cluster == "" {
		return name
	}
	return name + " (cluster " + cluster + ")"
}

// whereItRuns names the pods or the workload of a client. It returns "" if the data shows neither.
func whereItRuns(c report.Client) string {
	known, programs := c.Controller.Known(), lists.Map(c.Controller.All(), report.Program.String)
	switch {
	case len(c.Pods) > 1:
		return "pods such as " + plain.List(c.Pods[:2], 2)
	case len(known) > 0:
		return plain.Join(", image ", plain.List(programs[:len(known)], 2), c.Controller.Image)
	case len(c.Pods) == 1:
		return "pod " + c.Pods[0]
	case len(programs) > 0:
		return "not proven, but perhaps " + plain.List(programs, 2)
	}
	return ""
}

// describeAction reads "list pods, whole cluster, no selector" or "update statefulsets/web in shop".
func describeAction(a report.Action) string {
	what := plain.Join("/", shortType(a.Type), a.Name, a.Subresource) + a.URL
	described := plain.Join(" in ", plain.Join(" ", a.Verb, what), a.Namespace)
	if a.ClusterWide {
		described += ", whole cluster"
	}
	if a.NoSelector {
		described += ", no selector"
	}
	// The column is called Mostly, so give the share if this is less than half of the requests.
	if a.Share < 0.5 {
		described += " (" + percent(a.Share) + ")"
	}
	return described
}

func (v *view) topObjects(m report.Measure) {
	all := lists.Filter(v.report.Objects, func(o report.ObjectLoad) bool { return o.Basis == m.Basis })
	objects := shown(v, all, topRows)
	v.startMeasure(m, "Objects")
	if len(all) == 0 && m.Count > 0 {
		v.remark(text("No request names one object."))
	}
	v.columns(slices.Concat(
		[]column{columnOf("Object", objects, func(o report.ObjectLoad) span {
			return cyan(inCluster(plain.Join(" in ", shortType(o.Type)+"/"+o.Name, o.Namespace), o.Cluster))
		})},
		v.loadColumns(m, lists.Map(objects, func(o report.ObjectLoad) report.Load { return o.Load })),
		[]column{textColumn("Mostly", objects, func(o report.ObjectLoad) string { return plain.Join(" by ", o.Verb, o.Client) })},
	))
	v.moreRows(len(all) - len(objects))
}

// loadColumns returns the columns of numbers. A measure without a rate, such as a sample, shows counts instead. It also notes whether a
// cell has a question mark, which top explains below the tables.
func (v *view) loadColumns(m report.Measure, loads []report.Load) []column {
	v.hasUnknownResults = v.hasUnknownResults || slices.Contains(lists.Map(loads, storedNothing), "?")
	amount := numberColumn("Per sec", loads, func(l report.Load) string { return verdict.Rate(l.PerSecond) })
	if m.PerSecond == 0 {
		heading := "Count"
		if m.Basis == report.FromSample {
			heading = "Times seen"
		}
		amount = numberColumn(heading, loads, func(l report.Load) string {
			return fmt.Sprint(l.Count)
		})
	}
	return []column{
		amount,
		numberColumn("Share", loads, func(l report.Load) string { return percent(l.Share) }),
		numberColumn("Refused", loads, func(l report.Load) string { return partOf(l.Refused, l.Count) }),
		numberColumn("Stored nothing", loads, storedNothing),
	}
}

// storedNothing returns the share of the writes that stored nothing. It returns "?" if none is known to have stored nothing, but the log
// lacks the results of most.
func storedNothing(l report.Load) string {
	if l.StoredNothing == 0 && 2*l.Unknown > l.Writes {
		return "?"
	}
	// The other columns are shares of all requests.
	if l.StoredNothing > 0 && l.Writes < l.Count {
		return partOf(l.StoredNothing, l.Writes) + " of writes"
	}
	return partOf(l.StoredNothing, l.Writes)
}

func partOf(part, whole int) string {
	if part == 0 {
		return ""
	}
	return percent(float64(part) / float64(whole))
}

func percent(share float64) string {
	if share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
