package render

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// manifestFindings shows the findings of one rule on one manifest, each with its line.
func (v *view) manifestFindings(findings []report.Finding) {
	var notes []string
	for _, f := range findings {
		v.place(f)
		v.values(f)
		for _, note := range f.Evidence.Notes {
			notes = lists.AppendNew(notes, note)
		}
	}
	v.part("Note", strings.Join(notes, " "))
}

// place says which field a finding is about, and where the manifest has it. If the path says too little, it gives the message.
func (v *view) place(f report.Finding) {
	place := placeOf(f.Source)
	needsMessage := !v.isHeadlined(f) && (f.Display.Layout == report.MessageOnly || f.Path == "")
	if needsMessage {
		v.part("What", f.Message)
	}
	if needsMessage || f.Path == "" {
		v.under("At")
		v.statement(literal(place))
		return
	}
	v.under("Field")
	v.spread(bold(f.Path), faint(place))
}

// values shows a finding's values in the Layout that its rule has chosen. StoredForm is for a value that the server stores in another form
// than it was written, and Vanished for a zero value that it does not store. Overwritten is for a value that another writer has set, and
// Unchanged for one that the apply leaves as it is.
func (v *view) values(f report.Finding) {
	values := f.Evidence.Values
	if suggestion := f.Evidence.Suggestion; suggestion != nil {
		v.row(spaces(2), text("did you mean "), green(suggestion.Path), text("?"))
	}
	if f.Display.Layout == report.StoredForm && f.Severity == report.Info && len(values) > 1 {
		v.storedForms(f)
		return
	}
	v.differences(f)
	if f.Display.Layout == report.Overwritten {
		v.setBy(f.Evidence.Writers)
	}
}

// differences shows each value, below its path if that is longer than the finding's. A change to the schema of a CRD is shortened instead.
func (v *view) differences(f report.Finding) {
	if v.isSchema(f) && f.Display.Fold == report.FoldByChange {
		v.changesOf(f, v.manifestLines())
		return
	}
	for _, d := range f.Evidence.Values {
		if d.Path != f.Path {
			v.row(spaces(2), text(strings.TrimPrefix(d.Path, f.Path)))
		}
		v.difference(d, f.Display.Layout)
	}
}

// manifestLines returns the writer for the changes of an apply inside a block.
func (v *view) manifestLines() changeLines {
	lines := v.changeLines()
	lines.everyLine, lines.whole = true, v.full
	return lines
}

// storedForms is a table of the values as the manifest writes them, beside the form in which the server stores them.
func (v *view) storedForms(f report.Finding) {
	rows := [][]span{{spaces(0), faint("manifest"), faint("live")}}
	shown := lists.Head(f.Evidence.Values, 2*maxPaths)
	if v.full {
		shown = f.Evidence.Values
	}
	for _, d := range shown {
		manifest, live := display(d.Manifest), display(d.Live)
		// Beside an empty value, it is enough to see that live has something.
		if value.IsEmpty(string(d.Manifest)) && value.Size(string(d.Live)) > 0 && !v.full && !v.isShared {
			live = displayWithin(d.Live, v.room()/2)
		}
		rows = append(rows, []span{text("  " + strings.TrimPrefix(d.Path, f.Path)), text(manifest), text(live)})
	}
	v.alignedRows(rows)
	if more := len(f.Evidence.Values) - len(shown); more > 0 {
		v.row(spaces(2), faint(fmt.Sprintf("and %d more; --full shows them", more)))
	}
}

// difference shows one value. It is set beside the manifest's if the apply leaves it as it is, and else beside the value after the apply.
func (v *view) difference(d report.Difference, layout report.Layout) {
	storedForm := (layout == report.StoredForm || layout == report.Vanished) && bytes.Equal(d.Live, d.After)
	switch {
	case layout == report.Unchanged:
		v.manifestLines().wrap(0, faint("stays     "), text(v.manifestLines().shown(d.Live)))
	case storedForm && widthOf(text(display(d.Manifest)+display(d.Live))) < v.room()/2:
		v.row(spaces(2), faint("manifest "), text(display(d.Manifest)), faint(", live "), text(display(d.Live)))
	case storedForm:
		v.pair("manifest", d.Manifest, "live", d.Live)
	case d.After != nil && bytes.Equal(d.Manifest, d.After):
		v.pair("live", d.Live, "manifest", d.After)
	default:
		v.pair("live", d.Live, "after", d.After)
	}
}

func (v *view) setBy(writers []report.Writer) {
	for _, writer := range writers {
		about := ""
		if writer.Tool != "" {
			about = " (" + writer.Tool + ")"
		}
		v.row(spaces(2), faint("set by    "), text(writer.Manager), faint(about))
	}
}

// placeOf reads "web.yaml:12". A record in the cluster has no line.
func placeOf(source *report.Source) string {
	switch {
	case source == nil:
		return ""
	case source.Line == 0:
		return source.File
	}
	return fmt.Sprintf("%s:%d", source.File, source.Line)
}
