package shape

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Overruled is a replica count that keeps leaving the bounds of its only autoscaler, which proves a second writer.
type Overruled struct {
	Autoscaler report.ObjectRef
	Min, Max   int64
}

// Outside reports whether a step sets a count that the autoscaler cannot have chosen. Zero does not count, because it only
// switches the autoscaler off.
func (o *Overruled) Outside(step history.Step) bool {
	count := gjson.Parse(step.To).Int()
	return count > 0 && (count < o.Min || count > o.Max)
}

// overruled returns nil unless the count is set outside the bounds, and put back, again and again.
func (c *Classifier) overruled(track *history.Track, series *history.Series) *Overruled {
	autoscalers := c.graph.Autoscalers(track)
	if !series.Path.Is("spec", "replicas") || len(autoscalers) != 1 {
		return nil
	}
	o := &Overruled{
		Autoscaler: autoscalers[0].Ref,
		Min:        slices.Min(boundsSeen(autoscalers[0], "minReplicas")),
		Max:        slices.Max(boundsSeen(autoscalers[0], "maxReplicas")),
	}
	// Each stretch of steps outside the bounds, or inside them, is one writer's turn.
	if len(lists.Runs(series.Steps, o.Outside)) < FightTurns {
		return nil
	}
	return o
}

// boundsSeen returns every value that a bound has had, since any of them may have held at the time.
func boundsSeen(autoscaler *history.Track, name string) []int64 {
	seen := []int64{autoscaler.Last().Get("spec." + name).Int()}
	if series := autoscaler.Field(fields.Of("spec", name)); series != nil {
		for _, step := range series.Steps {
			seen = append(seen, gjson.Parse(step.From).Int())
		}
	}
	return seen
}
