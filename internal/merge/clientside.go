package merge

import (
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// ThreeWay is the patch that kubectl apply would send, made by the libraries that kubectl uses.
// It differs from a server-side apply in more than removals: it merges atomic maps, replaces a
// custom resource's lists, and deletes a dropped map along with what others put there.
type ThreeWay struct {
	Type  types.PatchType
	Patch []byte
	// After is what the patch would store.
	After *object.Object
}

// ClientSideApply returns false if the libraries cannot handle the object.
func (a Applier) ClientSideApply(t schema.Type, desired, live *object.Object) (ThreeWay, bool) {
	if a.Method != ClientSide {
		return ThreeWay{}, false
	}
	original, _ := t.Check(a.previous(desired, live).JSON, live.JSON)
	current, _ := t.Check(live.JSON, live.JSON)
	// The annotation is always in kubectl's manifest, which keeps it from deleting all annotations.
	modified := lastAppliedPath.Set(desired.JSON, lastAppliedPath.In(live.JSON))
	for _, annotation := range value.Members(desired.Annotations) {
		if annotation.JSON == "null" {
			// kubectl sends "" for it, or in older releases nothing; either way it deletes none.
			modified = fields.Of("metadata", "annotations", annotation.Name).Set(modified, plain.Pick(value.Field(live.Annotations, annotation.Name) == "", "", `""`))
		}
	}
	if annotations := fields.Of("metadata", "annotations"); annotations.In(original) == "" {
		original = annotations.Set(original, "{}")
	}
	result, patched := ThreeWay{Type: types.MergePatchType}, []byte(nil)
	typed, err := scheme.Scheme.New(live.GroupVersionKind())
	if err == nil {
		result.Type = types.StrategicMergePatchType
		keys, _ := strategicpatch.NewPatchMetaFromStruct(typed) // the scheme has only structs
		if result.Patch, err = strategicpatch.CreateThreeWayMergePatch([]byte(original), []byte(modified), []byte(current), keys, true); err == nil {
			patched, err = strategicpatch.StrategicMergePatch([]byte(current), result.Patch, typed)
		}
	} else if result.Patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(original), []byte(modified), []byte(current)); err == nil {
		patched, err = jsonpatch.MergePatch([]byte(current), result.Patch)
	}
	if err != nil {
		return ThreeWay{}, false
	}
	result.After = Stored(t, Edit(live, string(patched)), live)
	return result, true
}

// previous returns a client-side applier's last manifest, in the form of the desired one.
func (a Applier) previous(desired, live *object.Object) *object.Object {
	return Desired(LastApplied(live), desired.Namespace, desired.Get("status").Exists() || a.AppliesStatus(live))
}
