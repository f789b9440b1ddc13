package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Longer lists end in a count; the JSON has them whole.
const (
	mostObjects = 6
	mostPaths   = 8
)

func (v *view) block(i *incident) {
	f := i.first()
	title := []span{{strings.ToUpper(string(f.Severity)), severityStyle(f.Severity)}, text("  " + f.Rule + "  "), bold(f.Object.String())}
	var rest []span
	if f.Object.Namespace != "" {
		rest = append(rest, text(" in "+f.Object.Namespace))
	}
	if !slices.ContainsFunc(i.findings, func(f report.Finding) bool { return f.Certainty != report.Inferred }) {
		rest = append(rest, faint("  (inferred)"))
	}
	if widthOf(title...)+widthOf(rest...) > v.width && rest != nil {
		v.line(title...)
		title = []span{spaces(textIndent - 1)}
	}
	v.line(append(title, rest...)...)
	if isManifest(f) {
		v.manifestFindings(i.findings)
	} else {
		v.evidence(f)
	}
	if v.under("From"); f.Origin != "" {
		v.row(text(f.Origin))
	}
	v.effects(i)
	if v.under("Also on"); len(i.twins) > 0 {
		v.paragraph(text(fmt.Sprintf("%d more, to be fixed in the same way: %s", len(i.twins), plain.List(namesOf(i.twins, f.Object.Namespace), mostObjects))))
	}
	v.fixes(i.findings)
}

func namesOf(refs []report.ObjectRef, namespace string) (names []string) {
	for _, ref := range refs {
		if name := ref.String(); ref.Namespace == namespace || ref.Namespace == "" {
			names = append(names, name)
		} else {
			names = append(names, name+" in "+ref.Namespace)
		}
	}
	return names
}

func (v *view) evidence(f report.Finding) {
	e := f.Evidence
	if v.under("What"); f.ID != v.headlined {
		v.paragraph(text(f.Message))
	}
	if v.under("Pace"); pace(f) != "" {
		v.paragraph(text(pace(f)))
	}
	v.writers(f)
	v.strip(f)
	v.latest(f)
	v.under("With")
	for _, with := range e.With {
		v.paragraph(text(fmt.Sprintf("%s changes in the same write, %d of %d times", with.Path, with.Times, with.Of)))
	}
	v.under("Events")
	v.events(e.Events)
	v.revisions(e.Revisions)
	v.notes(e.Notes)
	v.under("Fields")
	for _, path := range e.Paths[:min(len(e.Paths), mostPaths)] {
		v.row(text(path))
	}
	if more := len(e.Paths) - mostPaths; more > 0 {
		v.row(faint(fmt.Sprintf("and %d more", more)))
	}
}

func (v *view) notes(notes []string) {
	if v.under("Note"); len(notes) > 0 {
		v.paragraph(text(strings.Join(notes, " ")))
	}
}

// pace reads "24 changes in 33s, one round per 2.8s".
func pace(f report.Finding) string {
	e, parts := f.Evidence, []string{}
	noun := cmp.Or(map[string]string{
		"noop-writes": "write", "rollout-loop": "rollout", "recreate-loop": "creation", "generation-churn": "rise", "condition-flapping": "flip",
	}[f.Rule], "change")
	span := ""
	if !f.Since.IsZero() && !e.Until.IsZero() {
		span = " in " + strings.Replace(" "+plain.Duration(e.Until.Sub(f.Since)), " 0s", " under a second", 1)[1:]
	}
	switch {
	case e.Changes > 0:
		parts = append(parts, plain.Count(e.Changes, noun)+span)
	case len(e.Events) > 0:
		parts = append(parts, plain.Count(slices.MinFunc(e.Events, func(a, b report.EventCount) int { return a.Count - b.Count }).Count, "round")+span)
	default:
		return ""
	}
	if period := time.Duration(e.PeriodSeconds * float64(time.Second)); period >= 100*time.Millisecond && !f.Since.IsZero() {
		each := "one"
		if e.Changes > 0 && slices.Contains([]string{"manager-ping-pong", "condition-flapping", "value-oscillation"}, f.Rule) {
			each = "one round"
		}
		parts = append(parts, each+" per "+plain.Duration(period))
	}
	if g := e.Generation; g != nil && g.From > 0 {
		parts = append(parts, fmt.Sprintf("generation %d -> %d", g.From, g.To))
	}
	return strings.Join(parts, ", ")
}

