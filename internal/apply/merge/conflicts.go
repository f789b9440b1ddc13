package merge

import (
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Conflict is a field that a server-side apply may set only by force.
type Conflict struct {
	Path    fields.Path
	Holders []object.Entry
}

// Conflicts returns the fields that other entries own and a server-side apply would change. As on the server, values
// are compared as written, so 1000m conflicts with another's 1.
func (a Applier) Conflicts(t schema.Type, desired, live *object.Object) (conflicts []Conflict) {
	others := lists.Filter(live.ManagedFields, func(e object.Entry) bool { return !a.IsOwn(e) && !fields.StatusOnly(e) })
	if len(others) == 0 {
		return nil
	}
	changed := changedByMerge(t, desired, live)
	positions := map[string]int{}
	for _, entry := range others {
		owned := fields.SetOf(entry)
		if owned.Set == nil {
			continue
		}
		for _, path := range (fields.Set{Set: owned.Intersection(changed)}).Paths() {
			at, known := positions[path.String()]
			if !known {
				at = len(conflicts)
				positions[path.String()] = at
				conflicts = append(conflicts, Conflict{Path: path})
			}
			conflicts[at].Holders = append(conflicts[at].Holders, entry)
		}
	}
	return conflicts
}

// changedByMerge returns the fields that the merge adds or changes. The set is empty if an object does not fit its schema;
// Apply reports that.
func changedByMerge(t schema.Type, desired, live *object.Object) *fieldpath.Set {
	none := fieldpath.NewSet()
	// Check returns an object without the parts that break the schema. Its list of those faults is not needed here.
	withoutManagedFields := fields.Of("metadata", "managedFields").Set(live.JSON, "")
	base, _ := t.Check(withoutManagedFields, "")
	before, err := t.Parser().FromUnstructured(value.Decode(base))
	if err != nil {
		return none
	}
	config, _ := t.Check(desired.JSON, "")
	applied, err := t.Parser().FromUnstructured(value.Decode(config))
	if err != nil {
		return none
	}
	after, err := before.Merge(applied)
	if err != nil {
		return none
	}
	comparison, err := before.Compare(after)
	if err != nil {
		return none
	}
	return comparison.Modified.Union(comparison.Added)
}
