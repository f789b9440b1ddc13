package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gmtext "github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var hostileTexts = []string{
	"[x](https://example.com)", "![x](//example.com/x.png)", "<img src=x>", "<!-- x", "</details>", "<https://example.com>",
	"www.example.com", "a@example.com", "@someone", "(@org/team)", "#123", "org/repo#1", "GH-12", "deadbeef12",
	":smile:", "a:+1:", "&commat;x", "# x", "- x", "1. x", "2) x", "---",
	"a|b", `a\|b`, `a\\|b`, `x\`, "`", "`` @x `", "x\n```\n@x\n# y", "x\n~~~\n@x", "x\r\n\r\n> y", "```",
	"===", "> x", "    x", "**x**", "_x_", "~~x~~", "$x$", "[x]: y", "[^1]", "[ ] x", "!1", "\x1b[31m", "\u202ex",
}

// filledWith returns a report for each view, with one text in every place that takes any.
func filledWith(s string) []report.Report {
	object := report.ObjectRef{APIVersion: "v1", Kind: s, Namespace: s, Name: s}
	raw, _ := json.Marshal(s)
	f := report.Finding{
		ID: "a", Rule: s, Severity: report.Warning, Verdict: "WOBBLE", Object: object, Path: s, Managers: []string{s},
		Message: s, Origin: s,
		Source: &report.Source{File: s}, Display: report.Display{Layout: report.WriterTimeline}, Since: noon.Add(-time.Minute),
		Fixes: []report.Fix{{Summary: s, Snippet: s, Command: s}},
		Evidence: report.Evidence{
			Changes: 2, Until: noon, Paths: []string{s}, Notes: []string{s}, Suggestion: &report.Suggestion{Path: s},
			Recent:    []report.Change{{Time: noon.Add(-time.Minute), Manager: s, To: raw}, {Time: noon, Manager: s, From: raw}},
			Writers:   []report.Writer{{Manager: s, User: s, Tool: s}},
			With:      []report.Companion{{Path: s}},
			Events:    []report.EventCount{{Reason: s, Source: s, Message: s}},
			Failure:   &report.Failure{Reason: s, Source: s, Message: s},
			Values:    []report.Difference{{Path: s, Live: raw}},
			Revisions: []report.Revision{{Name: s, Pods: []string{s}}},
		},
	}
	effect, manifest := f, f
	effect.ID, effect.CausedBy = "b", "a"
	manifest.Display = report.Display{PerManifest: true, Layout: report.MessageOnly, Noun: "wobble"}
	loop, diff := reportOf("flapping", f, effect), reportOf("diff", manifest)
	loop.Coverage.Gaps = []report.Gap{{What: s, Why: s}}
	loop.Coverage.Unchecked = loop.Coverage.Gaps
	diff.Appliers = []report.Applier{{Manager: s, Method: s}}

	owners, summary, fields, history := reportOf("managers"), reportOf("managers"), reportOf("managers"), reportOf("history")
	entry := report.Ownership{Object: object, Manager: s, Tool: s, Operation: s, Subresource: s, Paths: []string{s}}
	owners.Ownership = []report.Ownership{entry, entry}
	for i := range tablesUpTo + 1 {
		entry.Object.Name = fmt.Sprint(i)
		summary.Ownership = append(summary.Ownership, entry)
	}
	fields.Fields = []report.Field{{Object: object, Path: s, Value: raw, Managers: []string{s}}}
	history.Coverage.Busiest = []report.Busy{{Object: object, Path: s, Managers: []string{s}, Why: s, Command: s}}
	history.Changes = []report.Write{{Type: report.Changed, Object: object, Manager: s, Fields: []report.FieldChange{{Path: s, To: raw}}}}
	return []report.Report{loop, diff, owners, summary, fields, history}
}

type fataler interface{ Fatalf(string, ...any) }

func markdown(t fataler, r report.Report) string {
	var out strings.Builder
	if err := Markdown(&out, r, Options{}); err != nil {
		t.Fatalf("%v", err)
	}
	return out.String()
}

// parsed counts the nodes that give a page its structure, and returns its text outside code.
func parsed(source string) (structure map[string]int, outsideCode string) {
	structure = map[string]int{}
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser()
	var walk func(ast.Node)
	walk = func(node ast.Node) {
		switch node := node.(type) {
		case *ast.CodeSpan:
			outsideCode += " "
			return
		case *ast.Text:
			outsideCode += string(node.Value([]byte(source)))
			return
		}
		structure[node.Kind().String()]++
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			walk(child)
		}
		outsideCode += " "
	}
	walk(parser.Parse(gmtext.NewReader([]byte(source))))
	return structure, outsideCode
}

// live is what a tracker would act on outside code.
var live = regexp.MustCompile("[@#!$&<\\[`|~*_\\\\]|:[a-z+]\\S*:|\\bGH-\\d|\\bdeadbeef12\\b|example\\.com")

func wantText(t fataler, hostile string) {
	harmless := filledWith("x")
	for i, r := range filledWith(hostile) {
		source := markdown(t, r)
		want, _ := parsed(markdown(t, harmless[i]))
		got, outsideCode := parsed(source)
		if !maps.Equal(got, want) {
			t.Fatalf("%q changes the structure from %v to %v:\n%s", hostile, want, got, source)
		}
		if found := live.FindString(outsideCode); found != "" || strings.ContainsAny(source, "\x1b\r\u202e") {
			t.Fatalf("%q leaves %q outside code, or a control character:\n%s", hostile, found, source)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	for _, hostile := range hostileTexts {
		wantText(t, hostile)
	}
	pieces := rapid.SampledFrom(append([]string{" ", "(", ")", ".", ":", "'", `"`, "x", "1"}, hostileTexts...))
	property.Check(t, func(t *rapid.T) {
		wantText(t, strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), "")+"x")
	})
}

func TestMarkdownShowsValuesWhole(t *testing.T) {
	long := strings.Repeat("long.value-", 40)
	diff := markdown(t, filledWith(long)[1])
	if strings.Contains(strings.ReplaceAll(diff, long, ""), "long.value") {
		t.Errorf("a value is cut:\n%s", diff)
	}
	f := madeUp("web")
	f.Evidence.Recent = []report.Change{{From: json.RawMessage(`"` + long + `a"`), To: json.RawMessage(`"` + long + `b"`)}}
	if source := markdown(t, reportOf("flapping", f)); !strings.Contains(source, long+"a") || !strings.Contains(source, long+"b") {
		t.Errorf("a change is cut:\n%s", source)
	}
}

func TestMarkdownSaysWhatHistoryLeftOut(t *testing.T) {
	r := reportOf("history")
	r.Coverage.Omitted, r.Coverage.Since = 7, noon.Add(-time.Hour)
	r.Coverage.Busiest = []report.Busy{{Object: madeUp("web").Object, Path: ".spec.x", Changes: 9, Managers: []string{"a", "b"}}}
	r.Coverage.Busiest[0].Why = "an edit"
	r.Changes = []report.Write{{Type: report.Created, Object: madeUp("web").Object}}
	source := markdown(t, r)
	for _, want := range []string{
		"| Times | Where | Why it is not reported |\n|---|---|---|\n| 9x | `Service/web  .spec.x` | by a and b: an edit |\n",
		"7 earlier ones are left out", "**Since:** 2026-01-05 11:00:00 UTC",
	} {
		if !strings.Contains(source, want) {
			t.Errorf("no %q in:\n%s", want, source)
		}
	}
}
