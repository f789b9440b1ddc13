package history

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// maxPods bounds the pods that are remembered for one object. Each rollout of its controller brings a new one.
const maxPods = 16

// PodAtWork is a pod that an audit log or its own log shows at work on an object.
type PodAtWork struct {
	// Pod is namespace/name, or a bare name.
	Pod string
	// Manager and User are set for audited requests.
	Manager, User string
	// WithKind is set for lines of a log that give the object's kind.
	WithKind bool
}

type podSpan struct {
	PodAtWork
	first, last time.Time
}

// notePod records that a pod worked on the object. At maxPods, it forgets the half that have been silent the longest.
func (t *Track) notePod(pod PodAtWork, at time.Time) {
	if pod.Pod == "" {
		return
	}
	rare := ensure(&t.rare)
	for i := range rare.pods {
		if rare.pods[i].PodAtWork == pod {
			rare.pods[i].last = object.Later(rare.pods[i].last, at)
			return
		}
	}
	if len(rare.pods) >= maxPods {
		slices.SortStableFunc(rare.pods, func(a, b podSpan) int { return b.last.Compare(a.last) })
		rare.pods = rare.pods[:maxPods/2]
	}
	pod.Pod, pod.Manager, pod.User = strings.Clone(pod.Pod), value.Intern(pod.Manager), value.Intern(pod.User)
	rare.pods = append(rare.pods, podSpan{pod, at, at})
}

// PodsAtWork returns the matching pod that worked on the object last, and the pods that work at the same time. It leaves out a
// pod that the latest one has replaced.
func (t *Track) PodsAtWork(matches func(PodAtWork) bool) (pods []PodAtWork) {
	spans := lists.Filter(orEmpty(t.rare).pods, func(span podSpan) bool { return matches(span.PodAtWork) })
	if len(spans) == 0 {
		return nil
	}
	latest := slices.MaxFunc(spans, func(a, b podSpan) int { return a.last.Compare(b.last) })
	halfway := latest.first.Add(latest.last.Sub(latest.first) / 2)
	slices.SortFunc(spans, func(a, b podSpan) int { return strings.Compare(a.Pod, b.Pod) })
	for _, span := range spans {
		// A pod still works if it overlaps the latest pod and was seen within the last minute of that pod's work. It also does if it
		// was seen in the second half of that work.
		hasJustWorked := span.last.After(latest.first) && latest.last.Sub(span.last) < time.Minute
		if hasJustWorked || !span.last.Before(halfway) {
			pods = append(pods, span.PodAtWork)
		}
	}
	return pods
}
