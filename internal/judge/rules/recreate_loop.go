package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// minIncarnations is how many uids one name must have within recreateSpan. An incarnation is the life of one uid. A person who tries
	// something out deletes an object once or twice.
	minIncarnations = 4
	// minEvictions replaces it for a pod that was evicted, because drains move a pod a few times.
	minEvictions = 8
	recreateSpan = time.Hour
)

var recreateLoop = &Rule{
	ID: "recreate-loop",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "An object keeps being deleted and created again.",
		Meaning:  "Each time the object gets a new uid, and loses what others gave it, such as a Service's cluster IP.",
		Detection: fmt.Sprintf("One name has %d or more uids within an hour, or %d for an evicted pod. "+
			"Hooks, rollouts, scaling and drains do not count.",
			minIncarnations, minEvictions),
		Cure: "Stop what deletes the object. An audit log names the deleter.",
	},
	Verdict:  "RECREATED",
	Display:  report.Display{Layout: report.PaceOnly, Unit: "creation"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Children, Pods, Owners, Events},
	Rank:     20,
	Object:   checkRecreateLoop,
}

func checkRecreateLoop(p *Pass, track *history.Track) {
	// If the object is a GitOps app, its tool may count how often it has put deployed objects back.
	for _, repairs := range tools.RepairsOf(track) {
		if repairs.Creates && repairs.Count >= minIncarnations && repairs.Pace.Period <= activity.SlowestFailure {
			reportCreatedByApp(p, track, repairs)
		}
	}
	if len(track.Incarnations) < minIncarnations {
		return
	}
	creations := track.Activities(activity.Created)
	// Hooks, scaling and rollouts never recreate one object once a second.
	isHot := len(creations) > 0 && creations[0].Run().Level() == activity.Hot
	if !isHot && isRecreatedByDesign(p, track) {
		return
	}
	var repeats []history.Incarnation
	for i, incarnation := range track.Incarnations {
		if i == 0 || isHot || !isOrdinarySuccessor(p, track.Incarnations[i-1], incarnation) {
			repeats = append(repeats, incarnation)
		}
	}
	repeats = history.Densest(repeats, recreateSpan)
	evictions := lists.Count(repeats, func(each history.Incarnation) bool { return each.Ending.Reason == object.Evicted })
	needed := minIncarnations
	if evictions > 0 {
		needed = minEvictions
	}
	if len(repeats) < needed {
		return
	}

	// The helpers for evidence take changes to a field, so each creation is given that form.
	steps := lists.Map(repeats, func(each history.Incarnation) history.Step {
		return history.Step{Moment: each.Moment, Writer: each.Creator, To: `"created"`}
	})
	f := p.Report(track, report.Warning, nil)
	f.blame(history.Regulars(steps)...)
	f.say("%s %s being deleted, and %s creating it again", track.Ref, verbKeeps, f.keeps())
	f.Recreates, f.NeverConverges = true, true
	run := history.RunOf(steps)
	// Only the latest incarnations are kept, but all are counted.
	if len(repeats) == len(track.Incarnations) && len(creations) > 0 && creations[0].Run().Count > run.Count {
		run = creations[0].Run()
	}
	f.Evidence.Changes = run.Count
	p.showRun(f, run, 1)
	f.showRecent(steps)
	f.Writes = history.Seqs(steps)
	// A creation without a uid comes from an audit log that has no bodies.
	if slices.ContainsFunc(repeats, func(each history.Incarnation) bool { return each.UID == "" }) {
		f.note("The audit log shows this many successful creates under one name.")
		if track.Ref.Kind == "Pod" {
			f.Severity = report.Info
			f.note("The log has no request bodies, so a rollout or scaling would look the same.")
			return
		}
	}
	explainRecreation(p, f)
}

// reportCreatedByApp is for a GitOps tool whose own Events say that it creates the same object in each pass.
func reportCreatedByApp(p *Pass, app *history.Track, repairs tools.Repairs) {
	f := p.Report(app, report.Warning, nil)
	f.Certainty, f.Symptom = report.Inferred, true
	f.Display.Fold = report.FoldNever
	f.Evidence.Changes = repairs.Count
	f.say("%s %s creating %s again, because something %[2]s deleting it", app.Ref, verbKeeps, namesOf(repairs.Objects, app.Ref))
	f.showEvents(repairs.Reason)
	p.showPace(f, repairs.Pace)
	p.linkObjects(f, repairs.Objects)
	first := repairs.Objects[0]
	if known := p.Find(first); known != nil && known.WasRead() && known.Last().Get("spec.ttlSecondsAfterFinished").Exists() {
		f.advise("Each run of %s is deleted by its ttlSecondsAfterFinished. Remove that field, or take the Job out of Git.", first)
		return
	}
	if first.Kind == "Job" {
		f.advise("A Job that is still in Git runs again whenever it has been deleted. Check its manifest for ttlSecondsAfterFinished.")
	}
	f.fix(p.suggestWatch("This command shows when the object is deleted, and how it ended.", first, repairs.Pace.Period))
}

// isOrdinarySuccessor reports whether an object was made again for a new release, or after a drain.
func isOrdinarySuccessor(p *Pass, earlier, next history.Incarnation) bool {
	return earlier.Revision != next.Revision || p.Classes.WasDrained(earlier.Ending, earlier.Node)
}

// isRecreatedByDesign reports whether an object is expected to come and go under one name: a Lease, a hook, or a pod whose owner is
// scaled, is rolled out or is a hook.
func isRecreatedByDesign(p *Pass, track *history.Track) bool {
	if track.Ref.Group() == "coordination.k8s.io" || tools.IsHook(track.Last()) {
		return true
	}
	owner := p.Owner(track)
	if track.Ref.Kind != "Pod" || owner == nil {
		return false
	}
	scaled := owner.Field(fields.Of("spec", "replicas")) != nil || p.IsAutoscaled(owner)
	// While one rollout overtakes another, a pod can be replaced several times at the same revision. So each change to the owner's pod
	// template explains two pods.
	isRolled := len(owner.Templates()) >= len(track.Incarnations)/2
	return scaled || isRolled || tools.IsHook(owner.Last())
}
