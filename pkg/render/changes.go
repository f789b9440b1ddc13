package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// changeLines writes the changes to fields: whole values, lists item by item, and texts as a diff.
type changeLines struct {
	// write takes one line, and room is its width.
	write func(...span)
	room  int
	// everyLine turns off the shortening of long values and diffs. whole does so too, and also shows blobs in place of their hashes.
	everyLine, whole bool
	// remark goes beside each change that names no manager.
	remark string
}

// blob is encoded data, such as a certificate, that is too long to compare by eye.
var blob = regexp.MustCompile(`^[\w+/=-]{200,}$`)

// field shows one field. Its path may be "", where the heading has it.
func (c changeLines) field(change report.FieldChange) {
	from, to := change.From, change.To
	by := "by " + change.Manager
	if change.Manager == "" {
		by = c.remark
	}
	fitsOneLine := func() bool { return widthOf(text(c.shown(from)+" -> "+c.shown(to))) <= c.room-4 }
	// Without a path there is no heading, so the details need no indentation.
	details := c
	if change.Path != "" {
		details = c.nested()
	}
	remark := by
	if change.Reordered {
		remark = plain.Join(", ", "reordered", by)
	}
	leftCertificates, joinedCertificates := certificateChanges(from, to)
	switch {
	// This is the last-applied annotation, which only repeats the other changes of the write.
	case change.Echo:
		c.line(faint("~"), change.Path, faint("follows"), by)
	case onlyMoves(from, to) && (isMultiline(from, to) || !fitsOneLine()):
		c.heading(change.Path, plain.Join(", ", "reordered", by))
		details.moves(from, to)
	case !c.whole && len(leftCertificates)+len(joinedCertificates) > 0:
		c.heading(change.Path, by)
		for _, line := range leftCertificates {
			details.wrap(0, red("- "), red(line))
		}
		for _, line := range joinedCertificates {
			details.wrap(0, green("+ "), green(line))
		}
	case isMultiline(from, to):
		c.heading(change.Path, by)
		details.textDiff(from, to)
	case from == nil:
		c.line(green("+"), change.Path, green(c.shortened(to)), by)
	case to == nil:
		c.line(red("-"), change.Path, red(c.shortened(from)), by)
	// tryJSONDiff has written the change if it returns true.
	case holdsJSON(from) && holdsJSON(to) && c.tryJSONDiff(change):
	case fitsOneLine():
		c.line(yellow("~"), change.Path, text(c.shown(from)+" -> "+c.shown(to)), remark)
	default:
		c.heading(change.Path, remark)
		details.wrap(0, red("- "), red(c.shown(from)))
		details.wrap(0, green("+ "), green(c.shown(to)))
	}
}

// value shows a whole change in its details, with paths that start at the field.
func (c changeLines) value(from, to json.RawMessage) {
	for _, detail := range detailsOf(string(from), string(to)) {
		c.field(detail)
	}
}

func detailsOf(from, to string) []report.FieldChange {
	return lists.Map(fields.Details(fields.Change{From: from, To: to}), func(d fields.Detail) report.FieldChange {
		return report.FieldChange{Path: d.Path.String(), From: value.Raw(d.From), To: value.Raw(d.To), Item: d.Item, Reordered: d.Reordered}
	})
}

// holdsJSON reports whether a value is a text with a JSON object in it, as many annotations are.
func holdsJSON(raw json.RawMessage) bool {
	content := value.Text(string(raw))
	return value.IsString(string(raw)) && value.IsMap(content) && json.Valid([]byte(content))
}

// tryJSONDiff writes what differs between the JSON objects in two strings. If only their formatting differs, it writes nothing and returns
// false.
func (c changeLines) tryJSONDiff(change report.FieldChange) bool {
	details := detailsOf(value.Canonical(value.Text(string(change.From))), value.Canonical(value.Text(string(change.To))))
	if len(details) == 0 {
		return false
	}
	c.heading(change.Path, "as JSON")
	for _, detail := range details {
		c.nested().field(detail)
	}
	return true
}

// nested writes below a heading.
func (c changeLines) nested() changeLines {
	inner := c
	inner.write = func(spans ...span) { c.write(append([]span{spaces(4)}, spans...)...) }
	inner.room -= 4
	inner.remark = ""
	return inner
}

func (c changeLines) heading(path, remark string) {
	if path != "" {
		c.write(yellow("~"), text(" "+path), aside(remark))
	}
}

// aside is a remark at the end of a line. It is empty if the remark is.
func aside(remark string) span {
	if remark == "" {
		return span{}
	}
	return faint("  " + remark)
}

// line puts the value beside the path or, if there is no room, below it.
func (c changeLines) line(sign span, path string, content span, remark string) {
	remarked := aside(remark)
	switch {
	case path == "":
		c.wrap(0, span{sign.text + " ", sign.style}, content)
	case widthOf(sign, text(" "+path+"  "), content, remarked) <= c.room:
		c.write(sign, text(" "+path+"  "), content, remarked)
	default:
		c.write(sign, text(" "+path), remarked)
		c.wrap(4, span{}, content)
	}
}

func (c changeLines) wrap(indent int, lead, content span) {
	for _, line := range wrapped(content.text, c.room-indent-widthOf(lead)) {
		c.write(spaces(indent), lead, span{line, content.style})
		lead = spaces(widthOf(lead))
	}
}

// shown is display, but replaces a blob by its length and its hash.
func (c changeLines) shown(raw json.RawMessage) string {
	shown := display(raw)
	if c.whole || !blob.MatchString(shown) {
		return shown
	}
	sum := sha256.Sum256(raw)
	return fmt.Sprintf("(%d bytes, sha256 %x)", len(shown), sum[:4])
}

// shortened cuts a long value. Use it only for a value that is added or removed: of a changed value, it could cut off the difference.
func (c changeLines) shortened(raw json.RawMessage) string {
	const maxBytes = 400
	shown := c.shown(raw)
	if c.whole || c.everyLine || len(shown) <= maxBytes {
		return shown
	}
	return fmt.Sprintf("%s (%d bytes; --full shows all)", plain.Shorten(shown, maxBytes/2), len(shown))
}

func (c changeLines) textDiff(first, second json.RawMessage) {
	const context = 1
	before, after := value.Text(string(first)), value.Text(string(second))
	unified, _ := udiff.ToUnified("", "", before, udiff.Lines(before, after), context) // its own edits always fit
	lines := strings.Split(strings.TrimSuffix(unified, "\n"), "\n")
	lines = lines[min(len(lines), 2):] // the file names
	shown := lists.Head(lines, maxDiffLines)
	if c.whole || c.everyLine {
		shown = lines
	}
	styles := map[string]func(string) span{"-": red, "+": green, " ": text}
	for _, line := range shown {
		style := styles[line[:min(1, len(line))]]
		if style == nil {
			style = faint
		}
		c.write(style(visibleSpace(line)))
	}
	if more := len(lines) - len(shown); more > 0 {
		c.write(faint("and " + plain.Count(more, "more line")))
	}
}

// visibleSpace marks the blanks at the end of a line that was added or removed, as they may be all that differs.
func visibleSpace(line string) string {
	if !strings.HasPrefix(line, " ") {
		content := strings.TrimRight(line, " \t")
		line = content + strings.NewReplacer(" ", "·", "\t", "→").Replace(line[len(content):])
	}
	return strings.ReplaceAll(line, "\t", "    ")
}
