package tools

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
)

// StatusHabit is how a tool treats a status in a manifest.
type StatusHabit struct {
	// Says is a whole sentence, or "" if the tool's behaviour is not known.
	Says string
	// Compares means that the data shows that the tool reports the status as a difference.
	Compares bool
}

// StatusHabitOf returns how the tool behind a field manager treats a status in a manifest.
func StatusHabitOf(field remedy.Target, manager string) StatusHabit {
	if onStatus := ManagerOf(manager, "").OnStatus; onStatus != nil {
		return onStatus(field)
	}
	return StatusHabit{}
}

// always returns an OnStatus for a tool whose behaviour cannot be configured.
func always(says string) func(remedy.Target) StatusHabit {
	return func(remedy.Target) StatusHabit { return StatusHabit{Says: says} }
}
