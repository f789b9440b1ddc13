package audit

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// patchAnnotation starts the name of each annotation in which the server logs the patch of a mutating webhook. It does so from the level
// Request up.
const patchAnnotation = "patch.webhook.admission.k8s.io/"

// mutationsIn returns the fields that webhooks have changed in a request, from the annotations of its audit event. It leaves out the
// values, which may be those of a Secret.
func mutationsIn(annotations string) (mutations []object.Mutation) {
	if !strings.Contains(annotations, "patch.webhook") {
		return nil
	}
	for _, annotation := range value.Members(annotations) {
		if !strings.HasPrefix(annotation.Name, patchAnnotation) {
			continue
		}
		logged := gjson.Parse(value.Text(annotation.JSON))
		webhook := value.Intern(logged.Get("webhook").Str)
		for _, pointer := range logged.Get("patch.#.path").Array() {
			mutations = append(mutations, object.Mutation{Webhook: webhook, Pointer: strings.Clone(pointer.Str)})
		}
	}
	return mutations
}
