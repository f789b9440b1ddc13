package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// minSiblings is how many children must have the same change undone. With fewer, it can be chance.
const minSiblings = 3

// turn is a value that one writer set, and that another soon put back.
type turn struct {
	child     *history.Track
	path      fields.Path
	set, undo history.Step
}

// checkSiblingFight finds a fight that each child of a flapping owner goes through only once, so that no one child shows it.
func checkSiblingFight(p *Pass, owner *history.Track) {
	// Signal has the changes of a field for which no healthy reason is known.
	flaps := func(field *shape.ChangingField) bool {
		return field.Path.IsConditionStatus() && len(field.Signal) >= minFlips
	}
	if !slices.ContainsFunc(p.Classes.Fields(owner), flaps) {
		return
	}
	var turns []turn
	for _, child := range p.Descendants(owner) {
		turns = append(turns, turnsOn(p, child)...)
	}
	sameFight := func(t turn) string {
		return fmt.Sprint(t.child.Ref.Kind, t.path, t.set.Writer.Manager, t.undo.Writer.Manager)
	}
	for _, alike := range lists.GroupBy(turns, sameFight) {
		children := lists.Runs(alike, func(t turn) *history.Track { return t.child })
		lastChild := lists.Last(alike).child
		isReported := slices.ContainsFunc(p.findings, func(f *Finding) bool { return f.Track == lastChild })
		if len(children) >= minSiblings && !isReported {
			reportSiblingFight(p, alike, len(children))
		}
	}
}

// turnsOn returns the values that one writer set on a child, and another put back within a minute. It skips fields whose changes have a
// known shape of a loop, because those are reported by themselves.
func turnsOn(p *Pass, child *history.Track) (turns []turn) {
	const soon = time.Minute
	for _, field := range p.Classes.Fields(child) {
		if field.Class != shape.Shapeless || len(field.Signal) < 2 {
			continue
		}
		for i, undo := range field.Signal[1:] {
			set := field.Signal[i]
			areNamed := set.Writer.IsNamed() && undo.Writer.IsNamed() && !set.Inferred && !undo.Inferred
			if !areNamed || set.Writer.Manager == undo.Writer.Manager || tools.IsBuiltInController(set.Writer.Manager) {
				continue
			}
			if set.To != "" && set.From != "" && undo.To == set.From && undo.At.Sub(set.At) <= soon {
				turns = append(turns, turn{child, field.Path, set, undo})
			}
		}
	}
	return turns
}

// reportSiblingFight makes one finding for all the children, and puts it on the child of the last turn.
func reportSiblingFight(p *Pass, turns []turn, children int) {
	latest := lists.Last(turns)
	f := p.Report(latest.child, report.Warning, latest.path)
	// The fight is a cause, and not a reaction to something else. That cause remains when the writes pause.
	f.Fight, f.Symptom, f.NeverConverges = true, false, true
	f.blame(latest.set.Writer, latest.undo.Writer)
	setter, undoer := latest.set.Writer.Manager, latest.undo.Writer.Manager
	f.say("%s and %s both write %s, on %s", setter, undoer, f.Path, plain.Count(children, f.Object.Kind))
	f.note("On each of them, %s sets %s, and %s puts %s back. Together those changes make the owners flap.",
		setter, shortText(latest.set.To), undoer, shortText(latest.undo.To))
	var steps []history.Step
	for _, each := range turns {
		steps = append(steps, each.set, each.undo)
	}
	slices.SortStableFunc(steps, func(a, b history.Step) int { return a.At.Compare(b.At) })
	f.Evidence.Changes = len(steps)
	const stepsPerRound = 2
	p.showRounds(f, history.RunOf(steps), stepsPerRound)
	f.showRecent(steps)
	if tools.IsBuiltInController(undoer) {
		f.advise("Stop %s from writing this field. Kubernetes manages it, through %s.", setter, undoer)
	} else {
		f.advise("Let only one of %s and %s write this field.", setter, undoer)
	}
}
