// Package order sorts observations into the order in which they happened, and merges the copies of an audit event.
// What does not fit into memory goes to encrypted temporary files.
package order

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Ordering puts the observations of all files into the order in which they happened, whatever the order of lines and files.
type Ordering struct {
	// requests has the audited writes, stored or refused. They go by time, since those that store nothing have no resourceVersion of
	// their own. Wherever this file says request, it means such a write.
	requests *sorter
	// versions has the versions of objects, which go by resourceVersion. It also takes the rest: the lines of logs, and the counted
	// requests (Observation.Request), which are audit events without their bodies.
	versions *sorter
	// ids tells whether an audit ID may have come twice. someLackID means that some requests have none, so that their copies must be
	// found by their time.
	ids        idTracker
	someLackID bool
}

// New returns an empty Ordering, which must be closed.
func New(bounds Bounds) *Ordering {
	return &Ordering{
		requests: &sorter{compare: compareRequests, Bounds: bounds},
		versions: &sorter{compare: compareVersions, Bounds: bounds},
	}
}

// HasPlace reports whether an observation can be sorted. It is false for the lines of a recording that describe the run, such as gaps.
func HasPlace(seen *object.Observation) bool {
	return requestOf(seen) != nil || seen.Object != nil || seen.Log != nil || seen.Request != nil
}

// requestOf returns the audited write of an observation, whether it succeeded or was refused, or nil.
func requestOf(seen *object.Observation) *object.Write {
	if seen.Refusal != nil {
		return &seen.Refusal.Write
	}
	return seen.Write
}

// Add takes an observation that HasPlace. It fails only if a temporary file does.
func (o *Ordering) Add(seen *object.Observation) error {
	request := requestOf(seen)
	switch {
	case request == nil:
		return o.versions.add(seen)
	case request.ID == "":
		o.someLackID = true
	default:
		o.ids.add(request.ID)
	}
	return o.requests.add(seen)
}

// distinctRequests returns the requests by time, each once.
func (o *Ordering) distinctRequests() (cursor, error) {
	if o.ids.mayRepeat() {
		// Copies may differ in their time, so only a sort by id brings them together.
		if err := o.resort(o.requests.sorted(), compareIDs); err != nil {
			return nil, err
		}
		if err := o.resort(mergeByID(o.requests.sorted()), compareRequests); err != nil {
			return nil, err
		}
	}
	if o.someLackID {
		return mergeByTime(o.requests.sorted()), nil
	}
	return o.requests.sorted(), nil
}

// resort moves the requests into a new sorter with another order. from must read the old sorter, which is then closed.
func (o *Ordering) resort(from cursor, compare func(a, b *object.Observation) int) error {
	defer o.requests.close()
	o.requests = &sorter{compare: compare, Bounds: o.requests.Bounds}
	for {
		seen, err := from()
		if seen == nil {
			return err
		}
		if err := o.requests.add(seen); err != nil {
			return err
		}
	}
}

// Drain delivers the requests and the versions, merged by resourceVersion. A watch stream and the audit log of the same time so
// arrive side by side.
func (o *Ordering) Drain(deliver func(*object.Observation)) error {
	requests, err := o.distinctRequests()
	if err != nil {
		return err
	}
	both := merge(compareVersions, []cursor{requests, o.versions.sorted()})
	for {
		seen, err := both()
		if seen == nil {
			return err
		}
		deliver(seen)
	}
}

// Close removes the temporary files.
func (o *Ordering) Close() {
	o.requests.close()
	o.versions.close()
}

// compareVersions puts counted requests first, by time, then versions and writes, by resourceVersion, and then log lines.
func compareVersions(a, b *object.Observation) int {
	// The lines of logs come last and by time, as they are matched to the objects by name.
	if a.Log != nil && b.Log != nil {
		return a.At.Compare(b.At)
	}
	if a.Request != nil && b.Request != nil {
		return a.At.Compare(b.At)
	}
	return cmp.Or(
		lists.FalseFirst(a.Request == nil, b.Request == nil),
		lists.FalseFirst(a.Log != nil, b.Log != nil),
		cmp.Compare(a.ResourceVersion(), b.ResourceVersion()),
	)
}

func compareRequests(a, b *object.Observation) int {
	if byTime := a.At.Compare(b.At); byTime != 0 {
		return byTime
	}
	// Some exports round times to the second, and the order of their lines proves nothing. So go by resourceVersion, and put the request
	// that made a version first. The ID and the user only make the order the same each time.
	first, second := requestOf(a), requestOf(b)
	return cmp.Or(
		compareVersions(a, b),
		lists.FalseFirst(isMissingFromManagedFields(a), isMissingFromManagedFields(b)),
		lists.FalseFirst(first.Verb != "create", second.Verb != "create"),
		cmp.Compare(first.ID, second.ID),
		cmp.Compare(first.User, second.User),
	)
}

// isMissingFromManagedFields reports whether a response shows no sign of its request. If several requests got the same resourceVersion
// back, the one whose manager has the newest entry made that version, and so must come first. A request that got back the
// resourceVersion that it sent has changed nothing.
func isMissingFromManagedFields(seen *object.Observation) bool {
	if seen.Object == nil || seen.Write.Sent == seen.Write.Stored {
		return true
	}
	var newest time.Time
	for _, entry := range seen.Object.ManagedFields {
		newest = object.Later(newest, entry.Time)
	}
	return !slices.ContainsFunc(seen.Object.ManagedFields, func(entry object.Entry) bool {
		return entry.Manager == seen.Write.Manager && entry.Time.Equal(newest)
	})
}
