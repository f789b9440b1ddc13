package activity

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"
)

var start = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)

// every returns count times, the first at an offset from start.
func every(period time.Duration, count int, offset time.Duration) (times []time.Duration) {
	for i := range count {
		times = append(times, offset+time.Duration(i)*period)
	}
	return times
}

// inBursts repeats the times of one burst.
func inBursts(burst []time.Duration, count int, period time.Duration) (times []time.Duration) {
	for _, offset := range every(period, count, 0) {
		for _, at := range burst {
			times = append(times, offset+at)
		}
	}
	return times
}

func tallyOf(times ...[]time.Duration) *Tally {
	var tally Tally
	for _, offset := range slices.Concat(times...) {
		tally.Add(start.Add(offset))
	}
	return &tally
}

func TestRuns(t *testing.T) {
	const ms, second, minute = time.Millisecond, time.Second, time.Minute
	backOff := []time.Duration{0, 5 * ms, 15 * ms}
	for pause := second; pause < 1000*second; pause *= 2 {
		backOff = append(backOff, backOff[len(backOff)-1]+pause)
	}
	for name, c := range map[string]struct {
		tally         *Tally
		count, bursts int
		level         Level
	}{
		"a day at five a second":         {tallyOf(every(200*ms, 432_000, 0)), 432_000, 1, Hot},
		"a requeue after ten seconds":    {tallyOf(every(10*second, 12, 0)), 12, 1, Fast},
		"three writes in each slow pass": {tallyOf(inBursts(every(100*ms, 3, 0), 20, 30*second)), 60, 1, Slow},
		"a long pass every five minutes": {tallyOf(inBursts(every(600*ms, 6, 0), 10, 5*minute)), 60, 10, Slow},
		"a start-up":                     {tallyOf(every(100*ms, 25, 0)), 25, 1, Few},
		"bursts":                         {tallyOf(inBursts(every(200*ms, 50, 0), 4, 5*minute)), 200, 4, Hot},
		"old edits before a loop":        {tallyOf(every(time.Hour, 3, -72*time.Hour), every(second, 60, 0)), 60, 1, Hot},
		"one edit after a loop":          {tallyOf(every(second, 60, 0), every(0, 1, 12*minute)), 60, 1, Hot},
		"a timer after a loop":           {tallyOf(every(second, 60, 0), every(minute, 9, 5*minute)), 9, 1, Slow},
		"retries that back off":          {tallyOf(backOff), len(backOff), 1, Slow},
	} {
		run := c.tally.Run()
		if run.Count != c.count || run.Bursts != c.bursts || run.Level() != c.level {
			t.Errorf("%s: %d in %d bursts at level %d, want %d in %d at %d",
				name, run.Count, run.Bursts, run.Level(), c.count, c.bursts, c.level)
		}
	}
	if !tallyOf(backOff).Run().KeepsFailing() || tallyOf(every(10*ms, 5, 0)).Run().KeepsFailing() {
		t.Error("retries that back off keep failing, and five at once do not")
	}
}

func TestCountIsExactAndMemoryBounded(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		offsets := rapid.SliceOfN(rapid.Int64Range(0, int64(24*time.Hour/time.Millisecond)), 1, 2000).Draw(t, "offsets")
		var tally Tally
		for _, offset := range offsets {
			tally.Add(start.Add(time.Duration(offset) * time.Millisecond))
		}
		first := start.Add(time.Duration(slices.Min(offsets)) * time.Millisecond)
		if tally.Count() != len(offsets) || len(tally.buckets) > maxBuckets || !tally.First().Equal(first) {
			t.Fatalf("%d of %d in %d buckets, from %s", tally.Count(), len(offsets), len(tally.buckets), tally.First())
		}
	})
}

func TestSpeedingUpNeverLowersTheLevel(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		length := time.Duration(rapid.IntRange(2, 600).Draw(t, "seconds")) * time.Second
		// The slower period is a whole multiple of the faster one. So the faster run has every occurrence of the slower, and is no shorter.
		faster := time.Duration(rapid.IntRange(10, 30_000).Draw(t, "milliseconds")) * time.Millisecond
		period := faster * time.Duration(rapid.IntRange(2, 10).Draw(t, "factor"))
		slow, fast := tallyOf(every(period, int(length/period)+1, 0)).Run(), tallyOf(every(faster, int(length/faster)+1, 0)).Run()
		if fast.Level() < slow.Level() || fast.ProvenLevel() < slow.ProvenLevel() {
			t.Fatalf("level %d at %s, and %d at %s", slow.Level(), period, fast.Level(), faster)
		}
	})
}

func TestWindowIsASum(t *testing.T) {
	tally := tallyOf(every(100*time.Millisecond, 36_000, 0))
	tally.Forget(start.Add(50 * time.Minute))
	if count := tally.Count(); count < 5999 || count > 6001 {
		t.Errorf("%d in the last ten minutes, want 6000", count)
	}
	var events Tally
	events.AddSpread(start, start.Add(time.Hour), 100)
	events.Forget(start.Add(time.Minute))
	if events.Count() != 1 {
		t.Errorf("%d of an Event are known to lie in the window, want only the last", events.Count())
	}
}
