package rules

import (
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// A finding's Controller has the programs behind its writers. Known returns those that the data shows to take part, and All adds the
// mere candidates.

// refOf returns the workload of a program, or its pod if it has none.
func refOf(p report.Program) report.ObjectRef {
	kind, name, isWorkload := strings.Cut(p.Workload, "/")
	if !isWorkload {
		return report.ObjectRef{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Pod}
	}
	apiVersion := "apps/v1"
	if kind == "Job" {
		apiVersion = "batch/v1"
	}
	return report.ObjectRef{APIVersion: apiVersion, Kind: kind, Namespace: p.Namespace, Name: name}
}

// adviseOnReplicas is for a writer of which several replicas log lines about the object, without saying that they reconcile it.
func (f *Finding) adviseOnReplicas() {
	programs := f.Controller.All()
	// An audit log shows for certain which pods write.
	if len(programs) != 1 || programs[0].Workload == "" || f.Track.WasAudited() {
		return
	}
	workload := refOf(programs[0])
	replicas := f.Track.PodsAtWork(func(pod history.PodAtWork) bool {
		return strings.HasPrefix(pod.Pod, workload.Namespace+"/"+workload.Name+"-")
	})
	if pods := lists.GroupBy(replicas, func(pod history.PodAtWork) string { return pod.Pod }); len(pods) > 1 {
		f.note("%d pods of %s log lines about this object at the same time.", len(pods), workload)
		f.Fixes = []report.Fix{{Summary: "These pods probably each write their own value. Compare their logs to confirm that. " +
			"Then let only one of them write this object, for example with leader election, or make them all use the stored value."}}
	}
}

// adviseOnCopies is for a field that goes back and forth under one field manager's name. Two running copies of a program explain that.
func (w *World) adviseOnCopies(f *Finding) {
	isCopy := func(p report.Program) bool { return p.Copy }
	copies := lists.Filter(f.Controller.All(), isCopy)
	isUnderOneName := f.mayBeTwoWriters || (f.Fight && len(f.Managers) <= 1)
	if !isUnderOneName {
		return
	}
	if len(copies) < 2 {
		f.adviseOnReplicas()
		return
	}
	if onePodWritesBothValues(f) {
		f.note("The audit log shows that one pod writes both values, so a single copy would loop too.")
		return
	}
	cure := "If you need both copies, configure them to write the same value, or so that only one of them writes this object. " +
		"Otherwise check which copy is still in use, and uninstall the other with the tool that installed it."
	if IsCustom(f.Track) {
		cure += " Keep the CRDs, because deleting them deletes their objects."
	}
	if lists.All(copies, func(p report.Program) bool { return refOf(p) == refOf(copies[0]) }) {
		cure = fmt.Sprintf("Turn on leader election in %s, or run one replica of it.", copies[0].Workload)
	}
	// Some of the copies are only candidates, so the message stays as it is.
	if lists.Count(f.Controller.Known(), isCopy) < 2 {
		f.Fixes = []report.Fix{{
			Summary: "The copies may each write their own value. Check in their settings or logs whether both handle this object. " + cure,
		}}
		return
	}
	f.say("%d copies of one controller %s changing %s back and forth, under the same name %s",
		len(copies), verbKeep, f.Path, copies[0].Manager)
	f.Fixes = []report.Fix{{Summary: cure}}
	f.Fight = true
}

// onePodWritesBothValues reports whether a pod keeps writing each of several values. Copies that disagree have one value each.
func onePodWritesBothValues(f *Finding) bool {
	series := f.Track.Field(f.Field)
	if series == nil {
		return false
	}
	audited := lists.Filter(series.Steps, func(step history.Step) bool { return step.Pod != unique.Handle[string]{} })
	for _, ofPod := range lists.GroupBy(audited, func(step history.Step) unique.Handle[string] { return step.Pod }) {
		byValue := lists.GroupBy(ofPod, func(step history.Step) uint64 { return step.Sum })
		if lists.Count(byValue, func(same []history.Step) bool { return len(same) >= shape.Returns }) > 1 {
			return true
		}
	}
	return false
}

// adviseOnController puts a controller that is down before all other advice, and gives the command for its log.
func (w *World) adviseOnController(f *Finding) {
	known := f.Controller.Known()
	if candidates := f.Controller.All(); len(known) == 0 && len(candidates) > 1 && !f.Fight && len(f.Evidence.Writers) > 0 {
		f.fix(report.Fix{
			Summary: "To find out which pod it is, look for the name of the object in the log of each. " +
				"The API server's audit log shows it too. This command shows the first log.",
			Command:      w.logOf(candidates[0], "--tail=200"),
			Investigates: true,
		})
	}
	// A fight has several programs, and no one of them is "the controller".
	if len(known) == 0 || f.Fight {
		return
	}
	p := known[0]
	needsInvestigation := len(f.Fixes) == 0 || slices.ContainsFunc(f.Fixes, func(fix report.Fix) bool { return fix.Investigates })
	quotesLogOrError := len(f.Log) > 0 || f.Evidence.Failure != nil
	logMayHelp := needsInvestigation || quotesLogOrError || f.StoresNothing || f.mayBeTwoWriters
	switch {
	case p.State == report.ScaledToZero:
		f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{
			Summary: "A started controller acts on all of its objects again, so first find out why it was scaled to zero. " +
				"This command starts it.",
			Command: w.Kubectl.On(refOf(p), "scale", "--replicas=1"),
		})
	case p.State == report.CrashLooping:
		f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{
			Summary:      "First fix the crashes of the controller. This command shows the log of its last run.",
			Command:      w.logOf(p, "--previous"),
			Investigates: true,
		})
	case p.State == report.NotRunning:
		f.Fixes = slices.Insert(f.Fixes, 0, w.describeProgram(p))
	case logMayHelp && len(known) == 1:
		f.fix(report.Fix{Summary: "This command shows the log of the controller.", Command: w.logOf(p, "--tail=200"), Investigates: true})
	}
}

// describeProgram suggests kubectl describe for the program's pod, or for its workload if no pod is known.
func (w *World) describeProgram(p report.Program) report.Fix {
	if p.Pod != "" {
		p.Workload = ""
	}
	return report.Fix{
		Summary:      "First get the controller running. This command shows why it does not run.",
		Command:      w.Kubectl.On(refOf(p), "describe"),
		Investigates: true,
	}
}

// logOf returns the kubectl logs command for the program's pod, or for its workload if no pod is known.
func (w *World) logOf(p report.Program, flag string) string {
	if p.Pod != "" {
		p.Workload = ""
	}
	if p.Container == "" {
		return w.Kubectl.On(refOf(p), "logs", flag)
	}
	return w.Kubectl.On(refOf(p), "logs", "--container="+p.Container, flag)
}
