package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// tablesUpTo is the most objects that get a table each; more get one summary.
	tablesUpTo = 5
	// pathInset is the column of the paths below a manager.
	pathInset = 4
)

// ownership writes the body of the managers command: the owners of single fields if the user asked for a field, and else the
// managedFields entries.
func (v *view) ownership() {
	objects := verdict.ByObject(v.report.Ownership)
	switch {
	case fieldsOf(v.report) != nil:
		v.startSection().stream = v.fieldTables
	case len(objects) > tablesUpTo:
		v.managerSummary()
	default:
		for _, entries := range objects {
			v.ownershipTable(entries)
			v.sharedFields(entries)
		}
	}
}

func (v *view) objectTitle(object report.ObjectRef) {
	s := v.startSection(bold(object.String()))
	if object.Namespace != "" {
		s.Title = append(s.Title, text(" in "), literal(object.Namespace))
	}
}

// how reads "Apply", or "Update via status".
func how(entry report.Ownership) string {
	return plain.Join(" via ", entry.Operation, entry.Subresource)
}

func aboutEntry(entry report.Ownership) string {
	scope := ""
	if entry.StatusOnly {
		scope = "status only"
	}
	return plain.Join("; ", scope, entry.Tool)
}

func (v *view) ownershipTable(entries []report.Ownership) {
	v.objectTitle(entries[0].Object)
	table := item{Form: tableForm, Header: []string{"Manager", "How", "Age", "About", "Fields"}, indent: labelIndent}
	for _, entry := range entries {
		age := "-"
		if !entry.Time.IsZero() {
			age = plain.Duration(v.report.Coverage.Until.Sub(entry.Time))
		}
		table.Rows = append(table.Rows, []span{bold(entry.Manager), text(how(entry)), text(age), text(aboutEntry(entry))})
		table.below = append(table.below, v.ownedPaths(levelsOf(entry)))
	}
	v.add(table)
}

// levelsOf returns the entry's paths, each split into its elements. A report that was read from JSON has no Levels, so each path is then
// one element.
func levelsOf(entry report.Ownership) [][]string {
	if len(entry.Levels) == len(entry.Paths) {
		return entry.Levels
	}
	return lists.Map(entry.Paths, func(path string) []string { return []string{path} })
}

// sharing is the paths that the same managers own together. Each path is split into its elements.
type sharing struct {
	managers string
	paths    [][]string
}

func sharings(entries []report.Ownership) (all []sharing) {
	levels := map[string][]string{}
	for _, entry := range entries {
		for i, path := range levelsOf(entry) {
			levels[entry.Paths[i]] = path
		}
	}
	shared := verdict.SharedFields(entries)
	byManagers := map[string][][]string{}
	for _, path := range slices.Sorted(maps.Keys(shared)) {
		names := plain.List(shared[path], maxObjects)
		byManagers[names] = append(byManagers[names], levels[path])
	}
	for _, names := range slices.Sorted(maps.Keys(byManagers)) {
		all = append(all, sharing{names, byManagers[names]})
	}
	return all
}

func (v *view) sharedFields(entries []report.Ownership) {
	for _, shared := range sharings(entries) {
		v.remark(yellow("Shared"), text(" by "+shared.managers+":"))
		v.addRow(paragraphForm, pathInset, text(v.ownedPaths(shared.paths)))
	}
}

func (v *view) ownedPaths(paths [][]string) string {
	return strings.Join(condensed(paths, v.width-pathInset), "  ")
}

// managerTotal sums up one manager's entries of one operation and subresource.
type managerTotal struct {
	manager, how, about string
	objects, fields     int
}

func managerTotals(all []report.Ownership) (totals []managerTotal) {
	groups := lists.GroupBy(all, func(entry report.Ownership) [2]string { return [2]string{entry.Manager, how(entry)} })
	slices.SortFunc(groups, func(a, b []report.Ownership) int {
		return cmp.Or(len(b)-len(a), cmp.Compare(a[0].Manager, b[0].Manager), cmp.Compare(how(a[0]), how(b[0])))
	})
	for _, entries := range groups {
		var kinds []string
		owned := 0
		for _, entry := range entries {
			kinds = lists.AppendNew(kinds, entry.Object.Kind)
			owned += len(entry.Paths)
		}
		totals = append(totals, managerTotal{
			manager: entries[0].Manager,
			how:     how(entries[0]),
			about:   plain.Join("; ", entries[0].Tool, "on "+plain.List(kinds, 3)),
			objects: len(entries),
			fields:  owned,
		})
	}
	return totals
}

func (v *view) managerSummary() {
	var rows [][]span
	for _, total := range managerTotals(v.report.Ownership) {
		rows = append(rows, []span{
			bold(total.manager),
			text(total.how),
			text(fmt.Sprintf("%7d", total.objects)),
			text(fmt.Sprintf("%6d", total.fields)),
			text(total.about),
		})
	}
	v.startSection()
	v.table([]string{"Manager", "How", "Objects", "Fields", "About"}, rows)
}

// fieldsOf returns the fields of a report object by object, or nil if they were not asked for.
func fieldsOf(r report.Report) report.FieldStream {
	if r.Fields == nil {
		return r.FieldStream
	}
	return slices.Values(lists.Runs(r.Fields, func(f report.Field) report.ObjectRef { return f.Object }))
}

// fieldTables yields a section for each object. It builds them on a scratch page, so that only one is in memory at a time.
func (v *view) fieldTables(yield func(*section) bool) {
	scratch := *v
	scratch.page = &page{width: v.width}
	found := false
	for ofObject := range fieldsOf(v.report) {
		found = true
		scratch.fieldTable(ofObject)
		if !yield(scratch.takeSection()) {
			return
		}
	}
	if !found {
		scratch.remark(text("No object has that field."))
		yield(scratch.takeSection())
	}
}

func (v *view) fieldTable(ofObject []report.Field) {
	v.objectTitle(ofObject[0].Object)
	groups := lists.GroupBy(ofObject, func(f report.Field) string { return cmp.Or(ownersOf(f), whyUnowned(f)) })
	slices.SortStableFunc(groups, func(a, b []report.Field) int {
		first, second := ownersOf(a[0]), ownersOf(b[0])
		return cmp.Or(lists.FalseFirst(first == "", second == ""), cmp.Compare(first, second))
	})
	for _, group := range groups {
		v.fieldsWithSameOwners(group)
	}
}

func ownersOf(field report.Field) string { return strings.Join(field.Managers, " and ") }

// whyUnowned explains a field that has no manager. Replicas are a special case: a write to scale leaves no managedFields entry if it sets
// 0, or if nobody owned the field before.
func whyUnowned(field report.Field) string {
	if field.Path == ".spec.replicas" {
		return "Unowned: set through scale, which can leave no owner, or a default"
	}
	return "Unowned: filled in by the server or a webhook"
}

func (v *view) fieldsWithSameOwners(group []report.Field) {
	switch len(group[0].Managers) {
	case 0:
		v.remark(faint(whyUnowned(group[0])))
	case 1:
		v.remark(text("Owned by "), bold(ownersOf(group[0])))
	default:
		v.remark(yellow("Shared"), text(" by "), bold(ownersOf(group[0])))
	}
	const minRoom = 24
	for _, field := range group {
		room := max(minRoom, v.width-pathInset-len(field.Path)-len(": "))
		// A page that is passed on to other readers, such as Markdown, shows each value whole.
		if v.isShared {
			room = unbounded
		}
		v.line(spaces(pathInset), text(field.Path+": "), cyan(displayWithin(field.Value, room)))
	}
}
