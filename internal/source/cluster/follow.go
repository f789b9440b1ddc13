package cluster

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
)

const (
	// followTimeout is how long one watch lasts before it is renewed.
	followTimeout = time.Minute
	// A refusal is final once it has been repeated this often: a server that is starting up gives
	// 403 and 404 for a moment.
	finalRefusals = 8
	// emptyWatchInterval is the least time from the start of a watch that brings nothing to the next.
	emptyWatchInterval = 500 * time.Millisecond
	// healthyAfter is how long a watch must stay open to show that an earlier failure is over.
	healthyAfter = time.Second
)

var errStillWaiting = errors.New("the request was still waiting for a login or for a busy server")

// Follow delivers changes as they happen, until the context ends. It outlasts dropped watches and
// restarts of the server, and reports a gap for whatever it missed.
func (f *Feed) Follow(ctx context.Context) {
	// failure is the outcome of the last watch that the context did not end.
	var failure error
	refusals := 0
	for ctx.Err() == nil && refusals < finalRefusals {
		// While live is set, changes count as arriving when they happen, so their time is known. resume clears it.
		f.live = true
		started := time.Now()
		delivered, err := f.watchOnAnyServer(ctx)
		if isExpired(err) {
			f.lose("changes were lost while watching: the server restarted, or its history ran out")
			err = f.resume(ctx)
		}
		if ctx.Err() != nil {
			// The time is over. Report a gap only if the last watch was not working.
			recovered := delivered > 0 || f.openFor() > healthyAfter
			if recovered {
				return
			}
			// opened is zero if the server never began to answer this watch.
			heldUp := f.opened.IsZero() && time.Since(started) > healthyAfter
			if heldUp && failure == nil {
				failure = errStillWaiting
			}
			break
		}
		failure = err
		if isRefusal(err) {
			refusals++
		} else {
			refusals = 0
		}
		if delivered == 0 {
			sleep(ctx, max(emptyWatchInterval-time.Since(started), retryAfter(err)))
		}
	}
	switch {
	case apierrors.IsNotFound(failure):
		f.gap("the type was removed while watching")
	case failure != nil:
		f.gap("the watch ended early: " + f.client.Why(failure))
	}
}

// watchOnAnyServer watches, and asks again after a 410. Behind a load balancer, another server may still have the history that this
// one lacks because it was started later.
func (f *Feed) watchOnAnyServer(ctx context.Context) (delivered int, err error) {
	neverEnough := func() bool { return false }
	for range serverTries {
		delivered, err = f.watch(ctx, followTimeout, neverEnough)
		if !isExpired(err) {
			break
		}
	}
	return delivered, err
}

// isRefusal reports a 4xx other than 429: the server refuses the request, and is not just failing or busy.
func isRefusal(err error) bool {
	answer, answered := backport.AsType[*apierrors.StatusError](err)
	if !answered || apierrors.IsTooManyRequests(err) {
		return false
	}
	return answer.ErrStatus.Code < http.StatusInternalServerError
}

// resume restarts the feed after a 410, with as much of the lost history as the server still has.
func (f *Feed) resume(ctx context.Context) error {
	f.live = false
	_, err := f.LookBack(ctx)
	return err
}
