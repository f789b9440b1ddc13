package analyze

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
)

// change is one step with its context.
type change struct {
	*world
	track *history.Track
	o     *object.Object
	path  fields.Path
	step  history.Step
}

// healthyNoise has the changes that go on for ever in a healthy cluster. It matches by meaning,
// never by an object's name, and exempts from churn and oscillation but never from a fight.
var healthyNoise = []func(change) bool{
	// Being renewed is what a Lease is for.
	func(c change) bool { return c.o.Group() == "coordination.k8s.io" },

	// Older leader locks live in an annotation, or in several beside one called leader.
	func(c change) bool {
		return c.path.Under("metadata", "annotations") && (strings.Contains(strings.ToLower(c.path.Last().Name), "leader") ||
			strings.Contains(c.o.Annotation(c.path.Last().Name), "holderIdentity") || c.o.Annotation("leader") != "" && c.o.Annotation("renewTime") != "")
	},

	// A heartbeat says that its writer is alive, and nothing else.
	func(c change) bool {
		name := strings.ToLower(c.path.Last().Name)
		return strings.Contains(name, "heartbeat") || name == "lastprobetime" || name == "renewtime"
	},

	// Built-in controllers and the kubelet report progress and usage in status.
	func(c change) bool {
		return c.path.Under("status") && !c.path.IsConditionStatus() && (slices.Contains([]string{"apps", "batch", "policy", "autoscaling"}, c.o.Group()) ||
			c.o.Group() == "" && slices.Contains([]string{"Pod", "Node", "ResourceQuota", "ReplicationController"}, c.o.Kind))
	},

	// Custom workloads count their pods and their progress in the same way.
	func(c change) bool { return c.path.Under("status") && progressCounter.MatchString(c.path.Last().Name) },

	// Node autoscalers mark the nodes that they may remove, and change their mind with the load.
	func(c change) bool {
		return c.path.Is("spec", "taints") && autoscalerTaint.MatchString(c.step.From) != autoscalerTaint.MatchString(c.step.To)
	},

	// A disruption budget closes with every pod of a rollout, and an autoscaler's limits follow the load.
	func(c change) bool {
		// autoscaling/v1 keeps part of its status in annotations.
		status := c.path.Under("status") || slices.Contains([]string{"autoscaling.alpha.kubernetes.io/current-metrics", "autoscaling.alpha.kubernetes.io/conditions"}, c.path.Last().Name)
		return status && (c.o.Group() == "policy" || c.o.Group() == "autoscaling")
	},

	// Endpoints follow their pods. The same ones in another order are no such news.
	func(c change) bool {
		return (c.o.Is("", "Endpoints") || c.o.Is("discovery.k8s.io", "EndpointSlice")) && !c.step.Reordered &&
			(!c.path.Under("metadata") || strings.HasPrefix(c.path.Last().Name, "endpoints.kubernetes.io/"))
	},

	// An autoscaler goes up and down with the load. Without managedFields, its target stands in for its name.
	func(c change) bool {
		return c.path.Is("spec", "replicas") &&
			(c.step.Writer != nil && c.step.Writer.Subresource == "scale" || c.step.Writer == nil && c.autoscaled[object.KeyOf(c.track.Ref)])
	},

	// An owner hands its own scale down, and steps through a rollout by scaling or by partition.
	func(c change) bool {
		_, owned := c.o.Owner()
		owner := c.owner(c.track)
		return c.path.Is("spec", "updateStrategy", "rollingUpdate", "partition") ||
			owned && c.o.Is("apps", "ReplicaSet") && (c.path.Is("spec", "replicas") || strings.HasPrefix(c.path.Last().Name, "deployment.kubernetes.io/")) ||
			owner != nil && c.path.Is("spec", "replicas") && owner.Field(c.path) != nil
	},

	// These count revisions, which rollout-loop judges. A counter that is removed is no noise.
	func(c change) bool {
		return c.step.From != "" && c.step.To != "" && (c.path.Is("metadata", "annotations", "deployment.kubernetes.io/revision") ||
			c.path.Is("metadata", "annotations", "deprecated.daemonset.template.generation") || c.o.Is("apps", "ControllerRevision") && c.path.Is("revision"))
	},

	// An aggregated role grows with each role that is installed.
	func(c change) bool { return c.path.Under("rules") && c.o.Get("aggregationRule").Exists() },

	// The cluster autoscaler publishes its state in a ConfigMap every few seconds.
	func(c change) bool { return c.o.Annotation("cluster-autoscaler.kubernetes.io/last-updated") != "" },

	// These controllers report each poll, passing through Unknown or Reconciling on the way.
	// Only a condition that turns False is news.
	func(c change) bool {
		turnsFalse := c.path.IsConditionStatus() && (c.step.From == `"False"` || c.step.To == `"False"`) && c.o.Group() != "keda.sh"
		return pollsByDesign(c.o) && (c.path.Under("status") && !turnsFalse || c.path.Under("operation") || strings.HasSuffix(c.path.Last().Name, "argoproj.io/refresh"))
	},
}

