package drifttest

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// minRequeue is the shortest RequeueAfter that counts as a timer. A shorter one is a busy loop, or a number that was meant as seconds.
const minRequeue = time.Second

// Reconcile makes the function that Settles takes from a reconciler's Reconcile method and a request.
// Settles then also sees the result, and fails a reconciler that asks to be requeued at once for ever.
//
// The types are parameters because this module does not require controller-runtime. A result is read by its fields
// Requeue and RequeueAfter.
func Reconcile[Request, Result any](reconcile func(context.Context, Request) (Result, error), request Request) func(context.Context) error {
	return func(ctx context.Context) error {
		result, err := reconcile(ctx, request)
		// With an error, controller-runtime ignores the result.
		if asked, inPass := ctx.Value(requeueKey{}).(*requeue); inPass && err == nil {
			*asked = requeueIn(reflect.ValueOf(result))
		}
		return err
	}
}

// requeueKey is the context key of a *requeue, through which Reconcile passes the reconciler's result on to Settles.
type requeueKey struct{}

// requeue is when a reconciler has asked to be called again.
type requeue struct {
	now   bool
	after time.Duration
}

func requeueIn(result reflect.Value) (asked requeue) {
	result = reflect.Indirect(result)
	if result.Kind() != reflect.Struct {
		return asked
	}
	if field := result.FieldByName("Requeue"); field.Kind() == reflect.Bool {
		asked.now = field.Bool()
	}
	if field := result.FieldByName("RequeueAfter"); field.Kind() == reflect.Int64 {
		asked.after = time.Duration(field.Int())
	}
	return asked
}

// isAtOnce goes by RequeueAfter if that is set, as controller-runtime does.
func (r requeue) isAtOnce() bool {
	if r.after > 0 {
		return r.after < minRequeue
	}
	return r.now
}

func (p pass) requeuesAtOnce() bool { return p.requeue.isAtOnce() }

// endlessRequeue returns a failure if the reconciler asked for an immediate requeue in nearly all passes after it had converged.
func endlessRequeue(passes []pass) *failure {
	asking := lists.Filter(passes, pass.requeuesAtOnce)
	// A pass that fails has no result, and a few passes may fail.
	if len(asking) < len(passes)-toleratedErrors || len(asking) == 0 {
		return nil
	}
	asked, what := lists.Last(asking).requeue, "Requeue: true"
	if asked.after > 0 {
		what = "RequeueAfter: " + asked.after.String()
	}
	failed := &failure{
		headline: fmt.Sprintf("the reconciler never rests: it has nothing to write, and still returns %s in %d of %s",
			what, len(asking), plain.Count(len(passes), "pass")),
		cure: "Return an empty result when there is nothing to do. If the reconciler waits for another object, watch that object. " +
			"envtest runs no controllers, so the test may have to set that object's status.",
	}
	if asked.after > 0 && asked.after < time.Millisecond {
		failed.cure = "RequeueAfter counts nanoseconds. If the number is meant as seconds, multiply it by time.Second."
	}
	return failed
}
