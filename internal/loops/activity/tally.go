// Package activity counts what happens over time, and has the one test that tells whether it repeats like a loop.
// It knows nothing about Kubernetes.
package activity

import (
	"slices"
	"sort"
	"time"
)

const (
	// onePass is how long one pass of a controller is taken to last. All that it does in that time is one repeat.
	onePass = time.Second
	// maxBuckets bounds the memory of a Tally. Older buckets are joined, and no count is lost.
	maxBuckets = 64
)

// Tally is an exact count in time buckets. The zero value is empty.
type Tally struct{ buckets []bucket }

// bucket is one repeat, or several that have been joined. Its times are microseconds since 1970.
type bucket struct {
	first, last int64
	// pause is the longest time between two of its repeats.
	pause          time.Duration
	count, repeats int32
	// spread means that only the count is known, and not when each one happened.
	spread bool
}

func between(from, to int64) time.Duration {
	return time.UnixMicro(to).Sub(time.UnixMicro(from))
}

func (b bucket) span() time.Duration { return between(b.first, b.last) }

// Add counts one occurrence. They may come in any order.
func (t *Tally) Add(at time.Time) {
	when := at.UnixMicro()
	next := t.placeOf(when)
	if next > 0 {
		b := &t.buckets[next-1]
		inSamePass := b.repeats == 1 && between(b.first, when) < onePass
		// It belongs to the bucket before it if it is in the same pass, or lies within that bucket's time.
		if inSamePass || when <= b.last {
			b.count++
			b.last = max(b.last, when)
			return
		}
	}
	// A log export may have the newest first, so it can also belong to the pass that follows it.
	if next < len(t.buckets) {
		if b := &t.buckets[next]; b.repeats == 1 && between(when, b.last) < onePass {
			b.count++
			b.first = when
			return
		}
	}
	t.insert(next, bucket{first: when, last: when, count: 1, repeats: 1})
}

// AddSpread counts occurrences of which only the first and the last time are known, as with an Event.
func (t *Tally) AddSpread(first, last time.Time, count int) {
	if count == 1 {
		t.Add(last)
		return
	}
	b := bucket{first: first.UnixMicro(), last: last.UnixMicro(), count: int32(min(count, 1<<30)), spread: true}
	b.repeats = int32(min(int64(b.count), int64(b.span()/onePass)+1))
	b.pause = b.span() / time.Duration(max(1, b.repeats-1))
	t.insert(t.placeOf(b.first), b)
}

// placeOf returns the index of the first bucket that starts after a time.
func (t *Tally) placeOf(when int64) int {
	// Most occurrences are added in order.
	if count := len(t.buckets); count > 0 && t.buckets[count-1].first <= when {
		return count
	}
	return sort.Search(len(t.buckets), func(i int) bool { return t.buckets[i].first > when })
}

func (t *Tally) insert(at int, b bucket) {
	t.buckets = slices.Insert(t.buckets, at, b)
	if len(t.buckets) >= maxBuckets {
		t.coarsen()
	}
}

// coarsen joins older neighbours in pairs. It leaves the longer pauses between buckets, where they can still end a run.
func (t *Tally) coarsen() {
	const older = maxBuckets * 3 / 4
	gaps := make([]time.Duration, older)
	for i := range gaps {
		gaps[i] = between(t.buckets[i].last, t.buckets[i+1].first)
	}
	median := slices.Sorted(slices.Values(gaps))[older/2]
	kept := t.buckets[:0]
	for i := 0; i < len(t.buckets); i++ {
		b := t.buckets[i]
		if i < older && gaps[i] <= median {
			i++
			next := t.buckets[i]
			b = bucket{
				first:   b.first,
				last:    max(b.last, next.last),
				pause:   max(b.pause, next.pause, gaps[i-1]),
				count:   b.count + next.count,
				repeats: b.repeats + next.repeats,
				spread:  b.spread || next.spread,
			}
		}
		kept = append(kept, b)
	}
	t.buckets = kept
}

// Count is the number of all occurrences. The Tally may be nil.
func (t *Tally) Count() (count int) {
	if t == nil {
		return 0
	}
	for _, b := range t.buckets {
		count += int(b.count)
	}
	return count
}

// First is the time of the earliest occurrence, or the zero time.
func (t *Tally) First() time.Time {
	if len(t.buckets) == 0 {
		return time.Time{}
	}
	return time.UnixMicro(t.buckets[0].first).UTC()
}

// Last is the time of the latest occurrence, or the zero time.
func (t *Tally) Last() time.Time {
	if len(t.buckets) == 0 {
		return time.Time{}
	}
	return time.UnixMicro(t.buckets[len(t.buckets)-1].last).UTC()
}

// Clone returns a Tally that can be added to by itself. The Tally may be nil.
func (t *Tally) Clone() *Tally {
	if t == nil {
		return &Tally{}
	}
	return &Tally{buckets: slices.Clone(t.buckets)}
}

// Forget drops what happened before a time. If a joined bucket begins earlier, Forget keeps the share of its count that lies later.
// If the bucket is spread, Forget keeps only the last occurrence, because the times of the others are unknown.
func (t *Tally) Forget(before time.Time) {
	start := before.UnixMicro()
	t.buckets = slices.DeleteFunc(t.buckets, func(b bucket) bool { return b.last < start })
	for i, b := range t.buckets {
		switch {
		case b.first >= start:
		case b.spread:
			t.buckets[i] = bucket{first: b.last, last: b.last, count: 1, repeats: 1}
		default:
			share := float64(b.last-start) / float64(b.last-b.first)
			b.count = 1 + int32(share*float64(b.count-1))
			b.repeats = 1 + int32(share*float64(b.repeats-1))
			b.first = start
			t.buckets[i] = b
		}
	}
}
