package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var notReady = &Rule{
	ID: "not-ready",
	Doc: Doc{
		Group:    StuckGroup,
		Severity: "warning, or info where waiting may be by design",
		Summary:  "An object has been failing or pending for minutes, by its own status.",
		Meaning:  "Nothing loops, but the object does not reach its spec. An example is a pod that cannot be scheduled.",
		Detection: fmt.Sprintf("For %s or more, a condition such as Ready is not True, or the phase is failed or pending. "+
			"A pending Helm release, a failing CronJob and a custom resource without status count too.", plain.Duration(stalledAfter)),
		Cure: "Fix the error that the finding quotes. If it names another object as the cause, start there.",
	},
	Verdict:     "NOT READY",
	Display:     report.Display{Fold: report.FoldByReason, Leads: true},
	Commands:    []Command{Scan},
	Needs:       []Need{Events, Pods, Owners},
	Rank:        90,
	Unexplained: checkNotReady,
	WantsPods:   lacksReadyPods,
}

// lacksReadyPods adds the counts of a DaemonSet to those of the other workloads. An object has only one of each pair.
func lacksReadyPods(o *object.Object) bool {
	status := o.Get("status")
	ready := status.Get("readyReplicas").Int() + status.Get("numberReady").Int()
	return o.RollsOut() && ready < status.Get("replicas").Int()+status.Get("desiredNumberScheduled").Int()
}

func checkNotReady(p *Pass, track *history.Track, found []*Finding) {
	// Another problem on the object already says why it is not ready, unless that is a loop of stored changes that does not flap.
	isExplained := func(f *Finding) bool {
		return f.Severity != report.Info && f.Track == track && (!f.StoresVersions() || f.Flaps)
	}
	if !track.Exists() || track.Last().Deleting || slices.ContainsFunc(found, isExplained) {
		return
	}
	o := track.Last()
	switch {
	case tools.IsHelmRecord(o):
		checkPendingRelease(p, track)
	case track.MetadataOnly:
		// Its status was not read.
	case o.Is("batch", "CronJob"):
		checkFailingRuns(p, track)
	case !o.Get("status").Exists() && !object.IsBuiltIn(o.Group()):
		checkUnanswered(p, track)
	default:
		checkStatus(p, track)
	}
}

func reportNotReady(p *Pass, track *history.Track, severity report.Severity, path fields.Path, since time.Time) *Finding {
	f := p.Report(track, severity, path)
	f.Symptom, f.NotReady, f.Since = true, true, since
	if track.OnlyAudited {
		f.Certainty = report.Inferred
		f.note("Only an audit log shows this, and it may lack a later write.")
	}
	return f
}

func checkStatus(p *Pass, track *history.Track) {
	unready, found := shape.UnreadyOf(track)
	if !found || !p.hasStalled(track, unready.Since) || shape.IsPaused(track.Last()) {
		return
	}
	node, nodeIsDown := p.deadNodeOf(track)
	// An object is abandoned if its controller is known to be down, so that waiting cannot help.
	mayBeByDesign := unready.MayBeByDesign && !nodeIsDown && !p.isAbandoned(track)
	severity := report.Warning
	if mayBeByDesign {
		severity = report.Info
	}
	f := reportNotReady(p, track, severity, unready.Path, unready.Since)
	f.Display.Brief = plain.Join(", ", unready.State, unready.Failure.Reason)
	f.blameOwners(track.Last().ManagedFields)
	f.say("%s has been %s for %s", track.Ref, unready.State, plain.Duration(p.Now.Sub(unready.Since)))
	// The state is a phase such as Pending, or a condition such as Ready=False, which needs another verb.
	if strings.Contains(unready.State, "=") {
		f.say("%s has had %s for %s", track.Ref, unready.State, plain.Duration(p.Now.Sub(unready.Since)))
	}
	switch {
	case nodeIsDown:
		blameNode(f, track, node)
	case track.Ref.Kind == "Node":
		// Nodes that fail at one time and in one way have one cause.
		f.IncidentKey = unready.Failure.Reason + unready.Since.Truncate(stalledAfter).String()
		f.quote(unready.Failure)
		f.advise("Check the machine and the kubelet of %s. Its pods can neither start nor stop until the kubelet reports again.", track.Ref)
		f.OnJoined = func(nodes int) {
			f.say("%d nodes, such as %s, have had %s since about the same time", nodes, track.Ref, unready.State)
			const shared = "First look for a cause that these nodes share, such as the network."
			f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{Summary: shared})
		}
	case unready.Failure.Reason == "WatchCircuitOpen":
		f.quote(unready.Failure)
		f.fix(p.suggestWatch("Crossplane slows this resource down, because an object that it composes keeps changing. "+
			"This command shows which one.",
			track.Ref, 0))
	case unready.Failure == shape.Failure{}:
		f.fix(p.suggestDescribe("The status gives no reason. This command shows the object's Events.", track.Ref))
	default:
		p.showFailureOf(f, track, unready.Failure, cureForError(unready.Failure.Message))
	}
}

