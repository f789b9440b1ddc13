package history

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// Forget drops all that happened before a time. A count that cannot be split by time keeps only how far it rose afterwards.
func (s *Store) Forget(before time.Time) {
	s.Changes = 0
	for _, track := range s.tracks {
		if track.Subject {
			s.Undated += track.countUndated(before)
		}
		track.forget(before)
		if track.Subject {
			s.Changes += track.Count(activity.Changed, activity.Invisible)
		}
	}
	for _, history := range s.Types {
		history.Since = object.Later(history.Since, before)
	}
}

// countUndated counts the changes that seem to lie before a time, but may be later, because no write since then has a time. It
// returns the count of the busiest field.
func (t *Track) countUndated(before time.Time) (most int) {
	for _, series := range t.series {
		most = max(most, lists.Count(series.Steps, func(step Step) bool { return step.Seq > t.lastTimed && step.At.Before(before) }))
	}
	return most
}

// itemsFrom returns the items that are not before start. The items must be sorted by time.
func itemsFrom[T Timed](items []T, start time.Time) []T {
	at := slices.IndexFunc(items, func(item T) bool { return !item.When().At.Before(start) })
	if at < 0 {
		return nil
	}
	return items[at:]
}

func (t *Track) forget(before time.Time) {
	for path, series := range t.series {
		series.Steps = itemsFrom(series.Steps, before)
		if series.earlier != nil {
			series.earlier.Forget(before)
		}
		series.Total = series.earlier.Count() + len(series.Steps)
		if series.Steps == nil {
			delete(t.series, path)
		}
	}
	if t.trends != nil {
		t.forgetRises(before)
		t.trends.templates = itemsFrom(t.trends.templates, before)
		t.trends.growths = slices.DeleteFunc(t.trends.growths, func(g *Growth) bool { return !g.keepFrom(before) })
	}
	if len(t.Incarnations) > 0 {
		// Always keep the current incarnation, even if it was created before that time.
		t.Incarnations = lists.Tail(t.Incarnations, max(1, len(itemsFrom(t.Incarnations, before))))
	}
	for _, a := range t.activities {
		a.Tally.Forget(before)
		a.Recent = itemsFrom(a.Recent, before)
	}
	t.activities = slices.DeleteFunc(t.activities, func(a *Activity) bool { return a.Recent == nil })
	if t.log != nil {
		t.log.forget(before)
	}
	for _, reason := range t.reasons {
		reason.forget(before)
	}
}

// forgetRises drops the earlier rises of generation, and moves FirstGeneration up to just before the oldest rise that is left.
func (t *Track) forgetRises(before time.Time) {
	kept := itemsFrom(t.trends.rises, before)
	// Nothing is dropped. A full list may have lost earlier rises already, so FirstGeneration must still move then.
	if len(kept) == len(t.trends.rises) && len(kept) < maxRecent {
		return
	}
	t.trends.rises = kept
	t.FirstGeneration = t.Last().Generation
	for _, rise := range kept {
		t.FirstGeneration -= rise.By
	}
}

// keepFrom drops the steps before start, and reports whether any are left. Added shrinks in proportion.
func (g *Growth) keepFrom(start time.Time) bool {
	kept := itemsFrom(g.Steps, start)
	if len(kept) < len(g.Steps) {
		g.Added = g.Added * len(kept) / g.Total
		g.Steps, g.Total = kept, len(kept)
	}
	return kept != nil
}
