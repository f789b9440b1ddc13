package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// These tests are about the reason for a loop, where its shape alone does not show that.

// storesFrom is an audited patch of a ConfigMap, from one pod of an operator.
func (s *story) storesFrom(pod, data string) {
	s.Helper()
	s.revision++
	write := requestBy("operator", "patch", "v1 ConfigMap", "c")
	write.Stored, write.Pod = uint64(s.revision), pod
	text := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, resourceVersion: '%d'}, data: {%s}}",
		s.revision, data)
	s.engine.Observe(&object.Observation{Object: parse(s.T, text), Write: &write, At: s.now})
}

func TestTheErrorOfAnObjectExplainsItsLoop(t *testing.T) {
	const failing = `conditions: [{type: Ready, status: "False", reason: InvalidKey, message: the key is wrong, lastTransitionTime: START}]`
	for status, want := range map[string][]string{
		failing:             {"Reason InvalidKey: the key is wrong", "Fix - Fix the cause of the error above (InvalidKey)"},
		"readyToUse: false": {"Ring/r says readyToUse=false", "!Reason"},
		"readyToUse: true":  {"!Ring/r says", "!Reason"},
	} {
		s := newStory(t)
		s.churns(func(i int) (string, string) { return "annotations: {try: " + uuid(i) + "}", "status: {" + status + "}" })
		s.says(want...)
	}
}

func TestATerminatingChildIsNamedWhereItsOwnerKeepsBeingReconciled(t *testing.T) {
	s := newStory(t)
	s.ring("spec: {}")
	s.show(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, deletionTimestamp: NOW, %s}}`, ownedByRing)
	for range 60 {
		s.pass(time.Second, "")
	}
	s.says("Its ConfigMap/c has been terminating for 60s")
}

func TestTheEditBeforeALoopCanBeUndone(t *testing.T) {
	s := newStory(t)
	s.stores("deployer", customType, "r", "", "spec: {size: 1}")
	s.wait(time.Hour)
	s.stores("kubectl-edit", customType, "r", "", "spec: {size: 2}")
	s.churns(func(i int) (string, string) { return "", fmt.Sprintf("spec: {size: 2}, status: {id: %s}", uuid(i)) })
	s.says("try undoing the change to .spec.size of Ring/r")
}

func TestARecordOfEachUpdateLeadsToTheDifferenceBehindIt(t *testing.T) {
	const owned = `managedFields: [{manager: operator, operation: Apply, fieldsV1: {"f:spec": {"f:source": {}}}}]`
	s := newStory(t)
	s.revision = 5000
	s.repeat(50, func(int) {
		metadata := fmt.Sprintf(`name: r, namespace: shop, annotations: {previous: "id,%d"}, `+
			"ownerReferences: [{apiVersion: example.com/v1, kind: Band, name: b, controller: true}]", s.revision)
		s.revision++
		write := requestBy("operator", "patch", customType, "r")
		write.Stored = uint64(s.revision)
		write.Request = parse(t, fmt.Sprintf("{%s, metadata: {%s}, spec: {source: {path: a}}}", ringType, metadata)).JSON
		stored := fmt.Sprintf("{%s, metadata: {%s, resourceVersion: '%d', %s}, spec: {source: {path: a, version: v1}}}",
			ringType, metadata, s.revision, owned)
		s.engine.Observe(&object.Observation{Object: parse(t, stored), Write: &write, At: s.now})
	})
	s.says("own resourceVersion", "Fields .spec.source.version", "send the stored values of the fields above")
}

func TestAMarkerThatOnePodSetsAndRemoves(t *testing.T) {
	s := newStory(t)
	s.repeat(40, func(i int) { s.storesFrom("ops/op-1", []string{"k: v", "k: v, busy: 'yes'"}[i%2]) })
	s.says("keeps setting .data.busy and removing it again", "one pod makes both writes")
}

func TestCopiesAreBlamedOnlyIfEachHasItsOwnValue(t *testing.T) {
	for turnsPerPod, want := range map[int]string{1: "2 copies of one controller keep changing", 2: "a single copy would loop too"} {
		s := newStory(t)
		for _, pod := range []string{"op-1", "op-2"} {
			s.show(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: ops}, spec: {containers: [{name: c, image: op}]}}`, pod)
		}
		s.repeat(40, func(i int) { s.storesFrom(fmt.Sprint("ops/op-", 1+i/turnsPerPod%2), fmt.Sprintf("k: v%d", i%2)) })
		s.says(want)
	}
}

