package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

func readDoc(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func blocks(text, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func allDocs(t *testing.T) []string {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	return append(pages, "../README.md")
}

func TestRulesPageIsCurrent(t *testing.T) {
	if diff := cmp.Diff(readDoc(t, "../docs/rules.md"), run(t, os.DevNull, "explain", "-o", "markdown").stdout.String()); diff != "" {
		t.Errorf("docs/rules.md is stale; run make docs:\n%s", diff)
	}
}

func TestDemo(t *testing.T) {
	demo := exec.CommandContext(t.Context(), "make", "--silent", "demo", "PLUGIN="+filepath.Join(t.TempDir(), "kubectl-driftcheck"))
	demo.Dir = ".."
	demo.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	out, err := demo.CombinedOutput()
	const headline = "FIGHT: kube-controller-manager and argocd-controller keep overwriting .spec.replicas."
	if err != nil || !strings.Contains(string(out), headline) {
		t.Errorf("%v\n%s", err, out)
	}
}

// TestReadmeExamples stages the fight that the README shows, and runs each of its commands.
func TestReadmeExamples(t *testing.T) {
	t.Parallel()
	l := server(t)
	readme := readDoc(t, "../README.md")
	folder := t.TempDir()
	mustApply(t, l.Client, parse("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"), "setup")
	web := parse(`{apiVersion: apps/v1, kind: Deployment,
metadata: {name: web, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "shop:apps/Deployment:shop/web"}},
spec: {replicas: 2, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}}}`)
	for range 4 {
		mustApply(t, l.Client, web, "argocd-controller")
		_, err := l.Kubectl(t.Context(), "", "patch", "deployment/web", "-n=shop", "--subresource=scale",
			"--field-manager=kube-controller-manager", "--type=merge", `-p={"spec":{"replicas":4}}`)
		must(t, err)
	}
	examples, err := filepath.Abs("../examples")
	must(t, err)
	must(t, os.Symlink(examples, filepath.Join(folder, "examples")))
	must(t, os.WriteFile(filepath.Join(folder, "web.yaml"), []byte(asJSON(web)), 0o600))
	shell := func(line string) string {
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir = folder
		command.Env = lab.Environ(scratch, l.Kubeconfig, scratch)
		out, _ := command.CombinedOutput()
		// Only history runs no rule.
		want := plain.Pick(strings.Contains(line, " history "), 0, 1)
		if command.ProcessState.ExitCode() != want {
			t.Errorf("%s: %v, want exit %d\n%s", line, command.ProcessState, want, out)
		}
		return string(out)
	}

	ran := 0
	for line := range strings.Lines(strings.Join(blocks(readme, "sh"), "")) {
		if strings.HasPrefix(line, "kubectl driftcheck") {
			shell(line)
			ran++
		}
	}
	// Only the lines with times and counts may differ from the output that the README shows.
	timeless := func(text string) []string {
		return slices.DeleteFunc(strings.Split(text, "\n"), regexp.MustCompile(`Pace|█|\d\d:\d\d|Checked|Effects`).MatchString)
	}
	command, shown, _ := strings.Cut(blocks(readme, "console")[0], "\n")
	printed := shell(strings.TrimPrefix(command, "$ "))
	if diff := cmp.Diff(timeless(shown), timeless(printed)); diff != "" || ran < 4 {
		t.Errorf("%d commands ran; output (-README +now):\n%s", ran, diff)
	}
}

func TestDocsMatchTheProduct(t *testing.T) {
	var example string
	for _, compiled := range []string{"operator/reconciler.go", "operator/reconciler_test.go", "../pkg/analyze/example_test.go"} {
		example += readDoc(t, compiled)
	}
	for _, page := range allDocs(t) {
		text := readDoc(t, page)
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for _, code := range blocks(text, "go") {
			if !strings.Contains(example, code) {
				t.Errorf("%s shows code that no test compiles:\n%s", page, code)
			}
		}
		// With --help a command does nothing, but still refuses a flag that it does not know.
		scripts := strings.Join(blocks(text, "sh"), "")
		for _, command := range regexp.MustCompile(`kubectl driftcheck ([^|>#\n]+)`).FindAllStringSubmatch(scripts, -1) {
			run(t, os.DevNull, append(strings.Fields(command[1]), "--help")...).wantExit(t, 0)
		}
	}
	ignoreFile := writeFile(t, "ignore.yaml", blocks(readDoc(t, "../docs/ci.md"), "yaml")[0])
	run(t, os.DevNull, "scan", "--from", "../examples/gitops-vs-autoscaler.jsonl", "--ignore-file", ignoreFile).wantExit(t, 1)
}
