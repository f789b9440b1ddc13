package history

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/objectcache"
)

// Versions can arrive out of order, and the same version can come from several sources, such as a watch and an audit log. So each
// version first waits in Track.pending, sorted by resourceVersion. When the queue is full, or on Flush, it is folded: compared
// with the version before it, and added to the history.
//
// Store.waiting has a track for each pending version, in the order of arrival. A snapshot is a version that came from a list.

const (
	// reorderBytes is how much input is held back so that versions can be put in order.
	reorderBytes = 16 << 20
	// maxWaiting bounds Store.waiting, which still has an item for each version that foldPending took early. It is more versions than
	// fit into reorderBytes, so it does not otherwise come into play.
	maxWaiting = reorderBytes >> 9
)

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
	if !track.WasRead() && len(track.pending) == 0 {
		s.byWord.add(track)
	}
	track.pending = slices.Insert(track.pending, at, seen)
	s.waiting = append(s.waiting, track)
	s.waitingBytes += seen.Size()
	for s.waitingBytes > reorderBytes || len(s.waiting) > maxWaiting {
		s.foldOldest()
	}
}

// takeBackSnapshot undoes the folding of an object's only version, which came from a list, and queues that version again. Older
// versions can then be folded before it. In a large cluster, a list can arrive long before the watch that replays those versions.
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

// Flush folds in what is still held back.
func (s *Store) Flush() {
	for len(s.waiting) > 0 {
		s.foldOldest()
	}
}
