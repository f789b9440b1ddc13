package rules

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// refusedFor gives a quota time to free up as old pods go, and a new namespace time to get its service account.
	refusedFor = 30 * time.Second
	// defaultDeadline is a Deployment's default progressDeadlineSeconds. It is used for the workloads that have no such field.
	defaultDeadline = 10 * time.Minute
)

var stalledRollout = &Rule{
	ID: "stalled-rollout",
	Doc: Doc{
		Group:    StuckGroup,
		Severity: "warning",
		Summary:  "A workload's rollout makes no progress.",
		Meaning:  "The new pods cannot be created, scheduled, pulled or made ready. Old pods may still serve, so nothing looks down.",
		Detection: fmt.Sprintf("The progress deadline has passed, new pods have been refused for %s, "+
			"or a pod has blocked a StatefulSet or DaemonSet update for %s.", plain.Duration(refusedFor), plain.Duration(defaultDeadline)),
		Cure: "Fix the quoted error, or roll back.",
	},
	Verdict:  "ROLLOUT STALLED",
	Display:  report.Display{Fold: report.FoldByFix},
	Commands: []Command{Scan},
	Needs:    []Need{Events, Pods, Revisions},
	Concerns: mayBeStalled,
	Rank:     45,
	Object:   checkStalledRollout,
}

func checkStalledRollout(p *Pass, track *history.Track) {
	o := track.Live()
	if o == nil || o.Deleting || o.Is("apps", "ReplicaSet") || !o.Get("spec.template").Exists() {
		return
	}
	// After a new edit, status still speaks of the old rollout.
	observed := o.Get("status.observedGeneration")
	if (observed.Type == gjson.Number && observed.Int() < o.Generation) || shape.IsPaused(o) {
		return
	}
	refusal, refusedSince := podsRefused(p, track)
	deadline, late := pastDeadline(o)
	switch {
	case refusal != shape.Failure{}:
		f := reportStall(p, track, refusedSince)
		f.say("%s cannot create its pods", track.Ref)
		if late {
			f.note("%s: %s", deadline.Reason, deadline.Message)
		}
		f.showFailure(refusal, "The server refuses each new pod. When it accepts them, the rollout goes on by itself.")
	case late:
		f := reportStall(p, track, deadline.Since)
		f.say("the rollout of %s is past its deadline (%s)", track.Ref, deadline.Reason)
		f.note("%s", deadline.Message)
		explainStall(p, f, unreadyPod(p, track))
	case o.RollsOut() && !o.IsOnDelete() && o.Kind != "Deployment" && isUpdating(o):
		// A StatefulSet or a DaemonSet has no progress deadline, so go by how long a pod has been unready.
		if pod := unreadyPod(p, track); pod != nil && p.Now.Sub(unreadySince(pod.Last())) >= defaultDeadline {
			f := reportStall(p, track, unreadySince(pod.Last()))
			f.say("the rollout of %s has waited %s for %s", track.Ref, plain.Duration(p.Now.Sub(f.Since)), pod.Ref)
			explainStall(p, f, pod)
		}
	}
}

// mayBeStalled picks the workloads whose pods are worth fetching. It leaves out one whose pods are only refused, as they do not exist.
func mayBeStalled(o *object.Object) bool {
	_, late := pastDeadline(o)
	return late || (o.Kind != "Deployment" && o.RollsOut() && isUpdating(o))
}

func pastDeadline(o *object.Object) (object.Condition, bool) {
	for _, c := range o.Conditions() {
		if c.Type == "Progressing" && c.Status == "False" && c.Reason == "ProgressDeadlineExceeded" {
			return c, true
		}
	}
	return object.Condition{}, false
}

