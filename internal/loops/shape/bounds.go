package shape

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Overruled is a replica count that keeps leaving the bounds of its only autoscaler, which proves a second writer.
type Overruled struct {
	Autoscaler report.ObjectRef
	Min, Max   int64
	// ForbidsZero means that the autoscaler scales up again from zero, and never goes there itself.
	ForbidsZero bool
}

// Outside reports whether a step sets a count that the autoscaler cannot have chosen. Zero mostly does not count, because it only
// switches a HorizontalPodAutoscaler off.
func (o *Overruled) Outside(step history.Step) bool {
	count := gjson.Parse(step.To).Int()
	if count == 0 {
		return o.ForbidsZero
	}
	return count < o.Min || count > o.Max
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
	// An owner whose settings have changed may have allowed zero at the time.
	if owner := c.graph.Owner(autoscalers[0]); owner != nil && owner.Exists() && !changesBeyondStatus(owner) {
		if o.ForbidsZero = tools.KeepsAboveZero(owner.Last()); o.ForbidsZero {
			o.Autoscaler = owner.Ref
		}
	}
	// Each stretch of steps outside the bounds, or inside them, is one writer's turn.
	if len(lists.Runs(series.Steps, o.Outside)) < FightTurns {
		return nil
	}
	return o
}

func changesBeyondStatus(track *history.Track) bool {
	return slices.ContainsFunc(track.Series(), func(series *history.Series) bool {
		return series.Path.Under("spec") || series.Path.Under("metadata", "annotations")
	})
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
