package fields

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/utils/ptr"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smdvalue "sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Set is the paths that one managedFields entry owns. It is shared, so never modify it.
type Set struct{ *fieldpath.Set }

// maxCachedSetBytes bounds the cache of parsed entries. The objects of one application, and the versions of one object, repeat
// the same few.
const maxCachedSetBytes = 2 << 20

var setCache struct {
	sync.Mutex
	sets  map[string]Set
	bytes int
}

// longSets avoids hashing a long entry again for each of its fields.
var longSets value.Memo[Set]

// SetOf parses an entry. An entry that cannot be parsed owns nothing.
func SetOf(entry object.Entry) Set {
	if value.IsLong(entry.Fields) {
		return longSets.Of(entry.Fields, cachedSet)
	}
	return cachedSet(entry.Fields)
}

func cachedSet(text string) Set {
	setCache.Lock()
	set, cached := setCache.sets[text]
	setCache.Unlock()
	if cached {
		return set
	}
	set = Set{fieldpath.NewSet()}
	if set.FromJSON(strings.NewReader(text)) != nil {
		set = Set{fieldpath.NewSet()}
	}
	setCache.Lock()
	defer setCache.Unlock()
	setCache.bytes += len(text)
	// A full cache starts again empty.
	if setCache.sets == nil || setCache.bytes > maxCachedSetBytes {
		setCache.sets = map[string]Set{}
		setCache.bytes = len(text)
	}
	setCache.sets[strings.Clone(text)] = set
	return set
}

// Paths lists every member, parents before their children.
func (s Set) Paths() []Path {
	var paths []Path
	s.Iterate(func(path fieldpath.Path) { paths = append(paths, fromLibrary(path)) })
	slices.SortStableFunc(paths, func(a, b Path) int { return strings.Compare(a.String(), b.String()) })
	return paths
}

// LeafPaths lists the members that have no member below them.
func (s Set) LeafPaths() []Path { return Set{s.Leaves()}.Paths() }

// Gains reports whether s has a path that before lacks.
func (s Set) Gains(before Set) bool { return s.Set != before.Set && !s.Difference(before.Set).Empty() }

// Down goes one level down. It returns the paths below the element, if there are any, and whether
// the element is itself a member.
func (s Set) Down(element Element) (below Set, member bool) {
	switch {
	case s.Set == nil:
		return Set{}, false
	case element.Kind == ByName:
		// This is the same as Step, without its allocation.
		return s.Follow(Step{fieldpath.PathElement{FieldName: &element.Name}})
	}
	return s.Follow(element.Step())
}

// Step is an element in the form that sets look up, for going down in several of them.
type Step struct{ element fieldpath.PathElement }

// Step converts the element.
func (e Element) Step() Step { return Step{e.toLibrary()} }

// Follow is Down for a Step.
func (s Set) Follow(step Step) (below Set, member bool) {
	if s.Set == nil {
		return Set{}, false
	}
	if child, found := s.Children.Get(step.element); found && !child.Empty() {
		below = Set{child}
	}
	return below, s.Members.Has(step.element)
}

// Reach says how a set relates to a path.
type Reach int

// The relations, from weakest to strongest.
const (
	Outside  Reach = iota
	Ancestor       // the set owns a value around the path as a whole
	Inside         // the set owns the path or something below it
)

// Reach returns how the set relates to a path. For Ancestor, it also returns the depth of the owned ancestor.
func (s Set) Reach(path Path) (Reach, int) {
	for i, element := range path {
		below, member := s.Down(element)
		last := i == len(path)-1
		switch {
		case last && (member || below.Set != nil):
			return Inside, len(path)
		case below.Set == nil && member:
			return Ancestor, i + 1
		case below.Set == nil:
			return Outside, 0
		}
		s = below
	}
	return Outside, 0
}

// At returns the paths below a path.
func (s Set) At(path Path) Set {
	for _, element := range path {
		s, _ = s.Down(element)
	}
	return s
}

