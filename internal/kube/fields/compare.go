package fields

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Change is one difference between two objects. From and To are canonical JSON, or "" for absent.
type Change struct {
	Path     Path
	From, To string
	// Reordered means the same items or lines in another order. For a keyed list, From and To
	// then hold only the keys.
	Reordered bool
}

// Comparer finds the paths at which two values differ. A null counts as absent.
type Comparer struct {
	// Layout says for each list whether its items are matched by key. A list without keys is atomic.
	Layout Layout
	// Leaves reports each field of a map that was added or removed, and not the whole map, so that a field always has the same path.
	Leaves bool
	// Positions compares two atomic lists of maps item by item, if they have the same length.
	Positions bool
}

// Objects compares what writers can change: the writable metadata, and the sections, which are the top-level fields such as spec.
func (c Comparer) Objects(from, to *object.Object) []Change {
	var changes []Change
	for _, part := range []struct{ name, from, to string }{
		{"labels", from.Labels, to.Labels},
		{"annotations", from.Annotations, to.Annotations},
		{"finalizers", from.Finalizers, to.Finalizers},
		{"ownerReferences", from.OwnerReferences, to.OwnerReferences},
	} {
		if part.from != part.to {
			changes = c.walk(changes, Of("metadata", part.name), part.from, part.to)
		}
	}
	return c.members(changes, nil, from.Sections, to.Sections)
}

// Values compares two JSON values that lie at path.
func (c Comparer) Values(path Path, from, to string) []Change { return c.walk(nil, path, from, to) }

// walk appends the differences between two values at a path. It goes as deep into maps and lists as they can be compared.
func (c Comparer) walk(changes []Change, path Path, from, to string) []Change {
	from, to = dropNull(from), dropNull(to)
	if from == to {
		return changes
	}
	// lone is the value of a field that was added or removed. A list item that was added or removed is one change, whatever it holds.
	lone := ""
	if (from == "" || to == "") && path.Last().Kind == ByName {
		lone = from + to
	}
	bothMaps := value.IsMap(from) && value.IsMap(to)
	bothLists := value.IsList(from) && value.IsList(to)
	switch {
	case bothMaps, value.IsMap(lone) && c.splitsMap(path, lone):
		return c.members(changes, path, value.Members(from), value.Members(to))
	case bothLists, value.IsList(lone) && lone != "[]":
		if within, ok := c.items(changes, path, value.Items(from), value.Items(to)); ok {
			return within
		}
	}
	from, to = value.Canonical(from), value.Canonical(to)
	if from == to {
		return changes
	}
	return append(changes, Change{Path: path, From: from, To: to, Reordered: IsReordering(from, to)})
}

// splitsMap reports whether a map that was added or removed is reported member by member. Even without Leaves, that holds for a map
// whose keys users choose, such as labels, and for a whole section, such as status.
func (c Comparer) splitsMap(path Path, text string) bool {
	if c.Leaves && text != "{}" {
		return true
	}
	return path.HoldsKeys() || len(path) <= 1
}

func dropNull(text string) string {
	if text == "null" {
		return ""
	}
	return text
}

// members compares two maps by the names of their members.
func (c Comparer) members(changes []Change, path Path, from, to []value.Member) []Change {
	// Two versions mostly have the same names in the same order, and then need no index.
	sameNames := slices.EqualFunc(from, to, func(a, b value.Member) bool { return a.Name == b.Name })
	if sameNames {
		for i, member := range to {
			if from[i].JSON != member.JSON {
				changes = c.walk(changes, path.Child(member.Name), from[i].JSON, member.JSON)
			}
		}
		return changes
	}
	left := make(map[string]string, len(from))
	for _, member := range from {
		left[member.Name] = member.JSON
	}
	for _, member := range to {
		if before := left[member.Name]; before != member.JSON {
			changes = c.walk(changes, path.Child(member.Name), before, member.JSON)
		}
		delete(left, member.Name)
	}
	for _, member := range from {
		if _, gone := left[member.Name]; gone {
			changes = c.walk(changes, path.Child(member.Name), member.JSON, "")
		}
	}
	return changes
}