var (
	progressCounter = regexp.MustCompile(`^(?:\w*[rR]eplicas|readyInstances|active|succeeded|progress)$`)
	autoscalerTaint = regexp.MustCompile(`ClusterAutoscaler|karpenter\.sh/`)
)

// sharedByDesign reports whether writers take turns on a field as a protocol, each doing its part:
// admission charges a quota or a disruption budget and its controller settles it; a user asks
// Argo CD for a sync or a refresh, and its controller takes the request away.
func sharedByDesign(o *object.Object, path fields.Path) bool {
	return o.Is("", "ResourceQuota") && path.Under("status", "used") || o.Is("policy", "PodDisruptionBudget") && path.Under("status") ||
		o.Is("argoproj.io", "Application") && (path.Under("operation") || path.Is("metadata", "annotations", "argocd.argoproj.io/refresh"))
}

var pollingGroups = []string{
	"argoproj.io", "toolkit.fluxcd.io", "external-secrets.io", "keda.sh", "autoscaling.k8s.io", "longhorn.io", "cilium.io",
	"karpenter.sh", "velero.io", "apiserver.openshift.io", "configsync.gke.io",
}

func pollsByDesign(o *object.Object) bool {
	return slices.ContainsFunc(pollingGroups, func(group string) bool { return strings.HasSuffix("."+o.Group(), "."+group) })
}

func (w *world) isNoise(track *history.Track, path fields.Path, step history.Step) bool {
	c := change{w, track, track.Last, path, step}
	return slices.ContainsFunc(healthyNoise, func(matches func(change) bool) bool { return matches(c) })
}

// signal returns the steps of a series that are no noise.
func (w *world) signal(track *history.Track, series *history.Series) []history.Step {
	return filter(series.Steps, func(step history.Step) bool { return !w.isNoise(track, series.Path, step) })
}

// mirrorsOthers reports whether a field only repeats what another one shows: the last-applied
// annotation, a list in which one item comes and goes, and the details of a condition whose status flips.
func mirrorsOthers(track *history.Track, path fields.Path) bool {
	if path.Is("metadata", "annotations", object.LastApplied) {
		return len(track.Series()) > 1
	}
	if series := track.Field(path); 2*countFunc(series.Steps, func(s history.Step) bool { return s.Membership }) > len(series.Steps) {
		return slices.ContainsFunc(track.Series(), func(item *history.Series) bool {
			return len(item.Path) == len(path)+1 && item.Path.Within(path) && item.Total >= min(fightTurns, series.Total-1)
		})
	}
	if _, condition := path.Condition(); condition != nil && !path.IsConditionStatus() {
		status := track.Field(condition.Child("status"))
		return status != nil && 2*status.Total >= track.Field(path).Total
	}
	return false
}
