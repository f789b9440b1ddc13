package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// fought is a fight in which each writer sets its value, which is JSON, or removes the field with "".
type fought struct {
	kind, metadata, path string
	// writes has a manager and a value in turn.
	writes []string
	app    string
}

func (f fought) advice(t *testing.T) string {
	t.Helper()
	path, err := fields.Parse(f.path)
	if err != nil {
		t.Fatal(err)
	}
	apiVersion, kind, _ := strings.Cut(cmp.Or(f.kind, "apps/v1 Deployment"), " ")
	const form = "{apiVersion: %s, kind: %s, metadata: {name: web, namespace: shop, %s}}"
	field := remedy.Target{Object: fromYAML(t, fmt.Sprintf(form, apiVersion, kind, f.metadata)), Path: path}
	if f.app != "" {
		field.Apps = []*object.Object{fromYAML(t, f.app)}
	}
	var course Course
	var writers []report.Writer
	for write := range slices.Chunk(f.writes, 2) {
		sum := uint64(slices.Index(f.writes, write[1]))
		course.Steps = append(course.Steps, history.Step{Writer: &history.Writer{Manager: write[0]}, To: write[1], Sum: sum})
		writers = lists.AppendNew(writers, report.Writer{Manager: write[0]})
	}
	var out strings.Builder
	for _, fix := range Fight(field, writers, course) {
		fmt.Fprintln(&out, fix.Summary, fix.Snippet, fix.Command)
	}
	return out.String()
}

// want checks that the advice lacks one text, if that is not "", and has the others in this order.
func (f fought) want(t *testing.T, lacks string, has ...string) {
	t.Helper()
	advice := f.advice(t)
	if lacks != "" && strings.Contains(advice, lacks) {
		t.Errorf("%q in\n%s", lacks, advice)
	}
	rest := advice
	for _, text := range has {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Errorf("no %q, or too early, in\n%s", text, advice)
			return
		}
	}
}

func against(first, second string) []string { return []string{first, `"a"`, second, `"b"`} }

const (
	imagePath = `.spec.template.spec.containers[name="app"].image`
	envPath   = `.spec.template.spec.containers[name="app"].env[name="MODE"].value`
)

func TestAgreeingComesBeforeIgnoring(t *testing.T) {
	for _, deployer := range []string{"argocd-controller", "kustomize-controller", "helm-controller", "helm", "kapp", "HashiCorp"} {
		fought{path: imagePath, writes: against(deployer, "mirror")}.want(t, "", "Put the value that", `image: "b"`, "a new image")
	}
	argo := against("argocd-controller", "tuner")
	moving := append(against("argocd-controller", "tuner"), "tuner", `"c"`)
	fought{path: ".spec.version", writes: moving}.want(t, "", "That value keeps changing", `version: "c"`, "no longer applied")
	fought{path: envPath, writes: argo}.want(t, "", `value: "b"`, "no longer applied")
	fought{path: envPath, writes: moving}.want(t, "Put the value that", "no longer applied")
	fought{path: ".spec.conversion", writes: argo}.want(t, "Put the value that", "no longer applied", "Append")
	fought{kind: "v1 Secret", path: ".data.version", writes: argo}.want(t, `"b"`, "Put the value that")
	fought{path: imagePath, writes: []string{"argocd-controller", "", "injector", `"b"`}}.want(t, "Put the value that")
}

func TestFluxSwitchesNothingOn(t *testing.T) {
	fight := fought{
		metadata: "labels: {helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: ops}",
		path:     ".spec.replicas",
		writes:   against("helm-controller", "tuner"),
	}
	fight.want(t, "mode: ", "Leave the mode", "namespace: shop")
	for mode, has := range map[string]string{"enabled": "paths:", "warn": "hides the warning", "disabled": "corrects no drift"} {
		fight.app = appHeads["helm-controller"] + "\nmetadata: {name: shop, namespace: ops}\nspec: {driftDetection: {mode: " + mode + "}}"
		fight.want(t, "mode: ", has)
	}
	kustomize := against("kustomize-controller", "tuner")
	fought{path: ".spec.replicas", writes: kustomize}.want(t, "IfNotPresent", "Before version 1.9", "reset replicas", "drop it from Git")
	fought{path: imagePath, writes: kustomize}.want(t, "drop it", "Before version 1.9", "IfNotPresent")
}

