package shape

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// RaisesGeneration reports whether a change at the path raises the object's generation.
func RaisesGeneration(o *object.Object, path fields.Path) bool {
	switch {
	case path.Under("status"):
		// Without a status subresource, the status of a custom resource is a field like any other.
		return !object.IsBuiltIn(o.Group()) && !o.HasStatusSubresource()
	case path.Under("metadata"):
		// A Deployment's annotations count, because they are copied to its ReplicaSets.
		return o.Is("apps", "Deployment") && path.Under("metadata", "annotations")
	}
	return true
}
