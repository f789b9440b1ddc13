package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// An owner of n children is reported after 4n+4 were deleted with no reason given, or after 2n+3 have failed. For failures,
	// n counts only the replicas that are involved.
	// An autoscaler or a drain moves a pod a few times, which must not count. minEnded is the lowest of these thresholds.
	minEnded = 5
	// minPile is more copies of one child than an owner creates by accident.
	minPile = 10
	// minHelmRevisions fits within the ten that Helm keeps.
	minHelmRevisions = 6
	// churnSpan is the time within which these numbers must be reached.
	churnSpan = time.Hour
)

var objectChurn = &Rule{
	ID: "object-churn",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "An unchanged owner keeps getting children under new names.",
		Meaning: "Pods are evicted and replaced, an operator creates a child with generateName on every reconcile, " +
			"or each reconcile makes a Helm revision.",
		Detection: fmt.Sprintf("Within an hour, a child is replaced %d or more times, %d or more surplus children pile up, "+
			"or a release gets %d or more revisions that change nothing.", minEnded, minPile, minHelmRevisions),
		Cure: "Fix what ends the children. A controller must look for its child before it creates one.",
	},
	Verdict:     "ENDLESS OBJECTS",
	OwnVerdicts: []string{endlessUpgrades, keepsReplacing},
	Display:     report.Display{Layout: report.PaceOnly, Unit: "creation", Fold: report.FoldByFix},
	Commands:    []Command{Flapping, Scan},
	Needs:       []Need{Events, Children, Pods, Revisions},
	Rank:        42,
	Objects:     checkObjectChurn,
}

// These verdicts are for the cases in which the number of objects does not grow.
const (
	endlessUpgrades = "ENDLESS UPGRADES"
	keepsReplacing  = "KEEPS REPLACING"
)

// checkObjectChurn looks for children that keep being replaced or that pile up, with one such finding for an owner at most. It then looks
// for children that keep leaving their owner's selector (checkReleased), and for Helm revisions that change nothing.
func checkObjectChurn(p *Pass) {
	reported := map[*history.Track]bool{}
	for group := range shape.ChildGroups(p.Graph, minEnded) {
		// A group without an owner is reported on its first object.
		owner := group.Children[0].Track
		if group.Owner.Name != "" {
			owner = p.Named(group.Owner)
		}
		if !reported[owner] && !isOrdinaryChildGroup(p, owner, group) {
			reported[owner] = reportReplaced(p, owner, group) || reportPile(p, owner, group)
		}
	}
	checkReleased(p)
	for _, helmRelease := range shape.Releases(p.Tracks) {
		reportRevisions(p, helmRelease)
	}
}

// isOrdinaryChildGroup reports whether this rule leaves a group alone. That is so for work that the owner exists to start, for
// work that completes, for hooks and revisions, and for the children of an owner that is gone or being deleted.
func isOrdinaryChildGroup(p *Pass, owner *history.Track, group shape.ChildGroup) bool {
	completed := lists.Count(group.Children, func(child shape.Child) bool { return child.Ending.Completed })
	oftenCompletes := 3*completed >= len(group.Children)
	sample := group.Example()
	switch {
	// The owner exists to start work, as a Job does. The children must be able to be that work: they have a spec, or only their metadata
	// was read.
	case tools.Spawns(group.Owner) && (sample.Get("spec").Exists() || group.Children[0].Track.MetadataOnly):
		// A Job can have thousands of identical pods. No other kind that spawns work starts the same work once a second.
		isHot := history.RunOf(group.Children).Level() >= activity.Hot
		return object.IsBuiltIn(group.Owner.Group()) || !isHot || !shape.AreAlike(group.Children)
	// The children are work that completes, or hooks.
	case oftenCompletes, tools.IsHook(sample):
		// No schedule and no pipeline runs the same work every few seconds, unless the owner's spec asks for that pace, or for at least
		// half that many objects.
		run := history.RunOf(group.Children)
		return run.Level() < activity.Fast || group.Owner.Name == "" || !shape.AreAlike(group.Children) ||
			excuse.AsksForPace(owner.Last(), run.Pace()) || excuse.AsksForAmount(owner.Last()) >= run.Count/2
	case tools.IsHelmRecord(sample), sample.Is("apps", "ReplicaSet"), sample.Is("apps", "ControllerRevision"):
		// Revisions are judged by what differs between them.
		return true
	case group.Owner.Name == "":
		return false
	}
	return p.IsGone(owner) || (owner.WasRead() && owner.Last().Deleting)
}

