package sink

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/notices"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// News is what a run that watches has found since it last looked.
type News struct {
	Notices []report.Notice
	// Unseen has the gaps and the skipped checks that are new.
	Unseen []report.Gap
}

// newsState is what has been told so far.
type newsState struct {
	// tracker follows the incidents from one report to the next, and makes the notices.
	tracker notices.Tracker
	// unseen has the gaps and the skipped checks that have been told, by keyOf.
	unseen map[report.Gap]bool
	// unreadLogs says why the logs of the latest round could not be read.
	unreadLogs []report.Gap
}

// NoteLogs takes the programs whose logs the latest round has read, those whose logs it could not read, and the reasons.
func (s *Sink) NoteLogs(read, unread []report.Program, why []report.Gap) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.engine.NoteLogsRead(read)
	s.told.tracker.Unread, s.told.unreadLogs = unread, why
}

// TakeNews runs the rules, and returns what is new since the last call.
// A loop that may only be a start-up is held back, unless isLast says that no call will follow.
func (s *Sink) TakeNews(isLast bool) News {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	soFar := s.engine.Report()
	news := News{Notices: s.told.tracker.Update(soFar, isLast)}
	unseen := slices.Concat(soFar.Coverage.Gaps, soFar.Coverage.Unchecked)
	for _, gap := range s.told.unreadLogs {
		unseen = lists.AppendNew(unseen, gap)
	}
	news.Unseen = lists.Filter(unseen, func(gap report.Gap) bool { return !s.told.unseen[keyOf(gap)] })
	if s.told.unseen == nil || len(s.told.unseen) > maxToldGaps {
		s.told.unseen = map[report.Gap]bool{}
	}
	for _, gap := range unseen {
		s.told.unseen[keyOf(gap)] = true
	}
	return redact.Hide(&s.redactor, news)
}

// maxToldGaps bounds the memory of a long watch. Beyond it, newsState.unseen starts afresh with the present gaps.
const maxToldGaps = 50_000

// keyOf returns what identifies a gap. A gap whose text changes, such as one with a count, has a Topic, so that it is told only once.
func keyOf(gap report.Gap) report.Gap {
	if gap.Topic != "" {
		return report.Gap{Topic: gap.Topic}
	}
	return gap
}
