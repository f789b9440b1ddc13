package engine

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// excused sums up what each excuse has covered on the subjects and their children, the most writes first.
func excused(world *rules.World) []report.Excused {
	all := []report.Excused{}
	indexOf := map[*excuse.Excuse]int{}
	mostWrites := map[*excuse.Excuse]int{}
	for _, track := range world.Tracks {
		if !track.WasWritten() || !isAskedAbout(world, track) {
			continue
		}
		var used []*excuse.Excuse
		for _, a := range world.Classes.Activities(track) {
			e, writes := a.Excuse, a.Excused()
			if writes == 0 {
				continue
			}
			if _, known := indexOf[e]; !known {
				indexOf[e] = len(all)
				all = append(all, report.Excused{Excuse: e.Name})
			}
			sum := &all[indexOf[e]]
			sum.Writes += writes
			if writes > mostWrites[e] {
				mostWrites[e] = writes
				sum.Busiest, sum.Managers = track.Ref, withName([]string{}, a.Writer)
				sum.CeilingSeconds = e.CeilingFor(world.Classes.Subject(track)).Seconds()
			}
			used = lists.AppendNew(used, e)
		}
		for _, e := range used {
			all[indexOf[e]].Objects++
		}
	}
	slices.SortStableFunc(all, func(a, b report.Excused) int { return cmp.Compare(b.Writes, a.Writes) })
	return all
}
