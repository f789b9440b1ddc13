package object

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/builtin"
)

// IsBuiltIn reports whether Kubernetes itself serves the API group.
func IsBuiltIn(group string) bool {
	return builtin.HasGroup(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}

// MentionsKind reports whether a text has a kind, however it is spelt: "Service Account", "serviceAccount" or "serviceaccounts".
func MentionsKind(text, kind string) bool {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	return strings.Contains(text, strings.ToLower(kind)) || strings.Contains(text, Plural(kind))
}

// Plural guesses the resource name of a kind, for files, which come without discovery.
func Plural(kind string) string {
	// apimachinery's guess lacks these rules of English.
	lower := strings.ToLower(kind)
	switch ending := lower[max(0, len(lower)-2):]; {
	case ending == "ay", ending == "ey", ending == "oy":
		return lower + "s"
	case ending == "ch", ending == "sh", strings.HasSuffix(ending, "x"):
		return lower + "es"
	}
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return plural.Resource
}

var builtInKinds = sync.OnceValue(func() map[schema.GroupResource]string {
	kinds := map[schema.GroupResource]string{}
	for _, gvk := range builtin.Kinds() {
		kinds[schema.GroupResource{Group: gvk.Group, Resource: Plural(gvk.Kind)}] = gvk.Kind
	}
	return kinds
})

// KindOf returns the kind of a built-in resource, and any other resource's own name.
func KindOf(group, resource string) string {
	if kind, ok := builtInKinds()[schema.GroupResource{Group: group, Resource: resource}]; ok {
		return kind
	}
	return resource
}
