package survey

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
)

const (
	// tick is how often a command that watches looks for something to say.
	tick = 100 * time.Millisecond
	// newsTick is how often a watch without end runs the rules. It is longer than tick, because that may go on for days.
	newsTick = time.Second
)

// startStreaming passes results to the command's callback while the watch is still running, until stop is called.
func (w Work) startStreaming(out *sink.Sink) (stop func()) {
	switch {
	case w.OnWrites != nil:
		return w.whileWatching(tick, func() { w.streamWrites(out) })
	case w.OnNews != nil:
		const isLast = false
		return w.whileWatching(newsTick, func() { w.OnNews(out.TakeNews(isLast)) })
	case w.OnFinding != nil:
		return w.whileWatching(tick, out.Announcer(w.OnFinding))
	}
	return func() {}
}

// whileWatching calls tell now and then, from when all history has been read until the returned function is called.
// Before that point, versions could still arrive out of order.
func (w Work) whileWatching(every time.Duration, tell func()) (stop func()) {
	done := make(chan struct{})
	var telling backport.WaitGroup
	telling.Go(func() {
		for wait := tick; ; {
			select {
			case <-done:
				return
			case <-time.After(wait):
			}
			total := w.Progress.Total.Load()
			isLive := w.Client != nil
			if isLive && (total == 0 || w.Progress.Done.Load() < total) {
				continue
			}
			start := time.Now()
			tell()
			// On a large cluster, the rules must not take the time that reading needs.
			wait = max(every, 10*time.Since(start))
		}
	})
	return func() {
		close(done)
		telling.Wait()
	}
}

// streamWrites hands out the writes that have come since the last call.
func (w Work) streamWrites(out *sink.Sink) {
	writes, omitted := out.TakeWrites()
	if len(writes) > 0 {
		w.OnWrites(writes, omitted)
	}
}

// startRecording begins the recording of --record. A credential may become known only after a line that holds it was written. So a live
// run revises the recording now and then until stop is called, in case it is killed before the end.
func (w Work) startRecording(out *sink.Sink) (stop func()) {
	if w.Recorder == nil {
		return func() {}
	}
	out.RecordTo(w.Recorder, w.Notice)
	if w.Client == nil {
		return func() {}
	}
	return w.whileWatching(tick, out.ReviseRecording)
}
