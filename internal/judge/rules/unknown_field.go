package rules

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var unknownField = &Rule{
	ID: "unknown-field",
	Doc: Doc{
		Group:    ManifestGroup,
		Severity: "error",
		Summary:  "The schema has no such field, so the setting has no effect.",
		Meaning: "The field is misspelt, at the wrong level, or newer than the installed CRD. " +
			"The server drops it, or refuses the object.",
		Detection: "The manifest is checked against the schema. The finding offers the nearest valid name or place.",
		Cure:      "Rename or move the field, or upgrade the CRD.",
	},
	Verdict:  "SETTING IGNORED",
	Display:  report.Display{Fold: report.FoldNever, Impact: report.Refusal, Noun: "unknown field", Order: 3},
	Commands: []Command{Diff},
	Manifest: checkUnknownField,
}

func checkUnknownField(p *Pass, apply *predict.Prediction) {
	for _, fault := range apply.Unknown {
		f := p.ReportManifest(apply, report.Error, fault.Path)
		f.Certainty = report.Seen
		f.say("%s is not a field of %s", f.Path, apply.Object.Kind)
		if wasApplied(apply.Live, fault.Path) {
			f.note("It is in the last-applied annotation but not in the object: the server dropped it.")
		}
		suggestField(f, apply, fault)
	}
}

func wasApplied(live *object.Object, path fields.Path) bool {
	if live == nil {
		return false
	}
	previous := merge.LastApplied(live)
	return previous != nil && path.In(previous.JSON) != ""
}

func suggestField(f *Finding, apply *predict.Prediction, fault schema.Fault) {
	correct := apply.Type.Suggest(fault.Path).Keyed(apply.Type.Shape, apply.Desired.JSON)
	if correct == nil {
		newer := "CRD"
		if object.IsBuiltIn(apply.Object.Group()) {
			newer = "Kubernetes version"
		}
		f.advise("Remove it. If the manifest was written for a newer %s, upgrade that first.", newer)
		return
	}
	name, form := correct.Last().Name, apply.Type.At(correct).Form()
	f.Evidence.Suggestion = &report.Suggestion{Path: correct.String(), Shape: string(form)}

	var fix report.Fix
	switch {
	case name != fault.Path.Last().Name:
		fix.Summary = fmt.Sprintf("Rename it to %s, which is %s.", name, form)
	case len(correct) == 1:
		fix.Summary = "Move it to the top level."
	default:
		fix.Summary = fmt.Sprintf("Move it under %s.", correct.Parent())
	}
	if correct.In(apply.Desired.JSON) != "" {
		fix.Summary += " The manifest sets that field too: merge the two."
	}
	// A snippet would show the value, so there is none for a Secret or a hidden credential.
	if !redact.IsSecret(apply.Desired) && !redact.HoldsStandIn(fault.Value) {
		fix.Snippet = rewritten(name, fault.Value, form)
	}
	f.fix(fix)
}

// rewritten shows the setting under its correct name and in its correct form, unless that is long.
func rewritten(name, text string, form schema.Form) string {
	const maxLines = 12
	if form == schema.List && !value.IsList(text) {
		text = value.List([]string{text})
	}
	snippet, err := yaml.JSONToYAML([]byte(plain.JSON(value.Map([]value.Member{{Name: name, JSON: text}}))))
	if err != nil || strings.Count(string(snippet), "\n") > maxLines {
		return ""
	}
	return strings.TrimSuffix(string(snippet), "\n")
}
