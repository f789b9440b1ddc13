package verdict

import (
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestDiffCountsOnlyWhatItCompared(t *testing.T) {
	gaps := []report.Gap{{What: "ConfigMap/a", Why: "no record"}}
	finding := func(rule, name string) report.Finding {
		ref := report.ObjectRef{Kind: "ConfigMap", Name: name}
		return report.Finding{ID: name, Rule: rule, Verdict: "OUT OF DATE", Severity: report.Warning, Object: ref, Message: name}
	}
	for want, r := range map[string]report.Report{
		"NO DIFFERENCE SEEN in 3 objects. No manifest was found for 7 other objects.": {
			Coverage: report.Coverage{Objects: 10, Unrecorded: 7, Gaps: gaps},
		},
		"IN SYNC: 9 objects checked. No manifest was found for 1 other object.": {Coverage: report.Coverage{Objects: 10, Unrecorded: 1}},
		"NOT COMPARED: no manifest was found for 10 objects.": {
			Coverage: report.Coverage{Objects: 10, Unrecorded: 10, Gaps: gaps},
		},
		"OUT OF DATE: 1 drift finding and 1 prune finding, in 2 of 3 objects.": {
			Coverage: report.Coverage{Objects: 10, Unrecorded: 7}, Findings: []report.Finding{finding("drift", "a"), finding("prune", "b")},
		},
	} {
		r.Command = "diff"
		Set(&r)
		if !strings.HasPrefix(r.Headline, want) {
			t.Errorf("got %q, want %q", r.Headline, want)
		}
	}
}

func TestTheGravestFindingOfARuleGivesTheVerdict(t *testing.T) {
	drift := func(name, verdict string, order int) report.Finding {
		f := report.Finding{ID: name, Rule: "drift", Verdict: verdict, Severity: report.Warning, Path: ".data." + name}
		f.Object, f.Display.Order = report.ObjectRef{Kind: "ConfigMap", Name: name}, order
		return f
	}
	r := report.Report{Command: "diff", Findings: []report.Finding{drift("a", "OUT OF DATE", 6), drift("b", "CANNOT BE APPLIED", 2)}}
	Set(&r)
	if !strings.HasPrefix(r.Headline, "CANNOT BE APPLIED: 2 ") {
		t.Errorf("got %q", r.Headline)
	}
}
