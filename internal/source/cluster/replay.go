package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// lookBackDeadline ends the replay of a type that is written faster than it can be read.
	// Only reading counts, not the wait for a turn, a retry or a login.
	lookBackDeadline = 30 * time.Second
	// replayTimeout is for a watch that should deliver changes. confirmTimeout is for the last watch, which only confirms that
	// none are left. It is the shortest timeout that the server accepts.
	replayTimeout  = 3 * time.Second
	confirmTimeout = time.Second
	// maxStalls is how many watches may fail or bring nothing while changes are still due.
	maxStalls = 3
)

// replay reads from the oldest resourceVersion that the server has. newest is that of the newest
// listed object, and now that of the list, which counts writes to all types.
//
// The end of a stream proves nothing, because the server silently cuts off slow readers. The replay is complete once it reaches
// now, or once it has reached newest and one more watch delivers nothing. The result is the zero Past if history could be read, even if
// only in part.
func (f *Feed) replay(ctx context.Context, newest, now uint64) Past {
	if now == 0 {
		return Past{NoReplay: "the API of this type gives no resourceVersions", CannotWatch: true}
	}
	timeLeft := lookBackDeadline
	// A watch from resourceVersion 1 gets a 410 that names the floor, which is the oldest resourceVersion that the server has.
	f.cursor = max(f.cursor, 1)
	var floor cacheFloor
	// begun is set once a change has arrived since the last jump to the floor.
	begun := false
	stalls := 0
	for f.cursor < now {
		delivered, err := f.watchUpTo(ctx, newest, now, timeLeft)
		timeLeft -= f.openFor()
		if delivered > 0 {
			begun = true
			floor.accept()
		}
		oldest, namesOldest := oldestResourceVersion(err)
		switch {
		case namesOldest:
			// Start again at the floor, or ahead of it if it keeps moving. If changes have arrived before, that jump leaves a hole.
			start := floor.next(f.cursor, oldest, now)
			if begun && start > f.cursor {
				f.lose("part of the history was gone before it could be read")
				begun = false
			}
			f.cursor = start
			if f.cursor >= now && floor.outruns(now) {
				return Past{NoReplay: "this type changes faster than its history can be read"}
			}
		// This 410 does not say where a watch could start.
		case isExpired(err) && !begun:
			return Past{NoReplay: "the server does not replay past changes to this type"}
		case apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err):
			return Past{NoReplay: "forbidden: needs watch", CannotWatch: true}
		// This was the watch that confirms that no change is left.
		case err == nil && delivered == 0 && f.cursor >= newest:
			return Past{}
		case ctx.Err() != nil, timeLeft <= 0 && f.cursor < now:
			return f.giveUp(ctx, err, begun)
		case delivered == 0:
			stalls++
			if stalls >= maxStalls || hasHung(err) {
				return f.giveUp(ctx, err, begun)
			}
			if !sleep(ctx, max(firstBackoff, retryAfter(err))) {
				return f.giveUp(ctx, err, begun)
			}
		}
	}
	return Past{}
}

// watchUpTo reads one stream: up to newest while changes are due, and after that up to now.
func (f *Feed) watchUpTo(ctx context.Context, newest, now uint64, timeLeft time.Duration) (delivered int, err error) {
	timeout, goal := confirmTimeout, now
	if f.cursor < newest {
		timeout, goal = replayTimeout, newest
	}
	return f.watch(ctx, timeout, func() bool { return f.cursor >= goal || f.openFor() >= timeLeft })
}

// giveUp ends a replay that is not complete. If some changes have arrived, it reports the rest as lost. Otherwise there is no history.
func (f *Feed) giveUp(ctx context.Context, err error, begun bool) Past {
	why := "the newest changes did not arrive in time"
	switch {
	case ctx.Err() != nil:
		why = "interrupted"
	case err != nil:
		why = f.client.Why(err)
	}
	if !begun {
		return Past{NoReplay: why}
	}
	f.lose("the history is partial: " + why)
	return Past{}
}
