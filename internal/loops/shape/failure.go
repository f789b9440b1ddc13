package shape

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// Failure is an error as the object, its status or its Events report it. The zero value means that the data has none.
type Failure struct{ Reason, Message, Source string }

var (
	// goodWhenFalse are the words of conditions that report trouble by being True.
	goodWhenFalse = []string{"degraded", "failed", "failure", "failing", "error", "stalled", "pressure", "unavailable", "unhealthy",
		"invalid", "problem", "deadlock"}
	// onlyBusy are the words of conditions that mean no trouble, whether they are True or False.
	onlyBusy = []string{"reconciling", "issuing", "suspended", "paused", "deleting", "updating", "upgrading", "limited"}

	failureWords = regexp.MustCompile(`(?i)\b(?:fail\w*|err|errors?|errored|cannot|can't|could not|couldn't|unable|invalid|denied|` +
		`forbidden|refused|rejected|not found|already exists|timed out|timeout|exceeded|degraded|unhealthy|crash\w*|panic|must|` +
		`does not (?:exist|match)|mismatch\w*)\b`)
)

// SoundsLikeFailure reports whether any of the texts has a word such as "failed" or "denied", also inside a CamelCase reason.
func SoundsLikeFailure(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		return failureWords.MatchString(text) || failureWords.MatchString(strings.Join(plain.Words(text), " "))
	})
}

// SoundsLikeSuccess reports whether an Event's reason says that something worked. The word "date" is there for UpToDate.
func SoundsLikeSuccess(reason string) bool {
	return !plain.HasWord(reason, "not", "no") && plain.HasWord(reason, "success", "successful", "successfully", "succeeded", "ready",
		"synced", "available", "reconciled", "created", "updated", "issued", "completed", "ensured", "provisioned", "valid", "date")
}

// IsBad reports whether a condition of this type and status stands for trouble.
func IsBad(conditionType, status string) bool {
	switch {
	case plain.HasWord(conditionType, onlyBusy...):
		return false
	case plain.HasWord(conditionType, goodWhenFalse...):
		return status == "True"
	}
	return status == "False" || status == "Unknown"
}

// FailureIn returns the latest failing state that a field went through. If there is none, it returns the object's current failure.
func FailureIn(track *history.Track, path fields.Path, steps []history.Step) Failure {
	if track.Ref.Kind == "Pod" {
		if failure := PodFailure(track); failure != (Failure{}) {
			return failure
		}
	}
	conditionType, _ := path.Condition()
	// The name of a condition does not always show which status is the bad one. A reason that tells of a failure does.
	hasFailingReason := func(step history.Step) bool { return SoundsLikeFailure(step.Reason) }
	goesByReason := slices.ContainsFunc(steps, hasFailingReason) && !slices.Contains(summaries, conditionType)
	for _, step := range slices.Backward(steps) {
		state := value.Text(step.To)
		var fails bool
		switch {
		case !path.IsConditionStatus():
			fails = SoundsLikeFailure(state, step.Reason, step.Message)
		case goesByReason:
			fails = hasFailingReason(step)
		default:
			fails = IsBad(conditionType, state)
		}
		if fails && (step.Message != "" || (goesByReason && path.IsConditionStatus())) {
			return Failure{Reason: step.Reason, Message: step.Message}
		}
		// The field may be the message itself.
		if fails && strings.Contains(state, " ") && value.IsString(step.To) && !step.Abridged {
			return Failure{Message: state}
		}
	}
	return FailureOf(track)
}

// FailureOf returns the error that an object's status or its Warning Events hold now.
func FailureOf(track *history.Track) Failure {
	for _, c := range track.Last().Conditions() {
		if IsBad(c.Type, c.Status) && c.Message != "" && SoundsLikeFailure(c.Reason, c.Message) {
			return Failure{Reason: c.Reason, Message: c.Message}
		}
	}
	if ending := track.Last().Ending(); ending.Failed && ending.Message != "" {
		return Failure{Reason: ending.Reason, Message: ending.Message}
	}
	// One warning long ago explains no loop.
	if warning := LatestWarning(track); warning != nil && warning.Count > 2 {
		return FailureFrom(warning)
	}
	return Failure{}
}

// FailureFrom returns the failure that the Events of one reason report.
func FailureFrom(reason *history.EventSummary) Failure {
	return Failure{reason.Name, reason.Message, reason.Source}
}

// LatestWarning returns the object's newest Warning Events, or nil.
func LatestWarning(track *history.Track) (latest *history.EventSummary) {
	for _, reason := range track.Reasons() {
		if reason.Warning && (latest == nil || reason.Last.After(latest.Last)) {
			latest = reason
		}
	}
	return latest
}

// PodFailure returns why a pod does not run or is not ready: from its containers, its scheduling or the kubelet's Events.
func PodFailure(pod *history.Track) Failure {
	probe := pod.Reason("Unhealthy")
	if pod.WasRead() {
		if trouble, found := pod.Last().ContainerTrouble(); found {
			failure := Failure{Reason: trouble.Reason, Message: trouble.Message}
			if wasInBackOff(pod) {
				failure.Reason = "CrashLoopBackOff"
			}
			// A failed probe is why the container was stopped, and a failed pull why it waits.
			cause := cmp.Or(probe, pod.Reason("Failed"))
			// Add the Event's message only if it says something new.
			if cause != nil && !strings.HasSuffix(cause.Message, failure.Reason) && !strings.Contains(failure.Message, cause.Message) {
				failure.Message += "; " + cause.Message
			}
			return failure
		}
	}
	for _, c := range pod.Last().Conditions() {
		if c.Type == "PodScheduled" && c.Status == "False" {
			return Failure{Reason: c.Reason, Message: c.Message}
		}
	}
	if warning := cmp.Or(evictionOf(pod), probe, LatestWarning(pod)); warning != nil {
		return FailureFrom(warning)
	}
	ending := pod.Last().Ending()
	return Failure{Reason: ending.Reason, Message: ending.Message}
}

// wasInBackOff reports whether a pod's Events or its history show a crash loop. Its container may be running at this moment.
func wasInBackOff(pod *history.Track) bool {
	if backOff := pod.Reason("BackOff"); backOff != nil && strings.Contains(backOff.Message, "restarting") {
		return true
	}
	return slices.ContainsFunc(pod.Series(), func(series *history.Series) bool {
		return slices.ContainsFunc(series.Steps, func(step history.Step) bool { return step.To == `"CrashLoopBackOff"` })
	})
}