func TestZeroReplicasUnderAnAutoscalerThatNeverGoesThere(t *testing.T) {
	for settings, want := range map[string]string{
		"minReplicaCount: 1":                      "pause or delete ScaledObject/web",
		"minReplicaCount: 0":                      "NO PROBLEM SEEN",
		"minReplicaCount: 1, idleReplicaCount: 0": "NO PROBLEM SEEN",
	} {
		s := newStory(t)
		s.show(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web, namespace: shop}, spec: {%s}}`, settings)
		s.show(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler,
metadata: {name: web, namespace: shop, ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: web}]},
spec: {minReplicas: 1, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
		for i := range 10 {
			s.wait(20 * time.Second)
			s.show(`{apiVersion: apps/v1, kind: Deployment, spec: {replicas: %d}, metadata: {name: web, namespace: shop,
resourceVersion: REVISION, managedFields: [{manager: op, operation: Update, time: START, fieldsV1: {"f:spec": {"f:paused": {}}}}]}}`, i%2)
		}
		s.says(want)
	}
}

func TestTheRemoverIsTheOneWhoseKeysStay(t *testing.T) {
	for owned, want := range map[string]string{`"f:a": {}, "f:b": {}`: "most likely by syncer", `"f:a": {}`: "unknown writer"} {
		s := newStory(t)
		s.repeat(20, func(i int) {
			added, applied := "", ""
			if i%2 == 0 {
				added, applied = ", c: z", `, "f:c": {}`
			}
			lastApply := start.Add(time.Duration(i-i%2+1) * time.Second).Format(time.RFC3339)
			s.show(`{apiVersion: v1, kind: ConfigMap, data: {a: x, b: w%s}, metadata: {name: c, namespace: shop, resourceVersion: REVISION,
managedFields: [{manager: syncer, operation: Update, time: START, fieldsV1: {"f:data": {%s}}},
{manager: applier, operation: Apply, time: %q, fieldsV1: {"f:data": {"f:b": {}%s}}}]}}`, added, owned, lastApply, applied)
		})
		s.says("FIGHT", want)
	}
}

func TestAFightOverATargetExplainsTheStatusOfItsSource(t *testing.T) {
	s := newStory(t)
	s.repeat(50, func(i int) {
		s.stores([]string{"a", "b"}[i%2], "v1 Secret", "db", fmt.Sprintf("labels: {team: t%d}", i%2), "type: Opaque")
		s.stores("external-secrets", "external-secrets.io/v1 ExternalSecret", "db", "", `spec: {}, status: {refreshTime: "NOW"}`)
	})
	s.says("FIGHT", "write-churn on ExternalSecret/db", "!PROBLEMS")
}

func TestAFightOverTheOrderAloneNeedsNoIgnoreRule(t *testing.T) {
	s := newStory(t)
	s.repeat(20, func(i int) {
		roles := []string{"[b, a]", "[a, b]"}[i%2]
		s.stores([]string{"argocd-controller", "resolver"}[i%2], customType, "r", "", "spec: {roles: "+roles+"}")
	})
	s.says("disagree only about the order", `roles: ["a","b"]`)
}

func TestANodeSelectorThatAdmissionAdds(t *testing.T) {
	const added = "is added when the pod is created"
	for selector, want := range map[string]string{"{}": added, "{realm: test}": "!" + added} {
		s := newStory(t)
		s.show(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d, namespace: shop}, spec: {template: {spec: {nodeSelector: %s}}}}`,
			selector)
		s.repeat(12, func(i int) {
			s.show(`{apiVersion: v1, kind: Pod, spec: {nodeName: n2, nodeSelector: {realm: test}},
status: {phase: Failed, reason: NodeAffinity, message: rejected}, metadata: {name: d-%d, namespace: shop, creationTimestamp: NOW,
ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d}]}}`, i)
		})
		s.says("All of them were on the node n2", want)
	}
}

