package shape

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

const (
	// FightTurns is how many turns make a fight: three for each of two writers. A handover and its correction take only one or two.
	FightTurns = 6
	// SameValueWrites is how often a writer must set the same value to show that it insists on that value.
	SameValueWrites = 3
)

// Unnamed stands for a writer that is known to exist, but whose name is unknown.
var Unnamed = &history.Writer{User: "an unnamed writer"}

// sidesOf returns the writers that take turns on a field, or nil if none do. Someone who has written it only once is not among them.
//
// Taking turns is not enough for a fight. At least one writer must also keep setting the same value.
func sidesOf(series *history.Series) []*history.Writer {
	if len(series.Steps) < FightTurns {
		return nil
	}
	steps := withUnnamed(series.Steps)
	sides := history.Regulars(steps)
	if turnsOf(sides, steps) < FightTurns {
		return nil
	}
	insists := func(side *history.Writer) bool {
		own := history.By(side, steps)
		repeats := mostRepeats(own)
		// People who pick from a few values repeat some by chance. So with kubectl, one value must make up two thirds of the writes.
		byChance := tools.AreKubectl(sides) && 3*repeats < 2*len(own)
		return repeats >= SameValueWrites && !byChance
	}
	if !slices.ContainsFunc(sides, insists) {
		return nil
	}
	return sides
}

// withUnnamed assigns to Unnamed the steps in which a field's owner lost the field without writing.
func withUnnamed(steps []history.Step) []history.Step {
	// If an applier removes its own field within one second of its last write, its time does not move, and the removal looks
	// like someone else's. So if a known writer ever removes the field, assume no unnamed writer.
	if slices.ContainsFunc(steps, func(s history.Step) bool { return s.To == "" && s.Writer != nil }) {
		return steps
	}
	if !slices.ContainsFunc(steps, func(s history.Step) bool { return s.TakenByOther }) {
		return steps
	}
	return lists.Map(steps, func(step history.Step) history.Step {
		if step.TakenByOther {
			step.Writer = Unnamed
		}
		return step
	})
}

// turnsOf counts the stretches of consecutive steps by one writer. It ignores the steps of writers that are not among sides.
func turnsOf(sides []*history.Writer, steps []history.Step) (turns int) {
	var previous *history.Writer
	for _, step := range steps {
		if slices.Contains(sides, step.Writer) && !step.Writer.Same(previous) {
			turns++
			previous = step.Writer
		}
	}
	return turns
}
