package drifttest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

const (
	// A pass is one call of the reconciler. It has converged after quietPasses in a row have neither written nor failed. The pause
	// after each pass until then lets a cache catch up.
	quietPasses = 5
	cachePause  = 20 * time.Millisecond
	// toleratedErrors is how many passes may fail once it has converged.
	toleratedErrors = 2
)

// Settles calls reconcile until it has converged, and then checks that it stays quiet. The later passes are many enough to
// expose a dependence on map order, and the last one runs in a new second to expose timestamps. The test fails if a later pass
// makes a write that changes something, a write that is refused, or an update or a patch that changes nothing.
//
// The test also fails if the reconciler never converges or keeps returning an error. It fails if the reconciler makes no
// request through the probe, or gets only 404 answers, unless a cache watches through the probe. If the function comes from
// [Reconcile], it fails if the reconciler keeps asking to be requeued at once, and logs a later requeue.
// A failure shows no value of a Secret that went through the probe.
func (p *Probe) Settles(t testing.TB, reconcile func(context.Context) error, options ...Option) {
	t.Helper()
	r := &run{settings: newSettings(slices.Concat(p.options, options)), reconcile: reconcile, clock: time.Now()}
	ctx, end := p.begin(r)
	defer end()
	failed := r.settle(ctx)
	seen := r.traffic.total()
	// A reconciler that reads from a cache may rightly make no request, or only requests that find nothing.
	if !p.feedsCache.Load() {
		failed = cmp.Or(failed, seen.silent(), seen.foundNothing())
	}
	switch {
	case failed != nil:
		t.Errorf("%s", failed.describe(p.secretsOf(ctx, seen.writes), seen.writes))
	case seen.requests == 0:
		t.Logf("drifttest: the reconciler made no request of its own. It is assumed to read from a cache that watches through the probe.")
	case seen.notFound == seen.requests:
		t.Logf("drifttest: each request of the reconciler was answered with 404. Check that the test reconciles the right object.")
	}
	if failed == nil && r.lastRequeue.after >= minRequeue {
		t.Logf("drifttest: the reconciler still asks to run again after %s, so later steps may not have been tested.", r.lastRequeue.after)
	}
}

// run is one call of Settles.
type run struct {
	settings
	reconcile func(context.Context) error
	traffic   traffic
	// clock is the time that the rules are given for the writes of the latest pass.
	clock time.Time
	// lastRequeue is what the latest pass that did not fail has asked for.
	lastRequeue requeue
}

// pass is one call of the reconciler.
type pass struct {
	// forbidden has the writes that a settled reconciler would not make.
	forbidden []*exchange
	err       error
	requeue   requeue
}

func (p pass) wrote() bool   { return len(p.forbidden) > 0 }
func (p pass) failed() bool  { return p.err != nil }
func (p pass) isQuiet() bool { return !p.wrote() && !p.failed() }

func (r *run) pass(ctx context.Context) pass {
	var done pass
	done.err = r.reconcile(context.WithValue(ctx, requeueKey{}, &done.requeue))
	if !done.failed() {
		r.lastRequeue = done.requeue
	}
	// The rules count all writes within one second as one pass. So give each pass its own second on a simulated clock.
	r.clock = r.clock.Add(time.Second)
	writes := r.traffic.takeWrites()
	for i, write := range writes {
		write.at = r.clock.Add(time.Duration(i) * time.Microsecond)
	}
	done.forbidden = lists.Filter(writes, r.forbids)
	return done
}

// settle returns nil for a reconciler that settles.
func (r *run) settle(ctx context.Context) *failure {
	early, converged := r.converge(ctx)
	if !converged {
		return cmp.Or(r.traffic.total().unreadable(), notConverged(early))
	}
	later := r.runAfterConvergence(ctx)
	return cmp.Or(r.traffic.total().unreadable(), notSettled(later), endlessRequeue(later))
}

// converge runs passes until quietPasses in a row have neither written nor failed, or until too many have.
func (r *run) converge(ctx context.Context) (passes []pass, converged bool) {
	quiet, busy := 0, 0
	for quiet < quietPasses && busy <= r.convergeWithin {
		latest := r.pass(ctx)
		passes = append(passes, latest)
		quiet++
		if !latest.isQuiet() {
			quiet = 0
			busy++
		}
		time.Sleep(cachePause)
	}
	return passes, quiet == quietPasses
}

// runAfterConvergence runs the later passes. The last one waits for a new second, so that a timestamp in whole seconds has changed.
func (r *run) runAfterConvergence(ctx context.Context) (passes []pass) {
	nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
	for range r.passes - 1 {
		passes = append(passes, r.pass(ctx))
	}
	time.Sleep(time.Until(nextSecond))
	return append(passes, r.pass(ctx))
}

// unreadable is a failure if the probe cannot know what a write did.
func (t tally) unreadable() *failure {
	if t.readError == nil {
		return nil
	}
	return &failure{headline: "the probe cannot tell what a write changed. Give New a config that may get the object", err: t.readError}
}

func (t tally) silent() *failure {
	if t.requests > 0 {
		return nil
	}
	return &failure{headline: "the reconciler made no request through the probe. Build its client on probe.Config()"}
}

// foundNothing is a failure if the reconciler had no object to work on, as when the name in its request is misspelt.
func (t tally) foundNothing() *failure {
	if t.notFound < t.requests {
		return nil
	}
	return &failure{
		headline: "nothing was tested: each request of the reconciler was answered with 404",
		cure:     "Check the name and the namespace in the request, and create the object before you call Settles.",
	}
}

// notConverged describes only the second half of the passes, since the first half also has the writes that were needed.
func notConverged(passes []pass) *failure {
	late := passes[len(passes)/2:]
	failed := failureIn(late)
	failed.headline = "the reconciler never converges: it still writes after " + plain.Count(len(passes), "pass")
	if !slices.ContainsFunc(late, pass.wrote) || lists.All(late, pass.failed) {
		failed.headline = "the reconciler keeps returning an error, even after " + plain.Count(len(passes), "pass")
	}
	return failed
}

func notSettled(passes []pass) *failure {
	failed := failureIn(passes)
	errors := lists.Count(passes, pass.failed)
	switch {
	case len(failed.forbidden) > 0:
		failed.headline = "the reconciler does not settle: it had converged, and then wrote again"
	case errors > toleratedErrors:
		failed.headline = fmt.Sprintf("the reconciler keeps returning an error: it had converged, and then failed in %d of %s",
			errors, plain.Count(len(passes), "pass"))
	default:
		return nil
	}
	return failed
}
