package excuse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file has the changes that go on for ever in a healthy cluster.
//
// In each excuse, change picks the changes that it covers. Ceiling is the shortest time between them that is still excused, and
// ownCeiling derives a longer one from the object's spec. allowance is how many writes are excused at any pace.

// twiceASecond is the usual ceiling. Nothing healthy rewrites one object faster for long.
const twiceASecond = 500 * time.Millisecond

// Being renewed is what a Lease is for.
var leaseRenewal = &Excuse{
	Name:    "the renewal of a Lease",
	Ceiling: 200 * time.Millisecond,
	// client-go renews after 2 of 15 seconds. Some programs renew a very long Lease every few seconds.
	ownCeiling: func(s Subject) time.Duration {
		duration := time.Duration(s.object().Get("spec.leaseDurationSeconds").Int()) * time.Second
		// So allow 30 renewals for each duration, and always allow one a second, with some jitter.
		return min(duration/30, 900*time.Millisecond)
	},
	// A change of leader is not a renewal.
	change: func(c FieldStep) bool { return c.o.Group() == "coordination.k8s.io" && !CountsLeaders(c.o, c.path) },
}

// CountsLeaders reports whether a field is the one in which leader election counts how often the leader has changed.
func CountsLeaders(o *object.Object, path fields.Path) bool {
	return o.Is("coordination.k8s.io", "Lease") && path.Is("spec", "leaseTransitions")
}

// Older leader locks live in one annotation that holds a record, or in several beside one called leader.
var leaderLock = &Excuse{
	Name:    "leader election",
	Ceiling: twiceASecond,
	change: func(c FieldStep) bool {
		if !c.path.Under("metadata", "annotations") {
			return false
		}
		isSpreadOut := c.o.Annotation("leader") != "" && c.o.Annotation("renewTime") != ""
		return isSpreadOut || strings.Contains(c.o.Annotation(c.name()), "holderIdentity")
	},
}

// The kubelet keeps writing its node's status, to report that it is alive and which images and volumes it has.
var nodeHeartbeat = &Excuse{
	Name:    "the status of a node",
	Ceiling: twiceASecond,
	change:  func(c FieldStep) bool { return c.o.Is("", "Node") && isPlainStatus(c.path) },
}

var podStatus = &Excuse{
	Name:    "the status of a pod",
	Ceiling: twiceASecond,
	change:  func(c FieldStep) bool { return c.o.Is("", "Pod") && isPlainStatus(c.path) },
}

// isPlainStatus reports a path under status, except the status of a condition. A condition that flips must not be excused.
func isPlainStatus(path fields.Path) bool { return path.Under("status") && !path.IsConditionStatus() }

var workloadStatus = &Excuse{
	Name:      "the status of a workload",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	change: func(c FieldStep) bool {
		isWorkload := c.o.Group() == "apps" || c.o.Group() == "batch" || c.o.Is("", "ReplicationController")
		return (isWorkload || c.o.Is("", "ResourceQuota")) && isPlainStatus(c.path)
	},
}

var podCounter = regexp.MustCompile(`^(?:\w*[rR]eplicas|\w*[iI]nstances|active|succeeded)$`)

// A custom workload counts its pods in the same way. Its spec must ask for that many, or twice that many during a rollout.
var podCounts = &Excuse{
	Name:      "a count of pods",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	change: func(c FieldStep) bool {
		if !c.path.Under("status") || !podCounter.MatchString(c.name()) {
			return false
		}
		count, err := strconv.Atoi(c.step.To)
		isCount := err == nil || c.step.To == ""
		return isCount && count <= 2*max(AsksForAmount(c.o), len(c.Graph.Pods(c.Track)))
	},
}

// podsEverOf counts the pods that a workload has had. A StatefulSet gives each new pod the name of an old one.
func podsEverOf(s Subject) (count int) {
	for _, pod := range s.Graph.Pods(s.Track) {
		count += max(1, pod.Count(activity.Created))
	}
	return count
}

// writesForPods allows for a large rollout, in which each pod is created, starts, gets ready and replaces an old one.
func writesForPods(s Subject) int {
	const writesPerPod = 10
	o := s.object()
	if !s.Track.WasRead() {
		// The object is known only from audited requests without a body, so its spec is unknown. The log still shows the pods.
		return writesPerPod * s.Graph.PodsIn(o.Namespace)
	}
	pods := max(AsksForAmount(o), podsEverOf(s))
	for _, count := range []string{"desiredNumberScheduled", "expectedPods", "succeeded", "failed", "replicas"} {
		pods = max(pods, int(o.Get("status."+count).Int()))
	}
	ownsPods := o.Get("spec.template").Exists()
	// An object without a pod template, such as a quota or a budget, may follow any pod in its namespace.
	if !ownsPods {
		pods = max(pods, s.Graph.PodsIn(o.Namespace))
	}
	return writesPerPod * pods
}

// The status of a PodDisruptionBudget changes with every pod of a rollout, and the status of an autoscaler follows the load.
var budgetOrLoad = &Excuse{
	Name:      "status that follows the load",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	change: func(c FieldStep) bool {
		if c.o.Group() != "policy" && c.o.Group() != "autoscaling" {
			return false
		}
		// autoscaling/v1 keeps part of its status in annotations.
		const v1 = "autoscaling.alpha.kubernetes.io/"
		return c.path.Under("status") || c.name() == v1+"current-metrics" || c.name() == v1+"conditions"
	},
}

