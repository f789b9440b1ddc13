package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// tablesUpTo is the most objects that get a table each; more get one summary.
const tablesUpTo = 5

// byObject splits a list that is ordered by object.
func byObject[T any](items []T, objectOf func(T) report.ObjectRef) (groups [][]T) {
	for start, end := 0, 1; end <= len(items); end++ {
		if end == len(items) || objectOf(items[end]) != objectOf(items[start]) {
			groups, start = append(groups, items[start:end]), end
		}
	}
	return groups
}

func (v *view) ownedObjects() [][]report.Ownership {
	return byObject(v.report.Ownership, func(o report.Ownership) report.ObjectRef { return o.Object })
}

// sharedFields returns the paths of one object that have several owners.
func sharedFields(entries []report.Ownership) map[string][]string {
	owners := map[string][]string{}
	for _, entry := range entries {
		for _, path := range entry.Paths {
			owners[path] = append(owners[path], entry.Manager)
		}
	}
	maps.DeleteFunc(owners, func(_ string, managers []string) bool { return len(managers) < 2 })
	return owners
}

func (v *view) ownershipVerdict() (verdict, rest string) {
	managers, shared := map[string]bool{}, 0
	for _, entries := range v.ownedObjects() {
		shared += len(sharedFields(entries))
		for _, entry := range entries {
			managers[entry.Manager] = true
		}
	}
	rest = fmt.Sprintf(". %s on %s.", plain.Count(len(managers), "manager"), plain.Count(v.report.Coverage.Objects, "object"))
	switch {
	case len(managers) == 0:
		return "OWNERSHIP UNKNOWN", ": no object has managedFields."
	case shared == 0:
		return "NO SHARED FIELDS", rest
	}
	return strings.ToUpper(plain.Count(shared, "shared field")), rest
}

func (v *view) ownership() {
	objects := v.ownedObjects()
	switch {
	case v.report.Fields != nil:
		v.fieldTables()
	case len(objects) > tablesUpTo:
		v.managerSummary()
	default:
		for _, entries := range objects {
			v.ownershipTable(entries)
		}
	}
}

func (v *view) objectTitle(object report.ObjectRef) {
	v.line()
	v.line(bold(object.String()), text(strings.TrimSuffix(" in "+object.Namespace, " in ")))
}

func how(entry report.Ownership) string {
	return strings.TrimSuffix(entry.Operation+" via "+entry.Subresource, " via ")
}

func (v *view) ownershipTable(entries []report.Ownership) {
	v.objectTitle(entries[0].Object)
	rows := [][]span{{faint("MANAGER"), faint("HOW"), faint("AGE"), faint("ABOUT")}}
	for _, entry := range entries {
		age, about := "-", entry.Tool
		if !entry.Time.IsZero() {
			age = plain.Duration(v.report.Coverage.Until.Sub(entry.Time))
		}
		if entry.StatusOnly {
			about = strings.TrimSuffix("status only; "+about, "; ")
		}
		rows = append(rows, []span{bold(entry.Manager), text(how(entry)), text(age), text(about)})
	}
	// Each entry's fields go below its row, where they have the whole width.
	const inset = 4
	for i, lines := range aligned(v.width-labelIndent, rows) {
		for _, line := range lines {
			v.indented(line...)
		}
		if i > 0 {
			v.ownedPaths(entries[i-1].Paths, inset)
		}
	}

	shared := sharedFields(entries)
	groups := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(shared)) {
		names := plain.List(shared[path], mostObjects)
		groups[names] = append(groups[names], path)
	}
	for _, names := range slices.Sorted(maps.Keys(groups)) {
		v.indented(yellow("Shared"), text(" by "+names+":"))
		v.ownedPaths(groups[names], inset)
	}
}

func (v *view) ownedPaths(paths []string, inset int) {
	for _, line := range wrapped(strings.Join(condensed(paths, v.width-inset), "  "), v.width-inset) {
		v.line(spaces(inset), text(line))
	}
}

