package predict

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Rewrites returns the values that the last client-side apply sent, and that the live object has with another value. Defaults
// and other spellings of the same value do not count.
func Rewrites(live *object.Object) (rewrites []report.Difference) {
	sent, err := object.Parse(live.Annotation(object.LastApplied))
	// Another version of the API has other fields.
	if err != nil || sent.APIVersion != live.APIVersion {
		return nil
	}
	// There is no schema here, so conditions are matched by type, and other list items by name.
	byName := fields.Guessing(func(fields.Path) fields.Shape { return fields.Shape{} })
	comparer := fields.Comparer{Layout: byName, Positions: true, Leaves: true}
	normal := merge.Normalise(sent)
	for _, change := range comparer.Values(nil, normal.JSON, live.JSON) {
		wasSent := !value.IsEmpty(change.From) && change.Path.In(sent.JSON) != ""
		if wasSent && !change.Path.Under("status") {
			rewrites = append(rewrites, report.Difference{
				Path: change.Path.String(), Manifest: value.Raw(change.From), Live: value.Raw(change.To), After: value.Raw(change.To),
			})
		}
	}
	return rewrites
}
