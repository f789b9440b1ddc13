package render

import (
	"io"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Markdown writes the report as GitHub Flavored Markdown, for a ticket or a bug report. Text from a cluster or a file
// makes no link, image, HTML, mention, reference or emoji there. It ignores the options' Width and Color.
func Markdown(out io.Writer, r report.Report, options Options) error {
	p := pageOf(r, options, medium{width: maxWidth, isShared: true})
	s := sheet{out: buffered(out)}
	s.add("## " + prose(p.Verdict.text))
	s.add(prose(p.Sentence()))
	for section := range p.Filled() {
		// Only HTML shows a folded section, as one that the reader can open.
		if !section.Folded {
			s.section(section)
		}
	}
	return s.out.Flush()
}

// Sentence is the headline for a format that has the verdict as a heading. p.Rest is what follows the verdict in the headline.
func (p *page) Sentence() string {
	if !strings.HasPrefix(p.Rest, ": ") && !strings.HasPrefix(p.Rest, ". ") {
		// The verdict is a part of the sentence.
		return plain.Text(p.Verdict.text + p.Rest)
	}
	return plain.Text(p.Rest[len(": "):])
}

func (s *sheet) section(from *section) {
	if title := joined(" ", inline(slices.Concat(from.Title, from.Aside)...), prose(from.Caption)); title != "" {
		s.add("### " + title)
	}
	for _, p := range from.Parts {
		label, items := prose(p.Label.text), p.Items
		if label != "" {
			// The only sentence of a part, or the first, shares a line with its label.
			var first markup
			if !items[0].Bullet {
				first = items[0].sentence()
			}
			if first != "" {
				items = items[1:]
			}
			s.add(joined(" ", "**"+label+":**", first))
		}
		for _, i := range items {
			s.item(i)
		}
	}
}

// sentence returns an item as one line of text. It is empty for an item that needs a block, such as a table or a command.
func (i *item) sentence() markup {
	switch i.Form {
	case paragraphForm, statementForm:
		return inline(i.Rows[0]...)
	case spreadForm:
		return joined(" at ", code(i.Rows[0][0].text), code(i.Rows[0][1].text))
	default:
		return ""
	}
}

func (s *sheet) item(i *item) {
	switch i.Form {
	case paragraphForm, statementForm, spreadForm:
		s.add(i.sentence())
	case commandForm:
		s.fence("sh", i.Rows[0][0].text)
	case snippetForm:
		s.fence("", i.Rows[0][0].text)
	case linesForm:
		s.fence("text", strings.Join(lists.Map(i.Lines(), textOf), "\n"))
	case tableForm, entriesForm:
		rows := lists.Map(i.Cells(), func(row []span) []markup {
			return lists.Map(row, func(cell span) markup { return inline(cell) })
		})
		if i.Header == nil {
			s.list(lists.Map(rows, func(row []markup) markup { return joined(": ", row...) })...)
		} else {
			s.table(lists.Map(i.Header, prose), rows)
		}
	}
}

// inline writes spans as words, with the names among them as code.
func inline(spans ...span) markup {
	return joined(" ", lists.Map(spans, func(s span) markup {
		if s.isCode() {
			return code(strings.TrimSpace(s.text))
		}
		return prose(s.text)
	})...)
}

// Lines returns the lines of a block without the indentation that all of them have.
func (i *item) Lines() [][]span {
	indent := unbounded
	for _, line := range lists.Map(i.Rows, textOf) {
		if line != "" {
			indent = min(indent, len(line)-len(strings.TrimLeft(line, " ")))
		}
	}
	return lists.Map(i.Rows, func(row []span) []span {
		left := indent
		return lists.Map(row, func(s span) span {
			cut := min(left, len(s.text)-len(strings.TrimLeft(s.text, " ")))
			left -= cut
			return span{s.text[cut:], s.style}
		})
	})
}