func TestAGeneratedApplicationIsChangedInItsTemplate(t *testing.T) {
	fought{
		metadata: `annotations: {argocd.argoproj.io/tracking-id: "shop:apps/Deployment:shop/web"}`,
		path:     ".spec.replicas",
		writes:   against("argocd-controller", "tuner"),
		app: appHeads["argocd-controller"] +
			"\nmetadata: {name: shop, namespace: ops, ownerReferences: [{kind: ApplicationSet, name: all, controller: true}]}",
	}.want(t, "", "spec.template of ApplicationSet/all")
}

func TestPathsThatTheToolCanFollow(t *testing.T) {
	terraform, pulumi := against("Terraform", "tuner"), against("pulumi-kubernetes-1a2b", "tuner")
	fought{kind: "v1 ConfigMap", path: ".data.level", writes: terraform}.want(t, "", `"data[\"level\"]"`, "kubernetes_config_map_v1_data")
	fought{kind: "v1 Service", path: ".spec.selector.app", writes: terraform}.want(t, "", `"spec.selector[\"app\"]"`)
	fought{path: ".spec.replicas", writes: terraform}.want(t, "brackets", `"spec.replicas"]`)
	fought{kind: "example.com/v1 Ring", path: ".spec.sizes.inner", writes: terraform}.want(t, "", "needs brackets")
	fought{path: ".spec.replicas", writes: pulumi}.want(t, "cannot", `["spec.replicas"]`)
	fought{path: imagePath, writes: pulumi}.want(t, "[0]", "anything in", `["spec.template.spec.containers"]`)
	fought{path: ".metadata.labels.a.b/c", writes: pulumi}.want(t, "", `["metadata.labels"]`)
}

func TestWritersHaveTheirOwnWay(t *testing.T) {
	const (
		hooks  = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration"
		hook   = `.webhooks[name="a"].`
		secret = externalSecretOwner + "/"
		argo   = "argocd-controller"
	)
	for has, fight := range map[string]fought{
		"admissions.enforcer/disabled": {kind: hooks, path: hook + "namespaceSelector",
			writes: against("admissionsenforcer", "op")},
		"validationFailurePolicy: Fail":           {kind: hooks, path: hook + "failurePolicy", writes: against("helm", "pilot-discovery")},
		"overwrites caBundle":                     {kind: hooks, path: hook + "caBundle", writes: against(argo, "cert-manager-cainjector")},
		"ExternalSecrets, a and b":                {kind: "v1 Secret", path: ".data.key", writes: against(secret+"b", secret+"a")},
		"op should leave the field alone: an EKS": {path: envPath, writes: against("eks", "op")},
		"change in the Subscription":              {path: envPath, writes: against("olm", "kubectl-edit")},
		"reload-strategy=annotations":             {path: envPath, writes: against("Reloader", argo)},
		"synchronize: false":                      {path: ".spec.size", writes: against("kyverno-generate", "op")},
		"Canary's target":                         {path: ".spec.replicas", writes: against("flagger", argo)},
		"Helm cannot ignore":                      {path: ".spec.size", writes: against("terraform-provider-helm_v3.0.2_x5", "op")},
		"flux should leave the field alone":       {path: ".spec.size", writes: against("op", "flux")},
		"NodePool spot": {
			kind: "v1 Node", metadata: "labels: {karpenter.sh/nodepool: spot}", path: ".spec.taints", writes: against("karpenter", "op"),
		},
		".route[].weight": {
			kind: "networking.istio.io/v1 VirtualService", path: ".spec.http", writes: against("rollouts-controller", argo),
		},
		"ignoreApplicationDifferences:": {
			kind: "argoproj.io/v1alpha1 Application", path: ".spec.project", writes: against("argocd-applicationset-controller", "op"),
		},
	} {
		fight.want(t, "", has)
	}
}

func TestWritersThatTheirNameDoesNotTell(t *testing.T) {
	addon := fought{path: ".spec.size", writes: against("kubectl-client-side-apply", "op")}
	addon.metadata = "labels: {addonmanager.kubernetes.io/mode: Reconcile}"
	addon.want(t, "edit-last-applied", "op should leave the field alone: the cluster's addon manager")
	addon.metadata = "labels: {addonmanager.kubernetes.io/mode: EnsureExists}"
	addon.want(t, "addon manager", "edit-last-applied")

	stripped := []string{"unheard-of", `"[]"`, "op", ""}
	fought{path: ".metadata.annotations." + rancherEndpoints, writes: stripped}.
		want(t, "", "op should leave the field alone: Rancher", "must keep")
	fought{path: ".metadata.annotations.other", writes: against("agent", "op")}.want(t, "Rancher")
}

