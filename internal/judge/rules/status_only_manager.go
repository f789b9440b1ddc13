package rules

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var statusOnlyManager = &Rule{
	ID: "status-only-manager",
	Doc: Doc{
		Group:     OwnershipGroup,
		Severity:  "info",
		Summary:   "A controller writes status by updating the whole object, not /status.",
		Meaning:   "The CRD has no status subresource, so each change of status raises generation. That alone is not a loop.",
		Detection: "A custom resource has a managedFields entry that holds only status and names no subresource.",
		Cure:      "The CRD's authors must enable the status subresource, and write status to /status.",
	},
	Verdict:  "STATUS RAISES GENERATION",
	Display:  report.Display{Fold: report.FoldByMessage},
	Commands: []Command{Scan, Managers},
	Object:   checkStatusOnly,
}

func checkStatusOnly(p *Pass, track *history.Track) {
	o := track.Live()
	// Old servers record no subresource at all, which makes every built-in controller look like this.
	if o == nil || object.IsBuiltIn(o.Group()) {
		return
	}
	// Every Argo CD Application is like this by design, and no user can change it.
	if tools.IsApp(track.Ref) {
		return
	}
	entries := lists.Filter(o.ManagedFields, func(e object.Entry) bool { return e.Subresource == "" && fields.StatusOnly(e) })
	if len(entries) == 0 {
		return
	}
	f := p.Report(track, report.Info, fields.Of("status"))
	f.blameEntries(entries)
	if o.HasStatusSubresource() {
		f.say("the status-only managedFields entry of %s dates from before the CRD had a status subresource", f.who(""))
		f.note("Nothing writes through that entry any more, and it does no harm.")
		return
	}
	f.say("%s writes status by updating the whole object, not /status, so each status change raises generation", f.who(""))
	f.note("That alone is not a loop, but it can explain a high generation. "+
		"Removing the managedFields entry of %s would not change that.", f.who(""))
	f.advise("This needs a change by the CRD's authors: enable the status subresource, and write status to /status.")
}
