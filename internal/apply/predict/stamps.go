package predict

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// allocatedFields are the fields for which each dry run picks a new value. A real apply picks one only once.
var allocatedFields = []string{"nodePort", "healthCheckNodePort", "clusterIP"}

// findStamps finds the values that a webhook changes on every write, by comparing two dry runs. Both runs can fall in the same
// second and get the same timestamp, so any value that looks like a time counts too.
func (p *predictor) findStamps(changes []fields.Change) {
	// Only a value that does not come from the manifest can come from a webhook.
	foreign := lists.Filter(changes, func(change fields.Change) bool {
		scalar := change.To != "" && !value.IsMap(change.To) && !value.IsList(change.To)
		return scalar && !value.Equal(p.asNormalised.At(change.Path), change.To)
	})
	if len(foreign) == 0 {
		return
	}
	again, err := p.dryRun()
	for _, change := range foreign {
		differs := err == nil && !value.Equal(change.Path.In(again.JSON), change.Path.In(p.After.JSON))
		madeUp := differs || value.IsTime(change.To)
		if madeUp && !slices.Contains(allocatedFields, change.Path.Last().Name) {
			p.Stamps = append(p.Stamps, change)
			p.markReported(change.Path)
		}
	}
}