func TestRecreatingIsAdvisedOnlyForSpec(t *testing.T) {
	writes := against("cnrm-controller-manager", "op")
	fought{path: ".spec.size", writes: writes}.want(t, "", "deletes the cloud resource", "last resort")
	fought{path: ".metadata.labels.team", writes: writes}.want(t, "state-into-spec")
}

func TestCrossplaneKeepsItsPolicies(t *testing.T) {
	const path = ".spec.forProvider.size"
	fought{path: path, writes: against("apiextensions.crossplane.io/composed/1", "provider")}.want(t, "Policies", "out of the Composition")
	for _, manager := range []string{"provider-kubernetes/web", "apiextensions.crossplane.io/claim", "pkg.crossplane.io/runtime"} {
		fought{path: path, writes: against(manager, "op")}.want(t, "Composition", "to agree on the value")
	}
}

func TestAdviceIsLeftOutWithoutItsPrecondition(t *testing.T) {
	const (
		hooks     = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration"
		hook      = `.webhooks[name="a"].`
		routes    = "networking.istio.io/v1 VirtualService"
		pooled    = "labels: {karpenter.sh/nodepool: spot}"
		kustomize = "labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: ops}"
		manifest  = `managedFields: [{manager: Terraform, operation: Apply, fieldsV1: {"f:spec": {"f:paused": {}}}}]`
	)
	withRules := appHeads["kustomize-controller"] + "\nmetadata: {name: shop, namespace: ops}\nspec: {ignore: [{paths: [/other]}]}"
	for lacks, fight := range map[string]fought{
		"istiod charts":     {kind: hooks, path: hook + "failurePolicy", writes: against("op", "pilot-discovery")},
		"chart value":       {kind: hooks, path: hook + "caBundle", writes: against("op", "pilot-discovery")},
		"namespaceSelector": {kind: hooks, path: ".metadata.labels.a", writes: against("admissionsenforcer", "op")},
		"manifest":          {path: ".spec.replicas", writes: against("flagger", "op")},
		"prunes":            {kind: "v1 Service", path: ".spec.selector", writes: against("flagger", "op")},
		"Ignore all":        {kind: routes, path: ".spec.http", writes: against("rollouts-controller", "op")},
		"Argo CD":           {kind: routes, path: ".spec.http", writes: against("rollouts-controller", "helm")},
		"NodePool":          {kind: "v1 Node", metadata: pooled, path: ".spec.unschedulable", writes: against("karpenter", "op")},
		"synchroniz":        {path: ".spec.size", writes: against("Kyverno", "op")},
		"1.9":               {metadata: kustomize, app: withRules, path: ".spec.replicas", writes: against("kustomize-controller", "op")},
		"kubernetes_labels": {metadata: manifest, path: ".metadata.labels.a", writes: against("Terraform", "op")},
		"reload-strategy":   {path: ".spec.template.metadata.annotations.a", writes: against("Reloader", "op")},
		"spec.config":       {path: imagePath, writes: against("olm", "op")},
		"creationPolicy":    {kind: "v1 ConfigMap", path: ".data.a", writes: against("external-secrets", "op")},
		"spec.template of":  {path: ".spec.size", writes: against("argocd-applicationset-controller", "op")},
	} {
		fight.want(t, lacks)
	}
}

func TestAFightBetweenUnknownWritersNamesNoTool(t *testing.T) {
	for _, writes := range [][]string{against("a", "b"), {"a", `"a"`}} {
		for _, path := range []string{".spec.replicas", imagePath, ".status.phase", ".metadata.ownerReferences"} {
			for _, word := range []string{"Argo", "Flux", "Helm", "chart", "Git", "autoscaler", "likely"} {
				fought{path: path, writes: writes}.want(t, word)
			}
		}
	}
}

func TestAdviceNamesTheSettingsOfEachRelease(t *testing.T) {
	fought{path: ".spec.size", writes: against("kyverno-generate", "op")}.want(t, "", "spec.evaluation.synchronize.enabled: false")
	fought{
		kind:   "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration",
		path:   `.webhooks[name="a"].failurePolicy`,
		writes: against("helm", "pilot-discovery"),
	}.want(t, "", "since Istio 1.28.6")
	fought{path: ".spec.replicas", writes: against("helm", "op")}.want(t, "", "the release repeat the live count")
}
