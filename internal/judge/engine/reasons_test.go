package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// These tests are about loops whose shape allows more than one reading, and about the data that decides between them.

func TestAScalerFightsItsOwnAutoscalerOutsideTheBounds(t *testing.T) {
	for idle, want := range map[int]string{0: "NO PROBLEM SEEN", 1: "Change spec.idleReplicaCount of ScaledObject/web"} {
		s := newStory(t)
		s.show(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web, namespace: shop},
spec: {minReplicaCount: 3, idleReplicaCount: %d}}`, idle)
		s.show(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler,
metadata: {name: web, namespace: shop, ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: web}]},
spec: {minReplicas: 3, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
		for i := range 12 {
			s.wait(15 * time.Second)
			writer, count := []string{"keda/scale", "kube-controller-manager/scale"}[i%2], []int{idle, 3}[i%2]
			s.stores(writer, "apps/v1 Deployment", "web", "", fmt.Sprintf("spec: {replicas: %d}", count))
		}
		s.says(want)
	}
}

func TestTheReasonShowsWhichStatusOfAConditionIsBad(t *testing.T) {
	s := newStory(t)
	for i := range 12 {
		s.wait(20 * time.Second)
		state := []string{`"True", reason: ProbeFailed, message: the disk is slow`, `"False", reason: Fine, message: all is well`}[i%2]
		s.stores("detector/status", customType, "r", "", "status: {conditions: [{type: SlowDisk, status: "+state+"}]}")
	}
	s.says("Reason ProbeFailed: the disk is slow", "!Reason Fine")
}

func TestAnErrorShowsThatItsOwnObjectIsGone(t *testing.T) {
	const gone = "PersistentVolumeClaim/data has been deleted, and a controller keeps retrying it"
	for message, want := range map[string]string{`persistentvolumeclaims "data" not found`: gone, `secrets "data" not found`: "!" + gone} {
		s := newStory(t)
		s.wait(time.Hour)
		const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, namespace: shop, name: data}"
		s.event(claim, "Warning", "ProvisioningFailed", message, 30, time.Minute)
		s.says("KEEPS FAILING", want)
	}
}

func TestOnlyTheReplicasThatAreLostCountTowardsTheThreshold(t *testing.T) {
	for name, test := range map[string]struct {
		lifetime time.Duration
		want     string
	}{
		"each replacement is lost again": {time.Minute, "6 were lost, all with Descheduled"},
		"each replica is lost once":      {time.Hour, "!KEEPS REPLACING"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.show(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: shop}, spec: {replicas: 20}}`)
			s.wait(2 * time.Hour)
			for i := range 6 {
				s.wait(time.Minute)
				s.show(`{apiVersion: v1, kind: Pod, metadata: {name: web-bcdf%d, generateName: web-, namespace: shop,
creationTimestamp: %q, deletionTimestamp: NOW, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}}`,
					i, s.now.Add(-test.lifetime).Format(time.RFC3339))
				s.event(fmt.Sprintf("{kind: Pod, namespace: shop, name: web-bcdf%d}", i), "Normal", "Descheduled", "moved", 1, 0)
			}
			s.says(test.want)
		})
	}
}

func TestALoopDuringADeletionLeadsToTheFinalizer(t *testing.T) {
	s := newStory(t)
	s.churns(func(i int) (string, string) {
		return "deletionTimestamp: START, finalizers: [example.com/volumes]", "status: {id: " + uuid(i) + "}"
	})
	s.says("waits for the finalizer example.com/volumes", "Fix - First find out what blocks the deletion")
}

func TestValuesInNoFixedOrderAreNotCalledACycle(t *testing.T) {
	for order, want := range map[string]string{"abc": "in a cycle", "abcacb": "among the same 3 values"} {
		s := newStory(t)
		s.repeat(40, func(i int) { s.storesFrom("ops/op-1", "k: "+string(order[i%len(order)])) })
		s.says(want)
	}
}

func TestOnlyAMarkerIsTakenForWorkInProgress(t *testing.T) {
	s := newStory(t)
	s.repeat(40, func(i int) { s.storesFrom("ops/op-1", []string{"a: x", "a: x, b: z"}[i%2]) })
	s.says("Two parts of operator probably disagree", "!step never finishes")
}

