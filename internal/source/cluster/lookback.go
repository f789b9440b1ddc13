package cluster

import (
	"context"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/objectcache"
)

// unpackedListBytes is how much of a list stays uncompressed while it waits for its replay to end. All types wait at once.
const unpackedListBytes = 1 << 20

// Past is the result of LookBack.
type Past struct {
	// Listed counts the objects that exist now.
	Listed int
	// NoReplay is why there is no history, or "". CannotWatch means that watching will not help either.
	NoReplay    string
	CannotWatch bool
}

// LookBack delivers the recent changes that the server still holds in its watch cache, and the
// present state of the objects that have none. An error means that not even the list could be read.
func (f *Feed) LookBack(ctx context.Context) (Past, error) {
	waiting := objectcache.New(unpackedListBytes)
	listed := map[object.Key]*objectcache.Place{}
	var order []*objectcache.Place
	var newest uint64
	// Listing first also wakes the cache of a custom type that nobody has read yet.
	// now is the resourceVersion of the list, and newest is that of its newest object. The objects wait until the replay is over.
	now, err := f.client.List(ctx, f.query, func(o *object.Object) {
		key := object.KeyOf(o.Ref())
		if listed[key] == nil {
			listed[key.Clone()] = &objectcache.Place{}
			order = append(order, listed[key])
		}
		waiting.Put(listed[key], o)
		newest = max(newest, o.ResourceVersion)
	})
	if err != nil {
		return Past{}, err
	}
	now = max(now, newest)

	// replayed has the last resourceVersion of each object that the replay delivers.
	replayed := map[object.Key]uint64{}
	deliver := f.deliver
	f.deliver = func(seen *object.Observation) {
		if seen.Object != nil {
			key := object.KeyOf(seen.Object.Ref()).Clone()
			replayed[key] = seen.Object.ResourceVersion
		}
		deliver(seen)
	}
	past := f.replay(ctx, newest, now)
	f.deliver = deliver
	f.cursor = max(f.cursor, now)

	// The list goes last, as it is newer than anything that the replay has left out.
	for i, place := range order {
		o := place.Get()
		// Free the memory of each object as it is delivered.
		order[i] = nil
		last, wasReplayed := replayed[object.KeyOf(o.Ref())]
		if !wasReplayed || last < o.ResourceVersion {
			f.deliverListed(o)
		}
	}
	past.Listed = len(order)
	return past, nil
}

// ListCurrent delivers the objects as they are now, for a type that has no history, such as Events.
func (f *Feed) ListCurrent(ctx context.Context) (err error) {
	f.cursor, err = f.client.List(ctx, f.query, f.deliverListed)
	return err
}

func (f *Feed) deliverListed(o *object.Object) {
	f.deliver(&object.Observation{Object: o, Snapshot: true, MetadataOnly: f.query.MetadataOnly})
}
