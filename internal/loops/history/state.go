package history

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// maxMessage is what the API allows in a condition.
const maxMessage = 32 << 10

// stateNames are the fields that say which state an object is in. Their reason and message lie beside them.
var stateNames = []string{"status", "phase", "state"}

// explainState notes why a field of status has entered its new value.
func explainState(step *Step, path fields.Path, after *object.Object) {
	if !path.Under("status") || !plain.EndsInWord(path.Last().Name, stateNames...) {
		return
	}
	beside := value.Members(path.Parent().In(after.JSON))
	first := func(names ...string) (text string) {
		for _, name := range names {
			if found := value.Find(beside, name); text == "" && value.IsString(found) {
				text = value.Text(found)
			}
		}
		return text
	}
	reason, message := first("reason", "failureReason"), first("message", "error", "lastError", "errorMessage", "failureMessage")
	// A pod's conditions only say that containers are not ready.
	if step.To == `"False"` && after.Is("", "Pod") {
		if trouble, found := after.ContainerTrouble(); found {
			message = trouble.Message
		}
	}
	step.Reason = strings.Clone(reason)
	step.Message = strings.Clone(plain.Shorten(message, maxMessage))
}

// forgetMessages bounds the memory that messages take. Only the latest step into each value keeps its message, and only for the last
// maxStates values.
func (s *Series) forgetMessages() {
	const maxStates = 8
	// kept has the Sum, which identifies the new value, of each step that keeps its message.
	var kept []uint64
	for i, step := range slices.Backward(s.Steps) {
		if step.Message == "" {
			continue
		}
		if len(kept) == maxStates || slices.Contains(kept, step.Sum) {
			s.Steps[i].Message = ""
		} else {
			kept = append(kept, step.Sum)
		}
	}
}
