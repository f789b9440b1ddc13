package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// Up to allShownUpTo incidents are all shown in full. Of more, only the first few are.
	allShownUpTo = 5
	firstFew     = 3
	// maxListed keeps the list to one screen. An HTML page, in which the reader can unfold an incident, has room for more.
	maxListed       = 25
	maxListedOnPage = 200
)

// incidents shows the list, then the incidents that matter most in full, then the findings of the baseline that are gone.
// An incident that is listed but not shown in full is folded. With --full, none is.
func (v *view) incidents(all []*verdict.Incident) {
	gone := v.goneGroups()
	// The findings of these two commands are there to be reviewed one by one, so none is folded.
	if v.report.Command == "diff" || v.report.Command == "managers" {
		for _, incident := range all {
			v.block(incident)
		}
		v.goneBlocks(gone)
		return
	}
	all = v.withoutGone(all)
	listed, shown := all, all
	if !v.full {
		listed = lists.Head(all, maxListed)
		if v.canUnfold {
			listed = lists.Head(all, maxListedOnPage)
		}
		if len(all) > allShownUpTo {
			shown = all[:firstFew]
		}
	}
	// A note is an info finding that is not a stopped loop. One problem and one note are quick to read without a list above them.
	isMoreThanNote := func(i *verdict.Incident) bool { return i.First().Severity != report.Info || i.First().Evidence.Stopped }
	if lists.Count(all, isMoreThanNote)+len(gone) > 1 || len(all) > 2 {
		v.list(listed, all[len(listed):], lists.Head(gone, maxListed))
	}
	for _, incident := range shown {
		v.block(incident)
	}
	if folded := listed[len(shown):]; v.canUnfold {
		for _, incident := range folded {
			v.block(incident)
			lists.Last(v.Sections).Folded = true
		}
	} else {
		v.commandsFor(folded)
	}
	v.goneBlocks(gone)
}

// list gives each incident one line.
func (v *view) list(listed, rest []*verdict.Incident, gone [][]report.Gone) {
	table := item{Form: tableForm, Header: listHeader, indent: labelIndent, unwrapped: true}
	for _, incident := range listed {
		table.Rows = append(table.Rows, v.listRow(incident))
		table.Links = append(table.Links, incident.First().ID)
	}
	for _, alike := range gone {
		table.Rows = append(table.Rows, v.goneRow(alike))
		table.Links = append(table.Links, "")
	}
	table.dropEmptyColumns()
	table.fitLastColumn(v.width - labelIndent)
	v.startSection()
	v.add(table)
	if slices.ContainsFunc(listed, func(i *verdict.Incident) bool { return i.First().Display.SinceOrEarlier }) {
		v.addRow(paragraphForm, labelIndent, faint("* or earlier: the data does not reach further back."))
	}
	if len(rest) > 0 {
		v.addRow(paragraphForm, labelIndent, faint(fmt.Sprintf("and %d more: %s. --full shows them.", len(rest), rulesIn(rest...))))
	}
}

var listHeader = []string{"Baseline", "Severity", "Namespace", "Object", "From", "Until", "Pace", "What"}

func (v *view) listRow(incident *verdict.Incident) []span {
	f := incident.First()
	var from, until string
	switch {
	case f.Display.SinceOrEarlier:
		from, until = v.clock(f.Since)+"*", "ongoing"
	case !f.Since.IsZero():
		from, until = v.clock(f.Since), "ongoing"
	// The loop was counted, but the data has no times.
	case f.Evidence.Changes > 0:
		from, until = "unknown", "unknown"
	}
	switch {
	case f.Evidence.Until.IsZero():
	case f.Evidence.Stopped:
		until = v.clock(f.Evidence.Until)
	case f.Evidence.Quiet:
		until = "quiet " + plain.Duration(v.report.Coverage.Until.Sub(f.Evidence.Until))
	}
	// A loop that has stopped is listed under the verdict that it had while it ran.
	trouble, path := cmp.Or(f.Display.Trouble, f.Verdict, f.Rule), f.Path
	if state := verdict.ControllerDown(f); state != "" {
		trouble, path = trouble+", controller "+state, ""
	}
	return []span{
		baselineMark(incident),
		severityOf(f),
		text(f.Object.Namespace),
		bold(nameWithCount(f.Object, len(incident.Twins))),
		text(from),
		text(until),
		text(rate(f.Pace())),
		text(whatOf(trouble, f.Rule, path)),
	}
}

