package engine

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file has the conditions that every link must meet, whichever step proposes it.

// tie sets the cause of an effect that has none yet, if the two overlap in time. It does nothing if that would form a cycle, or if the
// root of the cause cannot explain the effect.
func tie(effect, cause *rules.Finding) {
	first := root(cause)
	formsCycle := first == effect
	if effect.Cause == nil && !formsCycle && !isTooMildFor(effect, first) && overlap(effect, cause) && !exceedsShuffle(effect, first) {
		effect.Cause = cause
	}
}

// isTooMildFor reports whether a cause cannot explain an effect because the cause is only info. A loop that has stopped is info too,
// and explains only what has stopped as well.
func isTooMildFor(effect, cause *rules.Finding) bool {
	if cause.Severity != report.Info || endedWith(effect, cause) {
		return false
	}
	isProblem := effect.Severity != report.Info
	outlastsCause := cause.Evidence.Stopped && !effect.Evidence.Stopped
	return isProblem || outlastsCause
}

// exceedsShuffle reports whether wasted writes must stay a finding of their own, although a list in status keeps being reordered. That
// is so if they differ from the stored object in known fields, come less often than HotPace, and clearly outnumber the reorderings.
// They then also come when the list keeps its order, so sorting it would not end them.
func exceedsShuffle(effect, cause *rules.Finding) bool {
	hasOwnFault := effect.Wasted && len(effect.Evidence.Paths) > 0
	shufflesStatus := cause.IsShuffle && cause.Field.Under("status")
	outnumbers := activity.IsClearlyMore(effect.Evidence.Changes, cause.Evidence.Changes)
	return hasOwnFault && shufflesStatus && outnumbers && effect.Evidence.Period() > activity.HotPace
}

// endedWith reports whether cause has stopped, and effect has not repeated since. A slow effect may not yet have been quiet for
// long enough to count as stopped by itself.
func endedWith(effect, cause *rules.Finding) bool {
	const aftermath = 10 * time.Second
	last := effect.Evidence.Until
	return cause.Evidence.Stopped && !effect.Fight && !last.IsZero() && !last.After(cause.Evidence.Until.Add(aftermath))
}

// overlap reports whether two findings may have gone on at the same time. A finding without an end time is taken to go on.
// A finding without any times overlaps with all.
func overlap(a, b *rules.Finding) bool {
	// On one object, the numbers of the versions are more exact than their times.
	if a.Track == b.Track && len(a.Writes) > 0 && len(b.Writes) > 0 {
		return slices.Min(a.Writes) <= slices.Max(b.Writes) && slices.Min(b.Writes) <= slices.Max(a.Writes)
	}
	// The next round of either loop may be yet to come, so allow for two periods and a minute.
	slack := time.Minute + 2*max(a.Evidence.Period(), b.Evidence.Period())
	endsBefore := func(first, second *rules.Finding) bool {
		until := first.Evidence.Until
		if len(first.Evidence.Events) > 0 {
			// An Event recorder sends only one Event in five minutes after a burst.
			until = until.Add(5 * time.Minute)
		}
		return !first.Evidence.Until.IsZero() && until.Add(slack).Before(second.Since)
	}
	return !endsBefore(a, b) && !endsBefore(b, a)
}

// root returns the root cause of a finding. It also sets Cause to that root on each finding on the way, so that a long chain is
// walked only once.
func root(f *rules.Finding) *rules.Finding {
	if f.Cause == nil {
		return f
	}
	f.Cause = root(f.Cause)
	return f.Cause
}
