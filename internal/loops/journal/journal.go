// Package journal keeps the latest writes to some objects, in the order in which they happened. It judges nothing.
package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Filter says which writes to keep.
type Filter struct {
	// Field keeps only the changes at, above or under a path, and Manager those of one manager or user.
	Field   fields.Path
	Manager string
	// Limit is the most writes to keep.
	Limit int
}

// Journal keeps the writes to the subjects, which are the objects that the user asked about, and to their descendants. It holds at most
// twice Filter.Limit of them, plus a bounded number of writes to objects that may turn out to be descendants.
type Journal struct {
	filter Filter
	store  *history.Store
	// wanted has the writes to subjects and their descendants. unsure has the writes to objects whose owners have not been read yet.
	wanted, unsure []entry
	// omitted counts the writes that were dropped, by their second.
	omitted map[int64]int
	// latest is the time of the newest write that Take has returned.
	latest time.Time
}

type entry struct {
	report.Write
	track *history.Track
	// resourceVersion is 0 for what is not a version of the object, such as a refused request or an Event.
	resourceVersion uint64
}

// New returns a Journal that receives each write that the store processes.
func New(store *history.Store, filter Filter) *Journal {
	j := &Journal{filter: filter, store: store, omitted: map[int64]int{}}
	store.OnEntry = j.add
	return j
}

func (j *Journal) add(happened history.Occurrence) {
	belongs, known := j.belongs(happened.Track, happened.After)
	if known && !belongs {
		return
	}
	write, kept := j.filter.apply(happened)
	if !kept {
		return
	}
	e := entry{Write: write, track: happened.Track}
	if happened.After != nil {
		e.resourceVersion = happened.After.ResourceVersion
	}
	if belongs {
		j.wanted = append(j.wanted, e)
	} else {
		j.unsure = append(j.unsure, e)
	}
	if len(j.unsure) > 2*max(j.filter.Limit, minUnsure) {
		j.resolveUnsure()
		j.unsure = slices.Clone(lists.Tail(j.unsure, max(j.filter.Limit, minUnsure)))
	}
	if len(j.wanted) > 2*j.filter.Limit {
		j.trim()
	}
}

// minUnsure lets a small limit still find children among the Events of a whole namespace.
const minUnsure = 2000

// belongs reports whether an object is a subject or a descendant of one. known is false while an owner has not been read yet.
// The object's owner is read from version or, if that is nil, from the track's last version.
func (j *Journal) belongs(track *history.Track, version *object.Object) (belongs, known bool) {
	const maxOwnerDepth = 8
	for range maxOwnerDepth {
		if track.Subject {
			return true, true
		}
		o := cmp.Or(version, track.Last())
		if o == nil {
			return false, false
		}
		owner, owned := o.Owner()
		if !owned {
			break
		}
		track, version = j.store.Find(owner), nil
		if track == nil {
			return false, false
		}
	}
	return false, true
}

// resolveUnsure keeps or drops the unsure writes whose owners have been read by now.
func (j *Journal) resolveUnsure() {
	j.unsure = slices.DeleteFunc(j.unsure, func(e entry) bool {
		belongs, known := j.belongs(e.track, nil)
		if belongs {
			j.wanted = append(j.wanted, e)
		}
		return known
	})
}

func (j *Journal) trim() {
	j.order()
	dropped := max(0, len(j.wanted)-j.filter.Limit)
	for _, e := range j.wanted[:dropped] {
		j.omitted[e.Time.Unix()]++
	}
	j.wanted = slices.Clone(j.wanted[dropped:])
	if len(j.omitted) > maxSeconds {
		j.coarsen()
	}
}

// maxSeconds bounds the times by which omitted writes are counted.
const maxSeconds = 8192

// coarsen halves the number of those times. A count only moves to a later time, so --since may report too many writes as
// omitted, but never too few.
func (j *Journal) coarsen() {
	for step := int64(2); len(j.omitted) > maxSeconds/2; step *= 2 {
		coarse := map[int64]int{}
		for second, count := range j.omitted {
			// step is a power of two, so this rounds up to the last second of its step.
			coarse[second|(step-1)] += count
		}
		j.omitted = coarse
	}
}

// order sorts the writes. Versions go by resourceVersion, which is comparable across types. Requests and Events go between them by time.
// A version without a time gets the latest time of the versions before it.
func (j *Journal) order() {
	slices.SortStableFunc(j.wanted, func(a, b entry) int {
		return cmp.Or(lists.FalseFirst(a.resourceVersion == 0, b.resourceVersion == 0), cmp.Compare(a.resourceVersion, b.resourceVersion))
	})
	latest := j.latest
	for i, e := range j.wanted {
		if e.resourceVersion == 0 {
			break
		}
		// Earliest marks a write that left no time. A recorded time can also lag its write by a second, as a kubelet's does. Move both
		// kinds up, so that the sort by time keeps the order of the versions.
		if e.Earliest || latest.Sub(e.Time) <= time.Second {
			j.wanted[i].Time = object.Later(e.Time, latest)
		}
		latest = object.Later(latest, e.Time)
	}
	slices.SortStableFunc(j.wanted, func(a, b entry) int { return a.Time.Compare(b.Time) })
}

// Writes returns the latest writes from a time on, and how many before them are left out.
func (j *Journal) Writes(since time.Time) (writes []report.Write, omitted int) {
	j.resolveUnsure()
	j.trim()
	writes = []report.Write{}
	// A write that left no time may be as late as the next version that has one.
	mayBeLate := true
	for _, e := range slices.Backward(j.wanted) {
		if e.resourceVersion != 0 && !e.Earliest {
			mayBeLate = !e.Time.Before(since)
		}
		// Leave out an audited request without a result if a watch shows the same write.
		if e.Type == report.ResultUnknown && e.track.HasVersionsOfUnknown() {
			continue
		}
		if !e.Time.Before(since) || (e.Earliest && mayBeLate) {
			writes = append(writes, e.Write)
		}
	}
	slices.Reverse(writes)
	for second, count := range j.omitted {
		if second >= since.Unix() {
			omitted += count
		}
	}
	return writes, omitted
}

// Take is Writes, but hands each write out only once.
func (j *Journal) Take(since time.Time) (writes []report.Write, omitted int) {
	writes, omitted = j.Writes(since)
	if len(writes) > 0 {
		j.latest = lists.Last(writes).Time
	}
	j.wanted = nil
	clear(j.omitted)
	return writes, omitted
}
