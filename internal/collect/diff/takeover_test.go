package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

func TestWhenAnAnnotationIsStale(t *testing.T) {
	const (
		kubectl, argo = "kubectl-client-side-apply", "argocd-controller"
		annotation    = `"f:metadata":{"f:annotations":{".":{},"f:kubectl.kubernetes.io/last-applied-configuration":{}}}`
		label         = `"f:metadata":{"f:labels":{"f:team":{}}}`
		replicas      = `"f:spec":{"f:replicas":{}}`
	)
	keys := func(names string) string {
		members := lists.Map(strings.Fields(names), func(name string) string { return `"f:` + name + `":{}` })
		return `"f:data":{` + strings.Join(members, ",") + "}"
	}
	entry := func(manager, operation string, day int, owned ...string) string {
		const form = `{"manager":%q,"operation":%q,"apiVersion":"v1","time":"2026-01-%02dT00:00:00Z","fieldsV1":{%s}}`
		return fmt.Sprintf(form, manager, operation, day, strings.Join(owned, ","))
	}
	manifest := func(apiVersion, kind, content string) string {
		const form = `{"apiVersion":%q,"kind":%q,"metadata":{"name":"a","annotations":{},"labels":{"team":"x"}}%s}`
		return fmt.Sprintf(form, apiVersion, kind, content)
	}
	const fiveKeys = `,"data":{"a":"eA==","b":"eA==","c":"eA==","d":"eA==","e":"eA=="}`
	oneKey := manifest("v1", "ConfigMap", `,"data":{"a":"x"}`)
	large, secret := manifest("v1", "ConfigMap", fiveKeys), manifest("v1", "Secret", fiveKeys)
	deployment := manifest("apps/v1", "Deployment",
		`,"spec":{"replicas":1,"paused":true,"minReadySeconds":1,"selector":{"matchLabels":{"a":"b"}}}`)
	keepsRest := entry(kubectl, "Update", 2, annotation, keys("b c d e"))
	keepsWorkload := entry(kubectl, "Update", 2, annotation, `"f:spec":{"f:paused":{},"f:minReadySeconds":{},"f:selector":{}}`)
	keepsNothing := entry(kubectl, "Update", 2, annotation)
	argoKeepsRest := entry(argo, "Update", 2, annotation, keys("b c d e"))

	for name, test := range map[string]struct {
		manifest, keeper, later string
		isListed, stale         bool
	}{
		"any applier has the only key": {manifest: oneKey, keeper: keepsNothing, later: entry("ci", "Apply", 3, keys("a")), stale: true},
		"a tool keeps one key of five": {manifest: large, keeper: keepsRest, later: entry(argo, "Apply", 3, keys("a")), stale: true},
		"a tool has only new keys":     {manifest: large, keeper: keepsRest, later: entry(argo, "Apply", 3, keys("z")), stale: true},
		"a tool that updates": {
			manifest: large, keeper: keepsRest, later: entry("HashiCorp", "Update", 3, keys("a")), stale: true,
		},
		"one key of a Secret":           {manifest: secret, keeper: keepsRest, later: entry("ci", "Apply", 3, keys("a")), stale: true},
		"a second writer of one key":    {manifest: large, keeper: keepsRest, later: entry("tuner", "Apply", 3, keys("a"))},
		"a tool that came earlier":      {manifest: large, keeper: keepsRest, later: entry(argo, "Apply", 1, keys("a"))},
		"a tool that only adds a label": {manifest: large, keeper: keepsRest, later: entry("Terraform", "Apply", 3, label)},
		"kubectl rollout undo":          {manifest: deployment, keeper: keepsWorkload, later: entry("kubectl", "Update", 3, replicas)},
		"a tool patches a workload":     {manifest: deployment, keeper: keepsWorkload, later: entry("Terraform", "Apply", 3, replicas)},
		"an app still lists it": {
			manifest: large, keeper: argoKeepsRest, later: entry("Terraform", "Apply", 3, keys("a")), isListed: true,
		},
		"the app has changed its method": {
			manifest: large, keeper: argoKeepsRest, later: entry(argo, "Apply", 3, keys("a")), isListed: true, stale: true,
		},
		"a tool deploys a workload": {
			manifest: deployment, keeper: keepsWorkload, later: entry(argo, "Apply", 3, `"f:spec":{"f:selector":{}}`), stale: true,
		},
		"an object of labels alone": {
			manifest: manifest("v1", "Namespace", ""), keeper: keepsNothing, later: entry(argo, "Apply", 3, label), stale: true,
		},
		"exported with the annotation": {
			manifest: oneKey, keeper: keepsNothing, later: entry(argo, "Apply", 3, annotation, keys("a")), stale: true,
		},
	} {
		added := fmt.Sprintf(`"annotations":{%q:%q},"managedFields":[%s,%s]`, object.LastApplied, test.manifest, test.keeper, test.later)
		live, err := object.Parse(strings.Replace(test.manifest, `"annotations":{}`, added, 1))
		if err != nil {
			t.Fatal(err)
		}
		record, err := annotatedManifest(t.Context(), live, test.isListed)
		if err != nil || (record == nil) != test.stale {
			t.Errorf("%s: stale is %t, error %v", name, record == nil, err)
		}
	}
}
