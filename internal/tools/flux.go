package tools

import (
	"cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var flux = &Tool{
	Source: "Git",
	Managers: []Manager{
		{
			Names:       []string{"kustomize-controller"},
			About:       "Flux Kustomization",
			Programs:    []string{"kustomize-controller"},
			Role:        Deployer,
			GiveWay:     kustomizationGiveWay,
			Ignores:     kustomizationIgnores,
			TakesOver:   kustomizationTakesOver,
			UndoesEdits: true,
			Skips:       kustomizationSkips,
			OnStatus:    always("Flux compares with a dry run, so it does not report the status as drift."),

			// kustomize-controller does not run Helm hooks, so it applies them like any other object.
			AppliesHooks: true,
		},
		{
			Names:    []string{"helm-controller"},
			About:    "Flux HelmRelease",
			Programs: []string{"helm-controller"},
			Role:     Deployer,
			GiveWay:  helmReleaseGiveWay,
			Ignores:  helmReleaseIgnores,
			Skips:    helmReleaseSkips,
			OnStatus: always("Flux compares with a dry run, so it does not report the status as drift."),

			CorrectsByPatch: true,
		},
		{Names: []string{"flux-client-side-apply"}, About: "a person adding fields that Flux should keep", Role: Hand},
	},
	Origin:   func(o *object.Object) string { return cmp.Or(fluxHelmRelease(o), fluxKustomization(o)) },
	Apps:     []*AppType{helmReleaseApp, kustomizationApp},
	Tracking: []string{"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"},
	Polls:    []string{"toolkit.fluxcd.io"},
	Repairs:  fluxCorrections,
	Notices:  func(reason *history.EventSummary) bool { return reason.Name == "DriftDetected" },
	Claims:   kustomizationClaims,
	Marks: []Mark{
		{Path: kustomizationName, Source: fluxSource("kustomize.toolkit.fluxcd.io", "v1", "Kustomization"), Cure: kustomizationKeepOne},
		{
			Path:   fields.Of("metadata", "labels", "helm.toolkit.fluxcd.io/name"),
			Source: fluxSource("helm.toolkit.fluxcd.io", "v2", "HelmRelease"),
			Cure:   "If the HelmReleases share a releaseName, give each its own. Otherwise, two charts render the object. " + helmKeepOne,
		},
	},
}

func fluxHelmRelease(o *object.Object) string {
	return named("Flux HelmRelease", o.Label("helm.toolkit.fluxcd.io/namespace"), o.Label("helm.toolkit.fluxcd.io/name"))
}

func fluxKustomization(o *object.Object) string {
	return named("Flux Kustomization", o.Label("kustomize.toolkit.fluxcd.io/namespace"), o.Label("kustomize.toolkit.fluxcd.io/name"))
}

var kustomizationName = fields.Of("metadata", "labels", "kustomize.toolkit.fluxcd.io/name")

const kustomizationKeepOne = "First annotate the object with kustomize.toolkit.fluxcd.io/prune: disabled, " +
	"so that Flux does not delete it. Then keep it in the source of only one Kustomization."

// fluxSource returns a function that finds the Kustomization or HelmRelease that an object's labels name. The function gets the value of
// the label GROUP/name, and reads GROUP/namespace itself.
func fluxSource(group, version, kind string) func(*object.Object, string) report.ObjectRef {
	return func(o *object.Object, name string) report.ObjectRef {
		return report.ObjectRef{APIVersion: group + "/" + version, Kind: kind, Namespace: o.Label(group + "/namespace"), Name: name}
	}
}

// kustomizationClaims returns the objects that a Kustomization writes, so that two which write the same one can be found. One that is
// suspended, or that deploys to another cluster, claims none.
func kustomizationClaims(o *object.Object) (claims []Claim) {
	if !o.Is("kustomize.toolkit.fluxcd.io", "Kustomization") || o.Get("spec.suspend").Bool() || o.Get("spec.kubeConfig").Exists() {
		return nil
	}
	for _, target := range fluxInventory(o) {
		claims = append(claims, Claim{Target: target, Path: kustomizationName, Cure: kustomizationKeepOne})
	}
	return claims
}