func TestACopiedLastAppliedAnnotationIsNoClientSideApply(t *testing.T) {
	for kind, want := range map[string][]string{"ConfigMap": {"info leftover-manager c copier"}, "Ring": nil} {
		s := newStory(t)
		s.show(`{apiVersion: v1, kind: ConfigMap, data: {k: v}, metadata: {name: c, namespace: shop,
annotations: {%[1]s: '{"kind":%[2]q}'}, managedFields: [{manager: applier, operation: Apply, fieldsV1: {"f:data": {"f:k": {}}}},
{manager: copier, operation: Update, fieldsV1: {"f:data": {"f:k": {}}, "f:metadata": {"f:annotations": {"f:%[1]s": {}}}}}]}}`,
			object.LastApplied, kind)
		s.want(want...)
	}
}

func TestAWebhookThatUndoesScalingInsideAnotherClientsUpdate(t *testing.T) {
	const owned = `managedFields: [{manager: scaler, operation: Update, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}]`
	for pointer, want := range map[string][]string{
		"/spec/replicas": {"FIGHT", "webhook ha.example.com keeps changing .spec.replicas, inside the requests of applier"},
		"/spec/paused":   {"!FIGHT", "!ha.example.com"},
	} {
		s := newStory(t)
		for i := range 12 {
			s.wait(30 * time.Second)
			s.revision++
			write := requestBy("scaler/scale", "update", "apps/v1 Deployment", "web")
			if i%2 == 1 {
				write = requestBy("applier", "update", "apps/v1 Deployment", "web")
				write.Mutations = []object.Mutation{{Webhook: "ha.example.com", Pointer: pointer}}
			}
			write.Stored = uint64(s.revision)
			stored := fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, spec: {replicas: %d},
metadata: {name: web, namespace: shop, resourceVersion: '%d', %s}}`, 4-i%2*2, s.revision, owned)
			s.engine.Observe(&object.Observation{Object: parse(t, stored), Write: &write, At: s.now})
		}
		s.says(want...)
	}
}

func TestEndpointsAreExcusedOnlyIfPodsCanExplainThem(t *testing.T) {
	for _, c := range []struct{ writer, target, want string }{
		{"kube-apiserver", "", "keeps changing .subsets back and forth"},
		{"patroni", ", targetRef: {kind: Pod, name: db}", "NO PROBLEM SEEN"},
		{"kube-controller-manager", "", "NO PROBLEM SEEN"},
	} {
		s := newStory(t)
		for i := range 12 {
			s.wait(5 * time.Second)
			s.stores(c.writer, "v1 Endpoints", "e", "", fmt.Sprintf("subsets: [{addresses: [{ip: 192.0.2.%d%s}]}]", 1+i%2, c.target))
		}
		s.says(c.want)
	}
}

func TestSlowEmptyWritesAddUpOverManyObjects(t *testing.T) {
	for objects, want := range map[int]string{24: "WARNING noop-writes", 8: "INFO noop-writes"} {
		s := newStory(t)
		for range 12 {
			s.wait(20 * time.Second)
			for i := range objects {
				s.emptyWrite("ConfigMap", fmt.Sprint("c", i))
			}
		}
		s.says(want)
	}
}

func TestCountedEmptyWritesNameTheirMainSender(t *testing.T) {
	for span, want := range map[time.Duration]string{time.Minute: "ops/copier keeps writing Ring objects", 5 * time.Second: "NO PROBLEM"} {
		s := newStory(t)
		for i := range 24 {
			s.show("{%s, metadata: {name: r%d, namespace: shop}}", ringType, i)
		}
		count := int(1.2 * span.Seconds())
		s.engine.Observe(&object.Observation{At: s.now, Sample: &object.RequestSample{
			Target: report.ObjectRef{APIVersion: "example.com/v1", Kind: "Ring", Name: object.AnyName},
			Verb:   "update", MostlyBy: "system:serviceaccount:ops:copier",
			Counts: object.Counts{Since: s.now.Add(-span), Until: s.now, Succeeded: count, Unchanged: count},
		}})
		s.says(want)
	}
}

func TestReadsThatTheServerFailsAddUpOverReplicas(t *testing.T) {
	for code, want := range map[int]string{504: "does not finish this list in time", 0: "!repeated-reads"} {
		s := newStory(t)
		s.repeat(60, func(i int) {
			s.engine.Observe(&object.Observation{At: s.now, Request: &object.Request{
				User: "system:serviceaccount:net:agent", Pod: fmt.Sprint("net/agent-", i%30), Verb: "list", Resource: "pods", Code: code,
			}})
		})
		s.says(want)
	}
}

func TestTwoSourcesExplainEveryFieldThatGoesBackAndForth(t *testing.T) {
	s := newStory(t)
	for _, app := range []string{"a", "b"} {
		s.show(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: argocd},
spec: {destination: {server: "https://kubernetes.default.svc"}},
status: {resources: [{version: v1, kind: ConfigMap, namespace: shop, name: c}]}}`, app)
	}
	s.repeat(20, func(i int) {
		s.stores("argocd-controller", "v1 ConfigMap", "c", "", fmt.Sprintf("data: {k: v%d}", i%2))
	})
	s.says("TWO SOURCES", "Effects value-oscillation", "!no change back and forth yet")
}

