package shape

import (
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
)

func TestRevisionsThatAnAuditLogLacksAreNoReturns(t *testing.T) {
	for onlyAudited, want := range map[bool]int{false: 10, true: 0} {
		stored := []family.Revision{
			{Object: &object.Object{}, Number: 11, OnlyAudited: onlyAudited},
			{Object: &object.Object{}, Number: 12, OnlyAudited: onlyAudited},
		}
		if got := deducedReturns(&object.Object{}, stored, nil); len(got) != want {
			t.Errorf("only audited is %t: got %d returns, want %d", onlyAudited, len(got), want)
		}
	}
}
