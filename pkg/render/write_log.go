package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxCycle is the length of the longest repeating sequence of writes that is folded.
const maxCycle = 8

// writeLog writes one entry per write, and folds those that repeat.
type writeLog struct {
	*page
	now time.Time
	// These say whether each entry names its object, and that object's namespace.
	namesObjects, namesNamespaces bool
	// introduced has the managers whose tool has been named.
	introduced map[string]bool
}

// all writes the log. A sequence of writes that comes three times or more is shown once, with a count. Other consecutive writes are joined
// into one entry if sharesEntry allows it.
func (l writeLog) all(writes []report.Write) {
	signatures := lists.Map(writes, signatureOf)
	for at := 0; at < len(writes); {
		if length, rounds := cycleAt(signatures[at:]); rounds > 2 {
			for _, write := range writes[at : at+length] {
				l.entry([]report.Write{write})
			}
			at += length * rounds
			what := fmt.Sprintf("the same %d writes", length)
			if length == 1 {
				what = "the same"
			}
			l.line(spaces(2), cyan(fmt.Sprintf("... %s %d more times, until %s", what, rounds-1, l.time(writes[at-1]))))
			continue
		}
		end := at + 1
		for end < len(writes) && sharesEntry(writes[end-1], writes[end]) {
			end++
		}
		l.entry(writes[at:end])
		at = end
	}
}

// signatureOf is equal for writes that differ only in when they came.
func signatureOf(w report.Write) string {
	w.Time, w.Earliest, w.ResourceVersion, w.Generation, w.Count = time.Time{}, false, "", 0, 0
	encoded, _ := json.Marshal(w) // its values are JSON already
	return string(encoded)
}

// cycleAt looks for a sequence at the start that comes at least three times in a row. It returns the length and the number of rounds of
// the one that covers the most writes, or zeros.
func cycleAt(signatures []string) (length, rounds int) {
	for candidate := 1; candidate <= min(maxCycle, len(signatures)); candidate++ {
		end := candidate
		for end < len(signatures) && signatures[end] == signatures[end-candidate] {
			end++
		}
		if times := end / candidate; times > 2 && times*candidate > length*rounds {
			length, rounds = candidate, times
		}
	}
	return length, rounds
}

// sharesEntry reports whether two writes read as one: the same writer goes on with the same fields, or with status.
func sharesEntry(first, next report.Write) bool {
	sameWriter := first.Manager == next.Manager && first.User == next.User && first.Subresource == next.Subresource
	if first.Object != next.Object || first.Type != report.Changed || next.Type != report.Changed || !sameWriter {
		return false
	}
	samePaths := slices.EqualFunc(first.Fields, next.Fields, func(a, b report.FieldChange) bool { return a.Path == b.Path })
	return samePaths || first.Subresource == "status"
}
