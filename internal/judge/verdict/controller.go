package verdict

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// ControllerDown returns a state such as "scaled to zero" if all pods and workloads that are proven to be behind a finding are down.
// It returns "" otherwise.
func ControllerDown(f report.Finding) string {
	// With several managers, none is "the controller". And how a controller is today does not explain a loop that is over.
	if len(f.Managers) > 1 || f.Evidence.Stopped {
		return ""
	}
	known := f.Controller.Known()
	isDown := func(p report.Program) bool { return p.State.Words() != "" }
	if len(known) == 0 || !lists.All(known, isDown) {
		return ""
	}
	// A headline has room for one state. The finding itself shows that of each program.
	return known[0].State.Words()
}

// aboutController is the sentence that a headline gains from a controller that is down.
func aboutController(f report.Finding) string {
	if state := ControllerDown(f); state != "" {
		return " The controller is " + state + "."
	}
	return ""
}