// deadNodeOf returns the node of a pod, if that is not ready.
func (p *Pass) deadNodeOf(pod *history.Track) (node *history.Track, isDown bool) {
	if pod.Ref.Kind != "Pod" || !pod.WasRead() {
		return nil, false
	}
	node = p.Find(report.ObjectRef{APIVersion: "v1", Kind: "Node", Name: pod.Last().Get("spec.nodeName").Str})
	if node == nil || !node.Exists() {
		return nil, false
	}
	_, isDown = shape.UnreadyOf(node)
	return node, isDown
}

func blameNode(f *Finding, pod, node *history.Track) {
	unready, _ := shape.UnreadyOf(node)
	unready.Failure.Source = node.Ref.String()
	f.quote(unready.Failure)
	f.Blames = append(f.Blames, node.Ref)
	f.link(node.Ref, "%s is on this node, and the node has %s.", pod.Ref, unready.State)
	f.advise("Bring back the kubelet of %s. The pod cannot start there until then.", node.Ref)
}

// checkUnanswered reports a custom resource that has no status. Some kinds never get one, so it stays silent if any controller has
// touched the object, or if there is a sign that this kind needs no status.
func checkUnanswered(p *Pass, track *history.Track) {
	o := track.Last()
	_, isOwned := o.Owner()
	isTouched := func(e object.Entry) bool { return tools.ManagerOf(e.Manager, e.Subresource).Role == tools.Controller }
	wasAnswered := isOwned || len(track.Reasons()) > 0 || len(p.Children(track)) > 0 || slices.ContainsFunc(o.ManagedFields, isTouched)
	if wasAnswered || !o.Get("spec").Exists() || o.Created.IsZero() || shape.IsPaused(o) || !p.hasStalled(track, o.Created) {
		return
	}
	kindHasStatus, groupHasStatus := p.HasStatus(track.Ref)
	// If other kinds of the API group have a status, their controller is running, and this kind probably never gets one.
	if tools.IsPassive(track.Ref) || p.LacksStatusSubresource(track.Ref) || (groupHasStatus && !kindHasStatus) {
		return
	}
	f := reportNotReady(p, track, report.Info, fields.Of("status"), o.Created)
	f.Certainty = report.Inferred
	f.Display.Brief = "no status"
	// It may make the headline of a report only if other objects of its kind do get a status.
	f.Display.Leads = kindHasStatus
	f.say("%s still has no status %s after its creation, so no controller seems to handle it",
		track.Ref, plain.Duration(p.Now.Sub(o.Created)))
	if p.isAbandoned(track) {
		f.Severity = report.Warning
		f.say("%s still has no status %s after its creation, and its controller is not running",
			track.Ref, plain.Duration(p.Now.Sub(o.Created)))
		return
	}
	if kindHasStatus {
		f.note("Other %s objects have a status.", o.Kind)
	} else {
		f.note("No object of the API group %s has a status. Either its controller is not running, or these kinds never get one.", o.Group())
	}
	f.advise("Check that the controller for %s runs, and that it watches this object's namespace and labels.", o.Group())
}

