package excuse

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// Convergence excuses one short burst that began with a creation or an edit, and then stopped. Its limit is on the length of
// the burst, and not on its pace.
var Convergence = &Excuse{Name: "a short burst after a creation or an edit"}

const (
	// maxConvergence is how long such a burst may take. minRest is how long the object must have been quiet since.
	maxConvergence = 30 * time.Second
	minRest        = 20 * time.Second
	// maxDelay is the longest time from the creation or the edit to the start of the burst.
	maxDelay = 10 * time.Second
)

// Converged reports whether a run of these writers is such a burst.
func (l List) Converged(s Subject, run activity.Run, writers []*history.Writer) bool {
	return hasRested(s, run, minRest) && l.MayConverge(s, run, writers)
}

// EndedAfterStart reports whether a run is one burst that began with a creation or an edit and has stopped, however long it took.
func EndedAfterStart(s Subject, run activity.Run, writers []*history.Writer) bool {
	// After a short burst, a short quiet time is enough to show that it has ended.
	const shortRest = 5 * time.Second
	return hasRested(s, run, min(max(shortRest, run.Span()/2), minRest)) && isBurstAfterCause(s, run, writers)
}

// hasRested reports whether a run has stopped: it has been quiet for rest, and for five times its longest pause. If its latest writes
// have no time, they may have come a moment ago.
func hasRested(s Subject, run activity.Run, rest time.Duration) bool {
	return !run.Untimed && s.Now.Sub(run.Last) >= max(rest, 5*run.Pause)
}

// MayBeConverging is like MayConverge, for a caller that has only times. cause is the time of a creation or an edit. first and
// last are the times of the first and the last write after it.
func MayBeConverging(cause, first, last time.Time) bool {
	return first.Sub(cause) <= maxDelay && last.Sub(first) <= maxConvergence
}

// MayConverge reports whether a run looks like such a burst so far, whether or not it has stopped.
func (l List) MayConverge(s Subject, run activity.Run, writers []*history.Writer) bool {
	return slices.Contains(l, Convergence) && run.Span() <= maxConvergence && isBurstAfterCause(s, run, writers)
}

// isBurstAfterCause reports whether a run is a single burst that began just after the object or one of its owners was created, or had
// its spec edited by someone other than these writers.
func isBurstAfterCause(s Subject, run activity.Run, writers []*history.Writer) bool {
	if !run.Known || run.Bursts != 1 {
		return false
	}
	// Most times have whole seconds.
	precedes := func(at time.Time) bool { return !at.After(run.First.Add(time.Second)) && run.First.Sub(at) <= maxDelay }
	isEdit := func(step history.Step) bool {
		return precedes(step.At) && !slices.ContainsFunc(writers, step.Writer.Same)
	}
	for _, track := range append([]*history.Track{s.Track}, s.Graph.Ancestors(s.Track)...) {
		// Only a first creation is a cause. An object that is created again and again may be the loop itself.
		if len(track.Incarnations) == 1 && precedes(track.Incarnations[0].At) {
			return true
		}
		for _, series := range track.Series() {
			// A field that keeps changing is part of the loop, and is not an edit that caused it.
			const maxEdits = 3
			if series.Path.Under("spec") && series.Total <= maxEdits && slices.ContainsFunc(series.Steps, isEdit) {
				return true
			}
		}
	}
	return false
}
