package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const deleteNoReadyPod = "Do not delete a ready pod yet: that would take one more replica down."

// adviseOnStalePods names the pod of an OnDelete workload to delete next, if there is one whose loss does no harm.
// A broken stale pod comes first. A ready pod is offered only while all the others are ready too.
func adviseOnStalePods(p *Pass, f *Finding, stale []*object.Object) {
	workload := f.Track.Last()
	pods := lists.Filter(p.Pods(f.Track), func(pod *history.Track) bool { return pod.Live() != nil && !pod.MetadataOnly })
	down := lists.Filter(pods, func(pod *history.Track) bool { return pod.Last().Deleting || !isPodReady(pod.Last()) })
	isStale := func(pod *history.Track) bool {
		return slices.ContainsFunc(stale, func(o *object.Object) bool { return o.Name == pod.Ref.Name })
	}
	brokenStale := lists.Filter(down, func(pod *history.Track) bool {
		return isStale(pod) && (isBroken(p, pod) || hasNotStarted(pod.Last()))
	})
	brokenUpdated := lists.Filter(down, func(pod *history.Track) bool { return !isStale(pod) && isBroken(p, pod) })
	unready := unreadyByCounters(workload, len(pods))

	switch {
	case len(brokenStale) > 0:
		pod := brokenStale[0]
		summary := fmt.Sprintf("Deleting a pod loses what is not on a persistent volume. "+
			"%s runs an old revision and %s, so replacing it takes no replica down. Delete only this pod now.",
			pod.Ref, f.showPodState(pod))
		if len(stale) > 1 {
			summary += " Replace the other old pods one at a time, and only while all pods are ready."
		}
		if len(brokenUpdated) > 0 {
			summary += fmt.Sprintf(" Its replacement may fail too: %s is up to date and is not ready.", brokenUpdated[0].Ref)
		}
		f.fix(report.Fix{Summary: summary, Command: p.Kubectl.Delete(pod.Ref)})
	case len(brokenUpdated) > 0:
		pod := brokenUpdated[0]
		f.advise("%s %s already runs the wanted revision and %s, so the next pod may fail in the same way. Fix that first. "+
			"If that changes the template, delete that pod first.", deleteNoReadyPod, pod.Ref, f.showPodState(pod))
	case len(down) > 0:
		pod := down[0]
		f.advise("%s %s %s. Wait until all pods are ready, and then check again.", deleteNoReadyPod, pod.Ref, f.showPodState(pod))
	case unready > 0:
		verb := " are"
		if unready == 1 {
			verb = " is"
		}
		f.fix(report.Fix{
			Summary: fmt.Sprintf("%s The counters in status show that %s missing or not ready. "+
				"This command shows the Events that can say why.",
				deleteNoReadyPod, plain.Count(unready, "pod")+verb),
			Command:      p.Kubectl.On(workload.Ref(), "describe"),
			Investigates: true,
		})
	default:
		f.fix(replaceReadyPod(p, workload, stale))
	}
}

func isPodReady(pod *object.Object) bool {
	return slices.ContainsFunc(pod.Conditions(), func(c object.Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// isBroken tells an unready pod that will stay so from one that may be starting, or handing over its data.
func isBroken(p *Pass, track *history.Track) bool {
	pod := track.Last()
	_, hasTrouble := pod.ContainerTrouble()
	isUnschedulable := shape.PodFailure(track).Reason == "Unschedulable"
	return !pod.Deleting && (hasTrouble || isUnschedulable || p.Now.Sub(unreadySince(pod)) >= defaultDeadline)
}

// hasNotStarted reports whether a pod is pending and has no container yet, so that deleting it loses nothing.
func hasNotStarted(pod *object.Object) bool {
	status := pod.Get("status")
	hasContainers := status.Get("containerStatuses").Exists() || status.Get("initContainerStatuses").Exists()
	return status.Get("phase").Str == "Pending" && !hasContainers
}

// showPodState quotes why a pod is down, and returns the words that follow its name in a sentence.
func (f *Finding) showPodState(pod *history.Track) string {
	if pod.Last().Deleting {
		return "is being deleted"
	}
	failure := shape.PodFailure(pod)
	failure.Source = pod.Ref.String()
	f.quote(failure)
	if failure.Reason == "" {
		return "is not ready"
	}
	return "is not ready (" + failure.Reason + ")"
}

// unreadyByCounters counts the pods that are wanted and not ready, where the data does not hold all of them.
func unreadyByCounters(workload *object.Object, podsRead int) int {
	status := workload.Get("status")
	wanted := int(cmp.Or(workload.Get("spec.replicas").Int(), status.Get("desiredNumberScheduled").Int()))
	if podsRead >= wanted {
		return 0
	}
	return wanted - int(status.Get("readyReplicas").Int()+status.Get("numberReady").Int())
}

// replaceReadyPod returns the fix for a workload whose pods are all ready: delete one stale pod.
func replaceReadyPod(p *Pass, workload *object.Object, stale []*object.Object) report.Fix {
	first := "The data shows no operator that replaces these pods, so check that nobody is doing so already."
	if operator := operatorOf(workload); operator != "" {
		first = "First find out why " + operator + " has not replaced it: it may be waiting until that is safe."
	}
	fix := report.Fix{Summary: "Deleting a pod restarts it. " + first +
		" Then delete the stale pods one at a time. With OnDelete, Kubernetes never replaces them by itself."}
	if workload.Get("spec.replicas").Int() == 1 {
		fix.Summary = "This is the only replica, so nothing serves until its replacement is ready. " + fix.Summary
	}
	if len(stale) > 0 {
		fix.Command = p.Kubectl.Delete(lists.Last(stale).Ref())
	}
	return fix
}

// operatorOf names the program that runs a workload, or returns "".
// A deployment tool or a person writes a template, and replaces no pod.
func operatorOf(workload *object.Object) string {
	writers, _ := fields.Owners(workload.ManagedFields, fields.Of("spec", "template"))
	if len(writers) == 1 && tools.ManagerOf(writers[0].Manager, "").Role == tools.Controller {
		return writers[0].Manager
	}
	if owner, owned := workload.Owner(); owned {
		return "the operator of " + owner.String()
	}
	return ""
}
