package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// These replace the rule's rank in some findings. Of two findings, the one with the lower rank is the likelier cause.
const (
	// statusOscillationRank comes after a flapping condition, which says more than a reason or a counter that changes with it.
	statusOscillationRank = 55
	// afterChurnRank lets a field that keeps getting new values come first.
	afterChurnRank = 61
)

var valueOscillation = &Rule{
	ID: "value-oscillation",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "One writer, or an unknown one, keeps returning to the same values.",
		Meaning:  "Usual causes are a list in random order, a controller that fails and starts over, or a second writer that only removes.",
		Detection: fmt.Sprintf("A field returns to the same value %d or more times, or the same items are reordered %d or more times.",
			shape.Returns, shape.Reorders),
		Cure: "Sort the list in the writer's code, or fix the quoted error. An audit log names who removes a field.",
	},
	Verdict:  "LOOP",
	Display:  report.Display{InRounds: true},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Children, Autoscalers},
	Rank:     30,
	Object:   checkOscillation,
}

func checkOscillation(p *Pass, track *history.Track) {
	for _, field := range p.Classes.Of(shape.Oscillation, track) {
		reportOscillation(p, track, field)
	}
}

func reportOscillation(p *Pass, track *history.Track, field *shape.ChangingField) {
	f := p.Report(track, report.Warning, field.Path)
	f.Oscillates = true
	if field.Path.Under("status") {
		f.Rank = statusOscillationRank
		// A reason or a message only explains a phase, so the phase comes first.
		if plain.EndsInWord(field.Path.Last().Name, "reason", "message") {
			f.Rank++
		}
	}
	// Loop has the changes that make up the oscillation. A round of it usually takes two: there and back.
	steps, perRound := field.Loop, 2
	f.blame(history.Regulars(steps)...)
	switch {
	case shape.IsShuffle(steps):
		// The loop pauses whenever an order repeats by chance, so a pause does not mean that it has settled.
		perRound, f.NeverConverges = 1, true
		explainShuffle(f)
		f.IsShuffle = true
		if isOutpaced(p, track, field) {
			// The other field is the cause, but the advice to sort the list still applies.
			f.Rank, f.KeepsFixes = afterChurnRank, true
		}
	case isRemovedByUnknown(steps):
		f.say("%s", explainRemoval(p, f))
	case len(f.Managers) == 0:
		f.say("%s %s returning to the same values, and the data names no writer", f.Path, verbKeeps)
		f.fix(p.suggestWatch("Run this command to see who writes the field. It watches the object with its managedFields.",
			track.Ref, 2*history.RunOf(steps).Period))
		showFailingState(f, steps)
	case field.Path.Last().Name == "lastTransitionTime" && len(f.Managers) == 1:
		// A controller that sets the time in each pass also writes old times back, from a cache that lags behind.
		f.say("%s changing %s", f.keeps(), f.Path)
		adviseOnChurn(f, track.Last(), lists.Last(steps))
	case isMarker(steps):
		f.say("%s setting %s and removing it again", f.keeps(), f.Path)
		f.note("The audit log shows that one pod makes both writes.")
		f.advise("%s", adviceOnMarker(f.who(""), f.Field))
		showFailingState(f, steps)
	default:
		values := distinctValues(steps)
		// A round has one step for each value. An oscillation has at least shape.Returns rounds, which bounds their length.
		perRound = max(perRound, min(len(values), len(steps)/shape.Returns))
		how := "back and forth"
		if len(values) > 2 {
			how = "in a cycle"
			if !isInFixedOrder(steps) {
				how = fmt.Sprintf("among the same %d values", len(values))
			}
		}
		f.say("%s changing %s %s", f.keeps(), f.Path, how)
		isExplained := showFailingState(f, steps) || (f.Field.Under("status") && explainByOtherWrite(f, steps, perRound))
		if !isExplained {
			p.adviseOnOneWriter(f, steps, values)
			// Two copies of a program may be writing under one name.
			f.mayBeTwoWriters = true
		}
	}
	run := p.showSteps(f, field.Series, steps, perRound)
	f.noteCeiling(p, field.Excuses.Exceeded)
	// A harmless name counts only if one writer makes all the changes.
	if len(history.Regulars(steps)) <= 1 && !isRemovedByUnknown(steps) {
		p.lowerByName(f, run, excuse.SuggestedByField(field.Path))
	}
}

// isInFixedOrder reports whether each value is always followed by the same one.
func isInFixedOrder(steps []history.Step) bool {
	next := map[uint64]uint64{}
	for i, step := range steps[1:] {
		if earlier, isSeen := next[steps[i].Sum]; isSeen && earlier != step.Sum {
			return false
		}
		next[steps[i].Sum] = step.Sum
	}
	return true
}

// isOutpaced reports whether another field of status gets a new value in clearly more writes than a list in status is reordered.
// The loop then goes on when the order stays the same, so that other field keeps it going.
func isOutpaced(p *Pass, track *history.Track, shuffled *shape.ChangingField) bool {
	return shuffled.Path.Under("status") && slices.ContainsFunc(p.Classes.Of(shape.Churn, track), func(other *shape.ChangingField) bool {
		return other.Path.Under("status") && activity.IsClearlyMore(other.Total, shuffled.Total)
	})
}

