package cluster

import (
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Type is a resource that the server offers, in one version.
type Type struct {
	schema.GroupVersionKind
	Resource   string
	Namespaced bool
	// Watchable is false for computed types, such as metrics.
	Watchable bool
	// Preferred marks the version that kubectl would use.
	Preferred bool

	singular   string
	shortNames []string
	categories []string
}

// Known returns a type without asking discovery. It is always marked as namespaced, so for a cluster-scoped type the caller must pass
// no namespace.
func Known(group, version, kind, resource string) Type {
	return Type{
		GroupVersionKind: schema.GroupVersionKind{Group: group, Version: version, Kind: kind},
		Resource:         resource,
		Namespaced:       true,
		Watchable:        true,
	}
}

// String returns the name that kubectl takes, such as deployments.apps.
func (t Type) String() string { return strings.TrimSuffix(t.Resource+"."+t.Group, ".") }

func versionPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + url.PathEscape(version.Version)
	}
	return "/apis/" + url.PathEscape(version.Group) + "/" + url.PathEscape(version.Version)
}

func (t Type) path(namespace, name string) string {
	path := versionPath(t.GroupVersion())
	if t.Namespaced && namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	path += "/" + t.Resource
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

// typesOf returns the resources of a list that can be read.
func typesOf(list *metav1.APIResourceList) []Type {
	version, _ := schema.ParseGroupVersion(list.GroupVersion) // the server wrote it
	var types []Type
	for _, resource := range list.APIResources {
		isSubresource := strings.Contains(resource.Name, "/")
		if isSubresource || !slices.Contains(resource.Verbs, "get") {
			continue
		}
		types = append(types, Type{
			GroupVersionKind: version.WithKind(resource.Kind),
			Resource:         resource.Name,
			Namespaced:       resource.Namespaced,
			Watchable:        slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "watch"),
			singular:         resource.SingularName,
			shortNames:       resource.ShortNames,
			categories:       resource.Categories,
		})
	}
	return types
}
