package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file has what the rules read in a controller's log. A pass is one reconcile. A message is Withheld if a recording has left out its
// text, so that it cannot be quoted. A log is Guessed if its lines name the object only in free text.

const (
	// quotedLines is how many different lines a finding quotes. Each must have been logged minLogged times.
	quotedLines = 3
	minLogged   = 3
	// A controller that starts up does not reconcile at racingPace for long, and is done within maxStartUp.
	racingPace = 100 * time.Millisecond
	maxStartUp = 2 * time.Minute
)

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

// checkLoggedPasses reports a controller whose log shows many reconciles that store nothing, and returns whether it did.
// Failed reconciles belong to retry-loop, and each real change to the object or its children explains a few. What is left must be
// fast, or come on a steady timer that the spec does not ask for.
func checkLoggedPasses(p *Pass, track *history.Track) bool {
	log := track.Log()
	// A frequent line that only has the object's name among its words may be about anything.
	if log == nil || log.Passes().ByWord {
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

// quoteLog adds the lines that come with each change in a loop, or that repeat while it runs. A controller logs under the name of
// the owner, whichever child it is working on. So lineage has the finding's object, followed by its owners.
func quoteLog(f *Finding, lineage []*history.Track) {
	type quote struct {
		*history.LogMessage
		pod string
		// turns is how many of the finding's latest changes it comes with.
		turns int
	}
	// grounds has the lines that the rule's own conclusion rests on. An error among them is shown as the failure, and not only here.
	grounds := lists.Filter(f.Quotes, func(m *history.LogMessage) bool { return !m.Failed && !m.Complains })
	var quotes []quote
	for _, track := range lineage {
		for _, message := range track.Log().Messages() {
			repeats := message.Tally.Count() >= minLogged || slices.Contains(grounds, message)
			if repeats && f.goesOnWith(message) && !message.Withheld {
				quotes = append(quotes, quote{message, track.Log().Pod, turnsWith(message, f.Evidence.Recent)})
			}
		}
	}
	hasError := func(q quote) bool { return q.Failed || q.Error != "" }
	// Prefer the lines that come with the changes, and among those the errors. Debug lines mostly list the steps that went well.
	slices.SortStableFunc(quotes, func(a, b quote) int {
		return cmp.Or(
			lists.FalseFirst(!slices.Contains(grounds, a.LogMessage), !slices.Contains(grounds, b.LogMessage)),
			lists.FalseFirst(a.turns == 0, b.turns == 0),
			lists.FalseFirst(!hasError(a), !hasError(b)),
			lists.FalseFirst(a.Debug, b.Debug),
		)
	})
	for _, q := range lists.Head(quotes, quotedLines) {
		f.Quotes = append(f.Quotes, q.LogMessage)
		f.Log = append(f.Log, report.LogLine{
			Message: shape.Excerpt(q.Message), Error: shape.Excerpt(q.Error), Count: q.Tally.Count(), Last: q.Last(), Pod: q.pod,
		})
	}
	// An error that is logged each time the condition fails says more than the condition does. Half of the flips are failures, so a
	// third of all flips is most of those.
	if len(quotes) > 0 && f.Flaps && quotes[0].Error != "" && 3*quotes[0].turns >= len(f.Evidence.Recent) {
		f.Fixes = []report.Fix{{Summary: fmt.Sprintf("The controller logs this error each time the condition fails: %s. "+
			"Fix the cause of that error. Or change the controller's code to wait for several such errors in a row before it changes "+
			"the condition.",
			plain.Join(": ", shortError(quotes[0].Message), shortError(quotes[0].Error)))}}
	}
}

// goesOnWith reports whether a message was still logged in the second half of a loop. Half is used so that a message whose
// pauses keep doubling, as under back-off, still counts. The loop ran from f.Since to f.Evidence.Until, and either may be unknown.
func (f *Finding) goesOnWith(message *history.LogMessage) bool {
	switch {
	case f.Since.IsZero():
		return true
	case f.Evidence.Until.IsZero():
		return !message.Last().Before(f.Since.Add(-time.Minute))
	}
	// The time of a change often has whole seconds.
	middle := f.Since.Add(f.Evidence.Until.Sub(f.Since)/2 - time.Second)
	return !message.Last().Before(middle)
}

// turnsWith counts the changes at whose time a message was logged.
func turnsWith(message *history.LogMessage, changes []report.Change) int {
	// The time of a change often has whole seconds.
	const near = 1500 * time.Millisecond
	return lists.Count(changes, func(change report.Change) bool {
		return slices.ContainsFunc(message.Recent, func(m history.Moment) bool { return m.At.Sub(change.Time).Abs() <= near })
	})
}
