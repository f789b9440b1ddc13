package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// seriesUpdate is how often the events.k8s.io recorder stores the count of a repeating Event, plus a margin. Such an Event is
	// InSeries.
	seriesUpdate = 35 * time.Minute
	// maxBackOff is controller-runtime's longest wait. recorderSilence is how long an Event recorder sends nothing after a burst.
	maxBackOff      = 1000 * time.Second
	recorderSilence = 5 * time.Minute
)

var retryLoop = &Rule{
	ID: "retry-loop",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "A controller keeps failing in the same way.",
		Meaning:  "Each reconcile ends in the same error, so the object never reaches its spec. Its status may still say Ready.",
		Detection: fmt.Sprintf("A failure Event is counted %d or more times, and no success has followed. "+
			"Repeated errors or panics in the controller's log count too.", activity.MinFailures),
		Cure: "Fix the quoted error. Restarting the controller only resets its back-off.",
	},
	Verdict:  "KEEPS FAILING",
	Display:  report.Display{Unit: "failure"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Events},
	Rank:     65,
	Object:   checkRetryLoop,
}

func checkRetryLoop(p *Pass, track *history.Track) {
	if (len(track.Reasons()) == 0 && track.Log() == nil) || (track.WasRead() && shape.IsPaused(track.Last())) {
		return
	}
	isReportedGone := func(reason *history.EventSummary) bool { return saysItIsGone(track, reason.Message) }
	if p.IsGone(track) || (!track.WasRead() && slices.ContainsFunc(track.Reasons(), isReportedGone)) {
		checkRetriesAfterDeletion(p, track)
		return
	}
	if hasRecentCrash(track.Log(), p.Now) {
		reportCrash(p, track)
		return
	}
	failing := lists.Filter(track.Reasons(), func(reason *history.EventSummary) bool {
		isRetried := keepsFailing(reason, p.Now) || mayKeepFailing(track, reason, p.Now)
		return isRetried && isFailure(track, reason) && !hasRecovered(track, reason)
	})
	// Events that show a true count are preferred. Otherwise the log is the better evidence, because it has each failure.
	isCounted := func(reason *history.EventSummary) bool { return keepsFailing(reason, p.Now) }
	if logged := loggedFailure(p, track); logged != nil && !slices.ContainsFunc(failing, isCounted) {
		reportLoggedFailure(p, track, logged)
		return
	}
	if len(failing) == 0 {
		if complaint := loggedComplaint(p, track); complaint != nil {
			reportLoggedFailure(p, track, complaint)
		}
		return
	}
	slices.SortStableFunc(failing, func(a, b *history.EventSummary) int { return b.Count - a.Count })
	worst := failing[0]

	f := p.Report(track, report.Warning, nil)
	f.Symptom = true
	f.blameSource(worst)
	if isTelling(worst.Name) {
		f.say("%s %s failing on %s with %s", controllerIn(worst, track), verbKeeps, track.Ref, worst.Name)
	} else {
		f.say("%s %s failing on %s", controllerIn(worst, track), verbKeeps, track.Ref)
	}
	f.showEvents(failing...)
	if keepsFailing(worst, p.Now) {
		f.Evidence.Changes = worst.Count
		f.setPace(worst.Run(worst.Count), 1)
	} else {
		f.Certainty, f.Since = report.Inferred, worst.First
		f.note("This controller's Events show a count of 2 however often it fails. The true count is stored only every 30 minutes. "+
			"Nothing shows a success in the last %s.", plain.Duration(p.Now.Sub(worst.Last)))
		if looksHealthy(track.Last()) {
			f.Severity = report.Info
			f.note("The object's status shows no trouble, so the failure may be over.")
		}
	}
	f.showFailure(shape.FailureFrom(worst), cmp.Or(cureForError(worst.Message), "Restarting the controller only resets its back-off."))
}

// isFailure reports whether an Event tells of a failure. A Normal Event counts only if the object is not ready, because a
// controller that merely waits uses the same words.
func isFailure(track *history.Track, reason *history.EventSummary) bool {
	if tools.IsNotice(reason) || plain.HasWord(reason.Name, "deprecated", "deprecation") {
		return false
	}
	isBad := func(c object.Condition) bool { return shape.IsBad(c.Type, c.Status) }
	return reason.Warning || (slices.ContainsFunc(track.Last().Conditions(), isBad) && shape.SoundsLikeFailure(reason.Name, reason.Message))
}

