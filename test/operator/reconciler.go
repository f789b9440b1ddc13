// Package operator is a small reconciler that writes only when analyze.UpdateNeeded says so.
// Its test asks drifttest whether it settles.
package operator

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
)

const fieldManager = "shop-operator"

// Reconciler keeps a Deployment for each ConfigMap, whose container gets each key as a flag and a variable.
type Reconciler struct {
	Client client.Client
}

// Reconcile applies the Deployment if that would change it.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var settings corev1.ConfigMap
	if err := r.Client.Get(ctx, request.NamespacedName, &settings); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	desired := deploymentFor(&settings)
	live := &appsv1.Deployment{}
	if err := r.Client.Get(ctx, request.NamespacedName, live); apierrors.IsNotFound(err) {
		live = nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	needed, err := analyze.UpdateNeeded(desired, live, analyze.DiffOptions{FieldManager: fieldManager})
	if err != nil || !needed {
		return reconcile.Result{}, err
	}
	patch, err := json.Marshal(desired)
	if err != nil {
		return reconcile.Result{}, err
	}
	apply := client.RawPatch(types.ApplyPatchType, patch)
	return reconcile.Result{}, r.Client.Patch(ctx, desired, apply, client.FieldOwner(fieldManager), client.ForceOwnership)
}

func deploymentFor(settings *corev1.ConfigMap) *appsv1.Deployment {
	labels := map[string]string{"app": settings.Name}
	deployment := &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: settings.Namespace, Name: settings.Name,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(settings, corev1.SchemeGroupVersion.WithKind("ConfigMap"))},
		},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}},
		},
	}
	app := corev1.Container{Name: "app", Image: "registry.example.com/app:1"}
	// In the map's own order, the Deployment would roll for ever.
	for _, key := range slices.Sorted(maps.Keys(settings.Data)) {
		app.Args = append(app.Args, "--"+key)
		app.Env = append(app.Env, corev1.EnvVar{Name: key, Value: settings.Data[key]})
	}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{app}
	return deployment
}
