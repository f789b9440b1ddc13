package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var outOfSync = &Rule{
	ID: "out-of-sync",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "An app's sync fails, or leaves it out of sync.",
		Meaning:  "An Argo CD or Flux app has tried its current source, and the cluster still differs.",
		Detection: "The sync failed, an object is out of sync right after it, " +
			"or an Application compares with an older revision than it deployed.",
		Cure: "Fix the quoted error. If the server rewrites a value, put the stored one into Git. " +
			"Never sync to an older revision: refresh.",
	},
	Verdict:     "OUT OF SYNC",
	OwnVerdicts: []string{"SYNC FAILS"},
	Display:     report.Display{Fold: report.FoldNever, Noun: "unsynced app", Order: 10},
	Commands:    []Command{Diff, Flapping, Scan},
	Needs:       []Need{Apps},
	Concerns:    func(o *object.Object) bool { return tools.IsApp(o.Ref()) },
	Rank:        63,
	Object:      checkOutOfSync,
}

func checkOutOfSync(p *Pass, app *history.Track) {
	sync := tools.SyncProblemOf(app.Live())
	switch {
	// The app reports no problem, or its sync began before the time that --since gives.
	case sync == nil, !sync.Started.IsZero() && sync.Started.Before(p.Since):
		return
	// The app compares the cluster with an older revision than it has deployed.
	case sync.Regression != nil:
		if !sync.Finished.Before(p.Since) {
			reportRegression(p, app, sync)
		}
		return
	case sync.Failed():
		reportFailedSync(p, app, sync)
		return
	case sync.NotComparedAgain && !p.lastSyncWroteNothing(app):
		// The app's status may date from before the sync, and a sync that has stored something may have ended the difference.
		return
	case len(sync.Unpruned) > 0 && len(sync.Objects) == 0:
		reportUnpruned(p, app, sync)
		return
	}
	// untouched has all objects that differ if none of them was written after the second in which the sync ended. Otherwise it is empty.
	untouched := p.untouchedSince(app, sync.Objects, sync.Finished.Add(time.Second))
	// Many self-heals that do store something are a fight, which manager-ping-pong reports.
	isFight := sync.Heals >= minRepairs && !p.lastSyncWroteNothing(app)
	// The sync itself is at fault only if no later edit can explain the difference.
	if !isFight && (sync.RightAfterSync || len(untouched) > 0) {
		reportStillDiffers(p, app, sync, untouched)
	}
}

func startOutOfSync(p *Pass, app *history.Track, sync *tools.Sync) *Finding {
	f := p.Report(app, report.Warning, sync.Path)
	f.Origin, f.Since = "", sync.Finished
	f.Display.Brief = "out of sync"
	return f
}

func reportFailedSync(p *Pass, app *history.Track, sync *tools.Sync) {
	f := startOutOfSync(p, app, sync)
	f.Verdict, f.Display.Brief = "SYNC FAILS", sync.Reason
	// One broken repository fails many apps.
	f.Display.Fold = report.FoldByFix
	f.say("the sync of %s fails", app.Ref)
	if len(sync.Objects) > 0 {
		f.say("the sync of %s fails on %s", app.Ref, namesOf(sync.Objects, app.Ref))
	}
	p.linkObjects(f, sync.Objects)
	// The sync has its own error, so other findings on those objects do not explain it.
	f.Blames = nil
	if revisions := sync.Revisions; revisions.Wanted != "" && revisions.Deployed != "" && revisions.Wanted != revisions.Deployed {
		f.note("The sync fails at revision %s. The last revision that was fully deployed is %s.", revisions.Wanted, revisions.Deployed)
	}
	f.fix(sync.Cure...)
	if sync.Retry != nil {
		f.fix(sync.Retry(p.Kubectl))
	}
	f.showFailure(shape.Failure{Reason: sync.Reason, Message: sync.Message}, "Until then, "+
		"some changes in the app's source are not deployed.")
}

func reportUnpruned(p *Pass, app *history.Track, sync *tools.Sync) {
	f := startOutOfSync(p, app, sync)
	f.say("%s stays out of sync, because its sync did not prune %s", app.Ref, namesOf(sync.Unpruned, app.Ref))
	p.linkObjects(f, sync.Unpruned)
	f.advise("Pruning deletes those objects. To delete them, sync with pruning. " +
		"Or, to keep them, put them back into the source or annotate them with argocd.argoproj.io/compare-options: IgnoreExtraneous.")
}

func reportStillDiffers(p *Pass, app *history.Track, sync *tools.Sync, untouched []*history.Track) {
	f := startOutOfSync(p, app, sync)
	objects := cmp.Or(namesOf(sync.Objects, app.Ref), "an object")
	switch {
	case sync.Started.IsZero():
		// Without the time of the sync, nothing can be said about writes since then.
		f.say("%s has drifted from %s", objects, app.Ref)
		untouched = nil
	case sync.Heals > 1:
		f.say("%s is still out of sync after %d self-heals, on %s", app.Ref, sync.Heals, objects)
	default:
		f.say("%s is out of sync straight after its sync, on %s", app.Ref, objects)
	}
	isLocal := p.linkObjects(f, sync.Objects)
	if len(untouched) > 0 {
		f.note("Nothing has written to %s since the sync, so this is not a fight. "+
			"The server or a webhook stores something other than what was sent.", objects)
		showRewrites(p, f, untouched, sync.Manager)
	}
	f.fix(sync.Cure...)
	if f.Evidence.Values == nil {
		f.fix(tools.ShowDifference(app.Last(), p.Kubectl))
	}
	if isLocal && len(untouched) == 0 && !sync.Started.IsZero() {
		f.fix(p.suggestWatch("If another writer undoes each sync, this command names it.", sync.Objects[0], 0))
	}
}

// AdoptFields adds evidence to a finding on an app, unless that shows values already. write is a finding on the app's writes to one
// of its objects, which achieve nothing. Its paths are the fields in which the server stores something other than what was sent.
func (f *Finding) AdoptFields(write *Finding) {
	if len(write.Evidence.Paths) == 0 || f.Evidence.Values != nil {
		return
	}
	if f.Evidence.Paths == nil {
		f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{Summary: "Put the stored values of these fields into the app's source."})
	}
	for _, path := range write.Evidence.Paths {
		f.Evidence.Paths = append(f.Evidence.Paths, write.Object.String()+" "+path)
	}
}

// showRewrites adds to the evidence each value that was last applied, together with the value that the server stored instead.
func showRewrites(p *Pass, f *Finding, members []*history.Track, manager string) {
	for _, member := range members {
		for _, rewrite := range predict.Rewrites(member.Last()) {
			prefix := ""
			if len(members) > 1 {
				prefix = member.Ref.String()
			}
			rewrite.Path = plain.Join(" ", prefix, rewrite.Path)
			f.Evidence.Values = append(f.Evidence.Values, rewrite)
		}
	}
	if f.Evidence.Values != nil {
		f.Display.Layout = report.StoredForm
		f.advise("Put the stored values into the app's source.")
	}
	field := remedy.Target{Object: members[0].Last(), Kubectl: p.Kubectl, Apps: []*object.Object{f.Track.Last()}}
	f.fix(tools.CompareByDryRun(field, manager)...)
}
