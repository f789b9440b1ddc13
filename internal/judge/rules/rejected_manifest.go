package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var rejectedManifest = &Rule{
	ID: "rejected-manifest",
	Doc: Doc{
		Group:     ManifestGroup,
		Severity:  "error",
		Summary:   "The server refuses the manifest.",
		Meaning:   "A value has the wrong type, a list item is there twice, validation fails, or an admission policy objects.",
		Detection: "The schema or a dry run refuses the manifest. If another writer's field causes that, the finding names the writer.",
		Cure:      "Correct the manifest, or remove the other writer's field. Retrying or forcing will not help.",
	},
	Verdict:  "CANNOT BE APPLIED",
	Display:  report.Display{Layout: report.MessageOnly, Fold: report.FoldNever, Impact: report.Refusal, Noun: "refusal", Order: 2},
	Commands: []Command{Diff},
	Manifest: checkRejectedManifest,
}

// checkRejectedManifest reports Faults, which violate the schema, and Refusals, which are the server's other reasons. Either has an
// Obstacle if fields of the live object cause it.
func checkRejectedManifest(p *Pass, apply *predict.Prediction) {
	reportApplierRefusals(p, apply)
	for _, fault := range apply.Faults {
		f := p.ReportManifest(apply, report.Error, fault.Path)
		f.Certainty = certainIf(fault.Certain)
		problem := f.Path + " " + fault.Why
		if fault.Obstacle != nil {
			blameObstacle(p, f, apply, problem, fault.Obstacle)
			continue
		}
		f.say("%s", problem)
		f.advise("%s", cureForFault(fault.Fault))
	}
	for _, refusal := range apply.Refusals {
		f := p.ReportManifest(apply, report.Error, refusal.Path)
		f.Certainty = certainIf(refusal.Certain)
		problem := fmt.Sprintf("the server refuses %s: %s", cmp.Or(f.Path, "the manifest"), refusal.Why)
		if refusal.Obstacle != nil {
			blameObstacle(p, f, apply, problem, refusal.Obstacle)
			continue
		}
		f.say("%s", problem)
		f.advise("%s", cureForRefusal(refusal))
	}
}

// cureForRefusal is for a refusal that no field of the live object was shown to cause.
func cureForRefusal(refusal predict.Rejection) string {
	if cure := cureAdmission(refusal.Why, "the manifest"); cure != "" {
		return cure
	}
	return "Correct the manifest. Retrying or forcing will not help."
}

// blameObstacle reports a problem that fields of the live object cause, and not the manifest.
func blameObstacle(p *Pass, f *Finding, apply *predict.Prediction, problem string, obstacle *predict.Obstacle) {
	f.blameEntries(obstacle.Holders)
	names := plain.List(lists.Map(obstacle.Paths, func(path fields.Path) string { return path.From(f.Field.Parent()).String() }), 4)
	origin := "which the manifest lacks and no apply removes"
	if len(obstacle.Holders) > 0 {
		origin = fmt.Sprintf("which %s set and no apply removes", f.who(""))
	}
	f.say("%s; the cause is %s, %s", strings.TrimSuffix(problem, "."), names, origin)
	f.fix(clearObstacle(p, apply, obstacle))
}

// clearObstacle returns the fix that removes the live fields that make the server refuse the manifest.
func clearObstacle(p *Pass, apply *predict.Prediction, obstacle *predict.Obstacle) report.Fix {
	command, sets := p.Kubectl.Swap(apply.Live, apply.After, obstacle.Paths)
	it := "them"
	if len(obstacle.Paths) == 1 {
		it = "it"
	}
	how := "Remove " + it + " with this patch"
	if len(sets) > 0 {
		how += ", which also sets " + plain.List(sets, 4) + " as the manifest does"
	}
	// The patch would hold a placeholder for a hidden credential, and so must not be run.
	if redact.HoldsStandIn(command) {
		how, command = "In one edit, replace "+it+" with what the manifest sets", p.Kubectl.On(apply.Object, "edit")
	}
	cost := costOfRemoving(apply.Live, obstacle.Paths[0])
	return report.Fix{Summary: cost + stopHolders(apply, obstacle.Holders) + how + ". Then apply the manifest as it is.", Command: command}
}

func cureForFault(fault schema.Fault) string {
	switch {
	case fault.Kind == schema.Duplicate:
		return "Keep one of them. A plain create accepts both, but server-side apply never does."
	case fault.Want == schema.String && (fault.Got == schema.Number || fault.Got == schema.Boolean):
		return "Put the value in quotes."
	case fault.Want == schema.List && fault.Got == schema.Map:
		return "Start the item with a dash."
	}
	return "Correct the value. kubectl explain describes the field."
}
