package history

import (
	"slices"
	"time"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// This file deals with two limits of the data: Kubernetes records no time for some writes, and nothing is known of the writes
// before the data starts. A write without a timestamp is called undated, and its Moment has Timed set to false. It is stored with
// the time of the version before it.

// writesPerRound is the writes of one round of a fight: one writer, the other, and the first again.
const writesPerRound = 3

// keepsTimeOnNewValue reports whether a server is older than 1.25. Such a server gives an entry of managedFields a new time only
// when the entry gains or loses a field.
func keepsTimeOnNewValue(serverVersion string) bool {
	parsed, err := utilversion.ParseGeneric(serverVersion)
	return err == nil && parsed.LessThan(utilversion.MajorMinor(1, 25))
}

// EndsUndated reports whether the newest version has no timestamp, so that it may have been written a moment ago.
func (t *Track) EndsUndated() bool { return t.now.Seq > t.lastTimed }

// UndatedUntil is the latest time at which an earlier version without a time can have been written, or the zero time.
func (t *Track) UndatedUntil() time.Time { return orEmpty(t.rare).undatedUntil }

// noteFirstDated remembers the first dated write after a round of undated ones. That happens when a watch starts, because a watch
// dates each write by its arrival.
func (s *Series) noteFirstDated(next Step) {
	isTimed := func(step Step) bool { return step.Timed }
	if next.Timed && len(s.Steps) >= writesPerRound && !slices.ContainsFunc(lists.Tail(s.Steps, writesPerRound), isTimed) {
		s.datedFrom = next.At
	}
}

// withDatedPause sets DatedPause on a run that begins with undated writes, and returns any other run as it is.
//
// A loop counts as stopped after several times its longest pause. Undated writes all have one old time, which looks like a very
// long pause before the first dated write, and so the loop would never count as stopped. DatedPause is the pause to use instead:
// the longest between the dated writes or, if those are too few to show one, the average of the whole run.
func (s *Series) withDatedPause(run activity.Run) activity.Run {
	// The times of a run have whole microseconds.
	beginsUndated := run.First.Before(s.datedFrom)
	endsUndated := run.Last.Before(s.datedFrom.Truncate(time.Microsecond))
	if !beginsUndated || endsUndated {
		return run
	}
	// Count all writes, those that Steps no longer keeps too, and then drop the undated ones.
	tally := s.earlier.Clone()
	for _, step := range s.Steps {
		tally.Add(step.At)
	}
	tally.Forget(s.datedFrom)
	const minWritesForPause = 3
	if dated := tally.Run(); dated.Count >= minWritesForPause {
		run.DatedPause = max(time.Second, dated.Pause)
	} else {
		run.DatedPause = max(time.Second, run.Span()/time.Duration(max(1, run.Count-1)))
	}
	return run
}

// noteStart keeps the earliest time from which the data has the writes to a kind. An object's creation time shows nothing of that.
func (s *Store) noteStart(track *Track, seen *object.Observation) {
	hasWriteTime := !seen.At.IsZero() || (seen.Object != nil && len(seen.Object.ManagedFields) > 0)
	if seen.Snapshot || !hasWriteTime || !track.now.Timed {
		return
	}
	s.starts[track.groupKind()] = object.Earlier(s.starts[track.groupKind()], track.now.At)
}

// StartOf returns the time from which the data shows the writes to an object, or the zero time.
func (s *Store) StartOf(track *Track) time.Time {
	if len(track.Incarnations) >= maxRecent {
		// The object has been recreated so often that its earliest uids, with their times, are no longer kept.
		return track.Incarnations[0].At
	}
	return object.Earlier(object.Earlier(s.starts[track.groupKind()], s.auditedFrom), s.WatchedFrom)
}
