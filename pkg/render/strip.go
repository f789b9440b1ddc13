package render

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// lane is one row of the strip: a writer in a fight, else a state.
type lane struct {
	label   string
	changes []int
}

// writerOf names a writer by its user where several share a manager name.
func writerOf(f report.Finding, change report.Change) string {
	if len(f.Evidence.Writers) > len(f.Managers) && change.User != "" {
		return change.User[strings.LastIndexByte(change.User, ':')+1:]
	}
	return cmp.Or(change.Manager, change.User, "(unknown)")
}

func lanesOf(f report.Finding) (lanes []lane) {
	for i, change := range f.Evidence.Recent {
		label := writerOf(f, change)
		if f.Rule == "condition-flapping" {
			label = strings.TrimSpace(display(change.To) + " " + change.Reason)
		}
		at := slices.IndexFunc(lanes, func(l lane) bool { return l.label == label })
		if at < 0 {
			at, lanes = len(lanes), append(lanes, lane{label: label})
		}
		lanes[at].changes = append(lanes[at].changes, i)
	}
	return lanes
}

// strip draws the latest changes over time, one row per writer or state. It reads without colour.
func (v *view) strip(f report.Finding) {
	const mostLanes, leastCells, longestValue = 6, 24, 12
	recent, lanes := f.Evidence.Recent, lanesOf(f)
	if f.Rule != "manager-ping-pong" && f.Rule != "condition-flapping" || len(lanes) < 2 || len(lanes) > mostLanes {
		return
	}
	labelWidth, valueWidth, values := 0, 0, make([]string, len(lanes))
	for i, l := range lanes {
		to := recent[l.changes[0]].To
		constant := !slices.ContainsFunc(l.changes, func(at int) bool { return !bytes.Equal(recent[at].To, to) })
		if f.Rule == "manager-ping-pong" && constant && widthOf(text(display(to))) <= longestValue {
			values[i] = "  " + display(to)
		}
		labelWidth, valueWidth = max(labelWidth, widthOf(text(l.label))), max(valueWidth, widthOf(text(values[i])))
	}
	margin := labelWidth + valueWidth + 2
	width := max(leastCells, v.room()-margin)
	first, last := recent[0].Time, recent[len(recent)-1].Time
	columns := columnsOf(recent, width)
	v.under("Timeline")
	if last.After(first) {
		v.row(spaces(margin), faint(v.clock(first)), spaces(max(1, width-len(v.clock(first))-len(v.clock(last)))), faint(v.clock(last)))
	}
	for i, l := range lanes {
		row := []span{text(l.label), spaces(labelWidth - widthOf(text(l.label))), text(values[i]), spaces(valueWidth - widthOf(text(values[i])) + 2)}
		drawn := 0
		for _, at := range l.changes {
			if columns[at] >= drawn {
				row, drawn = append(row, faint(strings.Repeat("·", columns[at]-drawn)), []func(string) span{yellow, cyan, green}[i%3]("█")), columns[at]+1
			}
		}
		v.row(append(row, faint(strings.Repeat("·", width-drawn)))...)
	}
}

// columnsOf places changes by time. Times have whole seconds, so changes are then moved apart
// to keep their order visible.
func columnsOf(changes []report.Change, width int) []int {
	columns := make([]int, len(changes))
	first := changes[0].Time
	span := changes[len(changes)-1].Time.Sub(first)
	for i, change := range changes {
		if columns[i] = i * (width - 1) / (len(changes) - 1); span.Seconds() >= float64(len(changes))/4 {
			columns[i] = int(float64(width-1) * float64(change.Time.Sub(first)) / float64(span))
		}
		if i > 0 {
			columns[i] = max(columns[i], columns[i-1]+1)
		}
	}
	for i, limit := len(columns)-1, width-1; i >= 0; i-- {
		columns[i] = max(0, min(columns[i], limit))
		limit = columns[i] - 1
	}
	return columns
}

// latest shows the last few changes with both values.
func (v *view) latest(f report.Finding) {
	const shown = 3
	recent := f.Evidence.Recent
	if v.under("Latest"); len(recent) == 0 || f.Rule == "condition-flapping" || f.Rule == "recreate-loop" {
		return
	}
	recent = recent[max(0, len(recent)-shown):]
	last, taken := recent[len(recent)-1], 0
	if isMultiline(last.From, last.To) {
		v.row(text(strings.TrimSpace(v.when(last) + "  " + writerOf(f, last))))
		v.textDiff(last.From, last.To)
		return
	}
	named := slices.ContainsFunc(recent, func(c report.Change) bool { return c.Manager != "" }) && f.Rule != "rollout-loop"
	for _, change := range recent {
		taken = max(taken, len(v.when(change))+len(" ->     "))
		if named {
			taken = max(taken, len(v.when(change))+len(writerOf(f, change))+len(" ->     "))
		}
	}
	var rows [][]span
	for _, change := range recent {
		width := (v.room() - taken) / 2
		if change.From == nil || change.To == nil {
			width = v.room() - taken - len(display(nil))
		}
		from, to := shortened(change.From, change.To, width)
		row := []span{faint(v.when(change)), text(from + " -> " + to), text("")}
		if named {
			row[2] = text(writerOf(f, change))
		}
		rows = append(rows, row)
	}
	v.rows(rows)
}

func (v *view) when(change report.Change) string {
	if change.Time.IsZero() {
		return ""
	}
	return v.clock(change.Time)
}
