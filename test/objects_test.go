package test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// parse reads YAML or JSON that a test wrote.
func parse(format string, args ...any) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), o); err != nil {
		panic(err)
	}
	return o
}

func configMap(namespace, name, data string) *unstructured.Unstructured {
	return parse(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}`, namespace, name, data)
}

func asJSON(o *unstructured.Unstructured) string {
	text, err := o.MarshalJSON()
	if err != nil {
		panic(err)
	}
	return string(text)
}

// apply forces a server-side apply, and returns what was stored.
func apply(
	ctx context.Context, c client.Client, o *unstructured.Unstructured, manager string, options ...client.PatchOption,
) (*unstructured.Unstructured, error) {
	stored := o.DeepCopy()
	options = append(options, client.FieldOwner(manager), client.ForceOwnership)
	return stored, c.Patch(ctx, stored, client.RawPatch(types.ApplyPatchType, []byte(asJSON(o))), options...)
}

func mustApply(t testing.TB, c client.Client, o *unstructured.Unstructured, manager string) *unstructured.Unstructured {
	t.Helper()
	stored, err := apply(t.Context(), c, o, manager)
	must(t, err)
	return stored
}

// mergePatch returns what was stored.
func mergePatch(
	ctx context.Context, c client.Client, o *unstructured.Unstructured, manager, patch string,
) (*unstructured.Unstructured, error) {
	stored := o.DeepCopy()
	return stored, c.Patch(ctx, stored, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner(manager))
}

// fight lets gitops and tuner take turns on the key workers of a ConfigMap's data or a Widget's spec.
func fight(t testing.TB, c client.Client, o *unstructured.Unstructured, turns int) {
	t.Helper()
	for turn := range turns {
		must(t, takeTurn(t.Context(), c, o, turn))
	}
}

func takeTurn(ctx context.Context, c client.Client, o *unstructured.Unstructured, turn int) error {
	section := "spec"
	if o.GetKind() == "ConfigMap" {
		section = "data"
	}
	manager := []string{"gitops", "tuner"}[turn%2]
	workers := []string{"few", "many"}[turn%2]
	_, err := mergePatch(ctx, c, o, manager, fmt.Sprintf(`{%q:{"workers":%q}}`, section, workers))
	return err
}

const (
	configMapFight = "manager-ping-pong ConfigMap/limits .data.workers by gitops,tuner"
	widgetFight    = "manager-ping-pong Widget/limits .spec.workers by gitops,tuner"
)

// foughtOver returns a namespace with a ConfigMap that two managers have just fought over.
func foughtOver(t testing.TB, l *lab.Lab, turns int) (namespace string, o *unstructured.Unstructured) {
	t.Helper()
	namespace = newNamespace(t, l)
	o = mustApply(t, l.Client, configMap(namespace, "limits", "workers: none"), "setup")
	fight(t, l.Client, o, turns)
	return namespace, o
}

// widgets installs a custom type in a group of its own, which gives it a history of its own, and
// returns a new Widget named limits.
func widgets(t testing.TB, l *lab.Lab, namespace, specSchema string) *unstructured.Unstructured {
	t.Helper()
	if specSchema == "" {
		specSchema = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	}
	crd := mustApply(t, l.Client, parse(strings.ReplaceAll(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP}
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, properties: {spec: %s, status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
`, "GROUP", namespace+".example.com"), specSchema), "setup")
	widget := parse(`{apiVersion: %s.example.com/v1, kind: Widget, metadata: {namespace: %[1]s, name: limits}, spec: {}}`, namespace)
	eventually(t, crd.GetName()+" is served", func() bool {
		_, err := apply(t.Context(), l.Client, widget, "setup")
		return err == nil
	})
	eventually(t, crd.GetName()+" is discovered", func() bool {
		_, err := l.Kubectl(t.Context(), "", "get", crd.GetName(), "--cache-dir", t.TempDir())
		return err == nil
	})
	return widget
}

func typeOf(widget *unstructured.Unstructured) string {
	return "widgets." + widget.GroupVersionKind().Group
}

// pathOf tells requests for this type from those for other tests' widgets, which a sweep also makes.
func pathOf(widget *unstructured.Unstructured) string {
	return widget.GetAPIVersion() + "/namespaces/" + widget.GetNamespace() + "/widgets"
}
