package rules

import (
	"cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// reportRevisions reports a Helm release that keeps getting revisions which achieve nothing. It tells three cases apart: the upgrades
// fail, they have the same manifest, or their manifests are unknown but no object changes.
func reportRevisions(p *Pass, release shape.Release) {
	// IdleRecords are the revisions that achieved nothing. Only those of the busiest churnSpan count.
	useless := history.Densest(inWindow(p, release.IdleRecords()), churnSpan)
	if len(useless) < minHelmRevisions {
		return
	}
	newest := lists.Last(useless).Track
	owner := p.Owner(newest)
	// An owner that is edited about as often has asked for these upgrades.
	if owner != nil && len(owner.GenerationRises()) >= len(useless)/2 {
		return
	}
	f := reportChildGroup(p, cmp.Or(owner, p.Named(release.Ref)), useless)
	f.Involves = append(f.Involves, p.helmReleasesFor(release.Ref)...)
	f.Verdict = endlessUpgrades
	f.Display.Unit, f.Display.Brief = "revision", plain.Count(len(useless), "Helm revision")
	f.Certainty = report.Inferred
	number := tools.HelmRevisionOf(newest.Last()).Number
	failed := lists.Count(useless, func(record shape.Child) bool { return tools.HelmRevisionOf(record.Track.Last()).Failed })
	if aThirdFailed := 3*failed >= len(useless); aThirdFailed {
		f.say("%s retrying Helm release %s, now at revision %d: %d of the last %d have failed",
			f.keeps(), release.Ref.Name, number, failed, len(useless))
		f.fix(report.Fix{
			Summary: "Fix the error that makes the upgrade fail, or limit the retries. This command shows the error of each revision.",
			Command: p.Kubectl.HelmHistory(release.Ref),
		})
		return
	}
	if same := release.UnchangedRecords(); len(same) >= len(useless) {
		f.Certainty = report.Seen
		f.say("%s upgrading Helm release %s to the very same manifest, now at revision %d", f.keeps(), release.Ref.Name, number)
		adviseOnEqualRevisions(f, lists.Last(same).Track.Upgrade())
		return
	}
	// Like f.keeps, verbChanges is put in the past tense if the loop has ended.
	f.say("%s upgrading Helm release %s, now at revision %d, and none of its objects %s", f.keeps(), release.Ref.Name, number, verbChanges)
	if len(release.Members) == 0 {
		f.Severity = report.Info
		f.note("None of its objects is in the data, so these may be real upgrades.")
	}
	f.advise("Change the settings or the code of %s, so that it upgrades only when the chart or its values change. "+
		"To see what it treats as a change, compare the last two revisions with helm get all --revision. "+
		"Look for a random value or a changed order.",
		f.who("the tool"))
}

// helmReleasesFor returns the Flux HelmReleases that install a release.
func (p *Pass) helmReleasesFor(release report.ObjectRef) []*history.Track {
	return lists.Filter(p.Tracks, func(track *history.Track) bool {
		if !tools.IsApp(track.Ref) || !track.Exists() {
			return false
		}
		installed := tools.FluxReleaseOf(track.Last())
		return installed.Name == release.Name && installed.Namespace == release.Namespace
	})
}

// adviseOnEqualRevisions is for a tool whose dry run sees a difference, although the real upgrade then makes none.
func adviseOnEqualRevisions(f *Finding, upgrade *object.Upgrade) {
	tool := f.who("the tool")
	// LookupIn is a template of the chart that calls Helm's lookup function.
	if upgrade.LookupIn == "" {
		f.advise("Change the settings or the code of %s, so that it upgrades only when the chart or its values change. "+
			"The stored revisions do not show why it upgrades.", tool)
		f.advise("Some tools also upgrade when an object differs from the release, and an upgrade does not repair every difference. " +
			"To look for one, run kubectl driftcheck diff on the release's namespace.")
		return
	}
	f.note("The chart calls lookup in %s. When %s makes a dry run, lookup finds nothing. So it wrongly sees a difference, and upgrades. "+
		"The real upgrade then changes nothing.", upgrade.LookupIn, tool)
	f.advise("Remove lookup from %s, and pass that value to the chart. Or change %s to compare with a server-side dry run.",
		upgrade.LookupIn, tool)
}
