package merge

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// serverKeys are map keys that the server fills in on create, so that the creator owns them.
var serverKeys = []string{
	"controller-uid", "job-name", "batch.kubernetes.io/", "kubernetes.io/metadata.name",
	"deprecated.daemonset.", "deployment.kubernetes.io/",
}

// fullyKnown are the built-in types for which the defaults table is complete.
var fullyKnown = []string{
	"core.v1.PodSpec", "core.v1.Container", "core.v1.Probe", "core.v1.Lifecycle", "core.v1.LifecycleHandler",
	"core.v1.EnvVar", "core.v1.EnvVarSource", "core.v1.Volume", "core.v1.VolumeMount",
	"core.v1.SecurityContext", "core.v1.PodSecurityContext", "core.v1.ServiceSpec",
	"apps.v1.DeploymentSpec", "apps.v1.DeploymentStrategy", "apps.v1.StatefulSetSpec", "apps.v1.DaemonSetSpec",
	"batch.v1.CronJobSpec",
	"networking.v1.IngressSpec", "networking.v1.NetworkPolicySpec", "policy.v1.PodDisruptionBudgetSpec",
}

// derivedDefaults are computed from another field on the first write. They keep their value when that field changes later.
var derivedDefaults = []string{"imagePullPolicy", "targetPort", "policyTypes"}

// MayBeOldDefault reports whether a value that is not the default now may have been so when it was filled in.
func MayBeOldDefault(path fields.Path) bool {
	return slices.Contains(derivedDefaults, path.Last().Name)
}

// isSetOnPurpose reports whether a writer set a field on purpose.
//
// An Update entry owns the fields that the server defaulted as well as those that the writer sent, and does not say which are
// which. A field counts as set on purpose if it is a list item or a map key, has a value other than its default, or is known to
// have no default.
func isSetOnPurpose(t schema.Type, path fields.Path, desired, live *object.Object) bool {
	last := path.Last()
	parent := t.At(path.Parent())
	text := path.In(live.JSON)
	custom := !object.IsBuiltIn(live.Group())
	switch {
	case custom && isDeclaredDefault(t, path, text):
		return false
	// It is a list item.
	case last.Kind != fields.ByName:
		return true
	// It is a key of a map such as labels.
	case path.Parent().HoldsKeys() || parent.HoldsKeys():
		return !isServerKey(path, live)
	case custom:
		// A custom resource has no defaults but the declared ones, so any other value was sent. That is only known with a real schema.
		isValue := !value.IsMap(text) || t.At(path).IsAtomic(text)
		return !t.Guessed && !path.Under("metadata") && isValue
	}
	knowsAllDefaults := slices.Contains(fullyKnown, parent.Name())
	defaultFor := defaults[parent.Name()][last.Name]
	if defaultFor == nil {
		// Go types write an empty value for an unset field, and always write resources.
		isBlank := value.IsEmpty(text) && text != "0" && text != "false"
		return knowsAllDefaults && last.Name != "resources" && !isBlank
	}
	filled := defaultFor(gjson.Parse(path.Parent().In(desired.JSON)), text)
	if filled == "" {
		// The field has a default only with other values in the fields beside it.
		return knowsAllDefaults
	}
	// A map is judged by its fields.
	return !value.IsMap(text) && !value.Equal(filled, text)
}

// isDeclaredDefault reports whether the CRD fills in this value, as the default of the field or as a part of a parent's default.
// For a value with maps in it, it is enough that there is a default, because the server adds further defaults inside those maps.
func isDeclaredDefault(t schema.Type, path fields.Path, text string) bool {
	hasMaps := value.IsMap(text) || slices.ContainsFunc(value.Items(text), value.IsMap)
	for i, element := range path {
		filled := path[i+1:].In(t.At(path[:i]).Default(element.Name))
		if filled != "" && (hasMaps || value.Equal(filled, text)) {
			return true
		}
	}
	return false
}

// isServerKey reports whether the server may have added this key to a map, such as a label of a Job.
func isServerKey(path fields.Path, live *object.Object) bool {
	switch {
	case live.Is("", "Pod") && path.Parent().Last().Name == "requests":
		// Requests default to the limits.
		return true
	case path.Under("metadata", "labels") && (live.Is("", "ReplicationController") || live.Is("batch", "Job")):
		// Their labels default to those of the pod template.
		return true
	}
	return slices.ContainsFunc(serverKeys, func(prefix string) bool { return strings.HasPrefix(path.Last().Name, prefix) })
}
