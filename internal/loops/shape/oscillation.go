package shape

import (
	"cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

const (
	// Returns is how often a field must be set to the same value to oscillate. A change and its rollback do that only twice.
	Returns = 3
	// Reorders is how often a list must be reordered to count as shuffled. A person who sorts it and then undoes that stays below
	// this.
	Reorders = 4
)

// IsShuffle reports whether the steps mostly put the same content into another order.
func IsShuffle(steps []history.Step) bool {
	reorders := func(s history.Step) bool { return s.Reordered }
	return lists.Count(steps, reorders) >= Reorders && mostly(steps, reorders)
}

// oscillation returns the steps in which a field keeps returning to the same values, or nil.
func oscillation(field *ChangingField) []history.Step {
	// No oscillation has fewer steps than a shuffle needs. A condition that flips has a rule of its own.
	if len(field.Steps) < Reorders || field.Path.IsConditionStatus() {
		return nil
	}
	// Signal has the steps without an excuse. repeats is how often they set the commonest value.
	steps := withoutCorrections(field.Signal)
	repeats := mostRepeats(steps)
	switch {
	case IsShuffle(steps):
		return steps
	case repeats < Returns:
		return nil
	case repeats == len(steps):
		// The writer always sets the same value, so it is undoing changes that were filtered out, such as an autoscaler's.
		return nil
	// Most values are new, so this is churn. That does not apply to the keys of a list (Membership), which churn leaves out.
	case IsEverNew(steps) && !steps[0].Membership:
		return nil
	case isRollingBack(field.Path, steps):
		return nil
	}
	return steps
}

// isRollingBack reports whether a pod template returns to earlier values less often than it gets new ones.
func isRollingBack(path fields.Path, steps []history.Step) bool {
	allSet := lists.All(steps, func(step history.Step) bool { return step.To != "" && !step.Membership })
	return path.Under("spec", "template") && allSet && history.IsMostlyNew(steps)
}

// withoutCorrections drops each change that directly follows another writer's. Such a change is a correction, and not an oscillation.
func withoutCorrections(steps []history.Step) (alone []history.Step) {
	var previous *history.Writer
	for _, step := range steps {
		if step.Writer == nil || previous == nil || previous.Same(step.Writer) {
			alone = append(alone, step)
		}
		previous = cmp.Or(step.Writer, previous)
	}
	return alone
}
