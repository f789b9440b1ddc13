package probe

import (
	"context"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
 versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true,
   properties: {limits: {type: object, properties: {cpu: {type: string}}}}}}}]}}`

func installWidgets() error {
	ctx := context.Background()
	if _, err := server.Kubectl(ctx, "---\n"+widgetCRD, "create", "-f", "-"); err != nil {
		return err
	}
	return server.AwaitCRDs(ctx, "widgets.example.com")
}

func (w *world) widget() *unstructured.Unstructured {
	widget := &unstructured.Unstructured{}
	widget.SetAPIVersion("example.com/v1")
	widget.SetKind("Widget")
	widget.SetNamespace(w.namespace)
	widget.SetName("shop")
	return widget
}

type widgetStatus struct {
	Phase      string      `json:"phase,omitempty"`
	Message    string      `json:"message,omitempty"`
	LastSync   string      `json:"lastSync,omitempty"`
	Conditions []condition `json:"conditions,omitempty"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// setStatus writes the Widget's status only if change alters it.
func (w *world) setStatus(ctx context.Context, change func(*widgetStatus)) error {
	widget := w.widget()
	if err := w.fetch(ctx, widget); err != nil {
		return err
	}
	var status widgetStatus
	stored, _, _ := unstructured.NestedMap(widget.Object, "status")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &status); err != nil {
		return err
	}
	change(&status)
	wanted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil || reflect.DeepEqual(stored, wanted) {
		return err
	}
	widget.Object["status"] = wanted
	return w.Status().Update(ctx, widget)
}

func (w *world) fetch(ctx context.Context, o client.Object) error {
	return w.Get(ctx, client.ObjectKeyFromObject(o), o)
}

func (w *world) deployment(args ...string) *appsv1.Deployment {
	labels := map[string]string{"app": "web"}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: w.meta("web"),
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1", Args: args}}},
			},
		},
	}
}

func (w *world) configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: w.meta(name), Data: data}
}
