package files

import (
	"errors"
	"io"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

func TestLines(t *testing.T) {
	found, problems := ReadManifests(t.Context(), []string{Stdin}, false, strings.NewReader(`$ cat all.yaml
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  tls.key: x
---
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: web
  spec:
    containers:
    - name: a
    - name: b
      resources:
        limits: {example.com/gpu: 1}
`))
	if len(found) != 2 || problems != nil {
		t.Fatal(found, problems)
	}
	for written, want := range map[string]int{
		".": 11, `.spec.containers[name="b"]`: 18, `.spec.containers[name="b"].resources.limits.example.com/gpu`: 20,
		`.spec.containers[name="gone"].image`: 16,
	} {
		if path, _ := fields.Parse(written); found[1].Line(path) != want {
			t.Errorf("%s is on line %d, want %d", written, found[1].Line(path), want)
		}
	}
	if got := found[0].Line(fields.Of("data", "tls.key")); got != 7 {
		t.Errorf("a key under stringData is on line %d, want 7", got)
	}
}

func TestForgottenSeparatorIsNamed(t *testing.T) {
	_, problems := ReadManifests(t.Context(), []string{Stdin}, false, strings.NewReader(objectYAML(1)+objectYAML(2)))
	if len(problems) != 1 || problems[0].Line != 10 || !strings.Contains(problems[0].Cause.Error(), "put --- between") {
		t.Errorf("%+v", problems)
	}
}

var yamlSamples = []string{
	"a: [yes, No, on, y, 'yes', ~, null, '', 0x1F, 0o17, 0755, 1_000, +5, 1e3, 1.50, -0, 9007199254740993, 2026-01-05, 1:30, !!str 5, !!binary aGk=]",
	"{on: 1, 5: 2, a: 3, a: 4}", "base: &b {x: 1, y: 2}\nc: {x: 0, <<: *b}\nd: {<<: [*b, {y: 3, z: 4}], x: 5}",
	"a: >-\n  folded\n  text\nb: |+\n  kept\n\nc: \"\\u00e9\\t<&>\"",
}

func TestYAMLReadsAsInKubectl(t *testing.T) {
	for _, text := range yamlSamples {
		want, err := yaml.YAMLToJSON([]byte(text))
		got, ourErr := yamlToJSON(text)
		if err != nil || ourErr != nil || !value.Equal(got, string(want)) {
			t.Errorf("%s\n got %s (%v)\nwant %s (%v)", text, got, ourErr, want, err)
		}
	}
}

func TestManifestLimits(t *testing.T) {
	for want, input := range map[error]io.Reader{
		errTooMany:   strings.NewReader(`{"x":[` + strings.Repeat("0,", 2*maxYAMLValues) + "0]," + objectJSON(1)[1:]),
		errManifests: &repeating{text: `{"apiVersion":"v1","kind":"A","metadata":{"name":"a"}}` + "\n"},
		errUnusable:  &repeating{text: "x\n"},
	} {
		if _, problems := ReadManifests(t.Context(), []string{Stdin}, false, input); len(problems) != 1 || !errors.Is(problems[0].Cause, want) || !problems[0].Fatal {
			t.Errorf("%+v, want %v", problems, want)
		}
	}
}
