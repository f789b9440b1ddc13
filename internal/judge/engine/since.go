package engine

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// TimeBound is the value of a flag such as --since: either a fixed Time, or a duration before now. The zero value sets no bound.
type TimeBound struct {
	Time time.Time
	Ago  time.Duration
}

// StartAt turns a duration in --since into a fixed time, by counting back from now.
func (e *Engine) StartAt(now time.Time) {
	e.options.Since = TimeBound{Time: e.options.Since.Resolve(now)}
	if e.ledger != nil {
		e.ledger.Since = e.options.Since.Time
	}
}

// Resolve returns the bound as a time.
func (b TimeBound) Resolve(now time.Time) time.Time {
	if b.Ago == 0 || now.IsZero() {
		return b.Time
	}
	// Times in the data have whole seconds.
	return now.Add(-b.Ago).Truncate(time.Second)
}

// since returns the time from which the data is judged. That is --since, moved back far enough to include each audited request
// whose time is in doubt.
func (c *cluster) since() time.Time {
	asked := c.options.Since.Resolve(c.store.Now)
	if c.options.Since.Ago != 0 && c.store.Unsure.EndAt(c.store.Now) {
		// The newest time in the data is itself that of such a request. The duration counts back from it, so an unknown zone cancels out.
		return asked
	}
	return c.store.Unsure.Widen(asked)
}

// widenedSince returns a gap if data from before --since was judged, because the times of some requests are in doubt.
func (c *cluster) widenedSince() []report.Gap {
	unsure := c.store.Unsure.Count
	used := c.since()
	isAsAsked := !used.IsZero() && used.Equal(c.options.Since.Resolve(c.store.Now))
	if c.options.Since == (TimeBound{}) || unsure == 0 || isAsAsked {
		return nil
	}
	counted := "all from " + used.Format(time.RFC3339) + " on"
	if used.IsZero() {
		counted = "all of the data"
	}
	why := "the time of " + plain.Count(unsure, "audited write") + " is unknown or in doubt, so " + counted +
		" counts; export times in UTC, as in 2026-01-05T10:00:00Z"
	return []report.Gap{{What: "--since", Why: why, Topic: "times in doubt"}}
}
