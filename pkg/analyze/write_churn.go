package analyze

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// churnValues is more than a burst of ordinary edits.
	churnValues = 10
	// churnPeriod is faster than any sensible poll, so the writer is likely waking itself.
	churnPeriod = 15 * time.Second
	// secretValues within secretSpan: no rotation is that fast, and each new value locks clients out.
	secretValues = 3
	secretSpan   = time.Hour
)

var writeChurnRule = Rule{
	ID: writeChurn, Group: LoopRules, Severity: "warning", check: checkWriteChurn,
	Summary: "One field keeps getting ever-new values.",
	Meaning: "A writer stamps the time, counts its passes or makes up a random value on every run. Each write wakes the object's watchers, " +
		"often the writer itself, which then writes again.",
	Detection: fmt.Sprintf("%d or more ever-new values, %s apart or less; up to an hour apart is info. For Secret data, %d within an hour. Healthy noise is exempt.",
		churnValues, churnPeriod, secretValues),
	Cure: "Write only when something else has changed. Generate a Secret once and look it up afterwards.",
}

func distinctValues(steps []history.Step) int {
	values := map[uint64]bool{}
	for _, step := range steps {
		if step.To != "" {
			values[step.Sum] = true
		}
	}
	return len(values)
}

func isEverNew(steps []history.Step) bool {
	return distinctValues(steps) >= churnValues && 2*distinctValues(steps) > len(steps)
}

func checkWriteChurn(w *world, track *history.Track) (found []*finding) {
	for _, series := range track.Series() {
		secret := redact.IsSecret(track.Last) && series.Path.Under("data")
		if len(series.Steps) < churnValues && !secret {
			continue
		}
		steps := filter(w.signal(track, series), func(s history.Step) bool { return !s.Membership })
		pace := paceOf(steps, 1)
		regenerated := secret && distinctValues(within(steps, secretSpan)) >= secretValues
		if !regenerated && (!isEverNew(steps) || pace.period > slowLoop) ||
			mirrorsOthers(track, series.Path) || fightSides(series) != nil || w.oscillation(track, series) != nil || isEcho(series) {
			continue
		}
		f := findingOn(track, writeChurn, report.Warning, series.Path)
		f.blame(regulars(steps)...)
		f.Message = fmt.Sprintf("%s writing new values to %s", f.keeps(), f.Path)
		w.showSteps(f, series, steps, 1)
		if pace.period > churnPeriod && !regenerated {
			f.Severity = report.Info
		}
		switch name := series.Path.Last().Name; {
		case secret:
			f.advise("The value is made up anew on each run, as randAlphaNum does in a chart. Generate it once: refer to an existing Secret, " +
				"or keep the value in a secret store. Helm's lookup finds nothing when Argo CD renders the chart.")
		case name == "lastTransitionTime":
			f.advise("Set conditions with meta.SetStatusCondition, which moves the time only when the status flips, and write status only if it returns true.")
		case series.Path.Under("status"):
			f.advise("Write status only when more than a time or a counter has changed. predicate.GenerationChangedPredicate keeps a controller from waking itself with it.")
		default:
			f.advise(fmt.Sprintf("Have %s write only when something else has changed, or keep the value in a Lease or a metric.", f.who("the writer")))
		}
		found = append(found, f)
	}
	return found
}

// isEcho reports whether a field only follows generation, which generation-churn judges.
func isEcho(series *history.Series) bool {
	return strings.EqualFold(series.Path.Last().Name, "observedGeneration")
}
