package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func byCause(a, b report.Gap) int {
	return cmp.Or(cmp.Compare(a.Why, b.Why), cmp.Compare(a.What, b.What))
}

// coverage says how much of the cluster was seen, and lists what the store had to drop or could not judge.
func (c *cluster) coverage() report.Coverage {
	store := c.store
	coverage := report.Coverage{
		Objects:  store.Subjects(),
		Versions: store.Versions,
		Changes:  store.Changes,
		Until:    store.Now,
		Excused:  []report.Excused{},
	}
	for _, seen := range store.Types {
		coverage.History = append(coverage.History, *seen)
	}
	slices.SortFunc(coverage.History, func(a, b report.TypeHistory) int { return cmp.Compare(a.Type, b.Type) })
	if store.ForgottenSuspects > 0 {
		coverage.Unchecked = append(coverage.Unchecked, report.Gap{
			What:  plain.Count(store.ForgottenSuspects, "object") + " with repeated writes",
			Why:   "gone or silent for long, and dropped to bound the memory; look at a shorter time or one namespace",
			Topic: "forgotten objects",
		})
	}
	// Mixed has the objects that were left out, because their versions cannot all be from one cluster.
	if gap, found := store.Mixed.Gap(); found {
		coverage.Gaps = append(coverage.Gaps, gap)
	}
	if store.Late > 0 {
		coverage.Gaps = append(coverage.Gaps, report.Gap{
			What:  plain.Count(store.Late, "version"),
			Why:   "repeated, or too far out of order to be compared; check fewer objects, or save each snapshot as a file of its own",
			Topic: "late versions",
		})
	}
	// One or two changes without a time cannot hide a loop. The history command, which has a journal, lists such changes itself.
	const minUndated = 3
	if store.Undated >= minUndated && c.journal == nil {
		coverage.Gaps = append(coverage.Gaps, report.Gap{
			What:  plain.Count(store.Undated, "change"),
			Why:   "they left no time, and so may have come after --since; --for sees each as it comes",
			Topic: "undated changes",
		})
	}
	coverage.Gaps = append(coverage.Gaps, c.widenedSince()...)
	if since := c.since(); since.After(store.Now) && !store.Now.IsZero() {
		coverage.Gaps = append(coverage.Gaps, report.Gap{
			What:  "the time from " + since.UTC().Format(time.RFC3339) + " on",
			Why:   "the data ends at " + store.Now.UTC().Format(time.RFC3339),
			Topic: "data ends early",
		})
	}
	if store.Bodiless > 0 {
		coverage.Gaps = append(coverage.Gaps, report.Gap{
			What: plain.Count(store.Bodiless, "audited write"),
			Why: "logged without a response body, so the log does not show which field changed, or whether " +
				"any did; " + remedy.SeeBodies(c.platform),
			Topic: "writes without bodies",
		})
	}
	return coverage
}

// waitingApps names the subjects that are out of sync only because nobody has synced them, which is no finding.
func waitingApps(world *rules.World) (waiting []report.Gap) {
	for _, track := range world.Tracks {
		if !track.Subject || !track.Exists() || !tools.IsApp(track.Ref) {
			continue
		}
		if why := tools.WaitingOf(track.Last()); why != "" {
			waiting = append(waiting, report.Gap{What: track.Ref.String(), Why: why})
		}
	}
	return waiting
}
