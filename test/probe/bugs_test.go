package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// bugs has each reconciler twice: with its bug, and mended.
var bugs = map[string]struct {
	reconcile func(ctx context.Context, w *world, buggy bool) error
	want      []string
}{
	"a timestamp in status": {timestampInStatus, []string{
		"does not settle", "update status of Widget/shop in test-~: 200 OK, changed it", `.status.lastSync: "20~Z" → "20~Z"`}},
	"a phase that flips": {flippingPhase, []string{
		"never converges", `.status.phase: "Ready" → "Syncing"`, `.status.phase: "Syncing" → "Ready"`, "value-oscillation: "}},
	"an appended condition": {appendedCondition, []string{
		"never converges", `.status.conditions (one item): (unset) → {status: "True", type: "Ready"}`}},
	"a request id in a message": {requestIDInMessage, []string{
		"never converges", `.status.message: "quota exceeded, request ~" → "quota exceeded, request ~"`}},
	"an overwriting update": {overwritingUpdate, []string{
		"update ConfigMap/settings in test-~: 200 OK, changed it", `.metadata.annotations.injected: "yes" → (unset)`}},
	"map order": {mapOrder, []string{
		"apply Deployment/web in test-~: 200 OK, changed it",
		`.spec.template.spec.containers[name="app"].args (order only): ["--~", "--~"] → [`}},
	"DeepEqual against defaults": {deepEqualAgainstDefaults, []string{
		"update Deployment/web in test-~: 200 OK, changed nothing", ".spec.replicas: sent (unset), and the server keeps 1",
		"noop-writes: "}},
	"generateName": {generateName, []string{
		"create ConfigMap/run-* in test-~: 201 Created, made a new object", `.metadata.generateName: "run-", which gave run-~ and run-`}},
	"a stale 409": {staleConflict, []string{
		"update ConfigMap/settings in test-~: 409 Conflict, refused", ".metadata.resourceVersion: sent ~, and the server has ",
		"refused-writes: "}},
	"a 422": {invalidUpdate, []string{
		"keeps returning an error", "update Deployment/web in test-~: 422 Unprocessable Entity, refused",
		"field is immutable", ".spec.selector"}},
	"AlreadyExists": {alreadyExists, []string{
		"create ConfigMap/settings in test-~: 409 Conflict, refused as AlreadyExists", `.metadata.name: "settings" is taken`}},
}

func TestLoopBugs(t *testing.T) {
	t.Parallel()
	for name, bug := range bugs {
		t.Run(name, func(t *testing.T) {
			newWorld(t).settle(func(ctx context.Context, w *world) error { return bug.reconcile(ctx, w, true) }).wantFailure(t, bug.want...)
		})
		t.Run(name+", mended", func(t *testing.T) {
			newWorld(t).settle(func(ctx context.Context, w *world) error { return bug.reconcile(ctx, w, false) }).wantPass(t)
		})
	}
}

func timestampInStatus(ctx context.Context, w *world, buggy bool) error {
	return w.setStatus(ctx, func(status *widgetStatus) {
		if buggy || status.LastSync == "" {
			status.LastSync = time.Now().UTC().Format(time.RFC3339)
		}
	})
}

func flippingPhase(ctx context.Context, w *world, buggy bool) error {
	err := w.setStatus(ctx, func(status *widgetStatus) {
		if buggy || status.Phase == "" {
			status.Phase = "Syncing"
		}
	})
	if err != nil {
		return err
	}
	return w.setStatus(ctx, func(status *widgetStatus) { status.Phase = "Ready" })
}

func appendedCondition(ctx context.Context, w *world, buggy bool) error {
	ready := condition{Type: "Ready", Status: "True"}
	return w.setStatus(ctx, func(status *widgetStatus) {
		if buggy || !slices.Contains(status.Conditions, ready) {
			status.Conditions = append(status.Conditions, ready)
		}
	})
}

