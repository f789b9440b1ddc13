package rules

import (
	"math"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file puts the pace of a loop into its finding. A run is the latest stretch of repeated activity. It is Known if the data has
// times for it, and it has several Bursts if it stops and starts again.

// setPace records when a loop ran, and how fast. One round of the loop has perRound occurrences.
func (f *Finding) setPace(run activity.Run, perRound int) {
	if !run.Known {
		return
	}
	f.Since, f.Evidence.Until = run.First, run.Last
	period := run.Period
	// The count, the length and the period that a reader sees must agree.
	if run.Count > 1 && run.Bursts > 1 {
		period = run.Span() / time.Duration(run.Count-1)
		// DatedPause is set if the run begins with writes that have no time. Those make Pause look too long.
		if run.DatedPause == 0 {
			f.note("The loop comes in bursts: %d so far, with up to %s between them.", run.Bursts, plain.Duration(run.Pause))
		}
	}
	// Pace is the time between two reconciles, and Period that between two occurrences. They differ if one reconcile makes several.
	// Under back-off the pauses grow, and have no one length.
	isSteady := run.Pause <= 2*run.Pace()
	if perRound == 1 && run.Bursts == 1 && isSteady && run.Pace() > max(activity.FastPace, period*3/2) {
		f.note("The repeats come in groups, one group every %s.", plain.Duration(run.Pace()))
	}
	f.Evidence.PeriodSeconds = math.Round(period.Seconds()*float64(perRound)*100) / 100
}

// showPace records a loop's pace, and lowers the finding to info if the loop is over.
func (p *Pass) showPace(f *Finding, run activity.Run) { p.showRounds(f, run, 1) }

// showRounds is showPace for a loop in which one round has perRound occurrences.
func (p *Pass) showRounds(f *Finding, run activity.Run, perRound int) {
	f.setPace(run, perRound)
	switch {
	case p.isGoneForGood(f.Track):
		f.Severity, f.ending = report.Info, "the object has been deleted since then"
	case run.Known:
		p.checkStopped(f, run)
	case !p.WatchedFrom.IsZero() && p.Now.Sub(p.WatchedFrom) >= minQuietUntimed:
		// A watch gives each change a time. So a loop that has no times has not had a turn since the watch began.
		f.Stop(p.Now)
	}
}

// isGoneForGood reports whether a deleted object will stay deleted. One that keeps being recreated may be back in a moment.
func (p *Pass) isGoneForGood(track *history.Track) bool {
	if !p.IsGone(track) {
		return false
	}
	run := history.RunOf(track.Incarnations)
	// An incarnation is one uid under the name. With three or more, the next is expected until it is three periods overdue.
	comesBack := len(track.Incarnations) > 2 && p.Now.Sub(run.Last) <= max(time.Minute, 3*run.Period)
	return !comesBack || slices.ContainsFunc(p.Ancestors(track), p.IsGone)
}

// showRun is showPace for loops that were seen write by write.
// It lowers a very slow loop to info, because that may be coincidence, and drops a short burst that settled.
func (p *Pass) showRun(f *Finding, run activity.Run, perRound int) {
	p.showRounds(f, run, perRound)
	writers := lists.Map(f.Evidence.Writers, func(w report.Writer) *history.Writer {
		return &history.Writer{Manager: w.Manager, User: w.User, Subresource: w.Subresource}
	})
	// Check drops a finding that has converged, which is a short burst after a creation or an edit.
	f.converged = !f.NeverConverges && p.Classes.Converged(f.Track, run, writers...)
	// A controller that gets many new objects at once sends requests that achieve nothing, but only until it has handled them all.
	if f.Wasted && !f.NeverConverges && p.Classes.EndedAfterStart(f.Track, run, writers...) {
		f.Stop(p.Now)
	}
	if run.Period*time.Duration(perRound) > shape.SlowLoop && f.Severity != report.Info {
		f.Severity = report.Info
		f.note("At this pace it may be ordinary work rather than a loop.")
	}
}

// noteCeiling says that the writes are too fast for an excuse that would otherwise fit. The excuse may be nil.
func (f *Finding) noteCeiling(p *Pass, exceeded *excuse.Excuse) {
	if exceeded != nil {
		ceiling := plain.Duration(exceeded.CeilingFor(p.Classes.Subject(f.Track)))
		f.note("Such writes can be normal (%s), but these are too fast. Normal ones are %s or more apart.", exceeded.Name, ceiling)
	}
}

// lowerByName lowers a loop to info if the name of its field or object suggests healthy work, unless the loop is hot, which is
// the fastest level. suggested names that work, and is "" if there is none.
func (p *Pass) lowerByName(f *Finding, run activity.Run, suggested string) {
	// Writes that left no time are hot if there are too many of them for the time that has passed.
	mustBeHot := run.Count >= activity.MinHot && !run.First.IsZero() && run.PaceUntil(p.Now) <= activity.HotPace
	switch {
	case suggested == "":
	case run.Level() == activity.Hot, mustBeHot:
		f.note("The name suggests %s, but such work never needs this many writes.", suggested)
	case f.Severity != report.Info:
		f.Severity = report.Info
		f.note("The name suggests %s, so this may be by design.", suggested)
	}
}
