package engine

import (
	"maps"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// maxCauses bounds the gaps about one thing, as the message of a failure that repeats can differ each time.
	maxCauses = 8
	maxGaps   = 20_000
)

// gapSet keeps each gap once, and only counts those beyond its bound. The zero value is ready.
type gapSet struct {
	kept map[report.Gap]bool
	// causes counts the different Whys of each gap. Its key is the gap with an empty Why.
	causes  map[report.Gap]int
	dropped int
}

func (s *gapSet) add(gap report.Gap) {
	if s.kept == nil {
		s.kept = map[report.Gap]bool{}
		s.causes = map[report.Gap]int{}
	}
	about := gap
	about.Why = ""
	switch {
	case s.kept[gap], s.causes[about] >= maxCauses:
		// The gap is known, or enough like it are. It does not count as dropped.
	case len(s.kept) >= maxGaps:
		s.dropped++
	default:
		s.kept[gap] = true
		s.causes[about]++
	}
}

func (s *gapSet) sorted() []report.Gap {
	gaps := slices.SortedFunc(maps.Keys(s.kept), byCause)
	if s.dropped > 0 {
		gaps = append(gaps, report.Gap{What: plain.Count(s.dropped, "more thing"), Why: "too many to list", Topic: "dropped gaps"})
	}
	return gaps
}
