package shape

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// This file finds a loop that is spread over many objects. A controller with hundreds of them comes back to each only now and
// then, so one object alone has too few changes to tell.

const (
	// The same field must get minStamps new times on each of minObjects objects, and minAllStamps on all of them together. That is as
	// much evidence as three separate loops. The server keeps only about 100 versions of a type, so with many objects each has few.
	minObjects   = 6
	minStamps    = 3
	minAllStamps = 30
)

type fieldOfKind struct{ group, kind, path string }

func keyOfField(track *history.Track, series *history.Series) fieldOfKind {
	return fieldOfKind{track.Ref.Group(), track.Ref.Kind, series.Path.String()}
}

// isStampedOnMany reports whether a field only keeps getting new times, and the same field of many other objects does too.
// field.Signal has the changes that no known kind of healthy work explains.
func (c *Classifier) isStampedOnMany(track *history.Track, field *ChangingField) bool {
	if len(field.Signal) < minStamps || !isOnlyStamped(track, field.Series) {
		return false
	}
	// So far, the changes may be only a burst that will settle.
	if c.MayConverge(track, field.Run(field.Signal)) {
		return false
	}
	// On first use, count for each field of each kind the objects on which it is only stamped.
	if c.stamped == nil {
		c.stamped = map[fieldOfKind]stampCount{}
		for _, other := range c.graph.Tracks {
			for _, series := range lists.Filter(other.Series(), func(s *history.Series) bool { return isOnlyStamped(other, s) }) {
				key := keyOfField(other, series)
				c.stamped[key] = stampCount{objects: c.stamped[key].objects + 1, stamps: c.stamped[key].stamps + series.Total}
			}
		}
	}
	all := c.stamped[keyOfField(track, field.Series)]
	return all.objects >= minObjects && all.stamps >= minAllStamps
}

type stampCount struct{ objects, stamps int }

// isOnlyStamped reports whether a field gets a new time every few seconds, in writes that change nothing but times.
func isOnlyStamped(track *history.Track, series *history.Series) bool {
	latest := lists.Tail(series.Steps, minStamps)
	setsTime := func(step history.Step) bool { return value.IsTime(step.To) }
	if len(latest) < minStamps || !lists.All(latest, setsTime) || history.Values(latest) < minStamps {
		return false
	}
	run := history.RunOf(latest)
	changesMoreThanTime := func(other *history.Series) bool {
		last := lists.Last(other.Steps)
		return last.Seq >= latest[0].Seq && !setsTime(last)
	}
	return run.Known && run.Period <= activity.FastPace && !slices.ContainsFunc(track.Series(), changesMoreThanTime)
}
