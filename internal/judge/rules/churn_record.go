package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Some libraries leave a record of each update in an annotation, such as the resourceVersion that they have replaced. The record then
// changes with every update, but it is not why the update is sent. It only turns a write that would store nothing into one that wakes
// the controller again. This file looks for the difference that the controller sees.

// explainRecordedUpdate adds that explanation to a finding on such an annotation of a controller's child.
func explainRecordedUpdate(f *Finding) {
	const maxPaths = 12
	writer := f.who("the controller")
	unstored := unstoredByUpdates(f)
	if len(unstored) == 0 {
		f.fix(report.Fix{Summary: "Also find out why " + writer + " sends an update at all. " +
			"Usually it compares the object that it builds with the stored one, " +
			"and the server adds a default or keeps an immutable field. " +
			"To see such fields, save the object that it builds, and give that file to kubectl driftcheck diff -f."})
		return
	}
	f.Evidence.Paths = fields.Strings(lists.Head(unstored, maxPaths))
	f.note("Its request also differs from the stored object in the fields below. That is the likely reason why it sends an update.")
	f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{
		Summary: "Make " + writer + " send the stored values of these fields, or leave them out of its comparison. " +
			"That needs a code change.",
	})
}

// unstoredByUpdates returns the fields in which an audited request of the finding's writer differs from what the server has stored.
func unstoredByUpdates(f *Finding) (paths []fields.Path) {
	for _, a := range f.Track.Activities(activity.Changed) {
		if a.Request == nil || !slices.Contains(f.Managers, a.Request.Manager) {
			continue
		}
		for _, change := range undoneBy(f.Track.Last(), a.Request) {
			// A field that was seen to change may have changed since that request.
			if !hasChanged(f.Track, change.Path) {
				paths = append(paths, change.Path)
			}
		}
	}
	return paths
}

// isOnControlledChild reports whether a finding is about an annotation of an object that a controller builds.
func (f *Finding) isOnControlledChild() bool {
	return f.Field.Under("metadata", "annotations") && f.Track.Last().HasController()
}
