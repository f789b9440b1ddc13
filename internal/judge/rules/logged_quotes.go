package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file picks the lines of a controller's log that a finding shows. A message is Withheld if a recording has left out its text, so
// that it cannot be quoted.

// quotedLines is how many different lines a finding quotes. Each must have been logged minLogged times.
const (
	quotedLines = 3
	minLogged   = 3
)

// quoteLog adds the lines that come with each change in a loop, or that repeat while it runs. A controller logs under the name of
// the owner, whichever child it is working on. So lineage has the finding's object, followed by its owners.
func quoteLog(f *Finding, lineage []*history.Track) {
	type quote struct {
		*history.LogMessage
		pod string
		// turns is how many of the finding's latest changes it comes with.
		turns int
	}
	// grounds has the lines that the rule's own conclusion rests on. An error among them is shown as the failure, and not only here.
	grounds := lists.Filter(f.Quotes, func(m *history.LogMessage) bool { return !m.Failed && !m.Complains })
	var quotes []quote
	for _, track := range lineage {
		for _, message := range track.Log().Messages() {
			repeats := message.Tally.Count() >= minLogged || slices.Contains(grounds, message)
			if repeats && f.goesOnWith(message) && !message.Withheld {
				quotes = append(quotes, quote{message, track.Log().Pod, turnsWith(message, f.Evidence.Recent)})
			}
		}
	}
	hasError := func(q quote) bool { return q.Failed || q.Error != "" }
	// Prefer the lines that come with the changes, and among those the errors. Debug lines mostly list the steps that went well.
	slices.SortStableFunc(quotes, func(a, b quote) int {
		return cmp.Or(
			lists.FalseFirst(!slices.Contains(grounds, a.LogMessage), !slices.Contains(grounds, b.LogMessage)),
			lists.FalseFirst(a.turns == 0, b.turns == 0),
			lists.FalseFirst(!hasError(a), !hasError(b)),
			lists.FalseFirst(a.Debug, b.Debug),
		)
	})
	for _, q := range lists.Head(quotes, quotedLines) {
		f.Quotes = append(f.Quotes, q.LogMessage)
		f.Log = append(f.Log, report.LogLine{
			Message: shape.Excerpt(q.Message), Error: shape.Excerpt(q.Error), Count: q.Tally.Count(), Last: q.Last(), Pod: q.pod,
			Varies: q.Varies,
		})
	}
	// An error that is logged each time the condition fails says more than the condition does. Half of the flips are failures, so a
	// third of all flips is most of those.
	if len(quotes) > 0 && f.Flaps && quotes[0].Error != "" && 3*quotes[0].turns >= len(f.Evidence.Recent) {
		f.Fixes = []report.Fix{{Summary: fmt.Sprintf("The controller logs this error each time the condition fails: %s. "+
			"Fix the cause of that error. Or change the controller's code to wait for several such errors in a row before it changes "+
			"the condition.",
			plain.Join(": ", shortError(quotes[0].Message), shortError(quotes[0].Error)))}}
	}
}

// goesOnWith reports whether a message was still logged in the second half of a loop. Half is used so that a message whose
// pauses keep doubling, as under back-off, still counts. The loop ran from f.Since to f.Evidence.Until, and either may be unknown.
func (f *Finding) goesOnWith(message *history.LogMessage) bool {
	switch {
	case f.Since.IsZero():
		return true
	case f.Evidence.Until.IsZero():
		return !message.Last().Before(f.Since.Add(-time.Minute))
	}
	// The time of a change often has whole seconds.
	middle := f.Since.Add(f.Evidence.Until.Sub(f.Since)/2 - time.Second)
	return !message.Last().Before(middle)
}

// turnsWith counts the changes at whose time a message was logged.
func turnsWith(message *history.LogMessage, changes []report.Change) int {
	// The time of a change often has whole seconds.
	const near = 1500 * time.Millisecond
	return lists.Count(changes, func(change report.Change) bool {
		return slices.ContainsFunc(message.Recent, func(m history.Moment) bool { return m.At.Sub(change.Time).Abs() <= near })
	})
}
