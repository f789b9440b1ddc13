package render

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

const maxDiffLines = 24

// display shows a string bare, unless it could then be taken for something else.
func display(raw json.RawMessage) string {
	if raw == nil {
		return "(unset)"
	}
	if text := string(raw); value.IsMap(text) || value.IsList(text) {
		return plain.Text(flow(text))
	}
	content := value.Text(string(raw))
	invisibleEnds := content == "" || content != strings.TrimSpace(content)
	// The string "1" or "true" keeps its quotes, so that it differs from the number or the boolean.
	readsAsScalar := json.Valid([]byte(content)) && !value.IsMap(content) && !value.IsList(content)
	if invisibleEnds || readsAsScalar {
		return plain.Text(string(raw))
	}
	return plain.Text(content)
}

// bareInFlow matches a string that is shown without quotes inside a map or a list: a name, a path or a flag.
var bareInFlow = regexp.MustCompile(`^[A-Za-z/][\w./@=-]*$|^--?[A-Za-z][\w./=-]*$`)

// flow writes a map or a list as YAML does on one line, with spaces at which it can be wrapped.
func flow(text string) string {
	switch {
	case value.IsMap(text):
		members := lists.Map(value.Members(text), func(m value.Member) string { return flow(value.Quote(m.Name)) + ": " + flow(m.JSON) })
		return "{" + strings.Join(members, ", ") + "}"
	case value.IsList(text):
		return "[" + strings.Join(lists.Map(value.Items(text), flow), ", ") + "]"
	case bareInFlow.MatchString(value.Text(text)) && !json.Valid([]byte(value.Text(text))):
		return value.Text(text)
	}
	return text
}

func displayWithin(raw json.RawMessage, width int) string {
	const minWidth = 12
	return plain.Shorten(display(raw), max(minWidth, width))
}

func isMultiline(a, b json.RawMessage) bool {
	lines := func(raw json.RawMessage) bool {
		return strings.Contains(strings.TrimSuffix(value.Text(string(raw)), "\n"), "\n")
	}
	return value.IsString(string(a)) && value.IsString(string(b)) && (lines(a) || lines(b))
}

// changeLines returns a writer for changed values, which indents them by two columns under the text of a finding.
func (v *view) changeLines() changeLines {
	write := func(spans ...span) { v.row(append([]span{spaces(2)}, spans...)...) }
	return changeLines{write: write, room: v.room() - 2}
}

// pair shows two values one above the other or, where they are long, what differs between them.
func (v *view) pair(firstLabel string, first json.RawMessage, secondLabel string, second json.RawMessage) {
	const labelWidth = 10
	// Unlike changeLines, manifestLines does not shorten long values.
	lines := v.manifestLines()
	long := max(widthOf(text(display(first))), widthOf(text(display(second)))) > lines.room-labelWidth
	hasParts := value.Size(string(first)) > 0 && value.Size(string(second)) > 0
	if onlyMoves(first, second) && (long || isMultiline(first, second)) {
		lines.write(faint(fmt.Sprintf("only the order differs, from %s to %s:", firstLabel, secondLabel)))
		lines.moves(first, second)
		return
	}
	if isMultiline(first, second) || (long && hasParts) {
		lines.write(red("- "+firstLabel), text("  "), green("+ "+secondLabel))
		lines.value(first, second)
		return
	}
	lines.wrap(0, faint(fmt.Sprintf("%-*s", labelWidth, firstLabel)), red(lines.shown(first)))
	lines.wrap(0, faint(fmt.Sprintf("%-*s", labelWidth, secondLabel)), green(lines.shown(second)))
}
