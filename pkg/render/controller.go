package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	maxCandidates = 4
	// newImageAge is for how long an image is worth a mention as new.
	newImageAge = 24 * time.Hour
)

// clues has the words for each clue, which is the way in which a program was found.
var clues = map[report.Clue]string{
	report.ByAuditedPod: "the audit log names this pod",
	report.ByAccount:    "it runs under the writer's service account",
	report.ByFlag:       "named with --controller",
	report.ByEvent:      "it reports the object's Events",
	report.ByLease:      "it holds the leader Lease",
	report.ByRBAC:       "its service account may write this type",
	report.ByName:       "it has the writer's name",
}

// controller names the programs behind a finding, and keeps those that are known apart from those that only fit.
func (v *view) controller(f report.Finding) {
	if f.Controller == nil {
		return
	}
	known, candidates := f.Controller.Known(), f.Controller.Candidates
	label := "Program"
	if len(known) > 1 {
		label = "Programs"
	}
	v.under(label)
	// Copy marks each of several copies of one program that run at the same time. Copies that are only candidates may have nothing to do
	// with the object, so they are no reason for alarm.
	isCopy := func(p report.Program) bool { return p.Copy }
	if copies := lists.Count(f.Controller.All(), isCopy); copies > 1 && slices.ContainsFunc(known, isCopy) {
		v.paragraph(yellow(fmt.Sprintf("%d copies of one controller are running.", copies)))
	}
	for _, p := range known {
		v.program(f, p)
	}
	if len(candidates) == 0 {
		return
	}
	lead := "It is not known which pod it is. It can be any of these:"
	switch {
	case len(known) > 0:
		lead = "These may take part too:"
	case len(candidates) == 1:
		lead = "Probably this one, but the data does not prove it:"
	case candidates[0].InLog && !candidates[1].InLog:
		lead = "Probably the first of these, because only its log names the object:"
	case lists.All(candidates, isCopy):
		lead = fmt.Sprintf("These %d copies of one controller are running. The writer is one of them, or more:", len(candidates))
	}
	v.paragraph(text(lead))
	shown := candidates
	if !v.full {
		shown = lists.Head(candidates, maxCandidates)
	}
	for _, p := range shown {
		v.program(f, p)
	}
	if more := len(candidates) - len(shown); more > 0 {
		v.statement(faint(fmt.Sprintf("and %d more; --full shows them, and --controller NAMESPACE/WORKLOAD names the right one", more)))
	}
}

func (v *view) program(f report.Finding, p report.Program) {
	name := p.String()
	if len(f.Managers) > 1 && p.Manager != "" {
		name = p.Manager + ": " + name
	}
	v.statement(bold(name))
	detail := func(s span) {
		if s.text != "" {
			v.addRow(paragraphForm, textIndent+2, s)
		}
	}
	if p.Image != "" {
		detail(text(plain.Join(", ", "image "+p.Image, v.imageChange(f, p))))
	}
	detail(red(stateOf(p)))
	// Do not repeat an error that the "Reason" line quotes.
	if failure := f.Evidence.Failure; p.Crash != "" && (failure == nil || failure.Message != p.Crash) {
		detail(text("last error: " + oneLine(p.Crash)))
	}
	confirmed := ""
	if p.InLog {
		confirmed = "its log names the object"
	}
	detail(faint(plain.Join(", and ", clueOf(p), confirmed)))
}

// clueOf says how a program was found. It uses the past tense for a Lease whose holder has gone, or does not run.
func clueOf(p report.Program) string {
	kind, _, _ := strings.Cut(cmp.Or(p.Workload, "pod"), "/")
	switch {
	case p.LeaderGone:
		return "an earlier pod of this " + kind + " held the leader Lease"
	case p.Clue == report.ByLease && p.State != "":
		return "this " + kind + " was the last to hold the leader Lease"
	}
	return clues[p.Clue]
}

// imageChange says since when a program has run its image. It is "" if the image is not new, or if the "Began" line says so already.
func (v *view) imageChange(f report.Finding, p report.Program) string {
	isTrigger := f.Evidence.Trigger != nil && f.Evidence.Trigger.Image == p.Image
	if p.PreviousImage == "" || isTrigger || v.report.Coverage.Until.Sub(p.ImageSince) > newImageAge {
		return ""
	}
	return fmt.Sprintf("new since %s (before: %s)", v.clock(p.ImageSince), p.PreviousImage)
}

// stateOf says what is wrong with a program, or returns "" for one that runs.
func stateOf(p report.Program) string {
	switch p.State {
	case report.CrashLooping:
		return plain.Join(", last exit: ", "crash-looping: "+plain.Count(p.Restarts, "restart"), p.Reason)
	case report.ScaledToZero:
		return "scaled to zero"
	case report.NotRunning:
		return plain.Join(": ", "not running", p.Reason)
	}
	return ""
}

// failureOf returns the failure of a finding. It drops the source if that is the pod which the "Program" line names already.
func failureOf(f report.Finding) report.Failure {
	failure := *f.Evidence.Failure
	if known := f.Controller.Known(); len(known) == 1 && known[0].String() == "pod "+failure.Source {
		failure.Source = ""
	}
	return failure
}
