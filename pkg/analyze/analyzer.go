// Package analyze says why Kubernetes objects never settle. It does no I/O and reads no clock.
//
// [Diff] answers "is an update needed, and why?" for one desired and one live object.
// An [Analyzer] is shown versions of objects and answers "does this settle?".
// Neither ever returns a Secret value.
package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Options configures an Analyzer. The zero value runs every rule that needs no manifest.
type Options struct {
	// Rules has the ids of the rules to run; nil means all.
	Rules []string
	// Ownership adds each object's managedFields entries to the report.
	Ownership bool
	// Field adds each field at or under this path to the report, with its value and owners.
	Field string
	// KubectlFlags go into suggested commands, such as "--context", "prod".
	KubectlFlags []string
	// Scheme tells the kind of typed objects whose TypeMeta is empty. Built-in types need none.
	Scheme *runtime.Scheme
}

// Analyzer finds loops, ownership problems and stuck objects in what it is shown. Its memory
// follows the number of objects, not of versions. It is safe for concurrent use.
type Analyzer struct {
	options Options

	mutex    sync.Mutex
	store    *history.Store
	redactor redact.Redactor
	gaps     []report.Gap
}

// New returns an Analyzer that has seen nothing.
func New(options Options) *Analyzer { return &Analyzer{options: options, store: history.NewStore()} }

// Observe takes one version of an object, or a Kubernetes Event, as a watch delivers it. For an
// object that was read with get or list, leave the type empty: any number of writes may have gone
// before it. Objects need their managedFields for writers to be named.
func (a *Analyzer) Observe(event watch.Event) error {
	// This module's own readers have parsed and redacted already.
	seen, prepared := event.Object.(*object.Observation)
	if !prepared {
		if event.Type == watch.Bookmark {
			return nil
		}
		if event.Type == watch.Error {
			return errors.New("the watch ended with an error, so changes may be missing")
		}
		parsed, err := convert(event.Object, a.options.Scheme)
		if err != nil {
			return err
		}
		seen = &object.Observation{Object: parsed, Deleted: event.Type == watch.Deleted, Snapshot: event.Type == ""}
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if !prepared {
		seen.Object = a.redactor.Object(seen.Object)
	}
	if seen.Gap != nil && !slices.Contains(a.gaps, *seen.Gap) {
		a.gaps = append(a.gaps, *seen.Gap)
	}
	if seen.Context != "" && a.options.KubectlFlags == nil {
		a.options.KubectlFlags = []string{"--context", seen.Context}
	}
	a.store.Add(seen)
	return nil
}

// Report runs the rules on all that was observed so far. "Now" is the newest time in that data.
func (a *Analyzer) Report() report.Report {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	w := newWorld(a.store, remedy.Kubectl(a.options.KubectlFlags))
	var found []*finding
	for _, track := range w.tracks {
		for _, rule := range rules {
			if rule.check != nil && a.runs(rule.ID) {
				found = append(found, rule.check(w, track)...)
			}
		}
	}
	if a.runs(conditionFlapping) {
		found = append(found, w.waitingDependents(found)...)
	}
	result := report.Report{SchemaVersion: report.SchemaVersion, Coverage: a.coverage()}
	result.SetFindings(w.linkCauses(found))
	if a.options.Ownership {
		result.Ownership = ownership(w.tracks)
	}
	if a.options.Field != "" {
		var gaps []report.Gap
		result.Fields, gaps = fieldOwners(w.tracks, a.options.Field)
		result.Coverage.Gaps = append(result.Coverage.Gaps, gaps...)
	}
	return result
}

func (a *Analyzer) runs(rule string) bool {
	return a.options.Rules == nil || slices.Contains(a.options.Rules, rule)
}

func (a *Analyzer) coverage() report.Coverage {
	store := a.store
	coverage := report.Coverage{
		Objects: store.Subjects(), Versions: store.Versions, Changes: store.Changes, Until: store.Now,
		Gaps: append([]report.Gap{}, a.gaps...),
	}
	for _, seen := range store.Types {
		coverage.History = append(coverage.History, *seen)
	}
	slices.SortFunc(coverage.History, func(a, b report.TypeHistory) int { return cmp.Compare(a.Type, b.Type) })
	slices.SortFunc(coverage.Gaps, func(a, b report.Gap) int { return cmp.Or(cmp.Compare(a.Why, b.Why), cmp.Compare(a.What, b.What)) })
	if store.Late > 0 {
		coverage.Gaps = append(coverage.Gaps, report.Gap{
			What: plain.Count(store.Late, "version"), Why: "repeated, or too far out of order to be compared; name the files so that they sort by time",
		})
	}
	if store.Bodiless > 0 {
		coverage.Gaps = append(coverage.Gaps, report.Gap{
			What: plain.Count(store.Bodiless, "audited write"),
			Why:  "logged without a response body, which cannot show the field that changed, nor that a patch changed nothing; log at level RequestResponse",
		})
	}
	return coverage
}

// convert reads any Kubernetes object, typed or unstructured.
func convert(from runtime.Object, types *runtime.Scheme) (*object.Object, error) {
	if parsed, ok := from.(*object.Object); ok {
		return parsed, nil
	}
	if from == nil {
		return nil, errors.New("the object is nil")
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(from)
	if err != nil {
		return nil, fmt.Errorf("cannot read the %T: %w", from, err)
	}
	text := value.Encode(content)
	if from.GetObjectKind().GroupVersionKind().Kind == "" {
		for _, known := range []*runtime.Scheme{types, scheme.Scheme} {
			if known == nil {
				continue
			}
			if kinds, _, err := known.ObjectKinds(from); err == nil {
				return object.Parse(object.Typed(text, kinds[0].GroupVersion().String(), kinds[0].Kind))
			}
		}
		return nil, fmt.Errorf("the %s has no apiVersion and kind: set them, or pass a Scheme", strings.TrimPrefix(fmt.Sprintf("%T", from), "*"))
	}
	return object.Parse(text)
}
