// Package object is the common form of what a cluster or a file shows: versions of objects,
// Events and audited writes.
package object

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// LastApplied is the annotation in which client-side apply keeps the previous manifest.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Object is one version of a Kubernetes object. It is never modified, and its strings point
// into JSON: clone those that should outlive it.
type Object struct {
	JSON string

	APIVersion, Kind     string
	Namespace, Name, UID string
	// ResourceVersion is 0 if it is missing or is not a number.
	ResourceVersion uint64
	Generation      int64
	Created         time.Time
	Deleting        bool
	// DeletionDue is its deletionTimestamp.
	DeletionDue   time.Time
	GenerateName  string
	ManagedFields []Entry

	// Labels, Annotations, Finalizers and OwnerReferences are JSON.
	Labels, Annotations, Finalizers, OwnerReferences string
	// Sections are the members beside apiVersion, kind and metadata.
	Sections []value.Member
}

// Entry is one item of managedFields.
type Entry struct {
	Manager, Operation, Subresource, APIVersion string
	Time                                        time.Time
	// Fields is the fieldsV1 JSON.
	Fields string
}

// Applies reports whether the entry comes from server-side apply.
func (e Entry) Applies() bool { return e.Operation == "Apply" }

// OwnsStatus reports whether the entry has anything under status.
func (e Entry) OwnsStatus() bool { return value.Field(e.Fields, "f:status") != "" }

// SameAs reports whether the server treats both as the same managedFields entry. For an Update, the apiVersion must match too.
func (e Entry) SameAs(other Entry) bool {
	return e.Manager == other.Manager && e.Operation == other.Operation && e.Subresource == other.Subresource &&
		(e.Applies() || e.APIVersion == other.APIVersion)
}

// Named returns an object that has nothing but its type and name.
func Named(ref report.ObjectRef) *Object {
	text := fmt.Sprintf(`{"apiVersion":%s,"kind":%s,"metadata":{"namespace":%s,"name":%s}}`,
		value.Quote(ref.APIVersion), value.Quote(ref.Kind), value.Quote(ref.Namespace), value.Quote(ref.Name))
	return &Object{JSON: text, APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// Typed sets apiVersion and kind in an object's JSON. The items of a list such as PodList come without them.
func Typed(text, apiVersion, kind string) string {
	if !value.IsMap(text) {
		return text
	}
	return value.With(value.With(text, "apiVersion", value.Quote(apiVersion)), "kind", value.Quote(kind))
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Ref names the object.
func (o *Object) Ref() report.ObjectRef {
	return report.ObjectRef{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// Group is the API group, empty for the core group.
func (o *Object) Group() string { return o.Ref().Group() }

// Is reports whether the object has this group and kind.
func (o *Object) Is(group, kind string) bool { return o.Kind == kind && o.Group() == group }

// gjsonSyntax has the characters that make a part of a path more than a name.
const gjsonSyntax = `\*?#@|[{!`

// Get reads a dotted gjson path that starts at a section, such as "spec.replicas".
func (o *Object) Get(path string) gjson.Result {
	section, rest, nested := strings.Cut(path, ".")
	text := value.Find(o.Sections, section)
	if !nested {
		return gjson.Parse(text)
	}
	if name, below, _ := strings.Cut(rest, "."); value.IsLong(text) && value.IsMap(text) && !strings.ContainsAny(name, gjsonSyntax) {
		// An app's status lists thousands of objects, and is asked about once for each.
		member := longMaps.Of(text, value.ByName)[name]
		if below == "" {
			return gjson.Parse(member)
		}
		return gjson.Get(member, below)
	}
	return gjson.Get(text, rest)
}

// Label returns a label's value, or "".
func (o *Object) Label(name string) string { return value.Text(value.Field(o.Labels, name)) }

// Matches reports whether the selector, which may be nil, selects the object.
func (o *Object) Matches(selector labels.Selector) bool {
	if selector == nil {
		return true
	}
	set := labels.Set{}
	for _, label := range value.Members(o.Labels) {
		set[label.Name] = value.Text(label.JSON)
	}
	return selector.Matches(set)
}

// Selector returns the label selector in spec. One that is missing or broken selects nothing.
func (o *Object) Selector() labels.Selector {
	var written metav1.LabelSelector
	if err := json.Unmarshal([]byte(o.Get("spec.selector").Raw), &written); err != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Annotation returns an annotation's value, or "".
func (o *Object) Annotation(name string) string {
	if value.IsLong(o.Annotations) {
		return value.Text(longMaps.Of(o.Annotations, value.ByName)[name])
	}
	return value.Text(value.Field(o.Annotations, name))
}

// longMaps indexes long maps, so that each lookup does not have to read past a long member such as the last-applied manifest.
var longMaps value.Memo[map[string]string]

// LastWrite is the newest time that the object records for a write.
func (o *Object) LastWrite() time.Time {
	last := o.Created
	for _, entry := range o.ManagedFields {
		last = Later(last, entry.Time)
	}
	return last
}

// Owner returns the controlling owner or, if there is none, the first owner. An ownerReference has no namespace, so the result gets
// the object's own.
func (o *Object) Owner() (owner report.ObjectRef, found bool) {
	for _, item := range value.Items(o.OwnerReferences) {
		ref := gjson.Parse(item)
		if found && !ref.Get("controller").Bool() {
			continue
		}
		found = true
		owner = report.ObjectRef{
			APIVersion: ref.Get("apiVersion").Str, Kind: ref.Get("kind").Str, Namespace: o.Namespace, Name: ref.Get("name").Str,
		}
	}
	return owner, found
}

// HasController reports whether one of the owners is marked as the controller.
func (o *Object) HasController() bool {
	return gjson.Get(o.OwnerReferences, "#(controller==true)").Exists()
}

// LabelsWith returns the keys of the labels that have this value.
func (o *Object) LabelsWith(text string) (keys []string) {
	for _, label := range value.Members(o.Labels) {
		if value.Text(label.JSON) == text {
			keys = append(keys, label.Name)
		}
	}
	return keys
}

// HasStatusSubresource reports whether managedFields show a write through the status subresource.
func (o *Object) HasStatusSubresource() bool {
	return slices.ContainsFunc(o.ManagedFields, func(e Entry) bool { return e.Subresource == "status" })
}

// RollsOut reports whether the object is a workload that keeps revisions of its pod template.
func (o *Object) RollsOut() bool {
	return o.Group() == "apps" && o.Kind != "ReplicaSet" && o.Kind != "ControllerRevision"
}

// IsOnDelete reports whether the object is a workload that never replaces pods by itself.
func (o *Object) IsOnDelete() bool {
	return (o.Is("apps", "StatefulSet") || o.Is("apps", "DaemonSet")) && o.Get("spec.updateStrategy.type").Str == "OnDelete"
}

// GroupVersionKind returns the object's type.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// Earlier returns the earlier of two times. The zero time means unknown, so if one is zero, it returns the other.
func Earlier(a, b time.Time) time.Time {
	if b.IsZero() || (!a.IsZero() && a.Before(b)) {
		return a
	}
	return b
}
