package fields

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Detail is the smallest part of a change that can be read by itself.
type Detail struct {
	Change
	// Item means that From left the list at Path, or that To joined it.
	Item bool
}

// Details splits a change to a list or a map into its smallest parts. No difference is left out.
func Details(change Change) []Detail {
	from, to := change.From, change.To
	switch {
	case change.Reordered:
		return []Detail{{Change: change}}
	case value.IsMap(from) && value.IsMap(to):
		// There is no schema here, so list items are matched by a guessed key: conditions by type, and others by name.
		comparer := Comparer{Layout: Guessing(atomic)}
		var details []Detail
		for _, part := range comparer.members(nil, change.Path, value.Members(from), value.Members(to)) {
			details = append(details, Details(part)...)
		}
		return details
	case isListOrAbsent(from) && isListOrAbsent(to) && value.Size(from)+value.Size(to) > 0:
		return itemDetails(change.Path, value.Items(from), value.Items(to))
	}
	return []Detail{{Change: change}}
}

// atomic is the Layout in which no list has keys.
func atomic(Path) Shape { return Shape{} }

func isListOrAbsent(text string) bool { return text == "" || value.IsList(text) }

// itemDetails compares two atomic lists, in linear time.
//
// It first pairs the items that are equal. A remaining item counts as edited if the new list has one of the same name, or a
// similar one at the same position. All other items have left or joined the list.
func itemDetails(path Path, from, to []string) (details []Detail) {
	left, keptFrom := unmatched(from, to)
	joined, keptTo := unmatched(to, from)
	if !slices.Equal(keptFrom, keptTo) {
		reorder := Change{Path: path, From: value.List(keptFrom), To: value.List(keptTo), Reordered: true}
		details = append(details, Detail{Change: reorder})
	}
	joinedByName := map[string]int{}
	for _, i := range joined {
		joinedByName[value.Field(to[i], "name")] = i
	}
	delete(joinedByName, "")
	edited := map[int]bool{}
	for _, i := range left {
		name := value.Field(from[i], "name")
		// successor is the position in the new list of the item that this one may have become.
		successor, keepsName := joinedByName[name]
		if !keepsName {
			successor = i
		}
		_, replaced := slices.BinarySearch(joined, successor)
		inPlace := replaced && value.Field(to[successor], "name") == name && mostlyAgree(from[i], to[successor])
		if !edited[successor] && (keepsName || inPlace) {
			edited[successor] = true
			details = append(details, Details(Change{Path: path.With(Index(successor)), From: from[i], To: to[successor]})...)
		} else {
			details = append(details, Detail{Change: Change{Path: path, From: from[i]}, Item: true})
		}
	}
	for _, i := range joined {
		if !edited[i] {
			details = append(details, Detail{Change: Change{Path: path, To: to[i]}, Item: true})
		}
	}
	return details
}

// unmatched returns the positions of the items that others has no match for, and the rest of the items.
func unmatched(items, others []string) (positions []int, rest []string) {
	available := map[string]int{}
	for _, other := range others {
		available[other]++
	}
	for i, item := range items {
		if available[item] == 0 {
			positions = append(positions, i)
			continue
		}
		available[item]--
		rest = append(rest, item)
	}
	return positions, rest
}

// mostlyAgree reports whether two maps read better as one that was edited. They do if at least half of their members are the
// same, or if each has only one member, of the same name, which holds a map or a list.
func mostlyAgree(a, b string) bool {
	first, second := value.Members(a), value.Members(b)
	_, same := unmatched(lists.Map(first, memberText), lists.Map(second, memberText))
	onlyMember := len(first) == 1 && len(second) == 1 && first[0].Name == second[0].Name && value.Size(first[0].JSON) > 0
	return onlyMember || (len(same) > 0 && 2*len(same) >= max(len(first), len(second)))
}

func memberText(member value.Member) string { return member.Name + ":" + member.JSON }
