package rules

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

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
	var webhooks, settings []string
	for _, mutation := range mutations {
		webhooks = lists.AppendNew(webhooks, mutation.Webhook)
		setting := mutation.Pointer
		// A pointer without escapes is a path of gjson's, with slashes for dots.
		stored := f.Track.Last().Get(strings.ReplaceAll(strings.TrimPrefix(setting, "/"), "/", "."))
		if isPlain := !strings.ContainsAny(setting, "~.*?#|@"); isPlain && stored.Type == gjson.String {
			setting += " to " + shortText(stored.Raw)
		}
		settings = lists.AppendNew(settings, setting)
	}
	f.note("At each creation, the admission webhook %s sets %s. So the stored object differs from the one that %s sends.",
		plain.List(webhooks, 2), plain.List(settings, 4), creator)
	f.advise("Set the same value in %s, if that has a setting for it. Or exclude the object from the webhook.",
		cmp.Or(f.Origin, "the configuration of "+creator))
	f.advise("Otherwise this needs a code change in %s: it must accept what the webhook sets.", creator)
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
	message := phrase("the admission webhook %s %s changing %s, inside the requests of %s", series.Webhook, verbKeeps, f.Path, client)
	if others := lists.Filter(f.Managers, func(manager string) bool { return manager != client }); f.Fight && len(others) > 0 {
		f.say("%s, and %s %s changing it back", message, others[0], verbKeeps)
	} else {
		f.say("%s", message)
	}
	f.note("The webhook's changes stand under the name %s above, because that client has sent the requests.", client)
	// A deployment tool's ignore rule still helps, if the webhook is right.
	withSnippet := lists.Filter(f.Fixes, func(fix report.Fix) bool { return fix.Snippet != "" })
	f.Fixes = nil
	f.advise("Exclude %s from the webhook %s, or configure the webhook to leave this field alone.", f.Object, series.Webhook)
	f.advise("If the webhook's value is the right one, configure the other writers to set that value too, or to stop setting it.")
	f.fix(withSnippet...)
}
