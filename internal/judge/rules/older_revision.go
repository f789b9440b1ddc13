package rules

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// reportRegression reports an app that uses an older revision than the one that it has deployed.
func reportRegression(p *Pass, app *history.Track, sync *tools.Sync) {
	f := startOutOfSync(p, app, sync)
	// The objects are as the newer revision wants them, so they are only named, and not searched for a cause.
	deploysToThisCluster := tools.MembersOf(app.Last()).Cluster == ""
	if deploysToThisCluster {
		f.AppObjects = sync.Objects
	}
	explainRegression(f, sync, p.Kubectl)
}

func explainRegression(f *Finding, sync *tools.Sync, kubectl remedy.Kubectl) {
	r := sync.Regression
	f.Display.Brief = "uses an older revision"
	if r.Undone {
		f.say("%s deployed revision %s, and then synced itself back to the older revision %s", f.Object, r.Newer, r.Older)
	} else {
		f.say("%s deployed revision %s, but compares the cluster with the older revision %s", f.Object, r.Newer, r.Older)
		if objects := namesOf(sync.Objects, f.Object); objects != "" {
			f.note("These objects differ from the older revision: %s.", objects)
		}
	}
	var warning string
	switch {
	case r.Undone:
		// The release has already been rolled back, so it is too late to warn.
	case r.Automated:
		warning = "An automatic sync can roll the release back at any moment. "
	default:
		warning = "Do not sync to the older revision: that rolls the release back. "
	}
	switch {
	case r.Pinned:
		f.note("Its targetRevision names the older revision, and the sync asked for another one.")
		f.advise("%sTo keep %s, set targetRevision to it.", warning, r.Newer)
	case r.Cached:
		f.note("The comparison came within minutes of the sync. " +
			"So soon after a sync, Argo CD can still have the older revision in its cache.")
		f.fix(report.Fix{Summary: warning + "Refresh the Application, so that it reads the repository again.", Command: r.Refresh(kubectl)})
	default:
		f.fix(report.Fix{
			Summary: warning + "The data does not show why the Application uses the older revision. Refresh the Application. " +
				"If the revision stays the same, targetRevision points to it in the repository.",
			Command:      r.Refresh(kubectl),
			Investigates: true,
		})
	}
}
