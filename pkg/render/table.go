package render

import (
	"math"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

const (
	gutter = 2
	// unbounded is a width at which nothing is wrapped.
	unbounded = math.MaxInt32 / 2
)

// aligned lays a table out, and returns the lines of each row. The last column is wrapped, and a
// first cell that would squeeze it gets a line of its own.
func aligned(room int, rows [][]span) [][][]span {
	t := table{room: room}
	for _, row := range rows {
		t.measure(row)
	}
	return lists.Map(rows, t.lines)
}

type table struct {
	room   int
	widths []int
}

// squeezes reports whether the first cell is so wide that it leaves too little room for the rest of the row.
func (t *table) squeezes(row []span) bool {
	return widthOf(row[0]) > t.room*2/5 && widthOf(row[1:]...) > 0
}

func (t *table) measure(row []span) {
	for i, cell := range row[:len(row)-1] {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		width := widthOf(cell)
		if i == 0 && t.squeezes(row) {
			// The cell gets a line of its own. A width above 0 keeps the column, so that the rest of the row is indented.
			width = 1
		}
		t.widths[i] = max(t.widths[i], width)
	}
}

func (t *table) lines(row []span) (lines [][]span) {
	var line []span
	for i, cell := range row[:len(row)-1] {
		if i == 0 && t.squeezes(row) {
			lines = append(lines, []span{cell})
			cell = span{}
		}
		if t.widths[i] > 0 {
			line = append(line, cell, spaces(t.widths[i]-widthOf(cell)+gutter))
		}
	}
	last, indent := lists.Last(row), widthOf(line...)
	overflows := func(part string) bool { return part != "" && indent+widthOf(text(part)) > t.room }
	// If a word of the last cell does not fit beside the other cells, the whole cell goes below them.
	if indent > gutter && slices.ContainsFunc(wrapped(last.text, t.room-indent), overflows) {
		// Nothing is left of the line if its only cell has got a line of its own.
		if hasCell := len(row) > 2 || !t.squeezes(row); hasCell {
			lines = append(lines, line)
		}
		line, indent = []span{spaces(gutter)}, gutter
	}
	for _, part := range wrapped(last.text, t.room-indent) {
		lines = append(lines, append(line, span{part, last.style}))
		line = []span{spaces(indent)}
	}
	return lines
}
