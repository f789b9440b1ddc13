package test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

func TestTwoRealReconcilersFight(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace := newNamespace(t, l)
	mustApply(t, l.Client, configMap(namespace, "limits", "workers: none"), "setup")
	w := startWatching(t, l.Kubeconfig, "-n", namespace)
	w.await(t, `"name":"limits"`)

	manager, err := ctrl.NewManager(l.Config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
	})
	must(t, err)
	for name, wanted := range map[string]string{"gitops": "few", "tuner": "many"} {
		reconciler := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			var limits corev1.ConfigMap
			if err := manager.GetClient().Get(ctx, request.NamespacedName, &limits); err != nil || limits.Data["workers"] == wanted {
				return reconcile.Result{}, err
			}
			time.Sleep(20 * time.Millisecond)
			limits.Data["workers"] = wanted
			return reconcile.Result{}, manager.GetClient().Update(ctx, &limits, client.FieldOwner(name))
		})
		must(t, ctrl.NewControllerManagedBy(manager).Named(namespace+name).For(&corev1.ConfigMap{}).Complete(reconciler))
	}
	go func() { _ = manager.Start(t.Context()) }()
	eventually(t, "they have fought", func() bool {
		content, _ := os.ReadFile(w.recording)
		return strings.Count(string(content), `"workers":"many"`) > 5
	})
	wantFindings(t, w.interrupt(t).wantExit(t, 1).report(t), configMapFight)
	check(t, l.Kubeconfig, []string{"flapping", "cm/limits", "-n", namespace}, configMapFight)
}

// runControllers starts the real controller manager, and stands in for the kubelet.
func runControllers(t *testing.T, l *lab.Lab) {
	program := l.Tool("kube-controller-manager")
	if _, err := os.Stat(program); err != nil {
		skipOrFail(t, err)
	}
	controllers := exec.CommandContext(t.Context(), program,
		"--kubeconfig", l.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200",
		"--controllers=deployment,replicaset,statefulset,job,garbagecollector,endpoint,endpointslice,disruption,resourcequota")
	controllers.Env = lab.Environ(t.TempDir(), l.Kubeconfig)
	must(t, controllers.Start())
	t.Cleanup(func() { _ = controllers.Wait() })
	go func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			var pods corev1.PodList
			_ = l.Client.List(ctx, &pods, client.MatchingFields{"status.phase": "Pending"})
			for _, pod := range pods.Items {
				// Endpoints may not have a loopback address. Nothing connects to this one, which is set aside for documentation.
				status := `{"status":{"phase":"Running","podIP":"192.0.2.9",
"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`
				if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
					status = `{"status":{"phase":"Succeeded"}}`
				}
				_ = l.Client.Status().Patch(ctx, &pod, client.RawPatch(types.MergePatchType, []byte(status)), client.FieldOwner("kubelet"))
			}
		}
	}()
}

// The Service's pods name a node, without which the server refuses their Endpoints.
const healthyApplication = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 12,
 strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},
 selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {nodeName: node-1, terminationGracePeriodSeconds: 0, containers: [{name: app, image: "app:1"}]}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3, serviceName: db,
 selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: "app:1"}]}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {completions: 15, parallelism: 3,
 template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailable: 2, selector: {matchLabels: {app: db}}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "100"}}}
`

func TestRealControllers(t *testing.T) {
	t.Parallel()
	l := ownServer(t)
	runControllers(t, l)
	kubectl := func(stdin string, lines ...string) {
		t.Helper()
		for _, line := range lines {
			_, err := l.Kubectl(t.Context(), stdin, strings.Fields(line)...)
			must(t, err)
		}
	}
	settle := []string{"rollout status deployment/web --timeout=2m", "rollout status statefulset/db --timeout=2m"}

	// Rollouts, a rollback, scaling and a Job are no loops.
	kubectl("---"+healthyApplication, "apply --server-side --field-manager=helm -f -")
	kubectl("", settle...)
	for _, image := range []string{"app:2", "app:3", "app:4"} {
		kubectl("", append([]string{"set image deployment/web statefulset/db app=" + image}, settle...)...)
	}
	kubectl("", append([]string{"rollout undo deployment/web", "rollout restart statefulset/db"}, settle...)...)
	for _, replicas := range []string{"2", "4", "2", "4", "2", "4", "2", "4", "2", "4"} {
		kubectl("", append([]string{"scale deployment/web statefulset/db --replicas=" + replicas}, settle...)...)
	}
	kubectl("", "wait --for=condition=Complete job/work --timeout=2m")
	kubectl("", "wait --for=jsonpath={.subsets[0].addresses[0].targetRef.kind}=Pod endpoints/web --timeout=20s")
	coverage := check(t, l.Kubeconfig, []string{"scan", "-A"}).Coverage
	if coverage.Changes < 300 || len(coverage.Gaps) > 0 {
		t.Errorf("too little was seen for the silence to count: %+v", coverage)
	}

	// With OnDelete, pods go stale until the printed commands have deleted them.
	kubectl("", `patch statefulset/db -p {"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
	kubectl("", "set image statefulset/db app=app:5")
	const mismatch = "ondelete-revision-mismatch StatefulSet/db .spec.updateStrategy"
	manifest := writeFile(t, "db.yaml", "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: db}\n")
	eventually(t, "the controller has seen the template", func() bool {
		return slices.Contains(summarise(run(t, l.Kubeconfig, "diff", "-f", manifest, "--engine=local", "-o=json").report(t)), mismatch)
	})
	deleted := 0
	eventually(t, "no pod is stale", func() bool {
		r := run(t, l.Kubeconfig, "scan", "sts/db", "-o=json").report(t)
		for _, command := range commandsOf(r) {
			kubectl("", strings.TrimPrefix(command, "kubectl "))
			deleted++
		}
		return slices.Equal(summarise(r), []string{"info " + mismatch})
	})
	if deleted != 4 {
		t.Errorf("%d pods deleted, want 4", deleted)
	}
}
