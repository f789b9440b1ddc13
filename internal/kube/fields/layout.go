package fields

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Shape says how the items of a list are told apart. The zero Shape is an atomic list.
type Shape struct {
	// Keys names the key fields in sorted order, each with its default as JSON, or "".
	Keys []value.Member
	// Set means that each item is its own key.
	Set bool
}

// Atomic reports whether the list is owned and replaced as a whole.
func (s Shape) Atomic() bool { return !s.Set && len(s.Keys) == 0 }

// Layout gives the shape of the list at a path.
type Layout func(Path) Shape

// Element returns the element for one item, or false if the item has no key.
func (s Shape) Element(item string) (Element, bool) {
	if s.Set {
		return Element{Kind: ByValue, Value: value.Canonical(item)}, true
	}
	element := Element{Kind: ByKey}
	written := false
	for _, key := range s.Keys {
		if got := value.Field(item, key.Name); got != "" && got != "null" {
			key.JSON = value.Canonical(got)
			written = true
		}
		if key.JSON != "" {
			element.Keys = append(element.Keys, key)
		}
	}
	return element, written
}

// Elements returns the element of each item, or false if a key is missing or repeated.
func (s Shape) Elements(items []string) ([]Element, bool) {
	elements := make([]Element, len(items))
	seen := make(map[string]bool, len(items))
	for i, item := range items {
		element, ok := s.Element(item)
		text := element.String()
		if !ok || seen[text] {
			return nil, false
		}
		elements[i] = element
		seen[text] = true
	}
	return elements, true
}

// Shape reads the shape of a list from the paths that a set has directly below it.
func (s Set) Shape() Shape {
	var shape Shape
	for _, element := range s.Elements() {
		if element.Kind == ByValue {
			return Shape{Set: true}
		}
		for _, key := range element.Keys {
			if !slices.ContainsFunc(shape.Keys, func(m value.Member) bool { return m.Name == key.Name }) {
				shape.Keys = append(shape.Keys, keyField(key.Name))
			}
		}
	}
	slices.SortFunc(shape.Keys, byName)
	return shape
}

// keyField returns a key field with its default. Only protocol has one: it is the only key that manifests commonly leave out.
func keyField(name string) value.Member {
	if name == "protocol" {
		return value.Member{Name: name, JSON: `"TCP"`}
	}
	return value.Member{Name: name}
}

// OwnedLayout takes list keys from managedFields, for use where there is no schema. It is not safe for concurrent use.
func OwnedLayout(objects ...*object.Object) Layout {
	// Finding a shape goes through every item, and it may be asked for once for each item, so it is cached.
	shapes := map[Set]Shape{}
	shapeOf := func(list Set) Shape {
		if _, known := shapes[list]; !known {
			shapes[list] = list.Shape()
		}
		return shapes[list]
	}
	return func(path Path) Shape {
		for _, o := range objects {
			for _, entry := range o.ManagedFields {
				if shape := shapeOf(SetOf(entry).At(path)); !shape.Atomic() {
					return shape
				}
			}
		}
		switch {
		// These two lists have the same shape in every type, so they need no managedFields.
		case path.Is("metadata", "finalizers"):
			return Shape{Set: true}
		case path.Is("metadata", "ownerReferences"):
			return Shape{Keys: []value.Member{{Name: "uid"}}}
		}
		return Shape{}
	}
}

// Guessing extends a layout: conditions go by type and other items by name, even in atomic lists.
// A list whose items lack that key is still compared as a whole.
func Guessing(layout Layout) Layout {
	return func(path Path) Shape {
		if shape := layout(path); !shape.Atomic() {
			return shape
		}
		if path.Last().Name == "conditions" {
			return Shape{Keys: []value.Member{{Name: "type"}}}
		}
		return Shape{Keys: []value.Member{{Name: "name"}}}
	}
}
