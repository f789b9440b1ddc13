package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// verdicts name each rule's finding in a word or two.
var verdicts = map[string]string{
	"drift": "OUT OF DATE", "pending-removal": "OUT OF DATE", "stuck-removal": "STUCK", "phantom-diff": "EVERY APPLY WRITES",
	"unknown-field": "SETTING IGNORED", "immutable-field": "CANNOT BE APPLIED", "rejected-manifest": "CANNOT BE APPLIED", "missing-object": "MISSING",
	"manager-ping-pong": "FIGHT", "value-oscillation": "LOOP", "write-churn": "CHURN", "generation-churn": "CHURN", "condition-flapping": "FLAPPING",
	"rollout-loop": "ENDLESS ROLLOUT", "recreate-loop": "RECREATED", "noop-writes": "WASTED WRITES",
	"ondelete-revision-mismatch": "UNFINISHED UPDATE", "stalled-reconcile": "STALLED",
}

func severityStyle(severity report.Severity) []color.Attribute {
	return []color.Attribute{color.Bold, map[report.Severity]color.Attribute{report.Error: color.FgRed, report.Warning: color.FgYellow, report.Info: color.FgBlue}[severity]}
}

func (v *view) headline() {
	verdict, rest := v.verdict()
	style := []color.Attribute{color.Bold, color.FgGreen}
	if v.report.Has(report.Warning) {
		style = severityStyle(v.incidents[0].first().Severity)
	} else if len(v.report.Coverage.Gaps) > 0 {
		style = []color.Attribute{color.Bold}
	}
	for i, line := range wrapped(verdict+rest, v.width) {
		if after, leads := strings.CutPrefix(line, verdict); i == 0 && leads {
			v.line(span{verdict, style}, text(after))
		} else {
			v.line(text(line))
		}
	}
}

func (v *view) verdict() (verdict, rest string) {
	r := v.report
	loud := slices.DeleteFunc(slices.Clone(v.incidents), func(i *incident) bool { return i.first().Severity == report.Info })
	switch {
	case len(loud) == 0:
		return v.cleanVerdict()
	case len(loud) == 1 && len(loud[0].findings) == 1:
		f := loud[0].first()
		v.headlined, rest = f.ID, ": "+strings.TrimSuffix(f.Message, ".")
		if twins := len(loud[0].twins); twins > 0 {
			rest += fmt.Sprintf(", on %d objects in all", twins+1)
		} else if others := len(f.Affects); others > 0 && slices.ContainsFunc(loud[0].effects, func(e report.Finding) bool { return e.Object != f.Object }) {
			rest += ", and takes " + plain.Count(others, "other object") + " with it"
		}
		return verdicts[f.Rule], rest + "."
	case r.Command == "diff":
		return v.diffVerdict()
	}
	worst := loud[0].first()
	return fmt.Sprintf("%d PROBLEMS", len(loud)), fmt.Sprintf(". The first is on %s: %s.", worst.Object, worst.Message)
}

// diffVerdict is led by the gravest rule, and counts the findings of each.
func (v *view) diffVerdict() (verdict, rest string) {
	nouns := map[string]string{
		"drift": "changed value", "pending-removal": "pending removal", "stuck-removal": "stuck removal", "phantom-diff": "phantom write",
		"unknown-field": "unknown field", "immutable-field": "immutable field", "rejected-manifest": "refusal", "missing-object": "missing object",
		"ondelete-revision-mismatch": "unfinished update",
	}
	objects, counts := map[report.ObjectRef]bool{}, map[string]int{}
	for _, f := range v.report.Findings {
		if f.Severity != report.Info {
			objects[f.Object] = true
			counts[f.Rule]++
		}
	}
	var parts []string
	for _, rule := range append(slices.Clone(manifestRules), "ondelete-revision-mismatch") {
		if counts[rule] > 0 {
			if parts = append(parts, plain.Count(counts[rule], nouns[rule])); verdict == "" {
				verdict = verdicts[rule]
			}
		}
	}
	where := fmt.Sprintf("%d of %d objects", len(objects), v.report.Coverage.Objects)
	if v.report.Coverage.Objects == 1 {
		where = v.report.Findings[0].Object.String()
	}
	return verdict, fmt.Sprintf(": %s, in %s.", plain.List(parts, len(parts)), where)
}

func (v *view) cleanVerdict() (verdict, rest string) {
	r := v.report
	has := func(rule string) bool {
		return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Rule == rule })
	}
	notes := ""
	if len(v.incidents) > 0 {
		notes = " " + plain.Count(len(v.incidents), "note") + " below."
	}
	if len(r.Coverage.Gaps) > 0 {
		notes += " Not everything could be seen."
	}
	switch {
	case r.Coverage.Objects == 0:
		return "NOTHING CHECKED", ": no object was found."
	case r.Summary.Ignored > 0 && len(r.Findings) == 0:
		return "NOTHING NEW", ": all that was found is in the ignore file." + notes
	case r.Command == "managers":
		verdict, rest = v.ownershipVerdict()
		return verdict, rest + notes
	case len(v.incidents) == 1 && has("ondelete-revision-mismatch"):
		v.headlined = r.Findings[0].ID
		return "FALSE ALARM", ": " + r.Findings[0].Message + "."
	case r.Command == "diff" && has("phantom-diff"):
		return "NOTHING TO APPLY", ", but a field-by-field comparison will never match."
	case r.Command == "diff" && len(r.Coverage.Gaps) > 0:
		return "NO DIFFERENCE SEEN", " in " + plain.Count(r.Coverage.Objects, "object") + "." + notes
	case r.Command == "diff":
		return "IN SYNC", ": " + plain.Count(r.Coverage.Objects, "object") + " checked. Values filled in by the server are left out." + notes
	case r.Command == "flapping" && len(r.Findings) > 0:
		return "NO ACTIVE LOOP SEEN", "." + notes
	case len(r.Findings) > 0:
		return "NO PROBLEM SEEN", "." + notes
	case r.Command == "flapping":
		return "NO LOOP SEEN", " in " + v.extent() + "." + notes
	}
	return "NO PROBLEM SEEN", " in " + v.extent() + "." + notes
}
