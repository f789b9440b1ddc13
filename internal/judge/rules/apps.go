package rules

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// An app is an object that deploys others, such as an Argo CD Application.

// untouchedSince returns the objects of an app's sync if none has been written since a time.
// It returns nil if one has, and where that cannot be told: an object is not in the data, the app deploys to another cluster,
// or the time is unknown.
func (p *Pass) untouchedSince(app *history.Track, objects []report.ObjectRef, since time.Time) (untouched []*history.Track) {
	if tools.MembersOf(app.Last()).Cluster != "" || since.IsZero() {
		return nil
	}
	for _, ref := range objects {
		member := p.Find(ref)
		if member == nil || !member.Exists() || !isUnwrittenSince(member, since) {
			return nil
		}
		untouched = append(untouched, member)
	}
	return untouched
}

// isUnwrittenSince reports whether nothing outside status has been written since a time. It goes by the times in managedFields, or
// without those by the generation. A write that only removes or reorders leaves no time, so a field that has changed several times, at
// any time, also counts as being written.
func isUnwrittenSince(track *history.Track, since time.Time) bool {
	const severalTimes = 3
	changesRepeatedly := func(series *history.Series) bool {
		return !series.Path.Under("status") && series.Total >= severalTimes
	}
	wrote := func(e object.Entry) bool { return e.Subresource != "status" && !e.Time.Before(since) }
	o := track.Last()
	if len(o.ManagedFields) == 0 {
		return o.Generation == 1 && o.Created.Before(since)
	}
	return !slices.ContainsFunc(o.ManagedFields, wrote) && !slices.ContainsFunc(track.Series(), changesRepeatedly)
}

// lastSyncWroteNothing reports whether an app's last sync stored nothing and still left it out of sync.
// That rules out a fight, because there was no change for another writer to undo.
func (p *Pass) lastSyncWroteNothing(app *history.Track) bool {
	sync := tools.SyncProblemOf(app.Live())
	if sync == nil || sync.Failed() {
		return false
	}
	// sync.Objects are those that still differ. Allow two seconds, because times have whole seconds, and come from two clocks.
	return len(p.untouchedSince(app, sync.Objects, sync.Started.Add(-2*time.Second))) > 0
}

// linkObjects links a finding on an app to some of the app's objects. It reports whether any of them are in this cluster.
func (p *Pass) linkObjects(f *Finding, objects []report.ObjectRef) bool {
	if app := f.Track.Last(); app != nil {
		if cluster := tools.MembersOf(app).Cluster; cluster != "" {
			f.note("The app deploys to another cluster, %s. Check its objects there.", cluster)
			return false
		}
	}
	// A loop on one of the objects explains the finding, and a user who asks about one of them gets the finding.
	f.Blames, f.AppObjects = objects, objects
	return len(objects) > 0
}

// namesOf lists objects, each with its namespace unless that is the app's own.
func namesOf(objects []report.ObjectRef, app report.ObjectRef) string {
	return plain.List(lists.Map(objects, func(ref report.ObjectRef) string {
		namespace := ""
		if ref.Namespace != app.Namespace {
			namespace = ref.Namespace
		}
		return plain.Join(" in ", ref.String(), namespace)
	}), 5)
}
