package excuse

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// Timer is work that comes at the interval that a spec gives for it, or at a share of the lifetime that it states.
var Timer = &Excuse{
	Name: "work at the interval that its spec asks for",
	// Work that comes faster than this is not excused. It allows for an interval of one second, with some jitter.
	Ceiling: 900 * time.Millisecond,
	field: func(s Subject, series *history.Series) bool {
		const minRenewals = 3
		steps := series.Steps
		// Work on a timer sets a new value each time, and has one regular writer. Anything else may be an oscillation or a fight.
		if len(steps) < minRenewals || history.Values(steps) < len(steps) || len(history.Regulars(steps)) > 1 {
			return false
		}
		return isOnTime(s, series.Run(steps))
	},
	requests: func(s Subject, a *history.Activity) bool {
		// An interval never explains refused writes, or writes that change nothing.
		mayBeWork := a.Outcome == activity.Changed || a.Outcome == activity.Unknown
		return mayBeWork && isOnTime(s, a.Run())
	},
}

// isOnTime reports whether a run has a pace that the object asks for, or one of its owners, or a source. A source is an object that
// names this one as its own to write, as a Certificate names its Secret.
func isOnTime(s Subject, run activity.Run) bool {
	// leaseDurationSeconds looks like the lifetime of a credential, but it is not one. Leases have their own excuse.
	if run.First.IsZero() || s.Track.Ref.Group() == "coordination.k8s.io" {
		return false
	}
	pace := run.Pace()
	// Some or all of the writes have no time, so only their average pace until now is known.
	if !run.Known || run.DatedPause > 0 {
		pace = run.PaceUntil(s.Now)
	}
	if AsksForPace(s.Track.Last(), pace) {
		return true
	}
	// An owner can have timers for many things. One counts if it is a lifetime in status, if it is near the top of the spec, or if its
	// path names this object.
	return slices.ContainsFunc(slices.Concat(s.Graph.Ancestors(s.Track), s.Graph.Claimants(s.Track)), func(above *history.Track) bool {
		return slices.ContainsFunc(s.Timers.of(above), func(t timer) bool {
			return t.fits(pace) && (t.isInStatus || isGeneral(t.path) || namesChild(t.path, s.Track, above))
		})
	})
}

// isGeneral reports whether a setting is about its object as a whole, and not about one of many components. It is if it lies at most
// two levels below spec. The path starts below spec.
func isGeneral(path fields.Path) bool { return len(path) <= 2 }

// namesChild reports whether the path of a setting has a word from the child's name or kind. Words from the owner's name do not count.
func namesChild(path fields.Path, child, owner *history.Track) bool {
	words := append(plain.Words(child.Ref.Name), plain.Words(child.Ref.Kind)...)
	words = slices.DeleteFunc(words, func(word string) bool { return plain.HasWord(owner.Ref.Name, word) })
	return slices.ContainsFunc(path, func(e fields.Element) bool { return plain.HasWord(e.Name, words...) })
}

var (
	intervalWords = []string{"interval", "period", "refresh", "rotation", "rotate", "frequency", "every", "resync", "poll", "polling"}
	lifetimeWords = []string{"ttl", "expiration", "expiry", "lease", "lifetime", "validity", "duration"}
)

// AsksForPace reports whether an object has work done on a schedule, or at an interval that fits this pace. The object may be nil.
func AsksForPace(o *object.Object, pace time.Duration) bool {
	return slices.ContainsFunc(timersOf(o), func(t timer) bool { return t.fits(pace) })
}

// timer is a setting that asks for work at a pace between two bounds. A pace is the time from one pass to the next.
type timer struct {
	// path starts below spec, or below status if isInStatus is set.
	path             fields.Path
	isInStatus       bool
	minPace, maxPace time.Duration
}

func (t timer) fits(pace time.Duration) bool { return pace >= t.minPace && pace <= t.maxPace }

// Timers remembers the timers of owners and sources. One of those can be large, and have thousands of objects below it.
type Timers map[*history.Track][]timer

// of reads an object's timers only once, unless the map is nil.
func (known Timers) of(track *history.Track) []timer {
	timers, isKnown := known[track]
	if !isKnown {
		timers = timersOf(track.Last())
	}
	if known != nil {
		known[track] = timers
	}
	return timers
}

// timersOf returns the settings that can explain a pace: cron schedules, intervals, and the lifetimes of credentials.
func timersOf(o *object.Object) (timers []timer) {
	addLifetime := func(path fields.Path, text string, isInStatus bool) {
		// A credential is renewed at some share of its life, most often two thirds.
		if lifetime := durationOf(path, text); lifetime >= 0 && plain.HasWord(path.Last().Name, lifetimeWords...) {
			timers = append(timers, timer{path: path.Clone(), isInStatus: isInStatus, minPace: lifetime / 5, maxPace: 2 * lifetime})
		}
	}
	walkSection(o, "spec", func(path fields.Path, text string) {
		name := path.Last().Name
		// The periods inside a container are those of its probes, and a grace period is a limit on waiting. Neither causes writes.
		if plain.HasWord(name, "grace") || slices.ContainsFunc(path, func(e fields.Element) bool { return e.Name == "containers" }) {
			return
		}
		// No cron schedule is faster than once a minute, and timers jitter.
		if plain.HasWord(name, "schedule", "schedules", "cron") {
			timers = append(timers, timer{path: path.Clone(), minPace: 45 * time.Second, maxPace: math.MaxInt64})
		}
		isInterval := plain.HasWord(name, intervalWords...) || plain.EndsInWord(name, "after")
		if interval := durationOf(path, text); isInterval && interval > 0 {
			timers = append(timers, timer{path: path.Clone(), minPace: interval / 2, maxPace: 4 * interval})
		}
		addLifetime(path, text, false)
	})
	// The issuer of a credential chooses its lifetime, so that is often in status.
	walkSection(o, "status", func(path fields.Path, text string) { addLifetime(path, text, true) })
	return timers
}

// shortestInterval is the shortest interval at the top of a spec, or 0.
func shortestInterval(o *object.Object) (shortest time.Duration) {
	walkSection(o, "spec", func(path fields.Path, text string) {
		interval := durationOf(path, text)
		isInterval := len(path) == 1 && interval > 0 && plain.HasWord(path.Last().Name, intervalWords...)
		if isInterval && (shortest == 0 || interval < shortest) {
			shortest = interval
		}
	})
	return shortest
}

// durationOf reads a setting as a duration. A bare number means seconds, unless the setting's name says milliseconds or minutes.
// It returns -1 for a number of hours or days, and for anything that is not a positive duration.
func durationOf(path fields.Path, text string) time.Duration {
	if duration, err := time.ParseDuration(value.Text(text)); err == nil && duration > 0 {
		return duration
	}
	number, err := strconv.ParseInt(value.Text(text), 10, 32)
	if err != nil || number <= 0 {
		return -1
	}
	switch name := path.Last().Name; {
	case plain.HasWord(name, "ms", "millis", "milliseconds"):
		return time.Duration(number) * time.Millisecond
	case plain.HasWord(name, "minutes"):
		return time.Duration(number) * time.Minute
	case plain.HasWord(name, "hours", "days"):
		return -1
	}
	return time.Duration(number) * time.Second
}
