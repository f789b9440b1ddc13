package fields

import (
	"slices"
	"sync"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Tree looks up many paths in one JSON value. It splits each map or list once, when a path first
// leads into it. It is not safe for concurrent use.
type Tree struct {
	JSON string

	// members is for a map. The other fields are for a list.
	members map[string]*Tree
	items   []string
	// byKey has the positions of the items, for each set of key names that was asked for. The items of a set have no key names.
	byKey map[string]map[string]int
	// below has the trees of the items that a path has led into, by position. It is nil until the list has been split.
	below map[int]*Tree
}

// NewTree returns the tree of a value.
func NewTree(text string) *Tree { return &Tree{JSON: text} }

// At returns the JSON at a path, or "" if there is none, as Path.In does.
func (t *Tree) At(path Path) string {
	for _, element := range path {
		t = t.Down(element)
	}
	if t == nil {
		return ""
	}
	return t.JSON
}

// Down returns the tree one level down, or nil, which stands for an absent value.
func (t *Tree) Down(element Element) *Tree {
	switch {
	case t == nil:
		return nil
	case element.Kind == ByName:
		return t.member(element.Name)
	}
	at := t.position(element)
	if at < 0 {
		return nil
	}
	if t.below[at] == nil {
		t.below[at] = NewTree(t.items[at])
	}
	return t.below[at]
}

func (t *Tree) member(name string) *Tree {
	if t.members == nil {
		t.members = map[string]*Tree{}
		for name, text := range value.ByName(t.JSON) {
			t.members[name] = NewTree(text)
		}
	}
	return t.members[name]
}

// position returns where the list has the item that an element names, or -1. Unlike Element.Position it uses an index, which it builds
// once for each set of key names.
func (t *Tree) position(element Element) int {
	if t.below == nil {
		t.items = value.Items(t.JSON)
		t.below = map[int]*Tree{}
		t.byKey = map[string]map[string]int{}
	}
	if element.Kind == ByIndex {
		return element.Position(t.items)
	}
	shape := Shape{Set: element.Kind == ByValue}
	names := ""
	for _, key := range element.Keys {
		shape.Keys = append(shape.Keys, value.Member{Name: key.Name})
		names += key.Name + ","
	}
	if t.byKey[names] == nil {
		t.byKey[names] = positions(shape, t.items)
	}
	if at, found := t.byKey[names][element.String()]; found {
		return at
	}
	// No item has all the keys. One may still match, if it leaves out keys that have a default.
	if len(element.Keys) > maxIndexedKeys {
		return element.Position(t.items)
	}
	return firstWithFewerKeys(t.byKey[names], element)
}

// maxIndexedKeys is the most keys for which firstWithFewerKeys is used. It tries each subset of the keys, so more would be slow.
const maxIndexedKeys = 4

// firstWithFewerKeys finds an item that leaves out keys which have a default, or returns -1.
func firstWithFewerKeys(positions map[string]int, element Element) int {
	var found []int
	for i, key := range element.Keys {
		if len(element.Keys) == 1 || !mayBeDefault(key) {
			continue
		}
		fewer := Element{Kind: ByKey, Keys: slices.Delete(slices.Clone(element.Keys), i, i+1)}
		if at, listed := positions[fewer.String()]; listed {
			found = append(found, at)
		}
		if at := firstWithFewerKeys(positions, fewer); at >= 0 {
			found = append(found, at)
		}
	}
	if len(found) == 0 {
		return -1
	}
	return slices.Min(found)
}

// positions has the first position of each key.
func positions(shape Shape, items []string) map[string]int {
	found := make(map[string]int, len(items))
	for i := len(items) - 1; i >= 0; i-- {
		element, _ := shape.Element(items[i])
		found[element.String()] = i
	}
	return found
}

// sharedTree is the tree of a long value, which every lookup in that value uses. Without it,
// looking up each field of an object would take time in the square of their number.
type sharedTree struct {
	mutex sync.Mutex
	tree  Tree
}

var sharedTrees value.Memo[*sharedTree]

func sharedTreeOf(text string) *sharedTree {
	return sharedTrees.Of(text, func(text string) *sharedTree { return &sharedTree{tree: Tree{JSON: text}} })
}

func (s *sharedTree) at(element Element) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.tree.At(Path{element})
}

func (s *sharedTree) position(element Element) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.tree.position(element)
}
