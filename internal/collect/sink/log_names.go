package sink

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file is for the lines of a controller's log that name no object in a field, nor as namespace/name.

// maxStrayErrors bounds the different errors that are counted.
const maxStrayErrors = 256

// strayError is the errors of one log that name no object, and differ only in their ids and numbers.
type strayError struct {
	pod, text string
	count     int
	last      time.Time
}

// namedLine is a line in whose words an object was found.
type namedLine struct {
	about report.ObjectRef
	at    time.Time
}

// samePass is the longest time between two lines that are taken to be about one object.
const samePass = 100 * time.Millisecond

// NameLine looks for an object among the words of a line that is about no object yet. An error without one gets the custom resource of
// the line just before it. NameLine sets line.About and returns true if it has found an object. Otherwise the line cannot be judged,
// but an error is counted, so that a quiet report can mention it.
func (s *Sink) NameLine(line *object.LogLine, at time.Time) (isNamed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.noteDroppedField(line)
	ref, found := s.engine.NamedInWords(line)
	previous, hasPrevious := s.lastNamed[line.Pod]
	delete(s.lastNamed, line.Pod)
	switch {
	case found && !object.IsBuiltIn(ref.Group()):
		s.lastNamed[strings.Clone(line.Pod)] = namedLine{ref, at}
	case !found && line.Failed && hasPrevious && at.Sub(previous.at).Abs() <= samePass:
		// Many controllers log which object they begin with, and then an error that does not name it again.
		ref, found = previous.about, true
	}
	if found {
		line.NameByWord(ref)
		return true
	}
	if line.Failed {
		s.countStrayError(line, at)
	}
	return false
}

// NameCandidatesLine is NameLine for the log of a program that may have nothing to do with the objects. It counts no error.
func (s *Sink) NameCandidatesLine(line *object.LogLine) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if ref, found := s.engine.NamedInWords(line); found {
		line.NameByWord(ref)
	}
}

func (s *Sink) countStrayError(line *object.LogLine, at time.Time) {
	key := line.Pod + " " + line.Template()
	if s.strayErrors[key] == nil {
		lists.Prune(s.strayErrors, maxStrayErrors, func(a, b string) int {
			return cmp.Or(cmp.Compare(s.strayErrors[a].count, s.strayErrors[b].count), cmp.Compare(a, b))
		})
		s.strayErrors[key] = &strayError{pod: strings.Clone(line.Pod), text: strings.Clone(plain.Join(": ", line.Message, line.Error))}
	}
	s.strayErrors[key].count++
	s.strayErrors[key].last = at
}

// repeatedStrayError returns a skipped check for the commonest stray error that is still recent, or nothing.
func (s *Sink) repeatedStrayError(now time.Time) []report.Gap {
	// The longest back-off of a work queue is under 17 minutes.
	const recent = 20 * time.Minute
	repeated := lists.Filter(slices.Collect(maps.Values(s.strayErrors)), func(e *strayError) bool {
		return e.count >= activity.MinFailures && now.Sub(e.last) <= recent
	})
	if len(repeated) == 0 {
		return nil
	}
	worst := slices.MaxFunc(repeated, func(a, b *strayError) int {
		return cmp.Or(cmp.Compare(a.count, b.count), cmp.Compare(a.pod, b.pod), cmp.Compare(a.text, b.text))
	})
	// A credential is hidden first, because half of one would not be recognised.
	quoted := shape.Excerpt(redact.Hide(&s.redactor, worst.text))
	return []report.Gap{{
		What: plain.Count(worst.count, "error") + " in " + plain.Join(" of ", "the log", worst.pod),
		Why:  fmt.Sprintf("they name no object that was checked, so they are not judged; the first says: %s", quoted),
	}}
}
