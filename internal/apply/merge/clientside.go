package merge

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/builtin"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// ThreeWay is the patch that kubectl apply or a client-side Helm would send, made by the libraries that they use.
// It differs from a server-side apply in more than removals: it merges atomic maps, replaces a
// custom resource's lists, and deletes a dropped map along with what others put there.
type ThreeWay struct {
	Type  types.PatchType
	Patch []byte
	// After is what the patch would store.
	After *object.Object
}

// ClientSideApply computes the patch of a client-side apply. It returns false for another method, or if the libraries cannot
// make the patch.
func (a Applier) ClientSideApply(t schema.Type, desired, live *object.Object) (ThreeWay, bool) {
	if a.Method != ClientSide {
		return ThreeWay{}, false
	}
	inputs := a.patchInputs(desired, live)

	var result ThreeWay
	var patched []byte
	var err error
	// Only a built-in kind has the Go type that a strategic merge patch needs. For others, Helm and kubectl make different merge patches.
	switch typed := builtin.New(live.GroupVersionKind()); {
	case typed != nil:
		result.Type = types.StrategicMergePatchType
		result.Patch, patched, err = inputs.strategicMerge(typed)
	case a.Helm:
		result.Type = types.MergePatchType
		result.Patch, patched, err = inputs.twoWayMerge()
	default:
		result.Type = types.MergePatchType
		result.Patch, patched, err = inputs.jsonMerge()
	}
	if err != nil {
		return ThreeWay{}, false
	}
	result.After = Stored(t, Edit(live, string(patched)), live)
	return result, true
}

// PatchesTwoWay reports whether the applier makes its patch from two manifests alone, and so leaves drift as it is.
// Client-side Helm does for every type that is not compiled into it.
func (a Applier) PatchesTwoWay(live *object.Object) bool {
	return a.Helm && a.Method != ServerSide && !builtin.HasKind(live.GroupVersionKind())
}

// KeepsLastApplied reports whether the applier's last manifest is in the annotation.
func (a Applier) KeepsLastApplied(live *object.Object) bool {
	return a.Method == ClientSide && !a.Helm && live.Annotation(object.LastApplied) != ""
}

// patchInputs returns the three objects from which the patch is made. It does not merge repeated list items, because a real patch that
// deletes one of them deletes all.
func (a Applier) patchInputs(desired, live *object.Object) patchInputs {
	original := a.Previous(desired, live).JSON
	var modified string
	if a.Helm {
		// Helm always adds its own labels and annotations to the manifest, so its patch never deletes either map as a whole.
		modified = withMetadataMap(withMetadataMap(desired.JSON, "labels"), "annotations")
	} else {
		original = withMetadataMap(original, "annotations")
		modified = withMetadataMap(asKubectlSends(desired, live), "annotations")
	}
	return patchInputs{original: []byte(original), modified: []byte(modified), current: []byte(live.JSON)}
}

func withMetadataMap(text, name string) string {
	path := fields.Of("metadata", name)
	if value.IsMap(path.In(text)) {
		return text
	}
	return path.Set(text, "{}")
}

// asKubectlSends returns the manifest with the annotations from which kubectl makes its patch.
func asKubectlSends(desired, live *object.Object) string {
	// kubectl always adds the last-applied annotation to the manifest, so its patch never deletes the annotations as a whole.
	modified := lastAppliedPath.Set(desired.JSON, lastAppliedPath.In(live.JSON))
	for _, annotation := range value.Members(desired.Annotations) {
		if annotation.JSON != "null" {
			continue
		}
		// For a null annotation, kubectl sends "", and older versions send nothing. Neither deletes the annotation.
		// Set it to "" if the live object has it, and else leave it out, so that the patch adds no annotation.
		sent := `""`
		if value.Field(live.Annotations, annotation.Name) == "" {
			sent = ""
		}
		modified = fields.Of("metadata", "annotations", annotation.Name).Set(modified, sent)
	}
	return modified
}

// patchInputs are the last manifest, the new one and the live object, by kubectl's names for them.
type patchInputs struct{ original, modified, current []byte }

func (in patchInputs) strategicMerge(typed any) (patch, patched []byte, err error) {
	keys, _ := strategicpatch.NewPatchMetaFromStruct(typed) // it is a struct
	const overwrite = true
	patch, err = strategicpatch.CreateThreeWayMergePatch(in.original, in.modified, in.current, keys, overwrite)
	if err != nil {
		return nil, nil, err
	}
	patched, err = strategicpatch.StrategicMergePatch(in.current, patch, typed)
	return patch, patched, err
}

func (in patchInputs) jsonMerge() (patch, patched []byte, err error) {
	patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(in.original, in.modified, in.current)
	if err != nil {
		return nil, nil, err
	}
	patched, err = jsonpatch.MergePatch(in.current, patch)
	return patch, patched, err
}

func (in patchInputs) twoWayMerge() (patch, patched []byte, err error) {
	patch = []byte(Patch(string(in.original), string(in.modified)))
	patched, err = jsonpatch.MergePatch(in.current, patch)
	return patch, patched, err
}

// Previous returns a client-side applier's last manifest, in the form of the desired one.
// Where there is none, it is the desired one, so that nothing counts as dropped.
func (a Applier) Previous(desired, live *object.Object) *object.Object {
	previous := a.recorded
	if previous == nil && !a.Helm {
		previous = LastApplied(live)
	}
	if previous == nil {
		return desired
	}
	keepStatus := desired.Get("status").Exists() || a.AppliesStatus(live)
	return Desired(previous, desired.Namespace, keepStatus)
}

// AnnotationBytes returns the size of the annotations once kubectl apply has copied the manifest into them.
// after is the object with the manifest applied.
func AnnotationBytes(desired, after *object.Object) int {
	copied, _ := json.Marshal(value.Decode(withMetadataMap(desired.JSON, "annotations"))) // it was JSON before
	size := len(object.LastApplied) + len(copied) + len("\n")
	for _, annotation := range value.Members(after.Annotations) {
		if annotation.Name != object.LastApplied {
			size += len(annotation.Name) + len(value.Text(annotation.JSON))
		}
	}
	return size
}
