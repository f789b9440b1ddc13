// Package render writes a report for people or as JSON. Text from a cluster or a file never
// reaches the output with its control characters.
package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	widest    = 100
	narrowest = 60
)

// Options configures the human view. The zero value is 100 columns without colour.
type Options struct {
	// Width is the terminal's. Lines keep to it and to 100 columns, but paths, names and commands are never cut.
	Width int
	Color bool
	// LongerLook is a command that would see slower loops, offered below a clean result.
	LongerLook string
}

// Human writes the verdict, then each incident with its evidence and fix, then what was covered.
func Human(out io.Writer, r report.Report, options Options) error {
	v := view{page: &page{width: max(narrowest, min(cmp.Or(options.Width, widest), widest)), color: options.Color}, report: r}
	v.incidents = incidentsOf(r.Findings)
	v.headline()
	v.ownership()
	for _, incident := range v.incidents {
		v.line()
		v.block(incident)
	}
	v.footer(options.LongerLook)
	_, err := io.WriteString(out, v.out.String())
	return err
}

type view struct {
	*page
	report    report.Report
	incidents []*incident
	// headlined is the finding whose message the first line has already given.
	headlined string
}

// clock writes a time of the report's own day as hours, and any other with its date.
func (v *view) clock(at time.Time) string {
	if at = at.UTC(); at.Truncate(24 * time.Hour).Equal(v.report.Coverage.Until.Truncate(24 * time.Hour)) {
		return at.Format(time.TimeOnly)
	}
	return at.Format("2006-01-02 15:04")
}

// extent says how far a command looked: "9 objects and 214 changes, the oldest from 10:02:11 UTC (4m ago)".
func (v *view) extent() string {
	coverage := v.report.Coverage
	if coverage.Changes == 0 {
		return plain.Count(coverage.Objects, "object") + ", with no recent change to compare"
	}
	extent := fmt.Sprintf("%s and %s", plain.Count(coverage.Objects, "object"), plain.Count(coverage.Changes, "change"))
	var oldest time.Time
	for _, history := range coverage.History {
		if !history.Since.IsZero() && (oldest.IsZero() || history.Since.Before(oldest)) {
			oldest = history.Since
		}
	}
	if span := coverage.Until.Sub(oldest); !oldest.IsZero() && span > 0 {
		extent += fmt.Sprintf(", the oldest from %s UTC (%s ago)", v.clock(oldest), plain.Duration(span))
	}
	return extent
}

func (v *view) footer(longerLook string) {
	r := v.report
	v.line()
	before := v.out.Len()
	v.under("Checked")
	switch {
	case r.Command == "diff":
		v.appliers()
	case len(r.Findings) > 0 || r.Command == "managers":
		v.paragraph(text(v.extent()))
	}
	if v.under("Ignored"); r.Summary.Ignored > 0 {
		v.paragraph(text(plain.Count(r.Summary.Ignored, "finding") + ", by the ignore file"))
	}
	v.gaps()
	if v.under("Next"); longerLook != "" && !r.Has(report.Warning) {
		v.paragraph(text("Slower loops, such as a GitOps sync every few minutes, need a longer look:"))
		v.row(spaces(2), cyan(longerLook))
	}
	if v.out.Len() == before {
		whole := strings.TrimSuffix(v.out.String(), "\n")
		v.out.Reset()
		v.out.WriteString(whole)
	}
}

func (v *view) appliers() {
	counts, confirmed := map[string]int{}, 0
	var order []string
	for _, applier := range v.report.Appliers {
		how := map[string]string{"update": "plain updates"}[applier.Method]
		name := fmt.Sprintf("as %s (%s)", applier.Manager, cmp.Or(how, applier.Method))
		if applier.Inferred {
			name = strings.TrimSuffix(name, ")") + ", inferred)"
		}
		if counts[name]++; counts[name] == 1 {
			order = append(order, name)
		}
		if applier.Engine == "server" {
			confirmed++
		}
	}
	slices.SortStableFunc(order, func(a, b string) int { return counts[b] - counts[a] })
	for i, name := range order {
		order[i] = plain.Count(counts[name], "object") + " " + name
	}
	summary := plain.List(order, 3)
	if confirmed > 0 {
		summary += fmt.Sprintf("; %d confirmed by a dry run", confirmed)
	}
	if summary != "" {
		v.paragraph(text(summary))
	}
}

// gaps joins those with one cause, so that a user with few rights gets one line and not sixty.
func (v *view) gaps() {
	const mostCauses, mostNames = 10, 4
	var causes []string
	things := map[string][]string{}
	for _, gap := range v.report.Coverage.Gaps {
		if things[gap.Why] = append(things[gap.Why], gap.What); len(things[gap.Why]) == 1 {
			causes = append(causes, gap.Why)
		}
	}
	v.label = yellow("Not seen")
	for _, why := range causes[:min(len(causes), mostCauses)] {
		names := things[why]
		_, place, _ := strings.Cut(names[0], " in ")
		if len(names) > 1 && place != "" && !slices.ContainsFunc(names, func(name string) bool { return !strings.HasSuffix(name, " in "+place) }) {
			for i := range names {
				names[i] = strings.TrimSuffix(names[i], " in "+place)
			}
			why = "in " + place + ", " + why
		}
		v.paragraph(text(plain.List(names, mostNames) + ": " + why))
	}
	if len(causes) > mostCauses {
		v.row(text(fmt.Sprintf("and %d more; -o json lists all", len(causes)-mostCauses)))
	}
}
