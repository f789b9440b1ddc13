package audit

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
)

// Some stores spread a body over columns, one for each field. It is rebuilt only where that gives the very body that was logged.

// cellForm is how a store writes the values of its columns.
type cellForm int

const (
	// typedCells are JSON values.
	typedCells cellForm = iota
	// textCells are all strings, as in CSV.
	textCells
	// listedCells are each in a list, as in Elastic's fields, where a list of one looks like its item.
	listedCells
)

func formOf(columns []value.Member) cellForm {
	switch {
	case lists.All(columns, func(column value.Member) bool { return value.IsString(column.JSON) }):
		return textCells
	case lists.All(columns, func(column value.Member) bool { return value.IsList(column.JSON) }):
		return listedCells
	}
	return typedCells
}

// bodyCell is a column such as responseObject.spec.replicas. Its path starts below the body.
type bodyCell struct {
	path []string
	json string
}

func (c bodyCell) below() bodyCell { return bodyCell{path: c.path[1:], json: c.json} }

func hasSpreadBody(members []value.Member) bool {
	return slices.ContainsFunc(members, func(member value.Member) bool {
		return strings.HasPrefix(member.Name, "responseObject.") || strings.HasPrefix(member.Name, "requestObject.")
	})
}

// withSpreadBody rebuilds a body, such as "responseObject", from its columns and adds it to the event, unless the event has it already.
// sound is false if the body cannot be rebuilt exactly.
func withSpreadBody(event string, columns []value.Member, name string) (whole string, sound bool) {
	if gjson.Get(event, name).Exists() {
		return event, true
	}
	body, sound := bodyOfColumns(columns, name)
	return fields.Of(strings.Split(name, ".")...).Set(event, body), sound
}

// bodyOfColumns puts together a body from the columns below a name.
// It returns "" if there are none. sound is false if different bodies could have given the same columns.
func bodyOfColumns(columns []value.Member, name string) (body string, sound bool) {
	form := formOf(columns)
	var cells []bodyCell
	for _, column := range columns {
		_, below, isPart := strings.Cut(column.Name, name)
		if !isPart || below == "" || isEmptyCell(column.JSON, form) {
			continue
		}
		if strings.HasPrefix(below, "_") {
			// An underscore may as well be part of a key.
			return "", false
		}
		dotted, hasDot := strings.CutPrefix(below, ".")
		if !hasDot {
			continue
		}
		// path is nil if the column leads into a list, or through a key that may have dots of its own.
		// isText means that the field is always a string, even if it looks like a number.
		path, isText := splitColumn(dotted)
		if form == listedCells || path == nil {
			return "", false
		}
		cell := column.JSON
		if form == textCells && !isText {
			cell = typedCell(cell)
		}
		cells = append(cells, bodyCell{path: path, json: cell})
	}
	if cells == nil {
		return "", true
	}
	return nest(cells)
}

func isEmptyCell(cell string, form cellForm) bool {
	if form == textCells {
		return cell == `""` || cell == `"-"`
	}
	return cell == "null"
}

// typedCell undoes the quoting of a table in which all is text.
func typedCell(cell string) string {
	text := value.Text(cell)
	if value.IsString(text) || !documents.NestsWithinLimit(text) {
		return cell
	}
	if typed, err := documents.CompactJSON(text); err == nil {
		return typed
	}
	return cell
}

// nest builds a JSON value from cells. sound is false if one path has both a value and paths below it.
func nest(cells []bodyCell) (body string, sound bool) {
	if len(cells) == 1 && len(cells[0].path) == 0 {
		return cells[0].json, true
	}
	if slices.ContainsFunc(cells, func(cell bodyCell) bool { return len(cell.path) == 0 }) {
		return "", false
	}
	var members []value.Member
	for _, group := range lists.GroupBy(cells, func(cell bodyCell) string { return cell.path[0] }) {
		inner, sound := nest(lists.Map(group, bodyCell.below))
		if !sound {
			return "", false
		}
		members = append(members, value.Member{Name: group[0].path[0], JSON: inner})
	}
	return value.Map(members), true
}
