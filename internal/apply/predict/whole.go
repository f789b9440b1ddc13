package predict

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Pruned is the prediction for an object that the next revision of its release lacks. It has Live, and neither Desired nor After.
func Pruned(live *object.Object) *Prediction {
	var redactor redact.Redactor
	return &Prediction{Object: live.Ref(), Live: redactor.Object(live)}
}

// IsPruned reports whether the prediction comes from Pruned.
func (p *Prediction) IsPruned() bool { return p.Live != nil && p.Desired == nil }

// Absent is the prediction for an object that an app lists and the cluster lacks. It has none of the three objects.
func Absent(ref report.ObjectRef) *Prediction { return &Prediction{Object: ref, Absence: NoObject} }

// Unrecorded is the prediction for an object whose desired state is unknown. It has no applier, and Desired sets no field.
func Unrecorded(live *object.Object) *Prediction {
	var redactor redact.Redactor
	redacted := redactor.Object(live)
	empty := &object.Object{JSON: "{}", APIVersion: live.APIVersion, Kind: live.Kind, Namespace: live.Namespace, Name: live.Name}
	return &Prediction{Object: live.Ref(), Desired: empty, Live: redacted, After: redacted}
}

// IsUnrecorded reports whether the prediction comes from Unrecorded.
func (p *Prediction) IsUnrecorded() bool { return p.After != nil && p.Applier.Manager == "" }

// AsApply describes the apply for package tools. If the manifest is unknown, the live object's labels and annotations are used instead.
func (p *Prediction) AsApply() tools.Apply {
	apply := tools.Apply{Manifest: p.Desired, Live: p.Live, Apps: p.Apps}
	if p.IsUnrecorded() {
		apply.Manifest = p.Live
	}
	return apply
}

// WithObjects returns the prediction with the objects that Apply leaves out where nothing differs. live may be nil.
func (p *Prediction) WithObjects(manifest, live *object.Object) *Prediction {
	if p.Live != nil || live == nil {
		return p
	}
	var redactor redact.Redactor
	filled := *p
	filled.Live = redactor.Object(live)
	filled.Desired = redactor.Object(manifest)
	filled.After = filled.Live
	return &filled
}

// Awaiting returns the prediction for a new object whose namespace or CRD comes in the same input.
// No server can judge that yet, so the CRD's constraints on values are checked here.
func (p *Prediction) Awaiting() *Prediction {
	awaiting := *p
	awaiting.Absence = NoObject
	if len(p.Faults) > 0 {
		return &awaiting
	}
	stored := merge.Stored(p.Type, p.Desired, p.Desired)
	for _, fault := range p.Type.Validate(stored.JSON) {
		// A Secret value has been replaced by a stand-in, so this fault says nothing about the real value.
		if redact.HoldsStandIn(fault.Value) {
			continue
		}
		fault.Path = fault.Path.Keyed(p.Type.Shape, stored.JSON)
		awaiting.Faults = append(awaiting.Faults, Fault{Fault: fault})
	}
	return &awaiting
}
