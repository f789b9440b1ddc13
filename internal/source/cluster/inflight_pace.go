package cluster

import (
	"context"
	"math/rand/v2"
	"time"
)

// This file sets how often the Sampler reads the page /debug/api_priority_and_fairness/dump_requests, which lists the requests in flight.

// While the server writes that page, it holds a lock that every new request needs. These bound that time.
const (
	// bufferedPage is the size up to which a page fits in the server's buffer, so that the lock is free before anything is sent.
	bufferedPage = 4 << 10
	// The interval between readings is at least restFactor times as long as a reading may have held the lock.
	restFactor = 25
	// maxTransfer is how long a page may take to arrive once it has begun. Hanging up then frees the lock.
	maxTransfer = 100 * time.Millisecond
	// roundTripTries is how many requests time the link. The fastest counts.
	roundTripTries = 3
)

// reading is one look at the list of requests.
type reading struct {
	serving map[InFlight]bool
	took    time.Duration
	// isBuffered means that the whole page came, and was at most bufferedPage long.
	isBuffered bool
}

// lockTime is the longest that a reading can have held the lock while it waited for the network: its whole time, minus one round trip.
func (r reading) lockTime(roundTrip time.Duration) time.Duration {
	if r.isBuffered {
		return 0
	}
	return max(0, r.took-roundTrip)
}

// intervalAfter is the time from the start of a reading to the start of the next.
func (s *Sampler) intervalAfter(r reading) time.Duration {
	interval := max(s.pause, restFactor*r.lockTime(s.roundTrip))
	// At a fixed interval, every reading could fall between the writes of a regular loop.
	return interval + rand.N(interval/10)
}

// roundTrip returns the time for a request that costs the server next to nothing, or 0 if none was answered.
func (c *Client) roundTrip(ctx context.Context) (fastest time.Duration) {
	for range roundTripTries {
		sent := time.Now()
		body, err := c.open(ctx, request{path: "/version"})
		if err != nil {
			break
		}
		if took := time.Since(sent); fastest == 0 || took < fastest {
			fastest = took
		}
		_ = body.Close() // only the time matters
	}
	return fastest
}
