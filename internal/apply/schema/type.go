// Package schema knows the types of objects: from a cluster's OpenAPI, from CRDs, from the
// built-in Go types or, failing those, from managedFields.
package schema

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
	"sigs.k8s.io/structured-merge-diff/v4/typed"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Type is the type of an object or of a value inside one. The zero Type allows anything.
type Type struct {
	schema *smd.Schema
	ref    smd.TypeRef
	// openAPI is a custom resource's own schema as JSON. It has what the merge schema lacks, such as CEL rules and limits on values.
	openAPI string
	// Guessed means that no schema was found, and the type was inferred from managedFields.
	Guessed bool
}

// Parser reads values of the type for structured-merge-diff.
func (t Type) Parser() typed.ParseableType {
	return typed.ParseableType{Schema: t.schema, TypeRef: t.ref}
}

func (t Type) atom() smd.Atom {
	if t.schema == nil {
		return smd.Atom{}
	}
	atom, _ := t.schema.Resolve(t.ref)
	return atom
}

// Name returns the short name of a built-in type, such as "core.v1.Container", or "".
func (t Type) Name() string {
	if t.ref.NamedType == nil {
		return ""
	}
	if name, builtIn := strings.CutPrefix(*t.ref.NamedType, "io.k8s.api."); builtIn {
		return name
	}
	return ""
}

// IsBuiltIn reports whether Kubernetes defines the type, as it does the metadata of any object.
func (t Type) IsBuiltIn() bool {
	return t.ref.NamedType != nil && builtInName.MatchString(*t.ref.NamedType)
}

var builtInName = regexp.MustCompile(`^io\.k8s\.(?:api|apimachinery|apiextensions-apiserver|kube-aggregator)\.`)

// Down returns the type one level down, and whether the type has such a field.
func (t Type) Down(element fields.Element) (Type, bool) {
	atom := t.atom()
	below := Type{schema: t.schema, Guessed: t.Guessed}
	switch {
	case element.Kind != fields.ByName && atom.List != nil:
		below.ref = atom.List.ElementType
	case element.Kind == fields.ByName && atom.Map != nil:
		field, declared := atom.FindField(element.Name)
		below.ref = field.Type
		if !declared {
			below.ref = atom.Map.ElementType
		}
	}
	if below.ref == (smd.TypeRef{}) {
		return Type{}, false
	}
	return below, true
}

// At returns the type at a path.
func (t Type) At(path fields.Path) Type {
	for _, element := range path {
		t, _ = t.Down(element)
	}
	return t
}

// Shape says how the items of the list at a path are told apart: by keys, as a set, or not at all. The method is a fields.Layout.
func (t Type) Shape(path fields.Path) fields.Shape {
	listType := t.At(path)
	list := listType.atom().List
	if list == nil || list.ElementRelationship != smd.Associative {
		return fields.Shape{}
	}
	item, _ := listType.Down(fields.Index(0))
	shape := fields.Shape{Set: len(list.Keys) == 0}
	for _, key := range sorted(list.Keys) {
		shape.Keys = append(shape.Keys, value.Member{Name: key, JSON: item.Default(key)})
	}
	return shape
}

// Default returns the JSON default that the schema declares for a field, or "".
func (t Type) Default(name string) string {
	if atom := t.atom(); atom.Map != nil {
		if field, _ := atom.FindField(name); field.Default != nil {
			return value.Encode(field.Default)
		}
	}
	return ""
}

// Defaulted returns the names of the fields for which the schema declares a default.
func (t Type) Defaulted() (names []string) {
	if atom := t.atom(); atom.Map != nil {
		for _, field := range atom.Fields {
			if field.Default != nil {
				names = append(names, field.Name)
			}
		}
	}
	return names
}

// IsAtomic reports whether a value of the type, given as JSON, is a list or a map that is owned and replaced as a whole.
// A list that the schema does not describe is atomic.
func (t Type) IsAtomic(text string) bool {
	atom := t.atom()
	if value.IsList(text) {
		return atom.List == nil || atom.List.ElementRelationship != smd.Associative
	}
	return value.IsMap(text) && atom.Map != nil && atom.Map.ElementRelationship == smd.Atomic
}

// AtomicAround returns the outermost atomic value at or around a path in the object, or nil.
func (t Type) AtomicAround(path fields.Path, text string) fields.Path {
	for i, element := range path {
		t, _ = t.Down(element)
		text = path[i : i+1].In(text)
		if t.IsAtomic(text) {
			return path[:i+1]
		}
	}
	return nil
}

// HoldsKeys reports whether the type is a map whose keys users choose.
func (t Type) HoldsKeys() bool {
	atom := t.atom()
	return atom.Map != nil && len(atom.Fields) == 0 && !t.Guessed
}

// Form returns the form that values of the type have.
func (t Type) Form() Form {
	switch atom := t.atom(); {
	case atom.Scalar != nil && *atom.Scalar == smd.String:
		return String
	case atom.Scalar != nil && *atom.Scalar == smd.Numeric:
		return Number
	case atom.Scalar != nil && *atom.Scalar == smd.Boolean:
		return Boolean
	case atom.Scalar != nil:
		return Scalar
	case atom.List != nil:
		return List
	}
	return Map
}

// Rule is a CEL validation rule of a custom resource.
type Rule struct{ Expression, Message string }

// Freezes reports whether the rule demands that something keep its old value. A rule with < or > is taken to allow some changes.
func (r Rule) Freezes() bool {
	return strings.Contains(r.Expression, "oldSelf") && !strings.ContainsAny(r.Expression, "<>")
}

// Rules returns the CEL rules at a path.
func (t Type) Rules(path fields.Path) (rules []Rule) {
	node := t.openAPI
	for _, element := range path {
		if element.Kind != fields.ByName {
			node = value.Field(node, "items")
		} else if property := value.Field(value.Field(node, "properties"), element.Name); property != "" {
			node = property
		} else {
			node = value.Field(node, "additionalProperties")
		}
	}
	for _, rule := range value.Items(value.Field(node, "x-kubernetes-validations")) {
		rules = append(rules, Rule{gjson.Get(rule, "rule").Str, gjson.Get(rule, "message").Str})
	}
	return rules
}

// KeepsStatus reports whether a custom resource is known to have no status subresource, so that status is an ordinary field.
func (t Type) KeepsStatus() bool { return value.Field(t.openAPI, keepsStatus) == "true" }

// keepsStatus is our own note on a schema whose CRD has no status subresource.
const keepsStatus = "x-driftcheck-keeps-status"
