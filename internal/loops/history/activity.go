package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// maxActivities bounds the pairs of writer and outcome that are counted for one object.
const maxActivities = 64

// Activity is what one writer did to one object, with one outcome.
type Activity struct {
	// Writer is nil where the data does not show one.
	Writer  *Writer
	Outcome activity.Outcome
	Tally   activity.Tally
	// program is from the user agent of the latest audited request.
	program string
	// Recent has the times of the latest occurrences.
	Recent []Moment
	// Request is the latest request that stored nothing, or whose result is unknown. For writes that store something, it is set
	// once they repeat.
	Request *object.Write
	// Refusal is the latest refusal. Each verb and code has an Activity of its own.
	Refusal *object.Refusal
	// Successes counts the retries that succeeded after the first refusal. GotThrough is the time of the last one.
	Successes  int
	GotThrough time.Time
}

// Run returns its latest run.
func (a *Activity) Run() activity.Run { return timedBy(a.Tally.Run(), a.Recent) }

// IsFrom reports whether an audit log shows that one program sent these requests as one user. Several programs can share a user.
// Some exports have no user agents, so an empty program matches any.
func (a *Activity) IsFrom(user, program string) bool {
	return a.Writer != nil && a.Writer.User == user && (program == "" || program == cmp.Or(a.program, a.Writer.Manager))
}

// Activities returns what was done to the object with one of these outcomes, or with any. The busiest comes first.
func (t *Track) Activities(outcomes ...activity.Outcome) []*Activity {
	found := lists.Filter(t.activities, func(a *Activity) bool { return len(outcomes) == 0 || slices.Contains(outcomes, a.Outcome) })
	slices.SortStableFunc(found, busierFirst)
	return found
}

// WasWritten reports whether the object has any activity.
func (t *Track) WasWritten() bool { return len(t.activities) > 0 }

// Count sums the activities of some outcomes.
func (t *Track) Count(outcomes ...activity.Outcome) (count int) {
	for _, a := range t.activities {
		if slices.Contains(outcomes, a.Outcome) {
			count += a.Tally.Count()
		}
	}
	return count
}

// HasVersionsOfUnknown reports whether the writes with the outcome Unknown are in the data twice: as audited requests without a
// response, and as versions from a watch. It assumes so if there are more than half as many versions as such requests. A version has
// the outcome Changed or, if no field differs in it, Invisible.
func (t *Track) HasVersionsOfUnknown() bool {
	unknown := t.Activities(activity.Unknown)
	versions := 0
	for _, a := range t.Activities(activity.Changed, activity.Invisible) {
		// The versions of another audited user show nothing about these requests.
		mayBeTheirs := a.Writer == nil || a.Writer.User == "" ||
			slices.ContainsFunc(unknown, func(other *Activity) bool { return other.Writer.User == a.Writer.User })
		if mayBeTheirs {
			versions += a.Tally.Count()
		}
	}
	return 2*versions > t.Count(activity.Unknown)
}

func busierFirst(a, b *Activity) int { return cmp.Compare(b.Tally.Count(), a.Tally.Count()) }

// count adds an occurrence to the Activity of its writer and outcome. If there are too many activities, the quieter half is dropped.
func (t *Track) count(entry Occurrence) {
	at := slices.IndexFunc(t.activities, entry.belongsTo)
	if at < 0 {
		if len(t.activities) >= maxActivities {
			slices.SortStableFunc(t.activities, busierFirst)
			t.activities = t.activities[:maxActivities/2]
		}
		at = len(t.activities)
		t.activities = append(t.activities, &Activity{Writer: entry.Writer, Outcome: entry.Outcome})
	}
	counted := t.activities[at]
	counted.Tally.Add(entry.At)
	counted.Recent = push(counted.Recent, entry.Moment)
	counted.Refusal = entry.Refusal
	if write := entry.Write; write != nil && write.User != "" {
		counted.program = value.Intern(cmp.Or(write.Program, write.Manager))
	}
	// A body is large, so that of a write which stored something is kept only once such writes repeat.
	// What a webhook does to each creation matters after fewer.
	isMutatedAgain := entry.Outcome == activity.Created && counted.Tally.Count() > 1 && entry.Write != nil && entry.Write.Mutations != nil
	if entry.After == nil || counted.Tally.Count() >= activity.MinRepeats || isMutatedAgain {
		counted.Request = entry.Write
	}
}

func (e Occurrence) belongsTo(a *Activity) bool {
	if a.Outcome != e.Outcome || a.Writer != e.Writer {
		return false
	}
	return e.Refusal == nil || (a.Refusal.Code == e.Refusal.Code && a.Refusal.Verb == e.Refusal.Verb)
}

// forgetChanges starts the count of versions afresh, for a new object under the old name.
func (t *Track) forgetChanges() {
	t.activities = slices.DeleteFunc(t.activities, func(a *Activity) bool {
		return a.Outcome == activity.Changed || a.Outcome == activity.Invisible
	})
}
