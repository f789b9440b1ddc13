package test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"pgregory.net/rapid"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	catalog "github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	judge "github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

type engine string

const (
	serverEngine engine = "server"
	autoEngine   engine = "auto"
	localEngine  engine = "local"
)

var engines = []engine{serverEngine, autoEngine, localEngine}

// TestServerIsTheOracle asks each engine what an apply would do, then really applies and compares paths, values and refusals.
// Any disagreement fails, unless the prediction itself has left that very point open. Run more scenarios with: make oracle.
func TestServerIsTheOracle(t *testing.T) {
	t.Parallel()
	o := newOracle(t)
	serial := 0
	property.Check(t, func(rt *rapid.T) {
		serial++
		o.play(rt, drawScenario(rt, o.generator(rt, serial), methods...))
	})
	t.Log(o.counts)
}

// oracle plays scenarios in a namespace of its own.
type oracle struct {
	t                        *testing.T
	lab                      *lab.Lab
	namespace, widgetVersion string
	schemas                  *catalog.Catalog
	minorVersion             int
	counts                   tally
}

func newOracle(t *testing.T) *oracle {
	l := server(t)
	namespace := newNamespace(t, l)
	widget := widgets(t, l, namespace, widgetSpec)
	source := openAPISource{discovery.NewDiscoveryClientForConfigOrDie(l.Config)}
	eventually(t, "the schema is published", func() bool { return source.OpenAPI(widget.GroupVersionKind().GroupVersion()) != nil })
	return &oracle{
		t: t, lab: l, namespace: namespace, widgetVersion: widget.GetAPIVersion(),
		schemas: &catalog.Catalog{OpenAPI: source.OpenAPI}, minorVersion: minorVersion(t, l), counts: tally{},
	}
}

func (o *oracle) generator(t *rapid.T, serial int) *generator {
	return newGenerator(t, o.namespace, fmt.Sprint("o", serial), o.widgetVersion)
}

// question is one way to ask about a scenario.
type question struct {
	engine engine
	// withRecord hands over what Helm's release record has.
	withRecord bool
}

func (o *oracle) play(t fataler, s *scenario) {
	ctx := o.t.Context()
	s.stage(ctx, t, o.lab)
	defer func() { _ = o.lab.Client.Delete(ctx, s.live) }()

	var questions []question
	for _, e := range engines {
		questions = append(questions, question{engine: e})
		if s.byHelm() {
			questions = append(questions, question{engine: e, withRecord: true})
		}
	}
	answers := map[question][]answer{}
	for _, q := range questions {
		answers[q] = o.ask(t, s, q)
	}
	s.applyDesired(ctx, t, o.lab)

	o.counts.addScenario(s)
	for _, q := range questions {
		var wrong []disagreement
		leftOpen := false
		for _, a := range answers[q] {
			all := compare(s, q.engine, a)
			undisclosed := a.undisclosed(all)
			leftOpen = leftOpen || len(undisclosed) < len(all)
			wrong = append(wrong, undisclosed...)
		}
		if len(wrong) > 0 {
			points := strings.Join(lists.Map(wrong, disagreement.String), "\n")
			t.Fatal(fmt.Sprintf("%+v disagrees with the server:\n%s\n%s", q, points, s))
		}
		o.counts.addOutcome(s, q, leftOpen)
	}
}

// answer is a prediction, with the findings that the rules make of it.
type answer struct {
	*predict.Prediction
	findings []report.Finding
}

// ask asks one engine. If that infers the wrong manager, it asks again and names the right one,
// so that this mistake hides no other.
func (o *oracle) ask(t fataler, s *scenario, q question) (answers []answer) {
	options := predict.Options{Schemas: o.schemas, AlwaysDryRun: q.engine == serverEngine}
	options.MinorVersion = func() int { return o.minorVersion }
	if q.engine != localEngine {
		options.DryRun = dryRunOn(o.t.Context(), o.lab.Client, s.live)
	}
	if q.withRecord {
		options.Previous = &predict.Revision{Manifest: asObject(t, s.first), ServerSide: s.method == helm4ServerSide}
	}
	managers := []string{s.manager()}
	if s.inferManager {
		managers = []string{"", s.manager()}
	}
	for _, manager := range managers {
		options.FieldManager = manager
		prediction, err := predict.Apply(asObject(t, s.desired), asObject(t, s.live), options)
		must(t, err)
		must(t, prediction.DryRunError)
		findings := lists.Map(judge.Judge(prediction, remedy.Kubectl{}), func(f *rules.Finding) report.Finding { return f.Finding })
		answers = append(answers, answer{prediction, findings})
		if prediction.Applier.Manager == s.manager() {
			break
		}
	}
	return answers
}

func asObject(t fataler, u *unstructured.Unstructured) *object.Object {
	parsed, err := object.Parse(encode(u.Object))
	must(t, err)
	return parsed
}

func dryRunOn(ctx context.Context, c client.Client, target *unstructured.Unstructured) predict.DryRunFunc {
	return func(patchType types.PatchType, patch []byte, manager string) (*object.Object, error) {
		options := []client.PatchOption{client.DryRunAll, client.FieldOwner(manager)}
		if patchType == types.ApplyPatchType {
			options = append(options, client.ForceOwnership)
		}
		after := target.DeepCopy()
		if err := c.Patch(ctx, after, client.RawPatch(patchType, patch), options...); err != nil {
			return nil, err
		}
		return object.Parse(encode(after.Object))
	}
}

type openAPISource struct{ server *discovery.DiscoveryClient }

func (s openAPISource) OpenAPI(version schema.GroupVersion) []byte {
	path := "apis/" + version.String()
	if version.Group == "" {
		path = "api/" + version.Version
	}
	documents, err := s.server.OpenAPIV3().Paths()
	if err != nil || documents[path] == nil {
		return nil
	}
	document, err := documents[path].Schema(runtime.ContentTypeJSON)
	if err != nil {
		return nil
	}
	return document
}

// tally counts scenarios, for the log and for docs/diff.md.
type tally map[string]int

func (t tally) addScenario(s *scenario) {
	t["scenarios"]++
	t["scenarios of kind "+s.live.GetKind()]++
	t["scenarios applied by "+string(s.method)]++
	if s.inferManager {
		t["scenarios with an inferred manager"]++
	}
	if len(s.changes) > 0 {
		t["scenarios with changes"]++
	}
	if s.conflicted {
		t["scenarios with a conflict"]++
	}
	if s.refusal != nil {
		t["scenarios that are refused"]++
	}
}

func (t tally) addOutcome(s *scenario, q question, leftOpen bool) {
	by := string(s.method)
	if q.withRecord {
		by += " with its record"
	}
	outcome := "agrees"
	if leftOpen {
		outcome = "differs only where it says that it may"
	}
	t[fmt.Sprintf("%s %s, by %s", q.engine, outcome, by)]++
}

func (t tally) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&out, "\n%5d %s", t[name], name)
	}
	return out.String()
}
