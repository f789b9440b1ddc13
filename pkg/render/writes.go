package render

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// minBusyForTable is how many busy objects it takes for a table of them to come before the writes.
const minBusyForTable = 4

// writes shows the history command's report.
func (v *view) writes() {
	r := v.report
	if len(r.Changes) == 0 {
		return
	}
	// The table helps to choose among objects. Busiest has one row for each, or several rows for the only one, which needs no table.
	if busiest := r.Coverage.Busiest; len(busiest) >= minBusyForTable && busiest[0].Object != busiest[1].Object {
		v.busiestTable()
	}
	v.startSection().Caption = "Writes"
	// Only HTML can unfold, and so show a timeline. A terminal and Markdown get every write as text.
	if !v.canUnfold {
		v.listWrites(r.Changes)
		return
	}
	v.drawTimeline(report.Timeline{Writes: r.Changes, Omitted: r.Coverage.Omitted}, report.Finding{})
	latest := fitOnPage(r.Changes)
	if len(latest) < len(r.Changes) {
		v.remark(faint(fmt.Sprintf("The latest %d are also written out here. The timeline has the others.", len(latest))))
	}
	v.listWrites(latest)
}

// fitOnPage returns as many of the latest writes as leave an HTML file small enough for a ticket. It always returns the last one.
func fitOnPage(writes []report.Write) []report.Write {
	// These are bytes: an estimate of the markup around one line, and the room for all writes.
	const perLine = 150
	room := 150_000
	for at, write := range slices.Backward(writes) {
		room -= 2*perLine + len(write.Message)
		for _, field := range write.Fields {
			room -= perLine + len(field.Path) + len(field.From) + len(field.To)
		}
		if room < 0 {
			return writes[min(at+1, len(writes)-1):]
		}
	}
	return writes
}

// listWrites writes the log of these writes, and then the notes that the reader needs to understand its times.
func (v *view) listWrites(writes []report.Write) {
	r := v.report
	objects := lists.GroupBy(r.Changes, func(w report.Write) report.ObjectRef { return w.Object })
	log := writeLog{page: v.page, now: r.Coverage.Until, namesObjects: len(objects) > 1, introduced: map[string]bool{}}
	log.namesNamespaces = !lists.All(r.Changes, func(w report.Write) bool { return w.Object.Namespace == r.Changes[0].Object.Namespace })
	log.all(writes)
	if slices.ContainsFunc(r.Changes, func(w report.Write) bool { return w.Earliest }) {
		v.startSection()
		v.remark(faint(`+ means "at this time or later". Kubernetes recorded no time for that write.`))
	}
	// Each type's history reaches back a different distance, and Events reach furthest. Name the types whose history starts after the
	// first line of the log, so that their silence before that is not misread.
	showsAllWrites := r.Coverage.Omitted == 0
	for _, seen := range r.Coverage.History {
		startsAfterSinceFlag := seen.Since.After(r.Coverage.Since)
		startsAfterFirstLine := seen.Since.Sub(r.Changes[0].Time) > time.Second
		if showsAllWrites && startsAfterSinceFlag && startsAfterFirstLine {
			v.startSection()
			v.part("Reach", fmt.Sprintf("The history of %s starts at %s or later.", seen.Type, v.clock(seen.Since)))
		}
	}
}
