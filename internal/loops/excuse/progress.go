package excuse

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// minProgress is how many changes it takes to show that a number moves in one direction.
const minProgress = 3

var (
	// shareWords name a share, which ends at 100.
	shareWords = []string{"weight", "percent", "percentage"}
	// effortWords name counters of attempts. A rising count of attempts is not progress, even if the spec has a limit for it.
	effortWords = []string{"retry", "retries", "attempt", "attempts", "restart", "restarts", "failed", "failures", "errors", "generation"}
	limitWords  = []string{"max", "limit", "target", "total", "desired"}

	// amountForm is a number, a percentage, or the first part of "3/12".
	amountForm = regexp.MustCompile(`^(-?\d+(?:\.\d+)?)(%|/\d+)?$`)
)

// movement describes how one number has changed over time.
type movement struct {
	name string
	// share means that the value is a percentage or a fraction, and so has its own upper bound.
	share       bool
	rose, fell  bool
	first, last float64
}

// progress excuses a field whose numbers move towards a total that the data shows, unless it changes faster than Ceiling allows.
// alsoCovers extends the excuse from that field, covered, to another field that changes because of it.
var progress = &Excuse{
	Name:    "progress towards a total",
	Ceiling: twiceASecond,
	field:   isProgress,
	alsoCovers: func(other, covered *history.Series) bool {
		// A field of status may change twice for each step of progress, into a state and out of it, and twice more at the start.
		inProportion := other.Total <= 2*covered.Total+2
		return (other.Path.Under("status") && inProportion) || changesOnlyWith(other, covered)
	},
}

// isProgress reports whether a field only holds numbers that each move one way, towards a bound.
func isProgress(s Subject, series *history.Series) bool {
	if len(series.Steps) < minProgress {
		return false
	}
	movements, oneWay := movementsOf(series)
	if !oneWay || len(movements) == 0 {
		return false
	}
	for _, m := range movements {
		// A field called "progress" may be a percentage, but any counter stays below 100 for a while. So that name does not
		// excuse a hot loop.
		mayBeShare := plain.HasWord(m.name, "progress") && series.Run(series.Steps).Level() < activity.Hot
		if !isBounded(s, m, mayBeShare) {
			return false
		}
	}
	return true
}

// movementsOf goes inside a list that changes as a whole, such as a route with its weights.
// oneWay is false if a value is not a number, or if a number both rises and falls.
func movementsOf(series *history.Series) (movements map[string]*movement, oneWay bool) {
	movements = map[string]*movement{}
	// No list has keys here, so items are compared by position.
	comparer := fields.Comparer{Layout: func(fields.Path) fields.Shape { return fields.Shape{} }, Positions: true, Leaves: true}
	for _, step := range series.Steps {
		// A value that was cut short cannot be compared.
		if step.Abridged {
			continue
		}
		for _, change := range comparer.Values(series.Path, step.From, step.To) {
			// A zero is often left out.
			from := amountForm.FindStringSubmatch(cmp.Or(value.Text(change.From), "0"))
			to := amountForm.FindStringSubmatch(cmp.Or(value.Text(change.To), "0"))
			if from == nil || to == nil {
				return nil, false
			}
			before, _ := strconv.ParseFloat(from[1], 64) // the form is a number's
			after, _ := strconv.ParseFloat(to[1], 64)
			m := cmp.Or(movements[change.Path.String()], &movement{name: change.Path.Last().Name, first: before})
			m.share = m.share || to[2] != ""
			m.rose, m.fell = m.rose || after > before, m.fell || after < before
			if m.rose && m.fell {
				return nil, false
			}
			m.last = after
			movements[change.Path.String()] = m
		}
	}
	return movements, true
}

// isBounded reports whether a number moves towards an end: 100 for a share, 0 for a number that falls, or a limit that the
// object or its owner states. mayBeShare lets the number count as a share although its name is not in shareWords.
func isBounded(s Subject, m *movement, mayBeShare bool) bool {
	const whole = 100
	isNamedAsShare := mayBeShare || plain.HasWord(m.name, shareWords...)
	switch {
	case plain.HasWord(m.name, effortWords...):
		return false
	case m.share, isNamedAsShare && m.last <= whole:
		return true
	case m.fell:
		return m.last >= 0
	}
	// Otherwise the spec or the status must name the end, as maxBatches does for currentBatch.
	bounded := false
	checkLimit := func(path fields.Path, text string) {
		name := path.Last().Name
		bound, err := strconv.ParseFloat(text, 64)
		if value.IsList(text) {
			// A step counts up to the length of a list of steps.
			bound, err = float64(value.Size(text)), nil
		}
		bounded = bounded || (err == nil && bound >= m.last && name != m.name && namesLimitOf(name, m.name))
	}
	walkSection(s.Track.Last(), "status", checkLimit)
	walkSection(s.Track.Last(), "spec", checkLimit)
	if owner := s.Graph.Owner(s.Track); owner != nil {
		walkSection(owner.Last(), "spec", checkLimit)
	}
	return bounded
}

// namesLimitOf reports whether the field called limit can be the upper bound of the field called name. The two must share a
// word, in the singular or the plural, and limit must be that word alone or also have a word such as "max".
// A field that is called just "total" or "completions" can be the limit of any count.
func namesLimitOf(limit, name string) bool {
	if limit == "total" || limit == "completions" {
		return true
	}
	words := plain.Words(limit)
	hasCommonWord := slices.ContainsFunc(plain.Words(name), func(word string) bool {
		return slices.Contains(words, word) || slices.Contains(words, word+"s") || slices.Contains(words, word+"es")
	})
	return hasCommonWord && (len(words) == 1 || plain.HasWord(limit, limitWords...))
}
