package tools

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file has the fixes that make Flux give way, which means that it leaves a field to another writer.

// fluxRule writes one ignore rule as YAML. It escapes the object's name, which Flux reads as a regular expression.
// The rule can name a list item only by its index. caveat then warns of that, and is otherwise "".
func fluxRule(f remedy.Target, indent string) (rule, caveat string) {
	path, caveat := f.Positional()
	o := f.Object
	target := remedy.YAMLPairs("kind", o.Kind, "namespace", o.Namespace, "name", regexp.QuoteMeta(o.Name))
	return remedy.Lines(
		indent+"- paths: ["+remedy.Quote(path.Pointer())+"]",
		indent+"  target:",
		indent+"    "+strings.Join(target, "\n"+indent+"    "),
	), caveat
}

// kustomizationGiveWay advises an ignore rule. It adds a fix for older versions of Flux, unless the Kustomization was read and has
// such rules already.
func kustomizationGiveWay(f remedy.Target) []report.Fix {
	rule, caveat := fluxRule(f, "  ")
	name := cmp.Or(fluxKustomization(f.Object), "the Flux Kustomization")
	app := kustomizationApp.readFor(f)
	// The server would have dropped the field from a Kustomization whose Flux is too old for it.
	knowsRules := app != nil && app.Get("spec.ignore").Exists()
	advice := "Append this rule to spec.ignore of " + name + "."
	if !knowsRules {
		advice += " It needs kustomize-controller 1.9 or later."
	}
	fix := report.Fix{
		Summary: f.IgnoreRisk() + advice + whereToEdit(app) + caveat,
		Snippet: remedy.Lines("spec:", "  ignore:", rule),
	}
	if knowsRules {
		return []report.Fix{fix}
	}
	return []report.Fix{fix, kustomizationWithoutRules(f)}
}

// kustomizationWithoutRules returns the fix for Flux versions that do not have spec.ignore.
func kustomizationWithoutRules(f remedy.Target) report.Fix {
	// An image cannot be dropped, nor can a field that Flux only removes.
	if f.IsImage() || f.IsOnlyRemoved() {
		return report.Fix{Summary: "Before version 1.9, kustomize-controller can only stop updating the whole object. " +
			"To do that, annotate the object in Git with kustomize.toolkit.fluxcd.io/ssa: IfNotPresent."}
	}
	return report.Fix{Summary: "Before version 1.9, kustomize-controller has no ignore rules, and you must drop the field instead. " +
		f.DropRisk() + "If you accept that, drop it from Git."}
}

// helmReleaseGiveWay returns the fixes that suit the HelmRelease's mode of drift detection. It never advises a new mode, because turning
// correction on would affect every object of the release.
func helmReleaseGiveWay(f remedy.Target) []report.Fix {
	app := helmReleaseApp.readFor(f)
	name := cmp.Or(fluxHelmRelease(f.Object), "the Flux HelmRelease")
	rule, caveat := fluxRule(f, "    ")
	change := "a change"
	if f.IsImage() {
		change = "a new image"
	}
	where := "Append this rule to spec.driftDetection.ignore of " + name + "." + whereToEdit(app) + caveat
	fix := report.Fix{
		Summary: "The ignore rule below has a cost: Flux no longer corrects drift in this field. Then " + change +
			" in Git is deployed only by a Helm upgrade, which still writes the chart's value. " + where,
		Snippet: remedy.Lines("spec:", "  driftDetection:", "    ignore:", rule),
	}
	// The HelmRelease was not read, so its mode is unknown.
	if app == nil {
		fix.Summary += " Leave the mode as it is. If you set it to enabled, Flux starts correcting every object of the release."
		return []report.Fix{fix}
	}
	switch app.Get("spec.driftDetection.mode").Str {
	case "enabled":
		return []report.Fix{fix}
	case "warn":
		fix.Summary = "In warn mode only upgrades write the field, so this rule just hides the warning. " + where
		return append(helmLeaveOut(f), fix)
	}
	uncorrected := report.Fix{Summary: name + " corrects no drift, so only its upgrades write the field. " +
		"An ignore rule does not stop an upgrade."}
	return append([]report.Fix{uncorrected}, helmLeaveOut(f)...)
}
