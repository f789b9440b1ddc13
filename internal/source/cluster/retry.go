package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
)

const (
	maxRetries = 4
	// firstBackoff doubles with each retry, where the server names no delay.
	firstBackoff = 100 * time.Millisecond
	// maxRetryAfter is the longest delay worth waiting for; a longer one ends the retries.
	maxRetryAfter = 20 * time.Second
	// A request that our own other requests crowded out gets more retries. The longest delay is the most that API Priority and
	// Fairness asks for.
	maxCrowdedRetries    = 8
	maxCrowdedRetryAfter = 32 * time.Second
)

// crowdedError is a request that the server had no capacity for while others of ours were in flight. The client sends fewer at a time
// from then on.
type crowdedError struct{ error }

func (e crowdedError) Unwrap() error { return e.error }

// serverError is a 5xx, with the time that the server took for it. The wait for a turn is not part of that.
type serverError struct {
	error
	after time.Duration
}

func (e serverError) Unwrap() error { return e.error }

// retry repeats an attempt after 429, 5xx or a dropped connection.
//
// The retries of rest.Request cannot do that. They need a Retry-After header, wait however long it
// says, and give up on a dropped dry run and on an answer that breaks off.
func (c *Client) retry(ctx context.Context, r request, attempt func() error) (err error) {
	if err := c.hangs.check(r.class, time.Now()); err != nil {
		return err
	}
	defer func() { c.noteOutcome(ctx, r.class, err) }()
	var used retries
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		delay, again := used.next(err, r)
		if used.wasted >= c.retryBudget() {
			return hangError{err}
		}
		if !again || !sleep(ctx, delay) {
			return err
		}
	}
}

// retries counts those of one request, by their cause.
type retries struct {
	failed, crowded int
	// queued means that the request has been retried after it timed out in the server's queue.
	queued bool
	// wasted is the time spent on 5xx answers and on a cache that does not fill. A busy server's delays do not count.
	wasted time.Duration
}

// next counts a failure, and says whether it is worth another attempt, and after how long.
func (used *retries) next(err error, r request) (delay time.Duration, again bool) {
	crowded := errors.As(err, new(crowdedError))
	if failure, ok := backport.AsType[serverError](err); ok {
		used.wasted += failure.after
	}
	switch {
	case isCacheFilling(err):
		delay = max(time.Second, retryAfter(err))
		used.wasted += delay
		return delay, true
	case crowded && isSilence(err):
		// No answer came in time, perhaps because the request sat in the server's queue. Retry only once: an API that hangs looks the same.
		again = !used.queued
		used.queued = true
		return 0, again
	case crowded && used.crowded < maxCrowdedRetries:
		used.crowded++
		delay = max(firstBackoff, retryAfter(err))
		return delay, delay <= maxCrowdedRetryAfter
	case used.failed < maxRetries && isTransient(err, r):
		delay = max(firstBackoff<<used.failed, retryAfter(err))
		used.failed++
		return delay, delay <= maxRetryAfter
	}
	return 0, false
}

// retryAfter is the delay that the server asks for, or 0.
func retryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// isTransient reports whether a failure may be gone at the next attempt: a 429, a 5xx, or a connection that was dropped, for example
// while the credential plugin ran. An optional request is not retried after a 5xx or any other dropped connection.
func isTransient(err error, r request) bool {
	if errors.Is(err, errLoginInBetween) {
		return true
	}
	if r.optional {
		return apierrors.IsTooManyRequests(err)
	}
	answer, answered := backport.AsType[*apierrors.StatusError](err)
	if !answered {
		return isDroppedConnection(err) && !errors.As(err, new(loginError))
	}
	status := answer.ErrStatus
	if status.Code == http.StatusInternalServerError {
		// A 500 is also how the server refuses some manifests.
		refusesManifest := r.body != nil && strings.Contains(status.Message, "typed patch object")
		return !refusesManifest
	}
	return status.Code == http.StatusTooManyRequests || status.Code > http.StatusInternalServerError
}

func isDroppedConnection(err error) bool {
	if utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) {
		return true
	}
	// utilnet misses headers that break off, a reset HTTP/2 stream, and all but one kind of GOAWAY.
	message := err.Error()
	return errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(message, "stream error") || strings.Contains(message, "GOAWAY")
}

// sleep returns false if the context ends first.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