// podsRefused returns why the server refuses a workload's new pods, and since when, or zero values. A Deployment has a condition for
// that. Other workloads have only Events, which count while pods are missing and none has been created since.
func podsRefused(p *Pass, track *history.Track) (shape.Failure, time.Time) {
	o := track.Last()
	for _, c := range o.Conditions() {
		if c.Type == "ReplicaFailure" && c.Status == "True" && p.Now.Sub(c.Since) >= refusedFor {
			return shape.Failure{Reason: c.Reason, Message: c.Message}, c.Since
		}
	}
	status := o.Get("status")
	lacksPods := status.Get("currentNumberScheduled").Int() < status.Get("desiredNumberScheduled").Int()
	if o.Kind == "StatefulSet" {
		lacksPods = status.Get("replicas").Int() < o.Get("spec.replicas").Int()
	}
	refused, created := track.Reason("FailedCreate"), track.Reason("SuccessfulCreate")
	if !lacksPods || refused == nil || p.Now.Sub(refused.First) < refusedFor || (created != nil && created.Last.After(refused.Last)) {
		return shape.Failure{}, time.Time{}
	}
	return shape.FailureFrom(refused), refused.First
}

func isUpdating(o *object.Object) bool {
	status := o.Get("status")
	if o.Kind == "StatefulSet" {
		return status.Get("currentRevision").Str != status.Get("updateRevision").Str
	}
	return status.Get("updatedNumberScheduled").Int() < status.Get("desiredNumberScheduled").Int()
}

// unreadyPod returns the newest pod that is not ready, or nil.
func unreadyPod(p *Pass, workload *history.Track) (newest *history.Track) {
	for _, pod := range p.Pods(workload) {
		o := pod.Live()
		if o == nil || pod.MetadataOnly || o.Deleting || unreadySince(o).IsZero() {
			continue
		}
		if newest == nil || o.Created.After(newest.Last().Created) {
			newest = pod
		}
	}
	return newest
}

// unreadySince is the zero time for a pod that is ready.
func unreadySince(pod *object.Object) time.Time {
	for _, c := range pod.Conditions() {
		if c.Type == "Ready" {
			if c.Status == "True" {
				return time.Time{}
			}
			return c.Since
		}
	}
	return pod.Created
}

func reportStall(p *Pass, track *history.Track, since time.Time) *Finding {
	f := p.Report(track, report.Warning, nil)
	f.Symptom, f.Since = true, since
	f.Display.Brief = "the rollout makes no progress"
	return f
}

// explainStall adds the cause and the fixes. pod is the newest unready pod, or nil if the data has none.
func explainStall(p *Pass, f *Finding, pod *history.Track) {
	o := f.Track.Last()
	if pod != nil {
		if node, isDown := p.deadNodeOf(pod); isDown {
			blameNode(f, pod, node)
			return
		}
	}
	if len(p.Revisions(f.Track)) > 1 {
		f.fix(report.Fix{
			Summary: "Rolling back replaces the new pods. If a deployment tool manages this object, revert its source too, " +
				"or the tool will undo the rollback. " +
				"To roll back instead of fixing the new pods, run this command.",
			Command: p.Kubectl.On(o.Ref(), "rollout", "undo"),
		})
	}
	if pod == nil {
		f.advise("The data has none of the unready pods. Read their status and their Events for the reason.")
		return
	}
	failure := shape.PodFailure(pod)
	failure.Source = pod.Ref.String()
	node := pod.Last().Get("spec.nodeName").Str
	switch {
	case failure.Reason != "":
		// The pod says why it fails, which is quoted below.
	case node != "" && !pod.Last().Get("status.startTime").Exists():
		f.fix(p.suggestDescribe(fmt.Sprintf("The kubelet of %s has never reported on %s. This command shows the node.", node, pod.Ref),
			report.ObjectRef{APIVersion: "v1", Kind: "Node", Name: node}))
	default:
		f.fix(p.suggestDescribe(fmt.Sprintf("%s is not ready, and its status gives no reason. "+
			"This command shows its probes and its Events.",
			pod.Ref), pod.Ref))
	}
	then := "The rollout goes on once its new pods get ready."
	if o.Kind == "StatefulSet" {
		then = "A StatefulSet does not replace a pod that never got ready, so delete that pod after you fix the template."
	}
	p.showFailureOf(f, pod, failure, then)
}
