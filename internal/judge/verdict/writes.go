package verdict

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// writes is the headline of the history command.
func writes(r *report.Report) headline {
	coverage := r.Coverage
	if len(r.Changes) == 0 && coverage.Changes > 0 {
		return headline{verdict: "NO WRITES MATCH", rest: fmt.Sprintf(" among %s to %s%s. A write that only removes has no known manager.",
			plain.Count(coverage.Changes, "change"), plain.Count(coverage.Objects, "object"), since(coverage.Since, coverage))}
	}
	if len(r.Changes) == 0 {
		return headline{verdict: "NO WRITES SEEN", rest: " to " + plain.Count(coverage.Objects, "object") +
			since(coverage.Since, coverage) + "."}
	}
	isEvent := func(w report.Write) bool { return w.Type == report.NormalEvent || w.Type == report.WarningEvent }
	events := lists.Count(r.Changes, isEvent)
	logged := lists.Count(r.Changes, func(w report.Write) bool { return w.Type == report.Logged || w.Type == report.LoggedError })
	objects := lists.GroupBy(r.Changes, func(w report.Write) report.ObjectRef { return w.Object })
	what := plain.Count(len(objects), "object")
	if len(objects) == 1 {
		what = plain.Join(" in ", r.Changes[0].Object.String(), r.Changes[0].Object.Namespace)
	}
	h := headline{verdict: strings.ToUpper(plain.Count(len(r.Changes)-events-logged, "write"))}
	if logged > 0 {
		separator := " and "
		if events > 0 {
			separator = ", "
		}
		h.rest = separator + plain.Count(logged, "logged line")
	}
	if events > 0 {
		h.rest += " and " + plain.Count(events, "Event")
	}
	h.rest += " on " + what + since(r.Changes[0].Time, coverage) + "."
	if coverage.Omitted > 0 {
		h.rest += fmt.Sprintf(" %d earlier ones are left out; --limit shows more.", coverage.Omitted)
	}
	return h
}

// since returns the words for a span of time, such as " since 10:02:11 UTC". It gives the end too if the user has set one with --until.
func since(at time.Time, coverage report.Coverage) string {
	from, until := plain.Clock(at, coverage.Until), plain.Clock(coverage.CutAt, coverage.Until)
	switch {
	case at.IsZero() && coverage.CutAt.IsZero():
		return ""
	case at.IsZero():
		return " until " + until + " UTC"
	case coverage.CutAt.IsZero():
		return " since " + from + " UTC"
	}
	return " from " + from + " to " + until + " UTC"
}
