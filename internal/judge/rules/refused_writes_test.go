package rules

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

func TestAQuotaConflictOnACreateDoesNotMeanThatTheObjectExists(t *testing.T) {
	refusal := &object.Refusal{Write: object.Write{Verb: "create"}, Code: http.StatusConflict, Reason: "Conflict"}
	if cure := cureConflict(refusal, "the client"); isAlreadyDone(refusal) || !strings.HasPrefix(cure, "The object is not created") {
		t.Errorf("got %q", cure)
	}
}
