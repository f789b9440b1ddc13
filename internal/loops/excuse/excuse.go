// Package excuse has the named reasons for which repeated activity is healthy.
// Each excuse depends on a fact in the data, and holds only up to a pace. Activity without an excuse can be reported as a loop.
package excuse

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// Excuse is one such reason.
type Excuse struct {
	// Name says what the activity is, for the report.
	Name string
	// Ceiling is the shortest time between two reconciles that the excuse covers. Activity that stays faster loses the excuse.
	Ceiling time.Duration
	// ownCeiling, if set, derives a longer Ceiling from the object's own spec.
	ownCeiling func(Subject) time.Duration
	// allowance, if set, is how many writes are excused at any pace. A large rollout, for example, causes many writes in a short time.
	allowance func(Subject) int

	// An excuse sets one or more of these tests. They cover, in order: one change to a field, all changes to a field, a field
	// on which writers take turns, all of one writer's requests, and reads.
	change   func(FieldStep) bool
	field    func(Subject, *history.Series) bool
	turns    func(Subject, *history.Series, []*history.Writer) bool
	requests func(Subject, *history.Activity) bool
	reads    func(Read) bool
	// alsoCovers reports whether another field only changes because of one that the excuse covers as a whole.
	alsoCovers func(other, covered *history.Series) bool
}

// List is the excuses that are in force.
type List []*Excuse

// All lists every excuse. The first that fits gives its name.
var All = List{
	leaseRenewal, leaderLock, nodeHeartbeat, podStatus, workloadStatus, podCounts, budgetOrLoad, endpoints, autoscaling, ownersScaling,
	revisionCounter, aggregatedRole, poll, toolRoutine,
	handover, scaling, maintenance, releasing, progress, Timer,
	byHand, helmRuns, answerToEdits, reportOnChildren, retriedConflict, lostElection, waitingDrain, builtInWork,
	Convergence,
}

// Subject is an object, with all that is known around it.
type Subject struct {
	Graph *family.Graph
	Track *history.Track
	// Now is the newest time in the data.
	Now time.Time
	// Timers is shared by the subjects of one report. It may be nil.
	Timers Timers
}

// object returns the latest version. If none was read, the result has only the type and the name.
func (s Subject) object() *object.Object {
	if s.Track.WasRead() {
		return s.Track.Last()
	}
	return object.Named(s.Track.Ref)
}

// FieldStep is one change to one field. For a request that was logged without its result, the path goes no further than its subresource.
type FieldStep struct {
	Subject
	o    *object.Object
	path fields.Path
	step history.Step
}

func (c FieldStep) name() string { return c.path.Last().Name }

// CeilingFor is the shortest pace that the excuse covers on one object.
func (e *Excuse) CeilingFor(s Subject) time.Duration {
	if e.ownCeiling == nil {
		return e.Ceiling
	}
	return max(e.Ceiling, e.ownCeiling(s))
}

// Holds reports whether the excuse can cover a run. The run must be no faster than the ceiling, or fit within the allowance.
func (e *Excuse) Holds(s Subject, run activity.Run) bool {
	// Most runs are too short to exceed anything, and need no look at the object.
	if run.Count < activity.MinHot || !run.Exceeds(e.CeilingFor(s)) {
		return true
	}
	return e.allowance != nil && run.Count <= e.allowance(s)
}

// FieldExcuses is what the excuses say about the changes to one field.
type FieldExcuses struct {
	// Steps has the excuse of each step, or nil.
	Steps []*Excuse
	// Work is the excuse that covers the field as a whole, or nil. It is not set for a field that only changes along with a covered one.
	Work *Excuse
	// Exceeded is an excuse that would fit if the field changed more slowly.
	Exceeded *Excuse
}

// Fields judges the fields of an object. For each, sides has the writers that take turns on it, or nil.
// An excuse for one writer's work does not cover a field on which several take turns.
//
// The first loop finds an excuse for each single change, and then one for the field as a whole. The second loop extends a
// whole-field excuse to the fields that only change along with that field, such as the status counters that follow
// spec.replicas.
func (l List) Fields(s Subject, all []*history.Series, sides [][]*history.Writer) []FieldExcuses {
	judged := make([]FieldExcuses, len(all))
	o := s.object()
	for i, series := range all {
		judged[i] = l.steps(s, o, series)
		work := l.first(func(e *Excuse) bool {
			if sides[i] != nil {
				return e.turns != nil && e.turns(s, series, sides[i])
			}
			return e.field != nil && e.field(s, series)
		})
		switch {
		case work == nil:
		case work.Holds(s, series.Run(series.Steps)):
			judged[i].Work = work
			judged[i].cover(work)
		default:
			judged[i].Exceeded = work
		}
	}
	for i, covered := range all {
		work := judged[i].Work
		if work == nil || work.alsoCovers == nil {
			continue
		}
		for j, other := range all {
			if sides[j] == nil && judged[j].Exceeded == nil && work.alsoCovers(other, covered) {
				judged[j].cover(work)
			}
		}
	}
	return judged
}

// cover gives the excuse to each step that has none yet.
func (f *FieldExcuses) cover(e *Excuse) {
	for i, own := range f.Steps {
		if own == nil {
			f.Steps[i] = e
		}
	}
}

// steps finds the excuse for each single change to a field. It withdraws an excuse whose changes together are too fast for it.
func (l List) steps(s Subject, o *object.Object, series *history.Series) FieldExcuses {
	excuseOf := func(step history.Step) *Excuse { return l.forChange(FieldStep{s, o, series.Path, step}) }
	field := FieldExcuses{Steps: lists.Map(series.Steps, excuseOf)}
	// So few changes cannot exceed any ceiling.
	if series.Total < activity.MinHot {
		return field
	}
	for _, e := range l {
		var covered []history.Step
		for i, step := range series.Steps {
			if field.Steps[i] == e {
				covered = append(covered, step)
			}
		}
		if covered == nil || e.Holds(s, series.Run(covered)) {
			continue
		}
		field.Exceeded = e
		for i := range field.Steps {
			if field.Steps[i] == e {
				field.Steps[i] = nil
			}
		}
	}
	return field
}

func (l List) first(fits func(*Excuse) bool) *Excuse {
	if at := slices.IndexFunc(l, fits); at >= 0 {
		return l[at]
	}
	return nil
}

func (l List) forChange(c FieldStep) *Excuse {
	return l.first(func(e *Excuse) bool { return e.change != nil && e.change(c) })
}

// Activity returns the excuse for all of one writer's activity, or nil. If there is none, exceeded may be one that it is too fast for.
func (l List) Activity(s Subject, a *history.Activity, run activity.Run) (excused, exceeded *Excuse) {
	// If the log does not show what a request changed, assume that it changed what such requests change in a healthy cluster.
	var unknown *FieldStep
	if a.Outcome == activity.Unknown {
		unknown = &FieldStep{Subject: s, o: s.object(), path: pathOf(a.Writer.Subresource), step: history.Step{Writer: a.Writer}}
	}
	for _, e := range l {
		fits := (e.requests != nil && e.requests(s, a)) || (unknown != nil && e.change != nil && e.change(*unknown))
		switch {
		case fits && e.Holds(s, run):
			return e, nil
		case fits:
			exceeded = e
		}
	}
	return nil, exceeded
}

// pathOf returns the field that a write to a subresource changes, or nil if that can be any field.
func pathOf(subresource string) fields.Path {
	switch subresource {
	case "status":
		return fields.Of("status")
	case "scale":
		return fields.Of("spec", "replicas")
	}
	return nil
}