// explainDeletions says who deletes the children, as far as the data shows it, and adds the fix.
func explainDeletions(f *Finding, ended []shape.Child) {
	deleter, creator := lists.Last(ended).Track.Deleter, lists.Last(ended).Creator
	switch {
	case deleter.IsNamed() && deleter.Same(creator):
		f.note("%s deletes them itself.", nameOfWriter(deleter))
		f.advise("If they are meant to last, this needs a code change in %s: "+
			"it must recognise the child that it has created, and keep it. "+
			"If each serves one attempt at some work, find out why that work is started again.", nameOfWriter(deleter))
	case deleter.IsNamed():
		f.blame(deleter)
		f.note("%s deletes them.", nameOfDeleter(deleter))
		f.advise("Stop %s from deleting them. Or change their owner, so that it no longer asks for them.", nameOfDeleter(deleter))
	default:
		f.note("Each has a new name, such as %s. The data does not show who deletes them.", lists.Last(ended).Track.Ref.Name)
		f.fix(report.Fix{Summary: remedy.FindDeleter(lists.Last(ended).Track.WasAudited()), Investigates: true})
	}
}

// reportReplaced reports children that keep ending and being replaced, and returns whether it did.
// It first drops the endings that have an ordinary cause: a drain, completed work, or a scaling or rollout of the owner.
// The rest must exceed a threshold that grows with the number of children that the owner wants (see minEnded).
func reportReplaced(p *Pass, owner *history.Track, group shape.ChildGroup) bool {
	if group.Owner.Name == "" && !isOwnerlessChurn(group) {
		return false
	}
	hasFailed := func(child shape.Child) bool {
		return child.Ending.Reason != "" && child.Ending.Reason != object.Evicted
	}
	workload := workloadOf(p, owner)
	isFast := history.RunOf(group.Children).Level() >= activity.Fast
	ended := history.Densest(lists.Filter(inWindow(p, group.Children), func(child shape.Child) bool {
		// An owner that is scaled or rolled deletes children itself. One that is not in the data may have been,
		// but only a built-in workload does that every few seconds.
		mayBeEdited := !owner.WasRead() && (!isFast || object.IsBuiltIn(group.Owner.Group()))
		explained := !hasFailed(child) && (mayBeEdited || isExplainedByEdit(child.EndedAt, owner, workload))
		drained := p.Classes.WasDrained(child.Ending, child.Node)
		// Completed work counts only at a fast pace, which no schedule has.
		return child.Ended && (isFast || !child.Ending.Completed) && !explained && !drained
	}), churnSpan)

	wanted := lists.Count(group.Children, func(child shape.Child) bool { return !child.Ended })
	if owner.WasRead() {
		wanted = max(wanted, int(owner.Last().Get("spec.replicas").Int()))
	}
	// Failures are stronger evidence than plain deletions, so fewer are needed if most of the children have failed.
	needed := 4*max(1, wanted) + 4
	if 2*lists.Count(ended, hasFailed) > len(ended) {
		// The replicas that have never failed do not make a loop among the others less likely. In a short burst, such as on one bad
		// node, it is too early to tell which replicas are involved.
		const burst = 2 * time.Minute
		if history.RunOf(ended).Span() >= burst {
			wanted = min(wanted, shape.MostAtOnce(ended))
		}
		needed = 2*max(1, wanted) + 3
	}
	// Children that were created together are one round, however many they are.
	const minRounds = 3
	rounds := len(lists.Runs(ended, func(child shape.Child) time.Time { return child.At }))
	if len(ended) < needed || rounds < minRounds {
		return false
	}

	f := reportChildGroup(p, workload, ended)
	// The pace is that of the creations of the lost children. The loop has gone on until the last of them was lost.
	for _, child := range ended {
		if goesOn := f.ending == "" && !f.Evidence.Until.IsZero(); goesOn && !child.EndedAt.After(p.Now) {
			f.Evidence.Until = object.Later(f.Evidence.Until, child.EndedAt)
		}
	}

	byReason := lists.GroupBy(ended, func(child shape.Child) string { return child.Ending.Reason })
	commonest := slices.MaxFunc(byReason, func(a, b []shape.Child) int { return len(a) - len(b) })
	ending := lists.Last(commonest).Ending
	fate := fmt.Sprintf("%d were deleted", len(ended))
	if ending.Reason != "" {
		fate = fmt.Sprintf("%d were lost, %d of them with %s", len(ended), len(commonest), ending.Reason)
		if len(byReason) == 1 {
			fate = fmt.Sprintf("%d were lost, all with %s", len(ended), ending.Reason)
		}
	}
	f.Verdict = keepsReplacing
	if group.Owner.Name == "" {
		f.say("%s creating the same %s under new names: %s", f.keeps(), group.Example().Kind, fate)
	} else {
		f.say("%s %s replacing its %ss: %s", f.Object, verbKeeps, group.Example().Kind, fate)
	}
	if ending.Reason == "" {
		deleted := lists.Map(ended, func(child shape.Child) *history.Track { return child.Track })
		if byGarbageCollector := p.explainGarbage(f, deleted...); !byGarbageCollector {
			explainDeletions(f, ended)
		}
		return true
	}
	// A VerticalPodAutoscaler evicts pods to resize them, so it may be what ends these.
	for _, source := range p.Claimants(f.Track) {
		if source.Ref.Kind == "VerticalPodAutoscaler" {
			f.note("%s targets this workload.", source.Ref)
		}
	}
	f.noteCommonNode(ended)
	cure := cmp.Or(cureForAddedSelector(f, lists.Last(commonest).Track), remedy.ForEnding(ending.Reason))
	f.showFailure(shape.Failure{Reason: ending.Reason, Message: ending.Message}, cure)
	return true
}

