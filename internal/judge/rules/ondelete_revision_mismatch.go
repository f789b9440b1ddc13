package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const revisionLabel = "controller-revision-hash"

var onDeleteMismatch = &Rule{
	ID: "ondelete-revision-mismatch",
	Doc: Doc{
		Group:    StuckGroup,
		Severity: "warning, or info for a false alarm",
		Summary:  "An OnDelete workload has stale pods, or only seems to.",
		Meaning: "With OnDelete, Kubernetes replaces no pod by itself. " +
			"Before 1.37 it never advances a StatefulSet's currentRevision either, which causes false alarms.",
		Detection: "A pod's controller-revision-hash label differs from the update revision, or only the two revisions in status differ.",
		Cure: "Delete broken stale pods first, then the others one at a time while all are ready. " +
			"For a false alarm, alert on updatedReplicas < replicas.",
	},
	Verdict:     "UNFINISHED UPDATE",
	OwnVerdicts: []string{"FALSE ALARM"},
	Display:     report.Display{Fold: report.FoldNever, Noun: "unfinished update", Order: 9},
	Commands:    []Command{Scan, Diff},
	Needs:       []Need{Pods, Revisions},
	Concerns:    (*object.Object).IsOnDelete,
	Object:      checkOnDelete,
}

func checkOnDelete(p *Pass, track *history.Track) {
	o := track.Live()
	if o == nil || !o.IsOnDelete() {
		return
	}
	pods := lists.Filter(p.LiveChildren(track, "Pod"), func(pod *object.Object) bool { return !pod.Deleting })
	revisions := podRevisions(o, pods, p.Revisions(track))
	stalePods := lists.Filter(pods, func(pod *object.Object) bool {
		return revisions != nil && pod.Label(revisionLabel) != revisions[0].Name
	})
	total, stale := len(pods), len(stalePods)

	// A StatefulSet and a DaemonSet name their counters differently. Each has only one of the two, so the sum works for both.
	counted := int(o.Get("status.replicas").Int() + o.Get("status.currentNumberScheduled").Int())
	// Go by the counters if the pods or the wanted revision are unknown, or if a stale pod may be among those that were not read.
	byCounters := total == 0 || revisions == nil || (stale == 0 && total < counted)
	if byCounters {
		total = counted
		stale = counted - int(o.Get("status.updatedReplicas").Int()+o.Get("status.updatedNumberScheduled").Int())
	}
	revisionsDiffer := o.Get("status.currentRevision").Str != o.Get("status.updateRevision").Str
	// A StatefulSet's status may never have updatedReplicas. While the two revisions agree, its absence does not mean stale pods.
	uncounted := o.Kind == "StatefulSet" && !o.Get("status.updatedReplicas").Exists()
	if byCounters && uncounted && !revisionsDiffer {
		return
	}
	// Without a stale pod, only revisions that still differ in status are worth a finding: they cause false alarms.
	if stale <= 0 && (total == 0 || !revisionsDiffer) {
		return
	}

	f := p.Report(track, report.Warning, fields.Of("spec", "updateStrategy"))
	f.Evidence.Revisions = revisions
	if byCounters {
		f.Certainty = report.Inferred
		f.note("The data lacks pods or ControllerRevisions, so this finding is based on the counters in status.")
	}
	if stale > 0 {
		verb := "run"
		if stale == 1 {
			verb = "runs"
		}
		f.say("%d of %s of %s still %s an old revision", stale, plain.Count(total, "pod"), track.Ref, verb)
		adviseOnStalePods(p, f, stalePods)
		return
	}
	f.Severity, f.Verdict, f.Display.Leads = report.Info, "FALSE ALARM", true
	f.say("all %s of %s are up to date, although its revisions differ", plain.Count(total, "pod"), track.Ref)
	f.note("With OnDelete, this cluster does not advance currentRevision, so currentReplicas reads 0.")
	f.advise("Do not restart pods. Alert on updatedReplicas < replicas instead.")
}

// podRevisions groups pods by revision, the wanted one first. It returns nil if that is unknown.
func podRevisions(workload *object.Object, pods []*object.Object, stored []family.Revision) []report.Revision {
	wanted, current := workload.Get("status.updateRevision").Str, workload.Get("status.currentRevision").Str
	if wanted == "" && len(stored) > 0 {
		wanted = lists.Last(stored).Label(revisionLabel)
	}
	if wanted == "" {
		return nil
	}
	revisions := []report.Revision{{Name: wanted, Role: "update", Pods: []string{}}}
	if current != "" && current != wanted {
		revisions = append(revisions, report.Revision{Name: current, Role: "current", Pods: []string{}})
	}
	for _, pod := range pods {
		name := pod.Label(revisionLabel)
		at := slices.IndexFunc(revisions, func(r report.Revision) bool { return r.Name == name })
		if at < 0 {
			at = len(revisions)
			revisions = append(revisions, report.Revision{Name: name, Role: "old"})
		}
		revision := &revisions[at]
		if name != wanted && len(revision.Pods) == 0 {
			revision.Lacks = missingFromPod(workload, pod, stored)
		}
		revision.Pods = append(revision.Pods, pod.Name)
	}
	return revisions
}

// missingFromPod compares a stale pod's revision with the template. A pod itself has much that admission
// added, so without its revision only the images are compared.
func missingFromPod(workload, pod *object.Object, stored []family.Revision) (differences []report.Difference) {
	name, template := pod.Label(revisionLabel), pod.JSON
	at := slices.IndexFunc(stored, func(s family.Revision) bool { return s.Name == name || s.Label(revisionLabel) == name })
	if at >= 0 {
		template = stored[at].Template
	}
	for _, change := range family.TemplateChanges(workload, template, workload.Get("spec.template").Raw) {
		if at >= 0 || change.Path.Last().Name == "image" {
			differences = append(differences, report.Difference{
				Path: change.Path.String(), Live: value.Raw(change.From), Manifest: value.Raw(change.To),
			})
		}
	}
	return differences
}
