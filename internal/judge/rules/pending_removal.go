package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var pendingRemoval = &Rule{
	ID: "pending-removal",
	Doc: Doc{
		Group:     ManifestGroup,
		Severity:  "warning",
		Summary:   "The manifest dropped something, and applying removes it.",
		Meaning:   "The field is removed, or returns to its default. For example, replicas fall to 1.",
		Detection: "The manifest lacks a field, and a predicted apply by your tool removes it.",
		Cure:      "Apply, or add the field to the manifest again. In an operator, compare with analyze.Diff.",
	},
	Verdict:  "OUT OF DATE",
	Display:  report.Display{Fold: report.FoldByChange, Noun: "pending removal", Order: 5},
	Commands: []Command{Diff},
	Manifest: checkPendingRemoval,
}

func checkPendingRemoval(p *Pass, apply *predict.Prediction) {
	// Any other change makes a program apply, however it compares. A removal alone can go unnoticed.
	onlyRemoves := !slices.ContainsFunc(apply.Changes, func(change predict.PredictedChange) bool { return change.Kind == predict.Set })
	for _, change := range apply.Changes {
		switch change.Kind {
		case predict.Dropped, predict.SweptAway, predict.Lost, predict.TakenOver:
			reportRemoval(p, apply, change, onlyRemoves)
		}
	}
}

// reportRemoval reports one value that the apply removes or resets. The kinds of change are:
//   - Dropped: the manifest no longer has it.
//   - SweptAway: it is another manager's, in a map or a list that client-side apply replaces as a whole.
//   - Lost: the manifest has this list item, but a patch deletes it along with another of the same key.
//   - TakenOver: it is another manager's, and the applier takes over that manager's entry.
//
// onlyRemoves means that the apply sets no value on the object.
func reportRemoval(p *Pass, apply *predict.Prediction, change predict.PredictedChange, onlyRemoves bool) {
	f := p.ReportManifest(apply, report.Warning, change.Path)
	f.blameOwners(apply.Live.ManagedFields)
	// Labels and annotations come and go with every release.
	if holder := change.Path.Parent().Last().Name; holder != "labels" && holder != "annotations" {
		f.Display.Impact = report.Reset
	}
	f.Evidence.Values = []report.Difference{{Path: f.Path, Live: value.Raw(change.From), After: value.Raw(change.To)}}
	risk := remedy.ApplyRisk(apply.Live, change.Path)
	switch {
	case change.Kind == predict.Lost:
		f.say("applying would remove %s, although the manifest has it", f.Path)
		// A list item with several keys is a port, which has a number and a protocol.
		if len(change.Path.Last().Keys) > 1 {
			f.note("The manifest has this port. But a client-side patch tells ports apart only by number, and confuses it with another.")
			f.adviseAt(risk, "Apply server-side, which also compares the protocol."+howToApplyServerSide(apply))
			return
		}
		f.note("The manifest has this item, but drops another with the same key. A client-side patch deletes both.")
		f.adviseAt(risk, "Apply twice: the second apply puts the item back. Between the two applies, the object lacks it.")
		return
	case change.Kind == predict.TakenOver:
		sayTakenOver(f, apply, change)
		f.adviseAt(risk, "To keep it, put it into the manifest before the next sync.")
		return
	case change.Kind == predict.SweptAway:
		f.say("client-side apply replaces the value around %s as a whole, and so would remove it", f.Path)
	case change.To == "":
		f.say("the manifest dropped %s, and applying would remove it", f.Path)
	default:
		after := plain.Shorten(value.Text(change.To), 60)
		f.say("the manifest dropped %s, and applying would reset it to its default, %s", f.Path, after)
		if change.Path.Is("spec", "replicas") {
			risk = fmt.Sprintf("Applying scales from %s to %s.", change.From, after)
		}
	}

	manager := apply.Applier.Manager
	switch {
	case apply.Applier.Method == merge.Update && apply.Applier.Helm:
		f.Certainty = report.Inferred
		f.note("The release's record is not available, so this assumes that the last revision has every field that %s owns.", manager)
	case apply.Applier.Method == merge.Update:
		f.Certainty = report.Inferred
		f.note("%s writes by plain updates, so this assumes that the manifest has every field that it wants.", manager)
	case apply.Applier.Helm && change.Kind == predict.Dropped && !apply.Applier.Owns(change.Path):
		f.note("Helm removes what the last revision had, even though %s has set it since.", f.who("another writer"))
	}
	noteDoubt(f, apply)
	advice := fmt.Sprintf("Apply as %s. Or, to keep the live value, add the field to the manifest.", manager)
	// An applier that is not a known tool is probably an operator, with a comparison of its own.
	if tools.ManagerOf(manager, "").About == "" && !apply.Applier.Helm && onlyRemoves {
		advice += " A program that only checks that desired is a subset of live will not see this change."
	}
	f.adviseAt(risk, advice)
}

func sayTakenOver(f *Finding, apply *predict.Prediction, change predict.PredictedChange) {
	manager, writer := apply.Applier.Manager, f.who("another writer")
	verb := "reset"
	if change.To == "" {
		verb = "remove"
	}
	f.say("%s set %s, and %s would %s it", writer, f.Path, manager, verb)
	f.note("%s takes over the fields of %s, and then drops those that the manifest lacks.", manager, writer)
	f.Display.Impact = cmp.Or(f.Display.Impact, report.Overwrite)
	if condition := tools.ManagerOf(manager, "").UndoesIf; condition != "" {
		f.Certainty = report.Inferred
		f.note("%s", condition)
	}
}
