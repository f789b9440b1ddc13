package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// footer says how far the command looked, and what to run next. longerLook is a command that would see slower loops, or "".
// A label with nothing under it is not printed.
func (v *view) footer(longerLook string) {
	r := v.report
	v.startSection().Caption = "Coverage"
	switch {
	case r.Traffic != nil:
		// Each table of the top command says what it covers.
	case r.Command == "diff":
		v.part("Checked", appliers(r.Appliers))
		v.records()
	// The headline of a clean report already says how much was checked.
	case len(r.Findings) > 0 || r.Command == "managers" || v.isShared:
		v.part("Checked", verdict.Extent(r.Coverage))
	}
	if r.Summary.Ignored > 0 {
		v.part("Ignored", plain.Count(r.Summary.Ignored, "finding")+", by the ignore file")
	}
	v.baselineLimits()
	v.part("Left out", describeVanished(r, v.full))
	v.busiest()
	v.gaps()
	v.unchecked()
	v.under("Next")
	v.topNext()
	if busiest := r.Coverage.Busiest; len(busiest) > 0 && busiest[0].Command != "" && !r.Has(report.Warning) {
		v.paragraph(text("To see each change:"))
		v.command(busiest[0].Command)
	}
	if longerLook != "" && !r.Has(report.Warning) {
		v.paragraph(text("Slower loops, such as a GitOps sync every few minutes, need a longer look:"))
		v.command(longerLook)
	}
}

// appliers reads "3 objects, assuming that helm is the writer (plain updates); 1 confirmed by a dry run".
func appliers(all []report.Applier) string {
	groups := lists.GroupBy(all, describeApplier)
	slices.SortStableFunc(groups, func(a, b []report.Applier) int { return len(b) - len(a) })
	summary := plain.List(lists.Map(groups, func(group []report.Applier) string {
		return plain.Count(len(group), "object") + ", " + describeApplier(group[0])
	}), 3)
	if confirmed := lists.Count(all, func(a report.Applier) bool { return a.Engine == "server" }); confirmed > 0 {
		summary += fmt.Sprintf("; %d confirmed by a dry run", confirmed)
	}
	return summary
}

// records names each record in the cluster that stood for the desired state, or for the previous manifest.
func (v *view) records() {
	const maxRecords = 10
	recordOf := func(a report.Applier) report.Record { return cmp.Or(a.Record, a.Previous) }
	recorded := lists.Filter(v.report.Appliers, func(a report.Applier) bool { return recordOf(a).Type != "" })
	groups := lists.GroupBy(recorded, recordOf)
	slices.SortStableFunc(groups, func(a, b []report.Applier) int { return len(b) - len(a) })
	// Without a file, the record is what the object was compared against. With one, it is the revision that the file replaces.
	label := "Against"
	if len(recorded) > 0 && recorded[0].Record.Type == "" {
		label = "Replaces"
	}
	v.under(label)
	for _, group := range lists.Head(groups, maxRecords) {
		v.paragraph(text(describeRecord(recordOf(group[0]), len(group))))
	}
	if more := len(groups) - maxRecords; more > 0 {
		v.statement(text(fmt.Sprintf("and %d more; -o json lists all", more)))
	}
	if count := v.report.Coverage.Unrecorded; count > 0 {
		v.paragraph(text("no record: " + plain.Count(count, "object")))
	}
}

func describeRecord(record report.Record, objects int) string {
	description := record.String()
	switch {
	case record.Latest > 0:
		description += fmt.Sprintf(" (revision %d is %s)", record.Latest, record.LatestStatus)
	case record.Status != "" && record.Status != "deployed":
		description += " (" + record.Status + ")"
	}
	return description + ": " + plain.Count(objects, "object")
}

func describeApplier(applier report.Applier) string {
	how := applier.Method
	if applier.Method == "update" {
		how = "plain updates"
	}
	if applier.Inferred {
		return fmt.Sprintf("assuming that %s is the writer (%s)", applier.Manager, how)
	}
	return fmt.Sprintf("with the field manager %q as the writer (%s)", applier.Manager, how)
}

// gaps joins those with one cause, so that a user with few rights gets one line and not sixty.
func (v *view) gaps() {
	const maxCauses = 10
	byCause := lists.GroupBy(v.report.Coverage.Gaps, func(gap report.Gap) string { return gap.Why })
	v.label = yellow("Not seen")
	for _, gaps := range lists.Head(byCause, maxCauses) {
		v.paragraph(text(describeGaps(gaps)))
	}
	if more := len(byCause) - maxCauses; more > 0 {
		v.statement(text(fmt.Sprintf("and %d more; -o json lists all", more)))
	}
}

func (v *view) unchecked() {
	v.under("Skipped")
	for _, checks := range lists.GroupBy(v.report.Coverage.Unchecked, func(check report.Gap) string { return check.Why }) {
		v.paragraph(text(describeGaps(checks)))
	}
}

// describeGaps names a namespace once, if all the gaps lie in it.
func describeGaps(gaps []report.Gap) string {
	const maxNames = 4
	why, namespace, place := gaps[0].Why, gaps[0].Namespace, ""
	oneNamespace := namespace != "" && lists.All(gaps, func(gap report.Gap) bool { return gap.Namespace == namespace })
	if oneNamespace && len(gaps) > 1 {
		place = " in " + namespace
		why = "in " + namespace + ", " + why
	}
	names := lists.Map(gaps, func(gap report.Gap) string { return strings.TrimSuffix(gap.What, place) })
	return plain.List(names, maxNames) + ": " + why
}

// describeVanished counts the zero values of the manifests that the server does not store.
func describeVanished(r report.Report, full bool) string {
	count := 0
	for _, f := range lists.Filter(r.Findings, verdict.HasVanished) {
		count += max(1, len(f.Evidence.Values))
	}
	if count == 0 || full {
		return ""
	}
	return plain.Count(count, "zero or empty value") + " that the server does not store; --full lists them"
}
