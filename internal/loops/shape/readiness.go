package shape

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// Unready is what an object's own status says is wrong with it.
type Unready struct {
	Path fields.Path
	// State reads "Ready=False" or "Pending".
	State   string
	Since   time.Time
	Failure Failure
	// MayBeByDesign marks a state in which some objects rightly stay, and for which this one gives no error.
	MayBeByDesign bool
}

var (
	// summaries are the conditions that sum an object up. Many others are False in a healthy object.
	summaries = []string{
		"Ready", "Available", "Synced", "Reconciled", "Healthy", "Established", "Accepted", "Programmed", "Responsive", "ScalingActive",
	}
	// restingWords are in the reason of an object that was told to stand still, or has done its work.
	restingWords = []string{
		"suspended", "paused", "stopped", "disabled", "hibernated", "hibernating", "inactive", "idle", "halted", "completed", "deleting",
	}
	waitingPhases = []string{"pending", "provisioning", "creating", "initializing", "waiting", "progressing", "reconciling", "updating"}
)

// UnreadyOf returns what is wrong with an object that still exists, going by its status.
func UnreadyOf(track *history.Track) (Unready, bool) {
	o := track.Last()
	switch {
	case o.Is("", "Pod"):
		return unreadyPod(track)
	case o.Is("", "PersistentVolumeClaim"):
		// Without a warning, it waits for its first pod.
		if warning := LatestWarning(track); warning != nil && o.Get("status.phase").Str == "Pending" {
			return Unready{Path: fields.Of("status", "phase"), State: "Pending", Since: o.Created, Failure: FailureFrom(warning)}, true
		}
		return Unready{}, false
	// Finished work, disruption budgets, Jobs and CronJobs are not expected to be ready.
	case hasEnded(o), o.Group() == "policy", o.Group() == "batch":
		return Unready{}, false
	}
	if unready, found := unreadyByCondition(o); found || object.IsBuiltIn(o.Group()) {
		return unready, found
	}
	return unreadyByPhase(track)
}

// hasEnded reports whether the object is a task that has finished, with or without success. Such an object is not expected to be ready.
func hasEnded(o *object.Object) bool {
	isEndTime := func(m value.Member) bool {
		return value.IsTime(m.JSON) && plain.HasWord(m.Name, "completion", "completed", "finished", "end") && !plain.HasWord(m.Name, "last")
	}
	return o.Ending().Completed || slices.ContainsFunc(value.Members(o.Get("status").Raw), isEndTime)
}

// unreadyByCondition looks for a bad condition that matters: a summary such as Ready, a true one such as Degraded or, on a custom
// resource with no true summary, any that sounds like an error. An object that is at rest on purpose is not unready.
func unreadyByCondition(o *object.Object) (Unready, bool) {
	conditions := o.Conditions()
	isSummary := func(c object.Condition) bool { return slices.Contains(summaries, c.Type) }
	hasTrueSummary := slices.ContainsFunc(conditions, func(c object.Condition) bool { return isSummary(c) && c.Status == "True" })
	var bad []object.Condition
	for _, c := range conditions {
		isAtRest := plain.HasWord(c.Reason, restingWords...) && !SoundsLikeFailure(c.Reason)
		if isAtRest && (isSummary(c) || c.Status == "True") {
			return Unready{}, false
		}
		reportsTrouble := c.Status == "True" && plain.HasWord(c.Type, "degraded", "stalled", "failing")
		tellsOfError := !hasTrueSummary && !object.IsBuiltIn(o.Group()) && SoundsLikeFailure(c.Type, c.Reason)
		if IsBad(c.Type, c.Status) && !c.Since.IsZero() && (isSummary(c) || reportsTrouble || tellsOfError) {
			bad = append(bad, c)
		}
	}
	if len(bad) == 0 {
		return Unready{}, false
	}
	// Prefer the first condition whose reason or message mentions an error.
	informative := bad[max(0, slices.IndexFunc(bad, func(c object.Condition) bool { return SoundsLikeFailure(c.Reason, c.Message) }))]
	return Unready{
		Path:  fields.OfCondition(informative.Type),
		State: informative.Type + "=" + informative.Status,
		// A CRD can give a condition as a default, with a time in 1970.
		Since:   object.Later(informative.Since, o.Created),
		Failure: Failure{Reason: informative.Reason, Message: informative.Message},
	}, true
}

// unreadyByPhase is for a custom resource without a Ready condition. It looks for a phase or a state that means failing or waiting.
func unreadyByPhase(track *history.Track) (Unready, bool) {
	o := track.Last()
	if slices.ContainsFunc(o.Conditions(), func(c object.Condition) bool { return c.Type == "Ready" }) {
		return Unready{}, false
	}
	for _, name := range []string{"phase", "state", "status"} {
		path, state := fields.Of("status", name), o.Get("status."+name).Str
		fails := SoundsLikeFailure(state)
		if !fails && !slices.Contains(waitingPhases, strings.ToLower(state)) {
			continue
		}
		first := func(names ...string) (text string) {
			for _, name := range names {
				text = cmp.Or(text, o.Get("status."+name).Str)
			}
			return text
		}
		failure := Failure{Reason: first("reason"), Message: first("message", "error", "lastError", "errorMessage")}
		// It has been in that state at least since the last write.
		since := o.LastWrite()
		if series := track.Field(path); series != nil {
			since = lists.Last(series.Steps).At
		}
		mayWait := !fails && !SoundsLikeFailure(failure.Reason, failure.Message)
		return Unready{Path: path, State: plain.Shorten(state, 80), Since: since, Failure: failure, MayBeByDesign: mayWait}, !since.IsZero()
	}
	return Unready{}, false
}

// unreadyPod reports a pod that is pending, or that runs and is not ready.
func unreadyPod(pod *history.Track) (Unready, bool) {
	o := pod.Last()
	phase := o.Get("status.phase").Str
	unready := Unready{Path: fields.OfCondition("Ready"), State: "not ready", Since: o.Created, Failure: PodFailure(pod)}
	for _, c := range o.Conditions() {
		if c.Type == "Ready" && c.Status == "True" {
			return Unready{}, false
		} else if c.Type == "Ready" {
			unready.Since = object.Later(unready.Since, c.Since)
		}
	}
	_, hasTrouble := o.ContainerTrouble()
	switch {
	case pod.OnlyAudited && len(o.Conditions()) == 0:
		// Every pod is created as Pending, and many audit policies leave out the kubelet's later writes to its status.
		return Unready{}, false
	case phase == "Pending":
		unready.Path, unready.State = fields.Of("status", "phase"), phase
		// A pod can wait for a queue, hold a place for others, or run a long init container.
		isHeld := unready.Failure.Reason == "SchedulingGated" || o.Get("spec.priority").Int() < 0
		unready.MayBeByDesign = unready.Failure == Failure{}
		return unready, !isHeld
	case phase != "Running":
		return Unready{}, false
	case !hasTrouble && cmp.Or(o.Get("spec.restartPolicy").Str, "Always") != "Always":
		// A pod that runs to completion turns unready as soon as one of its containers has finished, and that is no fault.
		return Unready{}, false
	}
	// Some programs have only their leader ready.
	unready.MayBeByDesign = !hasTrouble
	return unready, true
}
