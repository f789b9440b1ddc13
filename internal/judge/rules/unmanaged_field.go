package rules

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxAdditions bounds the findings on one object. The last lists the paths of the rest.
const maxAdditions = 20

var unmanagedField = &Rule{
	ID: "unmanaged-field",
	Doc: Doc{
		Group:    ManifestGroup,
		Severity: "info",
		Summary:  "Someone added a field by hand, and no apply will remove it.",
		Meaning: "A field that was added with kubectl edit outlives every upgrade, shows in no diff, " +
			"and is lost when the object is recreated.",
		Detection: "Only kubectl edit, patch, set or a web console owns the field, and the manifest lacks it.",
		Cure:      "Put the field into the manifest, or remove it with the given patch.",
	},
	Verdict:  "ADDED BY HAND",
	Display:  report.Display{Layout: report.Unchanged, Fold: report.FoldNever, Noun: "field added by hand", Order: 9, Leads: true},
	Commands: []Command{Diff},
	Manifest: checkUnmanagedField,
}

func checkUnmanagedField(p *Pass, apply *predict.Prediction) {
	additions := apply.Additions()
	var last *Finding
	for _, addition := range lists.Head(additions, maxAdditions) {
		last = reportAddition(p, apply, addition)
	}
	if len(additions) > maxAdditions {
		rest := additions[maxAdditions:]
		last.Evidence.Paths = lists.Map(rest, func(addition predict.Addition) string { return addition.Path.String() })
		last.note("%d more fields were added by hand; -o json lists them.", len(rest))
	}
}

func reportAddition(p *Pass, apply *predict.Prediction, addition predict.Addition) *Finding {
	f := p.ReportManifest(apply, report.Info, addition.Path)
	f.blameEntries(addition.Editors)
	stays := value.Raw(value.Canonical(addition.Value))
	f.Evidence.Values = []report.Difference{{Path: f.Path, Live: stays, After: stays}}
	// No manifest is known for the object, so only managedFields show the manual change.
	if apply.IsUnrecorded() {
		f.Certainty = report.Inferred
		f.say("%s set %s on %s, and it stays unless a manifest sets it too", f.who(""), f.Path, apply.Object)
		f.note("Set by %s. With no record of the desired state, it may be a change to a field that the manifest has.", f.who(""))
		f.fix(report.Fix{
			Summary:      "Pipe the manifest into this command. It tells whether applying would undo the change.",
			Command:      p.Kubectl.DiffInput(apply.Object.Namespace),
			Investigates: true,
		})
		return f
	}
	f.Certainty = report.Seen
	f.say("%s added %s to %s, and no apply will remove it", f.who(""), f.Path, apply.Object)
	f.note("Added by %s.", f.who(""))
	if obstacle := obstacleAt(apply, addition.Path); obstacle != nil {
		f.note("The server refuses the manifest while this is there.")
		f.fix(clearObstacle(p, apply, obstacle))
		return f
	}
	f.fix(report.Fix{
		Summary: costOfRemoving(apply.Live, addition.Path) + "To remove the field, run this patch. To keep it, put it into the manifest.",
		Command: p.Kubectl.Remove(apply.Live, addition.Path),
	})
	return f
}