func requestIDInMessage(ctx context.Context, w *world, buggy bool) error {
	return w.setStatus(ctx, func(status *widgetStatus) {
		status.Message = "quota exceeded"
		if buggy {
			status.Message += fmt.Sprintf(", request %08x", w.passes*7919)
		}
	})
}

// overwritingUpdate has a neighbour that puts its annotation back whenever it is gone.
func overwritingUpdate(ctx context.Context, w *world, buggy bool) error {
	live := w.configMap("settings", nil)
	_, err := controllerutil.CreateOrUpdate(ctx, w, live, func() error {
		live.Data = map[string]string{"mode": "fast"}
		if buggy {
			live.Annotations = nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	inject := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"injected":"yes"}}}`))
	return server.Client.Patch(ctx, live, inject, client.FieldOwner("injector"))
}

func mapOrder(ctx context.Context, w *world, buggy bool) error {
	flags := map[string]bool{"--cache": true, "--proxy": true}
	args := slices.Collect(maps.Keys(flags))
	if !buggy {
		slices.Sort(args)
	}
	return w.apply(ctx, w.deployment(args...))
}

func (w *world) apply(ctx context.Context, desired client.Object) error {
	patch, err := json.Marshal(desired)
	if err != nil {
		return err
	}
	return w.Patch(ctx, desired, client.RawPatch(types.ApplyPatchType, patch), client.ForceOwnership)
}

type comparison func(desired, live appsv1.DeploymentSpec) bool

// updateDeployment creates the Deployment, or updates its spec unless that is the same.
func (w *world) updateDeployment(ctx context.Context, desired *appsv1.Deployment, same comparison) error {
	live := &appsv1.Deployment{ObjectMeta: w.meta("web")}
	err := w.fetch(ctx, live)
	if apierrors.IsNotFound(err) {
		return w.Create(ctx, desired)
	}
	if err != nil || same(desired.Spec, live.Spec) {
		return err
	}
	live.Spec = desired.Spec
	return w.Update(ctx, live)
}

func deepEqualAgainstDefaults(ctx context.Context, w *world, buggy bool) error {
	return w.updateDeployment(ctx, w.deployment(), func(desired, live appsv1.DeploymentSpec) bool {
		return equality.Semantic.DeepEqual(desired, live) || (!buggy && equality.Semantic.DeepDerivative(desired, live))
	})
}

func invalidUpdate(ctx context.Context, w *world, buggy bool) error {
	desired := w.deployment()
	if buggy && w.passes > 1 {
		desired.Spec.Selector.MatchLabels["tier"] = "front"
	}
	return w.updateDeployment(ctx, desired, func(desired, live appsv1.DeploymentSpec) bool {
		return equality.Semantic.DeepDerivative(desired, live)
	})
}

func generateName(ctx context.Context, w *world, buggy bool) error {
	var existing corev1.ConfigMapList
	if err := w.List(ctx, &existing, client.InNamespace(w.namespace), client.HasLabels{"run"}); err != nil || len(existing.Items) > 0 {
		return err
	}
	run := w.configMap("", nil)
	run.GenerateName = "run-"
	if !buggy {
		run.Labels = map[string]string{"run": "1"}
	}
	return w.Create(ctx, run)
}

// staleConflict takes a conflict for a reason to try again later, and so returns no error.
func staleConflict(ctx context.Context, w *world, buggy bool) error {
	live := w.configMap("settings", nil)
	_, err := controllerutil.CreateOrUpdate(ctx, w, live, func() error {
		if live.ResourceVersion == "" {
			return nil
		}
		live.Data = map[string]string{"mode": "fast"}
		if buggy {
			live.ResourceVersion = "1"
		}
		return nil
	})
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func alreadyExists(ctx context.Context, w *world, buggy bool) error {
	if !buggy && w.fetch(ctx, w.configMap("settings", nil)) == nil {
		return nil
	}
	return client.IgnoreAlreadyExists(w.Create(ctx, w.configMap("settings", nil)))
}
