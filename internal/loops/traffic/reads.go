package traffic

import (
	"cmp"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

const (
	// maxReadings bounds the pairs of a client and what it reads that are told apart.
	maxReadings = 20_000
	// maxMessage bounds the text that is kept of a refusal.
	maxMessage = 400
)

// Reading is one process that asks for one thing again and again, and gets one kind of answer.
type Reading struct {
	// Request is the first of the reads. Its Code is 0 for a success.
	*object.Request
	Tally activity.Tally
	// Subject is false for reads that the user did not ask about.
	Subject bool
	// serial keeps the order the same from run to run.
	serial int
}

// IsRefused reports whether the server turns the read down. A 404 for a get is not a refusal: it says that the object does not exist.
func (r *Reading) IsRefused() bool {
	return r.HasFailed() && (r.Code != http.StatusNotFound || r.Verb != object.VerbGet)
}

// IsByClientOf reports whether the same user and the same program also sent some writes.
func (r *Reading) IsByClientOf(writes *history.Activity) bool {
	return writes.IsFrom(r.User, r.Program)
}

// IsUnfilteredList reports whether it is known to list without a name or a selector.
func (r *Reading) IsUnfilteredList() bool {
	return r.Verb == object.VerbList && r.Name == "" && r.Selector == "" && !r.QueryLost
}

// Repeats reports whether a run of it is a loop, unless something excuses it.
func (r *Reading) Repeats(run activity.Run) bool {
	if r.IsRefused() {
		return run.KeepsFailing()
	}
	return run.Level() >= activity.Fast
}

// readingKey is a hash, since the texts would take as much memory again as the readings do.
type readingKey uint64

var readingSeed = maphash.MakeSeed()

func isServerError(r *object.Request) bool { return r.Code >= http.StatusInternalServerError }

// keyOf includes the pod or the address, because many replicas that each read now and then are not a loop. A read on which the server
// fails is the exception: the retries of all replicas add up to the load that makes it fail.
func keyOf(r *object.Request) readingKey {
	type identity struct {
		texts [10]string
		code  int
	}
	process := cmp.Or(r.Pod, r.Address)
	if isServerError(r) {
		process = ""
	}
	texts := [...]string{r.User, r.Program, process, r.Verb, r.Group, r.Resource, r.Subresource, r.Namespace, r.Name, r.Selector}
	return readingKey(maphash.Comparable(readingSeed, identity{texts, failureOf(r)}))
}

// failureOf returns the error code of a request, or 0. A 429 counts as an ordinary request, because it says nothing about what was asked.
func failureOf(r *object.Request) int {
	if r.HasFailed() && r.Code != http.StatusTooManyRequests {
		return r.Code
	}
	return 0
}

// Reads counts the reads of one cluster. The zero value is empty.
type Reads struct {
	// Count is all reads that the user asked about, whether or not they repeat.
	Count int
	// Forgotten counts the readings among those that looked like a hot loop, and were dropped to bound the memory.
	Forgotten int

	readings map[readingKey]*Reading
	added    int
}

// Add takes a read, or a sum of reads from a recording. seen.Related marks a read that the user did not ask about.
func (r *Reads) Add(seen *object.Observation) {
	if seen.Reads != nil {
		r.addSum(seen.Reads, seen.Related)
		return
	}
	if !seen.Related {
		r.Count++
	}
	if canRepeat(seen.Request) && !seen.At.IsZero() {
		r.reading(seen.Request, seen.Related).Tally.Add(seen.At)
	}
}

// canRepeat reports whether repeats of a request can be a loop. They cannot for a further page of a list, for the 410 or 401 after which
// a client starts again, for a watch that succeeds, or for a subresource such as log. A 403 counts for any request.
func canRepeat(r *object.Request) bool {
	switch {
	case r.NextPage, r.Code == http.StatusGone, r.Code == http.StatusUnauthorized:
		return false
	case r.Code == http.StatusForbidden:
		return true
	case r.Verb == object.VerbWatch:
		// An informer first asks for a watch that also lists. An older server answers 422, and the informer then lists as before.
		return failureOf(r) != 0 && r.Code != http.StatusUnprocessableEntity
	}
	return r.Subresource == "" || r.Subresource == "status" || r.Subresource == "scale"
}

// addSum takes back what Sums has given to a recording: one reading in full or, without a Request, the number of all other reads.
func (r *Reads) addSum(sum *object.Reads, related bool) {
	r.Count += max(0, sum.Others)
	if sum.Request == nil {
		return
	}
	var tally activity.Tally
	for _, span := range sum.Spans {
		tally.AddSpan(activity.Span(span))
	}
	// The audit log that was recorded may be among the files too. So keep the larger count, and do not add the two.
	reading := r.reading(sum.Request, related)
	if more := tally.Count() - reading.Tally.Count(); more > 0 {
		reading.Tally = tally
		if !related {
			r.Count += more
		}
	}
}

func (r *Reads) reading(request *object.Request, related bool) *Reading {
	key := keyOf(request)
	reading := r.readings[key]
	if reading == nil {
		if len(r.readings) >= maxReadings {
			r.forgetSlowest()
		}
		if r.readings == nil {
			r.readings = map[readingKey]*Reading{}
		}
		r.added++
		reading = &Reading{Request: request.Clone(), serial: r.added}
		reading.Code = failureOf(request)
		reading.Message = ""
		if reading.Code != 0 {
			reading.Message = strings.Clone(plain.Shorten(request.Message, maxMessage))
		}
		r.readings[key] = reading
	}
	if isServerError(request) && (request.Pod != reading.Pod || request.Address != reading.Address) {
		// It is of several processes, so no one of them is named.
		reading.Pod, reading.Address = "", ""
	}
	reading.Subject = reading.Subject || !related
	return reading
}

// forgetSlowest drops the slower half of the readings. It goes by pace and not by count, so that a loop which begins late outlasts the
// timers that have run all day.
func (r *Reads) forgetSlowest() {
	type ranked struct {
		*Reading
		key   readingKey
		worth float64
	}
	all := make([]ranked, 0, len(r.readings))
	for key, reading := range r.readings {
		// A client that is refused backs off, and is a loop at any pace.
		weight := 1.0
		if reading.IsRefused() {
			weight = 100
		}
		span := max(time.Minute, reading.Tally.Last().Sub(reading.Tally.First()))
		all = append(all, ranked{reading, key, weight * float64(reading.Tally.Count()-1) / span.Seconds()})
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.worth, b.worth), a.serial-b.serial) })
	for _, slow := range all[:len(all)/2] {
		delete(r.readings, slow.key)
		if slow.Subject && slow.Tally.Count() >= activity.MinHot && slow.Tally.Run().Level() == activity.Hot {
			r.Forgotten++
		}
	}
}

