package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

const (
	// quietStart keeps a quick run from flickering.
	quietStart = 400 * time.Millisecond
	redraw     = 100 * time.Millisecond
)

// meter shows progress on standard error, if that is a terminal.
type meter struct {
	streams Streams
	mutex   sync.Mutex
	bar     *progressbar.ProgressBar
	done    chan struct{}
	drawing backport.WaitGroup
}

// startMeter draws the progress until stop is called. unit is what Done and Total count: "object" or "type".
func startMeter(streams Streams, progress *collect.Progress, unit string) *meter {
	m := &meter{streams: streams, done: make(chan struct{})}
	if terminalWidth(streams.Err) == 0 || os.Getenv("TERM") == "dumb" {
		return m
	}
	start := time.Now()
	m.drawing.Go(func() {
		for delay := quietStart; ; delay = redraw {
			select {
			case <-m.done:
				return
			case <-time.After(delay):
				m.draw(describe(progress, unit, start, time.Now()))
			}
		}
	})
	return m
}

func (m *meter) draw(description string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.bar == nil {
		const unknownTotal, dotsSpinner = -1, 14
		m.bar = progressbar.NewOptions(unknownTotal, progressbar.OptionSetWriter(m.streams.Err), progressbar.OptionSpinnerType(dotsSpinner),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	m.bar.Describe(description)
}

func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear() // progress is a courtesy
	}
}

func (m *meter) notice(line string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.clear()
	m.streams.say(line)
}

func (m *meter) stop() {
	close(m.done)
	m.drawing.Wait()
	m.clear()
}

// describe returns the meter's line. The time left is known for a watch. It is estimated only for objects, since types differ too much in
// size.
func describe(progress *collect.Progress, unit string, start, now time.Time) string {
	done, total, versions := progress.Done.Load(), progress.Total.Load(), progress.Versions.Load()
	var parts []string
	if done < total {
		parts = append(parts, fmt.Sprintf("%d of %s", done, plain.Count(total, unit)))
	}
	if versions > 0 && unit == "type" {
		parts = append(parts, plain.Count(versions, "version")+" seen")
	}
	if until := progress.Until.Load(); until > 0 {
		parts = append(parts, plain.Duration(time.UnixMilli(until).Sub(now).Round(time.Second))+" left, Ctrl-C reports now")
	} else if done > 0 && done < total && unit == "object" {
		left := now.Sub(start) * time.Duration(total-done) / time.Duration(done)
		parts = append(parts, "about "+plain.Duration(left.Round(time.Second))+" left")
	}
	if len(parts) == 0 {
		return "reading"
	}
	return strings.Join(parts, ", ")
}
