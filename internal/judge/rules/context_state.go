package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// A loop's shape shows what a controller keeps doing. Why it does so is often written in the status of the object, of an owner or of
// a child. This file adds those states to a finding, whatever its rule.

// addStates adds the first unusual state of an owner and, for a custom resource, its own. lineage is the object, followed by its owners.
func (w *World) addStates(f *Finding, lineage []*history.Track) {
	for _, owner := range lineage[1:] {
		if state := w.stateOf(owner); state != "" && f.Evidence.OwnerState == "" {
			f.Evidence.OwnerState = fmt.Sprintf("%s %s.", owner.Ref, state)
		}
	}
	// The object's state explains neither a fight, nor a list in random order, nor another client's reads.
	isExplained := f.Fight || f.IsShuffle || f.Reads != nil
	if isExplained || !IsCustom(f.Track) || !f.Track.Exists() {
		return
	}
	if f.Evidence.Failure == nil {
		w.addOwnState(f)
	}
	// A Symptom is a controller's reaction to something else, which may be a child.
	if f.Symptom {
		w.noteTerminatingChild(f)
	}
}

// addOwnState quotes the error that a custom resource reports while its controller loops, or else says what else is unusual about it.
func (w *World) addOwnState(f *Finding) {
	// The finding may be about that very condition or phase, and then shows it already.
	unready, isUnready := shape.UnreadyOf(f.Track)
	if isUnready && f.Field != nil && f.Field.Overlaps(unready.Path) {
		return
	}
	if failure := unready.Failure; isUnready && failure.Message != "" && shape.SoundsLikeFailure(failure.Reason, failure.Message) {
		f.showFailure(failure, fmt.Sprintf("%s reports that error, which probably makes its controller try again each time. "+
			"The data does not show where the error comes from. This command shows the object's Events.", f.Object))
		f.Fixes[0].Command = w.Kubectl.On(f.Object, "describe")
	} else if state := w.stateOf(f.Track); state != "" {
		f.note("%s %s.", f.Object, state)
	}
	// A controller that cannot finish its clean-up tries again until it can, so the loop ends with the deletion.
	if f.Evidence.Failure == nil && f.Track.Last().Deleting && w.Now.Sub(f.Track.Last().DeletionDue) >= activity.MinFailing {
		const first = "First find out what blocks the deletion: the loop ends when the object is gone. " +
			"The controller's log and the object's conditions mostly say what the finalizer waits for."
		f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{Summary: first, Command: w.Kubectl.On(f.Object, "describe")})
	}
}

// noteTerminatingChild names a child whose deletion has not finished. A controller often keeps reconciling until that is gone.
func (w *World) noteTerminatingChild(f *Finding) {
	for _, child := range w.Descendants(f.Track) {
		if w.Owner(child) != f.Track || !child.Exists() || !child.Last().Deleting {
			continue
		}
		if waited := w.Now.Sub(child.Last().DeletionDue); waited >= activity.MinFailing {
			f.note("Its %s has been terminating for %s.", child.Ref, plain.Duration(waited))
			return
		}
	}
}

// stateOf says what is unusual about an object, as the rest of a sentence, or returns "".
func (w *World) stateOf(track *history.Track) string {
	if !track.WasRead() {
		return ""
	}
	o := track.Last()
	switch {
	case track.Deleted:
		return "has been deleted"
	case o.Deleting && len(value.Items(o.Finalizers)) > 0:
		return "is being deleted, and waits for " + deletionWaitsFor(o, lists.Map(value.Items(o.Finalizers), value.Text))
	case o.Deleting:
		return "is being deleted"
	case shape.IsPaused(o):
		return "is paused"
	}
	// Some controllers stay in a phase such as Reconciling for good, and tell of their success in the message.
	unready, found := shape.UnreadyOf(track)
	isWell := unready.MayBeByDesign && shape.SoundsLikeSuccess(unready.Failure.Message)
	if found && !isWell {
		return "says " + plain.Join(": ", unready.State, unready.Failure.Reason, shortError(unready.Failure.Message))
	}
	// Some types have a flag in place of a condition.
	status := value.Members(o.Get("status").Raw)
	isNotReady := func(m value.Member) bool { return strings.HasPrefix(m.Name, "ready") && m.JSON == "false" }
	if at := slices.IndexFunc(status, isNotReady); at >= 0 {
		return "says " + status[at].Name + "=false"
	}
	// An object whose generation keeps rising is always a little behind, which is not unusual.
	if observed := observedGeneration(o); observed > 0 && observed < o.Generation && len(track.GenerationRises()) < activity.MinRepeats {
		return fmt.Sprintf("is at generation %d, and its controller has only seen %d", o.Generation, observed)
	}
	return ""
}
