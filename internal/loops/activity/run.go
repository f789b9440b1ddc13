package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

const (
	// A pause ends a burst if it is at least minBreak, and breakFactor times the usual one.
	// It must also be backOffFactor times the pause before it, since a client that backs off doubles its pauses.
	minBreak      = 30 * time.Second
	breakFactor   = 20
	backOffFactor = 4
	// maxBreak is the longest pause between two bursts of one loop.
	maxBreak = time.Hour
	// minBurst is more than one edit and a controller's answer to it.
	minBurst = 5
)

// CountedPause is the least pause to allow a loop that is known only by a count: recorders hold Events back,
// and an average hides bursts.
const CountedPause = 3 * time.Minute

// Run is the latest period of continuous activity in a Tally. It leaves out old edits before that period, and a single edit after it.
type Run struct {
	First, Last time.Time
	// Count is the exact number of occurrences. Repeats counts those within one pass of a controller (onePass) as one.
	Count, Repeats int
	// Bursts is 1, unless it stops and starts again.
	Bursts int
	// Period is the time from one occurrence to the next, while it runs.
	Period time.Duration
	// Pause is the longest time without an occurrence.
	Pause time.Duration
	// DatedPause replaces Pause if the run begins with writes that have no time, which make Pause look too long. It is the longest pause
	// among the writes that have a time, or the average pause if those are too few. For other runs it is 0.
	DatedPause time.Duration
	// Untimed means that Kubernetes recorded no time for the latest writes. They may have come long after Last.
	Untimed bool
	// Known is false where the data has no times. Repetition then has to decide alone.
	Known bool
	// busy is the span without the pauses between bursts.
	busy time.Duration
}

// Spread returns the run of occurrences that are known only by their count, and by the first and the last time.
func Spread(first, last time.Time, count int) Run {
	var tally Tally
	tally.AddSpread(first, last, max(2, count))
	run := tally.Run()
	run.Count = count
	run.Pause = max(run.Period, CountedPause)
	return run
}

// Span is the time from its first occurrence to its last.
func (r Run) Span() time.Duration { return r.Last.Sub(r.First) }

// PaceUntil spreads the occurrences evenly from the first one until now. For writes that left no time, that is the slowest pace
// that they can have had.
func (r Run) PaceUntil(now time.Time) time.Duration {
	return now.Sub(r.First) / time.Duration(max(1, r.Count))
}

// Pace is the time from one pass to the next. Where the passes follow each other without a pause, it is the Period.
func (r Run) Pace() time.Duration {
	betweenPasses := r.busy / time.Duration(max(1, r.Repeats-r.Bursts))
	// In a steady stream, each repeat starts right after the one before it. There are then no separate passes to measure.
	if betweenPasses < 2*onePass {
		return r.Period
	}
	return betweenPasses
}

// Run returns the latest run, or the zero value for an empty Tally.
//
// It splits the buckets at long pauses. A part with at least minBurst occurrences is a burst, and consecutive bursts of a
// similar pace form one run: a loop that stops and starts again. If there is no burst, or if steady activity continues after
// the last one, the run is that remaining activity.
func (t *Tally) Run() Run {
	if len(t.buckets) == 0 {
		return Run{}
	}
	usual := usualPause(t.buckets)
	parts := splitAtBreaks(t.buckets, usual)
	var bursts [][]bucket
	// after is the index of the first part after the last burst.
	after := 0
	for i, part := range parts {
		if countOf(part) < minBurst {
			continue
		}
		if len(bursts) > 0 && !areAlike(lists.Last(bursts), part) {
			bursts = nil
		}
		bursts, after = append(bursts, part), i+1
	}
	rest := withoutOldEdits(slices.Concat(parts[after:]...), usual)
	if bursts == nil {
		return runOf(rest)
	}
	run := runOf(bursts...)
	// Activity that continues after the last burst, with enough repeats to show a timer, is a separate run. That does not hold while the
	// next burst may still come.
	if len(rest) >= minTimerRepeats {
		mayComeAgain := run.Bursts > 1 && between(run.Last.UnixMicro(), lists.Last(rest).last) < 2*run.Pause
		if !mayComeAgain {
			return runOf(rest)
		}
	}
	return run
}

// usualPause is the median time between two repeats.
func usualPause(buckets []bucket) time.Duration {
	// A joined bucket has several pauses of about one length, which count that many times.
	type pauses struct {
		length time.Duration
		times  int32
	}
	var all []pauses
	var total int32
	for i, b := range buckets {
		if i > 0 {
			all = append(all, pauses{between(buckets[i-1].last, b.first), 1})
			total++
		}
		if b.repeats > 1 {
			all = append(all, pauses{b.span() / time.Duration(b.repeats-1), b.repeats - 1})
			total += b.repeats - 1
		}
	}
	slices.SortFunc(all, func(a, b pauses) int { return cmp.Compare(a.length, b.length) })
	var passed int32
	for _, each := range all {
		if passed += each.times; 2*passed >= total {
			return max(onePass, each.length)
		}
	}
	return onePass
}

// splitAtBreaks splits the buckets at each pause that ends a burst. See minBreak for what such a pause is.
func splitAtBreaks(buckets []bucket, usual time.Duration) (parts [][]bucket) {
	start := 0
	var previous time.Duration
	for i := 1; i < len(buckets); i++ {
		pause := between(buckets[i-1].last, buckets[i].first)
		if pause >= minBreak && pause/breakFactor >= usual && pause/backOffFactor >= previous {
			parts = append(parts, buckets[start:i])
			start = i
			pause = 0
		}
		previous = pause
	}
	return append(parts, buckets[start:])
}

// areAlike reports whether two bursts can be of one loop: they are at most maxBreak apart, and have a similar period.
func areAlike(earlier, later []bucket) bool {
	const factor = 5
	a, b := max(onePass, runOf(earlier).Period), max(onePass, runOf(later).Period)
	return between(lists.Last(earlier).last, later[0].first) <= maxBreak && max(a, b)/factor <= min(a, b)
}

// withoutOldEdits drops the buckets before a pause that is longer than maxBreak, and far longer than the usual pause. At least
// minTimerRepeats buckets must follow the pause, so that a single late edit does not hide the run before it.
func withoutOldEdits(buckets []bucket, usual time.Duration) []bucket {
	for i := len(buckets) - minTimerRepeats; i > 0; i-- {
		if pause := between(buckets[i-1].last, buckets[i].first); pause > maxBreak && pause/breakFactor > usual {
			return buckets[i:]
		}
	}
	return buckets
}

func countOf(buckets []bucket) int { return (&Tally{buckets}).Count() }

func runOf(bursts ...[]bucket) Run {
	run := Run{First: time.UnixMicro(bursts[0][0].first).UTC(), Bursts: len(bursts)}
	last := bursts[0][0].first
	for _, burst := range bursts {
		for _, b := range burst {
			run.Count += int(b.count)
			run.Repeats += int(b.repeats)
			run.Pause = max(run.Pause, b.pause, between(last, b.first))
			last = max(last, b.last)
		}
		run.busy += between(burst[0].first, last)
	}
	run.Last = time.UnixMicro(last).UTC()
	run.Period = run.busy / time.Duration(max(1, run.Count-run.Bursts))
	run.Known = !run.Last.IsZero()
	return run
}

// IsClearlyMore reports whether one count exceeds another by a third. Two things that happen in the same passes differ by less.
func IsClearlyMore(count, than int) bool { return 3*count >= 4*than }
