package rules

import (
	"cmp"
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

// This file finds a controller that keeps failing or crashing, from its log. A pass is one reconcile. A message is Withheld if a recording
// has left out its text, so that it cannot be quoted. A log is Guessed if its lines name the object only in free text.

// loggedFailure returns the commonest error of a controller that is still failing on an object, or nil.
func loggedFailure(p *Pass, track *history.Track) *history.LogMessage {
	log := track.Log()
	if log == nil {
		return nil
	}
	failures := log.Failures()
	run := failures.Run()
	if !run.KeepsFailing() || !isRetrying(failures.Recent, p.Now) || hasSucceededSince(p, track, failures.Last()) {
		return nil
	}
	recent := lists.Filter(log.Messages(), func(m *history.LogMessage) bool { return m.Failed && !m.Last().Before(failures.Recent[0].At) })
	if len(recent) == 0 {
		return nil
	}
	// An error is often logged twice, by the controller and by its framework. The counts are compared in steps of half the
	// failures, so that those two lines tie. The framework's line then wins, because it has the error in a separate field.
	worst := slices.MaxFunc(recent, func(a, b *history.LogMessage) int {
		return cmp.Or(cmp.Compare(2*a.Tally.Count()/run.Count, 2*b.Tally.Count()/run.Count), lists.FalseFirst(a.Error != "", b.Error != ""))
	})
	// A controller that writes from its cache gets a conflict now and then, and its next try succeeds without a log line.
	isConflict := strings.Contains(worst.Error+worst.Message, "the object has been modified")
	if worst.Withheld || (isConflict && run.Level() < activity.Fast) {
		return nil
	}
	return worst
}

// loggedComplaint is loggedFailure for a controller that logs its failures as info or as warnings, and then asks for another reconcile.
// Healthy controllers log such lines too, as for an optional thing that is absent. So the object's conditions or the pace must agree.
func loggedComplaint(p *Pass, track *history.Track) *history.LogMessage {
	if !track.WasRead() || looksHealthy(track.Last()) {
		return nil
	}
	isUnwell := slices.ContainsFunc(track.Last().Conditions(), func(c object.Condition) bool { return shape.IsBad(c.Type, c.Status) })
	for _, message := range track.Log().Messages() {
		if !message.Complains || message.Withheld {
			continue
		}
		run := message.Run()
		goesOn := run.KeepsFailing() && isRetrying(message.Recent, p.Now) && !hasSucceededSince(p, track, message.Last())
		if goesOn && (isUnwell || run.Level() >= activity.Fast || backsOff(message.Recent)) {
			return message
		}
	}
	return nil
}

// backsOff reports whether each of the last few pauses is clearly longer than the one before. A work queue does that only for a retry.
func backsOff(times []history.Moment) bool {
	const lastFew, growth = 5, 1.5
	times = lists.Tail(times, lastFew)
	for i := 2; i < len(times); i++ {
		earlier, later := times[i-1].At.Sub(times[i-2].At), times[i].At.Sub(times[i-1].At)
		if later == 0 || float64(later) < growth*float64(earlier) {
			return false
		}
	}
	return len(times) == lastFew
}

// isRetrying tells consecutive failures from occasional ones, which have unlogged successes between them. It also requires that the
// next retry is not overdue. There must be at least two failures.
func isRetrying(failures []history.Moment, now time.Time) bool {
	// With jitter, a pause can be as short as this share of the one before.
	const lastFew, jitter = 4, 0.7
	var pauses []time.Duration
	for i, failure := range lists.Tail(failures, lastFew)[1:] {
		pauses = append(pauses, failure.At.Sub(lists.Tail(failures, lastFew)[i].At))
	}
	longest := slices.Max(pauses)
	// Retries come on a timer or back off, so a long pause is never followed by a much shorter one.
	if longest > time.Minute && float64(lists.Last(pauses)) < jitter*float64(longest) {
		return false
	}
	return now.Sub(lists.Last(failures).At) <= max(activity.MinFailing, 3*longest)
}

// hasSucceededSince looks for a whole pass without an error, and for conditions that have turned good.
func hasSucceededSince(p *Pass, track *history.Track, failed time.Time) bool {
	// A pass that has only just begun may yet fail.
	const maxPass = 5 * time.Second
	passes := track.Log().Passes()
	later := lists.Count(passes.Recent, func(m history.Moment) bool { return m.At.After(failed) })
	if later > 1 || (later == 1 && p.Now.Sub(passes.Last()) > maxPass) {
		return true
	}
	return hasTurnedGood(track, failed.Truncate(time.Second))
}

// reportLoggedFailure reports the error that loggedFailure or loggedComplaint has found. An object without a name stands for a type
// that cannot be listed.
func reportLoggedFailure(p *Pass, track *history.Track, worst *history.LogMessage) {
	log := track.Log()
	run := log.Failures().Run()
	f := p.Report(track, report.Warning, nil)
	f.Symptom = true
	f.Certainty = certainIf(!log.Guessed && !worst.Complains)
	if worst.Complains {
		run = worst.Run()
		f.note("The controller does not log this as an error, but it keeps trying again.")
	}
	f.say("the controller of %s %s failing, as its log shows", track.Ref, verbKeeps)
	if worst.ByWord && !IsCustom(track) {
		// The program may only use the object, as it would a Secret.
		f.say("a controller %s logging an error that names %s", verbKeeps, track.Ref)
	}
	if object.IsUnnamed(track.Ref) {
		f.say("a controller %s failing to list %s objects, so its cache never fills", verbKeeps, track.Ref.Kind)
	}
	f.Evidence.Changes = run.Count
	f.setPace(run, 1)
	failure := shape.Failure{Message: plain.Join(": ", worst.Message, worst.Error), Source: log.Pod}
	f.showFailure(failure, cureForError(failure.Message))
	f.Quotes = append(f.Quotes, worst)
}

// hasRecentCrash leaves out an old crash in a saved log. The kubelet starts a container again within five minutes.
func hasRecentCrash(log *history.Log, now time.Time) bool {
	const recent = 15 * time.Minute
	return log != nil && log.Crash != nil && !log.Crash.Withheld && now.Sub(log.Crash.Last()) <= recent
}

// reportCrash is for a controller that has crashed, and was working on this object when it last did.
func reportCrash(p *Pass, track *history.Track) {
	log := track.Log()
	f := p.Report(track, report.Warning, nil)
	// Only the last crash is known, and another object may have been in work at the same moment.
	f.Symptom, f.Certainty = true, report.Inferred
	if log.Crashes > 1 {
		f.say("the controller of %s %s crashing, and was working on this object at its last crash", track.Ref, verbKeeps)
		f.Display.Brief = plain.Count(log.Crashes, "restart")
	} else {
		f.say("the controller of %s crashed while it was working on this object", track.Ref)
		f.Display.Brief = "1 crash"
	}
	f.quote(shape.Failure{Message: plain.Join(": ", log.Crash.Message, log.Crash.Error), Source: log.Pod})
	f.Quotes = append(f.Quotes, log.Crash)
	f.advise("Each crash also stops the controller's work on all other objects. If %s was edited recently, undo that edit.", track.Ref)
}
