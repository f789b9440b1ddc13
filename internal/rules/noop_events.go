package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/classify"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// An Event on every pass shows a reconciler that runs hot. No resync is this fast.
const (
	leastPasses = 30
	hotPeriod   = 5 * time.Second
)

// checkHotEvents finds passes that leave nothing but the same Event.
func (p *Pass) checkHotEvents(track *history.Track) {
	for _, reason := range track.Reasons() {
		pace := reason.Pace(reason.Repeats)
		isHot := reason.Repeats >= leastPasses && pace.Period <= hotPeriod && pace.Last.Sub(pace.First) >= leastRetrySpan
		if !isHot || reason.Warning || tools.IsNotice(reason) || classify.AsksForPace(track.Last(), pace.Period) {
			continue
		}
		changesAsOften := func(field *classify.Field) bool { return field.Total >= leastNoops }
		if slices.ContainsFunc(p.Classes.Fields(track), changesAsOften) {
			return
		}
		controller := cmp.Or(reason.Source, "a controller")
		f := p.Report(track, report.Warning, nil)
		f.Symptom, f.Unstored = true, true
		f.Certainty = report.Inferred
		f.say("%s keeps reconciling %s and reports %s each time, but nothing changes", controller, track.Ref, reason.Name)
		f.Evidence.Changes, f.Display.Unit = reason.Repeats, "Event"
		f.showEvents(reason)
		p.showPace(f, pace)
		f.advise("Have %s do that step only when it is needed, and requeue only after a change or at a sensible interval. "+
			"Each pass also writes an Event.", controller)
		return
	}
}
