package verdict

import (
	"fmt"
	"strings"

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

// aboutController returns the sentences that a headline gains from a controller that is down, or whose name tells the reader nothing.
func aboutController(f report.Finding) (sentences string) {
	// The name of a field manager is mostly that of a binary, such as "manager", "app" or "v5". A longer one is rarely so general.
	const maxVagueName = len("controller")
	known := f.Controller.Known()
	for _, p := range known {
		isOnlyOne := lists.Count(known, func(other report.Program) bool { return other.Manager == p.Manager }) == 1
		_, name, isWorkload := strings.Cut(p.Workload, "/")
		isVague := p.Manager != "" && len(p.Manager) <= maxVagueName && name != p.Manager
		if isOnlyOne && isWorkload && isVague && strings.Contains(f.Message, p.Manager) {
			sentences += fmt.Sprintf(" The writer %q is %s in %s.", p.Manager, p.Workload, p.Namespace)
		}
	}
	if state := ControllerDown(f); state != "" {
		sentences += " The controller is " + state + "."
	}
	return sentences
}
