package activity

import "time"

// Level says how much a run looks like a loop. It goes by the count and the pace alone.
//
// A run is a stretch of repeated occurrences, such as writes. Those within one second are taken to be one pass of a controller, and
// the pace is the time from one pass to the next. A run that stops and starts again has several bursts.
type Level int

const (
	// Few is too few to tell.
	Few Level = iota
	// Slow repeats, but with more than FastPace between two passes.
	Slow
	// Fast repeats every FastPace or faster.
	Fast
	// Hot repeats about once a second or faster.
	Hot
)

// These thresholds decide whether activity counts as a loop.
const (
	// HotPace allows for a loop that requeues after a second, and takes some time for each pass.
	HotPace = 1250 * time.Millisecond
	// FastPace is faster than any sensible poll, so the writer is likely waking itself.
	FastPace = 15 * time.Second
	// MinRepeats is how many passes a fast run needs: more than a few ordinary edits in a row.
	// MinHot is how many occurrences a hot run needs: more than a start-up takes.
	MinRepeats = 10
	MinHot     = 30
	// A retry loop needs MinFailures over at least MinFailing. A controller's first retries come within a second, and most
	// errors are gone by then.
	MinFailures = 6
	MinFailing  = 10 * time.Second
	// SlowestFailure is the longest period at which failures are still retries.
	SlowestFailure = 4 * time.Hour

	// minTimerRepeats is the smallest number of repeats that can show a timer.
	minTimerRepeats = 4
	// minHotPasses is how many passes a hot run needs. A run with floodCount occurrences needs only two.
	minHotPasses = 5
	floodCount   = 100
)

// Level rates activity that could also be ordinary work, so it goes by passes and not by single writes.
func (r Run) Level() Level {
	// Repeats is the number of passes, and Count the number of single occurrences.
	isLasting := r.Repeats >= minHotPasses || (r.Count >= floodCount && r.Repeats > 1)
	// Many short bursts come from a timer, and not from a loop. So the average burst must have MinRepeats occurrences.
	isBusy := r.Count >= MinRepeats*r.Bursts
	switch {
	// Without times the pace is unknown, so a high count is taken to be Fast, and never Hot.
	case !r.Known && r.Count >= MinHot:
		return Fast
	case r.Count >= MinHot && isLasting && isBusy && r.Pace() <= HotPace:
		return Hot
	case r.Repeats >= MinRepeats && isBusy && r.Pace() <= FastPace:
		return Fast
	case r.Repeats >= minTimerRepeats:
		return Slow
	}
	return Few
}

// ProvenLevel is Level for activity that is known to be of no use, such as writes that change nothing. It takes less to be Fast: each
// occurrence counts, even if several come in one pass.
func (r Run) ProvenLevel() Level {
	if r.Count >= MinRepeats*max(1, r.Bursts) && (!r.Known || r.Pace() <= FastPace) {
		return max(Fast, r.Level())
	}
	return r.Level()
}

// KeepsFailing reports whether a run of failures is a retry loop. Such a loop may be slow, because the pauses between retries grow.
func (r Run) KeepsFailing() bool {
	isLasting := r.Count >= MinFailures && r.Span() >= MinFailing
	return (isLasting || r.Count >= MinRepeats) && r.Period <= SlowestFailure
}

// Exceeds reports whether a run is faster than a ceiling, and has been so for long enough to be sure.
func (r Run) Exceeds(ceiling time.Duration) bool {
	return r.Known && r.Count >= MinHot && r.Level() >= Fast && r.Pace() < ceiling
}
