package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// flips is three drops and three recoveries; starting up and one update make fewer.
const flips = 6

var conditionFlappingRule = Rule{
	ID: conditionFlapping, Group: LoopRules, Severity: "warning", check: checkConditionFlapping,
	Summary: "A condition such as Ready keeps flipping.",
	Meaning: "The object looks fine at most moments, but drops and recovers again and again. Its dependents often raise all the warnings, " +
		"while the cause raises none.",
	Detection: fmt.Sprintf("In history: a condition's status changes %d or more times, beyond the two that each ordinary edit or scaling of the object "+
		"explains. It names the fields that change along with it, and never relies on lastTransitionTime. In Events: two opposite reasons, each "+
		"counted %d or more times, at %d or more a day. Opposites are X and NotX, a known pair, or the reasons of the object's own conditions.",
		flips, flips, flips),
	Cure: "Go to the object that is named as the cause, and leave its dependents alone. There, stop whatever changes along with the condition.",
}

func checkConditionFlapping(w *world, track *history.Track) (found []*finding) {
	for _, series := range track.Series() {
		if !series.Path.IsConditionStatus() {
			continue
		}
		steps := w.signal(track, series)
		if len(steps)-2*w.ordinaryEdits(track, steps) >= flips {
			found = append(found, w.flappingCondition(track, series, steps))
		}
	}
	fromEvents := w.flappingEvents(track)
	switch {
	case fromEvents == nil:
		return found
	case len(found) == 0:
		return []*finding{fromEvents}
	}
	found[0].Evidence.Events = fromEvents.Evidence.Events
	return found
}

// ordinaryEdits counts the changes to spec, by others and in no loop, during these flips.
// A condition rightly drops and recovers after each.
func (w *world) ordinaryEdits(track *history.Track, flipped []history.Step) int {
	if len(flipped) < flips {
		return 0
	}
	reporters, edits := regulars(flipped), map[int32]bool{}
	for _, series := range track.Series() {
		if !series.Path.Under("spec") {
			continue
		}
		if fightSides(series) != nil || w.oscillation(track, series) != nil || isEverNew(w.signal(track, series)) && paceOf(series.Steps, 1).period <= bumpPeriod {
			return 0
		}
		for _, step := range series.Steps {
			own := step.Writer != nil && slices.ContainsFunc(reporters, func(r *history.Writer) bool { return sameWriter(r, step.Writer) })
			// The edit behind the first flip comes a few versions before it.
			const lead = 4
			if !own && step.Seq >= flipped[0].Seq-lead && step.Seq <= flipped[len(flipped)-1].Seq {
				edits[step.Seq] = true
			}
		}
	}
	return len(edits)
}

func (w *world) flappingCondition(track *history.Track, series *history.Series, steps []history.Step) *finding {
	conditionType, _ := series.Path.Condition()
	f := findingOn(track, conditionFlapping, report.Warning, series.Path)
	f.blame(regulars(steps)...)
	var states []string
	for _, step := range steps[len(steps)-2:] {
		state := cmp.Or(value.Text(step.To), "absent")
		if step.Reason != "" {
			state += " (" + step.Reason + ")"
		}
		states = append(states, state)
	}
	f.Message = fmt.Sprintf("%s of %s keeps flipping between %s", conditionType, track.Ref, strings.Join(states, " and "))
	w.showSteps(f, series, steps, 2)
	if f.Evidence.With = w.companions(track, steps); len(f.Evidence.With) > 0 {
		f.advise(fmt.Sprintf("It flips together with %s. Stop that change, if a setting allows; else tell the authors of %s that it should not affect %s.",
			f.Evidence.With[0].Path, f.who("the controller"), conditionType))
	} else {
		f.advise(fmt.Sprintf("Nothing else in the object changes with it, so the cause lies outside: read the condition's message, and the log of %s at these times.",
			f.who("the controller")))
	}
	return f
}

// companions returns the fields that change in most flips to one of the states.
func (w *world) companions(track *history.Track, flipped []history.Step) (with []report.Companion) {
	for _, series := range track.Series() {
		if _, condition := series.Path.Condition(); condition != nil || isEcho(series) {
			continue
		}
		changed, best := writesOf(w.signal(track, series)), report.Companion{}
		for _, state := range flipped[len(flipped)-2:] {
			entries := filter(flipped, func(s history.Step) bool { return s.Sum == state.Sum })
			if times := countFunc(entries, func(s history.Step) bool { return slices.Contains(changed, s.Seq) }); times > best.Times {
				best = report.Companion{Path: series.Path.String(), Times: times, Of: len(entries)}
			}
		}
		if 2*best.Times > best.Of {
			with = append(with, best)
		}
	}
	slices.SortStableFunc(with, func(a, b report.Companion) int { return cmp.Compare(b.Times, a.Times) })
	return with[:min(len(with), 4)]
}
