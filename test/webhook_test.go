package test

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// mutateIn serves a real webhook for the ConfigMaps and Secrets of a namespace. mutate returns a
// reason to deny the object, or "".
func mutateIn(t *testing.T, l *lab.Lab, namespace string, mutate func(*unstructured.Unstructured) string) {
	handler := admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		o := parse("%s", request.Object.Raw)
		if o.GetName() == "probe" {
			return admission.Denied("the webhook is in place")
		}
		if reason := mutate(o); reason != "" {
			return admission.Denied(reason)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, []byte(asJSON(o)))
	})
	config := webhookServer(t, &admission.Webhook{Handler: handler})
	mustApply(t, l.Client, parse(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: rewrite.example.com
  clientConfig: %s
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE, UPDATE]}]
`, namespace, config), "setup")
	eventually(t, "the webhook is called", func() bool {
		_, err := apply(t.Context(), l.Client, configMap(namespace, "probe", ""), "setup", client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "in place")
	})
}

func TestWebhooks(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace := newNamespace(t, l)
	mutateIn(t, l, namespace, func(o *unstructured.Unstructured) string {
		data, _, _ := unstructured.NestedStringMap(o.Object, "data")
		switch o.GetName() {
		case "rewritten":
			data["image"] = "mirror.example.com/" + strings.TrimPrefix(data["image"], "mirror.example.com/")
			data["injected"] = "yes"
		case "nanos":
			o.SetAnnotations(map[string]string{"stamp": "at " + time.Now().Format(time.StampNano)})
		case "seconds":
			o.SetAnnotations(map[string]string{"stamp": time.Now().UTC().Format(time.RFC3339)})
		case "denied":
			if data["image"] != "app:1" {
				return "only app:1 may run here"
			}
		}
		_ = unstructured.SetNestedStringMap(o.Object, data, "data")
		return ""
	})
	diff := func(name, image, engine string, want ...string) string {
		t.Helper()
		manifest := writeFile(t, "a.json", asJSON(configMap(namespace, name, "image: "+image)))
		r := check(t, l.Kubeconfig, []string{"diff", "-f", manifest, "--engine", engine}, want...)
		if len(r.Findings) == 0 {
			return ""
		}
		return string(r.Findings[0].Certainty) + ": " + r.Findings[0].Message
	}
	for _, name := range []string{"rewritten", "nanos", "seconds", "denied"} {
		mustApply(t, l.Client, configMap(namespace, name, `image: "app:1"`), "deployer")
	}

	diff("rewritten", `"app:1"`, "auto", "info phantom-diff ConfigMap/rewritten .data.image")
	diff("rewritten", `"app:2"`, "auto", "drift ConfigMap/rewritten .data.image by deployer")
	got := diff("rewritten", `"app:1"`, "local", "drift ConfigMap/rewritten .data.image by deployer")
	if !strings.HasPrefix(got, "inferred") {
		t.Errorf("the local engine cannot know, yet says %q", got)
	}

	diff("nanos", `"app:1"`, "server", "phantom-diff ConfigMap/nanos .metadata.annotations.stamp")
	diff("nanos", `"app:2"`, "auto",
		"drift ConfigMap/nanos .data.image by deployer", "phantom-diff ConfigMap/nanos .metadata.annotations.stamp")
	time.Sleep(time.Second) // the stamp must be able to move
	diff("seconds", `"app:1"`, "server", "phantom-diff ConfigMap/seconds .metadata.annotations.stamp")

	got = diff("denied", `"app:2"`, "auto", "rejected-manifest ConfigMap/denied", "drift ConfigMap/denied .data.image by deployer")
	if !strings.Contains(got, "only app:1 may run here") {
		t.Errorf("the denial is not passed on: %q", got)
	}
}
