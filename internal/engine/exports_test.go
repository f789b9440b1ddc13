package engine_test

import (
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/rules"
)

func TestLostBodyIsNotBlamedOnTheAuditLevel(t *testing.T) {
	for isLost, want := range map[bool]int{false: 1, true: 0} {
		e := engine.New(engine.Options{Rules: rules.All()})
		e.Observe(&object.Observation{At: start, Write: &object.Write{Target: limitsRef, Verb: "patch", BodyLost: isLost}})
		if gaps := e.Report().Coverage.Gaps; len(gaps) != want {
			t.Errorf("lost %v: %v", isLost, gaps)
		}
	}
}
