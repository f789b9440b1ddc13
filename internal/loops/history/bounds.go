package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"weak"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/objectcache"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

const (
	// maxSuspects bounds the deleted objects that are kept beyond maxGone, because they may be part of a loop.
	maxSuspects = 5_000
	// maxReasons bounds the reasons of the Events about one object. maxBreaks bounds the places at which versions of one type were
	// lost.
	maxReasons = 64
	maxBreaks  = 64
	// minWriters is how many writers are kept before it pays to look for unused ones.
	minWriters = 1024
)

// suspicion is how much the history of a deleted object looks like a loop.
type suspicion int

const (
	unsuspected suspicion = iota
	eventsRepeat
	writesRepeat
)

// forgetGone drops the oldest tracks of objects that no longer exist, so that a long watch of short-lived pods does not grow in
// memory. Tracks that may show a loop are dropped last.
func (s *Store) forgetGone() {
	var gone []*Track
	for _, track := range s.tracks {
		if !track.Exists() && len(track.pending) == 0 {
			gone = append(gone, track)
		}
	}
	slices.SortFunc(gone, func(a, b *Track) int { return cmp.Compare(b.lastSeen, a.lastSeen) })
	older := gone[min(len(gone), maxGone):]
	suspicions := map[*Track]suspicion{}
	for _, track := range older {
		suspicions[track] = track.suspicion()
	}
	slices.SortStableFunc(older, func(a, b *Track) int { return cmp.Compare(suspicions[b], suspicions[a]) })
	forgotten := map[*objectcache.Place]bool{}
	for rank, track := range older {
		if rank < maxSuspects && suspicions[track] != unsuspected {
			continue
		}
		s.drop(track)
		forgotten[&track.newest] = true
		if track.Subject {
			s.forgotten++
		}
		if track.Subject && suspicions[track] == writesRepeat {
			s.ForgottenSuspects++
		}
	}
	s.cache.Remove(forgotten)
	// This function also looks at each existing object, so it runs less often when there are many.
	s.nextSweep = len(s.tracks) + max(maxGone, len(s.tracks)-len(gone))/2
}

// suspicion is a cheap test for which tracks to keep. The rules decide later whether there is a loop.
func (t *Track) suspicion() suspicion {
	const repeats = 6
	fieldRepeats := func(s *Series) bool { return s.Total >= repeats && !s.Path.Under("status") }
	eventRepeats := func(r *EventSummary) bool { return r.Count >= repeats }
	unstored := t.Count(activity.StoredNothing, activity.Refused, activity.Unknown, activity.Invisible)
	switch {
	// There is one incarnation for each uid. Samples are writes that were caught in flight and made no version.
	case len(t.Incarnations) > 2, unstored >= repeats, len(t.Samples()) > 0, slices.ContainsFunc(t.Series(), fieldRepeats):
		return writesRepeat
	case !t.Deleted && slices.ContainsFunc(t.Reasons(), eventRepeats), t.log != nil && t.log.Passes().Tally.Count() >= repeats:
		// An object that is known only from its Events may well exist.
		return eventsRepeat
	}
	return unsuspected
}

// breakSpan says that versions were lost after some of the resourceVersions from first to last.
type breakSpan struct{ first, last uint64 }

// addBreak notes that versions of a type were lost. With too many breaks, it joins the two oldest. That is safe: it only stops
// more versions from being compared.
func (s *Store) addBreak(lost *object.Break) {
	kind := schema.GroupKind{Group: lost.Group, Kind: lost.Kind}
	spans := lists.AppendNew(s.breaks[kind], breakSpan{lost.After, lost.After})
	if len(spans) > maxBreaks {
		spans[1] = breakSpan{min(spans[0].first, spans[1].first), max(spans[0].last, spans[1].last)}
		spans = slices.Delete(spans, 0, 1)
	}
	s.breaks[kind] = spans
}

// intern returns one shared pointer for equal Writers. The map holds weak pointers, because each node has its own user, and a
// long watch sees many nodes come and go.
func (s *Store) intern(writer Writer) *Writer {
	if shared := s.writers[writer].Value(); shared != nil {
		return shared
	}
	if len(s.writers) >= max(minWriters, 2*s.usedWriters) {
		maps.DeleteFunc(s.writers, func(_ Writer, shared weak.Pointer[Writer]) bool { return shared.Value() == nil })
		s.usedWriters = len(s.writers)
	}
	shared := &Writer{strings.Clone(writer.Manager), strings.Clone(writer.User), strings.Clone(writer.Subresource)}
	s.writers[*shared] = weak.Make(shared)
	return shared
}
