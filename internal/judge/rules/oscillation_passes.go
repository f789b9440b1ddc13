package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
)

// Some controllers write their progress into status, such as Running and then Successful. That field goes back and forth in any loop,
// so it shows the reconciles and not their cause.

// explainByOtherWrite is for a field of status that goes back and forth without an error. It looks for another write in each round
// that sets a new value, and so can start the next round. It reports whether it found one, and has added the advice.
func explainByOtherWrite(f *Finding, steps []history.Step, perRound int) bool {
	rounds := len(steps) / perRound
	own := history.Seqs(steps)
	for _, other := range f.Track.Series() {
		during := lists.Filter(other.Steps, func(step history.Step) bool { return step.Seq > own[0] })
		isSeparate := !slices.ContainsFunc(during, func(step history.Step) bool { return slices.Contains(own, step.Seq) })
		// The data may begin or end in the middle of a round.
		isInEachRound := len(during) >= max(shape.Returns, rounds-1)
		if !isSeparate || !isInEachRound || history.Values(during) < len(during) {
			continue
		}
		f.say("%s reconciling %s, probably because a separate write gives %s a new value each time", f.keeps(), f.Object, other.Path)
		f.note("The changes above are to %s, and only show the reconciles.", f.Path)
		if writer := managerOf(lists.Last(during).Writer); writer != "" && !slices.Contains(f.Managers, writer) {
			f.note("The separate write comes under the name %q, which may be a client library inside the same controller.", writer)
		}
		f.advise("Search the controller's code for the place that sets %s. Change it to write only when something else has changed.",
			other.Path)
		return true
	}
	return false
}
