package order

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Bounds bound the memory of a sorter.
type Bounds struct {
	// Unsorted is how many bytes are gathered before they are sorted and packed as a run.
	Unsorted int
	// Packed is how many bytes of runs stay in memory. Further runs go to temporary files.
	Packed int
	// FanIn is how many runs of one level are merged into one of the next.
	FanIn int
}

// DefaultBounds are those of every command. Tests use smaller ones.
var DefaultBounds = Bounds{Unsorted: 16 << 20, Packed: 32 << 20, FanIn: 32}

// sorter is a stable, external merge sort. It holds observations until they fill a run, which is a sorted and compressed batch.
type sorter struct {
	Bounds
	compare func(a, b *object.Observation) int

	held      []*object.Observation
	heldBytes int
	// runs has the oldest first. A run's level is how often it has been merged, so no run has a higher level than the one before it.
	runs []*run
}

// cursor returns the next observation, or nil at the end or with an error.
type cursor func() (*object.Observation, error)

func (s *sorter) add(seen *object.Observation) error {
	s.held = append(s.held, seen)
	s.heldBytes += seen.Size()
	if s.heldBytes < s.Unsorted {
		return nil
	}
	onDisk := s.packedInMemory() >= s.Packed
	packed, err := newRun(s.sortedHeld(), onDisk)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, packed)
	s.held = nil
	s.heldBytes = 0
	return s.compact()
}

func (s *sorter) packedInMemory() (total int) {
	for _, r := range s.runs {
		total += len(r.memory)
	}
	return total
}

// compact keeps the runs few, since each takes a buffer and perhaps a file descriptor when they are read.
func (s *sorter) compact() error {
	for len(s.runs) >= s.FanIn {
		from := len(s.runs) - s.FanIn
		parts := s.runs[from:]
		if parts[0].level != lists.Last(parts).level {
			return nil
		}
		const onDisk = true
		merged, err := newRun(merge(s.compare, lists.Map(parts, (*run).read)), onDisk)
		if err != nil {
			return err
		}
		merged.level = parts[0].level + 1
		for _, part := range parts {
			part.close()
		}
		s.runs = append(slices.Delete(s.runs, from, len(s.runs)), merged)
	}
	return nil
}

func (s *sorter) sortedHeld() cursor {
	slices.SortStableFunc(s.held, s.compare)
	rest := s.held
	return func() (*object.Observation, error) {
		if len(rest) == 0 {
			return nil, nil
		}
		next := rest[0]
		rest = rest[1:]
		return next, nil
	}
}

// sorted returns all that was added.
func (s *sorter) sorted() cursor {
	return merge(s.compare, append(lists.Map(s.runs, (*run).read), s.sortedHeld()))
}

func (s *sorter) close() {
	for _, r := range s.runs {
		r.close()
	}
}

// merge joins sorted cursors. Of two equals, that of the earlier cursor comes first.
func merge(compare func(a, b *object.Observation) int, cursors []cursor) cursor {
	heads := make([]*object.Observation, len(cursors))
	var failure error
	advance := func(i int) {
		next, err := cursors[i]()
		heads[i] = next
		failure = cmp.Or(failure, err)
	}
	for i := range cursors {
		advance(i)
	}
	return func() (*object.Observation, error) {
		var least *object.Observation
		from := 0
		for i, head := range heads {
			if head != nil && (least == nil || compare(head, least) < 0) {
				least, from = head, i
			}
		}
		if least == nil || failure != nil {
			return nil, failure
		}
		advance(from)
		return least, nil
	}
}
