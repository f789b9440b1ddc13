package merge

import (
	"encoding/json"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/builtin"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Normalise spells a built-in object as the server stores it: quantities in their canonical form,
// and empty values dropped unless the field is a pointer. Other objects stay as they are.
func Normalise(o *object.Object) *object.Object {
	if o.Is("", "Secret") {
		// The placeholders for a Secret's values are not base64, so the Go type would reject them.
		return Edit(o, fields.FoldStringData(o.JSON))
	}
	if o.Is("apiregistration.k8s.io", "APIService") {
		return Edit(o, withoutZeros(o.JSON, "caBundle", "insecureSkipTLSVerify", "group"))
	}
	typed := builtin.New(o.GroupVersionKind())
	if o.IsCRD() {
		typed = &apiextensions.CustomResourceDefinition{}
	}
	if typed == nil {
		return o
	}
	if err := json.Unmarshal([]byte(o.JSON), typed); err != nil {
		return o
	}
	return Edit(o, keepUnknown(withoutEmptyLists(value.Encode(typed)), o.JSON))
}

// rawMembers hold JSON that the server stores as it is: the defaults in the schema of a CRD, and the settings of a device driver.
var rawMembers = []string{"openAPIV3Schema", "parameters"}

// withoutEmptyLists turns each empty list into null, because storage does not tell an empty list from none.
func withoutEmptyLists(text string) string {
	switch {
	case text == "[]":
		return "null"
	case !strings.Contains(text, "[]"), value.IsString(text):
		return text
	case value.IsList(text):
		return value.List(lists.Map(value.Items(text), withoutEmptyLists))
	}
	members := value.Members(text)
	for i, member := range members {
		if !slices.Contains(rawMembers, member.Name) {
			members[i].JSON = withoutEmptyLists(member.JSON)
		}
	}
	return value.Map(members)
}

// withoutZeros drops the named fields of spec if they are empty, for a kind whose Go type we do not link.
func withoutZeros(text string, names ...string) string {
	for _, name := range names {
		if path := fields.Of("spec", name); value.IsEmpty(path.In(text)) {
			text = path.Set(text, "")
		}
	}
	return text
}

// keepUnknown puts back the fields that a newer server has and our Go types lack. written is the original JSON, and normal is the same
// value after a round trip through the Go type.
func keepUnknown(normal, written string) string {
	if normal == written {
		return normal
	}
	items, writtenItems := value.Items(normal), value.Items(written)
	if len(items) > 0 && len(items) == len(writtenItems) {
		for i := range items {
			items[i] = keepUnknown(items[i], writtenItems[i])
		}
		return value.List(items)
	}
	if !value.IsMap(normal) {
		return normal
	}
	members := value.Members(normal)
	originals := value.ByName(written)
	for i, member := range members {
		members[i].JSON = keepUnknown(member.JSON, originals[member.Name])
		delete(originals, member.Name)
	}
	// originals now has only what the round trip lost. The Go type drops an empty value on purpose, so that is not put back.
	for _, original := range value.Members(written) {
		if !value.IsEmpty(original.JSON) && originals[original.Name] != "" {
			members = append(members, original)
		}
	}
	return value.Map(members)
}

// Edit returns the object for text, which is an edited copy of o's JSON. Such text always parses, so Edit returns no error.
func Edit(o *object.Object, text string) *object.Object {
	edited, err := object.Parse(text)
	if err != nil {
		return o
	}
	return edited
}

// serverSet is metadata that the server sets. An exported manifest has it, but nobody means to apply it.
var serverSet = []string{
	"resourceVersion", "uid", "creationTimestamp", "generation", "managedFields", "selfLink",
	"deletionTimestamp", "deletionGracePeriodSeconds",
}

// Desired returns a manifest without what only the server sets and without the last-applied annotation, in the given namespace.
// keepStatus is for a status that is applied like any other field, as where it is not a subresource.
func Desired(manifest *object.Object, namespace string, keepStatus bool) *object.Object {
	metadata := value.Without(value.Field(manifest.JSON, "metadata"), serverSet...)
	metadata = value.With(metadata, "annotations", value.With(manifest.Annotations, object.LastApplied, ""))
	metadata = value.With(metadata, "namespace", "")
	if namespace != "" {
		metadata = value.With(metadata, "namespace", value.Quote(namespace))
	}
	text := value.With(manifest.JSON, "metadata", metadata)
	if !keepStatus {
		text = value.With(text, "status", "")
	}
	return Edit(manifest, text)
}
