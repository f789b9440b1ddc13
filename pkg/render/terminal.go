package render

import (
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var colors = map[style][]color.Attribute{
	boldStyle:                     {color.Bold},
	strongStyle:                   {color.Bold},
	faintStyle:                    {color.Faint},
	cyanStyle:                     {color.FgCyan},
	greenStyle:                    {color.FgGreen},
	redStyle:                      {color.FgRed},
	yellowStyle:                   {color.FgYellow},
	goodStyle:                     {color.Bold, color.FgGreen},
	severityStyle(report.Error):   {color.Bold, color.FgRed},
	severityStyle(report.Warning): {color.Bold, color.FgYellow},
	severityStyle(report.Info):    {color.Bold, color.FgBlue},
}

// terminal writes a page as lines of text.
type terminal struct {
	// out is a buffer, whose owner deals with errors.
	out io.StringWriter
	// started means that a line has been written, so the next section needs an empty line before it.
	started bool
	width   int
	color   bool
}

func (p *page) forTerminal(inColor bool) string {
	var out strings.Builder
	p.toTerminal(&out, inColor)
	return out.String()
}

func (p *page) toTerminal(out io.StringWriter, inColor bool) {
	t := &terminal{out: out, width: p.width, color: inColor}
	if p.Verdict.text != "" {
		t.headline(p.Verdict, p.Rest)
	}
	for s := range p.Filled() {
		// Only HTML shows a folded section, as one that the reader can open.
		if s.Folded {
			continue
		}
		if t.started {
			t.line()
		}
		t.section(s)
	}
}

func (t *terminal) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		safe := s.Text()
		if attributes := colors[s.style]; t.color && attributes != nil && safe != "" {
			style := color.New(attributes...)
			style.EnableColor()
			safe = style.Sprint(safe)
		}
		line.WriteString(safe)
	}
	_, _ = t.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	t.started = true
}

func (t *terminal) headline(verdict span, rest string) {
	for i, line := range wrapped(verdict.text+rest, t.width) {
		afterVerdict, hasVerdict := strings.CutPrefix(line, verdict.text)
		if i == 0 && hasVerdict {
			t.line(verdict, text(afterVerdict))
		} else {
			t.line(text(line))
		}
	}
}

// section writes the title and then the parts. The aside follows the title, on the next line if there is no room. The label of a
// part stands in the indentation of its first line.
func (t *terminal) section(s *section) {
	switch {
	case len(s.Aside) > 0 && widthOf(s.Title...)+widthOf(s.Aside...) > t.width:
		t.line(s.Title...)
		t.line(append([]span{spaces(textIndent - 1)}, s.Aside...)...)
	case len(s.Title) > 0:
		t.line(slices.Concat(s.Title, s.Aside)...)
	}
	for _, p := range s.Parts {
		label := p.Label
		for _, i := range p.Items {
			for _, line := range i.linesWithin(t.width - i.indent) {
				before := spaces(min(i.indent, labelIndent))
				t.line(append([]span{before, label, spaces(i.indent - widthOf(before, label))}, line...)...)
				label = span{}
			}
		}
	}
}

// linesWithin lays an item out in room columns. Commands and snippets are never wrapped, because they are meant to be copied.
func (i *item) linesWithin(room int) [][]span {
	first := i.Rows[0]
	switch i.Form {
	case paragraphForm:
		bullet := ""
		if i.Bullet {
			bullet = "- "
		}
		return hanging(text(bullet), first[0], room)
	case spreadForm:
		return spreadLines(first[0], first[1], room)
	case tableForm:
		return i.tableLines(room)
	case entriesForm:
		return slices.Concat(lists.Map(i.Rows, func(row []span) [][]span { return entryLines(row, room) })...)
	case commandForm, snippetForm:
		return lists.Map(linesOf(first[0].text), func(line string) []span { return []span{cyan(line)} })
	default:
		return i.Rows
	}
}

func linesOf(content string) []string { return strings.Split(strings.TrimSuffix(content, "\n"), "\n") }

// hanging wraps a text beside a lead, which only the first line has.
func hanging(lead, content span, room int) (lines [][]span) {
	for _, line := range wrapped(content.text, room-widthOf(lead)) {
		lines = append(lines, []span{lead, {line, content.style}})
		lead = spaces(widthOf(lead))
	}
	return lines
}

// spreadLines puts one span at each margin, on two lines if they do not fit on one.
func spreadLines(left, right span, room int) [][]span {
	if gap := room - widthOf(left, right); gap >= gutter || right.text == "" {
		return [][]span{{left, spaces(gap), right}}
	}
	return [][]span{{left}, {spaces(room - widthOf(right)), right}}
}

// entryLines takes a row of a count, a subject and a remark. The remark goes below if there is no room beside.
func entryLines(row []span, room int) [][]span {
	count, subject, remark := text(row[0].text+"  "), row[1], row[2]
	if oneLine := []span{count, subject, spaces(gutter), remark}; widthOf(oneLine...) <= room {
		return [][]span{oneLine}
	}
	return slices.Concat(hanging(count, subject, room), hanging(spaces(widthOf(count)+2), remark, room))
}

// tableLines aligns the rows of a table. If i.below is set, it has the last cell of each row. That cell is written under its row, and
// its title is left out of the header.
func (i *item) tableLines(room int) (lines [][]span) {
	rows := i.Rows
	if i.Header != nil {
		header := lists.Map(i.Header[:len(rows[0])], func(title string) span { return faint(strings.ToUpper(title)) })
		rows = append([][]span{header}, rows...)
	}
	headerRows := len(rows) - len(i.Rows)
	tableRoom := room
	if i.unwrapped {
		tableRoom = unbounded
	}
	for at, ofRow := range aligned(tableRoom, rows) {
		lines = append(lines, ofRow...)
		if i.below != nil && at >= headerRows {
			lines = append(lines, hanging(spaces(2), text(i.below[at-headerRows]), room)...)
		}
	}
	return lines
}
