package operator

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// settle reconciles a number of times while an analyzer looks on.
func settle(t *testing.T, c client.WithWatch, reconciler *Reconciler, settings *corev1.ConfigMap) report.Report {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	changes, err := c.Watch(ctx, &appsv1.DeploymentList{}, client.MatchingFields{"metadata.name": settings.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	must(t, err)
	for range 12 {
		_, err := reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(settings)})
		must(t, err)
	}
	var last appsv1.Deployment
	must(t, c.Get(ctx, client.ObjectKeyFromObject(settings), &last))

	analyzer := analyze.New(analyze.Options{})
	for event := range changes.ResultChan() {
		must(t, analyzer.Observe(event))
		if seen, ok := event.Object.(*appsv1.Deployment); ok && seen.ResourceVersion == last.ResourceVersion {
			break
		}
	}
	return analyzer.Report()
}

func TestSettles(t *testing.T) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("SKIPPED, NOT PASSED: KUBEBUILDER_ASSETS is not set; make test sets it")
	}
	environment := &envtest.Environment{UseExistingCluster: new(false)}
	environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config, err := environment.Start()
	must(t, err)
	t.Cleanup(func() { must(t, environment.Stop()) })
	c, err := client.NewWithWatch(config, client.Options{})
	must(t, err)
	create := func(name string) *corev1.ConfigMap {
		settings := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
			Data:       map[string]string{"cache": "on", "proxy": "off"},
		}
		must(t, c.Create(t.Context(), settings))
		return settings
	}
	sorted := func(data map[string]string) []string { return slices.Sorted(maps.Keys(data)) }

	t.Run("with a stable order it writes once, and once more for a removal", func(t *testing.T) {
		settings := create("stable")
		reconciler := &Reconciler{Client: c, Order: sorted}
		r := settle(t, c, reconciler, settings)
		if len(r.Findings) > 0 || r.Coverage.Versions != 1 {
			t.Errorf("%d versions, findings %+v", r.Coverage.Versions, r.Findings)
		}
		delete(settings.Data, "proxy")
		must(t, c.Update(t.Context(), settings))
		r = settle(t, c, reconciler, settings)
		if len(r.Findings) > 0 || r.Coverage.Changes != 1 {
			t.Errorf("%d changes, findings %+v", r.Coverage.Changes, r.Findings)
		}
	})

	t.Run("with an unstable order the analyzer names the list", func(t *testing.T) {
		keys := []string{"cache", "proxy"}
		unstable := func(map[string]string) []string {
			slices.Reverse(keys)
			return keys
		}
		r := settle(t, c, &Reconciler{Client: c, Order: unstable}, create("unstable"))
		const args = `.spec.template.spec.containers[name="app"].args`
		if len(r.Findings) == 0 || r.Findings[0].Rule != "value-oscillation" || r.Findings[0].Path != args {
			t.Errorf("%+v", r.Findings)
		}
	})
}