// condensed joins siblings as .a.{b,c}, and cuts the tree at the depth that keeps it short.
func condensed(texts []string, width int) []string {
	const mostGroups = 8
	paths := make([]fields.Path, len(texts))
	deepest := 1
	for i, written := range texts {
		if paths[i], _ = fields.Parse(written); paths[i] == nil {
			paths[i] = fields.Of(written)
		}
		if _, condition := paths[i].Condition(); condition != nil {
			paths[i] = condition
		}
		deepest = max(deepest, len(paths[i]))
	}
	for depth := deepest; ; depth-- {
		if groups := groupsAt(paths, depth, width); len(groups) <= mostGroups || depth <= 2 {
			return groups
		}
	}
}

func groupsAt(paths []fields.Path, depth, width int) (groups []string) {
	var parents []string
	children, counts := map[string][]string{}, map[string]int{}
	for _, path := range paths {
		cut := path[:min(len(path), depth)]
		if counts[cut.String()]++; counts[cut.String()] > 1 {
			continue
		}
		parent := cut.Parent().String()
		if children[parent] == nil {
			parents = append(parents, parent)
		}
		children[parent] = append(children[parent], cut.Last().String()+plain.Pick(len(cut) < len(path), "...", ""))
	}
	for _, parent := range parents {
		for rest := children[parent]; len(rest) > 0; {
			take := 1
			for take < len(rest) && rest[take][0] == '.' && rest[0][0] == '.' && len(parent)+len(strings.Join(rest[:take+1], ""))+2 <= width {
				take++
			}
			group := rest[0]
			if take > 1 {
				group = ".{" + strings.ReplaceAll(strings.Join(rest[:take], "\x00")[1:], "\x00.", ",") + "}"
			}
			groups, rest = append(groups, parent+group), rest[take:]
		}
	}
	return groups
}

func (v *view) managerSummary() {
	type total struct {
		report.Ownership
		objects, fields int
		kinds           []string
	}
	totals := map[string]*total{}
	for _, entry := range v.report.Ownership {
		key := entry.Manager + "\x00" + how(entry)
		if totals[key] == nil {
			totals[key] = &total{Ownership: entry}
		}
		sum := totals[key]
		sum.objects, sum.fields = sum.objects+1, sum.fields+len(entry.Paths)
		if !slices.Contains(sum.kinds, entry.Object.Kind) {
			sum.kinds = append(sum.kinds, entry.Object.Kind)
		}
	}
	rows := [][]span{{faint("MANAGER"), faint("HOW"), faint("OBJECTS"), faint("FIELDS"), faint("ABOUT")}}
	for _, sum := range slices.SortedFunc(maps.Values(totals), func(a, b *total) int {
		return cmp.Or(b.objects-a.objects, cmp.Compare(a.Manager, b.Manager), cmp.Compare(how(a.Ownership), how(b.Ownership)))
	}) {
		about := strings.TrimPrefix(sum.Tool+"; on "+plain.List(sum.kinds, 3), "; ")
		rows = append(rows, []span{bold(sum.Manager), text(how(sum.Ownership)), text(fmt.Sprintf("%7d", sum.objects)), text(fmt.Sprintf("%6d", sum.fields)), text(about)})
	}
	v.line()
	for _, line := range slices.Concat(aligned(v.width-labelIndent, rows)...) {
		v.indented(line...)
	}
}

func (v *view) fieldTables() {
	if len(v.report.Fields) == 0 {
		v.line()
		v.indented(text("No object has that field."))
	}
	for _, list := range byObject(v.report.Fields, func(f report.Field) report.ObjectRef { return f.Object }) {
		v.objectTitle(list[0].Object)
		groups := map[string][]report.Field{}
		for _, field := range list {
			owners := strings.Join(field.Managers, " and ")
			groups[owners] = append(groups[owners], field)
		}
		// The fields that nobody owns come last.
		for _, owners := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(min(len(b), 1)-min(len(a), 1), cmp.Compare(a, b)) }) {
			switch len(groups[owners][0].Managers) {
			case 0:
				v.indented(faint("Unowned: filled in by the server or a webhook"))
			case 1:
				v.indented(text("Owned by "), bold(owners))
			default:
				v.indented(yellow("Shared"), text(" by "), bold(owners))
			}
			for _, field := range groups[owners] {
				const inset = 4
				v.line(spaces(inset), text(field.Path+": "), cyan(shortenedOne(field.Value, max(24, v.width-inset-2-len(field.Path)))))
			}
		}
	}
}
