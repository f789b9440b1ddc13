package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

var days = regexp.MustCompile(`[\d.]+d`)

// parseDuration is time.ParseDuration with days, as in 2d or 1d12h.
func parseDuration(text string) (time.Duration, error) {
	return time.ParseDuration(days.ReplaceAllStringFunc(text, func(part string) string {
		count, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		return strconv.FormatFloat(24*count, 'f', -1, 64) + "h"
	}))
}

// duration is a flag that takes days too.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, err := parseDuration(text)
	if err != nil {
		return errors.New("give a duration such as 90s, 5m or 2d")
	}
	*d = duration(parsed)
	return nil
}

// parseMoment reads --since or --until. It also takes a time of today as reports print it, which is in UTC.
func parseMoment(flag, text string, now time.Time) (engine.TimeBound, error) {
	if text == "" {
		return engine.TimeBound{}, nil
	}
	if ago, err := parseDuration(text); err == nil && ago > 0 {
		return engine.TimeBound{Ago: ago}, nil
	}
	now = now.UTC()
	today := now.Format(time.DateOnly)
	// The text may lack its seconds, its date, both, or its time of day.
	for _, form := range []string{text, text + ":00", today + " " + text, today + " " + text + ":00", text + " 00:00:00"} {
		at := object.ParseTime(form)
		// Clocks differ a little. A time further ahead is a mistake, most often of the day or the time zone.
		if at.After(now.Add(time.Minute)) {
			return engine.TimeBound{}, fmt.Errorf("%s %s is in the future: it is now %s UTC; for the day before, write %s",
				flag, text, now.Format(time.DateTime), at.UTC().AddDate(0, 0, -1).Format(time.RFC3339))
		}
		if !at.IsZero() {
			return engine.TimeBound{Time: at}, nil
		}
	}
	return engine.TimeBound{}, fmt.Errorf("%s %s: give a duration such as 10m or 2d, or "+
		"a time in UTC such as 16:08:55 or 2026-01-05T16:08:55Z", flag, text)
}
