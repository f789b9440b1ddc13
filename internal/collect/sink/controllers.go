package sink

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file has what the search for controllers needs.

// Glance takes an observation that is neither judged nor recorded, but may show where a program runs.
func (s *Sink) Glance(seen *object.Observation) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.engine.Glance(seen)
}

// LearnFromPod learns the credentials in a controller's pod, which its log may repeat.
func (s *Sink) LearnFromPod(pod *object.Object) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.redactor.Learn(pod)
}

// WantedClients lists the programs behind the busiest clients of the top command.
func (s *Sink) WantedClients() []engine.Wanted {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine.WantedClients()
}

// Wanted lists the programs whose pods should be looked for: the writers and controllers of what has been read so far. If the user
// has named the objects, each of them is asked about. Otherwise one quiet object stands for its kind.
func (s *Sink) Wanted(named bool) []engine.Wanted {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine.Wanted(named)
}

// WithPrograms calls use with the index of programs, under the lock. use must not call the sink. Text from the index is not
// redacted, so it must be reported through the sink.
func (s *Sink) WithPrograms(use func(*program.Index)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	use(s.engine.Programs())
}

// Logged returns the object that a line of a log is about, or false if that has not been read.
func (s *Sink) Logged(line *object.LogLine) (report.ObjectRef, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine.Logged(line)
}

// AddLog takes a line about an object that has been read, or about a type that the controller cannot list. The first is Related:
// a line does not make its object a subject of the report. Only the log shows the second, so that is reported in any case.
func (s *Sink) AddLog(line *object.LogLine, at time.Time) {
	s.Add(&object.Observation{Log: line, At: at, Related: !object.IsUnnamed(line.About)})
}
