package record

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/recording"
)

// writer keeps credentials out of a recording.
type writer struct {
	file     *recording.Recorder
	redactor *redact.Redactor
	notice   func(string)
	// learned is the redactor's count of known values when the file was started or last revised.
	learned int
	failed  bool
}

func (w *writer) record(seen *object.Observation) {
	if w.failed {
		return
	}
	if w.file.Size() == 0 {
		w.learned = w.redactor.Learned()
	}
	w.check(w.file.Record(redact.Hide(w.redactor, seen)))
}

// revise hides the values that were learned only after a line had been written with them.
func (w *writer) revise() {
	if w.learned == w.redactor.Learned() {
		return
	}
	w.learned = w.redactor.Learned()
	w.check(w.file.Revise(func(seen *object.Observation) *object.Observation { return redact.HideAgain(w.redactor, seen) }))
}

// check reports a failure at once, because the user may be about to wait for hours.
func (w *writer) check(err error) {
	if err != nil && !w.failed {
		w.failed = true
		w.notice("warning: " + err.Error() + "; the run goes on without recording")
	}
}
