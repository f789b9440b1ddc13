package cluster

import (
	"cmp"
	"net/http"
	"sync/atomic"
	"time"
)

// meter counts requests, times their answers, and follows the server's clock, against which all ages are measured.
// skew is how far the server's clock is ahead of ours, and wait is the value of usualWait. Both are in nanoseconds.
type meter struct{ requests, skew, wait atomic.Int64 }

// addWait notes how long a good answer took to begin. An update that is lost in a race does no harm.
func (m *meter) addWait(wait time.Duration) {
	const smoothing = 4
	usual := cmp.Or(m.usualWait(), wait)
	m.wait.Store(int64(usual + (wait-usual)/smoothing))
}

// usualWait is a moving average of the time until a good answer begins.
func (m *meter) usualWait() time.Duration { return time.Duration(m.wait.Load()) }

func (m *meter) setClock(date string) {
	// The Date header has whole seconds and takes time to arrive, so a small difference is ignored.
	const tolerance = 5 * time.Second
	at, err := http.ParseTime(date)
	if err != nil {
		return
	}
	skew := time.Until(at)
	if skew.Abs() < tolerance {
		skew = 0
	}
	m.skew.Store(int64(skew))
}
