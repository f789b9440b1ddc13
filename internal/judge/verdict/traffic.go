package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// traffic is the headline of the top command. It gives the rate of the first measure that is an exact count, and never that of a
// sample or of OpenShift's APIRequestCounts, which name only the busiest users.
func traffic(r *report.Report) headline {
	measures := r.Traffic.Measures
	at := slices.IndexFunc(measures, func(m report.Measure) bool {
		return m.Basis == report.FromAuditLog || m.Basis == report.FromCounters || m.Basis == report.FromVersions
	})
	if at < 0 {
		stored := 0
		for _, t := range r.Types {
			stored += t.Stored()
		}
		return headline{verdict: strings.ToUpper(plain.Count(stored, "object")), rest: ", and no request or change to count."}
	}
	m := measures[at]
	noun := "request"
	if m.Basis == report.FromVersions {
		noun = "new version"
	}
	h := headline{verdict: strings.ToUpper(plain.Count(m.Count, noun))}
	if m.PerSecond > 0 {
		h.verdict = Rate(m.PerSecond) + strings.ToUpper(" "+noun+"s a second")
	}
	if m.Clients > 0 {
		actor := "client"
		if m.Basis == report.FromVersions {
			actor = "writer"
		}
		h.rest = " from " + plain.Count(m.Clients, actor)
	}
	if m.WholeServer {
		h.rest = " to the whole server"
	} else if scope := strings.TrimSpace(strings.TrimSuffix(r.Coverage.Scope, "-A")); scope != "" {
		h.rest += " for " + scope
	}
	if !m.Until.IsZero() && !m.Since.After(m.Until) {
		h.rest += fmt.Sprintf(", %s to %s UTC", plain.Clock(m.Since, m.Until), m.Until.UTC().Format(time.TimeOnly))
	}
	h.rest += "."
	if m.WholeServer {
		h.rest += " The tables are for " + r.Coverage.Scope + "."
	}
	return h
}

// Rate formats a rate per second with two or three significant digits. Each bound is where rounding reaches 100, 1 or 0.01.
func Rate(perSecond float64) string {
	switch {
	case perSecond >= 99.95:
		return fmt.Sprintf("%.0f", perSecond)
	case perSecond >= 0.995:
		return fmt.Sprintf("%.1f", perSecond)
	case perSecond >= 0.005:
		return fmt.Sprintf("%.2f", perSecond)
	}
	return "<0.01"
}
