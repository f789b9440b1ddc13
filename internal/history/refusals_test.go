package history

import (
	"fmt"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestRefusalsAreBoundedAndKeepTheLoop(t *testing.T) {
	store := NewStore()
	refuse := func(name string) report.ObjectRef {
		target := report.ObjectRef{APIVersion: "v1", Kind: "Pod", Name: name}
		store.Add(&object.Observation{Refusal: &object.Refusal{Write: object.Write{Target: target, Verb: "delete"}, Code: 404}})
		return target
	}
	var loop report.ObjectRef
	for range 3 * window {
		loop = refuse("loop")
	}
	for i := range 3 * maxAttempts {
		refuse(fmt.Sprint("once-", i))
	}
	tracks := store.Tracks()
	run := store.Find(loop).Refused()[0]
	if len(tracks) > 2*maxAttempts || run.Total != 3*window || len(run.Moments) != window {
		t.Errorf("%d tracks; the loop has %d refusals and %d moments", len(tracks), run.Total, len(run.Moments))
	}
}
