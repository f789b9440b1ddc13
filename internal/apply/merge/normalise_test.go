package merge

import (
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

func TestAnEmptyListStaysOnlyInsideRawJSON(t *testing.T) {
	for _, test := range []struct{ manifest, path, want string }{
		{`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: []}`, "rules", "null"},
		{`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
spec: {versions: [{schema: {openAPIV3Schema: {type: array, default: []}}}]}}`, "spec.versions.0.schema.openAPIV3Schema.default", "[]"},
	} {
		o, err := object.Parse(asJSON(test.manifest))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, o.Kind, Normalise(o).Get(test.path).Raw, test.want)
	}
}
