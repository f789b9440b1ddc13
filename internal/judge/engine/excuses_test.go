package engine_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// stores shows a write as an audit log with bodies does. The writer is a field manager, with an optional /subresource.
// typeName is an apiVersion and a kind, with a space between them. metadata and sections are YAML without the braces.
func (s *story) stores(writer, typeName, name, metadata, sections string) {
	s.Helper()
	s.revision++
	write := requestBy(writer, "patch", typeName, name)
	write.Stored = uint64(s.revision)
	parts := []string{fmt.Sprintf("name: %s, namespace: shop, uid: %[1]s, resourceVersion: '%d'", name, s.revision), metadata}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}",
		write.Target.APIVersion, write.Target.Kind, strings.Join(parts, ", "), sections)
	words := strings.NewReplacer("NOW", s.now.Format(time.RFC3339Nano), "START", start.Format(time.RFC3339))
	seen := &object.Observation{Object: parse(s.T, words.Replace(text)), Write: &write, At: s.now}
	s.redactor.Observation(seen)
	s.engine.Observe(seen)
}

func requestBy(writer, verb, typeName, name string) object.Write {
	manager, subresource, _ := strings.Cut(writer, "/")
	apiVersion, kind, _ := strings.Cut(typeName, " ")
	target := report.ObjectRef{APIVersion: apiVersion, Kind: kind, Namespace: "shop", Name: name}
	return object.Write{Target: target, Verb: verb, Manager: manager, User: manager + "-account", Subresource: subresource}
}

func (s *story) isRefused(code int, request object.Write) {
	s.engine.Observe(&object.Observation{Refusal: &object.Refusal{Write: request, Code: code}, At: s.now})
}

// numbered joins count texts, each with its number in place of the format's verb.
func numbered(format string, count int) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(texts, ", ")
}

// healthyStory is activity that needs one excuse.
type healthyStory struct {
	// turn tells one turn. It is called turns times, pace apart.
	turn  func(s *story, i int, pace time.Duration)
	turns int
	pace  time.Duration
	// rest is how long nothing happens after the last turn.
	rest time.Duration
	// tooFast is a pace above the ceiling, where ten turns a second would not do.
	tooFast time.Duration
}

const (
	customType        = "example.com/v1 Ring"
	leaseType         = "coordination.k8s.io/v1 Lease"
	controllerManager = "kube-controller-manager"
)

