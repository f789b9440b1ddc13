package rules

import (
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// minRaises is how often in a row a replica count must rise to count as running away.
const minRaises = 3

// checkRunawayCount reports a controller that keeps raising the replicas of its child, far beyond any number in the owner's spec.
// Such a controller mostly computes the next count from the last one.
func checkRunawayCount(p *Pass, track *history.Track) {
	series, owner := track.Field(fields.Of("spec", "replicas")), p.Owner(track)
	if series == nil || len(series.Steps) < minRaises || owner == nil || !IsCustom(owner) || !owner.Exists() {
		return
	}
	writer := lists.Last(series.Steps).Writer
	// An autoscaler follows the load, which the data does not show.
	if !writer.IsNamed() || writer.Scales() || !p.builds(writer.Manager, track) || len(p.Claimants(track)) > 0 {
		return
	}
	isRaise := func(step history.Step) bool { return writer.Same(step.Writer) && increaseOf(step) > 0 }
	asked, reached := excuse.AsksForAmount(owner.Last()), countIn(lists.Last(series.Steps).To)
	// An owner that states only 1, or nothing, may leave the count to its controller. A rollout may need twice the stated count.
	isBeyondSpec := asked > 1 && reached > 2*asked && len(owner.GenerationRises()) <= 1
	// The controller may be on its way to a product of two counts, such as shards and replicas. It then takes steps of one size.
	speedsUp := increaseOf(lists.Last(series.Steps)) > 2*increaseOf(series.Steps[0])
	if !lists.All(series.Steps, isRaise) || !isBeyondSpec || (!speedsUp && reached <= asked*asked) {
		return
	}
	f := p.Report(track, report.Warning, series.Path)
	f.NeverConverges, f.Certainty = true, report.Inferred
	f.Display.Unit = "increase"
	f.blame(writer)
	f.say("%s raising %s, which has reached %d", f.keeps(), f.Path, reached)
	const stepsPerRound = 1
	p.showSteps(f, series, series.Steps, stepsPerRound)
	f.note("The largest count in the spec of %s is %d, and no autoscaler targets this object.", owner.Ref, asked)
	f.advise("If this many replicas are not wanted, scale the controller to zero now, which ends the growth. " +
		"It then does none of its other work either.")
	f.advise("This needs a code change in %s: it must compute the count from the spec of %s, and not from a count that it observes.",
		f.who(""), owner.Ref)
}

func increaseOf(step history.Step) int { return countIn(step.To) - countIn(step.From) }

// countIn reads a JSON number. An absent one is 0.
func countIn(text string) int {
	count, _ := strconv.Atoi(text)
	return count
}
