package rules

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
)

// A client that goes round many objects comes back to each only slowly. For the server, its wasted writes add up all the same.

// maxSpreadPace is the longest time between two writes to one object that counts here. A slower client is taken to resync.
const maxSpreadPace = time.Minute

// spread is one client's writes that change nothing, on all objects of a kind.
type spread struct {
	objects   int
	perSecond float64
}

type spreadKey struct {
	writer      *history.Writer
	group, kind string
}

// isCostly reports whether the writes are as frequent as a hot loop on one object.
func (s spread) isCostly() bool {
	const minObjects = 6
	return s.objects >= minObjects && s.perSecond >= 1/activity.HotPace.Seconds()
}

// spreadOf sums up the writes of the same client and kind as some on one object. The first call counts them for all clients.
func (p *Pass) spreadOf(track *history.Track, writes *shape.JudgedActivity) spread {
	if !p.isSteadyWaste(writes) {
		return spread{}
	}
	if p.spreads == nil {
		p.spreads = map[spreadKey]spread{}
		for _, other := range p.Tracks {
			for _, a := range p.Classes.Activities(other, activity.StoredNothing) {
				if p.isSteadyWaste(a) {
					key := spreadKey{a.Writer, other.Ref.Group(), other.Ref.Kind}
					p.spreads[key] = spread{p.spreads[key].objects + 1, p.spreads[key].perSecond + 1/a.Run.Period.Seconds()}
				}
			}
		}
	}
	return p.spreads[spreadKey{writes.Writer, track.Ref.Group(), track.Ref.Kind}]
}

// isSteadyWaste reports whether writes to one object repeat within maxSpreadPace, and still go on.
func (p *Pass) isSteadyWaste(writes *shape.JudgedActivity) bool {
	run := writes.Run
	repeats := run.Known && run.Period > 0 && run.ProvenLevel() >= activity.Slow
	return repeats && run.Pace() <= maxSpreadPace && p.Now.Sub(run.Last) <= 2*maxSpreadPace
}
