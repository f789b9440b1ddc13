package rules

import (
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// blameWebhook names the admission webhook that keeps changing a finding's field inside other clients' requests. Only an audit log shows
// that. The client that is named as the writer has then not chosen the value.
func (f *Finding) blameWebhook() {
	series := f.Track.Field(f.Field)
	if series == nil || series.Webhook == "" {
		return
	}
	mutated := lists.Filter(series.Steps, func(step history.Step) bool { return step.ByWebhook })
	const minRepeats = 2
	if len(mutated) < minRepeats {
		return
	}
	client := "a client"
	if writer := lists.Last(mutated).Writer; writer.IsNamed() {
		client = nameOfWriter(writer)
	}
	f.note("The audit log shows that the admission webhook %s changes this field in the requests of %s.", series.Webhook, client)
	// The other fixes stay, in case the webhook is right.
	advice := fmt.Sprintf("Configure the webhook %s to leave this field of %s alone, "+
		"or to set a value that stays the same and that the other writers accept.", series.Webhook, f.Object)
	f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{Summary: advice})
}
