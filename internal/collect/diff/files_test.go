package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// savedMap is a ConfigMap as a server returns it. The times are days of one month.
type savedMap struct {
	namespace, name, uid, level       string
	resourceVersion, created, written int
}

func (m savedMap) String() string {
	const text = `{"apiVersion":"v1","kind":"ConfigMap","data":{"level":%q},"metadata":{"namespace":%q,"name":%q,"uid":%q,` +
		`"resourceVersion":"%d","creationTimestamp":"2026-01-%02dT00:00:00Z","managedFields":[{"manager":"deployer",` +
		`"operation":"Apply","apiVersion":"v1","time":"2026-01-%02dT00:00:00Z","fieldsV1":{"f:data":{"f:level":{}}}}]}}`
	return fmt.Sprintf(text, m.level, m.namespace, m.name, m.uid, m.resourceVersion, m.created, m.written)
}

func listOf(items ...any) string {
	texts := lists.Map(items, func(item any) string { return fmt.Sprint(item) })
	return `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(texts, ",") + `]}`
}

func diffWithFiles(t *testing.T, manifest string, dumps ...string) collect.Result {
	t.Helper()
	var paths []string
	for _, text := range append([]string{manifest}, dumps...) {
		path := filepath.Join(t.TempDir(), "file.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	diff := Work{
		Source:    collect.Source{From: paths[1:]},
		Manifests: &desired.Input{Files: paths[:1]},
		Engine:    Local,
		Progress:  &collect.Progress{},
	}
	result, err := diff.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWhatSavedFilesCanShow(t *testing.T) {
	const (
		manifest = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"shop","name":"app"},"data":{"level":"info"}}`
		service  = `{"apiVersion":"v1","kind":"Service","metadata":{"namespace":"shop","name":"web","managedFields":[{"fieldsV1":{}}]}}`
		system   = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"kube-system","uid":"%s"}}`
	)
	app := func(uid, level string, resourceVersion, created, written int) string {
		return savedMap{"shop", "app", uid, level, resourceVersion, created, written}.String()
	}
	other := savedMap{"shop", "other", "o", "info", 5, 1, 1}
	elsewhere := savedMap{"bank", "other", "e", "info", 6, 1, 1}
	current := app("a", "info", 90, 5, 6)
	bare := fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","data":{"level":"info"},"metadata":{"namespace":"shop","name":"app",`+
		`"resourceVersion":"90","annotations":{"kubectl.kubernetes.io/last-applied-configuration":%q}}}`, manifest)

	for name, test := range map[string]struct {
		dumps                   []string
		finding, gap, unchecked string
		fails                   bool
	}{
		"no such type":        {dumps: []string{listOf(service)}, gap: "no ConfigMap at all", fails: true},
		"no such namespace":   {dumps: []string{listOf(service, elsewhere)}, gap: "no ConfigMap of the namespace shop", fails: true},
		"one named object":    {dumps: []string{other.String()}, gap: "single objects", fails: true},
		"named objects":       {dumps: []string{service + "\n" + other.String()}, gap: "single objects", fails: true},
		"a list of one":       {dumps: []string{listOf(other)}, finding: "MISSING inferred"},
		"named beside a list": {dumps: []string{listOf(service, service), other.String()}, gap: "single objects", fails: true},
		"a list lacks it":     {dumps: []string{listOf(service, other)}, finding: "MISSING inferred"},
		"seen to go":          {dumps: []string{`{"type":"DELETED","object":` + current + `}`}, finding: "MISSING seen"},

		"a later dump":               {dumps: []string{app("a", "debug", 10, 5, 5), current}},
		"made again":                 {dumps: []string{app("b", "debug", 10, 1, 2), current}, unchecked: "another uid"},
		"seen to be made again":      {dumps: []string{`{"type":"DELETED","object":` + app("b", "debug", 10, 1, 2) + `}`, current}},
		"created later, but earlier": {dumps: []string{app("b", "debug", 10, 7, 7), current}, gap: "several clusters", fails: true},
		"both at one time":           {dumps: []string{app("b", "debug", 10, 1, 8), current}, gap: "several clusters", fails: true},
		"told by another object": {
			dumps: []string{listOf(current, fmt.Sprintf(system, "x")), listOf(other, fmt.Sprintf(system, "y"))},
			gap:   "several clusters", fails: true,
		},

		"managedFields only on another": {dumps: []string{listOf(other, bare)}, gap: "no managedFields"},
		"managedFields on one copy":     {dumps: []string{listOf(other, current, bare)}},
	} {
		for range 2 {
			slices.Reverse(test.dumps)
			result := diffWithFiles(t, manifest, test.dumps...)
			coverage := result.Report.Coverage
			findings := lists.Map(result.Report.Findings, func(f report.Finding) string { return f.Verdict + " " + string(f.Certainty) })
			says := func(gaps []report.Gap, want string) bool {
				return (len(gaps) == 0) == (want == "") && strings.Contains(fmt.Sprint(gaps), want)
			}
			if strings.Join(findings, ",") != test.finding || !says(coverage.Gaps, test.gap) || !says(coverage.Unchecked, test.unchecked) {
				t.Errorf("%s: findings %v, gaps %v, unchecked %v", name, findings, coverage.Gaps, coverage.Unchecked)
			}
			if failed := len(result.Failures) > 0; failed != test.fails {
				t.Errorf("%s: failures %v", name, result.Failures)
			}
		}
	}
}

func TestAManifestIsCheckedThoughItsTypeWasNotSaved(t *testing.T) {
	const manifest = `{"apiVersion":"v1","kind":"Service","metadata":{"namespace":"shop","name":"web"},"spec":{"prots":[]}}`
	r := diffWithFiles(t, manifest, savedMap{"shop", "other", "o", "info", 5, 1, 1}.String()).Report
	if len(r.Findings) != 1 || r.Findings[0].Path != ".spec.prots" || len(r.Coverage.Gaps) != 1 {
		t.Errorf("findings %v, gaps %v", r.Findings, r.Coverage.Gaps)
	}
}
