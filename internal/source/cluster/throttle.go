package cluster

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// requestsInFlight is the limit while the server refuses nothing.
	requestsInFlight = 16
	// growAfter is how long a lowered limit holds before it doubles. Each try at more can cost a
	// Retry-After, which the server lengthens for the whole priority level while refusals go on.
	growAfter = 3 * time.Second
)

// throttle bounds the requests in flight, and lowers the bound when API Priority and Fairness has fewer seats for us.
//
// A watch takes a seat only while it starts. So it counts until its answer begins, and waits or
// makes others wait only while the limit is lowered: a sweep has to watch all types at once.
type throttle struct {
	mutex    sync.Mutex
	limit    int
	inFlight int
	// starting is how many of those in flight are watches.
	starting int
	// changed is when the limit was last set; served, when the server last began an answer.
	changed, served time.Time
	// watches and others are the queues. Each waiting request has a channel, on which admit sends the number of requests in flight.
	// Watches go first, since the resourceVersion that they start from goes stale.
	watches, others []chan int
}

// enter waits until the request may be sent. After that, the caller must call leave. concurrent is the number of requests in
// flight, including this one.
func (t *throttle) enter(ctx context.Context, watch bool) (concurrent int, err error) {
	queue := &t.others
	if watch {
		queue = &t.watches
	}
	turn := make(chan int, 1)
	t.update(func() { *queue = append(*queue, turn) })
	select {
	case concurrent = <-turn:
		return concurrent, nil
	case <-ctx.Done():
	}
	t.update(func() {
		*queue = slices.DeleteFunc(*queue, func(waiting chan int) bool { return waiting == turn })
		if admittedMeanwhile := len(turn) > 0; admittedMeanwhile {
			t.release(watch)
		}
	})
	return 0, ctx.Err()
}

func (t *throttle) leave(watch bool) {
	t.update(func() { t.release(watch) })
}

func (t *throttle) release(watch bool) {
	t.inFlight--
	if watch {
		t.starting--
	}
}

// shrink lowers the limit after too many concurrent requests. Half of their number leaves room for the seats that the server
// frees only after it has answered.
func (t *throttle) shrink(concurrent int, now time.Time) {
	t.update(func() {
		t.limit = max(1, min(t.limit, concurrent/2))
		t.changed = now
	})
}

// succeed notes that the server has begun an answer. It doubles a lowered limit that has held for growAfter.
func (t *throttle) succeed(now time.Time) {
	t.update(func() {
		t.served = now
		if now.Sub(t.changed) >= growAfter {
			t.limit = min(2*t.limit, requestsInFlight)
			t.changed = now
		}
	})
}

func (t *throttle) servedSince(since time.Time) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.served.After(since)
}

// update makes a change, and admits whoever then has room.
//
// While the limit is at its highest, watches start at once and do not count against it.
func (t *throttle) update(change func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change()
	unhindered := t.limit == requestsInFlight
	for len(t.watches) > 0 && (unhindered || t.inFlight < t.limit) {
		t.starting++
		t.admit(&t.watches)
	}
	room := t.limit
	if unhindered {
		room += t.starting
	}
	for len(t.others) > 0 && t.inFlight < room {
		t.admit(&t.others)
	}
}

func (t *throttle) admit(queue *[]chan int) {
	t.inFlight++
	(*queue)[0] <- t.inFlight
	*queue = (*queue)[1:]
}
