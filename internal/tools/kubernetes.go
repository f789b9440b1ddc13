package tools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

var kubernetes = &Tool{
	Managers: []Manager{
		{Names: []string{"kube-controller-manager"}, About: "a built-in controller"},
		{
			Names: []string{"clusterrole-aggregation-controller"},
			About: "Kubernetes' role aggregation",
			Insists: "fills the rules of each ClusterRole that has an aggregationRule. " +
				"If the manifest of this role has .rules, remove them there",
		},
		{Names: []string{"before-first-apply"}, About: "no writer: what was there before the first server-side apply"},
		{Names: []string{"ancient-changes"}, About: "no writer: the oldest entries, merged by the server"},
	},
	Spawns:   []string{"batch"},
	Routine:  mirrorsNodeState,
	Protocol: isUpdatedByAdmission,
	Claims:   autoscalerClaims,
	Notices:  isBuiltInNotice,
}

// isUpdatedByAdmission reports whether both admission and a controller write the field by design. Admission updates the usage
// of a quota or a disruption budget at once, and the controller recomputes it later.
func isUpdatedByAdmission(o *object.Object, path fields.Path, _ []*history.Writer) bool {
	if o.Is("", "ResourceQuota") {
		return path.Under("status", "used")
	}
	return o.Is("policy", "PodDisruptionBudget") && path.Under("status")
}

// mirrorsNodeState reports whether only the node controller's taints changed. It sets one for each bad node condition, and for a cordon.
func mirrorsNodeState(o *object.Object, path fields.Path, step history.Step) bool {
	if !o.Is("", "Node") || !path.Is("spec", "taints") {
		return false
	}
	others := func(taints string) []string {
		return lists.Filter(value.Items(taints), func(taint string) bool {
			return !strings.HasPrefix(value.Text(value.Field(taint, "key")), "node.kubernetes.io/")
		})
	}
	return slices.Equal(others(step.From), others(step.To))
}

// IsBuiltInController reports whether a field manager is a part of Kubernetes itself.
func IsBuiltInController(manager string) bool {
	return slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet"}, manager)
}

// autoscalerClaims says that a HorizontalPodAutoscaler writes the replicas of its target. Cure is the advice for two autoscalers
// on one target. For an autoscaler that KEDA has generated, KEDA's advice wins, because KEDA would create it again.
func autoscalerClaims(o *object.Object) []Claim {
	if !o.Is("autoscaling", "HorizontalPodAutoscaler") {
		return nil
	}
	const keepOne = "Keep one autoscaler, and give it the metrics of both. Remove the other autoscaler from the source that deploys it."
	forKEDA := kedaKeepOne(o)
	return []Claim{{
		Target:    targetOf(o, o.Get("spec.scaleTargetRef")),
		Path:      fields.Of("spec", "replicas"),
		Cure:      cmp.Or(forKEDA, keepOne),
		Generated: forKEDA != "",
	}}
}

// isBuiltInNotice reports whether a Warning Event of Kubernetes should not count as a retry. Such Events either explain another
// finding, or are the update conflicts that endpoints have in every rollout.
func isBuiltInNotice(reason *history.EventSummary) bool {
	source := reason.Source
	if source == "" && slices.Contains(kubeletReasons, reason.Name) {
		source = "kubelet"
	}
	explainsOthers := source == "kubelet" || source == "horizontal-pod-autoscaler" ||
		(reason.About == "Pod" && plain.EndsInWord(source, "scheduler")) || (reason.About == "Node" && plain.EndsInWord(source, "monitor"))
	// A CronJob reports UnexpectedJob for each Job that a user has started from it.
	return explainsOthers || reason.Name == "FailedScheduling" || reason.Name == "UnexpectedJob" ||
		strings.HasPrefix(reason.Name, "FailedToUpdateEndpoint")
}

// kubeletReasons identify the kubelet's Events in an export that does not have the source field.
var kubeletReasons = []string{"BackOff", "Failed", "Unhealthy", "FailedMount", "FailedCreatePodSandBox", "ProbeWarning", "DNSConfigForming"}
