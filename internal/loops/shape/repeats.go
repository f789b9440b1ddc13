package shape

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Repeats is a list that holds the same few items again and again.
type Repeats struct {
	Path fields.Path
	// Items is its length, and Times how often the commonest item is in it.
	Items, Times int
}

// minRepeated is the length of the shortest such list.
const minRepeated = 8

// RepeatsIn finds such lists in an object. Items that differ only in their times count as the same.
func RepeatsIn(o *object.Object) (found []Repeats) {
	var walk func(path fields.Path, text string)
	walk = func(path fields.Path, text string) {
		if !mayHoldLongList(text) {
			return
		}
		for _, member := range value.Members(text) {
			walk(path.Child(member.Name), member.JSON)
		}
		items := value.Items(text)
		if repeats, isRepetitive := repeatsOf(path, items); isRepetitive {
			found = append(found, repeats)
			return
		}
		for i, item := range items {
			walk(path.With(fields.Index(i)), item)
		}
	}
	walk(fields.Of("metadata", "finalizers"), o.Finalizers)
	walk(fields.Of("metadata", "ownerReferences"), o.OwnerReferences)
	for _, section := range o.Sections {
		walk(fields.Of(section.Name), section.JSON)
	}
	return found
}

// mayHoldLongList is a quick test that spares most values a look inside. It counts the separators that a list of minRepeated maps or
// strings would have.
func mayHoldLongList(text string) bool {
	const between = minRepeated - 1
	return strings.Count(text, "},{") >= between || (strings.Contains(text, `["`) && strings.Count(text, `","`) >= between)
}

func repeatsOf(path fields.Path, items []string) (Repeats, bool) {
	// Numbers and booleans repeat by nature.
	if len(items) < minRepeated || (!value.IsMap(items[0]) && !value.IsString(items[0])) {
		return Repeats{}, false
	}
	counts := map[string]int{}
	for _, item := range items {
		if value.IsMap(item) {
			item = value.Map(lists.Filter(value.Members(item), func(m value.Member) bool { return !value.IsTime(m.JSON) }))
		}
		counts[item]++
	}
	// An item that has only times is now empty, and must not count as a repeat.
	delete(counts, "{}")
	if len(counts) == 0 {
		return Repeats{}, false
	}
	repeats := Repeats{Path: path, Items: len(items), Times: slices.Max(slices.Collect(maps.Values(counts)))}
	hasFewDistinct := 4*len(counts) <= len(items)
	isMostlyOneItem := repeats.Times >= minRepeated && 3*repeats.Times > 2*len(items)
	return repeats, hasFewDistinct || isMostlyOneItem
}
