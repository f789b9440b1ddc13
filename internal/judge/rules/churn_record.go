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
		f.advise("The developers of %s should also find out why it sends an update at all. Usually the object that it builds differs "+
			"from the stored one by a default or an immutable field. kubectl driftcheck diff -f, on the built object, names such fields.",
			writer)
		return
	}
	f.Evidence.Paths = fields.Strings(lists.Head(unstored, maxPaths))
	f.note("%s probably sends its updates because its request differs from the stored object in the fields below.", writer)
	f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{
		Summary: "There are two faults in " + writer + ", and fixing either ends the loop. " +
			"It must send the stored values of the fields above, or leave them out of its comparison.",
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
