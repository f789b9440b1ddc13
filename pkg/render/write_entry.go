package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func (l writeLog) time(write report.Write) string {
	if write.Time.IsZero() {
		return "--:--:--"
	}
	clock := plain.Clock(write.Time, cmp.Or(l.now, write.Time))
	// plain.Clock has added a date, so the write is from another day. Give its date and time in full.
	if len(clock) > len(time.TimeOnly) {
		clock = write.Time.UTC().Format(time.DateTime)
	}
	if write.Earliest {
		return clock + "+"
	}
	return clock
}

// entry writes one entry. run has the consecutive writes that share it.
func (l writeLog) entry(run []report.Write) {
	l.header(run)
	l.body(run)
}

// body writes the message and the changed fields of an entry, without shortening any value.
func (l writeLog) body(run []report.Write) {
	first := run[0]
	lines := changeLines{write: l.indented, room: l.width - labelIndent, whole: true}
	if first.Message != "" {
		lines.wrap(0, span{}, text(oneLine(first.Message)))
	}
	var changed []report.FieldChange
	for _, write := range run {
		changed = append(changed, write.Fields...)
	}
	for _, ofField := range lists.GroupBy(changed, func(field report.FieldChange) string { return field.Path }) {
		if chain := chainOf(ofField); chain != "" {
			lines.line(yellow("~"), ofField[0].Path, text(chain), "")
			continue
		}
		for _, field := range ofField {
			lines.field(field)
		}
	}
}

// chainOf reads "0 -> 1 -> 3", or is "" for changes that do not follow on each other or are not short.
func chainOf(changes []report.FieldChange) string {
	const longest = 40
	if len(changes) < 2 {
		return ""
	}
	values := []string{display(changes[0].From)}
	for _, change := range changes {
		// A chain cannot show a list item that came or went, a last-applied annotation that only echoes other changes, or a second writer.
		needsOwnLine := change.Item || change.Echo || change.Manager != ""
		if needsOwnLine || display(change.From) != lists.Last(values) {
			return ""
		}
		values = append(values, display(change.To))
	}
	if slices.ContainsFunc(values, func(shown string) bool { return len(shown) > longest }) {
		return ""
	}
	return strings.Join(values, " -> ")
}

// header says when, on what, who and how. What does not fit goes on a second line.
func (l writeLog) header(run []report.Write) {
	first := run[0]
	const afterTime = len("15:04:05  ")
	parts := []span{faint(fmt.Sprintf("%-8s", l.time(first)))}
	if l.namesObjects {
		impliedNamespace := ""
		if !l.namesNamespaces {
			impliedNamespace = first.Object.Namespace
		}
		parts = append(parts, cyan(nameOf(first.Object, impliedNamespace)))
	}
	parts = append(parts, whatHappened(first), whoWrote(first), faint(l.how(run)))

	var line []span
	for _, part := range lists.Filter(parts, func(part span) bool { return part.text != "" }) {
		padding := 2
		if len(line) == 1 {
			// Only the time is there so far. What follows it starts in a fixed column, with or without a + after the time.
			padding = afterTime - widthOf(line...)
		}
		gap := spaces(padding)
		switch {
		case line == nil:
			line = []span{part}
		case len(line) > 1 && widthOf(line...)+widthOf(gap, part) > l.width:
			l.line(line...)
			// The next line has blanks in place of the time and of the gap after it.
			line = []span{spaces(8), spaces(2), part}
		default:
			// The gap is empty after a time with a date, which is wider than its column.
			line = append(line, text(cmp.Or(gap.text, "  ")), part)
		}
	}
	l.line(line...)
}

func whatHappened(write report.Write) span {
	times := ""
	if write.Count > 1 {
		times = fmt.Sprintf(" x%d", write.Count)
	}
	switch write.Type {
	case report.Created:
		return green("created")
	case report.Deleting:
		return red("deletion requested")
	case report.Deleted:
		return red("deleted")
	case report.Noop:
		return yellow("changed nothing")
	case report.Logged:
		return faint("logged")
	case report.LoggedError:
		return yellow("logged an error")
	case report.ResultUnknown:
		return faint("result not logged")
	case report.Refused:
		return red(plain.Join(" ", "refused", strconv.Itoa(write.Code), write.Reason))
	case report.WarningEvent:
		return yellow("Warning " + write.Reason + times)
	case report.NormalEvent:
		return text("Event " + write.Reason + times)
	}
	if len(write.Fields) == 0 {
		return text("no field differs")
	}
	return span{}
}

func whoWrote(write report.Write) span {
	switch {
	case write.Type == report.WarningEvent, write.Type == report.NormalEvent:
		return faint(write.Manager)
	case write.Type == report.Logged, write.Type == report.LoggedError:
		return faint("its controller")
	case write.Manager != "" || write.User != "":
		doubt := ""
		if write.Certainty == report.Inferred {
			doubt = " (inferred)"
		}
		return bold(cmp.Or(write.Manager, plain.User(write.User)) + doubt)
	case write.Type == report.Changed:
		return text(unknownWriter)
	}
	return span{}
}

// how reads "Argo CD, Apply, generation 7" or "status, 2 writes".
// It names a manager's tool only the first time, and notes that in introduced.
func (l writeLog) how(run []report.Write) string {
	first, last := run[0], lists.Last(run)
	// For status, the tool and the operation tell nothing new: a controller writes it, with an update.
	parts := []string{first.Subresource}
	if first.Subresource != "status" {
		who := first.Manager + "/" + first.Subresource
		tool := ""
		if !l.introduced[who] {
			tool = first.Tool
		}
		parts = []string{tool, first.Operation, first.Subresource}
		l.introduced[who] = true
	}
	if first.User != "" && first.Manager != "" {
		parts = append(parts, "as "+plain.User(first.User))
	}
	if len(run) > 1 {
		until := ""
		if last.Time.Sub(first.Time) >= time.Second {
			until = " until " + l.time(last)
		}
		parts = append(parts, plain.Count(len(run), "write")+until)
	}
	if last.Generation > 0 {
		parts = append(parts, fmt.Sprint("generation ", last.Generation))
	}
	return plain.Join(", ", parts...)
}