// checkPendingRelease is for the last record of a Helm release, whose command was killed before it could finish.
func checkPendingRelease(p *Pass, record *history.Track) {
	o := record.Last()
	state := o.Label("status")
	if !strings.HasPrefix(state, "pending-") || o.Created.IsZero() || p.Now.Sub(o.Created) < stalledAfter {
		return
	}
	revision := tools.HelmRevisionOf(o)
	// The name of a record ends in its revision. If the next one exists, Helm has moved on.
	next := record.Ref
	next.Name = fmt.Sprintf("%s%d", strings.TrimSuffix(o.Name, o.Label("version")), revision.Number+1)
	if p.Find(next) != nil {
		return
	}
	f := reportNotReady(p, p.Named(revision.Release), report.Warning, nil, o.Created)
	f.Involves = []*history.Track{record}
	f.Display.Brief, f.Display.Fold = state, report.FoldNever
	f.say("Helm release %s has been %s for %s, at revision %d",
		revision.Release.Name, state, plain.Duration(p.Now.Sub(o.Created)), revision.Number)
	f.note("Helm refuses every upgrade while the release is pending. If the helm command was killed, the release stays pending.")
	// The name comes from the data. Without leading dashes, helm cannot read it as a flag.
	name, namespace := strings.TrimLeft(revision.Release.Name, "-"), revision.Release.Namespace
	if revision.Number == 1 {
		f.fix(report.Fix{
			Summary: "Uninstalling deletes all that the install has created. First check that the install is no longer running.",
			Command: p.Kubectl.Line([]string{"helm", "uninstall", name, "-n", namespace}),
		})
		return
	}
	f.fix(report.Fix{
		Summary: "First check that the upgrade is no longer running. Then roll back with the command below, " +
			"which restores the objects of the previous revision.",
		Command: p.Kubectl.Line([]string{"helm", "rollback", name, "-n", namespace}),
	})
}

// checkFailingRuns reports a CronJob whose runs keep failing, which its own status does not show.
// By default a CronJob keeps only its last failed Job. So one failed Job is enough if no run ever succeeded, or if the gap before
// it shows that other failed Jobs were deleted.
func checkFailingRuns(p *Pass, cronJob *history.Track) {
	jobs := lists.Filter(p.Children(cronJob), func(job *history.Track) bool {
		ending := job.Last().Ending()
		return ending.Completed || ending.Failed
	})
	if len(jobs) == 0 || shape.IsPaused(cronJob.Last()) {
		return
	}
	slices.SortFunc(jobs, func(a, b *history.Track) int { return a.Last().Created.Compare(b.Last().Created) })
	// A streak is a row of Jobs that all failed, or all completed. The last streak holds the failures, if the latest Job has failed.
	streaks := lists.Runs(jobs, func(job *history.Track) bool { return job.Last().Ending().Failed })
	failed := lists.Last(streaks)
	latest := lists.Last(failed)
	succeeded := object.ParseTime(cronJob.Last().Get("status.lastSuccessfulTime").Str)
	if !latest.Last().Ending().Failed || succeeded.After(latest.Last().Created) {
		return
	}
	since := cmp.Or(succeeded, cronJob.Last().Created)
	neverSucceeded := succeeded.IsZero() && len(streaks) == 1
	streakBefore := streaks[max(0, len(streaks)-2)]
	failsAgain := len(failed) > 1 || neverSucceeded || missesRuns(streakBefore, latest)
	if !failsAgain || p.Now.Sub(since) < stalledAfter {
		return
	}
	f := reportNotReady(p, cronJob, report.Warning, nil, since)
	f.Display.Brief = "its runs fail"
	f.say("%s has had no successful run for %s, and its last run, %s, has failed",
		cronJob.Ref, plain.Duration(p.Now.Sub(since)), latest.Ref)
	ending := latest.Last().Ending()
	failure := shape.Failure{Reason: ending.Reason, Message: ending.Message, Source: latest.Ref.String()}
	for _, pod := range p.Pods(latest) {
		if own := shape.PodFailure(pod); own.Message != "" {
			failure, failure.Source = own, pod.Ref.String()
		}
	}
	f.quote(failure)
	f.fix(report.Fix{Summary: "This command shows the log of the last run.", Command: p.Kubectl.On(latest.Ref, "logs"), Investigates: true})
}

// missesRuns reports whether a run is missing from the data just before latest. That is so if the gap before latest is clearly
// longer than any gap between the earlier runs.
func missesRuns(earlier []*history.Track, latest *history.Track) bool {
	const minRunsForAGap = 2
	if len(earlier) < minRunsForAGap {
		return false
	}
	var longest time.Duration
	for i := 1; i < len(earlier); i++ {
		longest = max(longest, earlier[i].Last().Created.Sub(earlier[i-1].Last().Created))
	}
	return latest.Last().Created.Sub(lists.Last(earlier).Last().Created) > longest*3/2
}