// Elements lists the first level of the set.
func (s Set) Elements() []Element {
	var elements []Element
	if s.Set != nil {
		s.Members.Iterate(func(step fieldpath.PathElement) { elements = append(elements, elementOf(step)) })
		s.Children.Iterate(func(step fieldpath.PathElement) {
			if !s.Members.Has(step) {
				elements = append(elements, elementOf(step))
			}
		})
	}
	return elements
}

// Owners returns the entries that own the path or a part of it. Where there are none, it returns
// those that own an atomic value around it, and whole is true.
func Owners(entries []object.Entry, path Path) (owners []object.Entry, whole bool) {
	var around []object.Entry
	for _, entry := range entries {
		set := SetOf(entry)
		reach, depth := set.Reach(path)
		if reach != Inside && len(path) == 2 && path.Under("data") {
			// If the manifest of a Secret had the key under stringData, the Apply entry owns it there, and not under data.
			if alias, _ := set.Reach(path.AsStringData()); alias == Inside {
				reach = Inside
			}
		}
		if reach == Inside {
			owners = append(owners, entry)
		} else if reach == Ancestor && isAtomic(entries, path[:depth]) {
			around = append(around, entry)
		}
	}
	if len(owners) > 0 {
		return owners, false
	}
	return around, len(around) > 0
}

// isAtomic reports whether the value at a path is owned as a whole. A map or a list that was created empty looks the same in
// managedFields. So a value is not atomic if any entry owns something inside it, or if its keys are always owned one by one.
func isAtomic(entries []object.Entry, path Path) bool {
	name := path.Last().Name
	partOfMetadata := len(path) <= 2 && path.Under("metadata")
	holdsKeys := name == "labels" || name == "annotations" || path.Is("data")
	if partOfMetadata || holdsKeys {
		return false
	}
	return !slices.ContainsFunc(entries, func(entry object.Entry) bool { return SetOf(entry).At(path).Set != nil })
}

// StatusOnly reports whether an entry owns nothing outside status.
func StatusOnly(entry object.Entry) bool {
	members := value.Members(entry.Fields)
	return len(members) == 1 && members[0].Name == "f:status"
}

// toLibrary converts the element to the form of structured-merge-diff, the library that parses managedFields.
func (e Element) toLibrary() fieldpath.PathElement {
	switch e.Kind {
	case ByKey:
		keys := make(smdvalue.FieldList, len(e.Keys))
		for i, key := range e.Keys {
			keys[i] = smdvalue.Field{Name: key.Name, Value: libraryValue(key.JSON)}
		}
		return fieldpath.PathElement{Key: &keys}
	case ByValue:
		return fieldpath.PathElement{Value: ptr.To(libraryValue(e.Value))}
	case ByIndex:
		return fieldpath.PathElement{Index: ptr.To(e.Index)}
	default:
		return fieldpath.PathElement{FieldName: ptr.To(e.Name)}
	}
}

func libraryValue(text string) smdvalue.Value {
	if value.IsString(text) {
		return smdvalue.NewValueInterface(value.Text(text))
	}
	return smdvalue.NewValueInterface(value.Decode(text))
}

func fromLibrary(path fieldpath.Path) Path {
	converted := make(Path, len(path))
	for i, step := range path {
		converted[i] = elementOf(step)
	}
	return converted
}

func elementOf(step fieldpath.PathElement) Element {
	text := func(v smdvalue.Value) string {
		if v.IsString() {
			return value.Quote(v.AsString())
		}
		return value.Encode(v.Unstructured())
	}
	switch {
	case step.FieldName != nil:
		return Element{Name: *step.FieldName}
	case step.Key != nil:
		element := Element{Kind: ByKey}
		for _, key := range *step.Key {
			element.Keys = append(element.Keys, value.Member{Name: key.Name, JSON: text(key.Value)})
		}
		return element
	case step.Value != nil:
		return Element{Kind: ByValue, Value: text(*step.Value)}
	case step.Index != nil:
		return Index(*step.Index)
	}
	return Element{}
}

// Width counts the elements on the first level of the set. It is len(s.Elements()), without building the list.
func (s Set) Width() (count int) {
	if s.Set != nil {
		count = s.Members.Size()
		s.Children.Iterate(func(step fieldpath.PathElement) {
			if !s.Members.Has(step) {
				count++
			}
		})
	}
	return count
}
