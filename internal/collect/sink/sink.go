// Package sink is the one place that all observations pass through. Secrets lose their values here, before the recording and
// the rules see them.
// All that it hands out has passed redact.Hide.
package sink

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/record"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Sink feeds one engine. It is safe for concurrent use.
type Sink struct {
	mutex    sync.Mutex
	redactor redact.Redactor
	// releases has the values to hide in the objects of each Helm release.
	releases map[*desired.Release]*redact.Release
	// upgrades sums up Helm's records of revisions.
	upgrades desired.Upgrades
	// recording may be nil.
	recording *record.Recording
	engine    *engine.Engine
	progress  *collect.Progress
	failures  []error
	// ifQuiet has the skipped checks that are reported only if no problem is found.
	ifQuiet []report.Gap
	// strayErrors has the logged errors that name no object, by pod and template.
	strayErrors map[string]*strayError
	// droppedFields has what the logs say that the server does not store.
	droppedFields map[droppedField]bool
	// lastNamed has the latest line that NameLine has got from each pod, if an object was found in it.
	lastNamed map[string]namedLine
	// told is what a run with --watch has printed so far.
	told newsState
	// cutoff is nil without --until.
	cutoff *cutoff
	closed bool

	// watching means that the run has begun to follow live changes, and lostAWatch that a gap has occurred since.
	watching, lostAWatch atomic.Bool
}

// New returns a sink with an engine of its own.
func New(analysis engine.Options, progress *collect.Progress) *Sink {
	s := &Sink{engine: engine.New(analysis), progress: progress, releases: map[*desired.Release]*redact.Release{}}
	s.strayErrors, s.lastNamed = map[string]*strayError{}, map[string]namedLine{}
	s.droppedFields = map[droppedField]bool{}
	// The report repeats these paths and flags in its commands. They must stay readable even if a Secret has the same value.
	s.redactor.Spare(append(filepath.SplitList(analysis.Kubectl.Kubeconfigs), analysis.Kubectl.Flags...)...)
	s.redactor.Spare(analysis.From...)
	return s
}

// Add takes one observation.
func (s *Sink) Add(seen *object.Observation) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return
	}
	if seen.Object != nil {
		s.progress.Versions.Add(1)
	}
	if seen.Gap != nil && s.watching.Load() {
		s.lostAWatch.Store(true)
	}
	// A Helm record is a Secret, so it must be summed up before the redactor removes its content.
	if seen.Object != nil && seen.Upgrade == nil {
		seen.Upgrade = s.upgrades.Of(seen.Object)
	}
	s.redactor.Observation(seen)
	if s.cutoff != nil {
		seen = s.cutoff.apply(seen)
	}
	// Reads are recorded at the end, as sums.
	if s.recording != nil && seen.Request == nil && seen.Reads == nil {
		s.recording.Add(seen)
	}
	s.engine.Observe(seen)
}

// AddRelated takes context, which is reported only where it bears on what the user asked about.
func (s *Sink) AddRelated(seen *object.Observation) {
	seen.Related = true
	s.Add(seen)
}

// AddFindings takes findings that were made outside the engine.
func (s *Sink) AddFindings(findings []*rules.Finding) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.engine.Add(findings)
}

// AddCompared notes that an object was compared with its manifest. The engine does not receive every such object.
func (s *Sink) AddCompared(ref report.ObjectRef) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.engine.AddCompared(ref)
}

// Gap reports things that should have been checked, but could not be read.
func (s *Sink) Gap(gaps ...report.Gap) {
	for _, gap := range gaps {
		s.Add(&object.Observation{Gap: &gap})
	}
}

// Unchecked reports an optional check that could not be made.
func (s *Sink) Unchecked(check report.Gap) { s.Add(&object.Observation{Unchecked: &check}) }

// UncheckedIfQuiet is like Unchecked, but the report shows the check only if it has no warning or error. It is for a limit that
// matters only to a reader who is told that nothing was found.
func (s *Sink) UncheckedIfQuiet(check report.Gap) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ifQuiet = append(s.ifQuiet, check)
}

