package audit

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// maxZone is how far a local time can lie behind UTC.
const maxZone = 12 * time.Hour

// localMark ends a time whose column says that it is not in UTC, and utcMark one whose column says that it is.
const (
	localMark = " [local time]"
	utcMark   = " [utc]"
)

// eventTime is the best reading of a time in an export.
type eventTime struct {
	at time.Time
	// slack is how much later the true time may be.
	slack time.Duration
	flaw  object.Flaw
}

var noTime = eventTime{slack: object.AnyTime, flaw: FlawNoTime}

// bestTime returns the first of the times that leave the least doubt.
func bestTime(cells ...string) eventTime {
	best := noTime
	for _, cell := range cells {
		if read := readTime(cell); read.slack < best.slack {
			best = read
		}
		if best.slack == 0 {
			break
		}
	}
	return best
}

// timeCell returns the text of a cell, with what the name of its column says of the zone.
func timeCell(column value.Member) string {
	text := value.Text(cellValue(column.JSON))
	for _, mark := range []string{localMark, utcMark} {
		if text != "" && strings.HasSuffix(strings.ToLower(column.Name), mark) {
			return text + mark
		}
	}
	return text
}

// readTime reads a cell from timeCell. If the text leaves the time in doubt, the result says by how much.
func readTime(cell string) eventTime {
	text, isLocal := strings.CutSuffix(cell, localMark)
	text, columnIsUTC := strings.CutSuffix(text, utcMark)
	text, endsInUTC := strings.CutSuffix(text, " UTC")
	if at := readInstant(text); !at.IsZero() {
		return eventTime{at: at}
	}
	read := readWallClock(text)
	if read.at.IsZero() {
		return noTime
	}
	if !columnIsUTC && !endsInUTC {
		// A browser exports times in its own zone. That is often UTC, so this only adds slack, and is not reported as a flaw.
		read.slack += maxZone
	}
	if isLocal {
		read.flaw = FlawLocalTime
	}
	return read
}

var zonedLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z07:00"}

// readInstant reads a time that leaves no doubt about its zone, or returns the zero time.
func readInstant(text string) time.Time {
	for _, layout := range zonedLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC()
		}
	}
	number, _ := strconv.ParseInt(text, 10, 64) // after an error, the number is out of the range that sinceEpoch accepts
	return sinceEpoch(number)
}

// readWallClock reads a time without a zone as if it were in UTC.
func readWallClock(text string) eventTime {
	// Browsers put a narrow space before AM and PM.
	text = strings.ReplaceAll(text, "\u202f", " ")
	if parts := numericDate.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		return readNumericDate(parts[1], parts[2], parts[3], parts[4], parts[5])
	}
	const kibana = "Jan 2, 2006 @ 15:04:05"
	at, _ := time.Parse(kibana, text) // the zero time if it is none
	return eventTime{at: at}
}

// sinceEpoch reads a Unix time in seconds, milliseconds, microseconds or nanoseconds. Only one of those units gives a time
// since Kubernetes began.
func sinceEpoch(number int64) time.Time {
	const earliest, latest = 1_400_000_000, 4_000_000_000
	for perSecond := int64(1); perSecond <= int64(time.Second); perSecond *= 1000 {
		if seconds := number / perSecond; seconds > earliest && seconds < latest {
			return time.Unix(0, number*(int64(time.Second)/perSecond)).UTC()
		}
	}
	return time.Time{}
}

// numericDate captures the first number, the separator, the second and third numbers, and the time of day.
var numericDate = regexp.MustCompile(
	`^(\d{1,2}|\d{4})([./-])(\d{1,2})[./-](\d{4}|\d{1,2}),?[ T](\d{1,2}:\d\d(?::[\d.,]+)?(?: [AP]M)?)$`)

// readNumericDate reads a date in the order of any country. Dots mean that the day is first, and AM or PM that the
// month is. Otherwise 05/01 can be either: the likelier reading is taken, and the other one is the slack.
func readNumericDate(first, separator, second, third, clock string) eventTime {
	on := func(year, month, day string) eventTime {
		return readClock(year + "-" + month + "-" + day + " " + clock)
	}
	if len(first) == len("2006") {
		return on(first, second, third)
	}
	likely, other := on(third, second, first), on(third, first, second)
	isAmerican := strings.HasSuffix(clock, "M")
	// Excel in America pads nothing, while most others pad both numbers.
	isUnpadded := len(first) == 1 || len(second) == 1
	monthIsFirst := isAmerican || isUnpadded
	if separator == "/" && monthIsFirst {
		likely, other = other, likely
	}
	switch {
	case likely.at.IsZero():
		return other
	case other.at.IsZero(), other.at.Equal(likely.at), separator == ".", isAmerican:
		return likely
	}
	likely.slack += max(0, other.at.Sub(likely.at))
	likely.flaw = flawDayOrMonth
	return likely
}

// readClock reads a date with the year first, and a time of day. A time without seconds gets a minute of slack.
func readClock(text string) eventTime {
	for _, layout := range []string{"15:04:05", "3:04:05 PM", "15:04", "3:04 PM"} {
		at, err := time.Parse("2006-1-2 "+layout, text)
		switch {
		case err != nil:
		case strings.Contains(layout, ":05"):
			return eventTime{at: at}
		default:
			return eventTime{at: at, slack: time.Minute, flaw: flawNoSeconds}
		}
	}
	return eventTime{}
}
