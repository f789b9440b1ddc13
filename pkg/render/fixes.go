package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// fixes shows the fixes of a block, as a list if there are several.
func (v *view) fixes(fixes []report.Fix) {
	if len(fixes) == 0 {
		return
	}
	label := "Fix"
	if fixes[0].Investigates {
		label = "Next"
	}
	v.label = span{label, goodStyle}
	bySummary := lists.Runs(fixes, func(fix report.Fix) string { return fix.Summary })
	isList := len(bySummary) > 1
	inset := 0
	if isList {
		inset = len("- ")
	}
	for _, alike := range bySummary {
		v.add(item{Form: paragraphForm, Rows: [][]span{{text(alike[0].Summary)}}, Bullet: isList, indent: textIndent})
		for _, fix := range alike {
			v.copyable(snippetForm, fix.Snippet, inset)
			v.copyable(commandForm, fix.Command, inset)
		}
	}
}

// fixesOfOwnFaults returns the advice on the side effects that would go on after their cause is fixed. One stands for all of its rule.
func fixesOfOwnFaults(incident *verdict.Incident) (fixes []report.Fix) {
	const maxFaults = 2
	faults := lists.Filter(incident.Effects, func(f report.Finding) bool {
		return f.Display.OwnFault && len(f.Fixes) > 0 && !f.Fixes[0].Investigates
	})
	byRule := lists.GroupBy(faults, func(f report.Finding) string { return f.Rule })
	for _, alike := range lists.Head(byRule, maxFaults) {
		f := alike[0]
		fix := f.Fixes[0]
		lead := fmt.Sprintf("%s has a second problem (%s).", f.Object, f.Rule)
		if f.Object != incident.First().Object {
			lead = fmt.Sprintf("%s has a problem of its own (%s).", f.Object, f.Rule)
		}
		// Only the cause's error stands in the block.
		if failure := f.Evidence.Failure; failure != nil && !strings.Contains(fix.Summary, failure.Message) {
			lead += " Its error is: " + strings.TrimSuffix(oneLine(failure.Message), ".") + "."
		}
		fix.Summary = lead + " " + fix.Summary
		fixes = append(fixes, fix)
	}
	return fixes
}

// fixesOf drops repeats. Where several findings share a block, their plain advice becomes one
// paragraph, in which what applying would cost comes first.
func fixesOf(findings []report.Finding) (fixes []report.Fix) {
	var risks, advice []string
	for _, f := range findings {
		for _, fix := range f.Fixes {
			if len(findings) == 1 || fix.Snippet != "" || fix.Command != "" {
				fixes = lists.AppendNew(fixes, fix)
				continue
			}
			risks = lists.AppendNew(risks, fix.Risk)
			advice = lists.AppendNew(advice, fix.Advice())
		}
	}
	if paragraph := plain.Join(" ", slices.Concat(risks, advice)...); paragraph != "" {
		fixes = slices.Insert(fixes, 0, report.Fix{Summary: paragraph})
	}
	return fixes
}
