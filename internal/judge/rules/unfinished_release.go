package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const unfinishedVerdict = "RELEASE UNFINISHED"

// HeedRelease corrects the findings against a Helm record whose release has a last revision that is pending or has failed.
// The cluster then holds parts of that revision, and applying the record would take them back. So the advice is to settle the release.
// record is the revision that was compared. Its Latest is set only if a later revision exists.
func HeedRelease(apply *predict.Prediction, findings []*Finding, record report.Record, kubectl remedy.Kubectl) {
	last, status := cmp.Or(record.Latest, record.Revision), cmp.Or(record.LatestStatus, record.Status)
	if status != "failed" && !strings.HasPrefix(status, "pending-") {
		return
	}
	for _, f := range findings {
		// These rules give no advice to apply, and hold for whichever revision is deployed.
		if f.Rule == unmanagedField.ID || f.Rule == unknownField.ID || f.Rule == phantomDiff.ID {
			continue
		}
		f.note("Revision %d has the status %s, so the cluster can hold parts of it and lack others.", last, status)
		mayBeFromHelm := len(f.Managers) == 0 || slices.Contains(f.Managers, apply.Applier.Manager)
		if mayBeFromHelm && slices.Contains([]string{drift.ID, pendingRemoval.ID}, f.Rule) {
			f.Verdict = unfinishedVerdict
			f.say("%s differs from revision %d, and revision %d has the status %s", f.Path, record.Revision, last, status)
		}
		// With no later revision, the record is itself the unfinished one. The server refuses it, so the finding's own fix is the cure.
		if f.Rule == rejectedManifest.ID && record.Latest == 0 {
			continue
		}
		f.Fixes = []report.Fix{settleRelease(record, apply.Applier.Manager, kubectl)}
		if !mayBeFromHelm {
			f.advise("To keep the value from %s, put it into the chart before the next upgrade.", f.who("the other writer"))
		}
	}
}

// settleRelease returns the fix for a release whose last revision is pending or has failed.
func settleRelease(record report.Record, manager string, kubectl remedy.Kubectl) report.Fix {
	last, status := cmp.Or(record.Latest, record.Revision), cmp.Or(record.LatestStatus, record.Status)
	var advice string
	switch {
	case manager == "helm-controller":
		advice = "Flux runs this release. Read the conditions of its HelmRelease, which say what it waits for or why it failed."
	case status == "failed":
		advice = fmt.Sprintf("Find out why revision %d failed, fix that, and upgrade again.", last)
	default:
		advice = fmt.Sprintf("The data does not show whether Helm is still running, so check that first. "+
			"When it has ended, a pending revision blocks every upgrade until you roll back. "+
			"A rollback to revision %d finishes what it began.",
			last)
	}
	if record.Latest > 0 {
		advice = fmt.Sprintf("Do not apply revision %d unless you mean to undo revision %d. ", record.Revision, last) + advice
	}
	return report.Fix{Summary: advice, Command: kubectl.HelmHistory(tools.HelmReleaseIn(record)), Investigates: true}
}
