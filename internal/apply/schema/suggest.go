package schema

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
)

// searchSteps is how many levels up or down a misplaced field is looked for. It must cover the four levels between a CronJob's
// spec and its containers.
const searchSteps = 5

// Suggest returns the field that the author of an unknown field most likely meant, or nil. It prefers a sibling with almost the
// same spelling, then a field of the same name at another level, then a sibling with a similar spelling.
func (t Type) Suggest(unknown fields.Path) fields.Path {
	name := strings.ToLower(unknown.Last().Name)
	parent := unknown.Parent()
	best, distance := "", len(name)
	for _, candidate := range t.At(parent).fieldNames() {
		lower := strings.ToLower(candidate)
		d := levenshtein.ComputeDistance(name, lower)
		// A name with a part missing or added counts as closer than its edit distance says.
		oneHoldsTheOther := strings.Contains(name, lower) || strings.Contains(lower, name)
		// Names of under four letters are a part of too many others.
		if oneHoldsTheOther && min(len(name), len(lower)) >= 4 {
			d = min(d, 1+d/3)
		}
		if d < distance {
			best, distance = candidate, d
		}
	}
	const typo = 1
	if best == "" || distance > typo {
		if elsewhere := t.nearest(parent, unknown.Last().Name); elsewhere != nil {
			return elsewhere
		}
	}
	// A sibling still counts as similar with two edits, or with one for every three letters.
	if best == "" || distance > max(2, len(name)/3) {
		return nil
	}
	return parent.Child(best)
}

func (t Type) fieldNames() (names []string) {
	if atom := t.atom(); atom.Map != nil {
		for _, field := range atom.Fields {
			names = append(names, field.Name)
		}
	}
	return sorted(names)
}

// nearest searches outward from a path, breadth first, for a field of this name.
func (t Type) nearest(start fields.Path, name string) fields.Path {
	belongsInMetadata := name == "labels" || name == "annotations" || name == "namespace"
	visited := map[string]bool{}
	level := []fields.Path{start}
	for range searchSteps {
		var next []fields.Path
		for _, path := range level {
			here := t.At(path)
			if here.atom().List != nil {
				path = path.With(fields.Index(0))
				here, _ = here.Down(fields.Index(0))
			}
			wrongPlace := path.Under("status") || (path.Last().Name == "metadata" && !belongsInMetadata)
			if wrongPlace || visited[path.String()] {
				continue
			}
			visited[path.String()] = true
			names := here.fieldNames()
			if slices.Contains(names, name) {
				return path.Child(name)
			}
			for _, child := range names {
				if below, _ := here.Down(fields.Element{Name: child}); below.atom().Map != nil || below.atom().List != nil {
					next = append(next, path.Child(child))
				}
			}
			// The search also goes up. From a list item it skips the list, which would only lead back to the item.
			up := path.Parent()
			if path.Last().Kind != fields.ByName {
				up = up.Parent()
			}
			next = append(next, up)
		}
		level = next
	}
	return nil
}
