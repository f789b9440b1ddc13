package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	day = 24 * time.Hour
	// recentChanges is how many changes a finding shows, and furtherPaths how many fields beside its own.
	recentChanges = 32
	furtherPaths  = 3
)

// showSteps uses steps of a series as the evidence, and returns their run. One round of the loop has perRound steps.
// Like showRun, it may lower the finding to info, or drop it.
func (p *Pass) showSteps(f *Finding, series *history.Series, steps []history.Step, perRound int) activity.Run {
	run := series.Run(steps)
	f.Evidence.Changes = run.Count
	f.Writes = history.Seqs(steps)
	p.showRun(f, run, perRound)
	f.showRecent(history.Within(run, steps))
	return run
}

// showRecent lists the latest steps. Call it after the pace is set: f.Since then stays zero only if the data has no usable times.
func (f *Finding) showRecent(steps []history.Step) {
	for _, step := range lists.Tail(steps, recentChanges) {
		change := report.Change{From: value.Raw(step.From), To: value.Raw(step.To), Reason: step.Reason}
		if !f.Since.IsZero() {
			change.Time = step.At
		}
		if step.Writer.IsNamed() {
			change.Manager, change.User, change.Certainty = step.Writer.Manager, step.Writer.User, certainIf(!step.Inferred)
		}
		f.Evidence.Recent = append(f.Evidence.Recent, change)
	}
}

func (f *Finding) showEvents(reasons ...*history.EventSummary) {
	for _, reason := range reasons {
		f.Evidence.Events = append(f.Evidence.Events, report.EventCount{
			Reason: reason.Name, Count: reason.Count, Source: reason.Source, Message: shape.Excerpt(reason.Message),
		})
	}
}

// busiestFirst sorts series by their number of steps.
func busiestFirst(series []*history.Series) {
	slices.SortStableFunc(series, func(a, b *history.Series) int { return cmp.Compare(len(b.Steps), len(a.Steps)) })
}

// inWindow leaves out what happened before --since. A track's own history is already cut to that time.
func inWindow[T history.Timed](p *Pass, items []T) []T {
	return lists.Filter(items, func(item T) bool { return !item.When().At.Before(p.Since) })
}
