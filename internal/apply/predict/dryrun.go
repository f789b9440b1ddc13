package predict

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// ErrDryRunForbidden is the DryRunError of a user who lacks the right to patch or create.
var ErrDryRunForbidden = errors.New("dry runs are forbidden: they need the patch verb")

// maxMessage bounds what is quoted from a server or a library.
const maxMessage = 300

var (
	lacksRights = regexp.MustCompile(`cannot (?:patch|create|update) resource|attempting to grant RBAC permissions`)
	// The server answers these faults of a manifest with HTTP 500.
	manifestFault = regexp.MustCompile(
		`failed to create typed patch object|unable to convert|cannot unmarshal|quantities must match|denied the request`)
)

// askServer replaces the local prediction by a dry run's. It returns the server's refusal, or nil.
func (p *predictor) askServer() *metav1.Status {
	after, err := p.dryRun()
	if err == nil {
		p.After, p.Confirmed = after, true
		return nil
	}
	refusal := refusalIn(err)
	if refusal == nil {
		p.DryRunError = p.safeError(err)
	}
	return refusal
}

// request returns the patch to send as a dry run. It imitates the applier's method. A server-side apply would keep the fields
// that a client-side tool removes, and the server might refuse it for that reason alone: for example, a probe would have two
// handlers.
func (p *predictor) request() (types.PatchType, []byte) {
	withRealValues := func(o *object.Object) *object.Object { return o }
	if threeWay, ok := p.threeWay(withRealValues); ok {
		return threeWay.Type, threeWay.Patch
	}
	// This patch is made from redacted objects. For a Secret it would hold placeholders, so the manifest is applied instead.
	if p.Applier.Method == merge.Update && !p.holdsSecrets() {
		return types.MergePatchType, []byte(merge.Patch(p.Live.JSON, p.merged.JSON))
	}
	return types.ApplyPatchType, []byte(p.sendable.JSON)
}

func (p *predictor) dryRun() (*object.Object, error) {
	patchType, body := p.request()
	answer, err := p.options.DryRun(patchType, body, p.Applier.Manager)
	if err != nil {
		return nil, err
	}
	after := p.redactor.Object(answer)
	// The dry run was a plain server-side apply, so it has kept the fields that the real tool removes.
	if patchType == types.ApplyPatchType && p.Live != nil {
		after = p.withToolRemovals(after)
	}
	return after, nil
}

// refusalIn returns the server's status if the error means that the manifest is invalid or denied. For any other error it returns nil.
func refusalIn(err error) *metav1.Status {
	failure, fromServer := backport.AsType[*apierrors.StatusError](err)
	if !fromServer {
		return nil
	}
	status := &failure.ErrStatus
	refused := manifestFault.MatchString(status.Message)
	switch status.Code {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		refused = true
	case http.StatusForbidden:
		// Admission answers 403 too. That is a refusal of the manifest, but a missing permission is not.
		refused = !lacksRights.MatchString(status.Message)
	}
	if !refused {
		return nil
	}
	return status
}

func lacksNamespace(err error) bool {
	failure, fromServer := backport.AsType[*apierrors.StatusError](err)
	if !fromServer || !apierrors.IsNotFound(err) {
		return false
	}
	details := failure.ErrStatus.Details
	return details != nil && details.Kind == "namespaces"
}

// safeError returns the error of a dry run for display. It leaves out the server's message if that may quote a Secret.
func (p *predictor) safeError(err error) error {
	status, fromServer := backport.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsForbidden(err):
		return ErrDryRunForbidden
	case fromServer && p.holdsSecrets():
		return fmt.Errorf("the dry run failed with HTTP %d", status.ErrStatus.Code)
	case fromServer:
		return fmt.Errorf("the dry run failed: %s", plain.Shorten(err.Error(), maxMessage))
	}
	return fmt.Errorf("the dry run failed: %w", err)
}
