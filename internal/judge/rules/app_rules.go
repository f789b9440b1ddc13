package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file applies the ignore rules of apps. An app is an object that deploys others, such as an Argo CD Application.

// differences are the rules that report a difference from the live object. An app's ignore rules apply to these.
var differences = []*Rule{drift, pendingRemoval, stuckRemoval, phantomDiff, immutableField, unmanagedField}

// fieldOf describes a field of a predicted apply, in the form from which package tools builds a fix.
func (p *Pass) fieldOf(apply *predict.Prediction, path fields.Path) remedy.Target {
	return remedy.Target{Object: apply.Live, Manifest: apply.AsApply().Manifest, Path: path, Kubectl: p.Kubectl, Apps: apply.Apps}
}

// appsWithSettings returns the apps that deploy an object and the settings of their tools, as far as they were read.
func (p *Pass) appsWithSettings(track *history.Track) (apps []*object.Object) {
	for _, app := range p.Apps(track) {
		apps = append(apps, app.Last())
		if ref, found := tools.SettingsOf(app.Last()); found {
			if settings := p.Find(ref); settings != nil && settings.WasRead() && settings.Exists() {
				apps = append(apps, settings.Last())
			}
		}
	}
	return apps
}

// HeedApp removes the findings on what the applier's tool is configured to ignore, and counts them by cause.
// isRecord says that the manifest is the one that was last applied, and not a new revision.
func HeedApp(apply *predict.Prediction, findings []*Finding, isRecord bool) (kept []*Finding, leftOut []report.Gap) {
	asApply := apply.AsApply()
	asApply.IsRecord = isRecord
	// mark is a label or an annotation that tells the tool to skip the whole object.
	mark := tools.SkippedBy(asApply, apply.Applier.Manager)
	var causes []string
	for _, f := range findings {
		ignore := ignoreFor(apply, f)
		switch {
		case mark != "":
			causes = append(causes, "left out, because "+apply.Applier.Manager+" skips an object with "+mark)
		case ignore.Rule == "" || noteIfStillWritten(f, apply, ignore, isRecord):
			kept = append(kept, f)
		default:
			causes = append(causes, "left out, by "+ignore.Rule)
		}
	}
	for _, f := range kept {
		// A finding whose cause was left out stands by itself.
		if f.Cause != nil && !slices.Contains(kept, f.Cause) {
			f.Cause = nil
		}
	}
	for _, alike := range lists.GroupBy(causes, func(cause string) string { return cause }) {
		leftOut = append(leftOut, report.Gap{What: plain.Count(len(alike), "difference") + " in " + apply.Object.String(), Why: alike[0]})
	}
	return kept, leftOut
}

// ignoreFor returns the rule that covers a finding's field or, in an atomic value, each part that differs.
func ignoreFor(apply *predict.Prediction, f *Finding) (ignore tools.Ignore) {
	isDifference := slices.ContainsFunc(differences, func(rule *Rule) bool { return rule.ID == f.Rule })
	// Finding the parts of a value takes time, which is wasted on an applier that has no rules.
	hasRules := tools.ManagerOf(apply.Applier.Manager, "").Ignores != nil
	if !isDifference || !hasRules || apply.Live == nil || len(f.Field) == 0 {
		return tools.Ignore{}
	}
	// covers also sets ignore, to the rule for the path that it was last called with.
	covers := func(path fields.Path) bool {
		field := remedy.Target{Object: apply.Live, Manifest: apply.AsApply().Manifest, Path: path, Apps: apply.Apps}
		ignore = tools.IgnoreOf(field, apply.Applier.Manager)
		return ignore.Rule != ""
	}
	if covers(f.Field) {
		return ignore
	}
	if !lists.All(apply.PartsOf(f.Field), covers) {
		return tools.Ignore{}
	}
	return ignore
}

// noteIfStillWritten reports whether the tool writes a field in spite of its ignore rule. If so, it adds a note to the finding,
// and may lower it to info.
func noteIfStillWritten(f *Finding, apply *predict.Prediction, ignore tools.Ignore, isRecord bool) bool {
	writes := f.Rule == drift.ID || f.Rule == pendingRemoval.ID || f.Rule == immutableField.ID
	switch {
	case !writes:
		return false
	case ignore.DiffOnly:
		f.note("The rule in %s only hides this difference: a sync still writes the field. %s", ignore.Rule, ignore.IfDiffOnly)
		return true
	case ignore.NotOnUpgrade && !isRecord:
		f.note("The rule in %s only stops drift correction: an upgrade still writes the field.", ignore.Rule)
		isOthers := len(f.Managers) > 0 && !slices.Contains(f.Managers, apply.Applier.Manager)
		// The ignore rule shows that the other writer's value is wanted, so overwriting it is only worth a note.
		if isOthers && f.Rule == drift.ID {
			f.Severity = report.Info
			f.Display.Leads = true // it may still make the headline
		}
		return true
	}
	return false
}
