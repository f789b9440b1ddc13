package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var drift = &Rule{
	ID: "drift",
	Doc: Doc{
		Group:     ManifestGroup,
		Severity:  "warning",
		Summary:   "Applying would set, change or reorder a value.",
		Meaning:   "The live object differs from the manifest. Either the manifest has changed, or someone else has written the field.",
		Detection: "A predicted apply changes a field that the manifest sets, fails on a conflict over it, or leaves it different.",
		Cure:      "Apply, or put the live value into the manifest. If a controller owns the field, leave it out of the manifest.",
	},
	Verdict:     "OUT OF DATE",
	OwnVerdicts: []string{unfinishedVerdict},
	Display:     report.Display{Layout: report.Overwritten, Fold: report.FoldByChange, Noun: "changed value", Order: 6},
	Commands:    []Command{Diff},
	Manifest:    checkDrift,
}

// aggregationManager fills in the rules of an aggregated ClusterRole.
const aggregationManager = "clusterrole-aggregation-controller"

func checkDrift(p *Pass, apply *predict.Prediction) {
	// A knock-on change is one that the server or a webhook adds. It is shown as an effect of the first change that the manifest asks
	// for.
	firstAsked := slices.IndexFunc(apply.Changes, func(change predict.PredictedChange) bool { return change.Kind != predict.KnockOn })
	for _, change := range apply.Changes {
		switch change.Kind {
		case predict.Set:
			reportDrift(p, apply, change.Change)
		case predict.KnockOn:
			f := reportDrift(p, apply, change.Change)
			f.note("The manifest does not set %s. The server or a webhook changes it during the apply.", f.Path)
			if firstAsked >= 0 {
				f.Follows = apply.Changes[firstAsked].Path
			}
		}
	}
	// These values differ from the manifest, and the apply leaves them so.
	for _, change := range apply.Unrepaired {
		reportUnrepaired(p, apply, change)
	}
	changed := fields.NewPathSet(lists.Map(apply.Changes, func(change predict.PredictedChange) fields.Path { return change.Path }))
	for _, conflict := range apply.Conflicts {
		if !changed.Reaches(conflict.Path) {
			reportBareConflict(p, apply, conflict)
		}
	}
}

// reportDrift reports one value that the apply would change. The change goes From the live value To the one after the apply.
func reportDrift(p *Pass, apply *predict.Prediction, change fields.Change) *Finding {
	f := p.ReportManifest(apply, report.Warning, change.Path)
	f.Evidence.Values = apply.Differences(change)
	writers := apply.WritersOf(change)
	f.blameEntries(writers)
	conflicts := apply.ConflictsAt(change.Path)
	others := lists.Filter(writers, func(e object.Entry) bool {
		// To the server, an update under the applier's name is another manager's.
		return e.Manager != apply.Applier.Manager || e.Subresource != "" || (conflicts && !e.Applies())
	})
	switch {
	case conflicts:
		sayConflict(f)
	case change.Reordered:
		f.say("applying would reorder %s", f.Path)
	case change.From == "":
		f.say("applying would add %s", f.Path)
	case len(others) > 0:
		f.say("applying would overwrite %s, last written by %s", f.Path, f.who(""))
	default:
		f.say("applying would change %s", f.Path)
	}

	// onlyLive means that the apply would only remove values that the live object has.
	onlyLive := lists.All(f.Evidence.Values, func(d report.Difference) bool { return d.After == nil })
	switch {
	case apply.Confirmed:
		// A dry run has made the prediction, so there is no doubt to settle.
	case len(others) > 0 && !onlyLive:
		// Another manager's entry is the server's own record that the value was overwritten.
		f.Certainty = report.Seen
	case onlyLive && change.To != "":
		// The field stays, and loses only parts that the manifest does not have.
		f.note("Only the live object has this. It may be a default that the local engine does not know.")
	}
	noteDoubt(f, apply)
	adviseOnDrift(p, f, apply, others, howToApply(apply, conflicts))
	return f
}

func sayConflict(f *Finding) {
	f.say("applying would fail on a conflict with %s over %s", f.who("another manager"), f.Path)
	f.note("The apply fails on a conflict over %s, so none of the object's changes are applied.", f.Path)
	f.Verdict = "CANNOT BE APPLIED"
	// The headline counts the findings with a lower Order first. A conflict has the Order of a rejected manifest.
	f.Display.Order = 2
}

// reportBareConflict reports a conflict without a change. It is enough that the manifest spells a value differently from the server.
func reportBareConflict(p *Pass, apply *predict.Prediction, conflict merge.Conflict) {
	f := p.ReportManifest(apply, report.Warning, conflict.Path)
	f.blameEntries(conflict.Holders)
	showUnrepaired(f, apply, conflict.Path)
	sayConflict(f)
	f.advise("Write the value as it is stored, or %s.", howToApply(apply, true))
}

