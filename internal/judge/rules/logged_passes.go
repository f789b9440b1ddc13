package rules

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file finds reconciles that succeed and store nothing, from a controller's log. A pass is one reconcile. A log is Guessed if its
// lines name the object only in free text.

// A controller that starts up does not reconcile at racingPace for long, and is done within maxStartUp.
const (
	racingPace = 100 * time.Millisecond
	maxStartUp = 2 * time.Minute
)

// isPartOfOtherPasses reports whether the lines about a mere name, of no known kind, come no more often than the same log's lines about
// an object in the data. They then probably name something that the controller looks up while it reconciles that object.
func (p *Pass) isPartOfOtherPasses(track *history.Track) bool {
	if track.Ref.Kind != history.UnknownKind {
		return false
	}
	if p.knownPasses == nil {
		p.knownPasses = map[string]int{}
		for _, known := range p.Tracks {
			if log := known.Log(); log != nil && known.WasRead() {
				p.knownPasses[log.Pod] = max(p.knownPasses[log.Pod], log.Passes().Run().Count)
			}
		}
	}
	return !activity.IsClearlyMore(track.Log().Passes().Run().Count, p.knownPasses[track.Log().Pod])
}

// checkLoggedPasses reports a controller whose log shows many reconciles that store nothing, and returns whether it did.
// Failed reconciles belong to retry-loop, and each real change to the object or its children explains a few. What is left must be
// fast, or come on a steady timer that the spec does not ask for.
func checkLoggedPasses(p *Pass, track *history.Track) bool {
	log := track.Log()
	// A frequent line that only has the object's name among its words may be about anything.
	if log == nil || log.Passes().ByWord || p.isPartOfOtherPasses(track) {
		return false
	}
	run := log.Passes().Run()
	// Each change to the object, or to what it owns, rightly starts a few passes.
	changes := 0
	for _, member := range append(p.Descendants(track), track) {
		changes += member.Count(activity.Changed, activity.Created, activity.Deleted)
	}
	const passesPerChange = 3
	level := run.Level()
	// The end of a very hot loop's log can be less than a second long.
	isRacing := run.Count >= activity.MinHot && run.Period <= racingPace
	if isRacing {
		level = activity.Hot
	}
	// A slow run counts only if it comes on a timer: at least once a minute, and with no pause of more than two periods.
	isSteady := level == activity.Slow && run.Count >= activity.MinRepeats && run.Pause <= 2*run.Pace() && run.Pace() <= time.Minute
	succeeded := run.Count - log.Failures().Run().Count
	switch {
	case level < activity.Fast && !isSteady, succeeded <= passesPerChange*(changes+1):
		// The reconciles are too slow, or the changes explain them.
		return false
	case excuse.AsksForPace(track.Last(), run.Pace()), level < activity.Hot && p.Classes.MayConverge(track, run):
		// The spec asks for this interval, or the controller may still be settling after a change.
		return false
	}
	f := p.Report(track, report.Warning, nil)
	f.Symptom, f.StoresNothing, f.Wasted = true, true, true
	f.Certainty = certainIf(!log.Guessed)
	f.Display.Unit = "logged reconcile"
	// A snapshot that was written late in the run shows that the object changes, and that the data lacks its history.
	middle := run.First.Add(run.Span() / 2)
	isKnownToRest := track.WasRead() && (track.HasSeveralVersions() || !track.Last().LastWrite().After(middle))
	if isKnownToRest {
		f.say("the controller of %s %s reconciling it, as its log shows, and nothing %s", track.Ref, verbKeeps, verbChanges)
	} else {
		f.say("the controller of %s %s reconciling it, as its log shows", track.Ref, verbKeeps)
	}
	f.Evidence.Changes = run.Count
	p.showRun(f, run, 1)
	switch {
	case run.Pace() > eventPace:
		f.Severity = report.Info
		f.note("At this pace it may be a timer that the controller's authors chose.")
	case !track.WasRead() && !isRacing && run.Span() < maxStartUp:
		f.Severity = report.Info
		f.note("The object is not in the data, so these reconciles may be the ordinary work of a start-up.")
	}
	if !isKnownToRest {
		f.fix(report.Fix{Investigates: true, Summary: "A log does not show what starts each reconcile. " +
			"Mostly it is a write to the object or to a child. To see those, run driftcheck on the cluster, or add its audit log. " +
			"If nothing changes, check the RequeueAfter that the controller returns. RequeueAfter: 10 means 10 nanoseconds."})
		return true
	}
	f.advise("This needs a code change in the controller. Check the RequeueAfter that it returns after it logs the lines above. " +
		"RequeueAfter: 10 means 10 nanoseconds. If it returns none, check whether another object that it watches keeps changing.")
	return true
}
