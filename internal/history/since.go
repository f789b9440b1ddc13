package history

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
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
			s.Changes += track.countWrites()
		}
	}
	for _, history := range s.Types {
		history.Since = object.Later(history.Since, before)
	}
}

// countUndated counts the changes to the busiest field that seem to lie before a time, but may not: no later write has a time.
func (t *Track) countUndated(before time.Time) (most int) {
	for _, series := range t.series {
		most = max(most, lists.Count(series.Steps, func(step Step) bool { return step.Seq > t.lastTimed && step.At.Before(before) }))
	}
	return most
}

// from returns the items that are not before a time. They are in order.
func from[T Timed](items []T, start time.Time) []T {
	at := slices.IndexFunc(items, func(item T) bool { return !item.When().At.Before(start) })
	if at < 0 {
		return nil
	}
	return items[at:]
}

func (t *Track) forget(before time.Time) {
	for path, series := range t.series {
		series.Steps = from(series.Steps, before)
		switch {
		case series.Steps == nil:
			delete(t.series, path)
		case series.First.Before(before):
			series.Total, series.First = len(series.Steps), series.Steps[0].At
		}
	}
	if t.trends != nil {
		t.forgetRises(before)
		t.trends.templates = from(t.trends.templates, before)
		t.trends.growths = slices.DeleteFunc(t.trends.growths, func(g *Growth) bool { return !g.keepFrom(before) })
	}
	if len(t.Incarnations) > 0 {
		// The present one is no creation within the window, but is still the object.
		t.Incarnations = lists.Tail(t.Incarnations, max(1, len(from(t.Incarnations, before))))
	}
	if t.unstored != nil {
		t.unstored.forget(before)
	}
	for _, reason := range t.reasons {
		reason.forget(before)
	}
}

func (u *unstored) forget(before time.Time) {
	u.noops = slices.DeleteFunc(u.noops, func(n *NoopWrites) bool { return !keepFrom(before, &n.Moments, &n.Total, &n.First) })
	u.refused = slices.DeleteFunc(u.refused, func(r *RefusedWrites) bool {
		// The store hands these out anew for each report, and goes on adding to them.
		return from(r.Moments, before) == nil || !keepFrom(before, &r.Moments, &r.Total, &r.First)
	})
}

func (t *Track) forgetRises(before time.Time) {
	kept := from(t.trends.rises, before)
	if len(kept) == len(t.trends.rises) && len(kept) < window {
		return
	}
	t.trends.rises = kept
	t.FirstGeneration = t.Last().Generation
	for _, rise := range kept {
		t.FirstGeneration -= rise.By
	}
}

// keepFrom trims a run of requests, and reports whether any is left.
func keepFrom(start time.Time, moments *[]Moment, total *int, first *time.Time) bool {
	*moments = from(*moments, start)
	if *moments != nil && first.Before(start) {
		*total, *first = len(*moments), (*moments)[0].At
	}
	return *moments != nil
}

func (g *Growth) keepFrom(start time.Time) bool {
	kept := from(g.Steps, start)
	if len(kept) < len(g.Steps) {
		g.Added = g.Added * len(kept) / g.Total
		g.Steps, g.Total = kept, len(kept)
	}
	return kept != nil
}

// countWrites is exact while no field has more steps than its window holds.
func (t *Track) countWrites() int {
	writes, most := map[int32]bool{}, 0
	for _, series := range t.series {
		most = max(most, series.Total)
		for _, step := range series.Steps {
			writes[step.Seq] = true
		}
	}
	return max(most, len(writes))
}
