package test

import (
	"fmt"
	"testing"
)

func TestASourceBringsTheTargetThatItDoesNotOwn(t *testing.T) {
	l := ownServer(t)
	installApp(t, l, "external-secrets.io", "ExternalSecret", "default", "{target: {name: db, creationPolicy: Orphan}}")
	const secret = `{apiVersion: v1, kind: Secret, type: Opaque, metadata: {namespace: default, name: db}}`
	target := mustApply(t, l.Client, parse(secret), "setup")
	for turn := range 8 {
		patch := fmt.Sprintf(`{"metadata":{"labels":{"team":"t%d"}}}`, turn%2)
		_, err := mergePatch(t.Context(), l.Client, target, []string{"left", "right"}[turn%2], patch)
		must(t, err)
	}
	r := run(t, l.Kubeconfig, "flapping", "externalsecret/shop", "-n=default", "-o=json").report(t)
	if len(r.Findings) != 1 || r.Findings[0].Rule != "manager-ping-pong" || r.Findings[0].Object.String() != "Secret/db" {
		t.Errorf("got %q", summarise(r))
	}
}

func TestAHelmReleaseBringsItsRecords(t *testing.T) {
	l := ownServer(t)
	installApp(t, l, "helm.toolkit.fluxcd.io", "HelmRelease", "default", "{releaseName: web}")
	for revision := 1; revision <= 8; revision++ {
		mustApply(t, l.Client, parse(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, metadata: {namespace: default,
name: sh.helm.release.v1.web.v%[1]d, labels: {owner: helm, name: web, status: failed, version: "%[1]d"}}}`, revision), "helm-controller")
	}
	r := run(t, l.Kubeconfig, "flapping", "helmrelease/shop", "-n=default", "-o=json").report(t)
	if r.Verdict != "ENDLESS UPGRADES" {
		t.Errorf("%s\n%q", r.Headline, summarise(r))
	}
}
