package documents

import (
	"errors"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

func TestYAMLErrorsNameTheLineAndQuoteNoValue(t *testing.T) {
	for _, test := range []struct {
		third string
		line  int
		cause string
	}{
		{"c: d: hunter2", 3, "mapping values are not allowed"},
		{"c: .inf", 3, "JSON has no form for this value"},
		{"c: !!int hunter2", 3, "JSON has no form for this value"},
		{"c: !!binary hunter2", 3, "JSON has no form for this value"},
		{"[hunter2]: c", 3, "a key is a map or a list"},
		{"null: hunter2", 3, "a key is null"},
		{"<<: hunter2", 3, "<< must name a map"},
		{"kind: hunter2", 3, "kind comes twice"},
		{`c: {9000: hunter2, "9000": b}`, 3, `the key "9000" comes twice`},
		{`c: {"true": hunter2, on: b}`, 3, `the key "true" comes twice`},
		{"c: {{ .Values.hunter2 }}", 3, "an unrendered Helm template"},
		{"c: \"up {{ $labels.pod }}\"\nd: {{ .Values.hunter2 }}", 4, "an unrendered Helm template"},
		// For these two, neither parser tells the line, so it is the first of the document.
		{"c: *hunter2", 1, "names no anchor"},
		{"18446744073709551615: hunter2", 1, "kubectl cannot convert"},
	} {
		_, err := YAMLToJSON("kind: Secret\nb: 2\n" + test.third + "\n")
		got, ok := backport.AsType[lineError](err)
		if !ok {
			t.Errorf("%s: no error with a line: %v", test.third, err)
			continue
		}
		if got.line != test.line || !strings.Contains(got.Error(), test.cause) {
			t.Errorf("%s: line %d: %v, want line %d: %s", test.third, got.line, got, test.line, test.cause)
		}
		if strings.Contains(got.Error(), "hunter2") {
			t.Errorf("%s: the error quotes the value: %v", test.third, got)
		}
	}
}

func TestBrokenTextDoesNotEndADocumentSilently(t *testing.T) {
	for text, line := range map[string]int{
		"{\n  kind: Secret }type: Opaque,\n  data: {}\n}\n": 2,
		"  kind: Secret\n stray\n  data: {}\n":              3,
	} {
		_, err := YAMLToJSON(text)
		got, ok := backport.AsType[lineError](err)
		if !ok || got.line != line {
			t.Errorf("%q: %#v, want an error on line %d", text, err, line)
		}
	}
}

func TestYAMLNestsUpToTheLimit(t *testing.T) {
	for depth, want := range map[int]error{limits.MaxDepth: nil, limits.MaxDepth + 1: limits.ErrTooDeep} {
		_, err := YAMLToJSON(strings.Repeat("- ", depth) + "x")
		if !errors.Is(err, want) {
			t.Errorf("%d levels: %v, want %v", depth, err, want)
		}
	}
}

func TestAliasesThatKubectlRefusesAreOverTheLimit(t *testing.T) {
	text := "a: &a [" + strings.Repeat("x,", 250) + "]\nb: [" + strings.Repeat("*a,", 250) + "]"
	_, err := YAMLToJSON(text)
	if !errors.Is(err, limits.ErrAliasedValues) {
		t.Errorf("%v, want %v", err, limits.ErrAliasedValues)
	}
}