// explainShuffle sets the message and the fix for a list whose items keep being reordered.
func explainShuffle(f *Finding) {
	owners, _ := fields.Owners(f.Track.Last().ManagedFields, f.Field)
	if len(f.Managers) == 0 && len(owners) == 1 {
		owner := owners[0].Manager
		f.note("Kubernetes does not record who reorders a list. The likely writer is %s, because it is the only owner of the list.", owner)
		// Another program that updates the object could do it too.
		if len(possibleRemovers(f.Track, f.Field, []string{owner})) == 0 && tools.ManagerOf(owner, "").Role == tools.Controller {
			f.Certainty = report.Inferred
			f.blameEntries(owners)
		}
	}
	f.say("%s reordering %s", f.keeps(), f.Path)
	f.advise("This needs a code change in %s: it must sort the items before it writes them. "+
		"Only their order changes, probably because they come from a map, which has no fixed order.", f.codeToChange())
}

// isMarker reports whether one process keeps setting a field to one value and removing it, as it does to mark work in progress.
func isMarker(steps []history.Step) bool {
	isRemoval := func(step history.Step) bool { return step.To == "" }
	return len(distinctValues(steps)) == 2 && slices.ContainsFunc(steps, isRemoval) && len(auditedSenders(steps)) == 1
}

// auditedSenders returns the pods that have made some changes, or nil if the audit log does not name one for each change.
func auditedSenders(steps []history.Step) (pods []string) {
	for _, step := range steps {
		if step.Pod == (unique.Handle[string]{}) {
			return nil
		}
		pods = lists.AppendNew(pods, step.Pod.Value())
	}
	return pods
}

// adviceOnMarker is for one program that sets a field and removes it again. Only some parts of an object are used to mark progress.
func adviceOnMarker(writer string, path fields.Path) string {
	if !path.Under("status") && !path.Under("metadata", "annotations") && !path.Under("metadata", "labels") {
		return fmt.Sprintf("Two parts of %s probably disagree on whether this field belongs on the object. "+
			"Find the code that sets it and the code that removes it, and stop one of them.", writer)
	}
	return fmt.Sprintf("%s probably sets this field while it works on a step. Read its log to see why that step never finishes. "+
		"Each of these writes can make it retry at once. To prevent that, its code must ignore an update in which only this field "+
		"changes, or must leave the field set until the work is done.", writer)
}

// isRemovedByUnknown reports whether an unknown writer removes the field, or removes items from it.
func isRemovedByUnknown(steps []history.Step) bool {
	return slices.ContainsFunc(steps, func(step history.Step) bool { return step.Removes() && step.Writer == nil })
}

func distinctValues(steps []history.Step) []string {
	return lists.Map(lists.GroupBy(steps, func(step history.Step) uint64 { return step.Sum }), func(same []history.Step) string {
		return cmp.Or(value.Text(lists.Last(same).To), "(unset)")
	})
}

func (p *Pass) adviseOnOneWriter(f *Finding, steps []history.Step, values []string) {
	// Without quotes, a reader cannot see where a value of several words ends.
	if slices.ContainsFunc(values, func(text string) bool { return strings.Contains(text, " ") }) {
		values = lists.Map(values, strconv.Quote)
	}
	between := plain.List(values, 3)
	if len(between) > 80 {
		between = "these values"
	}
	advice := fmt.Sprintf("Find out why %s switches between %s. The data does not show it.", f.who(""), between)
	if !p.ForTest {
		advice += " " + p.clientsBehind(f.Track, steps)
	}
	f.advise("%s", advice)
}

// clientsBehind says what is known of the clients that write under one manager's name.
func (p *Pass) clientsBehind(track *history.Track, steps []history.Step) string {
	wasAudited := track.WasAudited()
	if !wasAudited {
		return "Two programs or two copies may be writing under that one name, each with its own value. " +
			"If you cannot tell, save the API server's audit log, and run: kubectl driftcheck flapping --from FILE"
	}
	if pods := auditedSenders(steps); len(pods) == 1 {
		return "The audit log shows that one pod makes all these writes, so no second program is involved."
	}
	var users []string
	for _, step := range steps {
		if step.Writer != nil && step.Writer.User != "" {
			users = lists.AppendNew(users, step.Writer.User)
		}
	}
	if len(users) == 0 {
		return remedy.FindInAuditLog(wasAudited, p.Platform)
	}
	return fmt.Sprintf("The audit log shows that the writes come from %s. Several replicas or programs can share one user.",
		plain.List(users, 3))
}

// showFailingState quotes the error behind a field of status, if there is one. It reports whether the finding now has an error.
func showFailingState(f *Finding, steps []history.Step) bool {
	if f.Field.Under("status") {
		failure := shape.FailureIn(f.Track, f.Field, steps)
		then := "The controller starts over after each failure, so the loop ends when the error does."
		if lists.All(distinctValues(steps), func(text string) bool { return shape.SoundsLikeFailure(text) }) {
			then = "Then fix the other errors that the controller reports in turn. " +
				"To keep the loop from coming back, its code must report all errors at once, or always the same one first."
		}
		f.showFailure(failure, then)
	}
	return f.Evidence.Failure != nil
}
