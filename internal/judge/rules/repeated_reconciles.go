package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// eventBurst is how many Events about one object client-go sends at once. After that it sends one in five minutes.
	eventBurst = 25
	// eventPace is the longest period at which repeated Events are a warning. It is shorter than the one for writes, because a
	// controller that is waiting often repeats an Event on purpose.
	eventPace = 5 * time.Second
)

var repeatedReconciles = &Rule{
	ID: "repeated-reconciles",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning, or info at a slower pace",
		Summary:  "A controller reconciles one object again and again, and stores nothing.",
		Meaning:  "The controller requeues too soon, or something keeps triggering it. That costs CPU, and delays its other objects.",
		Detection: fmt.Sprintf("The same Event, or a logged reconcile, repeats %d or more times, %s apart or less, "+
			"and the object does not change. Up to %s apart is info.",
			eventBurst, eventPace, activity.FastPace),
		Cure: "Change the controller's code to requeue only after a change, or after a longer time.",
	},
	Verdict:     "KEEPS RECONCILING",
	Display:     report.Display{Unit: "Event"},
	Commands:    []Command{Flapping, Scan},
	Needs:       []Need{Events},
	Rank:        85,
	Unexplained: checkRepeatedReconciles,
}

func checkRepeatedReconciles(p *Pass, track *history.Track, found []*Finding) {
	repeated := lists.Filter(track.Reasons(), func(reason *history.EventSummary) bool {
		// A built-in controller tells of each pod that it creates or deletes, and a rollout has many.
		isAboutPods := track.Ref.Group() == "apps" || track.Ref.Group() == "batch"
		isStep := isAboutPods && slices.Contains([]string{"ScalingReplicaSet", "SuccessfulCreate", "SuccessfulDelete"}, reason.Name)
		return reason.Repeats >= activity.MinFailures && !isStep && !tools.IsNotice(reason)
	})
	showsLoop := func(f *Finding) bool {
		return f.Severity != report.Info && (f.Evidence.Changes > 0 || len(f.Evidence.Events) > 0)
	}
	// Another rule's finding already explains the reconciles.
	if slices.ContainsFunc(found, showsLoop) {
		return
	}
	// The controller's log is tried first. Events are used only if that gives no finding.
	reportedFromLog := checkLoggedPasses(p, track)
	if reportedFromLog || len(repeated) == 0 {
		return
	}
	slices.SortStableFunc(repeated, func(a, b *history.EventSummary) int { return b.Repeats - a.Repeats })
	main := repeated[0]
	run := main.Run(main.Repeats)
	// client-go's limit, eventBurst, is for all reasons of one source together.
	sent := 0
	for _, reason := range repeated {
		if reason.Source == main.Source {
			sent += reason.Repeats
		}
	}
	isFast := sent >= eventBurst && run.Period <= eventPace
	// A slower but lasting repeat may be a controller that waits for something, which is only info.
	isWaiting := run.Count >= activity.MinRepeats && run.Period <= activity.FastPace && run.Span() >= activity.MinFailing
	storesAsOften := 2*track.Count(activity.Changed) >= run.Count
	if (!isFast && !isWaiting) || storesAsOften {
		return
	}
	// The object itself asks for this interval, or is paused.
	if excuse.AsksForPace(track.Last(), run.Period) || shape.IsPaused(track.Last()) {
		return
	}
	controller := controllerIn(main, track)
	f := p.Report(track, report.Warning, nil)
	f.Symptom, f.StoresNothing, f.Wasted = true, true, true
	f.Certainty = report.Inferred
	f.blameSource(main)
	f.say("%s %s reconciling %s, with the Event %s each time, but nothing %s", controller, verbKeeps, track.Ref, main.Name, verbChanges)
	f.Evidence.Changes = run.Count
	f.showEvents(repeated...)
	p.showPace(f, run)
	if !isFast {
		f.Severity = report.Info
	}
	// A hot run that ends close to the recorder's limit was probably cut off by it.
	isCutOff := sent < eventBurst+activity.MinRepeats && run.Period <= activity.HotPace
	if isFast && isCutOff {
		f.note("Events are rate-limited after %d per object, so the true count may be far higher.", eventBurst)
	}
	f.advise("This needs a code change in %s: it must wait before the next reconcile. Check the RequeueAfter that it returns with %s. "+
		"RequeueAfter: 10 means 10 nanoseconds.", controller, main.Name)
	if shape.SoundsLikeFailure(main.Name, main.Message) {
		f.showFailure(shape.FailureFrom(main), "The controller then no longer needs to retry.")
	}
}

// controllerIn names the controller that sent an Event. Some sign with the kind that they reconcile, which would read like an object.
func controllerIn(event *history.EventSummary, track *history.Track) string {
	if event.Source == track.Ref.Kind {
		return "the " + event.Source + " controller"
	}
	return cmp.Or(event.Source, "a controller")
}
