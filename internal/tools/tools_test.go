package tools

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/go-openapi/jsonpointer"
	"github.com/itchyny/gojq"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Each of the paths leads to "HERE".
const workload = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web.1","namespace":"no",
"annotations":{"a.b/c~d":"HERE"},"finalizers":["other","HERE"]},"spec":{"replicas":"HERE","odd: \"'#\n${x}":{"on":"HERE"},
"template":{"spec":{"containers":[{"name":"other","image":"x"},
{"name":"it's \\(x)","image":"HERE","ports":[{"containerPort":53,"protocol":"UDP"},{"containerPort":53,"name":"HERE"}]}]}}}}`

func sampleFields(t *testing.T) (all []remedy.Target) {
	o, err := object.Parse(workload)
	if err != nil {
		t.Fatal(err)
	}
	const container = `.spec.template.spec.containers[name="it's \\(x)"]`
	for _, written := range []string{
		".spec.replicas", ".metadata.annotations.a.b/c~d", `.metadata.finalizers[="HERE"]`, ".spec.odd: \"'#\n${x}.on",
		container + ".image", container + `.ports[containerPort=53,protocol="TCP"].name`,
	} {
		path, err := fields.Parse(written)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, remedy.Target{Object: o, Path: path})
	}
	return all
}

func parsed(t *testing.T, snippet string) gjson.Result {
	text, err := yaml.YAMLToJSONStrict([]byte(snippet))
	if err != nil {
		t.Fatalf("%v in\n%s", err, snippet)
	}
	return gjson.ParseBytes(text)
}

// ruleFor skips the offer to keep the live value, which comes before the rule.
func ruleFor(field remedy.Target, manager string) string {
	return Yield(field, manager)[len(agreeWithLive(field))].Snippet
}

func TestSnippetsLeadToTheField(t *testing.T) {
	var document any
	if err := json.Unmarshal([]byte(workload), &document); err != nil {
		t.Fatal(err)
	}
	byPointer := func(written string) any {
		pointer, _ := jsonpointer.New(written)
		found, _, _ := pointer.Get(document)
		return found
	}
	byJQ := func(written string) any {
		query, err := gojq.Parse("[" + written + "] | join(\",\")")
		if err != nil {
			return err
		}
		found, _ := query.Run(document).Next()
		return found
	}
	for _, field := range sampleFields(t) {
		snippet := func(manager string) gjson.Result { return parsed(t, ruleFor(field, manager)) }
		argo := snippet("argocd-controller")
		rule, found := argo.Get("spec.ignoreDifferences.0"), map[string]any{}
		found["Argo CD"] = byPointer(rule.Get("jsonPointers.0").Str)
		if rule.Get("jqPathExpressions").Exists() {
			found["Argo CD"] = byJQ(rule.Get("jqPathExpressions.0").Str)
		}
		if got := rule.Get("[group,kind,namespace,name]").Raw +
			argo.Get("spec.syncPolicy.syncOptions").Raw; got != `["apps","Deployment","no","web.1"]["RespectIgnoreDifferences=true"]` {
			t.Errorf("Argo CD aims at %s", got)
		}
		for manager, at := range map[string]string{"kustomize-controller": "spec.ignore.0",
			"helm-controller": "spec.driftDetection.ignore.0"} {
			found[manager] = byPointer(snippet(manager).Get(at + ".paths.0").Str)
			if name := regexp.MustCompile(snippet(manager).Get(at + ".target.name").Str); !name.MatchString("web.1") ||
				name.MatchString("web-1") {
				t.Errorf("%s aims at %s", manager, name)
			}
		}
		found["Fleet"] = byPointer(snippet("fleetagent").Get("diff.comparePatches.0.operations.0.path").Str)
		found["Pulumi"] = byJQ("." + snippet("pulumi-kubernetes").Get("ignoreChanges.0").Str)
		steps := strings.NewReplacer(`{"index":`, "", "},", ",", "}]", "]").Replace(snippet("kapp").Get("rebaseRules.0.path").Raw)
		found["kapp"] = byJQ("getpath(" + steps + ")")
		for tool, got := range found {
			if got != "HERE" {
				t.Errorf("%s on %s leads to %v", tool, field.Path, got)
			}
		}
	}
}

func TestAnnotationSnippetsParse(t *testing.T) {
	field := sampleFields(t)[0]
	field.Rivals = []string{"composer"}
	for annotation, fix := range map[string]report.Fix{
		`client\.lifecycle\.config\.k8s\.io/mutation`: configSyncLeaveOut(field)[1],
		`cnrm\.cloud\.google\.com/state-into-spec`:    configConnectorKeepSpec(field)[1],
	} {
		if !parsed(t, fix.Snippet).Get("metadata.annotations." + annotation).Exists() {
			t.Errorf("%s lacks %s", fix.Snippet, annotation)
		}
	}
}

func TestTerraform(t *testing.T) {
	samples := sampleFields(t)
	for i, want := range map[int]string{0: "[spec[0].replicas]", 1: `[metadata[0].annotations["a.b/c~d"]]`,
		4: "[spec[0].template[0].spec[0].container[1].image]"} {
		if got := ruleFor(samples[i], "HashiCorp"); !strings.Contains(got, "ignore_changes = "+want+"\n") {
			t.Errorf("%s lacks %s", got, want)
		}
	}
	if got, want := Yield(samples[3], "Terraform")[0].Snippet,
		`computed_fields = ["metadata.labels", "metadata.annotations", "spec[\"odd: \\\"'#\\n$${x}\"].on"]`; got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

func TestWhoGivesWay(t *testing.T) {
	hpa := report.Writer{Manager: "kube-controller-manager", Subresource: "scale"}
	for _, test := range []struct {
		a, b        report.Writer
		why, second string
	}{
		{hpa, report.Writer{Manager: "helm"}, "helm should leave the field alone: the autoscaler",
			"Dropping the field from the chart resets"},
		{hpa, report.Writer{Manager: "operator"}, "operator should leave the field alone: the autoscaler", "For the controllers' authors"},
		{hpa, report.Writer{Manager: "keda", Subresource: "scale"}, "Two autoscalers", ""},
		{report.Writer{Manager: "argocd-controller"}, report.Writer{Manager: "kubectl", Subresource: "scale"},
			"kubectl should leave the field alone: it makes one-off", ""},
		{report.Writer{Manager: "kustomize-controller"}, report.Writer{Manager: "helm"}, "Two deployment tools",
			"The ignore rule below has a cost: later changes to the field in Git are no longer applied"},
		{report.Writer{Manager: "cnrm-controller-manager"}, report.Writer{Manager: "composer"}, "Configure",
			"Deleting the object deletes the cloud resource"},
		{report.Writer{Manager: "operator"}, report.Writer{Manager: "configsync.gke.io/x"},
			"configsync.gke.io/x should leave the field alone",
			"Dropping the field"},
	} {
		fixes := append(Fight(sampleFields(t)[0], []report.Writer{test.a, test.b}, Course{}), report.Fix{})
		if !strings.HasPrefix(fixes[0].Summary, test.why) || !strings.HasPrefix(fixes[1].Summary, test.second) {
			t.Errorf("%s and %s: %+v", test.a.Manager, test.b.Manager, fixes)
		}
	}
}

func TestAZeroValueThatAProgramDropsLeavesTheSource(t *testing.T) {
	ring, err := object.Parse(`{"apiVersion":"example.com/v1","kind":"Ring","metadata":{"name":"r"},"spec":{}}`)
	if err != nil {
		t.Fatal(err)
	}
	deployer, controller := "argocd-controller", "argocd-application-controller"
	for set, want := range map[string]string{
		"false": "Remove the field from the source that " + deployer,
		"true":  "should leave the field",
	} {
		steps := []history.Step{{To: set, Writer: &history.Writer{Manager: deployer}}, {Writer: &history.Writer{Manager: controller}}}
		field := remedy.Target{Object: ring, Path: fields.Of("spec", "allowEmpty")}
		fixes := Fight(field, []report.Writer{{Manager: deployer}, {Manager: controller}}, Course{Steps: steps})
		if !strings.Contains(fixes[0].Summary, want) {
			t.Errorf("%s: %+v", set, fixes)
		}
	}
}

func TestOrigin(t *testing.T) {
	for metadata, want := range map[string]string{
		`"annotations":{"argocd.argoproj.io/tracking-id":"team_shop:apps/Deployment:prod/web"}`: "Argo CD Application " +
			"team/shop",
		`"annotations":{"argocd.argoproj.io/tracking-id":"shop:apps/Deployment:prod/copied-from"}`:            "",
		`"labels":{"app.kubernetes.io/instance":"shop","app.kubernetes.io/managed-by":"Helm"}`:                "",
		`"labels":{"app.kubernetes.io/instance":"shop"},"managedFields":[{"manager":"argocd","fieldsV1":{}}]`: "Argo CD Application shop",
		`"labels":{"helm.toolkit.fluxcd.io/name":"shop"},"annotations":{"meta.helm.sh/release-name":"x"}`:     "Flux HelmRelease shop",
		`"labels":{"kustomize.toolkit.fluxcd.io/name":"apps","kustomize.toolkit.fluxcd.io/namespace":"flux"}`: "Flux " +
			"Kustomization flux/apps",
		`"annotations":{"configsync.gke.io/manager":":root"}`:                                         "Config Sync RootSync root-sync",
		`"ownerReferences":[{"kind":"A","name":"a"},{"kind":"Shop","name":"main","controller":true}]`: "Shop/main",
	} {
		o, err := object.Parse(`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"prod",` + metadata + "}}")
		if err != nil || Origin(o) != want {
			t.Errorf("%s: %q, want %q", metadata, Origin(o), want)
		}
	}
}

func TestEveryManagerIsReachable(t *testing.T) {
	for _, tool := range all {
		for _, manager := range tool.Managers {
			if manager.Role == Deployer && manager.GiveWay == nil {
				t.Errorf("%s deploys, but cannot be told to give way", manager.About)
			}
			for _, pattern := range manager.Names {
				if got := ManagerOf(strings.ReplaceAll(pattern, "*", "x"), "").About; got != manager.About {
					t.Errorf("%s is taken for %q, want %q", pattern, got, manager.About)
				}
			}
		}
	}
}

func TestACopiedTrackingIDNamesNoApp(t *testing.T) {
	for id, want := range map[string]string{"shop:/Secret:prod/db": "shop", "shop:/Secret:pre-prod/db": ""} {
		o := fromYAML(t, `{apiVersion: v1, kind: Secret,
metadata: {namespace: prod, name: db, annotations: {argocd.argoproj.io/tracking-id: "`+id+`"}}}`)
		if got := argoInstance(o); got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}
