package predict

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

func TestAnEmbeddedSecretIsNotTakenForUnrepairedDrift(t *testing.T) {
	const start = `{apiVersion: example.com/v1, kind: Policy, metadata: {name: a`
	const secret = `template: {apiVersion: v1, kind: Secret, stringData: {password: correct-horse-7}}`
	const owners = `, managedFields: [{manager: helm, operation: Update, fieldsV1: {"f:spec": {"f:template": {}}}},
{manager: kubectl-edit, operation: Update, fieldsV1: {"f:spec": {"f:size": {}}}}]`
	manifest := fromYAML(t, start+"}, spec: {size: 1, "+secret+"}}")
	live := fromYAML(t, start+owners+"}, spec: {size: 2, "+secret+"}}")
	repaired := fromYAML(t, start+owners+"}, spec: {size: 1, "+secret+"}}")
	options := Options{Schemas: &schema.Catalog{}, FieldManager: "helm", Previous: &Revision{Manifest: manifest}, AlwaysDryRun: true}
	options.DryRun = func(_ types.PatchType, patch []byte, _ string) (*object.Object, error) {
		if string(patch) == `{"spec":{"size":1}}` {
			return repaired, nil
		}
		return live, nil
	}
	prediction, err := Apply(manifest, live, options)
	if err != nil {
		t.Fatal(err)
	}
	if left := prediction.Unrepaired; len(left) != 1 || !left[0].Path.Is("spec", "size") {
		t.Errorf("got %+v", left)
	}
}
