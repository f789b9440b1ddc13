package tools

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

var keda = &Tool{
	Managers: []Manager{{Names: []string{"keda"}, About: "KEDA", Programs: []string{"keda-operator"}}},
	Polls:    []string{"keda.sh"},
	Spawns:   []string{"keda.sh"},
	// KEDA sets its conditions to False whenever the load ends.
	Routine: func(o *object.Object, path fields.Path, _ history.Step) bool {
		return o.Group() == "keda.sh" && path.Under("status")
	},
	Protocol: isKEDAHandover,
}

// isKEDAHandover reports whether KEDA and its own autoscaler take turns on replicas. That is by design: KEDA scales to and from
// zero, and the autoscaler does the rest.
func isKEDAHandover(_ *object.Object, path fields.Path, sides []*history.Writer) bool {
	isKEDA := func(w *history.Writer) bool { return w.Scales() && w.Manager == "keda" }
	// Scaling to zero leaves no managedFields entry, so that writer has no name.
	isItsOwn := func(w *history.Writer) bool {
		return isKEDA(w) || w.Manager == "" || (w.Scales() && w.Manager == "kube-controller-manager")
	}
	return path.Is("spec", "replicas") && slices.ContainsFunc(sides, isKEDA) && lists.All(sides, isItsOwn)
}

// KeepsAboveZero reports whether an object is a ScaledObject that never scales to zero, and that scales up a target that is there.
func KeepsAboveZero(o *object.Object) bool {
	mayRestAtZero := o.Get("spec.idleReplicaCount").Exists() || o.Annotation("autoscaling.keda.sh/paused-replicas") != ""
	return o.Is("keda.sh", "ScaledObject") && o.Get("spec.minReplicaCount").Int() > 0 && !mayRestAtZero
}

// kedaKeepOne returns the fix for two autoscalers on one target, if KEDA created this one. Otherwise it returns "".
func kedaKeepOne(autoscaler *object.Object) string {
	owner, owned := autoscaler.Owner()
	if !owned || owner.Kind != "ScaledObject" {
		return ""
	}
	return "KEDA recreates its own autoscaler if you delete it. " +
		"So put all metrics into " + owner.String() + ", and remove the other autoscaler. " +
		"To make KEDA adopt the other autoscaler instead, " +
		`annotate the ScaledObject with scaledobject.keda.sh/transfer-hpa-ownership: "true" ` +
		"and put that autoscaler's name in spec.advanced.horizontalPodAutoscalerConfig.name."
}