// baselineMark says whether the baseline had the incident. It is empty if no baseline was given.
func baselineMark(incident *verdict.Incident) span {
	switch {
	case incident.First().Baseline == "":
		return span{}
	case incident.IsNew():
		return span{"NEW", strongStyle}
	}
	return faint("known")
}

// nameWithCount reads "Deployment/web +2", where twins is the number of other objects with the same trouble.
func nameWithCount(object report.ObjectRef, twins int) string {
	if twins == 0 {
		return object.String()
	}
	return fmt.Sprintf("%s +%d", object, twins)
}

// whatOf reads "fight: .spec.replicas".
func whatOf(verdict, rule, path string) string {
	return plain.Join(": ", cmp.Or(strings.ToLower(verdict), rule), path)
}

// rate reads "5/s", "21/min" or "3/h", in the shortest unit of time that gives at least 2. It is "" if there is too little data.
func rate(pace report.Pace) string {
	if pace.Changes < 2 || pace.Seconds < 1 {
		return ""
	}
	// Seconds runs from the first change to the last, so it holds one interval fewer than there are changes.
	perSecond := float64(pace.Changes-1) / pace.Seconds
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"s", time.Second}, {"min", time.Minute}, {"h", time.Hour}} {
		if count := perSecond * unit.length.Seconds(); count >= 2 {
			return fmt.Sprintf("%.0f/%s", count, unit.name)
		}
	}
	return fmt.Sprintf("%.2g/day", perSecond*(24*time.Hour).Seconds())
}

func (i *item) dropEmptyColumns() {
	i.Header = slices.Clone(i.Header)
	for column := len(i.Header) - 1; column >= 0; column-- {
		if lists.All(i.Rows, func(row []span) bool { return row[column].text == "" }) {
			i.Header = slices.Delete(i.Header, column, column+1)
			i.Rows = lists.Map(i.Rows, func(row []span) []span { return slices.Delete(row, column, column+1) })
		}
	}
}

// fitLastColumn gives only the name of the field where the line has no room for its path. The incident's own block has the path.
func (i *item) fitLastColumn(room int) {
	header := lists.Map(i.Header, text)
	for at, lines := range aligned(unbounded, append([][]span{header}, i.Rows...))[1:] {
		if last := &i.Rows[at][len(header)-1]; widthOf(lines[0]...) > room {
			verdict, path, _ := strings.Cut(last.text, ": ")
			last.text = plain.Join(": ", verdict, fieldName(path))
		}
	}
}

// fieldName reads "replicas" for .spec.replicas, and "Ready" for the status of that condition.
// A name of a few letters says too little, so it keeps what comes before it: "data.t", "example.com/last".
func fieldName(path string) (name string) {
	parsed, _ := fields.Parse(path) // a finding without a field has no path
	if conditionType, _ := parsed.Condition(); conditionType != "" && parsed.Last().Name == "status" {
		return conditionType
	}
	var parent string
	for _, element := range parsed {
		if element.Kind == fields.ByName {
			parent, name = name, element.Name
		}
	}
	const telling = 5
	switch short := name[strings.LastIndexByte(name, '/')+1:]; {
	case len(short) >= telling:
		return short
	case short != name:
		return name
	}
	return plain.Join(".", parent, name)
}

// commandsFor gives, for each incident that is not shown in full, the command that shows it.
func (v *view) commandsFor(folded []*verdict.Incident) {
	if len(folded) == 0 {
		return
	}
	v.startSection().Caption = "Not shown in full"
	v.part("More", fmt.Sprintf("To see the other %d in full, add --full. To see one of them, run its command:", len(folded)))
	lines := lists.Map(folded, func(incident *verdict.Incident) string {
		f := incident.First()
		if f.Display.Command == "" {
			return plain.Text("# " + rulesIn(incident) + " on " + f.Object.String() + ": use --full")
		}
		return plain.Text(f.Display.Command + "  # " + rulesIn(incident))
	})
	v.command(strings.Join(lines, "\n"))
}

func rulesIn(incidents ...*verdict.Incident) string {
	var all []report.Finding
	for _, incident := range incidents {
		all = append(append(all, incident.Findings...), incident.Effects...)
	}
	return rulesOf(all)
}
