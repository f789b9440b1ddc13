package classify

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// leastProgress is how many steps make a direction.
const leastProgress = 3

var (
	// boundedWords name what cannot go on for ever.
	boundedWords = []string{"weight", "percent", "percentage", "progress", "step", "partition", "completed", "succeeded", "done",
		"remaining"}
	// effortWords name what counts attempts, which a limit in spec does not turn into progress.
	effortWords = []string{"retry", "retries", "attempt", "attempts", "restart", "restarts", "failed", "failures", "errors", "generation"}
	limitWords  = []string{"max", "limit", "target", "total", "desired"}

	// amountForm is a number, a percentage, or the first part of "3/12".
	amountForm = regexp.MustCompile(`^(-?\d+(?:\.\d+)?)(%|/\d+)?$`)
)

// movement is where one number has gone.
type movement struct {
	name string
	// share means that its own form bounds it.
	share       bool
	rose, fell  bool
	first, last float64
}

// isProgress reports whether a field only holds numbers that each move one way, towards a bound.
func (c *Classifier) isProgress(track *history.Track, series *history.Series) bool {
	if len(series.Steps) < leastProgress {
		return false
	}
	movements, oneWay := movementsOf(series)
	if !oneWay || len(movements) == 0 {
		return false
	}
	for _, m := range movements {
		if !c.isBounded(track, m) {
			return false
		}
	}
	return true
}

// movementsOf goes inside a list that changes as a whole, such as a route with its weights.
// It gives up at what is no number, or turns round.
func movementsOf(series *history.Series) (movements map[string]*movement, oneWay bool) {
	movements = map[string]*movement{}
	comparer := fields.Comparer{Layout: func(fields.Path) fields.Shape { return fields.Shape{} }, Positions: true, Leaves: true}
	for _, step := range series.Steps {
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

func (c *Classifier) isBounded(track *history.Track, m *movement) bool {
	switch {
	case plain.HasWord(m.name, effortWords...):
		return false
	case m.share || plain.HasWord(m.name, boundedWords...):
		return true
	case m.fell:
		return m.last >= 0
	}
	// Else a spec or the status must name the end, as maxBatches does for currentBatch.
	bounded := false
	isBound := func(path fields.Path, text string) {
		name := path.Last().Name
		bound, err := strconv.ParseFloat(text, 64)
		bounded = bounded || (err == nil && bound >= m.last && name != m.name && namesLimitOf(name, m.name))
	}
	for _, member := range value.Members(track.Last().Get("status").Raw) {
		isBound(fields.Of(member.Name), member.JSON)
	}
	eachSetting(track.Last(), isBound)
	if owner := c.graph.Owner(track); owner != nil {
		eachSetting(owner.Last(), isBound)
	}
	return bounded
}

// namesLimitOf wants a word in common, in the singular or the plural, in a name that is a limit or just that word.
func namesLimitOf(limit, name string) bool {
	words := plain.Words(limit)
	shares := slices.ContainsFunc(plain.Words(name), func(word string) bool {
		return slices.Contains(words, word) || slices.Contains(words, word+"s") || slices.Contains(words, word+"es")
	})
	return shares && (len(words) == 1 || plain.HasWord(limit, limitWords...))
}
