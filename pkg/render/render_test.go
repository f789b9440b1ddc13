package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// madeUp is a finding of a rule that does not exist.
func madeUp(name string) report.Finding {
	return report.Finding{
		ID: name, Rule: "made-up", Severity: report.Warning, Certainty: report.Seen, Verdict: "WOBBLE",
		Object:  report.ObjectRef{APIVersion: "v1", Kind: "Service", Namespace: "shop", Name: name},
		Message: "it wobbles",
		Fixes:   []report.Fix{{Summary: "Hold it.", Command: "kubectl hold"}},
	}
}

func reportOf(command string, findings ...report.Finding) report.Report {
	r := report.Report{Command: command, Coverage: report.Coverage{Objects: 3, Until: noon}}
	r.SetFindings(findings)
	return r
}

func human(t *testing.T, r report.Report, options Options) string {
	var out strings.Builder
	if err := Human(&out, r, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestARuleThatNoViewKnowsReadsLikeAnyOther(t *testing.T) {
	f := madeUp("web")
	f.Display = report.Display{Layout: report.WriterTimeline, Unit: "wobble", InRounds: true}
	f.Since = noon.Add(-4 * time.Second)
	f.Evidence = report.Evidence{Changes: 3, PeriodSeconds: 4, Until: noon}
	for i, manager := range []string{"a", "b", "a"} {
		f.Evidence.Recent = append(f.Evidence.Recent, report.Change{
			Time: f.Since.Add(time.Duration(i) * 2 * time.Second), Manager: manager,
			From: json.RawMessage(fmt.Sprint(1 - i%2)), To: json.RawMessage(fmt.Sprint(i % 2)),
		})
	}
	const want = `WOBBLE: it wobbles.

WARNING  made-up  Service/web in shop
  Pace     3 wobbles in 4s, one round every 4s, last seen at
           12:00:00
  Timeline       11:59:56                           12:00:00
           a  0  █·········································█
           b  1  ·····················█·····················
  Latest   11:59:56  1 -> 0  a
           11:59:58  0 -> 1  b
           12:00:00  1 -> 0  a
  Fix      Hold it.
             kubectl hold

  Checked  3 objects
`
	if got := human(t, reportOf("scan", f), Options{Width: 60}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestHeadlines(t *testing.T) {
	changed := func(name string, change func(*report.Finding)) report.Finding {
		f := madeUp(name)
		change(&f)
		return f
	}
	unfolded := func(f *report.Finding) { f.Display.Fold = report.FoldNever }
	graver := func(f *report.Finding) {
		f.Rule, f.Verdict, f.Display = "other", "BROKEN", report.Display{Noun: "break", Order: -1}
	}
	for want, r := range map[string]report.Report{
		"NOTHING CHECKED: no object was found.": {},
		"NO LOOP SEEN in 3 objects. The data has no earlier versions: " +
			"either nothing has changed lately, or the changes are not in it.": reportOf("flapping"),

		"WOBBLE: it wobbles. This happens on 2 objects in all.":     reportOf("scan", madeUp("a"), madeUp("b")),
		"2 PROBLEMS. The first is on Service/a: it wobbles.":        reportOf("scan", changed("a", unfolded), madeUp("b")),
		"BROKEN: 1 break and 1 made-up finding, in 2 of 3 objects.": reportOf("diff", madeUp("a"), changed("b", graver)),
		"PROBLEM: it wobbles.": reportOf("scan", changed("a", func(f *report.Finding) {
			f.Verdict = ""
		})),
		"NO PROBLEM SEEN. 1 minor or uncertain finding below.": reportOf("scan", changed("a", func(f *report.Finding) {
			f.Severity = report.Info
		})),
	} {
		headline, _, _ := strings.Cut(human(t, r, Options{}), "\n\n")
		if got := strings.Join(strings.Fields(headline), " "); got != want {
			t.Errorf("%q, want %q", got, want)
		}
		var out bytes.Buffer
		var decoded report.Report
		if err := errors.Join(JSON(&out, r), json.Unmarshal(out.Bytes(), &decoded)); err != nil || decoded.Headline != want {
			t.Errorf("JSON has %q, want %q: %v", decoded.Headline, want, err)
		}
	}
}

func TestClusterTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\u202e\rb"
	f := madeUp(hostile)
	f.Message, f.Origin, f.Path = hostile, hostile, hostile
	f.Evidence = report.Evidence{Notes: []string{hostile}, Events: []report.EventCount{{Reason: hostile, Message: hostile}}}
	f.Fixes = []report.Fix{{Summary: hostile, Snippet: hostile}}
	r := reportOf("scan", f)
	var out strings.Builder
	if err := JSON(&out, r); err != nil {
		t.Fatal(err)
	}
	for _, got := range []string{out.String(), human(t, r, Options{})} {
		if strings.ContainsAny(got, "\x1b\u009b\u202e\r") {
			t.Errorf("%q", got)
		}
	}
}

func TestGapsWithOneCauseShareALine(t *testing.T) {
	r := reportOf("scan")
	r.Coverage.Gaps = []report.Gap{
		{What: "pods in shop", Namespace: "shop", Why: "forbidden"},
		{What: "secrets in shop", Namespace: "shop", Why: "forbidden"},
		{What: "a in b.yaml", Why: "broken"},
		{What: "c in b.yaml", Why: "broken"},
	}
	const want = "  Not seen pods and secrets: in shop, forbidden\n           a in b.yaml and c in b.yaml: broken\n"
	if got := human(t, r, Options{}); !strings.HasSuffix(got, want) {
		t.Error(got)
	}
}

func TestSharedAdviceStatesTheRiskFirstAndOnce(t *testing.T) {
	const risk = "Applying restarts the pods."
	got := fixesOf([]report.Finding{
		{Fixes: []report.Fix{{Summary: "Apply."}}},
		{Fixes: []report.Fix{{Summary: risk + " Apply.", Risk: risk}, {Summary: "Or this.", Snippet: "a: b"}}},
	})
	if want := []report.Fix{{Summary: risk + " Apply."}, {Summary: "Or this.", Snippet: "a: b"}}; !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}

func TestSiblingsAreJoinedWithinTheWidth(t *testing.T) {
	paths := [][]string{{".spec", ".a"}, {".spec", ".b.c"}, {".spec", ".ports", "[port=1]"}, {".spec", ".ports", "[port=2]"}}
	for width, want := range map[int]string{
		80: ".spec.{a,b.c} .spec.ports[port=1] .spec.ports[port=2]",
		10: ".spec.a .spec.b.c .spec.ports[port=1] .spec.ports[port=2]",
	} {
		if got := strings.Join(condensed(paths, width), " "); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestAWideRowOfATableHasNoBlankLine(t *testing.T) {
	lines := aligned(40, [][]span{{text("first, second, third"), text(strings.Repeat("x", 39))}})[0]
	if len(lines) != 2 {
		t.Errorf("got %v", lines)
	}
}
