package tools

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Claim says that a source object writes a target, as a Certificate writes its Secret.
type Claim struct {
	Target report.ObjectRef
	// Path is the field at which two such claims collide, or nil.
	Path fields.Path
	// Shares means that other sources may write the same target.
	Shares bool
	// Effect says what happens when two sources claim one target. It is "" if they simply overwrite each other.
	Effect string
	// Cure says how to resolve two claims on one target.
	Cure string
	// Generated means that a controller would recreate the source if it were deleted. This claim's Cure then wins over the other's.
	Generated bool
}

// Mark is a label or an annotation in which a tool names the source of an object.
type Mark struct {
	Path fields.Path
	// Source turns the value of the label or annotation into a reference to the source.
	Source func(o *object.Object, text string) report.ObjectRef
	Cure   string
}

// ClaimsOf returns the targets that an object claims.
func ClaimsOf(o *object.Object) (claims []Claim) {
	for _, tool := range all {
		if tool.Claims != nil {
			claims = append(claims, tool.Claims(o)...)
		}
	}
	return lists.Filter(claims, func(claim Claim) bool { return claim.Target.Name != "" })
}

// MayClaim reports whether ClaimsOf can find anything in an object. Of Kubernetes' own types, only an autoscaler names what it writes.
func MayClaim(ref report.ObjectRef) bool {
	return !object.IsBuiltIn(ref.Group()) || ref.Group() == "autoscaling"
}

// Marks lists the marks of all tools.
func Marks() (marks []Mark) {
	for _, tool := range all {
		marks = append(marks, tool.Marks...)
	}
	return marks
}

// sourceNamed reads a mark that holds just the source's name.
func sourceNamed(apiVersion, kind string) func(*object.Object, string) report.ObjectRef {
	return func(o *object.Object, name string) report.ObjectRef {
		return report.ObjectRef{APIVersion: apiVersion, Kind: kind, Namespace: o.Namespace, Name: name}
	}
}

func secretIn(o *object.Object, name string) report.ObjectRef {
	return report.ObjectRef{APIVersion: "v1", Kind: "Secret", Namespace: o.Namespace, Name: name}
}

// targetOf reads a reference such as scaleTargetRef.
func targetOf(o *object.Object, reference gjson.Result) report.ObjectRef {
	return report.ObjectRef{
		APIVersion: cmp.Or(reference.Get("apiVersion").Str, "apps/v1"),
		Kind:       reference.Get("kind").Str,
		Namespace:  o.Namespace,
		Name:       reference.Get("name").Str,
	}
}

// SourcesOf returns the objects that an object's own marks name as its source.
func SourcesOf(o *object.Object) (sources []report.ObjectRef) {
	if value.IsEmpty(o.Annotations) && value.IsEmpty(o.Labels) {
		return nil
	}
	for _, mark := range Marks() {
		if text := mark.Path.In(o.JSON); text != "" {
			if source := mark.Source(o, value.Text(text)); source.Name != "" {
				sources = lists.AppendNew(sources, source)
			}
		}
	}
	return sources
}

// Renewal is a setting that makes a tool rewrite its target at an interval.
type Renewal struct {
	Period time.Duration
	// Fact and Cure are whole sentences.
	Fact, Cure string
}

// RenewalOf returns the setting of an object that says how often its target is renewed. The object may be nil.
func RenewalOf(o *object.Object) (Renewal, bool) {
	for _, tool := range all {
		if tool.Renewal == nil || o == nil {
			continue
		}
		if renewal, found := tool.Renewal(o); found {
			return renewal, true
		}
	}
	return Renewal{}, false
}
