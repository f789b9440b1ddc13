package analyze_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
)

func TestWhoseApply(t *testing.T) {
	const (
		all       = `fieldsV1: {"f:data": {"f:a": {}, "f:b": {}, "f:c": {}, "f:d": {}, "f:e": {}, "f:f": {}}}`
		one       = `fieldsV1: {"f:data": {"f:a": {}}}`
		two       = `fieldsV1: {"f:data": {"f:a": {}, "f:b": {}}}`
		configMap = "{apiVersion: v1, kind: ConfigMap, data: {a: x, b: x, c: x, d: x, e: x, f: x}, metadata: {name: c, managedFields: ["
	)
	for entries, want := range map[string]string{
		"{manager: labeller, operation: Apply, " + one + "}, {manager: deployer, operation: Apply, " + all +
			"}": "deployer server-side",
		"{manager: creator, operation: Update, " + all + "}, {manager: deployer, operation: Apply, " + two +
			"}": "deployer server-side",
		"{manager: helm, operation: Update, " + all + "}, {manager: labeller, operation: Apply, " + one +
			"}": "helm update",
		"{manager: kubectl-edit, operation: Update, " + all + "}, {manager: helm, operation: Update, " + one +
			"}": "helm update",
		"{manager: sub, operation: Apply, subresource: status, " + all + "}, {manager: deployer, operation: Apply, " + one +
			"}": "deployer server-side",
	} {
		result, err := analyze.Diff(parse(t, configMap+"]}}"), parse(t, configMap+entries+"]}}"), analyze.DiffOptions{})
		if got := result.Applier.Manager + " " + result.Applier.Method; err != nil || got != want || !result.Applier.Inferred ||
			result.UpdateNeeded {
			t.Errorf("%s: %+v, %v", entries, result, err)
		}
	}
}

// Other clients than kubectl leave the old annotation in place, and it still tells what was dropped.
func TestRemovalThatIsAlreadyStuck(t *testing.T) {
	live := parse(t, `{apiVersion: v1, kind: ConfigMap, data: {a: x, b: x, old: x}, metadata: {name: c,
annotations: {kubectl.kubernetes.io/last-applied-configuration:
 '{"apiVersion":"v1","kind":"ConfigMap","data":{"a":"x","b":"x","old":"x"}}'}, managedFields: [
{manager: deployer, operation: Apply, apiVersion: v1, fieldsV1: {"f:data": {"f:a": {}, "f:b": {}}}},
{manager: kubectl-client-side-apply, operation: Update, apiVersion: v1, fieldsV1: {"f:data": {"f:a": {}, "f:b": {}, "f:old": {}},
 "f:metadata": {"f:annotations": {"f:kubectl.kubernetes.io/last-applied-configuration": {}}}}}]}}`)
	desired := parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: x, b: x}}")
	for manager, want := range map[string]string{"deployer": "stuck-removal", "kubectl": "pending-removal",
		"kubectl-client-side-apply": "pending-removal"} {
		result, err := analyze.Diff(desired, live, analyze.DiffOptions{FieldManager: manager})
		if got := summarise(result.Findings); err != nil || len(got) != 1 || !strings.HasPrefix(got[0], "warning "+want) ||
			result.UpdateNeeded != (want == "pending-removal") {
			t.Errorf("as %s: %v, %v", manager, got, err)
		}
	}
}

func TestClientSideApplyCannotAddASecondProtocol(t *testing.T) {
	live := parse(t, `{apiVersion: v1, kind: Service, spec: {ports: [{port: 53, protocol: TCP}]}, metadata: {name: dns,
annotations: {kubectl.kubernetes.io/last-applied-configuration:
 '{"apiVersion":"v1","kind":"Service","spec":{"ports":[{"port":53,"protocol":"TCP"}]}}'}}}`)
	result, err := analyze.Diff(parse(t, `{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {ports: [{port: 53,
protocol: TCP}, {port: 53, protocol: UDP}]}}`), live, analyze.DiffOptions{})
	if diff := cmp.Diff([]string{"warning phantom-diff dns"}, summarise(result.Findings)); err != nil || diff != "" {
		t.Error(diff, err, result.Findings)
	}
}

func TestDiffArguments(t *testing.T) {
	var none *corev1.Secret
	if result, err := analyze.Diff(parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}}"), none,
		analyze.DiffOptions{}); err != nil || !result.UpdateNeeded {
		t.Errorf("a nil pointer is a missing object: %+v, %v", result, err)
	}
	_, err := analyze.Diff(parse(t, "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}"),
		parse(t, "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler}"), analyze.DiffOptions{})
	if err == nil || !strings.Contains(err.Error(), "only a server can convert") {
		t.Errorf("two versions: %v", err)
	}
}

func TestDefaultOfAListKeyWithoutASchema(t *testing.T) {
	live := parse(t, `{apiVersion: example.com/v1, kind: Shop, spec: {ports: [{port: 1, transport: quic}]},
metadata: {name: s, managedFields: [
  {manager: shop-operator, operation: Apply, apiVersion: example.com/v1, fieldsType: FieldsV1,
   fieldsV1: {"f:spec": {"f:ports": {'k:{"port":1,"transport":"quic"}': {".": {}, "f:port": {}}}}}}]}}`)
	for port, want := range map[string]bool{"1": false, "2": true} {
		desired := parse(t, "{apiVersion: example.com/v1, kind: Shop, metadata: {name: s}, spec: {ports: [{port: "+port+"}]}}")
		if needed, err := analyze.UpdateNeeded(desired, live, analyze.DiffOptions{FieldManager: operator}); needed != want || err != nil {
			t.Errorf("port %s: got %t, %v", port, needed, err)
		}
	}
}
