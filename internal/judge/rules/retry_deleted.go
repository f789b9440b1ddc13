package rules

import (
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
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file is for a controller that keeps retrying an object that is gone. A deletion ends every other loop.

// checkRetriesAfterDeletion looks in the controller's log, and then in Events, for failures that go on although the object is gone.
func checkRetriesAfterDeletion(p *Pass, track *history.Track) {
	logged := loggedFailure(p, track)
	if logged != nil && strings.Contains(logged.Error+logged.Message, `"`+track.Ref.Name+`" not found`) {
		// One "not found" is ordinary, because the controller learns of the deletion in that way. So the errors must go on for a while.
		if run := logged.Run(); run.KeepsFailing() && run.Span() >= activity.MinFailing {
			failure := shape.Failure{Message: plain.Join(": ", logged.Message, logged.Error), Source: track.Log().Pod}
			f := reportRetriesAfterDeletion(p, track, "a controller", run, failure)
			// Guessed means that no line of the log names the object in a field of its own.
			f.Certainty = certainIf(!track.Log().Guessed)
			f.Quotes = append(f.Quotes, logged)
			f.advise("In Go, a reconciler returns client.IgnoreNotFound(err) when it cannot get its object.")
			return
		}
	}
	at := slices.IndexFunc(track.Reasons(), func(reason *history.EventSummary) bool {
		run := reason.Run(reason.Count)
		knowsOfDeletion := saysItIsGone(track, reason.Message) && run.Span() >= activity.MinFailing
		return reason.Warning && keepsFailing(reason, p.Now) && (knowsOfDeletion || outlivesObject(track, run))
	})
	if at >= 0 {
		reason := track.Reasons()[at]
		f := reportRetriesAfterDeletion(p, track, controllerIn(reason, track), reason.Run(reason.Count), shape.FailureFrom(reason))
		f.showEvents(reason)
	}
}

// notFound matches the type and the name in the server's answer for an object that does not exist.
var notFound = regexp.MustCompile(`(\w+)[\w.-]* "([^"]+)" not found`)

// saysItIsGone reports whether an error says that its own object does not exist, and not another object of the same name.
func saysItIsGone(track *history.Track, message string) bool {
	parts := notFound.FindStringSubmatch(message)
	if parts == nil || parts[2] != track.Ref.Name {
		return false
	}
	return parts[1] == object.Plural(track.Ref.Kind) || parts[1] == track.Ref.Kind
}

// outlivesObject reports whether a run has had enough repeats for a loop since its object was deleted.
func outlivesObject(track *history.Track, run activity.Run) bool {
	deletions := lists.Map(track.Activities(activity.Deleted), func(a *history.Activity) time.Time { return a.Tally.Last() })
	if len(deletions) == 0 {
		return false
	}
	// Work that was under way, such as a kubelet's mount, can fail a little after the deletion.
	const aftermath = time.Minute
	since := run.Last.Sub(slices.MaxFunc(deletions, time.Time.Compare))
	return since >= max(aftermath, activity.MinFailures*run.Period)
}

func reportRetriesAfterDeletion(p *Pass, track *history.Track, controller string, run activity.Run, failure shape.Failure) *Finding {
	f := p.Report(track, report.Warning, nil)
	f.say("%s has been deleted, and %s %s retrying it", track.Ref, controller, verbKeeps)
	f.Evidence.Changes = run.Count
	const failuresPerRound = 1
	f.setPace(run, failuresPerRound)
	f.quote(failure)
	f.advise("This needs a code change in that controller: it must not retry after this error, because the object will not come back. " +
		"A restart of the controller ends the retries for this object.")
	return f
}
