package rules

import (
	"cmp"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// A loop has stopped once it has been quiet for quietPauses times its longest pause, and for at least minQuiet.
	quietPauses = 5
	minQuiet    = time.Minute
	// minQuietUntimed replaces minQuiet for writes that have no timestamp, because such a loop can look quiet while it goes on.
	minQuietUntimed = 15 * time.Minute
)

// QuietNeeded returns how long a loop with this longest pause must be quiet before it counts as stopped.
// A writer that is known to back off may only be waiting, so its longest back-off counts as the pause.
// A watch sees every change, even one without a timestamp, so time under a watch needs no minimum.
func QuietNeeded(pause time.Duration, writers []report.Writer, isWatched bool) time.Duration {
	needed := quietPauses * max(pause, slowestOf(writers).BackOff)
	if isWatched {
		return needed
	}
	return max(needed, minQuiet)
}

// slowestOf returns the writer with the longest back-off.
func slowestOf(writers []report.Writer) (slowest tools.Manager) {
	for _, writer := range writers {
		if manager := tools.ManagerOf(writer.Manager, writer.Subresource); manager.BackOff > slowest.BackOff {
			slowest = manager
		}
	}
	return slowest
}

// checkStopped marks a loop that has stopped. One whose writer may only be waiting stays, and is marked as quiet.
func (p *Pass) checkStopped(f *Finding, pace activity.Run) {
	pause := pauseToOutwait(pace)
	writers := f.Evidence.Writers
	switch {
	case p.hasBeenQuiet(pace, pause, writers):
		f.Stop(p.Now)
	case p.hasBeenQuiet(pace, pause, nil):
		f.Evidence.Quiet = true
		slowest := slowestOf(writers)
		f.note("Nothing has changed for %s, but it is too early to call it stopped. "+
			"%s can wait up to %s between tries, so the loop counts as stopped only after %s.",
			plain.Duration(p.Now.Sub(pace.Last)), slowest.About, plain.Duration(slowest.BackOff),
			plain.Duration(QuietNeeded(pause, writers, false)))
	}
}

// pauseToOutwait returns the longest pause of a loop, kept within bounds that depend on its period.
func pauseToOutwait(pace activity.Run) time.Duration {
	// DatedPause is set only where writes without a time make Pause look too long.
	measured := cmp.Or(pace.DatedPause, pace.Pause)
	// The upper bound is there so that one long gap does not keep a loop from ever counting as stopped.
	atLeast, atMost := max(time.Second, pace.Period/2), max(time.Hour, 20*pace.Period)
	return max(atLeast, min(measured, atMost))
}

// hasBeenQuiet reports whether a loop with this longest pause has been quiet for long enough to count as stopped. With nil writers, it
// ignores their back-off.
func (p *Pass) hasBeenQuiet(pace activity.Run, pause time.Duration, writers []report.Writer) bool {
	// If a watch has seen no change at all, the time under that watch is enough, without the usual minimum.
	watched := !p.WatchedFrom.IsZero() && !pace.Last.After(p.WatchedFrom)
	if watched && p.Now.Sub(p.WatchedFrom) >= QuietNeeded(pause, writers, true) {
		return true
	}
	needed := QuietNeeded(pause, writers, false)
	if pace.Untimed {
		needed = max(needed, minQuietUntimed)
	}
	return p.Now.Sub(pace.Last) >= needed
}

// Stop marks a loop as over at its last change. Conclude later adds f.ending to the message.
func (f *Finding) Stop(now time.Time) {
	f.Severity, f.Evidence.Stopped, f.Evidence.Quiet = report.Info, true, false
	last := f.Evidence.Until
	if last.IsZero() {
		f.ending = "the loop has stopped, and the data does not show when"
		return
	}
	f.ending = "the loop stopped at " + plain.Clock(last, now) + ", and has not repeated for " + plain.Duration(now.Sub(last))
}

// Conclude gives a loop that has ended the verdict STOPPED and a message in the past tense. It needs no fix any more.
func (f *Finding) Conclude() {
	if f.ending == "" {
		return
	}
	f.Message = f.pastMessage + "; " + f.ending
	f.Fixes = []report.Fix{}
	// Trouble keeps the earlier verdict. Leads lets the finding make the headline, although it is only info now.
	f.Display.Trouble, f.Display.Leads = f.Verdict, true
	f.Verdict = "STOPPED"
}