// Forget drops what happened before a time.
func (r *Reads) Forget(before time.Time) {
	for _, reading := range r.readings {
		reading.Tally.Forget(before)
	}
}

// Repeated returns the readings that have enough reads to be judged, the busiest first. Refused reads need the fewest, MinFailures.
func (r *Reads) Repeated() []*Reading {
	enough := lists.Filter(slices.Collect(maps.Values(r.readings)), func(reading *Reading) bool {
		return reading.Tally.Count() >= activity.MinFailures
	})
	slices.SortFunc(enough, func(a, b *Reading) int {
		return cmp.Or(b.Tally.Count()-a.Tally.Count(), a.Tally.First().Compare(b.Tally.First()), a.serial-b.serial)
	})
	return enough
}

// Granted returns the successful reads that are like a refused one, or nil.
func (r *Reads) Granted(refused *Reading) *Reading {
	granted := *refused.Request
	granted.Code = 0
	return r.readings[keyOf(&granted)]
}

// Sums returns the readings that a recording needs in full, and the number of all other reads.
func (r *Reads) Sums(wanted map[*Reading]bool) (sums []*object.Observation) {
	others := r.Count
	for _, reading := range lists.Filter(r.Repeated(), func(reading *Reading) bool { return wanted[reading] }) {
		spans := lists.Map(reading.Tally.Spans(), func(span activity.Span) object.Span { return object.Span(span) })
		sums = append(sums, &object.Observation{Reads: &object.Reads{Request: reading.Request, Spans: spans}, Related: !reading.Subject})
		if reading.Subject {
			others -= reading.Tally.Count()
		}
	}
	if others > 0 {
		sums = append(sums, &object.Observation{Reads: &object.Reads{Others: others}})
	}
	return sums
}
