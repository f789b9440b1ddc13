package schema

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	smd "sigs.k8s.io/structured-merge-diff/v4/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/builtin"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Catalog finds types and remembers them. It is safe for concurrent use, and asks for each thing
// once and only when it is needed. Either function may be nil, or return nil.
type Catalog struct {
	// OpenAPI returns the OpenAPI v3 document of a group and version.
	OpenAPI func(kschema.GroupVersion) []byte
	// CRD returns the CustomResourceDefinition of a kind as JSON.
	CRD func(kschema.GroupKind) []byte

	documents memo[kschema.GroupVersion, string]
	types     memo[kschema.GroupVersionKind, *Type]
}

type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) get(key K, compute func() V) V {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValue(compute))
	return entry.(func() V)() //nolint:forcetypeassert // stored just above
}

// TypeOf returns the best type there is for an object. If no schema is found, it guesses one from the managedFields of live, which may
// be nil.
func (c *Catalog) TypeOf(gvk kschema.GroupVersionKind, live *object.Object) Type {
	known := c.types.get(gvk, func() *Type {
		for _, find := range []func(kschema.GroupVersionKind) *Type{c.fromOpenAPI, builtIn, c.fromCRD} {
			if found := find(gvk); found != nil {
				return found
			}
		}
		return nil
	})
	if known != nil {
		return *known
	}
	return guess(live)
}

func (c *Catalog) fromOpenAPI(gvk kschema.GroupVersionKind) *Type {
	if c.OpenAPI == nil {
		return nil
	}
	document := c.documents.get(gvk.GroupVersion(), func() string { return string(c.OpenAPI(gvk.GroupVersion())) })
	models := value.Members(gjson.Get(document, "components.schemas").Raw)
	at := slices.IndexFunc(models, func(model value.Member) bool { return describes(model, gvk) })
	if at < 0 {
		return nil
	}
	found := convert(models[at].Name, models)
	// A custom type keeps its OpenAPI model too. keepsStatus is a key that we add to it, to say whether a write stores the status.
	if found != nil && !object.IsBuiltIn(gvk.Group) {
		statusIsField := !hasStatusSubresource(document, gvk.Kind)
		found.openAPI = value.With(models[at].JSON, keepsStatus, value.Encode(statusIsField))
	}
	return found
}

// describes reports whether an OpenAPI model is that of a kind.
func describes(model value.Member, gvk kschema.GroupVersionKind) bool {
	if !strings.HasSuffix(model.Name, "."+gvk.Kind) {
		return false
	}
	for _, item := range value.Items(value.Field(model.JSON, "x-kubernetes-group-version-kind")) {
		declared := kschema.GroupVersionKind{
			Group:   gjson.Get(item, "group").Str,
			Version: gjson.Get(item, "version").Str,
			Kind:    gjson.Get(item, "kind").Str,
		}
		if declared == gvk {
			return true
		}
	}
	return false
}

func hasStatusSubresource(document, kind string) bool {
	for _, path := range value.Members(value.Field(document, "paths")) {
		isStatus := strings.HasSuffix(path.Name, "/{name}/status")
		if isStatus && gjson.Get(path.JSON, "get.x-kubernetes-group-version-kind.kind").Str == kind {
			return true
		}
	}
	return false
}

// objectMeta stands in for the part of a schema that CRDs leave to the server.
const objectMeta = `{"type":"object","x-kubernetes-preserve-unknown-fields":true,"properties":{
"labels":{"type":"object","additionalProperties":{"type":"string"}},
"annotations":{"type":"object","additionalProperties":{"type":"string"}},
"finalizers":{"type":"array","items":{"type":"string"},"x-kubernetes-list-type":"set"},
"ownerReferences":{"type":"array","x-kubernetes-list-type":"map","x-kubernetes-list-map-keys":["uid"],
 "items":{"type":"object","x-kubernetes-map-type":"atomic","x-kubernetes-preserve-unknown-fields":true,
  "properties":{"uid":{"type":"string"}}}}}}`

func (c *Catalog) fromCRD(gvk kschema.GroupVersionKind) *Type {
	if c.CRD == nil {
		return nil
	}
	for _, version := range gjson.GetBytes(c.CRD(gvk.GroupKind()), "spec.versions").Array() {
		model := version.Get("schema.openAPIV3Schema").Raw
		if version.Get("name").Str != gvk.Version || model == "" {
			continue
		}
		properties := value.With(value.Field(model, "properties"), "metadata", objectMeta)
		properties = value.With(properties, "apiVersion", `{"type":"string"}`)
		properties = value.With(properties, "kind", `{"type":"string"}`)
		model = value.With(model, "properties", properties)
		found := convert(gvk.Kind, []value.Member{{Name: gvk.Kind, JSON: model}})
		if found != nil {
			statusIsField := !version.Get("subresources.status").Exists()
			found.openAPI = value.With(model, keepsStatus, value.Encode(statusIsField))
		}
		return found
	}
	return nil
}

// convert turns the OpenAPI model named root into a Type, or returns nil. It parses only the models that root refers to. For a
// Service, those are a tenth of the core group.
func convert(root string, models []value.Member) *Type {
	parsed := map[string]*spec.Schema{}
	for needed := []string{root}; len(needed) > 0; needed = needed[1:] {
		name := needed[0]
		if parsed[name] != nil {
			continue
		}
		model := value.Find(models, name)
		parsed[name] = new(spec.Schema)
		if err := json.Unmarshal([]byte(model), parsed[name]); err != nil {
			return nil
		}
		// Queue each model that this one names in a $ref.
		for _, after := range strings.Split(model, `"#/components/schemas/`)[1:] {
			referred, _, _ := strings.Cut(after, `"`)
			needed = append(needed, referred)
		}
	}
	const preserveUnknownFields = false
	converted, err := schemaconv.ToSchemaFromOpenAPI(parsed, preserveUnknownFields)
	if err != nil {
		return nil
	}
	// kube-openapi may use another major version of structured-merge-diff. bridge copies the schema into ours.
	return &Type{schema: bridge(converted), ref: smd.TypeRef{NamedType: &root}}
}

var builtInModels = sync.OnceValue(func() *smd.Schema {
	models := &smd.Schema{}
	if err := yaml.Unmarshal([]byte(builtin.Models), models); err != nil {
		panic(err) // the file is ours
	}
	return models
})

// builtIn returns the compiled-in type. It may come from another Kubernetes version than the server's, so OpenAPI is tried first.
func builtIn(gvk kschema.GroupVersionKind) *Type {
	model := builtin.Model(gvk)
	if model == "" {
		return nil
	}
	return &Type{schema: builtInModels(), ref: smd.TypeRef{NamedType: &model}}
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }
