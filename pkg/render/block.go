package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Longer lists end in a count; the JSON has them whole.
const (
	maxObjects = 6
	maxPaths   = 8
)

// block shows one incident: its cause, its side effects, its twins and its fixes. Twins are other objects with the same trouble.
func (v *view) block(incident *verdict.Incident) {
	f := incident.First()
	// A report on an apply with many changes is brief, and shows each change in one line.
	isChangeOfApply := f.Display.Fold == report.FoldByChange
	if v.brief && isChangeOfApply {
		v.upgradeBlock(incident)
		return
	}
	v.title(incident)
	// With PerManifest, the incident has all findings of one rule on one manifest.
	if f.Display.PerManifest {
		v.manifestFindings(incident.Findings)
	} else {
		v.evidence(f)
	}
	if f.Origin != "" {
		v.under("Part of")
		v.statement(text(f.Origin))
	}
	v.effects(incident)
	if len(incident.Twins) > 0 {
		names := lists.Map(incident.Twins, func(twin report.ObjectRef) string { return nameOf(twin, f.Object.Namespace) })
		// The reader must see every object that an apply touches, so that list is never cut.
		most := maxObjects
		if f.Display.PerManifest {
			most = len(names)
		}
		v.part("Also on", fmt.Sprintf("%d more, to be fixed in the same way: %s", len(names), plain.List(names, most)))
	}
	v.fixes(append(fixesOf(incident.Findings), fixesOfOwnFaults(incident)...))
}

func (v *view) title(incident *verdict.Incident) {
	f := incident.First()
	s := v.startBlock(incident, bold(f.Object.String()))
	if f.Object.Namespace != "" {
		s.Aside = append(s.Aside, text(" in "), literal(f.Object.Namespace))
	}
	if lists.All(incident.Findings, func(f report.Finding) bool { return f.Certainty == report.Inferred }) {
		s.Aside = append(s.Aside, faint("  (inferred, not proven)"))
	}
}

func (v *view) startBlock(incident *verdict.Incident, subject span) *section {
	f := incident.First()
	s := v.startSection(severityOf(f), spaces(2), literal(f.Rule), spaces(2), subject)
	s.incident = incident
	if f.Baseline != "" {
		s.Title = append([]span{baselineMark(incident), spaces(2)}, s.Title...)
	}
	return s
}

func severityOf(f report.Finding) span {
	return span{strings.ToUpper(string(f.Severity)), severityStyle(f.Severity)}
}

// inNamespace reads " in shop", and is "" for an object that has no namespace.
func inNamespace(ref report.ObjectRef) string {
	if ref.Namespace == "" {
		return ""
	}
	return " in " + ref.Namespace
}

// nameOf reads "Kind/name". It adds the object's namespace if that differs from the given one, which the reader already knows.
func nameOf(ref report.ObjectRef, namespace string) string {
	if ref.Namespace == namespace || ref.Namespace == "" {
		return ref.String()
	}
	return ref.String() + " in " + ref.Namespace
}

// effects folds side effects under their cause, with their rule names.
func (v *view) effects(incident *verdict.Incident) {
	root := incident.First().Object
	effects, reads := withoutManyReads(incident.Effects)
	own := lists.Filter(effects, func(f report.Finding) bool { return f.Object == root })
	rows := lists.Map(lists.Head(own, maxPaths), func(f report.Finding) []span { return []span{literal(f.Rule), text(gistOf(f))} })
	if more := len(own) - maxPaths; more > 0 {
		rows = append(rows, []span{faint(fmt.Sprintf("and %d more", more)), faint(rulesOf(own))})
	}
	elsewhere := lists.Filter(effects, func(f report.Finding) bool { return f.Object != root })
	byObject := lists.GroupBy(elsewhere, func(f report.Finding) report.ObjectRef { return f.Object })
	shown := lists.Head(byObject, maxObjects)
	for _, on := range shown {
		effect := "on " + nameOf(on[0].Object, root.Namespace) + ": " + gistOf(mostTelling(on))
		// A field alone does not tell the reader what its changes lead to, such as rollouts.
		leadsFurther := func(f report.Finding) bool { return f.Display.Brief != "" && f.Path != "" }
		if at := slices.IndexFunc(on, leadsFurther); at >= 0 && mostTelling(on).Display.Brief == "" {
			effect += ", and " + on[at].Display.Brief
		}
		rows = append(rows, []span{literal(rulesOf(on)), text(effect)})
	}
	if len(reads) > 0 {
		rows = append(rows, []span{literal(rulesOf(reads)), text(sumOfReads(reads))})
	}
	v.under("Effects")
	v.rows(rows)
	if rest := slices.Concat(byObject[len(shown):]...); len(rest) > 0 {
		v.paragraph(faint(fmt.Sprintf("and %s on other objects: %s", plain.Count(len(rest), "more finding"), rulesOf(rest))))
	}
}

// withoutManyReads takes the findings on reads out of some side effects, if they are many. One reconcile can read dozens of objects, and
// a row for each would bury the other effects.
func withoutManyReads(effects []report.Finding) (rest, reads []report.Finding) {
	const maxRows = 2
	isOnReads := func(f report.Finding) bool { return f.Client != "" }
	if lists.Count(effects, isOnReads) <= maxRows {
		return effects, nil
	}
	return lists.Filter(effects, func(f report.Finding) bool { return !isOnReads(f) }), lists.Filter(effects, isOnReads)
}

// sumOfReads reads "1240 reads by ops:operator, most often of Pod/db-0".
func sumOfReads(reads []report.Finding) string {
	total := 0
	var clients []string
	for _, f := range reads {
		total += f.Evidence.Changes
		clients = lists.AppendNew(clients, f.Client)
	}
	busiest := slices.MaxFunc(reads, func(a, b report.Finding) int { return a.Evidence.Changes - b.Evidence.Changes })
	return fmt.Sprintf("%s by %s, most often of %s", plain.Count(total, "read"), plain.List(clients, 2), busiest.Object)
}

// mostTelling returns the first finding that shows a field's values or, if all only count something, the first of all.
func mostTelling(findings []report.Finding) report.Finding {
	showsField := func(f report.Finding) bool {
		return f.Path != "" && f.Display.Brief == "" && f.Evidence.Generation == nil
	}
	return findings[max(0, slices.IndexFunc(findings, showsField))]
}

func rulesOf(findings []report.Finding) string {
	var rules []string
	for _, f := range findings {
		rules = lists.AppendNew(rules, f.Rule)
	}
	return strings.Join(rules, ", ")
}

// gistOf returns a side effect in a few words.
func gistOf(f report.Finding) string {
	e := f.Evidence
	switch {
	case f.Display.Brief != "":
		return f.Display.Brief
	case e.Generation != nil && e.Generation.From > 0:
		return fmt.Sprintf("generation %d -> %d", e.Generation.From, e.Generation.To)
	case e.Generation != nil:
		return fmt.Sprintf("generation is at %d", e.Generation.To)
	case len(e.Events) > 0:
		return plain.Count(e.Events[0].Count, e.Events[0].Reason+" Event")
	case f.Path != "":
		return plain.Count(e.Changes, "change") + " to " + f.Path
	}
	return cmp.Or(pace(f), f.Message)
}
