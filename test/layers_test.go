package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
)

const module = "github.com/kubectl-driftcheck/kubectl-driftcheck/"

// bands lists the packages in the order in which data passes them. Each may import only those before it.
var bands = [][]string{
	{"internal/property", "internal/backport", "internal/lists", "internal/kube/value", "internal/plain", "pkg/report"},
	{"internal/kube/builtin"},
	{"internal/kube/object", "internal/kube/objectcache", "internal/kube/fields", "internal/apply/schema", "internal/kube/redact"},
	{"internal/apply/merge", "internal/tools/remedy", "internal/judge/ignore", "internal/judge/baseline", "internal/judge/verdict"},
	readers,
	{"internal/loops/activity", "internal/loops/program"},
	{"internal/loops/history", "internal/loops/traffic"},
	{"internal/tools", "internal/loops/family"},
	{"internal/loops/excuse", "internal/loops/shape", "internal/loops/journal", "internal/apply/predict"},
	{"internal/judge/rules", "internal/judge/engine", "internal/judge/notices"},
	{"pkg/analyze", "pkg/drifttest", "pkg/render"},
	collectors,
	{"internal/cli", "cmd/kubectl-driftcheck"},
}

var collectors = []string{
	"internal/collect", "internal/collect/record", "internal/collect/sink", "internal/collect/requests", "internal/collect/controllers",
	"internal/collect/survey", "internal/collect/diff",
}

// collectorsAnd lists the packages that fetch, and some more.
func collectorsAnd(others ...string) []string { return slices.Concat(collectors, others) }

var readers = slices.Concat([]string{"internal/source/cluster"}, fileReaders, []string{"internal/source/desired"})

var fileReaders = []string{
	"internal/source/files/limits", "internal/source/files/documents", "internal/source/files/audit",
	"internal/source/files/recording", "internal/source/files/logs", "internal/source/files/order", "internal/source/files",
}

// onlyFor names who may import a package, where that is fewer than the bands allow.
var onlyFor = map[string][]string{
	// It sets flags of the test binary, so only tests import it.
	"internal/property": nil,
	// What knows and judges does no I/O.
	"internal/source/cluster": collectorsAnd("internal/cli"),
	"internal/source/files":   collectorsAnd("internal/source/desired", "internal/cli"),
	"internal/source/desired": collectorsAnd("internal/cli"),
	// Files are read through package files. Only a recording is also written.
	"internal/source/files/limits":    fileReaders,
	"internal/source/files/documents": fileReaders,
	"internal/source/files/audit":     {"internal/source/files"},
	"internal/source/files/order":     {"internal/source/files"},
	"internal/source/files/recording": collectorsAnd("internal/source/files", "internal/cli"),
	// Nothing is recorded that has not passed the sink, and no command's work depends on another's.
	"internal/collect/record": {"internal/collect/sink"},
	"internal/collect/survey": {"internal/cli"},
	// No view knows a rule, and the CLI does not go through the public API.
	"internal/judge/rules": collectorsAnd("internal/judge/engine", "pkg/analyze", "pkg/drifttest", "internal/cli"),
	"pkg/analyze":          nil,

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath": {"internal/kube/fields", "internal/apply/schema", "internal/apply/merge"},
}

func TestImportsGoOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-C", "..", "-f", `{{.ImportPath}} {{join .Imports " "}}`,
		"./cmd/...", "./internal/...", "./pkg/...")
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	order := slices.Concat(bands...)
	for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "")) {
		names := strings.Fields(line)
		importer, place := names[0], slices.Index(order, names[0])
		if place < 0 {
			t.Errorf("%s is in no band", importer)
		}
		for _, imported := range names[1:] {
			allowed, limited := onlyFor[imported]
			if slices.Index(order, imported) > place || (limited && !slices.Contains(allowed, importer)) {
				t.Errorf("%s may not import %s", importer, imported)
			}
		}
	}
}

// An operator that imports us takes on our requirements, and Go ignores our replacements there.
func TestRootModuleLeavesControllerRuntimeAlone(t *testing.T) {
	graph, err := exec.Command("go", "-C", "..", "mod", "graph").Output()
	must(t, err)
	if bytes.Contains(graph, []byte(" sigs.k8s.io/controller-runtime@")) {
		t.Error("the root module requires controller-runtime")
	}
	if strings.Contains(readDoc(t, "../go.mod"), "replace") {
		t.Error("the root module has a replace")
	}
}

func TestOnlyRulesNameARule(t *testing.T) {
	for _, folder := range collectorsAnd("pkg/render", "internal/judge/verdict", "internal/judge/engine", "internal/cli") {
		sources, _ := filepath.Glob(filepath.Join("..", folder, "*.go"))
		if len(sources) == 0 {
			t.Errorf("%s is gone", folder)
		}
		for _, name := range sources {
			source, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			for _, id := range rules.IDs(rules.All()) {
				if !strings.HasSuffix(name, "_test.go") && bytes.Contains(source, []byte(strconv.Quote(id))) {
					t.Errorf("%s names the rule %s", name, id)
				}
			}
		}
	}
}
