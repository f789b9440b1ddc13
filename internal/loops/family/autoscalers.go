package family

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// IsAutoscaled reports whether there is any sign that a program sets an object's replicas.
func (g *Graph) IsAutoscaled(track *history.Track) bool {
	o := track.Last()
	if o == nil {
		return false
	}
	_, owned := o.Owner()
	switch {
	case len(g.Autoscalers(track)) > 0:
		return true
	case owned && o.Is("apps", "ReplicaSet"):
		return true
	case slices.ContainsFunc(o.ManagedFields, func(e object.Entry) bool { return e.Subresource == "scale" }):
		return true
	}
	// If the manifest omits replicas, scaling leaves no entry in managedFields. So a count that nobody owns, and that is above the
	// default of 1, was set by scaling.
	owners, _ := fields.Owners(o.ManagedFields, fields.Of("spec", "replicas"))
	return len(o.ManagedFields) > 0 && len(owners) == 0 && o.Get("spec.replicas").Int() > 1
}
