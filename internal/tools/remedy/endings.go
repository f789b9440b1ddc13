package remedy

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// ForEnding says what to do about pods that keep ending for this reason.
func ForEnding(reason string) string {
	switch {
	case strings.Contains(reason, "TaintManager"):
		return "New pods keep landing on a node with a NoExecute taint, which evicts them. " +
			"To keep them off that node, remove their toleration or their nodeName. " +
			"To let them stay, remove the taint, or give them a toleration without tolerationSeconds."
	case strings.HasPrefix(reason, "OutOf"), reason == "NodeAffinity", reason == "UnexpectedAdmissionError", reason == "NodePorts":
		return "The kubelet rejects the pod after it was put on its node. " +
			"Check that the template does not set nodeName, which skips the scheduler's checks."
	case reason == "Evicted", reason == "TerminationByKubelet":
		return "The kubelet evicts the pod because a resource runs out. " +
			"Make room on the node, or raise the pod's requests and limits for that resource."
	case strings.HasPrefix(reason, "Preempt"):
		return "Pods of a higher priority keep preempting the pod. Add capacity, or change the priorities."
	case reason == "EvictedByVPA":
		return "The VPA's updater evicts each pod whose CPU or memory requests differ from the recommendation. " +
			"Each new pod has such requests again, so it is evicted too. " +
			"Check that the VPA's admission webhook runs, and that no LimitRange or resourcePolicy limits the " +
			"requests that the webhook sets."
	// This is EvictionByEvictionAPI, and not the kubelet's reason "Evicted" above.
	case reason == object.Evicted:
		return "A program evicts the pod through the eviction API. The API server's audit log names that program."
	case reason == "Descheduled", strings.HasPrefix(reason, "RemovePods"), strings.HasSuffix(reason, "Utilization"):
		return "The descheduler evicts the pod, and then its replacement too. " +
			"Make the descheduler's policy agree with the pod's scheduling rules, or exempt the pod."
	}
	return "Each new pod ends in the same way."
}
