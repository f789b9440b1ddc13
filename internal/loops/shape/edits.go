package shape

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// Aftermath is how long an edit or an eviction can explain what follows it. Older ones explain nothing.
const Aftermath = 5 * time.Minute

// RealEdits counts the writes that gave an object new content outside metadata and status. It starts counting Aftermath before since.
// A new order, time or hash is not new content, unless the spec asks for it at that interval.
//
// It returns 0 if any such field is in a fight, oscillates or churns.
func (c *Classifier) RealEdits(track *history.Track, since time.Time) int {
	writes := map[int32]bool{}
	for _, field := range c.Fields(track) {
		if field.Path.Under("metadata") || field.Path.Under("status") {
			continue
		}
		if field.Class != Shapeless && field.Class != Mirror {
			return 0
		}
		for _, step := range field.Steps {
			isStampOrOrder := step.Reordered || value.IsTime(step.To) || value.IsHash(step.To)
			isOnSpecInterval := field.Excuses.Work == excuse.Timer
			if (!isStampOrOrder || isOnSpecInterval) && since.Sub(step.At) <= Aftermath {
				writes[step.Seq] = true
			}
		}
	}
	return len(writes)
}

// Disturbances counts how often an object's pods were evicted or deleted without having failed. It starts counting Aftermath before
// since.
func (c *Classifier) Disturbances(track *history.Track, since time.Time) (count int) {
	for _, pod := range c.graph.Pods(track) {
		for i, incarnation := range pod.Incarnations {
			ending, ended := incarnation.Ending, true
			var at time.Time
			// An earlier pod of this name ended about when the next one was created.
			if i < len(pod.Incarnations)-1 {
				at = pod.Incarnations[i+1].At
			} else {
				child := childOf(pod)
				ending, ended, at = child.Ending, child.Ended, child.EndedAt
			}
			isOrdinary := !ending.Failed && (ending.Reason == "" || ending.Reason == object.Evicted)
			if ended && isOrdinary && since.Sub(at) <= Aftermath {
				count++
			}
		}
	}
	return count
}
