package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// EventSummary sums an object's Events of one reason. Recorders drop and merge Events, so Count is a
// lower bound.
type EventSummary struct {
	// Name is the reason, and Source the component that reports Message.
	Name, Source string
	// Instance is the reportingInstance of its latest Event.
	Instance string
	// About is the kind of the object.
	About   string
	Warning bool
	// Message is the commonest one, counted Repeats times.
	Message        string
	Count, Repeats int
	First, Last    time.Time
	// InSeries means that its latest Event is a series, whose count its recorder stores only now and then.
	InSeries bool
	// Revisions has the revisions, such as Git commits, that a deployment tool names in these Events. Each has the time of its first Event.
	Revisions map[string]time.Time

	counts   map[string]int // by Event, as each is seen again whenever its count rises
	messages map[string]int
	tally    activity.Tally
}

// maxEventsPerReason bounds the maps of an EventSummary for recorders that write every occurrence as a new Event.
const maxEventsPerReason = 512

// Reasons lists the object's Events by reason.
func (t *Track) Reasons() []*EventSummary {
	var reasons []*EventSummary
	for _, name := range slices.Sorted(maps.Keys(t.reasons)) {
		if reason := t.Reason(name); reason != nil {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// Reason returns the Events of one reason, or nil.
func (t *Track) Reason(name string) *EventSummary {
	if reason := t.reasons[name]; reason != nil && reason.Count > 0 {
		return reason
	}
	return nil
}

// addEvent adds an Event to the summary of its reason. It reports whether the Event is new, or its count has risen.
func (t *Track) addEvent(event object.Event) bool {
	if t.reasons == nil {
		t.reasons = map[string]*EventSummary{}
	}
	reason := t.reasons[event.Reason]
	if reason == nil {
		// Some recorders put a name or a number into each reason.
		lists.Prune(t.reasons, maxReasons, func(a, b string) int {
			first, second := t.reasons[a], t.reasons[b]
			return cmp.Or(cmp.Compare(first.Count, second.Count), first.Last.Compare(second.Last), cmp.Compare(a, b))
		})
		reason = &EventSummary{
			Name: event.Reason, About: t.Ref.Kind, First: event.First, counts: map[string]int{}, messages: map[string]int{},
		}
		t.reasons[event.Reason] = reason
	}
	makeRoom(reason.counts)
	makeRoom(reason.messages)
	known := reason.counts[event.ID]
	if event.Count > known {
		rise := event.Count - known
		// The new occurrences came after the last known one or, for an Event that is seen for the first time, since its start.
		since := reason.Last
		if known == 0 {
			since = event.First
		}
		reason.tally.AddSpread(since, event.Last, rise)
		reason.Count += rise
		if event.Combined {
			// A combined Event counts many different messages, and shows only the latest.
			reason.messages[event.Message]++
		} else {
			reason.messages[event.Message] += rise
		}
		reason.counts[event.ID] = event.Count
	}
	reason.addRevision(event)
	if event.First.Before(reason.First) {
		reason.First = event.First
	}
	if !event.Last.Before(reason.Last) {
		reason.Last = event.Last
		reason.InSeries = event.InSeries
		reason.Instance = event.Instance
	}
	if repeats := reason.messages[event.Message]; repeats >= reason.Repeats {
		reason.Repeats = repeats
		reason.Message = event.Message
		reason.Source = event.Source
		reason.Warning = event.Warning
	}
	return event.Count > known
}

func (r *EventSummary) addRevision(event object.Event) {
	if _, known := r.Revisions[event.Revision]; known || event.Revision == "" || len(r.Revisions) >= maxEventsPerReason {
		return
	}
	if r.Revisions == nil {
		r.Revisions = map[string]time.Time{}
	}
	r.Revisions[event.Revision] = event.First
}

// makeRoom drops the lower half of the counts, once there are too many.
func makeRoom(counts map[string]int) {
	lists.Prune(counts, maxEventsPerReason, func(a, b string) int { return cmp.Or(cmp.Compare(counts[a], counts[b]), cmp.Compare(a, b)) })
}

// forget drops the occurrences before a time, and those that may be before it.
func (r *EventSummary) forget(before time.Time) {
	if !r.First.Before(before) {
		return
	}
	r.tally.Forget(before)
	r.Count, r.First = r.tally.Count(), cmp.Or(r.tally.First(), r.Last)
	r.Repeats = min(r.Repeats, r.Count)
}

// MessagesCounted returns the messages that came at least so many times, the commonest first.
func (r *EventSummary) MessagesCounted(least int) []string {
	often := lists.Filter(slices.Sorted(maps.Keys(r.messages)), func(message string) bool { return r.messages[message] >= least })
	slices.SortStableFunc(often, func(a, b string) int { return r.messages[b] - r.messages[a] })
	return often
}
