package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	fluxMarks = `labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}`
	argoMarks = `annotations: {argocd.argoproj.io/tracking-id: "shop:example.com/Ring:shop/r"}`
	ringRule  = `ignoreDifferences: [{group: example.com, kind: Ring, jsonPointers: [/spec/size]}]`
)

// deployerFights shows five rounds of 20 seconds, in each of which the deployer writes first.
func (s *story) deployerFights(deployer, marks string) {
	for turn := range 10 {
		s.now = s.now.Add(10 * time.Second)
		s.show(`{apiVersion: example.com/v1, kind: Ring, spec: {size: %d}, metadata: {name: r, namespace: shop, resourceVersion: REVISION,
%s, managedFields: [{manager: %s, operation: Update, time: NOW, fieldsV1: {"f:spec": {"f:size": {}}}}]}}`,
			turn%2, marks, []string{deployer, "tuner"}[turn%2])
	}
}

func (s *story) kustomization(ruleAfter time.Duration, observed int) {
	s.show(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, status: {observedGeneration: %d},
spec: {ignore: [{paths: [/spec/size], target: {kind: Ring}}]}, metadata: {name: shop, namespace: flux-system, generation: 2,
managedFields: [{manager: kubectl-patch, operation: Update, time: %q, fieldsV1: {"f:spec": {"f:ignore": {}}}}]}}`,
		observed, start.Add(ruleAfter).Format(time.RFC3339))
}

func (s *story) application(namespace, spec string) {
	s.show(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: %s}, spec: {%s},
status: {controllerNamespace: argocd}}`, namespace, spec)
}

func (s *story) wantAdvice(has, lacks string) {
	s.Helper()
	var advice strings.Builder
	for _, f := range s.engine.Report().Findings {
		for _, fix := range f.Fixes {
			fmt.Fprintln(&advice, fix.Summary, fix.Snippet, fix.Command)
		}
	}
	if !strings.Contains(advice.String(), has) || strings.Contains(advice.String(), lacks) {
		s.Errorf("want %q without %q in\n%s", has, lacks, &advice)
	}
}

func TestFixInPlace(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"an app that was not read": func(s *story) {
			s.deployerFights("kustomize-controller", fluxMarks)
			s.wantAdvice("paths:", "in place")
		},
		"a rule that came after the last write": func(s *story) {
			s.deployerFights("kustomize-controller", fluxMarks)
			s.kustomization(95*time.Second, 2)
			s.wantAdvice("flapping ring.example.com/r -n shop --since 2026-01-05T10:01:35Z --for 2m", "paths:")
		},
		"a write that was under way": func(s *story) {
			s.deployerFights("kustomize-controller", fluxMarks)
			s.kustomization(88*time.Second, 2)
			s.wantAdvice("already in place", "take effect")
		},
		"a rule that is not heeded": func(s *story) {
			s.deployerFights("kustomize-controller", fluxMarks)
			s.kustomization(55*time.Second, 2)
			s.wantAdvice("does not take effect", "paths:")
		},
		"a rule that the tool has yet to see": func(s *story) {
			s.deployerFights("kustomize-controller", fluxMarks)
			s.kustomization(55*time.Second, 1)
			s.wantAdvice("already in place", "take effect")
		},
		"Argo CD without the option": func(s *story) {
			s.deployerFights("argocd-controller", argoMarks)
			s.application("argocd", ringRule+", syncPolicy: {syncOptions: [ServerSideApply=true]}")
			s.wantAdvice("- \"ServerSideApply=true\"\n    - RespectIgnoreDifferences=true", "jsonPointers")
		},
		"Argo CD without the rule": func(s *story) {
			s.deployerFights("argocd-controller", argoMarks)
			s.application("argocd", "syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}")
			s.wantAdvice("jsonPointers", "RespectIgnoreDifferences")
		},
		"Argo CD with both, beside a namesake": func(s *story) {
			s.deployerFights("argocd-controller", argoMarks)
			s.application("argocd", ringRule+", syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}")
			s.application("a-team", "")
			s.wantAdvice("in place: spec.ignoreDifferences of Argo CD Application argocd/shop", "jsonPointers")
		},
		"an applier that has dropped the field": func(s *story) {
			const size, other = `{"f:spec": {"f:size": {}}}`, `{"f:spec": {"f:other": {}}}`
			version := func(value int, entries string) {
				s.show(`{%s, spec: {size: %d, other: 1}, metadata: {name: r, resourceVersion: REVISION, managedFields: [%s]}}`,
					ringType, value, entries)
			}
			s.repeat(10, func(i int) {
				writer := []string{"gitops, operation: Apply", "tuner, operation: Update"}[i%2]
				version(i%2, "{manager: "+writer+", time: NOW, fieldsV1: "+size+"}")
			})
			s.wantAdvice("", "applied without")
			s.wait(5 * time.Second)
			version(1, "{manager: tuner, time: START, fieldsV1: "+size+"}, {manager: gitops, operation: Apply, time: NOW, fieldsV1: "+
				""+other+"}")
			s.wantAdvice("--since 2026-01-05T10:00:15Z", "leave the field alone")
		},
		"Config Sync": func(s *story) {
			s.deployerFights("configsync.gke.io", "annotations: {client.lifecycle.config.k8s.io/mutation: ignore}")
			s.wantAdvice("already in place", "mutation: ignore")
		},
		"Config Connector": func(s *story) {
			s.deployerFights("cnrm-controller-manager", "annotations: {cnrm.cloud.google.com/state-into-spec: absent}")
			s.wantAdvice("recreating it does not help", "state-into-spec: absent")
		},
	} {
		t.Run(name, func(t *testing.T) { tell(newStory(t)) })
	}
}

