package probe

import (
	"context"
	"errors"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/drifttest"
)

func TestClientsetAndScale(t *testing.T) {
	w := newWorld(t)
	must(t, w.Create(t.Context(), w.deployment()))
	clientset, err := kubernetes.NewForConfig(w.probe.Config())
	must(t, err)
	w.settle(func(ctx context.Context, w *world) error {
		scale := &autoscalingv1.Scale{ObjectMeta: w.meta("web"), Spec: autoscalingv1.ScaleSpec{Replicas: int32(2 + w.passes%2)}}
		_, err := clientset.AppsV1().Deployments(w.namespace).UpdateScale(ctx, "web", scale, metav1.UpdateOptions{})
		return err
	}).wantFailure(t, "update scale of Deployment/web in test-~: 200 OK, changed it", ".spec.replicas: 2 → 3")
}

func TestMetadataClientOnANamespace(t *testing.T) {
	newWorld(t).settle(func(ctx context.Context, w *world) error {
		namespace := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
		namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
		patch := []string{`{"metadata":{"labels":{"side":"a"}}}`, `{"metadata":{"labels":{"side":"b"}}}`}[w.passes%2]
		return w.Patch(ctx, namespace, client.RawPatch(types.MergePatchType, []byte(patch)))
	}).wantFailure(t, "patch Namespace/test-~: 200 OK, changed it", `.metadata.labels.side: "a" → "b"`)
}

func TestQuestionsAreNoWrites(t *testing.T) {
	newWorld(t).settle(func(ctx context.Context, w *world) error {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods"}
		return errors.Join(
			w.Create(ctx, review),
			w.Create(ctx, w.configMap("tried", nil), client.DryRunAll),
			client.IgnoreNotFound(w.Delete(ctx, w.configMap("absent", nil), client.DryRunAll)),
		)
	}).wantPass(t)
}

func TestClientWithACache(t *testing.T) {
	w := newWorld(t)
	informers, err := cache.New(w.probe.Config(), cache.Options{DefaultNamespaces: map[string]cache.Config{w.namespace: {}}})
	must(t, err)
	go func() { _ = informers.Start(t.Context()) }()
	informers.WaitForCacheSync(t.Context())
	w.Client, err = client.New(w.probe.Config(), client.Options{Cache: &client.CacheOptions{Reader: informers}})
	must(t, err)
	// The second time, it has nothing to write and reads only from the cache.
	for range 2 {
		w.settle(func(ctx context.Context, w *world) error { return deepEqualAgainstDefaults(ctx, w, false) }).wantPass(t)
	}
	w.settle(func(ctx context.Context, w *world) error { return deepEqualAgainstDefaults(ctx, w, true) }).wantFailure(t, "changed nothing")
}

func TestProbeThatMayNotReadSaysSo(t *testing.T) {
	w := newWorld(t)
	role := &rbacv1.Role{ObjectMeta: w.meta("blind")}
	role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"create", "patch"}}}
	binding := &rbacv1.RoleBinding{ObjectMeta: w.meta("blind"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "blind"}}
	binding.Subjects = []rbacv1.Subject{{Kind: "User", Name: "blind"}}
	must(t, errors.Join(w.Create(t.Context(), role), w.Create(t.Context(), binding)))
	config, _, err := server.AddUser("blind")
	must(t, err)
	w.probe = drifttest.New(config)
	w.Client, err = client.New(w.probe.Config(), client.Options{FieldOwner: "operator"})
	must(t, err)
	w.settle(appliesBlindly).wantFailure(t, "cannot tell what a write changed", "/deployments/web: 403 Forbidden")
}
