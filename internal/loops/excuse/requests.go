package excuse

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file has the excuses that go by who sends the requests and how they end, and not by a field.
//
// An excuse is a healthy reason for requests that repeat. Its requests function reports whether it fits one writer's requests to an
// object. It no longer holds if they keep coming faster than its Ceiling, but as many as its allowance are excused at any pace.

// byHand is a person or a script at work. A field that such edits keep rewriting is still a finding of its own.
var byHand = &Excuse{
	Name:    "edits with a command-line tool",
	Ceiling: activity.HotPace,
	requests: func(_ Subject, a *history.Activity) bool {
		isEdit := a.Outcome == activity.Changed || a.Outcome == activity.Unknown || a.Outcome == activity.Deleted
		return isEdit && a.Writer != nil && tools.IsByHand(a.Writer.Manager, a.Writer.Subresource)
	},
}

// Each run of the Helm CLI creates a release record, and then writes each object once, whether or not that object changes. It
// also deletes each hook before it creates it. Upgrades that change nothing at all are found by their records.
// A controller that embeds Helm has another name, and is not covered.
var helmRuns = &Excuse{
	Name:    "separate runs of the helm command",
	Ceiling: 2 * time.Second,
	requests: func(s Subject, a *history.Activity) bool {
		isHelm := a.Writer != nil && strings.EqualFold(a.Writer.Manager, tools.HelmManager)
		findsNoHook := a.Refusal != nil && a.Refusal.Verb == object.VerbDelete && a.Refusal.Code == http.StatusNotFound
		isOfEachRun := a.Outcome == activity.Unknown || a.Outcome == activity.StoredNothing || findsNoHook
		if !isHelm || !isOfEachRun {
			return false
		}
		records := helmRecordsBy(s, a.Writer.User)
		// Helm deletes all but the last ten records, and deleted objects are forgotten in time. So older writes cannot be judged.
		writes := lists.Filter(a.Recent, func(write history.Moment) bool {
			return slices.ContainsFunc(records, func(record history.Moment) bool { return !record.At.After(write.At) })
		})
		if len(writes) < 2 {
			return false
		}
		// A new release record must lie between each write and the one before it, which is writes[i].
		for i, write := range writes[1:] {
			isBetween := func(record history.Moment) bool { return record.At.After(writes[i].At) && !record.At.After(write.At) }
			if !slices.ContainsFunc(records, isBetween) {
				return false
			}
		}
		return true
	},
}

// AreHelmRuns is the same excuse for writes that the server has only counted, and whose single times are unknown. It reports whether
// the helm command writes an object, and has created about one release record for each of the writes.
func AreHelmRuns(s Subject, count int, counted object.Counts) bool {
	isHelms := func(entry object.Entry) bool { return entry.Manager == tools.HelmManager }
	if !slices.ContainsFunc(s.object().ManagedFields, isHelms) || counted.Span() < time.Duration(count)*helmRuns.Ceiling {
		return false
	}
	records := lists.Count(s.Graph.In(s.Track.Ref.Namespace), func(track *history.Track) bool {
		return tools.HasHelmRecordName(track.Ref) && len(track.Incarnations) > 0 && !lists.Last(track.Incarnations).At.Before(counted.Since)
	})
	// The count is an estimate, so half as many records are enough.
	return 2*records >= count
}

// helmRecordsBy returns when a user created release records in an object's namespace, or anywhere if the object has none.
func helmRecordsBy(s Subject, user string) (created []history.Moment) {
	tracks := s.Graph.Tracks
	if namespace := s.Track.Ref.Namespace; namespace != "" {
		tracks = s.Graph.In(namespace)
	}
	for _, track := range tracks {
		if !tools.HasHelmRecordName(track.Ref) {
			continue
		}
		for _, a := range track.Activities(activity.Created) {
			if a.Writer != nil && a.Writer.User == user {
				created = append(created, a.Recent...)
			}
		}
	}
	return created
}

// A client that writes from its cache loses some races, and wins the next try.
var retriedConflict = &Excuse{
	Name:      "conflicts that succeed on a retry",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	requests: func(_ Subject, a *history.Activity) bool {
		// client-go's retry on a conflict gives up after five tries.
		const tries = 5
		// The conflict of a create means that the object already exists, which no retry changes.
		if a.Refusal == nil || a.Refusal.Code != http.StatusConflict || a.Refusal.Verb == "create" {
			return false
		}
		run := a.Run()
		// Either one success ended a short series of conflicts, or there are no more conflicts than retries would cause. The one added
		// to Successes allows for a retry that is still going on.
		gotPastAtOnce := a.Successes == 1 && a.GotThrough.After(run.Last) && run.Span() < time.Minute
		return gotPastAtOnce || (a.Successes > 0 && a.Tally.Count() <= (tries-1)*(a.Successes+1))
	},
}

var lostElection = &Excuse{
	Name:     "conflicts during leader election",
	Ceiling:  twiceASecond,
	requests: func(s Subject, a *history.Activity) bool { return a.Refusal != nil && IsElection(s.Track, a.Refusal) },
}

const leaderAnnotation = "control-plane.alpha.kubernetes.io/leader"

// IsElection reports whether a refusal is a candidate's lost race for a leader lock.
func IsElection(track *history.Track, refusal *object.Refusal) bool {
	isLease := track.Ref.Group() == "coordination.k8s.io"
	holdsLock := track.WasRead() && track.Last().Annotation(leaderAnnotation) != ""
	claimsLock := strings.Contains(refusal.Request, `"`+leaderAnnotation+`"`)
	return (isLease || holdsLock || claimsLock) && refusal.Code == http.StatusConflict
}

// A drain waits until the replacement of the last pod is ready, and asks every five seconds.
var waitingDrain = &Excuse{
	Name:    "a drain that waits for a disruption budget",
	Ceiling: twiceASecond,
	requests: func(_ Subject, a *history.Activity) bool {
		const maxWait = 4 * time.Minute
		// The server answers 429 to an eviction that a budget does not allow yet.
		if a.Refusal == nil || a.Refusal.Code != http.StatusTooManyRequests {
			return false
		}
		// Successes counts the requests that got through after such a refusal.
		return a.Successes > 0 || a.Run().Span() < maxWait
	},
}

// Kubernetes' own controllers write once or twice for each pod that comes or goes. Some of those writes change nothing.
var builtInWork = &Excuse{
	Name:      "the work of a built-in controller",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	requests: func(s Subject, a *history.Activity) bool {
		if a.Writer == nil || !tools.IsBuiltInController(a.Writer.Manager) {
			return false
		}
		switch a.Outcome {
		case activity.Unknown:
			return true
		case activity.Created:
			// These are creates with generateName, whose names the log does not show. Each makes a different object.
			return object.IsUnnamed(s.Track.Ref)
		case activity.StoredNothing:
			return a.Tally.Count() <= 2*s.Track.Count(activity.Changed, activity.Unknown)
		default:
			return false
		}
	},
}
