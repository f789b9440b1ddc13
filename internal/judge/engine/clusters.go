package engine

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/journal"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// cluster is what has been seen of one cluster. Each is judged by itself.
type cluster struct {
	// name is empty unless the records of an export name several clusters.
	name    string
	options *Options
	store   *history.Store
	// journal keeps the writes that the history command lists, and byObject those for the timelines of incidents. At most one is set.
	journal  *journal.Journal
	byObject *journal.ByObject
	reads    traffic.Reads
	// reported has the reads that are in the findings of the last report.
	reported map[*traffic.Reading]bool
	platform object.Platform
	// tracer finds the programs behind the findings.
	tracer rules.Tracer
	// concerned has the objects that the last report's findings are on, and mentioned the others that they name.
	concerned, mentioned []report.ObjectRef
	// contexts are the kubeconfig contexts that recordings name.
	contexts []string
}

// kubectl returns the builder of the commands that a report suggests for this cluster. If the data has several clusters, it drops
// the user's --context, which cannot be right for all of them.
func (c *cluster) kubectl() remedy.Kubectl {
	if c.name != "" {
		return remedy.Kubectl{ClusterName: c.name}
	}
	kubectl := c.options.Kubectl
	if len(c.contexts) == 1 {
		kubectl.RecordedContext = c.contexts[0]
	}
	return kubectl
}

// cluster finds or adds the cluster of a name.
func (e *Engine) cluster(name string) *cluster {
	at, known := slices.BinarySearchFunc(e.clusters, name, func(c *cluster, name string) int { return cmp.Compare(c.name, name) })
	if known {
		return e.clusters[at]
	}
	added := &cluster{name: name, options: &e.options, store: history.NewStore()}
	added.tracer.Index.Given = e.options.Controller
	if e.options.Journal != nil {
		added.journal = journal.New(added.store, *e.options.Journal)
	} else if e.options.Timelines {
		added.byObject = journal.NewByObject(added.store)
	}
	// Only the top command has a ledger, which counts the versions of all clusters.
	if e.ledger != nil {
		e.ledger.Follow(name, added.store)
	}
	e.clusters = slices.Insert(e.clusters, at, added)
	return added
}

// Contradiction returns a gap if the data has versions of an object that cannot all come from one cluster, as when exports of two
// clusters were mixed.
func (e *Engine) Contradiction() (gap report.Gap, found bool) {
	for _, c := range e.clusters {
		c.store.Flush()
		if gap, found := c.store.Mixed.Gap(); found {
			return gap, true
		}
	}
	return report.Gap{}, false
}

// nameObjects writes the name of the cluster into the objects that a part of the report lists.
func (c *cluster) nameObjects(part *report.Report) {
	for i := range part.Changes {
		part.Changes[i].Object.Cluster = c.name
	}
	for i := range part.Ownership {
		part.Ownership[i].Object.Cluster = c.name
	}
	for i := range part.Coverage.Busiest {
		part.Coverage.Busiest[i].Object.Cluster = c.name
	}
	for i := range part.Coverage.Excused {
		part.Coverage.Excused[i].Busiest.Cluster = c.name
	}
}

// joined adds the report on one more cluster.
func joined(all, part report.Report) report.Report {
	all.Summary.Ignored += part.Summary.Ignored
	all.SetFindings(append(all.Findings, part.Findings...))
	all.Changes = append(all.Changes, part.Changes...)
	all.Ownership = append(all.Ownership, part.Ownership...)
	all.Timelines = append(all.Timelines, part.Timelines...)
	if part.FieldStream != nil {
		all.FieldStream = chained(all.FieldStream, part.FieldStream)
	}
	all.Coverage = joinedCoverage(all.Coverage, part.Coverage)
	return all
}

func joinedCoverage(all, part report.Coverage) report.Coverage {
	all.Objects += part.Objects
	all.Versions += part.Versions
	all.Changes += part.Changes
	all.Omitted += part.Omitted
	all.Until = object.Later(all.Until, part.Until)
	all.Since = cmp.Or(all.Since, part.Since)
	all.Gaps = append(all.Gaps, part.Gaps...)
	all.Unchecked = append(all.Unchecked, part.Unchecked...)
	all.Excused = append(all.Excused, part.Excused...)
	all.Reads += part.Reads
	all.ExcusedReads = append(all.ExcusedReads, part.ExcusedReads...)
	all.Busiest = append(all.Busiest, part.Busiest...)
	for _, seen := range part.History {
		at := slices.IndexFunc(all.History, func(known report.TypeHistory) bool { return known.Type == seen.Type })
		if at < 0 {
			all.History = append(all.History, seen)
			continue
		}
		all.History[at].Versions += seen.Versions
		// Up to the later start, the history of one cluster is missing.
		all.History[at].Since = object.Later(all.History[at].Since, seen.Since)
	}
	return all
}
