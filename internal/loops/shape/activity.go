package shape

import (
	"cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// An excuse is a healthy reason for writes to repeat, such as a heartbeat. Its ceiling is the fastest pace that it covers.
// A run is the latest period of continuous activity, with its count and its pace.

// JudgedActivity is what one writer did to one object with one outcome, and what excuses it.
type JudgedActivity struct {
	*history.Activity
	// judged has the latest occurrences whose changes are still kept, so that an excuse can be looked for.
	judged []history.Moment
	// Open has the latest occurrences that have no excuse, and Run their run. Both are empty if all have one.
	Open []history.Moment
	Run  activity.Run
	// Excuse covers most of the occurrences that are not in Open. It may be nil.
	Excuse *excuse.Excuse
	// Exceeded is an excuse that would fit if the activity were slower.
	Exceeded *excuse.Excuse
}

// Excused is how many of the occurrences have an excuse. For older ones that are no longer kept, it assumes the same share.
func (a *JudgedActivity) Excused() int {
	if a.Excuse == nil {
		return 0
	}
	return a.Tally.Count() * (len(a.judged) - len(a.Open)) / len(a.judged)
}

// RunOf returns the run of some of the latest occurrences. If those are at least nine in ten, it returns the run of the whole
// activity, which goes further back.
func (a *JudgedActivity) RunOf(moments []history.Moment) activity.Run {
	if 10*len(moments) >= 9*len(a.judged) {
		return a.Activity.Run()
	}
	return history.RunOf(moments)
}

// Activities lists what was done to an object with one of these outcomes, or with any. The busiest comes first.
func (c *Classifier) Activities(track *history.Track, outcomes ...activity.Outcome) []*JudgedActivity {
	return lists.Map(track.Activities(outcomes...), func(counted *history.Activity) *JudgedActivity {
		if c.activities[counted] == nil {
			c.activities[counted] = c.judge(track, counted)
		}
		return c.activities[counted]
	})
}

// judge looks for excuses in three steps: for each changed field, for the writer's requests as a whole, and for a short burst after a
// creation or an edit.
func (c *Classifier) judge(track *history.Track, counted *history.Activity) *JudgedActivity {
	a := &JudgedActivity{Activity: counted, judged: counted.Recent, Open: counted.Recent}
	subject := c.Subject(track)
	if a.Outcome == activity.Changed {
		c.excuseChanges(track, a)
	}
	if len(a.Open) == 0 {
		return a
	}
	a.Run = a.RunOf(a.Open)
	// One or two of anything need no excuse, and most objects of a large cluster have no more.
	if a.Run.Count <= 2 {
		return a
	}
	excused, exceeded := c.excuses.Activity(subject, counted, a.Run)
	if excused == nil && c.Converged(track, a.Run, a.Writer) {
		excused = excuse.Convergence
	}
	if excused != nil {
		a.Excuse, a.Open, a.Run = excused, nil, activity.Run{}
	}
	a.Exceeded = cmp.Or(a.Exceeded, exceeded)
	return a
}

// excuseChanges sorts one writer's changes into excused and open ones.
//
// Excuses are found per field, but activity is counted per write. A write is open if any field that it changed has no excuse.
// Fields that only follow others, such as observedGeneration, do not make it open, but it needs an excuse from some field.
// a.Excuse becomes the excuse that covers the most writes.
func (c *Classifier) excuseChanges(track *history.Track, a *JudgedActivity) {
	// A busy field keeps only its latest steps. For writes before firstKept, the changes may no longer be known.
	var firstKept int32
	// Both maps are indexed by Seq, the number of the version that a write made.
	open, excused := map[int32]*ChangingField{}, map[int32]*excuse.Excuse{}
	for _, field := range c.Fields(track) {
		// A Mirror only repeats another field, as the last-applied annotation does.
		followsOthers := field.Class == Mirror || field.EchoesGeneration()
		if field.Total > len(field.Steps) {
			firstKept = max(firstKept, field.Steps[0].Seq)
		}
		for i, step := range field.Steps {
			if e := field.Excuses.Steps[i]; e != nil {
				excused[step.Seq] = e
			} else if !followsOthers {
				open[step.Seq] = field
			}
		}
	}
	uses := map[*excuse.Excuse]int{}
	a.Open = nil
	a.judged = lists.Filter(a.Recent, func(m history.Moment) bool {
		return m.Seq >= firstKept || open[m.Seq] != nil || excused[m.Seq] != nil
	})
	for _, moment := range a.judged {
		field, e := open[moment.Seq], excused[moment.Seq]
		if field != nil || e == nil {
			a.Open = append(a.Open, moment)
		} else {
			uses[e]++
			if uses[e] >= uses[a.Excuse] {
				a.Excuse = e
			}
		}
		if field != nil {
			a.Exceeded = cmp.Or(a.Exceeded, field.Excuses.Exceeded)
		}
	}
	// Usually the filters above drop nothing. Sharing the slices then saves memory.
	if len(a.judged) == len(a.Recent) {
		a.judged = a.Recent
	}
	if len(a.Open) == len(a.judged) {
		a.Open = a.judged
	}
	// Each field can stay below the ceiling while the writes together do not. Then all of them lose the excuse.
	if a.Excuse != nil && len(a.Recent) >= activity.MinHot && !a.Excuse.Holds(c.Subject(track), a.Activity.Run()) {
		a.Open, a.Excuse, a.Exceeded = a.judged, nil, a.Excuse
	}
}

// Converged reports whether a run on an object is a short burst after a creation or an edit, and has stopped.
func (c *Classifier) Converged(track *history.Track, run activity.Run, writers ...*history.Writer) bool {
	return c.excuses.Converged(c.Subject(track), run, writers)
}

// EndedAfterStart is Converged for a burst of any length.
func (c *Classifier) EndedAfterStart(track *history.Track, run activity.Run, writers ...*history.Writer) bool {
	return excuse.EndedAfterStart(c.Subject(track), run, writers)
}

// MayConverge reports whether a run on an object is too young to tell from such a burst.
func (c *Classifier) MayConverge(track *history.Track, run activity.Run, writers ...*history.Writer) bool {
	return c.excuses.MayConverge(c.Subject(track), run, writers)
}