func TestAQuotedLineSaysThatItsIDsChange(t *testing.T) {
	s := newStory(t)
	s.ring("spec: {}")
	s.repeat(60, func(i int) {
		for _, message := range []string{"Reconciling", fmt.Sprint("Rolling pod web-", i%2)} {
			s.engine.Observe(&object.Observation{At: s.now, Log: &object.LogLine{About: loggedRing, Message: message, Pod: ringerPod}})
		}
	})
	s.says("60 times: Reconciling", "60 times, with changing ids or numbers: Rolling pod web-1")
}

func TestANameThatIsLoggedInEachPassOfAnObjectIsNoLoopOfItsOwn(t *testing.T) {
	for linesPerPass, want := range map[int]string{1: "!object/token", 3: "object/token"} {
		s := newStory(t)
		s.ring("spec: {}")
		for range 60 {
			s.pass(time.Second, "")
			for range linesPerPass {
				line := &object.LogLine{About: report.ObjectRef{Namespace: "shop", Name: "token"}, Message: "Searching", Pod: ringerPod}
				s.engine.Observe(&object.Observation{At: s.now, Log: line})
			}
		}
		s.says("Ring/r", want)
	}
}

func TestALogMayNameAClusterScopedObjectAfterItsType(t *testing.T) {
	s := newStory(t)
	s.show(`{apiVersion: v1, kind: Node, metadata: {name: worker}}`)
	s.repeat(60, func(int) {
		line := &object.LogLine{About: report.ObjectRef{Namespace: "node", Name: "worker"}, Message: "Syncing"}
		s.engine.Observe(&object.Observation{At: s.now, Log: line})
	})
	s.says("Node/worker", "!object/worker")
}

func TestNodesThatFailTogetherAreCountedInTheHeadline(t *testing.T) {
	s := newStory(t)
	s.wait(time.Hour)
	for _, name := range []string{"a", "b", "c"} {
		s.show(`{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {conditions: [
{type: Ready, status: Unknown, reason: NodeStatusUnknown, lastTransitionTime: START, lastHeartbeatTime: NOW}]}}`, name)
	}
	s.watchIdly(time.Second)
	s.says("3 nodes, such as Node/a", "First look for a cause that these nodes share")
}

func TestABudgetThatProtectsAnUnreadyPod(t *testing.T) {
	for ready, want := range map[string]string{"False": "unhealthyPodEvictionPolicy: AlwaysAllow", "True": "Get the other pods"} {
		s := newStory(t)
		s.show(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop},
spec: {selector: {matchLabels: {app: web}}}, status: {desiredHealthy: 1, expectedPods: 2}}`)
		s.show(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app: web}},
status: {phase: Running, conditions: [{type: Ready, status: %q, lastTransitionTime: START}]}}`, ready)
		for range 120 {
			s.wait(5 * time.Second)
			s.isRefused(429, requestBy("kubectl/eviction", "create", "v1 Pod", "web"))
		}
		s.says(want)
	}
}

func TestReplicasThatAllLogAboutAnOscillatingObject(t *testing.T) {
	for replicas, want := range map[int]string{1: "!pods of Deployment/signer log", 3: "3 pods of Deployment/signer log lines about"} {
		s := newStory(t)
		for i := range replicas {
			s.show(`{apiVersion: v1, kind: Pod, metadata: {name: signer-abc-%d, namespace: ops, labels: {pod-template-hash: abc},
ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: signer-abc, controller: true}]},
spec: {containers: [{name: c, image: signer}]}}`, i)
		}
		s.repeat(40, func(i int) {
			s.show(`{apiVersion: v1, kind: ConfigMap, data: {k: v%d}, metadata: {name: c, namespace: shop, resourceVersion: REVISION,
managedFields: [{manager: signer, operation: Update, time: NOW, fieldsV1: {"f:data": {"f:k": {}}}}]}}`, i%3)
			about := report.ObjectRef{Namespace: "shop", Name: "c"}
			line := &object.LogLine{About: about, Message: "Updating shop/c", Guessed: true, Pod: fmt.Sprint("ops/signer-abc-", i%replicas)}
			s.engine.Observe(&object.Observation{At: s.now, Log: line})
		})
		s.says("in a cycle", want)
	}
}
