package schema

import (
	"slices"

	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
	"sigs.k8s.io/structured-merge-diff/v4/typed"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// metadataLists is a fieldsV1 value that declares finalizers and ownerReferences as merged lists, even for an object that has neither.
const metadataLists = `{"f:metadata":{"f:finalizers":{"v:\"\"":{}},"f:ownerReferences":{"k:{\"uid\":\"\"}":{}}}}`

// maxSamples bounds the live values that are followed through nested lists.
const maxSamples = 8

// guess builds a type from the list keys and atomic maps that managedFields reveal.
// Everything else may hold anything.
func guess(live *object.Object) Type {
	sets := []fields.Set{fields.SetOf(object.Entry{Fields: metadataLists})}
	text := ""
	if live != nil {
		text = live.JSON
		for _, entry := range live.ManagedFields {
			sets = append(sets, fields.SetOf(entry))
		}
	}
	return Type{schema: typed.DeducedParseableType.Schema, ref: guessRef(nil, sets, []string{text}), Guessed: true}
}

// guessRef guesses the type of the value at path. sets has what each manager owns below the path. samples has the live values
// at the path; inside a list, there is one for each item.
func guessRef(path fields.Path, sets []fields.Set, samples []string) smd.TypeRef {
	anything := typed.DeducedParseableType.TypeRef
	owned := ownedIn(sets)
	if len(owned) == 0 {
		// If a map has members and no manager owns any of them, the map is atomic. Labels, annotations, data and other well-known maps
		// whose keys users choose are never guessed to be.
		hasMembers := slices.ContainsFunc(samples, func(text string) bool { return value.IsMap(text) && text != "{}" })
		if hasMembers && !path.HoldsKeys() {
			return smd.TypeRef{Inlined: smd.Atom{Map: &smd.Map{ElementType: anything, ElementRelationship: smd.Atomic}}}
		}
		return anything
	}
	for _, set := range sets {
		// If an entry owns items by key or by value, this is a merged list. Otherwise it is a map.
		if shape := set.Shape(); !shape.Atomic() {
			return guessList(withKeyDefaults(shape, owned), guessBelow(path, owned, samples))
		}
	}
	members := &smd.Map{ElementType: anything, ElementRelationship: smd.Separable}
	for _, field := range lists.GroupBy(owned, func(part ownedPart) string { return part.element.Name }) {
		members.Fields = append(members.Fields, smd.StructField{Name: field[0].element.Name, Type: guessBelow(path, field, samples)})
	}
	return smd.TypeRef{Inlined: smd.Atom{Map: members}}
}

// ownedPart is a member or an item, with what one set has below it.
type ownedPart struct {
	element fields.Element
	below   fields.Set
	// whole means that the set owns the member or item itself, so its manager created it.
	whole bool
}

func ownedIn(sets []fields.Set) (parts []ownedPart) {
	for _, set := range sets {
		for _, element := range set.Elements() {
			below, whole := set.Down(element)
			parts = append(parts, ownedPart{element, below, whole})
		}
	}
	return parts
}

// guessBelow guesses one type for all these parts of the value at path.
func guessBelow(path fields.Path, parts []ownedPart, samples []string) smd.TypeRef {
	var inner []string
	for _, part := range parts {
		for _, sample := range lists.Head(samples, maxSamples) {
			inner = append(inner, fields.Path{part.element}.In(sample))
		}
	}
	below := lists.Map(parts, func(part ownedPart) fields.Set { return part.below })
	return guessRef(path.With(lists.Last(parts).element), below, inner)
}

// withKeyDefaults guesses the defaults of list keys, such as a port's protocol. If the manager that created an item does not
// own one of its keys, it did not send that key, so the value is the default.
func withKeyDefaults(shape fields.Shape, items []ownedPart) fields.Shape {
	for _, item := range items {
		ownsFieldsInItem := item.below.Set != nil
		if !item.whole || !ownsFieldsInItem {
			continue
		}
		for _, key := range item.element.Keys {
			_, written := item.below.Down(fields.Element{Name: key.Name})
			at := slices.IndexFunc(shape.Keys, func(known value.Member) bool { return known.Name == key.Name })
			// The only key of an item cannot be a default.
			if !written && at >= 0 && len(shape.Keys) > 1 {
				shape.Keys[at].JSON = key.JSON
			}
		}
	}
	return shape
}

// guessList builds the type of a merged list. A key whose default is known gets that default in the type of the item.
func guessList(shape fields.Shape, item smd.TypeRef) smd.TypeRef {
	list := &smd.List{ElementType: item, ElementRelationship: smd.Associative}
	for _, key := range shape.Keys {
		list.Keys = append(list.Keys, key.Name)
		members := item.Inlined.Map
		if members == nil || key.JSON == "" {
			continue
		}
		at := slices.IndexFunc(members.Fields, func(field smd.StructField) bool { return field.Name == key.Name })
		if at < 0 {
			at = len(members.Fields)
			members.Fields = append(members.Fields, smd.StructField{Name: key.Name, Type: members.ElementType})
		}
		members.Fields[at].Default = value.Decode(key.JSON)
	}
	return smd.TypeRef{Inlined: smd.Atom{List: list}}
}
