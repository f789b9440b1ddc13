package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// explainMutatedCreation is for a controller that keeps replacing its own object. If a webhook patches each new one outside metadata, the
// stored object never equals the one that the controller sent. It reports whether it has added that explanation.
func explainMutatedCreation(f *Finding, creator string) bool {
	creations := f.Track.Activities(activity.Created)
	if len(creations) == 0 || creations[0].Request == nil {
		return false
	}
	isInContent := func(m object.Mutation) bool { return !strings.HasPrefix(m.Pointer, "/metadata") }
	mutations := lists.Filter(creations[0].Request.Mutations, isInContent)
	if len(mutations) == 0 {
		return false
	}
	var webhooks, pointers []string
	for _, mutation := range mutations {
		webhooks, pointers = lists.AppendNew(webhooks, mutation.Webhook), lists.AppendNew(pointers, mutation.Pointer)
	}
	f.note("At each creation, admission changes %s, by the webhook %s. So the stored object differs from the one that %s sends.",
		plain.List(pointers, 4), plain.List(webhooks, 2), creator)
	f.advise("Make both agree: put the stored values of those fields into the object's source, or exempt the object from the webhook. "+
		"Or change the code of %s, so that it accepts those fields.", creator)
	return true
}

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
