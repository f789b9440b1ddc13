package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// minFlips is three failures and three recoveries. A start-up and one update cause fewer.
const minFlips = 6

var conditionFlapping = &Rule{
	ID: "condition-flapping",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "A condition such as Ready keeps flipping.",
		Meaning: "The object looks fine most of the time, but fails and recovers again and again. " +
			"Often only its dependents raise warnings.",
		Detection: fmt.Sprintf("A condition changes %d or more times, beyond what edits, scaling and evictions explain. "+
			"Or two opposite Events are each counted %[1]d or more times, at %d or more a day.", minFlips, day/activity.SlowestFailure),
		Cure: "Go to the object that is named as the cause. Stop whatever changes together with the condition.",
	},
	Verdict:  "FLAPPING",
	Display:  report.Display{Layout: report.StateTimeline, Unit: "flip", InRounds: true},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Events, Children, Pods},
	Rank:     50,
	Object:   checkConditionFlapping,
}

// checkConditionFlapping reports each condition that was seen to flip. If there is none, it falls back on Events: first on a pair with
// opposite reasons, and then on repeated warnings.
func checkConditionFlapping(p *Pass, track *history.Track) {
	var first *Finding
	for _, field := range p.Classes.Fields(track) {
		// Signal has the changes of a field that have no known healthy reason. Sides has the writers that take turns on it, if any.
		flips := field.Signal
		if !field.Path.IsConditionStatus() || len(flips) < minFlips {
			continue
		}
		// Each edit of spec, and each pod that is evicted or deleted, explains two flips: a failure and a recovery.
		explained := ordinaryEdits(p, track, flips) + p.Classes.Disturbances(track, flips[0].At)
		// Some tools flip a condition by design, which IsProtocol knows.
		if len(flips)-2*explained >= minFlips && !tools.IsProtocol(track.Last(), field.Path, field.Sides) {
			first = cmp.Or(first, reportFlips(p, track, field))
		}
	}
	good, bad := oppositeEvents(track)
	switch {
	case first != nil && good != nil:
		first.showEvents(bad, good)
	case good != nil:
		reportOppositeEvents(p, track, good, bad)
	case first == nil:
		reportWaiting(p, track)
	}
}

// ordinaryEdits counts the changes that other writers made to spec during these flips. After each, a condition rightly fails and
// recovers once. It returns 0 if spec is itself in a loop, because those changes excuse nothing.
func ordinaryEdits(p *Pass, track *history.Track, flipped []history.Step) int {
	// The edit behind the first flip comes a few versions before it. Seq numbers the versions of an object.
	const lead = 4
	from, to := flipped[0].Seq-lead, lists.Last(flipped).Seq
	reporters, edits := history.Regulars(flipped), map[int32]bool{}
	for _, field := range p.Classes.Fields(track) {
		// A node's taints and its cordon follow its state, and do not cause it.
		if !field.Path.Under("spec") || track.Ref.Kind == "Node" {
			continue
		}
		isChurning := shape.IsEverNew(field.Signal) && history.RunOf(field.Steps).Period <= time.Minute
		if field.Sides != nil || field.Class == shape.Oscillation || isChurning {
			return 0
		}
		for _, step := range field.Steps {
			if step.Seq >= from && step.Seq <= to && !slices.ContainsFunc(reporters, step.Writer.Same) {
				edits[step.Seq] = true
			}
		}
	}
	return len(edits)
}

// reportFlapping starts a finding on a state that comes and goes.
func reportFlapping(p *Pass, track *history.Track, path fields.Path) *Finding {
	f := p.Report(track, report.Warning, path)
	f.Symptom, f.Flaps = true, true
	return f
}

// reportFlips reports a condition that was seen to flip. The advice goes by the best explanation: the pods of a workload, a field that
// changes along with the condition, a controller that flips it in each reconcile, or the error in the condition.
func reportFlips(p *Pass, track *history.Track, field *shape.ChangingField) *Finding {
	steps := field.Signal
	conditionType, _ := field.Path.Condition()
	f := reportFlapping(p, track, field.Path)
	f.blame(history.Regulars(steps)...)
	states := lists.Map(lists.Tail(steps, 2), stateOf)
	f.say("the %s condition of %s %s flipping between %s", conditionType, track.Ref, verbKeeps, strings.Join(states, " and "))
	const flipsPerRound = 2
	p.showSteps(f, field.Series, steps, flipsPerRound)
	f.Evidence.With = companions(p, track, steps)
	// A built-in workload's conditions only count its pods.
	if track.Last().RollsOut() {
		adviseOnWorkload(p, f)
		return f
	}
	failure := shape.FailureIn(track, field.Path, steps)
	// A field of status that changes in the same write is another result of the same pass, and not the reason for it.
	inputs := lists.Filter(f.Evidence.With, func(with report.Companion) bool { return !strings.HasPrefix(with.Path, ".status.") })
	isHot := f.Evidence.Period() <= flipsPerRound*activity.HotPace
	// One writer that flips the condition this fast, or together with other fields, does so in each reconcile.
	isEachPass := len(f.Managers) == 1 && (isHot || len(f.Evidence.With) > 0)
	switch {
	case len(inputs) > 0:
		f.advise("The condition flips together with %s. If that change is not needed, look for a setting of its writer that stops it. "+
			"Otherwise this needs a code change in %s: that field must not affect %s.",
			inputs[0].Path, f.who("the controller"), conditionType)
		if !shape.SoundsLikeFailure(failure.Reason, failure.Message) {
			f.quote(failure)
			return f
		}
	case isEachPass && !shape.SoundsLikeFailure(failure.Reason, failure.Message):
		filter := ""
		if isHot {
			f.note("Nothing outside status changes. Each flip is a write to status, and the next reconcile follows at once.")
			filter = filterOwnWrites(track.Last())
		}
		f.advise("This needs a code change in %s: it must not change %s when there is nothing to do.%s", f.who(""), conditionType, filter)
		f.quote(failure)
		return f
	// No error explains the flips. A reason alone is only a label.
	case failure.Message == "":
		f.note("Nothing outside status changes with the condition, and the condition has no message.")
		f.fix(p.suggestDescribe(fmt.Sprintf("The data does not show why %s flips the condition. "+
			"This command shows the object's Events.", f.who("the controller")), track.Ref))
		return f
	}
	p.showFailureOf(f, track, failure, fmt.Sprintf("The %s condition flips each time this error occurs.", conditionType))
	return f
}