// healthyStories has a story for each excuse, by its name.
var healthyStories = map[string]healthyStory{
	"the renewal of a Lease": {turns: 30, pace: 2 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.stores("operator", leaseType, "lock", "", "spec: {holderIdentity: a, leaseDurationSeconds: 15, renewTime: NOW}")
	}},
	"leader election": {turns: 30, pace: 2 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		const record = `annotations: {control-plane.alpha.kubernetes.io/leader: '{"holderIdentity":"a","renewTime":"NOW"}'}`
		s.stores("operator", "v1 ConfigMap", "operator", record, "")
	}},
	"the status of a node": {turns: 30, pace: 10 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.stores("kubelet/status", "v1 Node", "worker", "", `status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: NOW}]}`)
	}},
	"the status of a pod": {turns: 30, pace: 10 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.stores("load-balancer/status", "v1 Pod", "web", "",
			`status: {conditions: [{type: example.com/in-rotation, status: "True", lastProbeTime: NOW}]}`)
	}},
	"the status of a workload": {turns: 30, pace: 5 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores(controllerManager+"/status", "apps/v1 DaemonSet", "agent", "",
			fmt.Sprintf("status: {desiredNumberScheduled: 15, numberReady: %d}", 14+i%2))
	}},
	"a count of pods": {turns: 30, pace: 5 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores("operator/status", customType, "r", "", fmt.Sprintf("spec: {replicas: 15}, status: {readyReplicas: %d}", 14+i%2))
	}},
	"status that follows the load": {turns: 30, pace: 15 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores(controllerManager+"/status", "autoscaling/v2 HorizontalPodAutoscaler", "web", "",
			fmt.Sprintf("status: {currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageValue: %dm}}}]}", 200+i*37%101))
	}},
	"endpoints that follow their pods": {turns: 30, pace: 5 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores(controllerManager, "discovery.k8s.io/v1 EndpointSlice", "web-x7k2p", "",
			fmt.Sprintf("endpoints: [{addresses: [10.0.0.%d]}, {addresses: [10.0.0.%d]}]", i%200+1, i%200+2))
	}},
	"autoscaling": {turns: 30, pace: 15 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		if i == 0 {
			s.show(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler,
metadata: {name: web, namespace: shop, resourceVersion: REVISION},
spec: {minReplicas: 2, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
		}
		// The versions have no managedFields, so only the autoscaler's target shows who scales.
		s.show(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, resourceVersion: REVISION},
spec: {replicas: %d}}`, upAndDown(i))
	}},
	"scaling by its owner": {turns: 20, pace: 15 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		// An operator rolls out four times, one pod at a time.
		s.stores("operator", "apps/v1 StatefulSet", "db", "ownerReferences: [{apiVersion: example.com/v1, kind: Ring, name: r}]",
			fmt.Sprintf("spec: {replicas: 5, updateStrategy: {rollingUpdate: {partition: %d}}}", 4-i%5))
	}},
	"a count of revisions": {turns: 15, pace: 15 * time.Minute, turn: func(s *story, i int, _ time.Duration) {
		s.stores(controllerManager, "apps/v1 Deployment", "web",
			fmt.Sprintf("annotations: {deployment.kubernetes.io/revision: '%d'}", i+1), "")
	}},
	"an aggregated role": {turns: 15, pace: 2 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores("clusterrole-aggregation-controller", "rbac.authorization.k8s.io/v1 ClusterRole", "view", "",
			"aggregationRule: {clusterRoleSelectors: [{}]}, rules: ["+numbered("{apiGroups: [g%d.example.com], verbs: [get]}", 1+i%15)+"]")
	}},
	"a controller that reports each poll": {turns: 30, pace: time.Minute, turn: func(s *story, i int, _ time.Duration) {
		s.stores("recommender/status", "autoscaling.k8s.io/v1 VerticalPodAutoscaler", "web", "",
			fmt.Sprintf("status: {recommendation: {containerRecommendations: [{containerName: web, target: {cpu: %dm}}]}}", 200+i*37%101))
	}},
	"routine work of its controller": {turns: 30, pace: 10 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.stores("cluster-autoscaler", "v1 ConfigMap", "cluster-autoscaler-status",
			"annotations: {cluster-autoscaler.kubernetes.io/last-updated: NOW}", "data: {status: 'Healthy at NOW'}")
	}},
	"a field that one part of a tool sets and another clears": {turns: 12, pace: 20 * time.Minute,
		turn: func(s *story, i int, _ time.Duration) {
			writer := []string{"cert-manager-certificates-issuing/status", "cert-manager-certificates-key-manager/status"}[i%2]
			nextKey := []string{"", fmt.Sprint("nextPrivateKeySecretName: web-", i)}[i%2]
			s.stores(writer, "cert-manager.io/v1 Certificate", "web", "", "status: {notAfter: START, "+nextKey+"}")
		}},
	"scaling": {turns: 30, pace: 15 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores("queue-scaler", customType, "r", "", fmt.Sprintf("spec: {workerReplicas: %d}", upAndDown(i)))
	}},
	"node drains": {turns: 9, pace: 10 * time.Minute, turn: func(s *story, i int, _ time.Duration) {
		s.stores("kubectl", "v1 Node", "worker", "", "spec: {podCIDR: 10.0.0.0/24, "+[]string{"", "unschedulable: true"}[i%2]+"}")
	}},
	"new releases": {turns: 15, pace: 15 * time.Minute, turn: func(s *story, i int, _ time.Duration) {
		s.stores("argocd-controller", customType, "r", "", fmt.Sprintf("spec: {image: 'example.com/ring:1.%d'}", i))
	}},
	"progress towards a total": {turns: 30, pace: 2 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.stores("operator/status", "example.com/v1 Backup", "nightly", "",
			fmt.Sprintf("status: {itemsCopied: %d, totalItems: 5000}", 10*i))
	}},
	"work at the interval that its spec asks for": {turns: 30, pace: 10 * time.Second, turn: func(s *story, _ int, pace time.Duration) {
		s.stores("operator/status", customType, "r", "", fmt.Sprintf("spec: {interval: %s}, status: {lastSyncTime: NOW}", pace))
	}},
	"separate runs of the helm command": {turns: 20, pace: 10 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		s.upgrades("helm", i)
	}},
	"edits with a command-line tool": {turns: 20, pace: 3 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.audited(requestBy("kubectl-patch", "patch", "v1 ConfigMap", "settings"))
	}},
	"a controller's reactions to edits": {turns: 12, pace: 10 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		// After each edit the operator sends a status that turns out to be the same.
		s.stores("kubectl-edit", customType, "r", "", fmt.Sprintf("spec: {option%d: enabled}", i%12))
		answer := requestBy("operator/status", "update", customType, "r")
		answer.Sent, answer.Stored = uint64(s.revision), uint64(s.revision)
		s.audited(answer)
	}},
	"status that follows its children": {turns: 20, pace: 5 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		const owner = "ownerReferences: [{apiVersion: example.com/v1, kind: Ring, name: r, uid: r, controller: true}]"
		s.stores("kubelet/status", "v1 Pod", fmt.Sprint("r-", i%10), owner, fmt.Sprintf("status: {podIP: 10.0.0.%d}", i/10))
		if i >= 10 {
			s.audited(requestBy("operator/status", "patch", customType, "r"))
		}
	}},
	"conflicts that succeed on a retry": {turns: 30, pace: 20 * time.Second, turn: func(s *story, i int, _ time.Duration) {
		update := requestBy("operator", "update", customType, "r")
		if i%3 == 2 {
			s.audited(update)
		} else {
			s.isRefused(http.StatusConflict, update)
		}
	}},
	"conflicts during leader election": {turns: 30, pace: 2 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.isRefused(http.StatusConflict, requestBy("operator", "update", leaseType, "lock"))
	}},
	"a drain that waits for a disruption budget": {turns: 20, pace: 5 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.isRefused(http.StatusTooManyRequests, requestBy("kubectl/eviction", "create", "v1 Pod", "db-0"))
	}},
	"the work of a built-in controller": {turns: 20, pace: 3 * time.Second, turn: func(s *story, _ int, _ time.Duration) {
		s.audited(requestBy(controllerManager, "update", "apps/v1 ReplicaSet", "web-5d4f8"))
	}},
	"a short burst after a creation or an edit": {
		// The pace stays the same, so that only the length is above the ceiling.
		turns: 20, pace: time.Second, tooFast: time.Second, rest: 25 * time.Second,
		turn: func(s *story, i int, _ time.Duration) {
			s.stores("operator/status", customType, "r", "creationTimestamp: START", fmt.Sprintf("status: {message: starting part %d}", i))
		},
	},
}

// upAndDown is a replica count that follows the load.
func upAndDown(turn int) int { return []int{3, 4, 6, 5, 4, 2}[turn%6] }

func (h healthyStory) tell(t *testing.T, excuses excuse.List) report.Report {
	t.Helper()
	s := &story{T: t, engine: engine.New(engine.Options{Rules: rules.All(), Excuses: excuses}), now: start, timed: true}
	for i := range h.turns {
		s.now = start.Add(time.Duration(i) * h.pace)
		h.turn(s, i, h.pace)
	}
	s.wait(h.rest)
	return s.engine.Report()
}

// upgrades shows a Helm upgrade as an audit log without bodies does.
func (s *story) upgrades(manager string, revision int) {
	for _, write := range []object.Write{
		requestBy(manager, "create", "v1 Secret", fmt.Sprint("sh.helm.release.v1.billing.v", revision)),
		requestBy(manager, "patch", "v1 ConfigMap", "billing"),
	} {
		s.engine.Observe(&object.Observation{Write: &write, At: s.now})
	}
}

func TestRunsOfHelmAreExcusedAfterTheOldRecordsAreGone(t *testing.T) {
	s := newStory(t)
	for i := range 40 {
		s.wait(10 * time.Second)
		if i >= 30 {
			record := requestBy("helm", "create", "v1 Secret", fmt.Sprint("sh.helm.release.v1.billing.v", i))
			s.engine.Observe(&object.Observation{Write: &record, At: s.now})
		}
		write := requestBy("helm", "patch", "v1 Service", "billing")
		write.Sent, write.Stored = 5, 5
		s.engine.Observe(&object.Observation{Write: &write, At: s.now})
	}
	s.want()
}

func TestOnlyTheHelmCommandWithANewRecordIsExcused(t *testing.T) {
	controller, noRecords := newStory(t), newStory(t)
	noRecords.upgrades("helm", 1)
	for i := range 20 {
		controller.wait(10 * time.Second)
		controller.upgrades("helm-controller", i)
		noRecords.wait(10 * time.Second)
		write := requestBy("helm", "patch", "v1 ConfigMap", "billing")
		noRecords.engine.Observe(&object.Observation{Write: &write, At: noRecords.now})
	}
	controller.want("warning repeated-writes billing helm-controller")
	noRecords.want("warning repeated-writes billing helm")
}

func TestARunOfHelmAlsoWritesWhatDoesNotChange(t *testing.T) {
	s := newStory(t)
	s.stores("helm", "v1 Service", "billing", "", "spec: {}")
	for i := range 20 {
		s.wait(10 * time.Second)
		s.audited(requestBy("helm", "create", "v1 Secret", fmt.Sprint("sh.helm.release.v1.billing.v", i+1)))
		unchanged := requestBy("helm", "patch", "v1 Service", "billing")
		unchanged.Stored = 1
		s.audited(unchanged)
		s.isRefused(http.StatusNotFound, requestBy("helm", object.VerbDelete, "batch/v1 Job", "hook"))
	}
	s.want()
}

func TestCountedWritesThatComeWithRunsOfHelm(t *testing.T) {
	for records, want := range map[int][]string{40: nil, 2: {"warning noop-writes billing"}} {
		s := newStory(t)
		s.show(`{apiVersion: v1, kind: Service, metadata: {name: billing, namespace: shop,
managedFields: [{manager: helm, fieldsV1: {}}]}}`)
		for i := range records {
			s.wait(400 * time.Second / time.Duration(records))
			s.show(`{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.billing.v%d,
namespace: shop, creationTimestamp: NOW}}`, i)
		}
		counts := object.Counts{Since: start, Until: s.now, Succeeded: 40, Unchanged: 40}
		target := requestBy("", "patch", "v1 Service", "billing").Target
		s.engine.Observe(&object.Observation{Sample: &object.RequestSample{
			Target: target, Verb: "patch", User: "admin", Caught: 15, CaughtOnType: 15, Last: s.now, Counts: counts,
		}})
		s.want(want...)
	}
}

func TestTheNameProgressDoesNotExcuseAHotCounter(t *testing.T) {
	for _, c := range []struct {
		status string
		pace   time.Duration
		isLoop bool
	}{
		{"progress: %d", 800 * time.Millisecond, true},
		{"progress: %d", 2 * time.Second, false},
		{"progress: '%d%%'", 800 * time.Millisecond, false},
		{"progress: %d, total: 500", 800 * time.Millisecond, false},
	} {
		counts := healthyStory{turns: 60, pace: c.pace, turn: func(s *story, i int, _ time.Duration) {
			s.stores("operator/status", customType, "r", "", "status: {"+fmt.Sprintf(c.status, i)+"}")
		}}
		if r := counts.tell(t, excuse.All); r.Has(report.Warning) != c.isLoop {
			t.Errorf("%+v: %q", c, summarise(r.Findings))
		}
	}
}

func TestEachExcuseIsNeededAndHasACeiling(t *testing.T) {
	if len(healthyStories) != len(excuse.All) {
		t.Errorf("%d stories for %d excuses", len(healthyStories), len(excuse.All))
	}
	for _, e := range excuse.All {
		t.Run(e.Name, func(t *testing.T) {
			healthy, exists := healthyStories[e.Name]
			if !exists {
				t.Fatal("this excuse has no story in healthyStories")
			}

			r := healthy.tell(t, excuse.All)
			if len(r.Findings) > 0 {
				t.Errorf("with all excuses: got %q, want no finding", summarise(r.Findings))
			}
			if !slices.ContainsFunc(r.Coverage.Excused, func(listed report.Excused) bool { return listed.Excuse == e.Name }) {
				t.Errorf("with all excuses: it is not listed in %+v", r.Coverage.Excused)
			}

			r = healthy.tell(t, lists.Filter(excuse.All, func(other *excuse.Excuse) bool { return other != e }))
			if len(r.Findings) == 0 {
				t.Errorf("without it: no finding, and %+v excused", r.Coverage.Excused)
			}

			// These are more turns than the pods of any story allow for.
			excessive := healthy
			excessive.turns, excessive.pace = 200, cmp.Or(healthy.tooFast, 100*time.Millisecond)
			r = excessive.tell(t, excuse.All)
			if !r.Has(report.Warning) {
				t.Errorf("above its ceiling: got %q, want a warning", summarise(r.Findings))
			}
			// A warning about another writer in the story would prove nothing.
			if slices.ContainsFunc(r.Coverage.Excused, func(listed report.Excused) bool { return listed.Excuse == e.Name }) {
				t.Errorf("above its ceiling: it is still listed in %+v", r.Coverage.Excused)
			}
		})
	}
}
