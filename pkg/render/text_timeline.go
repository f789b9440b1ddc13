package render

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// lane is one row of the text timeline: a writer or a state.
type lane struct {
	label string
	// value is what a writer always sets, if that is short.
	value string
	// changes has indexes into Evidence.Recent.
	changes []int
}

func lanesOf(f report.Finding) (lanes []lane) {
	for i, change := range f.Evidence.Recent {
		label := writerOf(f, change)
		if f.Display.Layout == report.StateTimeline {
			label = plain.Join(" ", display(change.To), change.Reason)
		}
		at := slices.IndexFunc(lanes, func(l lane) bool { return l.label == label })
		if at < 0 {
			at = len(lanes)
			lanes = append(lanes, lane{label: label})
		}
		lanes[at].changes = append(lanes[at].changes, i)
	}
	if f.Display.Layout == report.WriterTimeline {
		for i := range lanes {
			lanes[i].value = constantValue(f.Evidence.Recent, lanes[i].changes)
		}
	}
	return lanes
}

// constantValue returns the value that all these changes set, with a gap before it. It is "" if they differ, or if the value is long.
func constantValue(recent []report.Change, changes []int) string {
	const longest = 12
	to := recent[changes[0]].To
	constant := lists.All(changes, func(at int) bool { return bytes.Equal(recent[at].To, to) })
	if !constant || widthOf(text(display(to))) > longest {
		return ""
	}
	return "  " + display(to)
}

// drawTextTimeline draws the latest changes over time, one row per writer or state. It reads without colour.
func (v *view) drawTextTimeline(f report.Finding) {
	const maxLanes, minCells = 6, 24
	if f.Display.Layout != report.WriterTimeline && f.Display.Layout != report.StateTimeline {
		return
	}
	recent, lanes := f.Evidence.Recent, lanesOf(f)
	if len(lanes) < 2 || len(lanes) > maxLanes {
		return
	}
	labelWidth, valueWidth := 0, 0
	for _, l := range lanes {
		labelWidth = max(labelWidth, widthOf(text(l.label)))
		valueWidth = max(valueWidth, widthOf(text(l.value)))
	}
	margin := labelWidth + valueWidth + gutter
	width := max(minCells, v.room()-margin)

	v.under("Timeline")
	if first, last := recent[0].Time, lists.Last(recent).Time; last.After(first) {
		from, to := v.clock(first), v.clock(last)
		v.row(spaces(margin), faint(from), spaces(max(1, width-len(from)-len(to))), faint(to))
	}
	columns := columnsOf(recent, width)
	colours := []func(string) span{yellow, cyan, green}
	for i, l := range lanes {
		row := slices.Concat(padded(text(l.label), labelWidth), padded(text(l.value), valueWidth+gutter))
		drawn := 0
		for _, at := range l.changes {
			if columns[at] >= drawn {
				row = append(row, dots(columns[at]-drawn), colours[i%len(colours)]("█"))
				drawn = columns[at] + 1
			}
		}
		v.row(append(row, dots(width-drawn))...)
	}
}

func padded(s span, width int) []span { return []span{s, spaces(width - widthOf(s))} }

func dots(n int) span { return faint(strings.Repeat("·", n)) }

// columnsOf places changes by time, or evenly where most fall into the same seconds.
// Changes are then moved apart to keep their order visible.
func columnsOf(changes []report.Change, width int) []int {
	columns := make([]int, len(changes))
	first := changes[0].Time
	whole := lists.Last(changes).Time.Sub(first)
	// Times have whole seconds. With more than four changes a second, they say too little.
	byTime := whole.Seconds() >= float64(len(changes))/4
	for i, change := range changes {
		columns[i] = i * (width - 1) / (len(changes) - 1)
		if byTime {
			columns[i] = int(float64(width-1) * float64(change.Time.Sub(first)) / float64(whole))
		}
		if i > 0 {
			columns[i] = max(columns[i], columns[i-1]+1)
		}
	}
	// That can push the last changes past the right edge, so move them back from the end.
	limit := width - 1
	for i := range slices.Backward(columns) {
		columns[i] = max(0, min(columns[i], limit))
		limit = columns[i] - 1
	}
	return columns
}
