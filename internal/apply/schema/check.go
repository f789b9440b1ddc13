package schema

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	smd "sigs.k8s.io/structured-merge-diff/v4/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// FaultKind says how a manifest violates its schema.
type FaultKind int

// The kinds of fault.
const (
	Unknown FaultKind = iota
	Malformed
	Duplicate
)

// Fault is one place where a manifest violates its schema.
type Fault struct {
	Kind FaultKind
	Path fields.Path
	// Value is the JSON at Path.
	Value string
	// Why completes a sentence that starts with the path. It never quotes the value.
	Why string
	// Want and Got are set for a value of the wrong form.
	Want, Got Form
}

// Form is the kind of a JSON value, in words that fit into a sentence.
type Form string

// The forms.
const (
	String  Form = "a string"
	Number  Form = "a number"
	Boolean Form = "true or false"
	Scalar  Form = "a single value"
	List    Form = "a list"
	Map     Form = "a map"
)

// Check returns the manifest without its faulty parts, and all faults. The server would name only a random few. A field that
// the live object has never counts as unknown, whatever the schema says.
func (t Type) Check(manifest, live string) (clean string, faults []Fault) {
	c := checker{live: fields.NewTree(live)}
	clean = c.check(t, nil, manifest)
	return clean, c.faults
}

type checker struct {
	live   *fields.Tree
	faults []Fault
}

// fault records a fault. Like wrongForm it returns "", which removes the value from the manifest.
func (c *checker) fault(kind FaultKind, path fields.Path, text, why string) string {
	c.faults = append(c.faults, Fault{Kind: kind, Path: path, Value: text, Why: why})
	return ""
}

func (c *checker) wrongForm(path fields.Path, text string, want Form) string {
	got := formOf(text)
	why := fmt.Sprintf("must be %s, but is %s", want, got)
	c.faults = append(c.faults, Fault{Kind: Malformed, Path: path, Value: text, Why: why, Want: want, Got: got})
	return ""
}

// check returns a value without its faulty parts, or "" if the value itself is faulty. An empty atom allows anything.
func (c *checker) check(t Type, path fields.Path, text string) string {
	atom := t.atom()
	switch {
	case text == "null" || atom == smd.Atom{}:
		return text
	case value.IsMap(text) && atom.Map != nil:
		return c.checkMap(t, path, text)
	case value.IsList(text) && atom.List != nil:
		return c.checkList(t, path, text)
	case value.IsMap(text), value.IsList(text), atom.Scalar == nil:
		return c.wrongForm(path, text, t.Form())
	case !fits(*atom.Scalar, text) && !t.isLenientString():
		return c.wrongForm(path, text, t.Form())
	case t.is("resource.Quantity"):
		if _, err := resource.ParseQuantity(value.Text(text)); err != nil {
			return c.fault(Malformed, path, text, "must be a quantity such as 500m or 2Gi")
		}
	}
	return text
}

func (t Type) is(suffix string) bool {
	return t.ref.NamedType != nil && strings.HasSuffix(*t.ref.NamedType, suffix)
}

// isLenientString covers the types that some servers declare as strings although they take numbers.
func (t Type) isLenientString() bool { return t.is("resource.Quantity") || t.is("intstr.IntOrString") }

func (c *checker) checkMap(t Type, path fields.Path, text string) string {
	var kept []value.Member
	for _, member := range value.Members(text) {
		inner := path.Child(member.Name)
		below, declared := t.Down(inner.Last())
		switch {
		case declared:
			member.JSON = c.check(below, inner, member.JSON)
		case c.live.At(inner) == "":
			member.JSON = c.fault(Unknown, inner, member.JSON, "")
		}
		if member.JSON != "" {
			kept = append(kept, member)
		}
	}
	return value.Map(kept)
}

func (c *checker) checkList(t Type, path fields.Path, text string) string {
	shape := t.Shape(nil)
	itemType, _ := t.Down(fields.Index(0))
	var kept []string
	positions := map[string]int{}
	for i, item := range value.Items(text) {
		element, keyed := shape.Element(item)
		if !keyed {
			element = fields.Index(i)
		}
		item = c.check(itemType, path.With(element), item)
		at, repeated := positions[element.String()]
		switch {
		case item == "":
		case !keyed && !shape.Atomic():
			c.fault(Malformed, path.With(element), item, "lacks its key, "+shape.Keys[0].Name)
		case repeated:
			c.fault(Duplicate, path.With(element), item, "is listed twice")
			// Of two items with the same key, the later one is kept.
			kept[at] = item
		default:
			positions[element.String()] = len(kept)
			kept = append(kept, item)
		}
	}
	return value.List(kept)
}

func fits(scalar smd.Scalar, text string) bool {
	switch scalar {
	case smd.String:
		return value.IsString(text)
	case smd.Boolean:
		return text == "true" || text == "false"
	case smd.Numeric:
		return formOf(text) == Number
	default:
		return true
	}
}

func formOf(text string) Form {
	switch {
	case value.IsMap(text):
		return Map
	case value.IsList(text):
		return List
	case value.IsString(text):
		return String
	case text == "true" || text == "false":
		return Boolean
	}
	return Number
}

// Validate applies a custom resource's value constraints, such as enum and minimum, to the spec
// that an apply would store. CEL rules are not evaluated.
func (t Type) Validate(stored string) (faults []Fault) {
	model := fields.Of("properties", "spec").In(t.openAPI)
	storedSpec := value.Field(stored, "spec")
	// The validator cannot follow a $ref to another model.
	if storedSpec == "" || strings.Contains(model, `"$ref"`) {
		return nil
	}
	var parsed spec.Schema
	if err := json.Unmarshal([]byte(model), &parsed); err != nil {
		return nil
	}
	result := validate.NewSchemaValidator(&parsed, nil, "spec", strfmt.Default).Validate(value.Decode(storedSpec))
	for _, err := range result.Errors {
		// An error reads "spec.size in body should be less than 10".
		name, why, named := strings.Cut(err.Error(), " in body ")
		path, pathErr := fields.Parse(name)
		if named && pathErr == nil {
			faults = append(faults, Fault{Kind: Malformed, Path: path, Value: path.In(stored), Why: why})
		}
	}
	return faults
}
