package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
)

const (
	// hangsToSkip is how many requests of one class must hang before the others are skipped.
	hangsToSkip = 3
	// skipFor is how long they are not sent. A long watch must notice that a webhook is back.
	skipFor = time.Minute
)

// hangError is a request whose failed attempts have used up retryBudget. Usually the server is waiting for a webhook or an
// aggregated API that does not answer, so another attempt would take as long.
type hangError struct{ error }

func (e hangError) Unwrap() error { return e.error }

// hasHung reports whether a request was given up after a long wait: the server said nothing for the client's maxSilence, or the
// attempts used up retryBudget.
func hasHung(err error) bool { return isSilence(err) || errors.As(err, new(hangError)) }

// isCacheFilling reports the 429 for a type whose watch cache is not ready. It has nothing to do with load, and lasts for as long
// as the type's conversion webhook is down.
func isCacheFilling(err error) bool {
	return apierrors.IsTooManyRequests(err) && strings.Contains(err.Error(), "initializing")
}

func isServerError(err error) bool {
	answer, answered := backport.AsType[*apierrors.StatusError](err)
	return answered && answer.ErrStatus.Code >= http.StatusInternalServerError
}

// retryBudget is how long the failed attempts at one request may take together. It grows with the time
// that the server needs for a good answer, so that one that is slow at everything keeps all its retries.
func (c *Client) retryBudget() time.Duration {
	return max(c.maxSilence/2, 2*maxRetries*c.meter.usualWait())
}

// requestClass groups the requests that would hang for the same cause. A request with the zero class is never skipped.
type requestClass struct {
	verb string
	// collection is the path of a type. It has a namespace only for dry runs, as admission webhooks select namespaces.
	collection string
}

// skippedError is a request that was not sent. It hides its cause from errors.As, as that was the answer to another request.
type skippedError struct{ cause error }

func (e skippedError) Error() string {
	return fmt.Sprintf("not tried, because other requests for this type hung: %v", e.cause)
}

// hangs tracks the classes of requests that hang, so that a command does not wait for each object of such a type in turn.
type hangs struct {
	mutex   sync.Mutex
	classes map[requestClass]classRecord
}

// classRecord is how the requests of one class have fared. cause is the error of the request that made the others be skipped.
type classRecord struct {
	// succeeded shows that not the whole class hangs, so each of its requests gets a try.
	succeeded bool
	hung      int
	skipUntil time.Time
	cause     error
}

// check returns an error if requests of the class are being skipped.
func (h *hangs) check(class requestClass, now time.Time) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	record := h.classes[class]
	if !record.succeeded && now.Before(record.skipUntil) {
		return skippedError{record.cause}
	}
	return nil
}

// note counts an outcome, and reports whether the class seems to hang as a whole.
func (h *hangs) note(class requestClass, err error) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	record := h.classes[class]
	record.succeeded = record.succeeded || err == nil
	if hasHung(err) {
		record.hung++
	}
	h.classes[class] = record
	return hasHung(err) && !record.succeeded && record.hung >= hangsToSkip
}

func (h *hangs) skip(class requestClass, cause error, now time.Time) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	record := h.classes[class]
	record.skipUntil = now.Add(skipFor)
	record.cause = cause
	h.classes[class] = record
}

// noteOutcome starts to skip a class of requests once it hangs on a server that is otherwise well.
func (c *Client) noteOutcome(ctx context.Context, class requestClass, err error) {
	if class == (requestClass{}) {
		return
	}
	if c.hangs.note(class, err) && c.answersPromptly(ctx) {
		c.hangs.skip(class, err, time.Now())
	}
}

// answersPromptly tells one type that hangs from a server that is stalled, or that keeps us in a queue.
func (c *Client) answersPromptly(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.maxSilence/4)
	defer cancel()
	body, err := c.open(ctx, request{path: "/version"})
	if err != nil {
		return false
	}
	_ = body.Close() // only the time matters
	return true
}
