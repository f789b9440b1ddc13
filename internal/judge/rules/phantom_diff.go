package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var phantomDiff = &Rule{
	ID: "phantom-diff",
	Doc: Doc{
		Group:    ManifestGroup,
		Severity: "info, or warning if a setting is dropped, each apply still writes, or an app stays out of sync",
		Summary:  "The manifest and the live object look different, but applying changes no value.",
		Meaning: "The server or a webhook stores the manifest in another form, such as with defaults. " +
			"A field-by-field comparison never matches.",
		Detection: "A field differs from the live one, and a predicted apply leaves it as it is.",
		Cure:      "Write the value as the server stores it, or compare with a dry run.",
	},
	Verdict:     "EVERY APPLY WRITES",
	OwnVerdicts: []string{"NOTHING TO APPLY"},
	Display:     report.Display{Layout: report.StoredForm, Noun: "phantom write", Order: 8},
	Commands:    []Command{Diff},
	Manifest:    checkPhantomDiff,
}

func checkPhantomDiff(p *Pass, apply *predict.Prediction) {
	for _, phantom := range apply.Phantoms {
		reportPhantom(p, apply, phantom)
	}
	for _, stamp := range apply.Stamps {
		f := p.ReportManifest(apply, report.Warning, stamp.Path)
		f.say("a webhook stamps a new value into %s, so every apply writes", f.Path)
		f.Evidence.Values = apply.Differences(stamp)
		f.advise("Make the webhook idempotent: it must set the value only on create, or when something else has changed. " +
			"Until then, apply only after a real change.")
	}
}

// reportPhantom reports a phantom: a field that looks different although applying leaves it as it is. The first switch says why it looks
// different. The second decides whether that does harm, or is only info. The layout Vanished makes the views count it, and not show it.
func reportPhantom(p *Pass, apply *predict.Prediction, phantom predict.Phantom) {
	f := p.ReportManifest(apply, report.Warning, phantom.Path)
	for _, detail := range phantom.Details {
		f.Evidence.Values = append(f.Evidence.Values, report.Difference{
			Path: detail.Path.String(), Manifest: value.Raw(detail.From), Live: value.Raw(detail.To), After: value.Raw(detail.To),
		})
	}
	switch phantom.Kind {
	case predict.Emptied:
		if phantom.Details[0].Path.String() == f.Path {
			f.say("the server drops %s, because it is empty", f.Path)
		} else {
			f.say("the server drops the empty values in %s", f.Path)
		}
		f.advise("Leave empty values out of the manifest.")
	case predict.Respelled:
		f.say("the server respells the quantity at %s", f.Path)
		f.advise("Write quantities as the server does, or compare them by amount.")
	case predict.Defaulted:
		f.say("the server fills in defaults at %s", f.Path)
		if phantom.Atomic {
			f.note("The value is atomic: %s owns all of it, the server's additions too.", apply.Applier.Manager)
		}
		f.advise("Put the live values into the manifest, or ignore these paths when comparing. Nothing on the cluster needs repair.")
	case predict.Reordered:
		f.say("the server stores the items of %s in another order", f.Path)
		f.advise("Put the items into the manifest in the order of the live object. Nothing on the cluster needs repair.")
	case predict.Inexpressible:
		f.say("client-side apply cannot bring %s to the value of the manifest", f.Path)
		f.advise("Apply server-side, which compares all list keys and keeps integers exact.%s", howToApplyServerSide(apply))
	case predict.Valueless:
		f.say("%s has no value, so the server stores an empty one", f.Path)
		f.advise("Give the key a value, or leave it out.")
		if apply.Applier.Helm {
			f.note("A chart renders an empty key when one of its values is unset.")
		}
	case predict.Ignored:
		f.Verdict = "SETTING IGNORED"
		f.Display.Noun = "dropped setting"
		f.say("the server accepts %s and drops it, so the setting has no effect", phantom.Details[0].Path)
		adviseOnDroppedSetting(f, apply)
		return
	case predict.Unstored:
		explainStatus(p, f, apply, phantom)
		return
	case predict.Rewritten:
		f.say("the server or a webhook rewrites %s on every write", f.Path)
		f.advise("Put the stored value into the manifest, or compare with the result of a dry run.")
	}
	f.fix(tools.CompareByDryRun(p.fieldOf(apply, phantom.Path), apply.Applier.Manager)...)

	switch {
	case phantom.Writes:
		f.note("Each apply still writes: the dry run raised generation although no value changed.")
	case isCalledOutOfSync(apply):
		f.Verdict = "OUT OF SYNC"
		f.note("Its app lists this object as out of sync, and no sync can make this field match.")
	case phantom.Kind == predict.Emptied:
		f.Severity, f.Verdict = report.Info, "NOTHING TO APPLY"
		f.Display.Layout = report.Vanished
	// A value that client-side apply cannot set stays a warning, because the object really lacks it.
	case phantom.Kind != predict.Inexpressible:
		f.Severity = report.Info
		f.Verdict = "NOTHING TO APPLY"
		f.Display.Caveat = "but a field-by-field comparison will never match"
	}
}

// isCalledOutOfSync reports whether an app still lists an object as out of sync after it has synced it, although applying would
// change nothing. The other form in which the server stores it is then the reason.
func isCalledOutOfSync(apply *predict.Prediction) bool {
	isObject := func(ref report.ObjectRef) bool { return object.KeyOf(ref) == object.KeyOf(apply.Object) }
	return len(apply.Changes) == 0 && slices.ContainsFunc(apply.Apps, func(app *object.Object) bool {
		sync := tools.SyncProblemOf(app)
		return sync != nil && !sync.Failed() && slices.ContainsFunc(sync.Objects, isObject)
	})
}

func adviseOnDroppedSetting(f *Finding, apply *predict.Prediction) {
	// No feature gate reaches into a custom resource, and the schema has the field, so the server does not prune it.
	if !object.IsBuiltIn(apply.Live.Group()) {
		f.advise("The data does not show what drops it. "+
			"Look for a mutating or conversion webhook for %s, or take the setting out of the manifest.", apply.Object.Kind)
		return
	}
	f.note("The server drops a field whose feature gate is off. A webhook, or another setting that overrides the field, can drop it too.")
	f.advise("The data does not show what drops it. Check whether the field needs a feature gate in this Kubernetes version: " +
		"kubectl explain often names it. Then turn that gate on, or take the setting out of the manifest.")
}

// explainStatus is for a manifest that has a status. A status with only zeros is merely counted, unless the applier's tool is known
// to report it as a difference.
func explainStatus(p *Pass, f *Finding, apply *predict.Prediction, phantom predict.Phantom) {
	f.Severity, f.Verdict = report.Info, "NOTHING TO APPLY"
	f.say("the manifest has a status, which the server never stores from a manifest")
	f.note("The server never stores the status of a manifest, so no apply makes the two match.")
	habit := tools.StatusHabitOf(p.fieldOf(apply, phantom.Path), apply.Applier.Manager)
	if habit.Says != "" && len(apply.Applier.Entries) > 0 {
		f.note("%s", habit.Says)
	}
	f.advise("Remove status from the manifest. Nothing on the cluster needs repair.")
	// kubectl create --dry-run writes a zero for each counter of a status.
	onlyZeros := lists.All(phantom.Details, func(detail fields.Change) bool { return detail.From == "0" })
	if onlyZeros && !habit.Compares {
		f.Display.Layout = report.Vanished
		return
	}
	f.Display.Caveat = "but the status in a manifest will never match"
}
