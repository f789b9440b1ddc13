package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"weak"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/objectcache"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// unpackedBytes is how much of the newest versions is kept as it is. That is some thousands of objects.
	unpackedBytes = 8 << 20
	// maxGone bounds the tracks of objects that are gone, or known only from Events and logs.
	maxGone = 20_000
)

// Store holds a Track for each object name, with all that is known about it. A new version is pending for a while, so that versions can
// be put in order. Then it is folded in: compared with the one before, and added to the track. Flush folds in all that are pending.
//
// A subject is an object that the user asked about, as opposed to one that was read as context. A Store is not safe for concurrent use.
type Store struct {
	// Now is the newest time in the data.
	Now time.Time
	// OnEntry, if set, is called for each thing that happened to an object.
	OnEntry func(Occurrence)
	// OnBaseline, if set, is called for the first watched version of an object, if that is not its creation. OnEntry is not called for it.
	OnBaseline func(*Track, *object.Object)
	// WatchedFrom is when a live watch began, or the zero time.
	WatchedFrom time.Time
	// Versions counts the subjects' distinct versions; Changes, those that were compared with a predecessor.
	Versions, Changes int
	// Late counts versions that came after newer ones had been folded in.
	Late int
	// Undated counts the changes that Forget has dropped although they may be later than its time.
	Undated int
	// Unsure has the audited requests whose time is in doubt.
	Unsure UnsureTimes
	// Mixed has the objects whose versions cannot all be of one cluster. Tracks leaves them out.
	Mixed Contradictions
	// Bodiless counts audited writes that were logged without their result.
	Bodiless int
	// ForgottenSuspects counts the gone subjects that were dropped although their writes repeated.
	ForgottenSuspects int
	// Types has the subjects' streamed versions per kind.
	Types map[schema.GroupKind]*report.TypeHistory

	// hasStaleTimes means that the server keeps an entry's time in managedFields when only a value changes.
	hasStaleTimes bool

	tracks map[object.Key]*Track
	cache  *objectcache.Cache
	// forgotten counts the subjects that forgetGone has dropped. It runs again when there are more than nextSweep tracks.
	forgotten int
	nextSweep int
	// added counts the observations, and so serves as the clock for Track.lastSeen.
	added int
	// breaks has the places at which versions of a kind were lost. No versions are compared across them.
	breaks map[schema.GroupKind][]breakSpan
	// writers lets equal writers share one pointer.
	writers map[Writer]weak.Pointer[Writer]
	kinds   kindIndex
	// starts has the time of each kind's earliest write, and auditedFrom that of the earliest audited request.
	starts      map[schema.GroupKind]time.Time
	auditedFrom time.Time
	// byName is nil until a log names an object, and again after a track has been dropped or another input has added one.
	byName map[types.NamespacedName][]*Track
	// byWord is nil until a log has a line without an object, and again after a track has been dropped.
	byWord *wordIndex
	// byCollection is nil until a request deletes many objects at once.
	byCollection collectionIndex

	// usedWriters is how many writers were left when the unused ones were last dropped.
	usedWriters int

	// waiting has one item per pending version, in order of arrival.
	waiting      []*Track
	waitingBytes int
}

// NewStore returns an empty Store.
func NewStore() *Store {
	return &Store{
		Types:     map[schema.GroupKind]*report.TypeHistory{},
		tracks:    map[object.Key]*Track{},
		starts:    map[schema.GroupKind]time.Time{},
		cache:     objectcache.New(unpackedBytes),
		breaks:    map[schema.GroupKind][]breakSpan{},
		writers:   map[Writer]weak.Pointer[Writer]{},
		kinds:     kindIndex{byResource: map[schema.GroupResource]string{}, known: map[schema.GroupKind]bool{}},
		nextSweep: 2 * maxGone,
	}
}