func reportUnrepaired(p *Pass, apply *predict.Prediction, change fields.Change) {
	f := p.ReportManifest(apply, report.Warning, change.Path)
	f.blameEntries(apply.WritersOf(change))
	showUnrepaired(f, apply, change.Path)
	f.say("%s differs from the manifest, and the upgrade leaves it", f.Path)
	if writer := f.who(""); writer != "" {
		f.note("It was last written by %s.", writer)
	}
	f.note("The upgrade leaves it as it is. For this kind, client-side Helm sends only what differs between two revisions of the chart.")
	f.advise("Put the live value into the chart, or set it back by hand.")
	// A program that embeds Helm does not take the flags of its command.
	if apply.Applier.Manager == tools.HelmManager {
		f.advise("Or upgrade with Helm 4 and --server-side=true --force-conflicts. That applies the whole release server-side.")
	}
}

// showUnrepaired shows the manifest's value beside a live value that the apply does not change.
func showUnrepaired(f *Finding, apply *predict.Prediction, path fields.Path) {
	live := value.Raw(value.Canonical(path.AsData().In(apply.Live.JSON)))
	written := value.Raw(value.Canonical(path.In(apply.Desired.JSON)))
	f.Evidence.Values = []report.Difference{{Path: f.Path, Live: live, After: live, Manifest: written}}
	f.Display.Layout = report.StoredForm
}

// noteDoubt marks a finding as inferred if the prediction depends on something that the cluster does not show.
func noteDoubt(f *Finding, apply *predict.Prediction) {
	if why := apply.DoubtAbout(f.Field); why != "" {
		f.Certainty = report.Inferred
		f.note("%s", why)
	}
}

// howToApply returns the end of a sentence of advice. Only a server-side apply has conflicts, and a deployment tool that has no
// flag for them always forces.
func howToApply(apply *predict.Prediction, conflicts bool) string {
	applier := tools.ManagerOf(apply.Applier.Manager, "")
	switch {
	case conflicts:
		return "apply with " + applier.ForceFlag
	case apply.Applier.Method == merge.ServerSide && applier.Role != tools.Deployer:
		return "apply and force the conflict"
	}
	return "apply"
}

// generatedValue names the kind of a value that a template probably makes anew each time that it is rendered, or returns "".
func generatedValue(differences []report.Difference) string {
	if len(differences) != 1 {
		return ""
	}
	switch live, after := string(differences[0].Live), string(differences[0].After); {
	case value.IsUUID(live) && value.IsUUID(after):
		return "a UUID"
	case value.IsTime(live) && value.IsTime(after):
		return "a time"
	}
	return ""
}

// adviseOnDrift chooses the fix by who last wrote the field. others has their entries, without the applier's. how is from howToApply.
func adviseOnDrift(p *Pass, f *Finding, apply *predict.Prediction, others []object.Entry, how string) {
	risk := remedy.ApplyRisk(apply.Live, f.Field)
	if len(others) > 0 {
		f.Display.Impact = cmp.Or(f.Display.Impact, report.Overwrite)
	}
	if what := generatedValue(f.Evidence.Values); what != "" && len(others) == 0 {
		f.adviseAt(risk, "Only "+what+" differs. A template that makes a new one each time never matches, however often you apply it. "+
			"Render it twice to check. If the two differ, give the template a fixed value.")
		return
	}
	if len(others) == 0 {
		f.adviseAt(risk, "Apply the manifest, or change it to match the live object.")
		return
	}
	writer := others[0].Manager
	switch role := tools.ManagerOf(writer, others[0].Subresource).Role; {
	case role == tools.Hand:
		f.adviseAt(risk, "To keep a change that was made by hand, put it into the manifest. To undo it, "+how+".")
		return
	case role == tools.Autoscaler:
		f.adviseAt(risk, writer+" scales this object, and will undo each apply. Leave replicas out of the manifest.")
	case tools.IsBuiltInController(writer), writer == aggregationManager:
		f.adviseAt(risk, writer+" is a part of Kubernetes, and will set the field again after each apply. Leave it out of the manifest.")
	default:
		f.adviseAt(risk, fmt.Sprintf("To let %s manage the field, leave it out of the manifest. "+
			"Or, to take it back, stop %[1]s from setting it, and then %s.", writer, how))
	}
	// Add the setting that makes the applier's tool leave the field alone, if it has one.
	f.fix(tools.Yield(p.fieldOf(apply, f.Field), apply.Applier.Manager)...)
}
