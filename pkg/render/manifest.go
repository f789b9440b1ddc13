package render

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// manifestFindings shows the findings of one rule on one manifest, each with its line.
func (v *view) manifestFindings(findings []report.Finding) {
	var notes []string
	for _, f := range findings {
		place := ""
		if f.Source != nil {
			place = fmt.Sprintf("%s:%d", f.Source.File, f.Source.Line)
		}
		switch {
		case f.Rule == "rejected-manifest" && f.ID != v.headlined, f.Path == "" && f.ID != v.headlined:
			v.under("What")
			v.paragraph(text(f.Message))
			v.under("At")
			v.row(text(place))
		case f.Path == "":
			v.under("At")
			v.row(text(place))
		default:
			v.under("Field")
			v.spread(bold(f.Path), faint(place))
		}
		v.values(f)
		for _, note := range f.Evidence.Notes {
			if !strings.Contains(strings.Join(notes, " "), note) {
				notes = append(notes, note)
			}
		}
	}
	v.notes(notes)
}

func (v *view) values(f report.Finding) {
	values := f.Evidence.Values
	if suggestion := f.Evidence.Suggestion; suggestion != nil {
		v.row(spaces(2), text("did you mean "), green(suggestion.Path), text("?"))
	}
	if f.Rule == "phantom-diff" && f.Severity == report.Info && len(values) > 1 {
		rows := [][]span{{spaces(0), faint("manifest"), faint("live")}}
		for _, d := range values[:min(len(values), 2*mostPaths)] {
			manifest, live := shortened(d.Manifest, d.Live, 30)
			rows = append(rows, []span{text("  " + strings.TrimPrefix(d.Path, f.Path)), text(manifest), text(live)})
		}
		v.rows(rows)
		return
	}
	for _, d := range values[:min(len(values), mostPaths)] {
		if d.Path != f.Path {
			v.row(spaces(2), text(strings.TrimPrefix(d.Path, f.Path)))
		}
		switch {
		case f.Rule == "stuck-removal":
			v.row(spaces(2), faint("stays     "), text(shortenedOne(d.Live, v.room()-12)))
		case f.Rule == "phantom-diff" && bytes.Equal(d.Live, d.After) && widthOf(text(display(d.Manifest)+display(d.Live))) < v.room()/2:
			v.row(spaces(2), faint("manifest "), text(display(d.Manifest)), faint(", live "), text(display(d.Live)))
		case f.Rule == "phantom-diff" && bytes.Equal(d.Live, d.After):
			v.pair("manifest", d.Manifest, "live", d.Live)
		case bytes.Equal(d.Manifest, d.After) && d.After != nil:
			v.pair("live", d.Live, "manifest", d.After)
		default:
			v.pair("live", d.Live, "after", d.After)
		}
	}
	if more := len(values) - mostPaths; more > 0 {
		v.row(spaces(2), faint(fmt.Sprintf("and %d more", more)))
	}
	if f.Rule == "drift" {
		for _, writer := range f.Evidence.Writers {
			about := ""
			if writer.Tool != "" {
				about = " (" + writer.Tool + ")"
			}
			v.row(spaces(2), faint("set by    "), text(writer.Manager), faint(about))
		}
	}
}
