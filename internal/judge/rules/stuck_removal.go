package rules

import (
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var stuckRemoval = &Rule{
	ID: "stuck-removal",
	Doc: Doc{
		Group:    ManifestGroup,
		Severity: "warning",
		Summary:  "The manifest dropped something, and applying leaves it.",
		Meaning: "The apply succeeds, but the field stays. Usually another managedFields entry owns it too. " +
			"Forcing conflicts does not help.",
		Detection: "The applier once set the field, the manifest lacks it, and a predicted apply leaves it.",
		Cure:      "Remove the field with the given patch. If the other owner is still active, change its configuration instead.",
	},
	Verdict:  "STUCK",
	Display:  report.Display{Layout: report.Unchanged, Fold: report.FoldNever, Impact: report.Overwrite, Noun: "stuck removal", Order: 4},
	Commands: []Command{Diff},
	Manifest: checkStuckRemoval,
}

func checkStuckRemoval(p *Pass, apply *predict.Prediction) {
	for _, stuck := range apply.Stuck {
		reportStuck(p, apply, stuck)
	}
}

// reportStuck reports one field that stays, with a note for each reason. stuck.Holders are the other managedFields entries that own it.
func reportStuck(p *Pass, apply *predict.Prediction, stuck predict.Stuck) {
	f := p.ReportManifest(apply, report.Warning, stuck.Path)
	f.blameEntries(stuck.Holders)
	f.say("the manifest dropped %s, but applying will not remove it", f.Path)
	f.Evidence.Values = []report.Difference{{
		Path:  f.Path,
		Live:  value.Raw(value.Canonical(stuck.Path.In(apply.Live.JSON))),
		After: value.Raw(value.Canonical(stuck.Path.In(apply.After.JSON))),
	}}

	if stuck.Headless {
		f.note("The server puts None back on every write, so the Service stays headless and gets no virtual IP.")
		f.fix(report.Fix{
			Summary: "Deleting the Service takes its DNS name away until you apply again, and is the only way to get an address. " +
				"To stay headless, put clusterIP: None back.",
			Command: p.Kubectl.Delete(apply.Object),
		})
		return
	}
	if at := slices.IndexFunc(stuck.Holders, isAutoscaler); at >= 0 {
		f.Certainty = report.Seen
		f.advise("Leave the field as it is. %s scales this object, and now owns the count.", stuck.Holders[at].Manager)
		return
	}
	switch {
	case stuck.Corrected:
		f.Certainty = report.Seen
		f.note("%s once set the field by a plain update, as it does to correct drift. No upgrade removes a field that was set that way.",
			apply.Applier.Manager)
	case len(stuck.Holders) > 0:
		f.Certainty = report.Seen
		f.note("%s owns it too, and forcing conflicts does not help.", f.who(""))
	}
	// Only an old last-applied annotation shows that the manifest once had the field.
	if stuck.Earlier {
		f.Certainty = report.Inferred
	}
	if stuck.Unlisted {
		f.Certainty = report.Inferred
		f.blameEntries(apply.Applier.Entries)
		f.note("%s", whyUnlisted(apply))
	}
	remove := []fields.Path{stuck.Path}
	if stuck.Alias != nil {
		remove = append(remove, stuck.Alias)
		f.note("The server restores it from serviceAccount, its deprecated alias.")
	}
	if stuck.WasStringData {
		f.note("It was applied as stringData but is stored in data, where no apply reaches it.")
	}
	if obstacle := obstacleAt(apply, stuck.Path); obstacle != nil {
		f.note("The server refuses the manifest while this is there.")
		f.fix(clearObstacle(p, apply, obstacle))
		return
	}
	advice := stopHolders(apply, stuck.Holders) + "To remove the field, run this patch once."
	f.fix(report.Fix{Summary: costOfRemoving(apply.Live, stuck.Path) + advice, Command: p.Kubectl.Remove(apply.Live, remove...)})
}

// obstacleAt returns the cause of a refusal that the path is a part of, or nil.
func obstacleAt(apply *predict.Prediction, path fields.Path) *predict.Obstacle {
	for _, refusal := range apply.Refusals {
		if refusal.Obstacle != nil && slices.ContainsFunc(refusal.Obstacle.Paths, path.Overlaps) {
			return refusal.Obstacle
		}
	}
	return nil
}

// isOneOff reports whether an entry comes from a manual change or from an earlier way of applying. Nothing sets its fields again.
func isOneOff(entry object.Entry, applier string) bool {
	isEarlierApply := entry.Manager == applier || entry.Manager == "before-first-apply" || entry.Manager == merge.ClientSideManager
	return isEarlierApply || tools.ManagerOf(entry.Manager, entry.Subresource).Role == tools.Hand
}

// stopHolders starts the advice to remove a field, if one of its owners may set it again.
func stopHolders(apply *predict.Prediction, holders []object.Entry) string {
	active := lists.Filter(holders, func(entry object.Entry) bool { return !isOneOff(entry, apply.Applier.Manager) })
	if len(active) == 0 {
		return ""
	}
	names := lists.Map(active, func(entry object.Entry) string { return entry.Manager })
	// One manager can have several entries.
	slices.Sort(names)
	names = slices.Compact(names)
	verb := "set"
	if len(names) == 1 {
		verb = "sets"
	}
	return fmt.Sprintf("First make sure that %s no longer %s the field, or it will come back. ",
		plain.List(names, 4), verb)
}

func isAutoscaler(entry object.Entry) bool {
	return tools.ManagerOf(entry.Manager, entry.Subresource).Role == tools.Autoscaler
}

// whyUnlisted explains a field that the applier wrote, but that its last manifest does not list, so that no patch removes it.
func whyUnlisted(apply *predict.Prediction) string {
	if apply.Applier.Helm && apply.Live.Is("", "Secret") {
		return "Helm wrote it, but the deployed revision lacks it. " +
			"A key that is dropped from stringData stays under data, and so does one from a failed upgrade."
	}
	if apply.Applier.Helm {
		return "Helm wrote it, but the deployed revision lacks it, as after a failed upgrade. " +
			"An upgrade removes only what that revision has."
	}
	return "It dates from the object's creation. kubectl apply removes only what an earlier apply has listed."
}

// costOfRemoving returns a sentence on the harm of removing a field, to go before the advice, or "".
func costOfRemoving(o *object.Object, path fields.Path) string {
	switch {
	case remedy.RollsPods(o, path):
		return "The command below restarts the pods. "
	case path.Is("spec", "replicas"):
		return "The command below resets replicas to 1. "
	case path.Under("data"):
		return "The command below deletes the value permanently. "
	}
	return ""
}
