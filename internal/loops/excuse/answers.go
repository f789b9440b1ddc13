package excuse

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file has the excuses for answers: writes that only react to another change. If that other change is a loop, it gets its
// own finding. An excuse is a healthy reason for writes that repeat. Its field function tests the changes to one field, and its requests
// function all of one writer's requests to an object.

const (
	// writesPerAnswer lets a controller say that it has begun, do the work in steps, and say that it is done.
	writesPerAnswer = 4
	// maxAnswerDelay is how long before a run its first cause may lie.
	maxAnswerDelay = time.Minute
)

// answerToEdits covers a controller that writes a few times after each edit to the spec of the object or of one of its owners.
var answerToEdits = &Excuse{
	Name:    "a controller's reactions to edits",
	Ceiling: twiceASecond,
	field:   followsEditsByHand,
	requests: func(s Subject, a *history.Activity) bool {
		if !mayAnswer(a) {
			return false
		}
		run := a.Run()
		edits := 0
		for _, track := range append([]*history.Track{s.Track}, s.Graph.Ancestors(s.Track)...) {
			edits += editsOf(track, a.Writer, run.First.Add(-maxAnswerDelay))
		}
		return run.Count <= writesPerAnswer*edits
	},
}

// followsEditsByHand reports whether a label or annotation that a program keeps, such as a hash of its input, changes only
// after a person has edited the object.
func followsEditsByHand(s Subject, series *history.Series) bool {
	// A change answers an edit if it comes at most maxVersions versions later. Seq numbers the versions of one object.
	const maxVersions = 4
	const minSteps, fewUnexplained = 3, 4
	if len(series.Steps) < minSteps || !series.Path.Under("metadata") {
		return false
	}
	var edits []int32
	for _, a := range s.Track.Activities(activity.Changed) {
		// kubectl scale may leave no managedFields entry, and so no manager name.
		if a.Writer != nil && (tools.IsByHand(a.Writer.Manager, a.Writer.Subresource) || (a.Writer.Scales() && !a.Writer.IsNamed())) {
			edits = append(edits, history.Seqs(a.Recent)...)
		}
	}
	answers := lists.Count(series.Steps, func(step history.Step) bool {
		return slices.ContainsFunc(edits, func(edit int32) bool { return step.Seq > edit && step.Seq-edit <= maxVersions })
	})
	isOwnEdit := slices.ContainsFunc(series.Steps, func(step history.Step) bool { return slices.Contains(edits, step.Seq) })
	// The changes that follow no edit must be few, or at most as many as the answers. Total also counts the steps that are no longer kept.
	unexplained := series.Total - answers
	return answers > 0 && !isOwnEdit && unexplained <= max(fewUnexplained, answers)
}

// editsOf counts the changes of spec that others have made since a time.
func editsOf(track *history.Track, answering *history.Writer, since time.Time) int {
	edits := map[int32]bool{}
	for _, series := range track.Series() {
		if !series.Path.Under("spec") {
			continue
		}
		for _, step := range series.Steps {
			// An unknown writer may be the reacting controller itself, so its changes do not count as edits.
			isOther := step.Writer != nil && answering != nil && step.Writer.Manager != answering.Manager
			if isOther && !step.At.Before(since) {
				edits[step.Seq] = true
			}
		}
	}
	return len(edits)
}

// reportOnChildren covers at most one write to status for each change that others have made to the object's children and pods.
var reportOnChildren = &Excuse{
	Name:      "status that follows its children",
	Ceiling:   twiceASecond,
	allowance: writesForPods,
	requests: func(s Subject, a *history.Activity) bool {
		if !mayAnswer(a) || a.Writer == nil || a.Writer.Subresource != "status" {
			return false
		}
		run := a.Run()
		childChanges := 0
		for _, child := range slices.Concat(s.Graph.Children(s.Track), s.Graph.Pods(s.Track)) {
			for _, other := range child.Activities(activity.Changed, activity.Created) {
				// A controller has no reason to update the status after its own write to a child.
				if other.Writer == nil || other.Writer.Manager != a.Writer.Manager {
					childChanges += lists.Count(other.Recent, func(m history.Moment) bool { return run.First.Sub(m.At) <= maxAnswerDelay })
				}
			}
		}
		return run.Count <= childChanges
	},
}

// mayAnswer reports whether requests with this outcome can be a reaction. Refusals, creations and deletions cannot, and neither can
// versions in which no field differs.
func mayAnswer(a *history.Activity) bool {
	return a.Outcome == activity.Changed || a.Outcome == activity.Unknown || a.Outcome == activity.StoredNothing
}
