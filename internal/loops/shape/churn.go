package shape

import (
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

const (
	// SlowLoop is the longest period that suggests a loop. The history of a quiet type spans weeks, and in that time people
	// repeat their edits too.
	SlowLoop = time.Hour
	// SecretValues is how many different values within secretSpan show that a Secret is regenerated. No rotation is that fast, and
	// each new value locks clients out.
	SecretValues = 3
	secretSpan   = time.Hour
)

// churn returns the steps in which a field keeps getting new values, or nil.
func churn(track *history.Track, field *ChangingField) []history.Step {
	if field.EchoesGeneration() {
		return nil
	}
	// Signal has the steps without an excuse. A Membership step only lists the keys of a list, and sets no value.
	steps := lists.Filter(field.Signal, func(s history.Step) bool { return !s.Membership })
	if IsRegenerated(track.Last(), field.Path, steps) {
		return steps
	}
	if IsEverNew(steps) && history.RunOf(steps).Period <= SlowLoop {
		return steps
	}
	return nil
}

// EchoesGeneration reports whether the field only follows metadata.generation.
func (f *ChangingField) EchoesGeneration() bool {
	return strings.EqualFold(f.Path.Last().Name, "observedGeneration")
}

// IsEverNew reports whether the steps set many different values, and most steps set a new one.
func IsEverNew(steps []history.Step) bool {
	return history.Values(steps) >= activity.MinRepeats && history.IsMostlyNew(steps)
}

// IsRegenerated reports whether a program generates a Secret's value again faster than any rotation would.
func IsRegenerated(o *object.Object, path fields.Path, steps []history.Step) bool {
	if !redact.IsSecret(o) || !path.Under("data") {
		return false
	}
	byProgram := lists.Filter(steps, func(step history.Step) bool {
		return step.Writer == nil || tools.ManagerOf(step.Writer.Manager, "").Role != tools.Hand
	})
	return history.Values(history.Densest(byProgram, secretSpan)) >= SecretValues
}
