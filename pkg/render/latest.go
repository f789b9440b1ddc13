package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// latest shows the last few changes with both values.
func (v *view) latest(f report.Finding) {
	const shown = 3
	recent, layout := lists.Tail(f.Evidence.Recent, shown), f.Display.Layout
	if len(recent) == 0 || layout == report.StateTimeline || layout == report.PaceOnly {
		return
	}
	v.under("Latest")
	named := layout != report.ValuesOnly && slices.ContainsFunc(recent, func(c report.Change) bool { return c.Manager != "" })
	writer := func(change report.Change) string {
		if named {
			return writerOf(f, change)
		}
		return ""
	}
	rows := lists.Map(recent, func(change report.Change) []span {
		return []span{faint(v.when(change)), text(display(change.From) + " -> " + display(change.To)), text(writer(change))}
	})
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], widthOf(cell))
		}
	}
	last := lists.Last(recent)
	if !isMultiline(last.From, last.To) && widths[0]+widths[1]+widths[2]+2*gutter <= v.room() {
		v.alignedRows(rows)
		return
	}
	// The values are too long for a table. Show only the last two changes, or only the last one if it is a diff of several lines.
	count := 2
	if isMultiline(last.From, last.To) {
		count = 1
	}
	for _, change := range lists.Tail(recent, count) {
		if heading := plain.Join("  ", v.when(change), writer(change)); heading != "" {
			v.row(text(heading))
		}
		v.changeLines().value(change.From, change.To)
	}
}

// writerOf names a writer by its user where several share a manager name.
func writerOf(f report.Finding, change report.Change) string {
	if len(f.Evidence.Writers) > len(f.Managers) && change.User != "" {
		// For a service account, this is its name without the namespace.
		return change.User[strings.LastIndexByte(change.User, ':')+1:]
	}
	return cmp.Or(change.Manager, change.User, "(unknown)")
}

func (v *view) when(change report.Change) string {
	if change.Time.IsZero() {
		return ""
	}
	return v.clock(change.Time)
}
