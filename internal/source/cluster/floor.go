package cluster

import (
	"regexp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// serverTries is how often one resourceVersion is asked for. Behind a load balancer, each API server has its own watch cache,
// so one may serve what another has refused.
const serverTries = 4

// cacheFloor tracks the floor of the watch cache: the oldest resourceVersion that it still has. The server names it in each 410.
type cacheFloor struct {
	// named has the floors named so far, the latest last.
	named []uint64
	// refusals counts the 410s for the present starting point.
	refusals int
	// margin is how far ahead of the floor a watch starts. It is 0 until the floor has shown that it moves.
	margin uint64
}

// next notes a 410 for a watch from cursor, and returns where to start the next one. oldest is the floor that the 410 names. now is
// the resourceVersion of the list, and the result is never beyond it.
//
// The first watch starts at resourceVersion 1, only to learn the floor. The next one starts exactly there. If that is refused, either
// the floor has moved or another server has answered. Asking again shows which: a server that has the version accepts, and a server
// that started later repeats its own floor, while on a busy type each answer names a new floor. Only in that last case does the watch
// start ahead of the floor, by twice the last move. That margin doubles on each miss.
func (c *cacheFloor) next(cursor, oldest, now uint64) uint64 {
	earlier := c.named
	c.named = append(c.named, oldest)
	if isProbe := cursor == 1; !isProbe {
		c.refusals++
		if c.margin == 0 && c.refusals < serverTries {
			return cursor
		}
		c.refusals = 0
		standsStill := slices.Contains(earlier, oldest) && oldest > cursor
		if !standsStill && len(earlier) > 0 {
			previous := earlier[len(earlier)-1]
			c.margin = max(2*c.margin, 2*(oldest-min(previous, oldest)), 1)
		}
	}
	if oldest >= now {
		return now
	}
	// The distance between two servers' floors can look like a move, so never skip more than half of the history.
	start := oldest + min(c.margin, (now-oldest)/2)
	return max(start, cursor+1)
}

// accept notes that a watch was served.
func (c *cacheFloor) accept() { c.refusals = 0 }

// outruns reports whether the floor is moving and has reached now, so that no history is left to read.
func (c *cacheFloor) outruns(now uint64) bool {
	return c.margin > 0 && c.named[len(c.named)-1] >= now
}

// tooOld matches the message of a 410. The API does not promise that text.
var tooOld = regexp.MustCompile(`too old resource version: \d+ \((\d+)\)`)

// oldestResourceVersion reads from a 410 where a watch could start.
func oldestResourceVersion(err error) (oldest uint64, found bool) {
	if !isExpired(err) {
		return 0, false
	}
	match := tooOld.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, false
	}
	return object.ParseResourceVersion(match[1]), true
}
