package engine

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// markLimits marks the root causes whose times are uncertain: a loop may have begun before the data starts, or its writes may have
// no times at all. It looks only at loops that store something.
func (c *cluster) markLimits(world *rules.World, findings []*rules.Finding) {
	for _, f := range findings {
		switch {
		case f.Track == nil, f.Cause != nil, f.StoresNothing, len(f.Writes) == 0 && !f.Recreates:
			// This is not a root cause, or not a loop that stores versions.
		case !f.Since.IsZero():
			f.Display.SinceOrEarlier = beginsWithData(f, object.Later(c.store.StartOf(f.Track), world.Since))
		case f.Track.WasRead() && len(f.Track.Last().ManagedFields) == 0 && !f.Evidence.Stopped:
			f.Evidence.Notes = append(f.Evidence.Notes, "The data has no managedFields for this object, so its writes have no time "+
				"and no writer. flapping --for shows their pace, and an audit log names the writer.")
		}
	}
}

// beginsWithData reports whether a loop's first turn is so near the start of the data that earlier turns would have been missed.
func beginsWithData(f *rules.Finding, start time.Time) bool {
	// Most times have whole seconds.
	near := time.Second + 2*f.Evidence.Period()
	lives := f.Track.Incarnations
	// If the object was created just then, or a trigger is known, the loop really did begin there.
	isNew := len(lives) == 1 && lives[0].Timed && f.Since.Sub(lives[0].At) <= near
	return !start.IsZero() && f.Since.Sub(start).Abs() <= near && !isNew && f.Evidence.Trigger == nil
}

// NoteLogsRead records the pods whose logs a live run has just read. Without it, a log that has no line about any object would
// look like one that was never read.
func (e *Engine) NoteLogsRead(pods []report.Program) { e.sources.logsRead = pods }
