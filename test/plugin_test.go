package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// process is one run of the plugin.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// prepare returns a run that can reach only the cluster of this kubeconfig; os.DevNull means none.
func prepare(t testing.TB, kubeconfig string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), plugin(), args...)}
	p.Env = lab.Environ(scratch, kubeconfig, scratch)
	p.Stdout = &p.stdout
	p.Stderr = &p.stderr
	return p
}

func (p *process) wait(t testing.TB) *process {
	t.Helper()
	if p.Process == nil {
		must(t, p.Start())
	}
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return p
}

func run(t testing.TB, kubeconfig string, args ...string) *process {
	t.Helper()
	return prepare(t, kubeconfig, args...).wait(t)
}

func (p *process) wantExit(t testing.TB, code int) *process {
	t.Helper()
	if p.ProcessState.ExitCode() != code {
		t.Fatalf("%v: %v, want exit %d\n%s%s", p.Args[1:], p.ProcessState, code, &p.stdout, &p.stderr)
	}
	return p
}

// wantError checks for exit code 2 with one line that names the cause.
func (p *process) wantError(t testing.TB, cause string) {
	t.Helper()
	complaint := p.wantExit(t, 2).stderr.String()
	if !strings.Contains(complaint, cause) || strings.Count(complaint, "\n") != 1 {
		t.Fatalf("%v: standard error is %q, want one line with %q", p.Args[1:], complaint, cause)
	}
}

func (p *process) report(t testing.TB) report.Report {
	t.Helper()
	r, err := parseReport(p.stdout.String())
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", p.Args[1:], err, &p.stdout, &p.stderr)
	}
	return r
}

// check runs with -o json, and compares the exit code and all findings.
func check(t testing.TB, kubeconfig string, args []string, want ...string) report.Report {
	t.Helper()
	p := run(t, kubeconfig, append(args, "-o", "json")...)
	r := p.report(t)
	wantFindings(t, r, want...)
	p.wantExit(t, exitFor(r))
	return r
}

func exitFor(r report.Report) int {
	if r.Has(report.Warning) {
		return 1
	}
	return 0
}

func wantFindings(t testing.TB, r report.Report, want ...string) {
	t.Helper()
	if diff := cmp.Diff(append([]string{}, want...), summarise(r)); diff != "" {
		t.Fatalf("findings (-want +got):\n%s\n%s\ngaps: %v", diff, r.Headline, r.Coverage.Gaps)
	}
}

func wantGap(t testing.TB, r report.Report, what, why string) {
	t.Helper()
	matches := func(g report.Gap) bool { return strings.Contains(g.What, what) && strings.Contains(g.Why, why) }
	if !slices.ContainsFunc(r.Coverage.Gaps, matches) {
		t.Fatalf("no gap on %q because of %q in %v", what, why, r.Coverage.Gaps)
	}
}

// summarise writes each finding as "[info ][effect ]RULE Kind/name[ PATH][ by MANAGER,MANAGER]".
func summarise(r report.Report) []string {
	lines := []string{}
	for _, f := range r.Findings {
		line := strings.TrimSpace(fmt.Sprint(f.Rule, " ", f.Object, " ", f.Path))
		if len(f.Managers) > 0 {
			line += " by " + strings.Join(slices.Sorted(slices.Values(f.Managers)), ",")
		}
		if f.CausedBy != "" {
			line = "effect " + line
		}
		if f.Severity == report.Info {
			line = "info " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// reportSchema is the published schema, closed to unknown fields so that it must describe them all.
var reportSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	text, err := os.ReadFile("../docs/report.schema.json")
	if err != nil {
		return nil, err
	}
	closed := strings.ReplaceAll(string(text), `"properties":`, `"additionalProperties": false, "properties":`)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(closed))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("report", document); err != nil {
		return nil, err
	}
	return compiler.Compile("report")
})

// parseReport also checks what holds for every report.
func parseReport(text string) (r report.Report, err error) {
	schema, err := reportSchema()
	if err != nil {
		return r, err
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return r, err
	}
	if err := errors.Join(schema.Validate(document), json.Unmarshal([]byte(text), &r)); err != nil {
		return r, err
	}
	ids := map[string]bool{}
	for _, f := range r.Findings {
		precedesCause := f.CausedBy != "" && !ids[f.CausedBy]
		lacksFix := f.Severity != report.Info && len(f.Fixes) == 0
		if ids[f.ID] || precedesCause || lacksFix {
			return r, fmt.Errorf("%s on %s repeats an id, precedes its cause or has no fix", f.Rule, f.Object)
		}
		ids[f.ID] = true
		for _, fix := range f.Fixes {
			// Terraform's and Helm's snippets are no YAML.
			if strings.Contains(fix.Snippet, "{{") || strings.Contains(fix.Snippet, " = ") {
				continue
			}
			if _, err := yaml.YAMLToJSONStrict([]byte(fix.Snippet)); err != nil {
				return r, fmt.Errorf("%w in\n%s", err, fix.Snippet)
			}
		}
	}
	return r, nil
}

func golden(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is stale; make golden rewrites it (-want +got):\n%s", path, diff)
	}
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
