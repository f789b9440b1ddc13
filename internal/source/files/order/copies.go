package order

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Overlapping exports have copies of one request, which may differ in their bodies and in how exact their times are.

// idTracker tells whether any audit id may have come twice. In most logs none has, and then no sort by id is needed.
// sums has a hash of each id.
type idTracker struct{ sums []uint64 }

// maxTracked bounds the hashes of ids to 32 MiB. A log with more writes is sorted by id in any case.
const maxTracked = 1 << 22

var idSeed = maphash.MakeSeed()

func (w *idTracker) add(id string) {
	if len(w.sums) < maxTracked {
		w.sums = append(w.sums, maphash.String(idSeed, id))
	}
}

// mayRepeat reports whether any id may have been added twice. It frees the ids, so call it only once.
func (w *idTracker) mayRepeat() bool {
	sums := w.sums
	w.sums = nil
	slices.Sort(sums)
	return len(sums) == maxTracked || len(slices.Compact(sums)) < len(sums)
}

// subject is what all copies of a request agree on.
type subject struct{ verb, resource, subresource, namespace, name string }

func subjectOf(seen *object.Observation) subject {
	write := requestOf(seen)
	about := subject{
		verb:        write.Verb,
		resource:    cmp.Or(write.Resource, object.Plural(write.Target.Kind)),
		subresource: write.Subresource,
		namespace:   write.Target.Namespace,
	}
	// Only the response shows a generated name.
	if write.Verb != "create" {
		about.name = write.Target.Name
	}
	return about
}

func compareIDs(a, b *object.Observation) int {
	first, second := requestOf(a), requestOf(b)
	return cmp.Or(
		cmp.Compare(first.ID, second.ID),
		cmp.Compare(first.Verb, second.Verb),
		cmp.Compare(first.Target.Namespace, second.Target.Namespace),
		cmp.Compare(first.Target.Name, second.Target.Name),
	)
}

// mayBeOne reports whether two observations can be copies of one request. Equal audit ids are not enough, because a client may
// send one id with all its requests.
func mayBeOne(a, b *object.Observation) bool {
	first, second := requestOf(a), requestOf(b)
	isUnnamed := func(write *object.Write) bool { return write.Target.Name == "" || object.IsUnnamed(write.Target) }
	sameName := first.Target.Name == second.Target.Name || isUnnamed(first) || isUnnamed(second)
	sameAnswer := answerOf(a) == answerOf(b) && agree(first.Stored, second.Stored)
	sameCluster := a.Origin.Cluster == b.Origin.Cluster || a.Origin.Cluster == 0 || b.Origin.Cluster == 0
	return sameName && sameAnswer && sameCluster && subjectOf(a) == subjectOf(b)
}

// answerOf is the code of a refusal, and 0 for a success.
func answerOf(seen *object.Observation) int {
	if seen.Refusal == nil {
		return 0
	}
	return seen.Refusal.Code
}

// agree reports whether two resourceVersions are equal, or one of them was not logged.
func agree(a, b uint64) bool { return a == b || a == 0 || b == 0 }

// mergeByID merges the copies of a request in a cursor that is sorted by compareIDs.
func mergeByID(sorted cursor) cursor {
	next, failure := sorted()
	return func() (*object.Observation, error) {
		seen := next
		for next != nil {
			next, failure = sorted()
			if next == nil || !shareID(seen, next) || !mayBeOne(seen, next) {
				return seen, nil
			}
			seen = mergeCopies(seen, next)
		}
		return nil, failure
	}
}

func shareID(a, b *object.Observation) bool {
	return requestOf(a).ID != "" && requestOf(a).ID == requestOf(b).ID
}

// mergeCopies returns the copy that tells more, with the better time of the two.
func mergeCopies(a, b *object.Observation) *object.Observation {
	richer := *slices.MaxFunc([]*object.Observation{a, b}, compareDetail)
	// The better time is the one with less Slack, which is how much later the request may have been, and then the more exact one.
	timed := slices.MinFunc([]*object.Observation{a, b}, func(a, b *object.Observation) int {
		return cmp.Or(cmp.Compare(a.Slack, b.Slack), cmp.Compare(precision(a.At), precision(b.At)), a.At.Compare(b.At))
	})
	richer.Origin.Cluster = max(a.Origin.Cluster, b.Origin.Cluster)
	richer.At = timed.At
	richer.Slack = timed.Slack
	richer.Origin.TimeFlaw = timed.Origin.TimeFlaw
	// Here and for the cluster above, max picks the value that is known over the zero value.
	requestOf(&richer).Platform = max(requestOf(a).Platform, requestOf(b).Platform)
	return &richer
}

// compareDetail orders two copies of a request by how much they tell. The last comparisons only make the choice repeatable.
func compareDetail(a, b *object.Observation) int {
	first, second := requestOf(a), requestOf(b)
	return cmp.Or(
		lists.FalseFirst(first.Stored != 0, second.Stored != 0),
		lists.FalseFirst(!first.MayBeDryRun, !second.MayBeDryRun),
		cmp.Compare(a.Size(), b.Size()),
		lists.FalseFirst(first.BodyLost, second.BodyLost),
		cmp.Compare(first.Sent, second.Sent),
		cmp.Compare(first.Manager, second.Manager),
		cmp.Compare(first.User, second.User),
		cmp.Compare(first.ID, second.ID),
	)
}

// precision is the unit to which a time seems to have been cut.
func precision(at time.Time) time.Duration {
	unit := time.Second
	for at.Nanosecond()%int(unit) != 0 {
		unit /= 1000
	}
	return unit
}
