package remedy

import (
	"cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// RecreateByController is like Recreate, for a controller's child that only an error names. kind is "" if the error names none.
func RecreateByController(kind, name string) string {
	const cost = "That also deletes whatever it runs or stores, so back up its data first."
	switch kind {
	case "":
		return "Or delete only that object, so that the controller creates it again. " + cost
	case "StatefulSet":
		return "Or delete only StatefulSet/" + name + ", with --cascade=orphan. That leaves its pods and claims, " +
			"and the controller creates it again."
	}
	return "Or delete only " + kind + "/" + name + ", so that the controller creates it again. " + cost
}

// Recreate says how to get a new value into an immutable field, and at what cost.
func (k Kubectl) Recreate(ref report.ObjectRef, path fields.Path) report.Fix {
	const lead = "Or, to get the new value, recreate the object. "
	// The kinds that get a command are namespaced. Without -n, it would delete whatever has that name in the current namespace.
	ref.Namespace = cmp.Or(ref.Namespace, "<namespace of the object>")
	switch {
	case ref.Group() == "apps" && ref.Kind == "StatefulSet" && !path.Under("spec", "selector"):
		summary := lead + "This command deletes the StatefulSet but leaves its pods and claims. " +
			"Then apply it again, or let its operator create it."
		if path.Under("spec", "volumeClaimTemplates") {
			summary += " A new template does not change the existing claims. To change those, edit each claim."
		}
		return report.Fix{Summary: summary, Command: k.Delete(ref, "--cascade=orphan")}
	case ref.Group() == "batch" && ref.Kind == "Job":
		summary := lead + "This command deletes the Job and its pods. The next apply runs the Job again."
		return report.Fix{Summary: summary, Command: k.Delete(ref)}
	}
	return report.Fix{Summary: lead + "That deletes whatever it owns or stores. " +
		"If that is safe, create it under a new name and then delete the old one."}
}
