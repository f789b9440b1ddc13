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
	// reorderBytes is how much input is held back so that versions can be put in order.
	reorderBytes = 16 << 20
	// maxWaiting is more versions than fit into reorderBytes. It bounds Store.waiting, which keeps its items for versions that
	// were folded early.
	maxWaiting = reorderBytes >> 9
	// unpackedBytes is how much of the newest versions is kept as it is. That is some thousands of objects.
	unpackedBytes = 8 << 20
	// maxGone bounds the tracks of objects that are gone, or known only from Events and logs.
	maxGone = 20_000
)

// Store holds the tracks of all objects. It is not safe for concurrent use.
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
	added   int
	breaks  map[schema.GroupKind][]breakSpan
	writers map[Writer]weak.Pointer[Writer]
	kinds   kindIndex
	// starts has the time of each kind's earliest write, and auditedFrom that of the earliest audited request.
	starts      map[schema.GroupKind]time.Time
	auditedFrom time.Time
	// byName is nil until a log names an object, and again after a track has been dropped or another input has added one.
	byName map[types.NamespacedName][]*Track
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
		s.track(*seen.Named, false)
	case seen.Sample != nil:
		s.track(seen.Sample.Target, seen.Related).addSample(seen.Sample)
	case seen.Refusal != nil:
		s.addRefusal(seen)
	case seen.Write != nil:
		s.addRequest(s.withKind(seen))
	case seen.Object != nil:
		s.queue(s.track(seen.Object.Ref(), seen.Related), seen)
	}
	if seen.Upgrade != nil && seen.Object != nil {
		ensure(&s.track(seen.Object.Ref(), seen.Related).trends).upgrade = seen.Upgrade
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
	track := s.track(event.About, seen.Related)
	if write := seen.Write; write != nil {
		track.notePod(PodAtWork{Pod: write.Pod, Manager: write.Manager, User: write.User}, seen.At)
	}
	if track.addEvent(event) {
		s.emit(Occurrence{Moment: Moment{At: cmp.Or(seen.At, event.Last), Timed: true}, Track: track, Event: &event})
	}
}

// Flush folds in what is still held back.
func (s *Store) Flush() {
	for len(s.waiting) > 0 {
		s.foldOldest()
	}
}

// Tracks flushes, and lists all tracks by namespace, kind and name.
func (s *Store) Tracks() []*Track {
	s.Flush()
	all := s.TracksSoFar()
	for _, track := range all {
		s.emitUndecided(track)
	}
	return slices.DeleteFunc(all, func(track *Track) bool { return track.mixed })
}

// TracksSoFar is Tracks without a flush, which would keep later versions from being put in order.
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
		standsForType := object.IsUnnamed(track.Ref) && track.Count(activity.Refused) == 0
		if track.Subject && !standsForType {
			count++
		}
	}
	return count
}

func (s *Store) track(ref report.ObjectRef, related bool) *Track {
	track := s.tracks[object.KeyOf(ref)]
	if track == nil {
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
	s.byName = nil
}

// queue holds a version back, in the order of resourceVersions. If two sources have the same version, it merges them.
func (s *Store) queue(track *Track, seen *object.Observation) {
	isStreamed := !seen.Snapshot && seen.ResourceVersion() != 0
	if isStreamed && track.hasOnlySnapshot && track.Exists() && seen.ResourceVersion() < track.Last().ResourceVersion {
		s.takeBackSnapshot(track)
	}
	at, known := placeOf(track.pending, seen.ResourceVersion())
	if known {
		s.checkOneCluster(track, track.pending[at].Object, seen.Object)
		s.waitingBytes -= track.pending[at].Size()
		track.pending[at] = merged(*track.pending[at], *seen)
		s.waitingBytes += track.pending[at].Size()
		return
	}
	track.pending = slices.Insert(track.pending, at, seen)
	s.waiting = append(s.waiting, track)
	s.waitingBytes += seen.Size()
	for s.waitingBytes > reorderBytes || len(s.waiting) > maxWaiting {
		s.foldOldest()
	}
}

// takeBackSnapshot makes room for the history of an object whose present state was folded first. In a large cluster, a list can
// arrive long before the replay of the same objects.
func (s *Store) takeBackSnapshot(track *Track) {
	snapshot := &object.Observation{Object: track.Last(), Snapshot: true, MetadataOnly: track.MetadataOnly}
	s.cache.Remove(map[*objectcache.Place]bool{&track.newest: true})
	track.newest, track.hasOnlySnapshot = objectcache.Place{}, false
	track.now, track.lastTimed, track.Incarnations = Moment{}, 0, nil
	if track.Subject {
		s.Versions = max(0, s.Versions-1)
	}
	s.queue(track, snapshot)
}

// placeOf returns where a resourceVersion belongs among pending versions, and whether it is there already.
func placeOf(pending []*object.Observation, resourceVersion uint64) (at int, known bool) {
	end := len(pending)
	if resourceVersion == 0 || end == 0 || resourceVersion > pending[end-1].ResourceVersion() {
		return end, false
	}
	return slices.BinarySearchFunc(pending, resourceVersion, func(o *object.Observation, wanted uint64) int {
		return cmp.Compare(o.ResourceVersion(), wanted)
	})
}

// merged combines two observations of the same version. It keeps the fuller object, and prefers the time of an audited request.
func merged(a, b object.Observation) *object.Observation {
	if showsMore(b, a) {
		a.Object = b.Object
		a.MetadataOnly = b.MetadataOnly
	}
	onlyOtherAudited := a.Write == nil && b.Write != nil
	if onlyOtherAudited || a.At.IsZero() {
		a.At = b.At
	}
	a.Write = cmp.Or(a.Write, b.Write)
	a.Deleted = a.Deleted || b.Deleted
	a.Snapshot = a.Snapshot && b.Snapshot
	a.MayBeSnapshot = a.MayBeSnapshot && b.MayBeSnapshot
	a.Audited = a.Audited && b.Audited
	return &a
}

// showsMore reports whether one sighting of a version has more of the object than another.
func showsMore(seen, other object.Observation) bool {
	switch {
	case seen.Object == nil:
		return false
	case other.Object == nil, other.MetadataOnly:
		return true
	}
	return !seen.MetadataOnly && len(seen.Object.ManagedFields) > len(other.Object.ManagedFields)
}

func (s *Store) foldOldest() {
	track := s.waiting[0]
	s.waiting = s.waiting[1:]
	// foldPending may have taken its versions early.
	if len(track.pending) > 0 {
		s.foldNext(track)
	}
}

// foldPending brings one track up to date.
func (s *Store) foldPending(track *Track) {
	for len(track.pending) > 0 {
		s.foldNext(track)
	}
}

func (s *Store) foldNext(track *Track) {
	seen := track.pending[0]
	track.pending[0] = nil
	track.pending = track.pending[1:]
	if len(track.pending) == 0 {
		track.pending = nil
	}
	s.waitingBytes -= seen.Size()
	s.fold(track, seen)
}
