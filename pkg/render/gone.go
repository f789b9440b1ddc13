package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// goneGroups returns the baseline's findings that this run no longer finds. The same trouble on several objects is one group.
func (v *view) goneGroups() [][]report.Gone {
	if v.report.Baseline == nil {
		return nil
	}
	return verdict.GoneAlike(v.report.Baseline.Gone)
}

// withoutGone leaves out the loops that this run has seen end, where the baseline had them. They are shown as gone.
func (v *view) withoutGone(incidents []*verdict.Incident) []*verdict.Incident {
	gone := map[string]bool{}
	for _, g := range slices.Concat(v.goneGroups()...) {
		gone[report.LongFindingID(g.Rule, g.Object, g.Path)] = true
	}
	return lists.Filter(incidents, func(incident *verdict.Incident) bool {
		f := incident.First()
		// A stopped loop is info. Rule and path are not enough: two clients that read one object share them, and only one may have stopped.
		return f.Severity != report.Info || !gone[report.LongFindingID(f.Rule, f.Object, f.Path)]
	})
}

// goneLabel reads "too early" if this run is too short to show that the loop has ended.
func goneLabel(g report.Gone) span {
	if g.TooEarly {
		return yellow("too early")
	}
	return span{"GONE", goodStyle}
}

// goneRow is a row of the list of incidents. Its cells follow listHeader.
func (v *view) goneRow(alike []report.Gone) []span {
	g := alike[0]
	until := ""
	if !g.StoppedAt.IsZero() {
		until = v.clock(g.StoppedAt)
	}
	return []span{
		goneLabel(g), {}, text(g.Object.Namespace), bold(nameWithCount(g.Object, len(alike)-1)),
		{}, text(until), {}, text(whatOf(g.Verdict, g.Rule, g.Path)),
	}
}

// goneBlocks answers "did my fix work?".
func (v *view) goneBlocks(gone [][]report.Gone) {
	shown := gone
	if !v.full && len(gone) > allShownUpTo {
		shown = gone[:firstFew]
	}
	for _, alike := range shown {
		g := alike[0]
		s := v.startSection(goneLabel(g), spaces(2), literal(g.Rule), spaces(2), bold(g.Object.String()))
		if g.Object.Namespace != "" {
			s.Aside = []span{text(" in "), literal(g.Object.Namespace)}
		}
		v.part("Was", g.Message)
		v.part("Before", describePace(g.Before))
		v.part("Now", v.describeAftermath(g))
		v.value(g.Value)
		others := lists.Map(alike[1:], func(other report.Gone) string { return nameOf(other.Object, g.Object.Namespace) })
		v.part("Also on", plain.List(others, maxObjects))
	}
	if more := len(gone) - len(shown); more > 0 {
		v.startSection()
		v.part("More", fmt.Sprintf("%d more from the baseline are not shown in full. --full shows all.", more))
	}
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

// describePace reads "24 changes in 33s (42/min)".
func describePace(pace report.Pace) string {
	if pace.Changes == 0 {
		return ""
	}
	described := plain.Count(pace.Changes, cmp.Or(pace.Unit, "change"))
	if rate := rate(pace); rate != "" {
		described += " in " + length(seconds(pace.Seconds)) + " (" + rate + ")"
	}
	return described
}

// describeAftermath says what this run has seen of a finding that is gone, and whether that is enough to call it ended.
// g.Before is its pace in the baseline. g.After is the time that this run shows without the loop, with the field's changes in that time.
func (v *view) describeAftermath(g report.Gone) string {
	lasted := plain.Duration(seconds(g.After.Seconds))
	var sentences []string
	switch {
	case g.Absent:
		sentences = append(sentences, "The object has been deleted, or is not in this run's data.")
	case !g.StoppedAt.IsZero():
		sentences = append(sentences, fmt.Sprintf("It stopped at %s, and has not come back in %s.", v.clock(g.StoppedAt), lasted))
	case g.After.Changes > 0 && g.After.Seconds >= 1:
		sentences = append(sentences, fmt.Sprintf("The field has had %s in %s.", plain.Count(g.After.Changes, "change"), lasted))
	case g.Before.Changes > 0 && g.After.Seconds < 1:
		sentences = append(sentences, "It was not seen, but this run shows only one moment.")
	case g.Before.Changes > 0:
		sentences = append(sentences, "It has not been seen in the last "+lasted+".")
	}
	if g.TooEarly {
		sentences = append(sentences, "That is too short: this loop counts as gone only after "+plain.Duration(seconds(g.NeededSeconds))+
			" without it. Run this again later, or use flapping --for to look longer.")
	}
	return plain.Join(" ", sentences...)
}

// value shows what the field holds now, and who owns it.
func (v *view) value(field *report.Field) {
	if field == nil {
		return
	}
	owners := ""
	if len(field.Managers) != 0 {
		owners = ", owned by " + plain.List(field.Managers, maxObjects)
	}
	v.part("Value", fmt.Sprintf("%s is %s%s", field.Path, displayWithin(field.Value, 2*v.room()), owners))
}

// baselineLimits says where the comparison does not hold.
func (v *view) baselineLimits() {
	b := v.report.Baseline
	if b == nil {
		return
	}
	v.under("Baseline")
	if !b.Until.IsZero() {
		v.paragraph(text("It is from " + v.clock(b.Until) + " UTC."))
	}
	if b.Note != "" {
		v.paragraph(yellow(b.Note))
	}
	for _, alike := range lists.GroupBy(b.Unchecked, func(check report.Gap) string { return check.Why }) {
		v.paragraph(text("Not checked: " + describeGaps(alike) + "."))
	}
}
