package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

const appCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: %[3]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s},
versions: [{name: v1, served: true, storage: true,
schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// installApp makes an app named shop, of a type that stands in for the tool's own.
func installApp(t *testing.T, l *lab.Lab, group, kind, namespace, spec string) {
	t.Helper()
	plural := strings.ToLower(kind) + "s"
	mustApply(t, l.Client, parse(appCRD, group, kind, plural), "setup")
	app := parse(`{apiVersion: %s/v1, kind: %s, metadata: {name: shop, namespace: %s}, spec: %s}`, group, kind, namespace, spec)
	eventually(t, kind+" is served and discovered", func() bool {
		if _, err := apply(t.Context(), l.Client, app, "setup"); err != nil {
			return false
		}
		_, err := l.Kubectl(t.Context(), "", "get", plural+"."+group, "--cache-dir", t.TempDir())
		return err == nil
	})
}

func deployerFights(t *testing.T, l *lab.Lab, namespace, deployer, marks string) {
	t.Helper()
	o := mustApply(t, l.Client, parse(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: limits, %s}}`,
		namespace, marks), "setup")
	for turn := range 8 {
		_, err := mergePatch(t.Context(), l.Client, o, []string{deployer, "tuner"}[turn%2], fmt.Sprintf(`{"data":{"n":"%d"}}`, turn%2))
		must(t, err)
	}
}

func wantFix(t *testing.T, r report.Report, text string, unchecked int) {
	t.Helper()
	if fixes := fmt.Sprint(r.Findings[0].Fixes); !strings.Contains(fixes, text) {
		t.Errorf("no %q in %s", text, fixes)
	}
	aboutApps := strings.Count(fmt.Sprint(r.Coverage.Unchecked), "ignore rules")
	if len(r.Coverage.Gaps) > 0 || aboutApps != unchecked {
		t.Errorf("gaps %v; unchecked %v, want %d apps", r.Coverage.Gaps, r.Coverage.Unchecked, unchecked)
	}
}

func TestAppIsReadAsContext(t *testing.T) {
	l := ownServer(t)
	for _, namespace := range []string{"argocd", "by-argo", "by-flux"} {
		mustApply(t, l.Client, parse(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, namespace), "setup")
	}
	_, tenant, err := l.AddUser("tenant")
	must(t, err)
	grant := func(namespace, verbs string) {
		mustApply(t, l.Client, parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: read, namespace: %s},
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [%s]}]}`, namespace, verbs), "setup")
		_, err := l.Kubectl(t.Context(), "", "create", "rolebinding", "read", "--role=read", "--user=tenant", "-n", namespace)
		must(t, err)
	}
	grant("by-argo", "get, list, watch")

	const byFlux = "manager-ping-pong ConfigMap/limits .data.n by kustomize-controller,tuner"
	deployerFights(t, l, "by-flux", "kustomize-controller",
		"labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: argocd}")
	sweep := []string{"scan", "-n", "by-flux"}
	wantFix(t, check(t, l.Kubeconfig, sweep, byFlux), "paths:", 0)
	installApp(t, l, "kustomize.toolkit.fluxcd.io", "Kustomization", "argocd", "{ignore: [{paths: [/data/n]}]}")
	wantFix(t, check(t, l.Kubeconfig, sweep, byFlux), "already in place", 0)

	const byArgo = "manager-ping-pong ConfigMap/limits .data.n by argocd-controller,tuner"
	deployerFights(t, l, "by-argo", "argocd-controller", `annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:by-argo/limits"}`)
	installApp(t, l, "argoproj.io", "Application", "argocd", "{ignoreDifferences: [{kind: ConfigMap, jqPathExpressions: [.data.n]}]}")
	named := []string{"flapping", "cm/limits", "-n", "by-argo"}
	wantFix(t, check(t, l.Kubeconfig, named, byArgo), "Add the sync option", 0)
	wantFix(t, check(t, tenant, named, byArgo), "jsonPointers", 1)
	grant("argocd", "get")
	wantFix(t, check(t, tenant, named, byArgo), "Add the sync option", 0)
}
