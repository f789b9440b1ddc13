package predict

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// findUnrepaired finds the drift that a two-way patch leaves. Such a patch is made from the old and the new manifest, without a
// look at the live object. The drift is what applying the whole manifest would still change after that patch.
func (p *predictor) findUnrepaired() {
	if p.Applier.Method != merge.ClientSide || !p.Applier.PatchesTwoWay(p.Live) {
		return
	}
	repaired, err := merge.Apply(p.Type, p.Desired, p.After, merge.Applier{})
	if err != nil {
		// The patch needs no schema, so the rest of the prediction stands.
		return
	}
	left := p.differences(p.After, repaired)
	// The repaired object has placeholders in place of Secret values, and so is not sent to the server.
	if len(left) > 0 && p.Confirmed && !p.holdsSecrets() {
		left = p.differences(p.After, p.asStored(repaired))
	}
	for _, change := range left {
		// Only a value that the manifest sets, and that the patch does not touch, is unrepaired drift.
		isAsked := change.Path.In(p.Desired.JSON) != ""
		if isAsked && !p.isReported(change.Path) && p.keepsLiveValue(change.Path) {
			p.Unrepaired = append(p.Unrepaired, change)
		}
	}
	for _, change := range p.Unrepaired {
		p.markReported(change.Path)
	}
}

func (p *predictor) keepsLiveValue(path fields.Path) bool {
	return value.Equal(path.In(p.Live.JSON), path.In(p.After.JSON))
}

// asStored asks the server what it would store for the repaired object. A value that a webhook rewrites is not drift.
func (p *predictor) asStored(repaired *object.Object) *object.Object {
	patch := merge.Patch(p.Live.JSON, repaired.JSON)
	stored, err := p.options.DryRun(types.MergePatchType, []byte(patch), p.Applier.Manager)
	if err != nil {
		return repaired
	}
	return stored
}