// Endpoints change when their pods do. The same endpoints in another order are not excused.
var endpoints = &Excuse{
	Name:    "endpoints that follow their pods",
	Ceiling: twiceASecond,
	allowance: func(s Subject) int {
		const writesPerEndpoint = 10
		listed := s.object().Get("endpoints.#").Int() + s.object().Get("subsets.0.addresses.#").Int()
		return max(writesForPods(s), writesPerEndpoint*int(listed))
	},
	change: func(c FieldStep) bool {
		holdsEndpoints := c.o.Is("", "Endpoints") || c.o.Is("discovery.k8s.io", "EndpointSlice")
		ownField := !c.path.Under("metadata") || strings.HasPrefix(c.name(), "endpoints.kubernetes.io/")
		return holdsEndpoints && ownField && !c.step.Reordered && !swapsAddressesWithoutPods(c)
	},
}

// swapsAddressesWithoutPods reports endpoints that keep going back to the same few values, although they stand for no pod. Nothing in the
// cluster then explains the changes.
func swapsAddressesWithoutPods(c FieldStep) bool {
	const minSwaps, fewValues = 6, 3
	// Kubernetes' own controllers always go by pods. The API server is no such controller: it writes its own address.
	if writer := c.step.Writer; writer == nil || (tools.IsBuiltInController(writer.Manager) && writer.Manager != "kube-apiserver") {
		return false
	}
	series := c.Track.Field(c.path)
	if series == nil || len(series.Steps) < minSwaps || history.Values(series.Steps) > fewValues {
		return false
	}
	namesPod := func(text string) bool { return strings.Contains(text, `"targetRef"`) }
	// A value that was cut may have named one.
	mayNamePod := func(step history.Step) bool { return namesPod(step.To) || step.Abridged }
	followsPods := namesPod(c.o.JSON) || slices.ContainsFunc(series.Steps, mayNamePod)
	return !followsPods && !c.path.Under("metadata")
}

// An autoscaler scales up and down with the load. Without managedFields the writer is unknown, so it is enough that an
// autoscaler targets the object.
var autoscaling = &Excuse{
	Name:    "autoscaling",
	Ceiling: twiceASecond,
	change: func(c FieldStep) bool {
		if !c.path.Is("spec", "replicas") {
			return false
		}
		if c.step.Writer == nil {
			return len(c.Graph.Autoscalers(c.Track)) > 0
		}
		return c.step.Writer.Scales()
	},
}

// An owner passes its own replica count to its children. During a rollout, it also scales them or moves their partition.
var ownersScaling = &Excuse{
	Name:      "scaling by its owner",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	change: func(c FieldStep) bool {
		if c.path.Is("spec", "updateStrategy", "rollingUpdate", "partition") {
			return true
		}
		scales := c.path.Is("spec", "replicas")
		isReplicaSet := c.o.Is("apps", "ReplicaSet")
		// Finding the owner takes time, and most changes need none.
		if !scales && !isReplicaSet {
			return false
		}
		if _, owned := c.o.Owner(); owned && isReplicaSet {
			return scales || strings.HasPrefix(c.name(), "deployment.kubernetes.io/")
		}
		owner := c.Graph.Owner(c.Track)
		// The owner's own replica count must have changed too.
		return scales && owner != nil && owner.Field(c.path) != nil
	},
}

// These fields count revisions. The rollouts behind them are judged separately. Removing a counter is not excused.
var revisionCounter = &Excuse{
	Name:    "a count of revisions",
	Ceiling: twiceASecond,
	change: func(c FieldStep) bool {
		switch {
		case c.step.From == "" || c.step.To == "":
			return false
		case c.o.Is("apps", "ControllerRevision") && c.path.Is("revision"):
			return true
		}
		return c.path.Is("metadata", "annotations", "deployment.kubernetes.io/revision") ||
			c.path.Is("metadata", "annotations", "deprecated.daemonset.template.generation")
	},
}

// An aggregated role grows with each role that is installed.
var aggregatedRole = &Excuse{
	Name:    "an aggregated role",
	Ceiling: twiceASecond,
	// Each role that is aggregated causes one write, and adds at least one rule.
	allowance: func(s Subject) int { return int(s.object().Get("rules.#").Int()) },
	change:    func(c FieldStep) bool { return c.path.Under("rules") && c.o.Get("aggregationRule").Exists() },
}

// Some controllers update the status on each poll, and pass through Unknown or Reconciling. That is excused, unless a condition
// changes to or from False.
var poll = &Excuse{
	Name:    "a controller that reports each poll",
	Ceiling: 2 * time.Second,
	// The controller also runs when something changes, so it can be faster than its interval. It is not ten times as fast for long.
	ownCeiling: func(s Subject) time.Duration { return min(shortestInterval(s.object())/10, 10*time.Second) },
	change: func(c FieldStep) bool {
		turnsFalse := c.path.IsConditionStatus() && (c.step.From == `"False"` || c.step.To == `"False"`)
		return c.path.Under("status") && !turnsFalse && tools.Polls(c.o)
	},
}

// Package tools knows which changes each outside tool keeps making when all is well.
var toolRoutine = &Excuse{
	Name:    "routine work of its controller",
	Ceiling: twiceASecond,
	change:  func(c FieldStep) bool { return tools.IsRoutine(c.o, c.path, c.step) },
}
