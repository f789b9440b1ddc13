package sink

import (
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestAGapIsToldOnceWhateverItsCount(t *testing.T) {
	s := New(engine.Options{}, &collect.Progress{})
	for _, step := range []struct {
		gap   report.Gap
		isNew bool
	}{
		{report.Gap{What: "1 version", Why: "late", Topic: "late versions"}, true},
		{report.Gap{What: "2 versions", Why: "late", Topic: "late versions"}, false},
		{report.Gap{What: "pods in team-1", Why: "forbidden"}, true},
		{report.Gap{What: "pods in team-2", Why: "forbidden"}, true},
		{report.Gap{What: "pods in team-2", Why: "forbidden"}, false},
	} {
		s.Gap(step.gap)
		if told := s.TakeNews(false).Unseen; (len(told) == 1) != step.isNew {
			t.Errorf("after %q: got %v", step.gap.What, told)
		}
	}
}
