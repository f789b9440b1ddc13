package analyze

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// ErrDryRunForbidden is the DryRunError of a user who lacks the right to patch or create.
var ErrDryRunForbidden = predict.ErrDryRunForbidden

// DiffOptions configures Diff. The zero value needs no cluster.
type DiffOptions struct {
	// FieldManager is who applies. If it is empty, Diff infers it from the live object and UpdateNeeded fails.
	FieldManager string
	// Schemas knows custom resources and a cluster's own types. If nil, Diff uses the built-in
	// types and, for other kinds, the list keys in the live object's managedFields.
	Schemas *Schemas
	// DryRun, if set, lets a server confirm the prediction whenever desired and live differ.
	DryRun DryRunFunc
	// AlwaysDryRun asks the server even where they do not differ, which reveals webhooks that
	// change something on every write.
	AlwaysDryRun bool
	// KubectlFlags go into suggested commands, such as "--context", "prod".
	KubectlFlags []string
	// Scheme tells the kind of typed objects whose TypeMeta is empty. Built-in types need none.
	Scheme *runtime.Scheme
}

// DryRunFunc sends a patch for the object with dryRun=All, forced if it is an apply. It returns
// the server's answer, or its refusal as a *StatusError of k8s.io/apimachinery/pkg/api/errors.
type DryRunFunc func(patchType types.PatchType, patch []byte, fieldManager string) (runtime.Object, error)

// Diff says what applying desired would do to live, which is nil if the object does not exist.
// It ignores what the server or other managers filled in, and sees what desired has dropped.
// For that, live needs its managedFields. An error means that no comparison was possible; [DiffResult.Err] says
// whether the one that was made can be relied on. A reconciler that only wants the answer calls [UpdateNeeded].
func Diff(desired, live runtime.Object, options DiffOptions) (DiffResult, error) {
	manifest, err := convert(desired, options.Scheme)
	if err != nil {
		return DiffResult{}, fmt.Errorf("desired: %w", err)
	}
	var current *object.Object
	if !isNil(live) {
		if current, err = convert(live, options.Scheme); err != nil {
			return DiffResult{}, fmt.Errorf("live: %w", err)
		}
	}
	return compare(manifest, current, options)
}

func compare(manifest, live *object.Object, options DiffOptions) (DiffResult, error) {
	schemas := &lookup{schemas: cmp.Or(options.Schemas, &builtInSchemas)}
	cache := &schemas.schemas.results
	key, cacheable := keyOf(manifest, live, options)
	if cacheable {
		if result, found := cache.get(key); found {
			return result, nil
		}
	}

	prediction, err := predict.Apply(manifest, live, predict.Options{
		FieldManager: options.FieldManager,
		Schemas:      schemas,
		DryRun:       options.dryRun(),
		AlwaysDryRun: options.AlwaysDryRun,
		// An unstructured object has often been converted from a typed one.
		FromGoType: true,
	})
	if prediction == nil {
		return withoutCredentials(DiffResult{}, err, manifest, live, options)
	}
	result := resultOf(prediction.WithObjects(manifest, live), manifest, live, options.KubectlFlags)
	if schemas.err != nil {
		result.SchemaError = schemas.err
		result.Gaps = append(result.Gaps, report.Gap{What: prediction.Object.String(), Why: schemas.err.Error()})
	}
	result, err = withoutCredentials(result, err, manifest, live, options)

	// Apply leaves Live out if it sees at once that nothing differs. Such a result is too cheap to cache. One that needs an update is not
	// cached either, as the object is about to change.
	worthKeeping := prediction.Live != nil && !result.UpdateNeeded
	isFinal := err == nil && !schemas.provisional && result.Err() == nil
	if cacheable && worthKeeping && isFinal {
		cache.put(key, result)
	}
	return result, err
}

func withoutCredentials(result DiffResult, err error, desired, live *object.Object, options DiffOptions) (DiffResult, error) {
	// Most results have no text that could hold a credential. Skip the search for credentials then, as a reconciler calls this often.
	if len(result.Findings) == 0 && len(result.Gaps) == 0 && result.DryRunError == nil && err == nil {
		return result, nil
	}
	var redactor redact.Redactor
	redactor.Spare(options.KubectlFlags...)
	redactor.Learn(desired, live)
	return redact.Hide(&redactor, result), redact.Hide(&redactor, err)
}

func resultOf(prediction *predict.Prediction, desired, live *object.Object, kubectlFlags []string) DiffResult {
	findings := engine.Judge(prediction, remedy.Kubectl{Flags: kubectlFlags})
	var sorted report.Report
	sorted.SetFindings(lists.Map(findings, func(f *rules.Finding) report.Finding { return f.Finding }))
	result := DiffResult{
		Findings:    sorted.Findings,
		Applier:     prediction.AppliedBy(),
		Gaps:        prediction.Gaps,
		DryRunError: prediction.DryRunError,
		blindSpot:   blindSpot(prediction, desired, live),
	}
	result.UpdateNeeded = prediction.UpdateNeeded() || len(result.refusals()) > 0
	return result
}

func (o DiffOptions) dryRun() predict.DryRunFunc {
	if o.DryRun == nil {
		return nil
	}
	return func(patchType types.PatchType, patch []byte, fieldManager string) (*object.Object, error) {
		answer, err := o.DryRun(patchType, patch, fieldManager)
		if err != nil {
			return nil, err
		}
		return convert(answer, o.Scheme)
	}
}
