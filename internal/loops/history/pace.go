package history

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// Timed is anything that embeds a Moment.
type Timed interface{ When() Moment }

// RunOf returns the latest run, which is a period of continuous activity, among items that are in order.
func RunOf[T Timed](items []T) activity.Run { return runAfter(nil, items) }

// Run returns the latest run among some steps of the field. If steps has all that the Series still keeps, the older steps that
// were dropped count too.
func (s *Series) Run(steps []Step) activity.Run {
	if len(steps) < len(s.Steps) {
		return s.withDatedPause(RunOf(steps))
	}
	return s.withDatedPause(runAfter(s.earlier, steps))
}

func runAfter[T Timed](earlier *activity.Tally, items []T) activity.Run {
	tally := earlier.Clone()
	for _, item := range items {
		tally.Add(item.When().At)
	}
	return timedBy(tally.Run(), items)
}

// timedBy sets Untimed on a run if none of its last few items has a time of its own. It sets Known if the run lasts for some time, or
// if it has a time that is not merely that of an earlier version.
func timedBy[T Timed](run activity.Run, latest []T) activity.Run {
	isTimed := func(item T) bool { return item.When().Timed }
	run.Untimed = !slices.ContainsFunc(lists.Tail(Within(run, latest), writesPerRound), isTimed)
	run.Known = run.Span() > 0 || (run.Known && !run.Untimed)
	return run
}

// Within returns the items that belong to a run. If all do, as is usual, it makes no copy.
func Within[T Timed](run activity.Run, items []T) []T {
	belongs := func(item T) bool {
		// The times of a run have whole microseconds.
		at := item.When().At.Truncate(time.Microsecond)
		return !at.Before(run.First) && !at.After(run.Last)
	}
	if lists.All(items, belongs) {
		return slices.Clip(items)
	}
	return lists.Filter(items, belongs)
}

// Run spreads count occurrences evenly between the first and the last Event.
func (r *EventSummary) Run(count int) activity.Run { return activity.Spread(r.First, r.Last, count) }

// Densest returns the most consecutive items that fit into span. If several stretches have that many, it returns the latest.
func Densest[T Timed](items []T, span time.Duration) (densest []T) {
	start := 0
	for end, item := range items {
		for item.When().At.Sub(items[start].When().At) > span {
			start++
		}
		if end-start+1 >= len(densest) {
			densest = items[start : end+1]
		}
	}
	return densest
}

// Seqs returns the version that each item came in.
func Seqs[T Timed](items []T) []int32 {
	return lists.Map(items, func(item T) int32 { return item.When().Seq })
}
