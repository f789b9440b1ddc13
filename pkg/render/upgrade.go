package render

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// upgradeBlock is the short form of a block, for an apply with many changes, such as an upgrade of a chart. It shows the changes of one
// rule on one object, or on several alike, each in a line.
func (v *view) upgradeBlock(incident *verdict.Incident) {
	first := incident.First()
	// Twins are the other objects that get the very same changes.
	if len(incident.Twins) == 0 {
		v.title(incident)
	} else {
		v.startBlock(incident, span{plain.Count(len(incident.Twins)+1, "object"), strongStyle})
	}
	// everyLine keeps long values and diffs from being shortened. whole also shows blobs in place of their hashes.
	lines := changeLines{write: v.indented, room: v.width - labelIndent, everyLine: true, whole: v.full}
	var risks, notes []string
	var fixes []report.Fix
	for _, f := range incident.Findings {
		v.changesOf(f, lines)
		for _, note := range f.Evidence.Notes {
			notes = lists.AppendNew(notes, note)
		}
		for _, fix := range f.Fixes {
			risks = lists.AppendNew(risks, fix.Risk)
			fixes = append(fixes, v.takeNewAdvice(fix, f.Display.Impact)...)
		}
	}
	v.part("Risk", plain.Join(" ", risks...))
	v.part("Note", strings.Join(notes, " "))
	if len(incident.Twins) == 0 {
		v.part("At", placesOf(incident.Findings))
	} else {
		v.part("On", namesByKind(append([]report.ObjectRef{first.Object}, incident.Twins...)))
	}
	v.fixes(fixes)
}

// takeNewAdvice returns the fix without its risk, and remembers it. It returns nothing if an earlier block has given the same advice, or
// if the change does no more than set a value or restart pods.
func (v *view) takeNewAdvice(fix report.Fix, impact report.Impact) []report.Fix {
	fix.Summary = fix.Advice()
	said := fix.Summary + fix.Snippet + fix.Command
	if v.advised[said] || impact == "" || impact == report.Restart {
		return nil
	}
	v.advised[said] = true
	return []report.Fix{fix}
}

// placesOf reads "web.yaml:12, 14" for findings on one manifest.
func placesOf(findings []report.Finding) string {
	places := []string{placeOf(findings[0].Source)}
	for _, f := range findings[1:] {
		if f.Source != nil && f.Source.Line > 0 && placeOf(f.Source) != places[0] {
			places = lists.AppendNew(places, strconv.Itoa(f.Source.Line))
		}
	}
	return strings.Join(places, ", ")
}

// namesByKind reads "Role a, b; Service a".
func namesByKind(objects []report.ObjectRef) string {
	type group struct{ kind, namespace string }
	groups := lists.GroupBy(objects, func(o report.ObjectRef) group { return group{o.Kind, o.Namespace} })
	namespaced := lists.Filter(objects, func(o report.ObjectRef) bool { return o.Namespace != "" })
	oneNamespace := lists.All(namespaced, func(o report.ObjectRef) bool { return o.Namespace == namespaced[0].Namespace })
	return strings.Join(lists.Map(groups, func(alike []report.ObjectRef) string {
		names := alike[0].Kind + " " + strings.Join(lists.Map(alike, func(o report.ObjectRef) string { return o.Name }), ", ")
		namespace := ""
		if !oneNamespace {
			namespace = alike[0].Namespace
		}
		return plain.Join(" in ", names, namespace)
	}), "; ")
}

// changesOf writes all that one finding changes.
func (v *view) changesOf(f report.Finding, lines changeLines) {
	var changes []report.FieldChange
	for _, d := range f.Evidence.Values {
		// If the apply would leave the live value as it is, show how the manifest differs from it instead.
		after := d.After
		if bytes.Equal(d.Live, d.After) {
			after = d.Manifest
		}
		for _, detail := range detailsOf(string(d.Live), string(after)) {
			detail.Path = d.Path + detail.Path
			changes = append(changes, detail)
		}
	}
	if len(changes) == 0 {
		lines.line(yellow("~"), f.Path, text(f.Message), "")
		return
	}
	if v.isSchema(f) {
		schemaChanges(changes, lines)
		return
	}
	writers := ""
	if f.Display.Impact == report.Overwrite || f.Display.Impact == report.Refusal {
		writers = plain.List(f.Managers, len(f.Managers))
	}
	// A writer owns a list as a whole, and need not have written the item that changes.
	isWhole := len(changes) == 1 && changes[0].Path == f.Path && !changes[0].Item
	if isWhole && writers != "" {
		lines.remark = "set by " + writers
	}
	for _, change := range changes {
		lines.field(change)
	}
	if !isWhole && writers != "" {
		lines.wrap(2, span{}, faint(f.Path+" was last written by "+writers))
	}
}
