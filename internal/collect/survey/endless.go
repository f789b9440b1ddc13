package survey

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
)

// This file has what a watch needs that may run for days: a clock, and the types that come and go.

const (
	// heartbeat is how often the server is asked for a sign of life. Every few beats, it is asked for its types.
	heartbeat         = 5 * time.Second
	beatsPerDiscovery = 3
)

// endedWatch is a watch that the server has ended for good, as it does when a CRD is deleted.
type endedWatch struct {
	query cluster.Query
	why   purpose
}

// keepWatching advances the report's time, so that a loop is seen to stop even if nothing is written any more. The time does not
// advance while the server does not answer, because changes would then be missed.
// It also restarts the watches that have ended. sweeps means that the survey reads all types, and so must watch new types too.
func (s *liveSurvey) keepWatching(ctx context.Context, sweeps bool) {
	ctx, cancel := context.WithDeadline(ctx, s.start.Add(s.For))
	defer cancel()
	// Wait until all history has been read.
	for s.Progress.Done.Load() < s.Progress.Total.Load() && wait(ctx, tick) {
	}
	known := map[schema.GroupKind]bool{}
	for _, t := range s.types {
		known[t.GroupKind()] = true
	}
	for beat := 1; s.readable.Load(); beat++ {
		if _, err := s.Client.Version(ctx); err == nil {
			s.out.Add(&object.Observation{At: s.Client.Now().Truncate(time.Second)})
		}
		if beat%beatsPerDiscovery == 0 {
			s.rediscover(ctx, known, sweeps)
		}
		if !wait(ctx, heartbeat) {
			return
		}
	}
}

// wait reports whether the time has passed before the context ended.
func wait(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// rediscover starts watches for new types, and for types that have come back. Their look-back delivers what happened in the meantime.
func (s *liveSurvey) rediscover(ctx context.Context, known map[schema.GroupKind]bool, sweeps bool) {
	offered, err := s.Client.Discover(ctx)
	if err != nil {
		return // the next round tries again
	}
	s.endedLock.Lock()
	defer s.endedLock.Unlock()
	s.ended = slices.DeleteFunc(s.ended, func(w endedWatch) bool {
		at := slices.IndexFunc(offered.Types, func(t cluster.Type) bool { return t.Preferred && t.GroupKind() == w.query.Type.GroupKind() })
		if at >= 0 {
			w.query.Type = offered.Types[at]
			s.spawn(ctx, w.query, w.why)
		}
		return at >= 0
	})
	added := lists.Filter(offered.Types, func(t cluster.Type) bool { return !known[t.GroupKind()] })
	for _, t := range added {
		known[t.GroupKind()] = true
	}
	if sweeps {
		s.sweep(ctx, added, s.targets)
	}
}

// noteEnd remembers a watch that has ended, so that rediscover can start it again.
func (s *liveSurvey) noteEnd(ctx context.Context, query cluster.Query, why purpose) {
	if s.Endless && ctx.Err() == nil {
		s.endedLock.Lock()
		defer s.endedLock.Unlock()
		s.ended = append(s.ended, endedWatch{query, why})
	}
}