func TestAReplicaCountThatRunsAway(t *testing.T) {
	for name, c := range map[string]struct {
		counts []int
		want   string
	}{
		"doubling":              {[]int{4, 5, 7, 11}, "keeps raising .spec.replicas, which has reached 11"},
		"steadily, without end": {[]int{10, 20, 30, 40}, "ENDLESS GROWTH"},
		"to shards by replicas": {[]int{4, 8, 12, 16}, "!ENDLESS GROWTH"},
		"to the stated count":   {[]int{1, 2, 3, 4}, "!ENDLESS GROWTH"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.ring("spec: {shards: 4, replicas: 4}")
			for _, count := range c.counts {
				s.wait(30 * time.Second)
				s.show(`{apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: %d}, metadata: {name: db, namespace: shop, %s,
resourceVersion: REVISION, managedFields: [{manager: ringer, operation: Update, time: NOW,
fieldsV1: {"f:metadata": {"f:ownerReferences": {}}, "f:spec": {"f:replicas": {}}}}]}}`, count, ownedByRing)
			}
			s.says(c.want)
		})
	}
}

func TestAStatusThatShowsEachReconcileLeadsToTheWriteThatStartsIt(t *testing.T) {
	s := newStory(t)
	s.repeat(7, func(i int) {
		const status = "status: {mode: %s, checked: %s}"
		s.stores("runner", customType, "r", "", fmt.Sprintf(status, "busy", uuid(i)))
		s.stores("task", customType, "r", "", fmt.Sprintf(status, "busy", uuid(i+1)))
		s.wait(5 * time.Second)
		s.stores("runner", customType, "r", "", fmt.Sprintf(status, "idle", uuid(i+1)))
	})
	s.says("a separate write gives .status.checked a new value", `the name "task"`, "!Two programs")
}

func TestWhatDiffersInARecreatedService(t *testing.T) {
	for webhook, want := range map[string]string{"lb.example.com": "sets /spec/class to lb", "": "the same as the one before"} {
		s := newStory(t)
		for i := range 6 {
			s.wait(time.Minute)
			s.revision++
			write := requestBy("operator", "create", "v1 Service", "web")
			write.Stored = uint64(s.revision)
			if webhook != "" {
				write.Mutations = []object.Mutation{{Webhook: webhook, Pointer: "/spec/class"}}
			}
			stored := fmt.Sprintf(`{apiVersion: v1, kind: Service, spec: {class: lb, clusterIP: 192.0.2.%[1]d},
metadata: {name: web, namespace: shop, uid: u%[1]d, resourceVersion: '%d', creationTimestamp: %q}}`,
				i, s.revision, s.now.Format(time.RFC3339))
			s.engine.Observe(&object.Observation{Object: parse(t, stored), Write: &write, At: s.now})
			s.audited(requestBy("operator", "delete", "v1 Service", "web"))
		}
		s.says(want, "!clusterIP")
	}
}
