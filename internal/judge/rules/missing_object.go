package rules

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var missingObject = &Rule{
	ID: "missing-object",
	Doc: Doc{
		Group:     ManifestGroup,
		Severity:  "warning",
		Summary:   "The object, its namespace or its type does not exist.",
		Meaning:   "Applying would create the object, or would fail until its namespace or CRD exists.",
		Detection: "There is no live object of this kind and name. A missing hook is info.",
		Cure:      "Check the namespace and the context. Then create the CRD and the namespace, and apply.",
	},
	Verdict:  "MISSING",
	Display:  report.Display{Fold: report.FoldByFix, Noun: "missing object", Order: 7},
	Commands: []Command{Diff},
	Manifest: checkMissingObject,
}

func checkMissingObject(p *Pass, apply *predict.Prediction) {
	if apply.Absence == predict.Exists {
		return
	}
	ref := apply.Object
	f := p.ReportManifest(apply, report.Warning, nil)
	f.Certainty = report.Seen
	switch apply.Absence {
	case predict.NoNamespace:
		f.say("%s does not exist, and neither does its namespace %s", ref, ref.Namespace)
		f.fix(report.Fix{Summary: "Create the namespace, then apply.", Command: p.Kubectl.CreateNamespace(ref.Namespace)})
	case predict.NoType:
		f.say("%s does not exist: the server has no type %s in %s", ref, ref.Kind, ref.APIVersion)
		advice := "Install the CRD first, or correct apiVersion and kind."
		if object.IsBuiltIn(ref.Group()) {
			advice = "Use an apiVersion and a kind that this Kubernetes version has."
		}
		f.fix(report.Fix{
			Summary: advice + " This command lists what the server has in that group.",
			Command: p.Kubectl.Types(ref.Group()),
		})
	default:
		f.say("%s does not exist", ref)
		adviseOnCreating(f, apply)
	}
	if tools.IsHook(apply.Desired) {
		f.Severity = report.Info
		f.note("It is a hook, which may exist only while it runs.")
	}
}

func adviseOnCreating(f *Finding, apply *predict.Prediction) {
	switch {
	case apply.Desired == nil:
		// There is no manifest: the object is known only from the list in its app's status.
		f.advise("Its app still lists it. Sync the app to create it again.")
	case tools.IsHook(apply.Desired):
		f.advise("Do not create it by hand. The next run of its hook does that.")
	default:
		f.advise("Check that the namespace and the context are the ones that you meant. Then apply the manifest to create it.")
	}
}
