package render

import (
	"iter"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// The columns of a labelled part in a terminal: "  Label    text".
const (
	labelIndent = 2
	textIndent  = 11
)

// page is a report as sections, parts and items. The terminal, Markdown and HTML each write the same page in their own way.
// Its exported fields are for the HTML template.
type page struct {
	// Verdict starts the headline, and Rest is the rest of its sentence.
	Verdict  span
	Rest     string
	Sections []*section

	// width is that of the lines that must stay aligned in every format, such as a diff.
	width int
	// label is that of the next part. The part is created only when its first item is added.
	label span
}

// section is what stands between two empty lines in a terminal.
type section struct {
	// Title may be empty. Aside follows it, on the next line if need be.
	Title, Aside []span
	// Caption stands for the title of a section that needs none in a terminal.
	Caption string
	Parts   []*part

	// incident is set for the block of an incident. A folded one is left out, or closed in HTML.
	incident *verdict.Incident
	Folded   bool

	// stream, if set, yields sections that are written in place of this one. It is for more sections than fit in memory.
	stream iter.Seq[*section]
}

// part is the items under one label, which may be empty.
type part struct {
	Label span
	Items []*item
}

// form says how an item is laid out.
type form string

const (
	// paragraphForm is sentences, which may be wrapped, and statementForm is a line of several spans, which may not.
	paragraphForm form = "paragraph"
	statementForm form = "statement"
	// spreadForm is two spans, one at each margin.
	spreadForm form = "spread"
	// linesForm keeps its line ends and its spaces.
	linesForm form = "lines"
	tableForm form = "table"
	// entriesForm is a table whose rows differ too much in length to be aligned in a terminal.
	entriesForm form = "entries"
	// commandForm and snippetForm are to be copied.
	commandForm form = "command"
	snippetForm form = "snippet"
	// timelineForm is a picture, which only a page for HTML has.
	timelineForm form = "timeline"
)

type item struct {
	Form form
	// Rows are lines, or the rows of a table. The other forms have one.
	Rows   [][]span
	Header []string
	// Links has, for each row of a table, the id of the finding that it stands for, or "".
	Links []string
	// Bullet makes a paragraph one point of a list.
	Bullet   bool
	Timeline *timeline

	// below, if set, has one more cell for each row. A terminal shows it on lines of its own, and the other formats as the last column.
	below []string
	// unwrapped keeps each row of a table on one line.
	unwrapped bool
	// indent is its column in a terminal.
	indent int
}

// startSection begins a section. One that stays empty is not written.
func (p *page) startSection(title ...span) *section {
	p.label = span{}
	p.Sections = append(p.Sections, &section{Title: title})
	return lists.Last(p.Sections)
}

func (s *section) isEmpty() bool { return len(s.Title) == 0 && len(s.Parts) == 0 }

// takeSection removes the latest section from the page.
func (p *page) takeSection() *section {
	taken := lists.Last(p.Sections)
	p.Sections = p.Sections[:len(p.Sections)-1]
	return taken
}

// Filled yields the sections that have something to write.
func (p *page) Filled() iter.Seq[*section] {
	return func(yield func(*section) bool) {
		for _, s := range p.Sections {
			if !s.isEmpty() && !yield(s) {
				return
			}
			if s.stream == nil {
				continue
			}
			for streamed := range s.stream {
				if !yield(streamed) {
					return
				}
			}
		}
	}
}

// under starts a labelled part. The label appears only if an item follows.
func (p *page) under(label string) { p.label = faint(label) }

// currentPart returns the part for an item with this indent. An item in the text column starts a new part if a label is pending. An item
// further left cannot have a label, so it goes into a part without one.
func (p *page) currentPart(indent int) *part {
	if len(p.Sections) == 0 {
		p.startSection()
	}
	s := lists.Last(p.Sections)
	isBesideLabel := indent >= textIndent
	switch {
	case isBesideLabel && p.label.text != "":
		s.Parts = append(s.Parts, &part{Label: p.label})
		p.label = span{}
	case len(s.Parts) == 0, !isBesideLabel && lists.Last(s.Parts).Label.text != "":
		s.Parts = append(s.Parts, &part{})
	}
	return lists.Last(s.Parts)
}

// add appends an item to the current part. Consecutive items of linesForm are merged, so that they stay one block.
func (p *page) add(next item) {
	if len(next.Rows) == 0 {
		return
	}
	current := p.currentPart(next.indent)
	if len(current.Items) > 0 {
		last := lists.Last(current.Items)
		if next.Form == linesForm && last.Form == linesForm && next.indent == last.indent {
			last.Rows = append(last.Rows, next.Rows...)
			return
		}
	}
	current.Items = append(current.Items, &next)
}

func (p *page) addRow(form form, indent int, spans ...span) {
	p.add(item{Form: form, Rows: [][]span{slices.Clone(spans)}, indent: indent})
}

// room is the width beside a label.
func (p *page) room() int { return p.width - textIndent }

// part writes a labelled paragraph, unless there is nothing to say.
func (p *page) part(label, content string) {
	if content != "" {
		p.under(label)
		p.paragraph(text(content))
	}
}

// These write beside a label.

func (p *page) paragraph(s span)        { p.addRow(paragraphForm, textIndent, s) }
func (p *page) statement(spans ...span) { p.addRow(statementForm, textIndent, spans...) }
func (p *page) spread(left, right span) { p.addRow(spreadForm, textIndent, left, right) }
func (p *page) row(spans ...span)       { p.addRow(linesForm, textIndent, spans...) }
func (p *page) rows(rows [][]span)      { p.add(item{Form: tableForm, Rows: rows, indent: textIndent}) }
func (p *page) command(line string)     { p.copyable(commandForm, line, 0) }

// copyable writes a command or a snippet, two columns further in than the text. inset adds to that, as under a bullet.
func (p *page) copyable(form form, content string, inset int) {
	if content != "" {
		p.addRow(form, textIndent+2+inset, cyan(content))
	}
}

// alignedRows writes a table that stays a block of text in every format.
func (p *page) alignedRows(rows [][]span) {
	for _, line := range slices.Concat(aligned(p.room(), rows)...) {
		p.row(line...)
	}
}

// These have the whole width.

func (p *page) line(spans ...span)     { p.addRow(linesForm, 0, spans...) }
func (p *page) indented(spans ...span) { p.line(append([]span{spaces(labelIndent)}, spans...)...) }
func (p *page) remark(spans ...span)   { p.addRow(statementForm, labelIndent, spans...) }

func (p *page) table(header []string, rows [][]span) {
	p.add(item{Form: tableForm, Header: header, Rows: rows, indent: labelIndent})
}

// Cells returns the rows of a table with all their cells.
func (i *item) Cells() [][]span {
	rows := slices.Clone(i.Rows)
	for at, below := range i.below {
		rows[at] = append(slices.Clip(rows[at]), text(below))
	}
	return rows
}
