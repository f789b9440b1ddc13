// Package shape classifies the changes to each field, and finds the activity that has no excuse. All rules share its results.
// An excuse is a healthy reason for writes to repeat, such as a heartbeat. A track is the history of one object, a series that of one
// field, and a step is one change to the field.
package shape

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// Class is a pattern of changes to a field. A field has exactly one.
type Class int

const (
	// Shapeless fits none of the others. That does not make it healthy: what has no excuse still counts as activity.
	Shapeless Class = iota
	// Mirror only repeats what another field shows.
	Mirror
	// Fight has writers that take turns.
	Fight
	// Oscillation returns to the same values, with at most one known writer.
	Oscillation
	// Churn keeps getting new values.
	Churn
)

// ChangingField is a series of changes with its class.
type ChangingField struct {
	*history.Series
	Class Class
	// Signal has the steps that have no excuse, and Noise the rest.
	Signal, Noise []history.Step
	// Loop has the steps that make it a fight, an oscillation or churn.
	Loop []history.Step
	// Sides are the writers that take turns, whatever the class.
	Sides []*history.Writer
	// Overruled is set for a fight that only an autoscaler's bounds show.
	Overruled *Overruled
	Excuses   excuse.FieldExcuses
	// OnMany marks churn that is proven by the same field of many other objects.
	OnMany bool
}

// Classifier classifies each track when a rule first asks for it.
type Classifier struct {
	graph   *family.Graph
	excuses excuse.List
	now     time.Time
	timers  excuse.Timers
	fields  map[*history.Track][]*ChangingField
	// activities caches the results, because several rules and the coverage ask for the same ones.
	activities map[*history.Activity]*JudgedActivity
	// stamped counts the objects on which a field only gets new times. It is nil until it is needed.
	stamped map[fieldOfKind]stampCount
}

// New returns a Classifier for the tracks of a graph. now is the newest time in the data.
func New(g *family.Graph, excuses excuse.List, now time.Time) *Classifier {
	return &Classifier{
		graph:      g,
		excuses:    excuses,
		now:        now,
		timers:     excuse.Timers{},
		fields:     map[*history.Track][]*ChangingField{},
		activities: map[*history.Activity]*JudgedActivity{},
	}
}

// Subject returns an object as the excuses take it.
func (c *Classifier) Subject(track *history.Track) excuse.Subject {
	return excuse.Subject{Graph: c.graph, Track: track, Now: c.now, Timers: c.timers}
}

// Fields lists the fields of an object that changed, by path.
func (c *Classifier) Fields(track *history.Track) []*ChangingField {
	if classed, known := c.fields[track]; known {
		return classed
	}
	all := track.Series()
	if len(all) == 0 {
		return nil
	}
	classed := lists.Map(all, func(series *history.Series) *ChangingField {
		field := &ChangingField{Series: series, Sides: sidesOf(series)}
		// Writers that take turns by design still fight if one of them keeps leaving the autoscaler's bounds.
		if field.Sides == nil || tools.IsProtocol(track.Last(), series.Path, field.Sides) {
			field.Overruled = c.overruled(track, series)
		}
		return field
	})
	sides := lists.Map(classed, func(field *ChangingField) []*history.Writer {
		if field.Overruled != nil {
			// The autoscaler's bounds prove a second writer. The excuses must treat the field as one on which writers take turns.
			return []*history.Writer{Unnamed}
		}
		return field.Sides
	})
	for i, excuses := range c.excuses.Fields(c.Subject(track), all, sides) {
		field := classed[i]
		field.Excuses = excuses
		field.separateNoise()
		field.Class, field.Loop = classOf(track, field)
		// Too few changes for churn on one object are still churn if the same field only gets new times on many objects.
		isExcusedAsWhole := field.Excuses.Work != nil
		if field.Class == Shapeless && !isExcusedAsWhole && c.isStampedOnMany(track, field) {
			field.Class, field.Loop, field.OnMany = Churn, field.Signal, true
		}
	}
	c.fields[track] = classed
	return classed
}

// Of lists the fields of one class.
func (c *Classifier) Of(class Class, track *history.Track) []*ChangingField {
	return lists.Filter(c.Fields(track), func(field *ChangingField) bool { return field.Class == class })
}

func (f *ChangingField) separateNoise() {
	// Most fields are all one or the other, and need no copy of their steps.
	switch lists.Count(f.Excuses.Steps, func(e *excuse.Excuse) bool { return e != nil }) {
	case 0:
		f.Signal = slices.Clip(f.Steps)
		return
	case len(f.Steps):
		f.Noise = slices.Clip(f.Steps)
		return
	}
	for i, step := range f.Steps {
		if f.Excuses.Steps[i] == nil {
			f.Signal = append(f.Signal, step)
		} else {
			f.Noise = append(f.Noise, step)
		}
	}
}

// classOf returns a field's class, and the steps for ChangingField.Loop.
func classOf(track *history.Track, field *ChangingField) (Class, []history.Step) {
	switch {
	case mirrorsOthers(track, field.Series):
		return Mirror, nil
	// One excuse covers the field as a whole.
	case field.Excuses.Work != nil:
		return Shapeless, nil
	case field.Sides != nil || field.Overruled != nil:
		// A fight counts even if each single step has an excuse.
		return Fight, field.Steps
	}
	if steps := oscillation(field); steps != nil {
		return Oscillation, steps
	}
	if steps := churn(track, field); steps != nil {
		return Churn, steps
	}
	return Shapeless, nil
}

// mirrorsOthers reports whether a field only repeats what another field shows. There are three cases: the last-applied
// annotation, a list in which one item comes and goes, and the details of a condition whose status flips.
func mirrorsOthers(track *history.Track, series *history.Series) bool {
	path := series.Path
	if path.Is("metadata", "annotations", object.LastApplied) {
		return len(track.Series()) > 1
	}
	itemsComeAndGo := mostly(series.Steps, func(s history.Step) bool { return s.Membership })
	if itemsComeAndGo {
		return slices.ContainsFunc(track.Series(), func(item *history.Series) bool {
			isItem := len(item.Path) == len(path)+1 && item.Path.Within(path)
			// The item has changed often enough to be judged by itself, or accounts for nearly all changes to the list.
			return isItem && item.Total >= min(FightTurns, series.Total-1)
		})
	}
	if _, condition := path.Condition(); condition != nil && !path.IsConditionStatus() {
		status := track.Field(condition.Child("status"))
		// The flips of the status explain at least half of the changes to this detail.
		return status != nil && 2*status.Total >= series.Total
	}
	return false
}

func mostly(steps []history.Step, matches func(history.Step) bool) bool {
	return 2*lists.Count(steps, matches) > len(steps)
}

// mostRepeats returns how often the most common value is set.
func mostRepeats(steps []history.Step) (most int) {
	counts := map[uint64]int{}
	for _, step := range steps {
		counts[step.Sum]++
		most = max(most, counts[step.Sum])
	}
	return most
}
