package render

import (
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/mitchellh/go-wordwrap"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// span is text in one style. All text reaches a page as spans, and each format makes it harmless.
type span struct {
	text  string
	style style
}

// style is named after its look in a terminal. It is also the class of the text in HTML.
type style string

// The styles. The zero value is plain text.
const (
	// literalStyle is for a name, a path or a value. It is plain in a terminal, and code elsewhere.
	literalStyle style = "literal"
	boldStyle    style = "bold"
	faintStyle   style = "faint"
	cyanStyle    style = "cyan"
	greenStyle   style = "green"
	redStyle     style = "red"
	yellowStyle  style = "yellow"
	// goodStyle is bold green. strongStyle looks like boldStyle in a terminal, but is not written as code elsewhere.
	goodStyle   style = "good"
	strongStyle style = "strong"
)

func text(s string) span    { return span{text: s} }
func literal(s string) span { return span{s, literalStyle} }
func bold(s string) span    { return span{s, boldStyle} }
func faint(s string) span   { return span{s, faintStyle} }
func cyan(s string) span    { return span{s, cyanStyle} }
func green(s string) span   { return span{s, greenStyle} }
func red(s string) span     { return span{s, redStyle} }
func yellow(s string) span  { return span{s, yellowStyle} }

// severityStyle gives each severity a further style of its own name, such as "warning".
func severityStyle(severity report.Severity) style { return style(severity) }

// Text is the text with its control characters spelt out.
func (s span) Text() string { return plain.Text(s.text) }

// Style is for the HTML template.
func (s span) Style() string { return string(s.style) }

// isCode reports whether the text is a name, a path or a value, and no sentence.
func (s span) isCode() bool {
	return s.style == literalStyle || s.style == boldStyle || s.style == cyanStyle
}

// cells measures text in terminal columns. Its settings are fixed, so that a report does not depend on the reader's locale.
var cells = &runewidth.Condition{StrictEmojiNeutral: true}

func widthOf(spans ...span) (width int) {
	for _, s := range spans {
		width += cells.StringWidth(s.Text())
	}
	return width
}

func textOf(spans []span) string {
	var all strings.Builder
	for _, s := range spans {
		all.WriteString(s.Text())
	}
	return strings.TrimRight(all.String(), " ")
}

func spaces(n int) span { return text(strings.Repeat(" ", max(0, n))) }

// wrapped breaks only at spaces, so a path or a name is never cut.
func wrapped(s string, width int) []string {
	return strings.Split(wordwrap.WrapString(plain.Text(s), uint(max(20, width))), "\n")
}