// items compares two lists item by item. It returns false if they can only be compared as a whole.
func (c Comparer) items(changes []Change, path Path, from, to []string) ([]Change, bool) {
	if shape := c.Layout(path); !shape.Atomic() {
		before, okBefore := shape.Elements(from)
		after, okAfter := shape.Elements(to)
		if okBefore && okAfter {
			return c.keyed(changes, path, from, to, before, after), true
		}
	}
	equallyManyMaps := len(from) == len(to) && len(from) > 0 && value.IsMap(from[0])
	if !c.Positions || !equallyManyMaps {
		return changes, false
	}
	for i := range from {
		changes = c.walk(changes, path.With(Index(i)), from[i], to[i])
	}
	return changes, true
}

// keyed compares two lists by the keys of their items. before and after have the key of each item in from and to.
func (c Comparer) keyed(changes []Change, path Path, from, to []string, before, after []Element) []Change {
	positions := make(map[string]int, len(before))
	for i, element := range before {
		positions[element.String()] = i
	}
	kept := make([]bool, len(before))
	// order has the old positions of the items that stayed, in their new order. It is sorted unless they were reordered.
	var order []int
	for i, element := range after {
		previous := ""
		if at, found := positions[element.String()]; found {
			previous = from[at]
			kept[at] = true
			order = append(order, at)
		}
		changes = c.walk(changes, path.With(element), previous, to[i])
	}
	for i, element := range before {
		if !kept[i] {
			changes = c.walk(changes, path.With(element), from[i], "")
		}
	}
	if !slices.IsSorted(order) {
		changes = append(changes, Change{Path: path, From: keyList(before), To: keyList(after), Reordered: true})
	}
	return changes
}

// Keys returns the keys of the keyed list at a path, as a JSON list.
func (c Comparer) Keys(path Path, list string) string {
	elements, _ := c.Layout(path).Elements(value.Items(list))
	return keyList(elements)
}

func keyList(elements []Element) string {
	keys := make([]string, len(elements))
	for i, element := range elements {
		switch len(element.Keys) {
		case 0:
			keys[i] = element.Value
		case 1:
			keys[i] = element.Keys[0].JSON
		default:
			keys[i] = value.Map(element.Keys)
		}
	}
	return value.List(keys)
}

// IsReordering reports whether two values have the same Parts.
func IsReordering(from, to string) bool {
	if len(from) != len(to) {
		return false
	}
	before, after := Parts(from), Parts(to)
	slices.Sort(before)
	slices.Sort(after)
	return len(before) > 1 && slices.Equal(before, after)
}

// Parts returns the items of a list, the lines of a text or the words of one line.
func Parts(text string) []string {
	content := value.Text(text)
	switch {
	case !value.IsString(text):
		return value.Items(text)
	case strings.Contains(content, "\n"):
		return strings.Split(content, "\n")
	}
	return strings.FieldsFunc(content, func(r rune) bool { return r == ',' || r == ' ' })
}

// Leaves lists the scalars and atomic lists at or below a path, as changes from nothing.
func Leaves(layout Layout, path Path, text string) []Change {
	return appendLeaves(nil, layout, path, text)
}

func appendLeaves(leaves []Change, layout Layout, path Path, text string) []Change {
	earlier := len(leaves)
	for _, member := range value.Members(text) {
		leaves = appendLeaves(leaves, layout, path.Child(member.Name), member.JSON)
	}
	if items := value.Items(text); len(items) > 0 {
		elements, _ := layout(path).Elements(items)
		for i, element := range elements {
			leaves = appendLeaves(leaves, layout, path.With(element), items[i])
		}
	}
	// Nothing was found below the value, so it is a leaf itself.
	if len(leaves) == earlier && text != "" {
		return append(leaves, Change{Path: path, To: text})
	}
	return leaves
}
