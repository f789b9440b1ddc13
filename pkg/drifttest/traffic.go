package drifttest

import (
	"net/http"
	"slices"
	"sync"
)

// tally is what a run has seen.
type tally struct {
	// notFound counts the requests that were answered with 404. If all were, the test probably reconciles the wrong object.
	requests, notFound int
	writes             []*exchange
	// readError is why the probe could not read an object that was written.
	readError error
}

// traffic gathers a run's requests, which a reconciler may make from several goroutines.
type traffic struct {
	mutex sync.Mutex
	seen  tally
	// taken counts the writes that belong to earlier passes.
	taken int
}

func (t *traffic) addRequest(code int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.seen.requests++
	if code == http.StatusNotFound {
		t.seen.notFound++
	}
}

func (t *traffic) addWrite(e *exchange) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.seen.writes = append(t.seen.writes, e)
	if e.unreadable != nil && !e.isRefused() {
		t.seen.readError = e.unreadable
	}
}

// takeWrites returns the writes that have come since its last call.
func (t *traffic) takeWrites() []*exchange {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	latest := slices.Clone(t.seen.writes[t.taken:])
	t.taken = len(t.seen.writes)
	return latest
}

func (t *traffic) total() tally {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.seen
}
