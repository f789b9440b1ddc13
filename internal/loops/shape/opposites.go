package shape

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// opposites are the pairs of Event reasons that are opposite although their names do not show it. Started and BackOff are left
// out, because kubectl already shows a crash loop.
var opposites = [][2]string{
	{"UpToDate", "Updating"},
	{"UpToDate", "UpdateFailed"},
	{"UpToDate", "DependencyNotReady"},
	{"NodeHasNoDiskPressure", "NodeHasDiskPressure"},
	{"NodeHasSufficientMemory", "NodeHasInsufficientMemory"},
	{"NodeHasSufficientPID", "NodeHasInsufficientPID"},
	{"Healthy", "Degraded"},
}

var successWords = []string{"success", "successful", "succeeded", "ready", "synced", "available", "reconciled"}

// AreOpposite reports whether two reasons of an object's Events are the two sides of one state.
func AreOpposite(track *history.Track, good, bad *history.EventSummary) bool {
	if good == bad {
		return false
	}
	negated := strings.Replace(bad.Name, "Not", "", 1) == good.Name || strings.EqualFold(bad.Name, "Un"+good.Name)
	if negated || slices.Contains(opposites, [2]string{good.Name, bad.Name}) {
		return true
	}
	// Otherwise go by the object's present conditions that have these reasons.
	goodCondition, knowsGood := ConditionWith(track, good)
	badCondition, knowsBad := ConditionWith(track, bad)
	if knowsGood && knowsBad {
		return goodCondition.Status != badCondition.Status
	}
	// A condition shows only its present reason, so usually just one of the two is found. The Events must then be a Normal one and a
	// Warning, and the condition must agree with its side. This guess is made only for custom types.
	if good.Warning || !bad.Warning || object.IsBuiltIn(track.Ref.Group()) {
		return false
	}
	return goodCondition.Status == "True" || (badCondition.Status == "False" && plain.HasWord(good.Name, successWords...))
}

// ConditionWith returns the object's present condition that has the same reason as some Events.
func ConditionWith(track *history.Track, reason *history.EventSummary) (object.Condition, bool) {
	for _, condition := range track.Last().Conditions() {
		if condition.Reason == reason.Name {
			return condition, true
		}
	}
	return object.Condition{}, false
}
