package tools

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

const (
	fluxPolicy    = "kustomize.toolkit.fluxcd.io/ssa"
	fluxReconcile = "kustomize.toolkit.fluxcd.io/reconcile"

	fluxDriftDetection = "helm.toolkit.fluxcd.io/driftDetection"
)

// hasFluxMark reports whether the object has this label or annotation. Flux ignores the letter case of the value. The object may be nil.
func hasFluxMark(o *object.Object, name, text string) bool {
	return o != nil && (strings.EqualFold(o.Label(name), text) || strings.EqualFold(o.Annotation(name), text))
}

// kustomizationTakesOver reports whether Flux takes an entry over before it applies. That is how it undoes changes that were made with
// kubectl. The policy Merge turns it off.
func kustomizationTakesOver(apply Apply, entry object.Entry) bool {
	if hasFluxMark(apply.Manifest, fluxPolicy, "Merge") || kustomizationSkips(apply) != "" {
		return false
	}
	return IsKubectl(entry.Manager) || entry.Manager == "before-first-apply" || entry.Manager == "kustomize-controller"
}

// kustomizationSkips returns the label or annotation that makes Flux skip an object, or "". Flux reads IfNotPresent only from
// the manifest, and the others from the live object too.
func kustomizationSkips(apply Apply) string {
	onEither := func(name, text string) bool {
		return hasFluxMark(apply.Manifest, name, text) || hasFluxMark(apply.Live, name, text)
	}
	switch {
	case onEither(fluxPolicy, "Ignore"):
		return fluxPolicy + ": Ignore"
	case onEither(fluxReconcile, "disabled"):
		return fluxReconcile + ": disabled"
	case apply.Live != nil && hasFluxMark(apply.Manifest, fluxPolicy, "IfNotPresent"):
		return fluxPolicy + ": IfNotPresent"
	}
	return ""
}

// helmReleaseSkips returns the label or annotation that excludes an object from drift correction, or "". Flux then does not
// even recreate the object if it is missing. An upgrade still applies it.
func helmReleaseSkips(apply Apply) string {
	if apply.IsRecord && hasFluxMark(apply.Manifest, fluxDriftDetection, "disabled") {
		return fluxDriftDetection + ": disabled"
	}
	return ""
}
