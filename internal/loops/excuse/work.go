package excuse

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file has the excuses that cover all changes to a field. Some also cover the fields that change along with it.
// They go by a field's regular writers (history.Regulars), which are those that have changed it more than once.

// handover is a field that one part of a tool sets and another clears, such as a quota that admission charges.
var handover = &Excuse{
	Name:      "a field that one part of a tool sets and another clears",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	turns: func(s Subject, series *history.Series, sides []*history.Writer) bool {
		return tools.IsProtocol(s.object(), series.Path, sides)
	},
}

// scaling covers a replica count that one writer changes, or that only people with kubectl do.
var scaling = &Excuse{
	Name:    "scaling",
	Ceiling: twiceASecond,
	field: func(_ Subject, series *history.Series) bool {
		name := series.Path.Last().Name
		isCount := plain.EndsInWord(name, "replicas", "instances") || name == "replicaCount"
		writers := history.Regulars(series.Steps)
		if !isCount || !series.Path.Under("spec") || (len(writers) != 1 && !tools.AreKubectl(writers)) {
			return false
		}
		// No real load makes an autoscaler switch between the same two counts every few seconds.
		const swings, fastest = 10, 5 * time.Second
		racing := len(series.Steps) >= swings && history.Values(series.Steps) <= 2 && history.RunOf(series.Steps).Period < fastest
		// Scales means that the writer goes through the scale subresource. Only the Ceiling limits such a writer.
		return writers[0].Scales() || !racing
	},
	alsoCovers: func(other, covered *history.Series) bool {
		// A counter in status goes up and down one pod at a time, so it may change several times for each change of the replica count.
		const stepsPerScaling = 4
		isCounter := other.Path.Under("status") && amountForm.MatchString(cmp.Or(lists.Last(other.Steps).To, "0"))
		return (isCounter && other.Total <= stepsPerScaling*covered.Total) || changesOnlyWith(other, covered)
	},
}

// maintenance is a node that is cordoned and uncordoned.
var maintenance = &Excuse{
	Name:    "node drains",
	Ceiling: twiceASecond,
	field: func(s Subject, series *history.Series) bool {
		// A person may drain one node three times in a night. A program that cordons it ten times is fighting with another.
		const maxSteps = 10
		isCordon := s.Track.Ref.Kind == "Node" && series.Path.Is("spec", "unschedulable")
		return isCordon && (len(series.Steps) <= maxSteps || tools.AreKubectl(history.Regulars(series.Steps)))
	},
}

// releasing excuses new versions, some of which may be rolled back. A new image counts as a release whoever writes it.
// A field called version can also be a counter, so it counts only if a deployment tool or a person writes it.
var releasing = &Excuse{
	Name:    "new releases",
	Ceiling: 2 * time.Second,
	field: func(_ Subject, series *history.Series) bool {
		name := series.Path.Last().Name
		// The roles from Deployer on are deployment tools and people.
		deploys := func(w *history.Writer) bool { return tools.ManagerOf(w.Manager, "").Role >= tools.Deployer }
		writers := history.Regulars(series.Steps)
		isVersion := plain.EndsInWord(name, "version", "tag", "chart") && len(writers) > 0 && lists.All(writers, deploys)
		if series.Path.Under("status") || (name != "image" && !isVersion) {
			return false
		}
		// With more different values than this, a return to one of them is a rollback and not a cycle.
		const cycle = 3
		values := history.Values(series.Steps)
		// Most changes must bring a new value. With more values than a cycle has, a third of them is enough.
		return history.IsMostlyNew(series.Steps) || (values > cycle && 3*values >= len(series.Steps))
	},
	// A chart puts its version into labels and checksums too.
	alsoCovers: sharesWrites,
}

// changesOnlyWith reports whether a field changes only in the writes of another, as the number of a request does.
// A change to a pod template is never excused in this way, because it restarts the pods.
func changesOnlyWith(other, covered *history.Series) bool {
	return sharesWrites(other, covered) && !other.Path.Under("spec", "template")
}

// sharesWrites reports whether at least three in four changes to other came in a write that also changed covered.
func sharesWrites(other, covered *history.Series) bool {
	writes := history.Seqs(covered.Steps)
	together := lists.Count(other.Steps, func(step history.Step) bool { return slices.Contains(writes, step.Seq) })
	return 4*together >= 3*len(other.Steps)
}
