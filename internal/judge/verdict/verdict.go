// Package verdict sums a report up: its findings as incidents, and the whole as one sentence.
// It goes by the report's data alone, and knows no rule.
package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// headline is a verdict and the rest of its sentence.
type headline struct {
	verdict, rest string
	// of is the id of the finding whose message it gives.
	of string
}

// Set writes the report's verdict and headline.
func Set(r *report.Report) {
	incidents := Incidents(r.Findings)
	h := headlineOf(r, incidents)
	if r.Baseline != nil {
		h = againstBaseline(h, r, lists.Filter(incidents, isProblem))
	}
	r.Verdict, r.Headline, r.HeadlineOf = h.verdict, h.verdict+h.rest, h.of
}

func isProblem(i *Incident) bool { return i.First().Severity != report.Info }

func headlineOf(r *report.Report, incidents []*Incident) headline {
	problems := lists.Filter(incidents, isProblem)
	switch {
	case len(problems) == 0:
		return clean(r, incidents)
	case len(problems) == 1 && len(problems[0].Findings) == 1:
		return oneProblem(problems[0])
	case r.Command == "diff":
		return differences(r)
	}
	worst := problems[0].First()
	return headline{
		verdict: fmt.Sprintf("%d PROBLEMS", len(problems)),
		rest:    fmt.Sprintf(". The first is on %s: %s.", worst.Object, worst.Message) + aboutController(worst),
	}
}

// wordFor returns a finding's verdict, or PROBLEM for a finding that a caller of the Go API has made without one.
func wordFor(f report.Finding) string { return cmp.Or(f.Verdict, "PROBLEM") }

func oneProblem(incident *Incident) headline {
	f := incident.First()
	rest := ": " + f.Message
	elsewhere := lists.Filter(incident.Effects, func(effect report.Finding) bool { return effect.Object != f.Object })
	others := lists.GroupBy(elsewhere, func(effect report.Finding) report.ObjectRef { return effect.Object })
	switch {
	case len(incident.Twins) > 0:
		rest += fmt.Sprintf(". This happens on %d objects in all", len(incident.Twins)+1)
	case len(others) == 1:
		rest += ". This also affects " + others[0][0].Object.String()
	case len(others) > 1:
		rest += fmt.Sprintf(". This also affects %d other objects", len(others))
	}
	return headline{verdict: wordFor(f), rest: rest + "." + aboutController(f), of: f.ID}
}

// differences is the headline of a diff with several problems. It counts the findings of each rule, and takes its verdict from the rule
// with the lowest Display.Order.
func differences(r *report.Report) headline {
	objects, counts := map[report.ObjectRef]bool{}, map[string]int{}
	var gravestOfRule []report.Finding
	risky := 0
	for _, f := range r.Findings {
		if f.Severity == report.Info {
			continue
		}
		// Some findings are graver than the others of their rule, such as a change that cannot be applied.
		if at := slices.IndexFunc(gravestOfRule, func(other report.Finding) bool { return other.Rule == f.Rule }); at < 0 {
			gravestOfRule = append(gravestOfRule, f)
		} else if f.Display.Order < gravestOfRule[at].Display.Order {
			gravestOfRule[at] = f
		}
		counts[f.Rule]++
		objects[f.Object] = true
		if isRisky(f) {
			risky++
		}
	}
	slices.SortStableFunc(gravestOfRule, func(a, b report.Finding) int { return cmp.Compare(a.Display.Order, b.Display.Order) })
	parts := lists.Map(gravestOfRule, func(f report.Finding) string {
		return plain.Count(counts[f.Rule], cmp.Or(f.Display.Noun, f.Rule+" finding"))
	})
	// An object that an app lists and the cluster lacks has a finding, although it has no manifest.
	where := fmt.Sprintf("%d of %s", len(objects), plain.Count(max(len(objects), compared(r.Coverage)), "object"))
	if r.Coverage.Objects == 1 {
		where = r.Findings[0].Object.String()
	}
	rest := fmt.Sprintf(": %s, in %s.", plain.List(parts, len(parts)), where)
	// The risky changes are worth pointing out only among many, and only if some others are harmless.
	if risky > 0 && IsUpgrade(r.Findings) && risky < r.Summary.Error+r.Summary.Warning {
		rest += fmt.Sprintf(" %d of the changes %s risky, and shown first.", risky, isOrAre(risky))
	}
	return headline{verdict: wordFor(gravestOfRule[0]), rest: rest}
}
