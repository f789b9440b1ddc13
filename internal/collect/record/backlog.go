package record

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// backlogBytes bounds the observations that wait until they are known to be related to a subject. Most relations show
	// within the first seconds.
	backlogBytes = 32 << 20
	// maxLost bounds backlog.lost.
	maxLost = 50_000
)

// held is an observation about an object that may yet turn out to be relevant.
type held struct {
	seen  *object.Observation
	about report.ObjectRef
}

// backlog holds observations in the order in which they came.
type backlog struct {
	limit, size int
	queue       []held
	// lost has the objects of which something was dropped.
	lost map[object.Key]bool
}

func (b *backlog) hold(seen *object.Observation, about report.ObjectRef) {
	copied := *seen
	if seen.Object != nil {
		// A recording needs only the text, and a copy keeps no page of a list alive.
		copied.Object = &object.Object{JSON: strings.Clone(seen.Object.JSON)}
	}
	key := object.KeyOf(about).Clone()
	// Rebuild the reference from the copied strings, for the same reason. Its version does not matter.
	about = report.ObjectRef{APIVersion: key.Group + "/", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	b.queue = append(b.queue, held{&copied, about})
	b.size += copied.Size()
}

// release takes out and returns all that is wanted.
func (b *backlog) release(isWanted func(held) bool) (released []held) {
	b.queue = slices.DeleteFunc(b.queue, func(h held) bool {
		if !isWanted(h) {
			return false
		}
		released = append(released, h)
		b.size -= h.seen.Size()
		return true
	})
	return released
}

// makeRoom drops the oldest, until a quarter of the backlog is free.
func (b *backlog) makeRoom() {
	// Beyond maxLost the map starts afresh, and the earlier losses are no longer reported.
	if b.lost == nil || len(b.lost) > maxLost {
		b.lost = map[object.Key]bool{}
	}
	dropped := 0
	for ; b.size > b.limit*3/4; dropped++ {
		b.size -= b.queue[dropped].seen.Size()
		b.lost[object.KeyOf(b.queue[dropped].about)] = true
	}
	b.queue = slices.Delete(b.queue, 0, dropped)
}
