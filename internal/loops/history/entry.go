package history

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// Occurrence is one thing that happened to an object, as it is added to its track. A receiver must copy what it keeps of Before and After.
type Occurrence struct {
	Moment
	Track *Track
	// Outcome is not set for an Event or a line of a log.
	Outcome activity.Outcome

	// Before and After are set for a version. Before is nil for the first version of a uid.
	Before, After *object.Object
	// Steps has one item for each of Changes. Writer made most of those changes, or the whole write.
	Changes []fields.Change
	Steps   []Step
	Writer  *Writer
	// Inferred means that Writer did write this version, but is not recorded for any of the changes.
	Inferred bool

	// Write is the audited request. There may be no version to go with it.
	Write   *object.Write
	Refusal *object.Refusal
	Event   *object.Event
	Log     *object.LogLine
}

// emit counts an occurrence, and passes it to OnEntry. Every write comes through here once.
func (s *Store) emit(entry Occurrence) {
	if entry.Event == nil {
		entry.Track.count(entry)
	}
	if write := entry.Write; write != nil {
		entry.Track.notePod(PodAtWork{Pod: write.Pod, Manager: write.Manager, User: write.User}, entry.At)
	}
	if s.OnEntry != nil {
		s.OnEntry(entry)
	}
}

func momentOf(seen *object.Observation) Moment { return Moment{At: seen.At, Timed: !seen.At.IsZero()} }

// emitRequest emits a request for which there is no version.
func (s *Store) emitRequest(track *Track, seen *object.Observation, outcome activity.Outcome) {
	s.emit(Occurrence{Moment: momentOf(seen), Track: track, Outcome: outcome, Writer: s.writerOfRequest(seen.Write), Write: seen.Write})
}

// emitCreation emits an object's first version, if that version is its creation. The first version that is seen can also be a
// later one, which is only a baseline to compare with.
func (s *Store) emitCreation(track *Track, w *write) {
	o, seen := w.after, w.seen
	entry := Occurrence{Track: track, Outcome: activity.Created, After: o, Write: seen.Write}
	// Without an audited request, a version is taken for the creation if it shows no sign of a second write.
	fresh := o.Generation <= 1 && len(o.ManagedFields) <= 1 && o.LastWrite().Sub(o.Created) <= time.Second
	if seen.Write != nil {
		fresh = seen.Write.Verb == "create"
	}
	// A snapshot, such as an item of a list, was created at some time before the history starts.
	isWatchedWrite := !seen.Snapshot && !seen.Deleted
	// A new uid after an earlier version is always a creation.
	replacesEarlier := w.before != nil
	if (fresh && isWatchedWrite) || replacesEarlier {
		entry.Moment, entry.Writer = lists.Last(track.Incarnations).Moment, w.creator()
		s.emit(entry)
	} else if s.OnBaseline != nil && isWatchedWrite {
		s.OnBaseline(track, o)
	}
	// The only version that was seen is also the object's last.
	if seen.Deleted {
		moment := Moment{At: track.now.At, Timed: !seen.At.IsZero()}
		deleted := Occurrence{Moment: moment, Track: track, Outcome: activity.Deleted, Before: o, After: o}
		if seen.Write != nil {
			deleted.Writer, deleted.Write = w.auditedWriter(), seen.Write
		}
		s.emit(deleted)
	}
}

// mainWriter returns who made most of the steps, or nil. inferred means that none of those steps records that writer.
func mainWriter(steps []Step) (writer *Writer, inferred bool) {
	counts := map[*Writer]int{}
	for _, step := range steps {
		if step.Writer != nil {
			counts[step.Writer]++
		}
	}
	for _, step := range steps {
		if counts[step.Writer] > counts[writer] {
			writer = step.Writer
		}
	}
	isRecorded := slices.ContainsFunc(steps, func(step Step) bool { return step.Writer == writer && !step.Inferred })
	return writer, writer != nil && !isRecorded
}

// emitChange emits a version that was compared with the one before. If no changed field names a writer, it takes the audited client
// or, where nothing changed, the only managedFields entry that moved.
func (s *Store) emitChange(track *Track, w *write, changes []fields.Change, steps []Step) {
	entry := Occurrence{
		Moment: track.now, Track: track, Before: w.before, After: w.after, Changes: changes, Steps: steps, Write: w.seen.Write,
	}
	beginsDeletion := w.after.Deleting && !w.before.Deleting
	switch {
	case w.seen.Deleted:
		entry.Outcome = activity.Deleted
	case len(changes) == 0 && !beginsDeletion:
		entry.Outcome = activity.Invisible // a new version in which no field differs
	default:
		entry.Outcome = activity.Changed
	}
	if request := w.seen.Write; request != nil && request.Deletes() {
		track.noteDeleter(w.auditedWriter())
	}
	entry.Writer, entry.Inferred = mainWriter(steps)
	switch {
	case entry.Writer != nil:
	case w.seen.Write != nil:
		entry.Writer = w.auditedWriter()
	case len(changes) == 0 && len(w.moved) == 1:
		entry.Writer = w.writerOf(w.moved[0])
	}
	s.emit(entry)
}
