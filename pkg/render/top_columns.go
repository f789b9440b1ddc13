package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// column is a part of a table. One with nothing in it is left out.
type column struct {
	title   string
	cells   []span
	isEmpty bool
	// lead is set for a column that may move below the rows, if a terminal has no room for it. Each of its cells then starts with lead.
	lead string
}

func columnOf[T any](title string, rows []T, cell func(T) span) column {
	cells := lists.Map(rows, cell)
	return column{title: title, cells: cells, isEmpty: lists.All(cells, func(s span) bool { return s.text == "" })}
}

// textColumn makes a column of text. It must be the last one, because it moves below the rows if the terminal is too narrow.
func textColumn[T any](title string, rows []T, cell func(T) string) column {
	c := columnOf(title, rows, func(row T) span { return text(cell(row)) })
	c.lead = strings.ToLower(title)
	return c
}

// numberColumn makes a column that is aligned at the right. An empty cell shows a dash.
func numberColumn[T any](title string, rows []T, cell func(T) string) column {
	c := columnOf(title, rows, func(row T) span { return text(cell(row)) })
	width := len(title)
	for _, s := range c.cells {
		width = max(width, len(s.text))
	}
	c.title = strings.Repeat(" ", width-len(title)) + title
	for i, s := range c.cells {
		number := cmp.Or(s.text, "-")
		c.cells[i].text = strings.Repeat(" ", width-len(number)) + number
	}
	return c
}

// columns writes a table from its columns, without those that are empty.
func (v *view) columns(columns []column) {
	columns = lists.Filter(columns, func(c column) bool { return !c.isEmpty })
	if len(columns) == 0 {
		return
	}
	header := lists.Map(columns, func(c column) string { return c.title })
	last := lists.Last(columns)
	var below []string
	isTerminal := !v.isShared
	// A last column that is wrapped in some rows and not in others is hard to follow, so it goes below in all.
	if last.lead != "" && isTerminal && !fit(columns, v.width-labelIndent) {
		columns = columns[:len(columns)-1]
		below = lists.Map(last.cells, func(s span) string {
			if s.text != "" {
				return last.lead + " " + s.text
			}
			return ""
		})
	}
	rows := make([][]span, len(last.cells))
	for i := range rows {
		rows[i] = lists.Map(columns, func(c column) span { return c.cells[i] })
		if below != nil {
			// A row's last cell is wrapped as text, which would drop the spaces that align a number. So end the row with an empty cell.
			rows[i] = append(rows[i], span{})
		}
	}
	if below != nil {
		header[len(header)-1] = ""
	}
	v.add(item{Form: tableForm, Header: header, Rows: rows, below: below, indent: labelIndent})
}

// fit reports whether the columns fit side by side. The last one needs no gutter after it.
func fit(columns []column, room int) bool {
	for _, c := range columns {
		room -= gutter + slices.Max(append(lists.Map(c.cells, func(s span) int { return widthOf(s) }), len(c.title)))
	}
	return room+gutter >= 0
}
