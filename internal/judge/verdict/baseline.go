package verdict

import (
	"fmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// GoneAlike groups what is gone as Incidents groups what is there.
func GoneAlike(all []report.Gone) [][]report.Gone {
	return lists.GroupBy(all, func(g report.Gone) string {
		return fmt.Sprintln(g.Rule, g.Object.Cluster, g.Object.Kind, g.Path, g.TooEarly, g.Absent)
	})
}

// againstBaseline adds to a headline what is new and what is gone since the baseline, which is an earlier report.
// h.rest is the text after the headline's verdict.
func againstBaseline(h headline, r *report.Report, problems []*Incident) headline {
	fresh := lists.Count(problems, (*Incident).IsNew)
	switch {
	case len(problems) == 0:
	case len(problems) == 1:
		if fresh == 1 {
			h.rest += " It is new."
		} else {
			h.rest += " It is known from the baseline."
		}
	case r.Command == "diff":
		// The headline of diff counts findings, and not incidents.
		isNew := func(f report.Finding) bool { return f.Baseline == report.New && f.Severity != report.Info }
		h.rest += " " + howManyNew(lists.Count(r.Findings, isNew)) + "."
	default:
		// This replaces the sentence on the first problem.
		h.rest = ". " + howManyNew(fresh) + "."
	}
	groups := GoneAlike(r.Baseline.Gone)
	tooEarly := lists.Count(groups, func(alike []report.Gone) bool { return alike[0].TooEarly })
	if gone := len(groups) - tooEarly; gone > 0 {
		h.rest += fmt.Sprintf(" %s from the baseline %s gone.", plain.Count(gone, "problem"), isOrAre(gone))
	}
	if tooEarly > 0 {
		h.rest += fmt.Sprintf(" For %s from the baseline, it is too early to tell.", plain.Count(tooEarly, "problem"))
	}
	if unchecked := len(r.Baseline.Unchecked); unchecked > 0 {
		h.rest += fmt.Sprintf(" %s from the baseline could not be checked.", plain.Count(unchecked, "finding"))
	}
	return h
}

func howManyNew(count int) string {
	if count == 0 {
		return "None of them is new"
	}
	return fmt.Sprintf("%d of them %s new", count, isOrAre(count))
}

func isOrAre(count int) string {
	if count == 1 {
		return "is"
	}
	return "are"
}
