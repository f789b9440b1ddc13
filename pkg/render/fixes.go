package render

import (
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// fixes shows the fixes of a block, as a list if there are several.
func (v *view) fixes(findings []report.Finding) {
	fixes := fixesOf(findings)
	if len(fixes) == 0 {
		return
	}
	v.label = span{"Fix", []color.Attribute{color.Bold, color.FgGreen}}
	if strings.HasPrefix(fixes[0].Command, "kubectl driftcheck") {
		v.label.text = "Next"
	}
	bullet := ""
	if slices.ContainsFunc(fixes, func(fix report.Fix) bool { return fix.Summary != fixes[0].Summary }) {
		bullet = "- "
	}
	for i, fix := range fixes {
		if i == 0 || fix.Summary != fixes[i-1].Summary {
			lead := text(bullet)
			for _, line := range wrapped(fix.Summary, v.room()-len(bullet)) {
				v.row(lead, text(line))
				lead = spaces(len(bullet))
			}
		}
		for line := range strings.Lines(strings.TrimPrefix(fix.Snippet+"\n"+fix.Command, "\n")) {
			v.row(spaces(len(bullet)+2), cyan(strings.TrimSuffix(line, "\n")))
		}
	}
}

// fixesOf drops repeats. Where several findings share a block, their plain advice becomes one
// paragraph that says each sentence once, and what applying would do comes first.
func fixesOf(findings []report.Finding) (fixes []report.Fix) {
	var risks, advice []string
	for _, f := range findings {
		for _, fix := range f.Fixes {
			if len(findings) == 1 || fix.Snippet+fix.Command != "" {
				if !slices.Contains(fixes, fix) {
					fixes = append(fixes, fix)
				}
				continue
			}
			for sentence := range strings.SplitSeq(strings.TrimSuffix(fix.Summary, "."), ". ") {
				switch {
				case slices.Contains(risks, sentence) || slices.Contains(advice, sentence):
				case strings.HasPrefix(sentence, "Applying "):
					risks = append(risks, sentence)
				default:
					advice = append(advice, sentence)
				}
			}
		}
	}
	if sentences := slices.Concat(risks, advice); len(sentences) > 0 {
		fixes = slices.Insert(fixes, 0, report.Fix{Summary: strings.Join(sentences, ". ") + "."})
	}
	return fixes
}
