package main

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// loop is writes that take turns.
type loop struct {
	turns []func(context.Context) error
	pause time.Duration
}

func (l loop) repeat(ctx context.Context) error {
	for i := 0; ctx.Err() == nil; i++ {
		if err := l.turns[i%len(l.turns)](ctx); err != nil && ctx.Err() == nil {
			return err
		}
		pause(ctx, l.pause)
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func deployment(namespace, name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(2)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: "registry.example.com/" + name + ":1"}}},
			},
		},
	}
}

func createWithNamespace(ctx context.Context, c client.Client, o client.Object) error {
	if err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.GetNamespace()}}); err != nil {
		return err
	}
	return c.Create(ctx, o)
}

// stageFight has Argo CD put back the replicas from Git each time that an autoscaler has raised them.
func stageFight(ctx context.Context, l *lab.Lab) (loop, error) {
	argo := client.WithFieldOwner(l.Client, "argocd-controller")
	autoscaler := client.WithFieldOwner(l.Client, "kube-controller-manager").SubResource("scale")
	web := deployment("shop", "web")
	web.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"}
	toFour := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":4}}`))
	toTwo := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":2}}`))
	scale := func(ctx context.Context) error {
		return autoscaler.Patch(ctx, web, toFour, client.WithSubResourceBody(&autoscalingv1.Scale{}))
	}
	selfHeal := func(ctx context.Context) error { return argo.Patch(ctx, web, toTwo) }
	return loop{turns: []func(context.Context) error{scale, selfHeal}, pause: 600 * time.Millisecond}, createWithNamespace(ctx, argo, web)
}

// stageNoopLoop has an operator send its Deployment again and again. The server puts back the defaults that it lacks, and stores nothing.
func stageNoopLoop(ctx context.Context, l *lab.Lab) (loop, error) {
	const name = "billing-operator"
	config, _, err := l.AddUser(name, "system:masters")
	if err != nil {
		return loop{}, err
	}
	config.UserAgent = name
	operator, err := client.New(config, client.Options{})
	if err != nil {
		return loop{}, err
	}
	desired := deployment("billing", "invoices")
	reconcile := func(ctx context.Context) error { return operator.Update(ctx, desired.DeepCopy()) }
	repeated := loop{turns: []func(context.Context) error{reconcile}, pause: 10 * time.Millisecond}
	return repeated, createWithNamespace(ctx, operator, desired.DeepCopy())
}