func TestAnAuditLogIsNotAskedForTwice(t *testing.T) {
	ring := report.ObjectRef{APIVersion: "example.com/v1", Kind: "Ring", Namespace: "shop", Name: "r"}
	for name, tell := range map[string]func(*story){
		"no log": func(s *story) {
			s.fight("r", 8, time.Second, "operator", "operator")
			s.wantAdvice("flapping --from FILE", "that was read")
		},
		"a log that lacks the writes": func(s *story) {
			s.audited(object.Write{Verb: "patch", Manager: "other", Target: ring})
			s.fight("r", 8, time.Second, "operator", "operator")
			s.wantAdvice("The audit policy or the export", "--from")
		},
		"a log that has them": func(s *story) {
			s.repeat(9, func(i int) {
				s.audited(object.Write{Verb: "update", Manager: "operator", User: "robot", Sent: uint64(i), Target: ring})
				s.write("r", "operator", fmt.Sprint(i%2), 0)
			})
			s.wantAdvice("the writes come from robot", "--from")
		},
		"a pod's creates": func(s *story) {
			s.repeat(5, func(int) {
				s.audited(object.Write{Verb: "create", Manager: "kcm", Target: report.ObjectRef{APIVersion: "v1", Kind: "Pod", Name: "db"}})
			})
			if fixes := s.want("info recreate-loop db kcm").Findings[0].Fixes; len(fixes) > 0 {
				s.Errorf("advice for what may be a rollout: %+v", fixes)
			}
		},
	} {
		t.Run(name, func(t *testing.T) { tell(newStory(t)) })
	}
}

func TestKubernetesIsNeverAskedToGiveWay(t *testing.T) {
	for _, builtIn := range []string{"kube-controller-manager", "clusterrole-aggregation-controller"} {
		s := newStory(t)
		s.fight("r", 8, time.Second, builtIn, "operator")
		s.wantAdvice("operator should leave the field alone", "one of them")
	}
}

func TestKEDAsAutoscalerIsTheOneToKeep(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s, namespace: shop, %s},
spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	s := newStory(t)
	s.show(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2}}`)
	s.show(autoscaler, "by-hand", "")
	s.show(autoscaler, "keda-hpa-web", "ownerReferences: [{kind: ScaledObject, name: web, controller: true}]")
	s.wantAdvice("put all metrics into ScaledObject/web", "Keep one autoscaler")
}
