package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

func setStatus(t *testing.T, l *lab.Lab, group, kind, status string) {
	t.Helper()
	mustApply(t, l.Client, parse(`{apiVersion: %s/v1, kind: %s, metadata: {name: shop, namespace: gitops}, status: %s}`,
		group, kind, status), "controller")
}

func TestAppsStandForWhatTheyDeploy(t *testing.T) {
	l := ownServer(t)
	for _, namespace := range []string{"gitops", "by-argo", "by-flux", "by-helm"} {
		mustApply(t, l.Client, parse(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, namespace), "setup")
	}
	deployerFights(t, l, "by-argo", "argocd-controller", `annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:by-argo/limits"}`)
	deployerFights(t, l, "by-flux", "helm-controller",
		"labels: {helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: gitops}")
	deployerFights(t, l, "by-helm", "helm", "labels: {app.kubernetes.io/managed-by: Helm}, "+
		"annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: gitops}")
	fightOf := func(deployer string) string {
		return "manager-ping-pong ConfigMap/limits .data.n by " + deployer + ",tuner"
	}

	const limits = "version: v1, kind: ConfigMap, namespace: by-argo, name: limits"
	installApp(t, l, "argoproj.io", "Application", "gitops", "{}")
	setStatus(t, l, "argoproj.io", "Application", "{resources: [{"+limits+"}]}")
	installApp(t, l, "helm.toolkit.fluxcd.io", "HelmRelease", "gitops", "{}")
	for subject, deployer := range map[string]string{
		"application/shop": "argocd-controller", "helmrelease/shop": "helm-controller", "--release=shop": "helm",
	} {
		recording := filepath.Join(t.TempDir(), "app.jsonl")
		check(t, l.Kubeconfig, []string{"scan", subject, "-n=gitops", "--record", recording}, fightOf(deployer))
		check(t, os.DevNull, []string{"flapping", subject, "-n=gitops", "--from", recording}, fightOf(deployer))
		if shown := run(t, l.Kubeconfig, "history", subject, "-n=gitops").stdout.String(); !strings.Contains(shown, `.data.n  "0" -> "1"`) {
			t.Errorf("the history of %s:\n%s", subject, shown)
		}
	}
	run(t, l.Kubeconfig, "scan", "--release=none", "-n=gitops").wantError(t, `no object of a Helm release "none"`)

	// The other way round: an object that stands still, whose app knows better.
	mustApply(t, l.Client, parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: still, namespace: by-argo,
annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:by-argo/still"}}}`), "setup")
	setStatus(t, l, "argoproj.io", "Application", `{resources: [{`+limits+`}], operationState: {phase: Failed, message: denied,
syncResult: {resources: [{version: v1, kind: ConfigMap, namespace: by-argo, name: still, status: SyncFailed}]}}}`)
	const failure = "out-of-sync Application/shop .status.operationState.phase"
	check(t, l.Kubeconfig, []string{"scan", "cm/still", "-n=by-argo"}, failure)
	check(t, l.Kubeconfig, []string{"scan", "cm/limits", "-n=by-argo"}, fightOf("argocd-controller"))

	mustApply(t, l.Client, parse(`{apiVersion: argoproj.io/v1, kind: Application, metadata: {name: far, namespace: gitops},
spec: {destination: {name: edge}}, status: {resources: [{%s}]}}`, limits), "setup")
	wantGap(t, check(t, l.Kubeconfig, []string{"scan", "application/far", "-n=gitops"}), "Application/far",
		"another cluster, edge")
}
