package remedy

import (
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestADeleteNeverGoesToTheCurrentNamespaceByChance(t *testing.T) {
	for namespace, want := range map[string]string{"shop": "-n shop", "": "-n '<namespace of the object>'"} {
		job := report.ObjectRef{APIVersion: "batch/v1", Kind: "Job", Namespace: namespace, Name: "a"}
		if got := (Kubectl{}).Recreate(job, fields.Of("spec", "template")).Command; !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
