package history

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// WebhookBehind returns the mutating webhook that has set or removed a whole field in an audited request, or "". stored is the object
// that the request has left. The request may be nil.
func WebhookBehind(request *object.Write, stored *object.Object, path fields.Path) string {
	if request == nil || len(request.Mutations) == 0 {
		return ""
	}
	// A JSON patch has list positions in place of keys.
	positional, _ := path.Positional(stored.JSON)
	field := positional.Pointer() + "/"
	for _, mutation := range request.Mutations {
		if strings.HasPrefix(field, mutation.Pointer+"/") {
			return mutation.Webhook
		}
	}
	return ""
}