// Add takes one observation. The credential filter must already have replaced its Secret values.
func (s *Store) Add(seen *object.Observation) {
	s.added++
	s.Now = object.Later(s.Now, seen.At)
	s.Unsure.add(seen)
	if seen.ServerVersion != "" {
		s.hasStaleTimes = keepsTimeOnNewValue(seen.ServerVersion)
	}
	if seen.Write != nil {
		s.auditedFrom = object.Earlier(s.auditedFrom, seen.At)
	}
	s.WatchedFrom = object.Later(s.WatchedFrom, seen.WatchedFrom)
	// These may add or rename a track, which would leave the index for log lines out of date.
	if seen.Object != nil || seen.Write != nil || seen.Refusal != nil {
		s.byName = nil
	}
	switch {
	case seen.Break != nil:
		s.addBreak(seen.Break)
	case seen.Object != nil && seen.Object.IsEvent():
		s.addEvent(seen)
	case seen.Log != nil:
		s.addLog(seen)
	case seen.Named != nil:
		// The user has asked about this object, but it is known only as the owner of others.
		const related = false
		s.ensureTrack(*seen.Named, related)
	case seen.Sample != nil:
		s.ensureTrack(seen.Sample.Target, seen.Related).addSample(seen.Sample)
	case seen.Refusal != nil:
		s.addRefusal(seen)
	case seen.Write != nil:
		s.addRequest(s.withKind(seen))
	case seen.Object != nil:
		s.queue(s.ensureTrack(seen.Object.Ref(), seen.Related), seen)
	}
	// Upgrade sums up the object if that is the record of a Helm revision.
	if seen.Upgrade != nil && seen.Object != nil {
		ensure(&s.ensureTrack(seen.Object.Ref(), seen.Related).trends).upgrade = seen.Upgrade
	}
	if len(s.tracks) > s.nextSweep {
		s.forgetGone()
	}
}

func (s *Store) addEvent(seen *object.Observation) {
	event := seen.Object.Event()
	if event.About.Name == "" {
		return
	}
	s.Now = object.Later(s.Now, event.Last)
	track := s.ensureTrack(event.About, seen.Related)
	if write := seen.Write; write != nil {
		track.notePod(PodAtWork{Pod: write.Pod, Manager: write.Manager, User: write.User}, seen.At)
	}
	if track.addEvent(event) {
		s.emit(Occurrence{Moment: Moment{At: cmp.Or(seen.At, event.Last), Timed: true}, Track: track, Event: &event})
	}
}

// Tracks flushes, and lists the tracks by namespace, kind and name, apart from those in Mixed. An audited update that still waits for
// the next one to show what it did is counted as Unknown.
func (s *Store) Tracks() []*Track {
	s.Flush()
	all := s.TracksSoFar()
	for _, track := range all {
		s.emitUndecided(track)
	}
	return slices.DeleteFunc(all, func(track *Track) bool { return track.mixed })
}

// TracksSoFar lists all tracks, even those in Mixed. It does not flush, as that would keep later versions from being put in order.
func (s *Store) TracksSoFar() []*Track {
	return slices.SortedFunc(maps.Values(s.tracks), compareTracks)
}

// Find returns an object's track, or nil. An owner reference does not say whether the owner is
// cluster-scoped, so it also tries without the namespace.
func (s *Store) Find(ref report.ObjectRef) *Track {
	key := object.KeyOf(ref)
	if track := s.tracks[key]; track != nil {
		return track
	}
	key.Namespace = ""
	return s.tracks[key]
}

// Subjects counts the distinct objects that the user asked about.
func (s *Store) Subjects() int {
	count := s.forgotten
	for _, track := range s.tracks {
		// A track without a name collects requests to a whole type. It counts as an object only if some of those were refused.
		standsForType := object.IsUnnamed(track.Ref) && track.Count(activity.Refused) == 0
		if track.Subject && !standsForType {
			count++
		}
	}
	return count
}

// ensureTrack returns an object's track, and creates it if there is none. Unless related is set, it marks the object as a subject.
func (s *Store) ensureTrack(ref report.ObjectRef, related bool) *Track {
	track := s.tracks[object.KeyOf(ref)]
	if track == nil {
		// Learning the kind can rename an existing track to this key, so look again afterwards.
		s.noteKind(schema.GroupKind{Group: value.Intern(ref.Group()), Kind: value.Intern(ref.Kind)})
		track = s.tracks[object.KeyOf(ref)]
	}
	if track == nil {
		track = &Track{Ref: report.ObjectRef{
			APIVersion: value.Intern(ref.APIVersion),
			Kind:       value.Intern(ref.Kind),
			Namespace:  value.Intern(ref.Namespace),
			Name:       strings.Clone(ref.Name),
		}}
		s.keep(track)
	}
	track.Subject = track.Subject || !related
	track.lastSeen = s.added
	return track
}

func (s *Store) keep(track *Track) {
	s.tracks[object.KeyOf(track.Ref)] = track
	s.byCollection.add(track)
}

func (s *Store) drop(track *Track) {
	delete(s.tracks, object.KeyOf(track.Ref))
	s.byCollection.remove(track)
	s.byName, s.byWord = nil, nil
}