// writers is left out where it would only repeat names that the message has.
func (v *view) writers(f report.Finding) {
	var rows [][]span
	informs := false
	for _, writer := range f.Evidence.Writers {
		about := writer.Tool
		if writer.Subresource == "scale" {
			about = "through scale: " + about
		}
		if writer.User != "" {
			about = strings.TrimSuffix("as "+writer.User+"; "+about, "; ")
		}
		informs = informs || about != "" || !strings.Contains(f.Message, writer.Manager)
		rows = append(rows, []span{bold(writer.Manager), text(about)})
	}
	if v.under(plain.Pick(len(rows) == 1, "Writer", "Writers")); informs {
		v.rows(rows)
	}
}

func (v *view) events(events []report.EventCount) {
	var rows [][]span
	for _, event := range events {
		rows = append(rows, []span{text(fmt.Sprintf("%s x%d", event.Reason, event.Count)), faint(plain.Shorten(event.Message, 120))})
	}
	v.rows(rows)
}

func (v *view) revisions(revisions []report.Revision) {
	v.under("Pods")
	var rows [][]span
	var lacks []report.Difference
	for _, revision := range revisions {
		state := green("up to date")
		if len(revision.Pods) == 0 {
			state = faint("no pods")
		} else if revision.Role != "update" {
			state = yellow("STALE")
		}
		role := map[string]string{"update": "wanted", "current": "current", "old": "older"}[revision.Role]
		rows = append(rows, []span{faint(role), text(revision.Name), state, text(plain.List(revision.Pods, mostObjects))})
		lacks = append(lacks, revision.Lacks...)
	}
	v.rows(rows)
	v.under("Lacks")
	for _, lack := range lacks[:min(len(lacks), mostPaths)] {
		v.row(text(lack.Path))
		v.pair("running", lack.Live, "wanted", lack.Manifest)
	}
}

// effects folds side effects under their cause, with their rule names.
func (v *view) effects(i *incident) {
	root := i.first()
	var own, others [][]span
	var affected []report.ObjectRef
	for _, effect := range i.effects {
		if effect.Object == root.Object {
			own = append(own, []span{text(effect.Rule), text(brief(effect))})
		} else if !slices.Contains(affected, effect.Object) && len(affected) < mostObjects {
			affected = append(affected, effect.Object)
			others = append(others, []span{text(namesOf(affected, root.Object.Namespace)[len(affected)-1]), text(rulesOn(i.effects, effect.Object) + ": " + brief(effect))})
		}
	}
	v.under("Effects")
	if len(own) > mostPaths {
		own = append(own[:mostPaths], []span{faint(fmt.Sprintf("and %d more", len(own)-mostPaths)), faint(rulesOn(i.effects, root.Object))})
	}
	v.rows(own)
	v.under("Affects")
	v.rows(others)
	rest := slices.DeleteFunc(slices.Clone(i.effects), func(f report.Finding) bool { return f.Object == root.Object || slices.Contains(affected, f.Object) })
	if len(rest) > 0 {
		v.paragraph(faint(fmt.Sprintf("and %s on other objects: %s", plain.Count(len(rest), "more finding"), rulesOn(rest, report.ObjectRef{}))))
	}
}

// rulesOn lists the rules found on one object, or on any if it is the zero value.
func rulesOn(findings []report.Finding, object report.ObjectRef) string {
	var rules []string
	for _, f := range findings {
		if (f.Object == object || object == report.ObjectRef{}) && !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return strings.Join(rules, ", ")
}

// brief is a side effect in a few words.
func brief(f report.Finding) string {
	e := f.Evidence
	switch {
	case e.Generation != nil && e.Generation.From > 0:
		return fmt.Sprintf("generation %d -> %d", e.Generation.From, e.Generation.To)
	case e.Generation != nil:
		return fmt.Sprintf("generation is at %d", e.Generation.To)
	case len(e.Events) > 0:
		return fmt.Sprintf("%s x%d", e.Events[0].Reason, e.Events[0].Count)
	case f.Rule == "rollout-loop":
		return fmt.Sprintf("%d rollouts", e.Changes)
	case f.Path != "":
		return fmt.Sprintf("%s x%d", f.Path, e.Changes)
	}
	return cmp.Or(pace(f), f.Message)
}
