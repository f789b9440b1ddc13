// Package classify says once, for all rules, what kind of movement each changing field shows.
package classify

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/graph"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// Class is a kind of movement. The classes exclude each other.
type Class int

const (
	// Healthy is noise, ordinary work, or too little to tell.
	Healthy Class = iota
	// Mirror only repeats what another field shows.
	Mirror
	// Fight has writers that take turns.
	Fight
	// Oscillation returns to the same values, with at most one known writer.
	Oscillation
	// Churn gets ever-new values.
	Churn
)

// Field is a series of changes with its class.
type Field struct {
	*history.Series
	Class Class
	// Signal has the steps that are no healthy noise, and Noise the rest.
	Signal, Noise []history.Step
	// Loop has the steps that make it a fight, an oscillation or churn.
	Loop []history.Step
	// Sides are the writers that take turns, whatever the class.
	Sides []*history.Writer
	// Overruled is set for a fight that only an autoscaler's bounds show.
	Overruled *Overruled
	Work      Work

	// noiseKind says what its noise is.
	noiseKind string
}

// Classifier classes each track when it is first asked for.
type Classifier struct {
	graph  *graph.Graph
	fields map[*history.Track][]*Field
}

// New returns a Classifier for the tracks of a graph.
func New(g *graph.Graph) *Classifier {
	return &Classifier{graph: g, fields: map[*history.Track][]*Field{}}
}

// Fields lists the fields of an object that changed, by path.
func (c *Classifier) Fields(track *history.Track) []*Field {
	if classed, known := c.fields[track]; known {
		return classed
	}
	var classed []*Field
	for _, series := range track.Series() {
		classed = append(classed, c.describe(track, series))
	}
	excuse(classed)
	for _, field := range classed {
		field.Class, field.Loop = classOf(track, field)
	}
	if classed != nil {
		c.fields[track] = classed
	}
	return classed
}

// Of lists the fields of one class.
func (c *Classifier) Of(class Class, track *history.Track) []*Field {
	return lists.Filter(c.Fields(track), func(field *Field) bool { return field.Class == class })
}

func (c *Classifier) separateNoise(track *history.Track, field *Field) {
	kinds := lists.Map(field.Steps, func(step history.Step) string {
		return noiseKind(change{c.graph, track, track.Last(), field.Path, step})
	})
	// Most fields are all one or the other, and need no copy of their steps.
	switch lists.Count(kinds, func(kind string) bool { return kind != "" }) {
	case 0:
		field.Signal = slices.Clip(field.Steps)
		return
	case len(kinds):
		field.Noise, field.noiseKind = slices.Clip(field.Steps), lists.Last(kinds)
		return
	}
	for i, step := range field.Steps {
		if kinds[i] == "" {
			field.Signal = append(field.Signal, step)
		} else {
			field.Noise, field.noiseKind = append(field.Noise, step), kinds[i]
		}
	}
}

func (c *Classifier) describe(track *history.Track, series *history.Series) *Field {
	field := &Field{Series: series, Sides: sidesOf(series)}
	c.separateNoise(track, field)
	if field.Sides == nil {
		field.Overruled = c.overruled(track, series)
	}
	if field.Sides == nil && field.Overruled == nil {
		field.Work = c.workOf(track, series)
	}
	return field
}

func classOf(track *history.Track, field *Field) (Class, []history.Step) {
	switch {
	case mirrorsOthers(track, field.Series):
		return Mirror, nil
	case field.Sides != nil && tools.IsProtocol(track.Last(), field.Path, field.Sides):
		return Healthy, nil
	case field.Sides != nil || field.Overruled != nil:
		// Noise excuses no fight.
		return Fight, field.Steps
	}
	if steps := oscillation(field); steps != nil {
		return Oscillation, steps
	}
	if steps := churn(track, field); steps != nil {
		return Churn, steps
	}
	return Healthy, nil
}

// mirrorsOthers covers the last-applied annotation, a list in which one item comes and goes,
// and the details of a condition whose status flips.
func mirrorsOthers(track *history.Track, series *history.Series) bool {
	path := series.Path
	if path.Is("metadata", "annotations", object.LastApplied) {
		return len(track.Series()) > 1
	}
	if mostly(series.Steps, func(s history.Step) bool { return s.Membership }) {
		return slices.ContainsFunc(track.Series(), func(item *history.Series) bool {
			isItem := len(item.Path) == len(path)+1 && item.Path.Within(path)
			return isItem && item.Total >= min(FightTurns, series.Total-1)
		})
	}
	if _, condition := path.Condition(); condition != nil && !path.IsConditionStatus() {
		status := track.Field(condition.Child("status"))
		return status != nil && 2*status.Total >= series.Total
	}
	return false
}

func mostly(steps []history.Step, matches func(history.Step) bool) bool {
	return 2*lists.Count(steps, matches) > len(steps)
}

// mostRepeats returns how often the commonest value is entered.
func mostRepeats(steps []history.Step) (most int) {
	counts := map[uint64]int{}
	for _, step := range steps {
		counts[step.Sum]++
		most = max(most, counts[step.Sum])
	}
	return most
}