// isOwnerlessChurn judges objects without an owner. People and CI systems also start work under generated names, so only identical
// objects that a controller creates quickly count.
func isOwnerlessChurn(group shape.ChildGroup) bool {
	creator := group.Children[0].Creator
	byController := creator != nil && tools.ManagerOf(creator.Manager, "").Role == tools.Controller
	return byController && history.RunOf(group.Children).Level() >= activity.Fast && shape.AreAlike(group.Children)
}

// isExplainedByEdit reports whether an edit of an owner, or of its workload, can explain what happened at a time.
func isExplainedByEdit(at time.Time, owner, workload *history.Track) bool {
	isBuiltIn := object.IsBuiltIn(owner.Ref.Group())
	explains := func(edit history.Moment) bool {
		isNear := at.Sub(edit.At) <= shape.Aftermath && edit.At.Sub(at) <= time.Minute
		// A rollout of a built-in workload takes as long as its pods need. An edit without a time may have been near.
		return isNear || isBuiltIn || !edit.Timed
	}
	edits := lists.Map(owner.GenerationRises(), history.GenerationRise.When)
	edits = append(edits, lists.Map(workload.Templates(), history.Template.When)...)
	if scaled := workload.Field(fields.Of("spec", "replicas")); scaled != nil {
		edits = append(edits, lists.Map(scaled.Steps, history.Step.When)...)
	}
	return slices.ContainsFunc(edits, explains)
}

// workloadOf goes from a ReplicaSet to its Deployment, which is the object that people edit.
func workloadOf(p *Pass, owner *history.Track) *history.Track {
	if above := p.Owner(owner); above != nil && owner.Ref.Kind == "ReplicaSet" {
		return above
	}
	return owner
}

// reportChildGroup starts a finding on the object that keeps getting these children, with their creations as its evidence.
func reportChildGroup(p *Pass, track *history.Track, children []shape.Child) *Finding {
	f := p.Report(track, report.Warning, nil)
	f.Recreates, f.NeverConverges = true, true
	steps := lists.Map(children, func(child shape.Child) history.Step {
		f.Involves = append(f.Involves, child.Track)
		return history.Step{Moment: child.Moment, Writer: child.Creator,
			To: value.Quote(child.Track.Ref.Name)}
	})
	// Blame the creators, but not a built-in controller, which only replaces what has ended.
	f.blame(lists.Filter(history.Regulars(steps), func(w *history.Writer) bool { return w.Manager != "kube-controller-manager" })...)
	p.showSteps(f, &history.Series{}, steps, 1)
	// The steps are versions of the children. Writes may hold only versions of the finding's own object.
	f.Writes = nil
	f.Display.Brief = plain.Count(len(children), "new "+children[0].Track.Ref.Kind)
	return f
}
