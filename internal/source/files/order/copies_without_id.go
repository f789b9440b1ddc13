package order

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Exports of an audit log can overlap, so that one request is in several files. This file finds such copies where they lack an audit id.

// mergeByTime takes a cursor that is sorted by time, and returns one in which the copies are merged. It holds one second at a time, or
// less if that would take more than DefaultBounds.Unsorted bytes.
func mergeByTime(sorted cursor) cursor {
	next, failure := sorted()
	takeSecond := func() (second []*object.Observation) {
		size := 0
		for next != nil && size < DefaultBounds.Unsorted {
			if second != nil && next.At.Unix() != second[0].At.Unix() {
				break
			}
			second = append(second, next)
			size += next.Size()
			next, failure = sorted()
		}
		return second
	}
	var ready []*object.Observation
	return func() (*object.Observation, error) {
		if len(ready) == 0 {
			ready = mergeWithinSecond(takeSecond())
		}
		if len(ready) == 0 {
			return nil, failure
		}
		seen := ready[0]
		ready = ready[1:]
		return seen, nil
	}
}

// likeness is what all copies of a request share: the user, and the subject, which is the verb and its target.
type likeness struct {
	subject
	user string
}

func likenessOf(seen *object.Observation) likeness {
	return likeness{subjectOf(seen), requestOf(seen).User}
}

// sighting is a request, and the files in which it has been found.
type sighting struct {
	seen  *object.Observation
	files []int
}

// mergeWithinSecond pairs each request with at most one from each other file. Three equal requests in one export and two in
// another so count as three, because the repeats within one export are real.
func mergeWithinSecond(second []*object.Observation) (distinct []*object.Observation) {
	if len(second) < 2 || second[0].At.IsZero() {
		// With neither id nor time, nothing shows a copy.
		return second
	}
	// The exact times go first, so that a rounded one cannot take the place of their copy.
	slices.SortStableFunc(second, func(a, b *object.Observation) int { return cmp.Compare(precision(a.At), precision(b.At)) })
	for _, alike := range lists.GroupBy(second, likenessOf) {
		var sightings []sighting
		for _, seen := range alike {
			at := slices.IndexFunc(sightings, func(s sighting) bool { return s.isCopiedBy(seen) })
			if at < 0 {
				sightings = append(sightings, sighting{seen: seen, files: []int{seen.Origin.File}})
				continue
			}
			sightings[at].seen = mergeCopies(sightings[at].seen, seen)
			sightings[at].files = lists.AppendNew(sightings[at].files, seen.Origin.File)
		}
		distinct = append(distinct, lists.Map(sightings, func(s sighting) *object.Observation { return s.seen })...)
	}
	slices.SortStableFunc(distinct, compareRequests)
	return distinct
}

// isCopiedBy reports whether seen is a copy of this request. Their times must be equal at the precision of the coarser one. Requests
// that both have an id are left alone, because mergeByID has dealt with them.
func (s sighting) isCopiedBy(seen *object.Observation) bool {
	first, second := requestOf(s.seen), requestOf(seen)
	unit := max(precision(s.seen.At), precision(seen.At))
	// No client repeats itself within a microsecond, so those are exports that were joined into one file.
	isRepeat := unit > time.Microsecond && slices.Contains(s.files, seen.Origin.File)
	bothHaveIDs := first.ID != "" && second.ID != ""
	if isRepeat || bothHaveIDs || s.seen.At.Sub(seen.At).Abs() >= unit {
		return false
	}
	// The resourceVersions and the server's answers must be equal too, as far as both exports have them.
	return agree(first.Sent, second.Sent) && mayBeOne(s.seen, seen)
}
