// Package record decides what goes into the file of --record: all that is relevant to a subject, and no credential.
package record

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/recording"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// revisedWhileWatching is the size up to which a recording is rewritten during the run. Reading stops while that happens.
const revisedWhileWatching = 16 << 20

// catchUpEvery is how often a watch looks through the backlog for objects that have turned out to be relevant.
const catchUpEvery = time.Second

// Recording takes all observations of a run. It is not safe for concurrent use.
type Recording struct {
	// filter passes the relevant observations on to writer. It keeps others in a backlog, in case they turn out to be relevant.
	filter *filter
	// writer hides credentials. Its revise rewrites the file, to hide those that were learned after a line was written.
	writer *writer
	logs   logLines
	// readOften has the objects that a client keeps reading.
	readOften []report.ObjectRef
	// caughtUp is when the backlog was last looked through during a watch.
	caughtUp time.Time
	// ShowsLogs means that the report shows each log line about a subject, as the history command does.
	ShowsLogs bool
}

// New starts a recording in a file. relevant returns the objects that bear on the subjects so far.
// notice is told if the file cannot be written.
func New(file *recording.Recorder, redactor *redact.Redactor, relevant func() map[object.Key]bool, notice func(string)) *Recording {
	w := &writer{file: file, redactor: redactor, notice: notice}
	return &Recording{filter: newFilter(w.record, relevant), writer: w}
}

// Add takes one observation.
func (r *Recording) Add(seen *object.Observation) {
	if seen.Log != nil {
		// The reader of a log uses the same memory for its next line.
		kept := *seen
		kept.Log = seen.Log.Clone()
		seen = &kept
	}
	switch {
	case seen.Log != nil && !r.ShowsLogs:
		r.logs.hold(seen)
	// A Trace names the program behind an object, and can only come from an earlier recording. It is left out here, because Finish
	// records those that this report uses.
	case seen.Trace == nil:
		r.filter.add(seen)
	}
}

// AddReads takes the sums of the reads that bear on the report.
func (r *Recording) AddReads(sums []*object.Observation) {
	for _, sum := range sums {
		if request := sum.Reads.Request; request != nil && len(sum.Reads.Spans) > 0 {
			// Record the writes to that object too, because they may explain why the client keeps reading it.
			r.readOften = append(r.readOften, request.Target())
		}
		r.writer.record(sum)
	}
}

// CatchUp keeps the recording complete and safe in case the run is killed. It records what has turned out to be relevant, and
// hides the credentials that were learned after a line was written. In a large recording, those are hidden only at the end.
func (r *Recording) CatchUp() {
	if time.Since(r.caughtUp) >= catchUpEvery {
		r.filter.catchUp()
		r.caughtUp = time.Now()
	}
	if r.writer.file.Size() <= revisedWhileWatching {
		r.writer.revise()
	}
}

// Finish adds what the report is about, and hides all credentials that are known by now.
func (r *Recording) Finish(result report.Report, grounds object.Grounds) {
	r.filter.finish(result, r.readOften)
	r.logs.finish(grounds, r.writer.record)
	r.writer.revise()
}