// GapAndFail reports a gap in something that the user named, which also makes the run fail.
func (s *Sink) GapAndFail(gap report.Gap) { s.GapAndFailIf(true, gap) }

// GapAndFailIf reports a gap, which is a failure too if the user has asked for that very thing.
func (s *Sink) GapAndFailIf(asked bool, gap report.Gap) {
	s.Gap(gap)
	if asked {
		s.Fail(fmt.Errorf("%s: %s", gap.What, gap.Why))
	}
}

// Fail adds a failure to the result, unless it repeats the previous one.
func (s *Sink) Fail(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	isKnown := slices.ContainsFunc(lists.Tail(s.failures, 1), func(last error) bool { return last.Error() == err.Error() })
	if !isKnown {
		s.failures = append(s.failures, err)
	}
}

// AddProblems reports the files that could not be read.
func (s *Sink) AddProblems(problems []files.Problem) {
	for _, problem := range problems {
		gap := report.Gap{What: problem.Place(), Why: problem.Cause.Error()}
		if problem.Harmless {
			s.Unchecked(gap)
		} else {
			s.GapAndFailIf(problem.Fatal, gap)
		}
	}
}

// Result ends the run. Observations that come later are dropped.
func (s *Sink) Result() collect.Result {
	s.Gap(s.gapsOfCutoff()...)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	result := redact.Hide(&s.redactor, collect.Result{Report: s.engine.Report(), Failures: s.failures})
	if coverage := &result.Report.Coverage; !result.Report.Has(report.Warning) {
		coverage.Unchecked = append(coverage.Unchecked, redact.Hide(&s.redactor, s.ifQuiet)...)
		coverage.Unchecked = append(coverage.Unchecked, s.repeatedStrayError(coverage.Until)...)
	}
	result.Report.Coverage.Unchecked = append(result.Report.Coverage.Unchecked, redact.Hide(&s.redactor, s.droppedFieldNotices())...)
	if stream := result.Report.FieldStream; stream != nil {
		result.Report.FieldStream = s.locked(stream)
	}
	if s.cutoff != nil {
		result.Report.Coverage.CutAt = s.cutoff.at
	}
	// The headline quotes a finding, so it is made again from the redacted findings.
	verdict.Set(&result.Report)
	if s.recording != nil {
		s.recording.AddReads(s.engine.ReadSums())
		s.recording.Finish(result.Report, s.engine.Grounds())
	}
	return result
}

// locked guards a stream, which uses the engine and the redactor. After an interruption, readers may still be calling the sink.
func (s *Sink) locked(stream report.FieldStream) report.FieldStream {
	return func(yield func([]report.Field) bool) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		stream(yield)
	}
}

// Abandon ends a run that has no report, and returns its error as it may be shown.
func (s *Sink) Abandon(err error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	return redact.Hide(&s.redactor, err)
}

// Learn takes an object that was read but may not be judged, or nil. If it is a Secret, its values must still be hidden in the
// objects that are judged.
func (s *Sink) Learn(o *object.Object) {
	if !redact.Conceals(o) {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.redactor.Learn(o)
}

// StartAt fixes the "now" that --since counts back from.
func (s *Sink) StartAt(now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.engine.StartAt(now)
}

// FailIfMixed fails the run if the files cannot all come from one cluster. The engine itself adds the gap to the report.
func (s *Sink) FailIfMixed() {
	s.mutex.Lock()
	gap, mixed := s.engine.Contradiction()
	s.mutex.Unlock()
	if mixed {
		s.Fail(fmt.Errorf("%s: %s", gap.What, gap.Why))
	}
}

// StartWatching says that from now on, a gap means that changes were missed.
func (s *Sink) StartWatching() { s.watching.Store(true) }

// HasLostAWatch reports whether a gap occurred while watching. If so, a lack of changes proves nothing.
func (s *Sink) HasLostAWatch() bool { return s.lostAWatch.Load() }
