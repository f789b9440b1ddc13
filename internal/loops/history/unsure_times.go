package history

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// UnsureTimes sums up the subjects' audited requests that may have come later than their export says.
type UnsureTimes struct {
	Count int
	// slack is the most by which any of the requests may be later than its exported time. first is the earliest exported time,
	// and last is the latest time at which any of them can have come.
	slack       time.Duration
	first, last time.Time
}

func (u *UnsureTimes) add(seen *object.Observation) {
	if seen.Slack == 0 || seen.Related {
		return
	}
	if u.Count == 0 || seen.At.Before(u.first) {
		u.first = seen.At
	}
	u.Count++
	u.slack = max(u.slack, seen.Slack)
	u.last = object.Later(u.last, seen.At.Add(seen.Slack))
}

// Widen moves the start of a time range back, so that the range includes each request that may lie within it.
// The zero time leaves out nothing.
func (u *UnsureTimes) Widen(since time.Time) time.Time {
	switch {
	case u.slack == object.AnyTime:
		return time.Time{}
	// All these requests are surely before the range, or all are in it already.
	case u.last.Before(since), !u.first.Before(since):
		return since
	}
	return object.Later(u.first, since.Add(-u.slack)).Truncate(time.Second)
}

// EndAt reports whether at is the exported time of the last of these requests, and that request has the largest slack. A duration that
// counts back from at is then off by the same amount as the requests, and needs no widening.
func (u *UnsureTimes) EndAt(at time.Time) bool { return u.last.Equal(at.Add(u.slack)) }
