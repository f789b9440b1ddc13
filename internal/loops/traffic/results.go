package traffic

import (
	"hash/maphash"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// An object is remembered until at least rememberedObjects other objects have been written.
const rememberedObjects = 50_000

// results tells what audited writes have done. It goes by resourceVersions alone, which is many times cheaper than comparing the objects,
// and works in either order of a log. Its keys are hashes of the objects' names. When newer is full, it replaces older.
type results struct{ newer, older map[uint64]latest }

// latest is what the last writes to one object have shown. stored has the last three resourceVersions that the server answered with, the
// newest first. sent is the resourceVersion in the last update whose answer was not logged.
type latest struct {
	stored  [3]uint64
	sent    uint64
	deleted bool
}

var objectSeed = maphash.MakeSeed()

// of returns the outcome of a request, and remembers what it shows of its object. Only a successful write has a Result. A request
// without a Result or a name is judged by itself.
func (s *results) of(cluster string, r *object.Request) activity.Outcome {
	if r.Result == nil || r.Name == "" {
		return new(latest).outcomeOf(r)
	}
	key := maphash.Comparable(objectSeed, [...]string{cluster, r.Group, r.Resource, r.Namespace, r.Name})
	known, found := s.newer[key]
	if !found {
		known = s.older[key]
	}
	outcome := known.outcomeOf(r)
	if len(s.newer) >= rememberedObjects {
		clear(s.older)
		s.newer, s.older = s.older, s.newer
	}
	if s.newer == nil {
		s.newer = map[uint64]latest{}
	}
	s.newer[key] = known
	return outcome
}

func (l *latest) outcomeOf(r *object.Request) activity.Outcome {
	result := r.Result
	switch {
	case result == nil, r.Verb == object.VerbDeleteCollection:
		return activity.Unknown
	case result.Creates:
		*l = latest{stored: [3]uint64{result.Stored}}
		return activity.Created
	case result.Deletes && !l.deleted:
		// Only the first delete counts as one, because a pod is deleted by its owner, and again by its kubelet.
		*l = latest{stored: [3]uint64{result.Stored}, deleted: true}
		return activity.Deleted
	case result.Stored != 0:
		return l.outcomeOfAnswer(r)
	case r.Verb == "update" && result.Sent != 0 && result.Sent == l.sent:
		// Both updates sent the same resourceVersion. If one had changed anything, the server would have refused the other with a conflict.
		return activity.StoredNothing
	case r.Verb == "update":
		l.sent = result.Sent
	}
	return activity.Unknown
}

// outcomeOfAnswer is for a write whose answer was logged. It stored nothing if the answer has a resourceVersion that was seen before, or
// the one that the update sent.
func (l *latest) outcomeOfAnswer(r *object.Request) activity.Outcome {
	stored := r.Result.Stored
	if slices.Contains(l.stored[:], stored) {
		return activity.StoredNothing
	}
	l.stored = [3]uint64{stored, l.stored[0], l.stored[1]}
	if r.Verb == "update" && r.Result.Sent == stored {
		return activity.StoredNothing
	}
	return activity.Changed
}

func (c *counts) addWrite(outcome activity.Outcome) {
	c.writes++
	if outcome == activity.StoredNothing {
		c.storedNothing++
	}
	if outcome == activity.Unknown {
		c.unknown++
	}
}