// keepsFailing reports whether the Events of one reason repeat like retries, and the next one is not yet overdue.
func keepsFailing(reason *history.EventSummary, now time.Time) bool {
	run := reason.Run(reason.Count)
	if !run.KeepsFailing() {
		return false
	}
	// Under exponential back-off, the next wait is as long as all the earlier ones together.
	nextDue := max(min(2*run.Span(), maxBackOff), 2*run.Period)
	silence := recorderSilence
	if reason.InSeries {
		silence = seriesUpdate
	}
	return !run.Known || now.Sub(run.Last) <= nextDue+silence
}

// mayKeepFailing is for the events.k8s.io recorder, whose count does not rise while the failures go on.
// A change of the object would have started a new Event, so an unchanged object is probably still failing.
func mayKeepFailing(track *history.Track, reason *history.EventSummary, now time.Time) bool {
	if !reason.InSeries || !reason.Warning || !track.WasRead() {
		return false
	}
	age := now.Sub(reason.Last)
	// Times in managedFields have whole seconds.
	isUnchanged := !track.Last().LastWrite().After(reason.Last.Add(time.Second))
	return isUnchanged && age >= activity.MinFailing && age <= seriesUpdate
}

// looksHealthy reports whether status has conditions, none of which is bad, and has caught up with spec.
func looksHealthy(o *object.Object) bool {
	conditions := o.Conditions()
	isBad := func(c object.Condition) bool { return shape.IsBad(c.Type, c.Status) }
	observed := observedGeneration(o)
	return len(conditions) > 0 && !slices.ContainsFunc(conditions, isBad) && (observed == 0 || observed >= o.Generation)
}

// hasRecovered looks for a success after the last failure, in Events and in conditions.
func hasRecovered(track *history.Track, failure *history.EventSummary) bool {
	period := failure.Run(failure.Count).Period
	for _, reason := range track.Reasons() {
		after := reason.Last.Sub(failure.Last)
		// An Event that comes with each failing reconcile, such as one for a step that does work, is no sign of recovery.
		everyPass := reason.Count >= failure.Count/2 && after <= period
		if !reason.Warning && after > 0 && !everyPass && shape.SoundsLikeSuccess(reason.Name) {
			return true
		}
	}
	return hasTurnedGood(track, failure.Last)
}

// hasTurnedGood reports whether an object has done its work, or has had only good conditions since one changed after a failure.
func hasTurnedGood(track *history.Track, failed time.Time) bool {
	if track.Last().Ending().Completed {
		return true
	}
	conditions := track.Last().Conditions()
	isBad := func(c object.Condition) bool { return shape.IsBad(c.Type, c.Status) }
	turnedGood := func(c object.Condition) bool { return !c.Since.IsZero() && !c.Since.Before(failed) }
	return slices.ContainsFunc(conditions, turnedGood) && !slices.ContainsFunc(conditions, isBad)
}

// invalidObject matches the kind and the name at the start of the server's answer to an invalid write.
var invalidObject = regexp.MustCompile(`\b([A-Z]\w+)(?:\.[\w.-]+)? "([\w.:-]+)" is invalid`)

// cureForError returns the fix for an error that quotes one of the API server's common refusals. It returns "" for any other error.
func cureForError(message string) string {
	switch {
	case strings.Contains(message, "the object has been modified"):
		return "The controller sends a stale resourceVersion. " +
			"This needs a code change: it must read the object again before each update, or patch it."
	case strings.Contains(message, "already exists"):
		return "The controller tries to create an object that already exists. If that object is a leftover, remove or rename it. " +
			"Otherwise the controller needs a code change to adopt it."
	case strings.Contains(message, "immutable"), strings.Contains(message, "are forbidden"):
		kind, name, refused := "", "", "the object that the error names"
		if parts := invalidObject.FindStringSubmatch(message); parts != nil {
			kind, name = parts[1], parts[2]
			refused = kind + "/" + name
		}
		return fmt.Sprintf("The controller wants to change a field of %s that is fixed at creation. Undo the edit that asks for it. %s",
			refused, remedy.RecreateByController(kind, name))
	case strings.Contains(message, "cannot") && strings.Contains(message, "in API group"):
		return "The controller's service account lacks that permission. Add the permission to its role."
	}
	return ""
}