// adviseOnWorkload quotes the failure of one of a workload's pods, or else suggests watching them.
func adviseOnWorkload(p *Pass, f *Finding) {
	for _, pod := range slices.Backward(p.Pods(f.Track)) {
		if failure := shape.PodFailure(pod); failure.Reason != "" {
			failure.Source = pod.Ref.String()
			p.showFailureOf(f, pod, failure, "The workload's condition only reflects the state of its pods.")
			return
		}
	}
	f.fix(p.suggestWatch("The pods keep becoming unready, and the data does not show why. Run this command to watch them until one fails.",
		f.Object, 0))
}

func stateOf(step history.Step) string {
	state := cmp.Or(value.Text(step.To), "absent")
	if step.Reason != "" {
		state += " (" + step.Reason + ")"
	}
	return state
}

// companions returns the fields that change in most flips to one of the states.
func companions(p *Pass, track *history.Track, flipped []history.Step) (with []report.Companion) {
	for _, field := range p.Classes.Fields(track) {
		if _, condition := field.Path.Condition(); condition != nil || field.EchoesGeneration() {
			continue
		}
		changed, best := history.Seqs(field.Signal), report.Companion{}
		for _, state := range lists.Tail(flipped, 2) {
			// Sum is a hash of the new value, so these are the flips into this state.
			entries := lists.Filter(flipped, func(s history.Step) bool { return s.Sum == state.Sum })
			times := lists.Count(entries, func(s history.Step) bool { return slices.Contains(changed, s.Seq) })
			if times > best.Times {
				best = report.Companion{Path: field.Path.String(), Times: times, Of: len(entries)}
			}
		}
		if 2*best.Times > best.Of {
			with = append(with, best)
		}
	}
	slices.SortStableFunc(with, func(a, b report.Companion) int { return cmp.Compare(b.Times, a.Times) })
	return lists.Head(with, 1+furtherPaths)
}

// oppositeEvents finds the pair of opposite reasons with the most rounds, or returns nil.
func oppositeEvents(track *history.Track) (good, bad *history.EventSummary) {
	frequent := lists.Filter(track.Reasons(), func(r *history.EventSummary) bool {
		return r.Count >= minFlips && r.Run(r.Count).Period <= activity.SlowestFailure
	})
	mostRounds := 0
	for _, a := range frequent {
		for _, b := range frequent {
			// A run of failures and then a run of successes is a recovery.
			interleaved := !a.First.After(b.Last) && !b.First.After(a.Last)
			rounds := min(a.Count, b.Count)
			if interleaved && rounds > mostRounds && shape.AreOpposite(track, a, b) {
				good, bad, mostRounds = a, b, rounds
			}
		}
	}
	return good, bad
}

func reportOppositeEvents(p *Pass, track *history.Track, good, bad *history.EventSummary) {
	// One round needs both Events, so the rarer one gives the pace.
	rarer := good
	if bad.Count < good.Count {
		rarer = bad
	}
	f := reportFromEvents(p, track, rarer, bad, good)
	f.say("%s %s flipping between %s and %s", track.Ref, verbKeeps, good.Name, bad.Name)
	if now, known := shape.ConditionWith(track, good); known {
		f.note("The %s condition is %s right now, but it is not stable.", now.Type, now.Status)
	}
}

// reportWaiting reports the repeated warnings of an object that has no loop of its own.
// The engine keeps such a finding only if the warning names an object that does have one.
func reportWaiting(p *Pass, track *history.Track) {
	for _, reason := range track.Reasons() {
		if reason.Warning && reason.Count >= minFlips && reason.Message != "" {
			f := reportFromEvents(p, track, reason, reason)
			f.Awaits, f.awaitedReason = reason.Message, reason.Name
		}
	}
}

// reportFromEvents starts a finding that is based on Events. Its pace is that of pacer.
func reportFromEvents(p *Pass, track *history.Track, pacer *history.EventSummary, shown ...*history.EventSummary) *Finding {
	var path fields.Path
	for _, reason := range shown {
		if condition, known := shape.ConditionWith(track, reason); known {
			path = fields.OfCondition(condition.Type)
		}
	}
	f := reportFlapping(p, track, path)
	f.Certainty = report.Inferred
	if path != nil {
		f.blameOwners(track.Last().ManagedFields)
	}
	f.showEvents(shown...)
	pace := pacer.Run(pacer.Count)
	p.showPace(f, pace)
	if slices.ContainsFunc(shown, func(e *history.EventSummary) bool { return shape.SoundsLikeFailure(e.Message) }) {
		f.fix(report.Fix{Summary: "Start with the error in the Events above. It comes back in each round.", Investigates: true})
	}
	f.fix(p.suggestWatch("Events do not show which field changes, or who changes it. This command watches long enough to see that.",
		track.Ref, pace.Period))
	return f
}
