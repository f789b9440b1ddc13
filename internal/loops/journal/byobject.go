package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// byObjectBytes bounds the memory of a ByObject. To stay below it, each object keeps fewer writes, down to minPerObject.
	byObjectBytes = 48 << 20
	maxPerObject  = 10_000
	minPerObject  = 40
)

// ByObject keeps the latest writes of each object. Which objects have a problem is known only at the end,
// and a busy but healthy one must not push out the writes of the others.
type ByObject struct {
	objects map[*history.Track]*objectWrites
	// perObject is how many writes of an object are kept when it is trimmed. It may have twice as many before that.
	perObject int
	// bytes estimates the memory of all kept writes, and limit is the most that it may be.
	bytes, limit int
}

type objectWrites struct {
	writes []report.Write
	// omitted counts the earlier writes that were dropped.
	omitted int
}

// NewByObject returns a ByObject that receives each write that the store processes.
func NewByObject(store *history.Store) *ByObject {
	b := &ByObject{objects: map[*history.Track]*objectWrites{}, perObject: maxPerObject, limit: byObjectBytes}
	store.OnEntry = b.add
	return b
}

func sizeOf(write report.Write) int {
	const perWrite, perField = 320, 100
	size := perWrite + len(write.Message)
	for _, field := range write.Fields {
		size += perField + len(field.Path) + len(field.From) + len(field.To)
	}
	return size
}

func (b *ByObject) add(happened history.Occurrence) {
	// An empty filter keeps every write.
	write, _ := Filter{}.apply(happened)
	kept := b.objects[happened.Track]
	if kept == nil {
		kept = &objectWrites{}
		b.objects[happened.Track] = kept
	}
	kept.writes = append(kept.writes, write)
	b.bytes += sizeOf(write)
	if len(kept.writes) >= 2*b.perObject {
		b.trim(kept, b.perObject)
	}
	if b.bytes > b.limit {
		b.makeRoom()
	}
}

func (b *ByObject) trim(kept *objectWrites, most int) {
	dropped := max(0, len(kept.writes)-most)
	if dropped == 0 {
		return
	}
	for _, write := range kept.writes[:dropped] {
		b.bytes -= sizeOf(write)
	}
	kept.omitted += dropped
	kept.writes = slices.Clone(kept.writes[dropped:])
}

// makeRoom frees a quarter of the memory. It first keeps fewer writes per object. If that is not enough, it drops the objects
// with the fewest writes.
func (b *ByObject) makeRoom() {
	target := b.limit * 3 / 4
	for b.bytes > target && b.perObject > minPerObject {
		b.perObject = max(minPerObject, b.perObject/2)
		for _, kept := range b.objects {
			b.trim(kept, b.perObject)
		}
	}
	if b.bytes <= target {
		return
	}
	count := func(track *history.Track) int { return len(b.objects[track].writes) + b.objects[track].omitted }
	for _, track := range slices.SortedFunc(maps.Keys(b.objects), func(x, y *history.Track) int { return count(x) - count(y) }) {
		if b.bytes > target {
			b.trim(b.objects[track], 0)
			delete(b.objects, track)
		}
	}
}

// Between returns the latest writes to some objects within a time, oldest first, and how many earlier ones it lacks.
// The zero time leaves that end open.
func (b *ByObject) Between(tracks []*history.Track, from, until time.Time, most int) (writes []report.Write, omitted int) {
	for _, track := range tracks {
		kept := b.objects[track]
		if kept == nil {
			continue
		}
		// The dropped writes can lie within the time only if the oldest kept one does.
		if !kept.writes[0].Time.Before(from) {
			omitted += kept.omitted
		}
		writes = append(writes, lists.Filter(kept.writes, func(write report.Write) bool {
			// Leave out an audited request without a result if a watch shows the same write.
			isShownAsVersion := write.Type == report.ResultUnknown && track.HasVersionsOfUnknown()
			return !isShownAsVersion && !write.Time.Before(from) && (until.IsZero() || !write.Time.After(until))
		})...)
	}
	slices.SortStableFunc(writes, func(x, y report.Write) int { return x.Time.Compare(y.Time) })
	return lists.Tail(writes, most), omitted + max(0, len(writes)-most)
}
