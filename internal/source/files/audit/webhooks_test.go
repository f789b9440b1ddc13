package audit

import (
	"slices"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

func TestAWebhooksPatchGivesItsFieldsAndNoValue(t *testing.T) {
	annotations := value.Encode(map[string]string{
		"mutation.webhook.admission.k8s.io/round_0_index_0": `{"webhook":"a.example.com","mutated":true}`,
		"patch.webhook.admission.k8s.io/round_0_index_0": `{"webhook":"a.example.com",` +
			`"patch":[{"op":"add","path":"/data/key","value":"hunter2"},{"op":"remove","path":"/spec/replicas"}]}`,
	})
	want := []object.Mutation{{Webhook: "a.example.com", Pointer: "/data/key"}, {Webhook: "a.example.com", Pointer: "/spec/replicas"}}
	if got := mutationsIn(annotations); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
