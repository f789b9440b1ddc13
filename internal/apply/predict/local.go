package predict

import (
	"errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// mergeLocally predicts the object after the apply, without a server. Secret values are hidden in the result.
func (p *predictor) mergeLocally() (*object.Object, error) {
	if threeWay, ok := p.threeWay(p.redactor.Object); ok {
		return threeWay.After, nil
	}
	after, err := merge.Apply(p.Type, p.Desired, p.Live, p.Applier)
	switch {
	case err == nil:
		return p.withToolRemovals(after), nil
	// The library's error may quote a value.
	case redact.IsSecret(p.Live):
		return nil, errors.New("the Secret does not fit its schema")
	}
	return nil, errors.New(plain.Shorten(err.Error(), maxMessage))
}

// threeWay computes a client-side applier's patch. view is applied to each input first, and either hides Secret values or keeps them.
// The inputs are the manifest, the live object (p.unredacted), and the previous manifest from Helm's record, if there is one.
func (p *predictor) threeWay(view func(*object.Object) *object.Object) (merge.ThreeWay, bool) {
	if p.Applier.Method != merge.ClientSide {
		return merge.ThreeWay{}, false
	}
	// The real patch is made from the manifest with its repeated items, which the schema check has merged. So prefer the original.
	manifest := p.written
	// If the manifest has faults, use the copy from which the check has removed them.
	if len(p.Faults)+len(p.Unknown) > 0 {
		manifest = p.sendable
	}
	return p.Applier.WithRecord(view(p.previous)).ClientSideApply(p.Type, view(manifest), view(p.unredacted))
}

// withTracking adds to a manifest the tracking labels and annotations that the applier's tool
// would add again, so that they never count as removals.
func (p *predictor) withTracking(desired, live *object.Object) *object.Object {
	text := desired.JSON
	if p.Applier.Helm {
		text = tools.WithHelmMarks(text, live)
	}
	for _, section := range []value.Member{{Name: "labels", JSON: live.Labels}, {Name: "annotations", JSON: live.Annotations}} {
		for _, mark := range value.Members(section.JSON) {
			if !p.manager.Tracks(mark.Name, value.Text(mark.JSON)) {
				continue
			}
			path := fields.Of("metadata", section.Name, mark.Name)
			if p.Applier.Owns(path) && path.In(text) == "" {
				text = path.Set(text, mark.JSON)
			}
		}
	}
	if text == desired.JSON {
		return desired
	}
	return merge.Edit(desired, text)
}

// withToolRemovals takes out of a predicted object the fields that the applier's tool removes, although a server-side apply keeps them.
func (p *predictor) withToolRemovals(after *object.Object) *object.Object {
	if removals := p.toolRemovals(); len(removals) > 0 {
		return merge.Without(p.Type, after, p.Live, removals)
	}
	return after
}
