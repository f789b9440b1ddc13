// Package logs reads the lines that controllers log, and finds the object that each is about.
package logs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

const (
	// maxLine is as much of a line as is read, and maxText as much of a message or an error as is kept.
	maxLine = 256 << 10
	maxText = 8 << 10
)

// Line is one line of a log.
type Line struct {
	object.LogLine
	// At is the zero time if the line has none. klog's text has no year, which is then 0.
	At time.Time
	// IsPanic marks the first line of Go's own report of a crash.
	IsPanic bool
}

// record is a line as its format gives it.
type record struct {
	at             time.Time
	level, message string
	// fields has the values as text. A map, such as an object's name and namespace, is JSON.
	fields []field
	// keyField is the name of the field that names the object, where that may tell its kind.
	keyField string
}

type field struct{ name, text string }

// get returns the value of the first of these fields that is not empty, or "".
func (r *record) get(names ...string) string {
	for _, name := range names {
		for _, f := range r.fields {
			if f.name == name && f.text != "" {
				return f.text
			}
		}
	}
	return ""
}

// podPrefix is what kubectl logs --prefix writes, and streamPrefix what a container runtime puts after its time.
var (
	podPrefix    = regexp.MustCompile(`^\[pod/([^/\] ]+)/[^\] ]+\] `)
	streamPrefix = regexp.MustCompile(`^std(?:out|err) [FP] `)
)

// Parse reads one line. It returns false for a line in no format, such as one of a stack trace, which belongs to the line before it.
func Parse(text string) (Line, bool) { return new(Parser).Parse(text) }

// Parser reads many lines faster, as it uses its memory again. The zero value is ready.
type Parser struct{ record record }

// Parse is like the package's function Parse.
func (p *Parser) Parse(text string) (Line, bool) {
	// Some loggers colour the level, even where no terminal shows it.
	text = plain.WithoutColours(strings.TrimRight(text[:min(len(text), maxLine)], "\r\n"))
	var line Line
	if strings.HasPrefix(text, "[pod/") {
		if prefix := podPrefix.FindStringSubmatch(text); prefix != nil {
			line.Pod, text = prefix[1], text[len(prefix[0]):]
		}
	}
	// With --timestamps, the runtime's time comes first. It is more exact than most loggers' own.
	rest, received := cutTime(text)
	r := &p.record
	known := r.read(rest)
	if !known && !received.IsZero() {
		// The runtime's time shows that this is a line of a log, so even an unknown format is read, as a level and a message.
		known = readAfterTime(r, rest)
	}
	if !known {
		return Line{}, false
	}
	line.At = cmp.Or(received, r.at)
	line.Error = r.get("error", "err", "exception", "panic")
	// An object that a panic message names may not be the one that was being reconciled.
	if line.IsPanic = r.level == runtimePanic; !line.IsPanic {
		findObject(&line.LogLine, r)
	}
	line.Message = r.message
	reason := r.reason()
	if reason != "" {
		line.Message += ": " + reason
	}
	// Pass is the id that all lines of one reconcile share.
	line.Pass = r.get("reconcileID", "knative.dev/traceid", "reconciliation", "iteration")
	// AnyName marks an informer that cannot list its type. That is a failure at any log level.
	line.Failed = isFailure(r.level) || line.IsPanic || line.About.Name == object.AnyName
	line.Debug = strings.EqualFold(r.level, "debug") || strings.EqualFold(r.level, "trace")
	line.Complains = !line.Failed && !line.Debug && (line.Error != "" || opensWithFailure(r.message) || isFailureReason(reason))
	return line.shortened(), true
}

// cutTime removes the time, and any stream name, that a container runtime has put before a line. at is zero if there is no such time.
func cutTime(text string) (rest string, at time.Time) {
	if strings.HasPrefix(text, "{") {
		return text, time.Time{}
	}
	head, _, _ := strings.Cut(text[:min(len(text), len(time.RFC3339Nano)+1)], " ")
	if len(head) < len("2006-01-02T15:04:05Z") || head[4] != '-' {
		return text, time.Time{}
	}
	at, err := time.Parse(time.RFC3339Nano, head)
	if err != nil || len(text) == len(head) {
		return text, time.Time{}
	}
	rest = text[len(head)+1:]
	if strings.HasPrefix(rest, "std") {
		rest = rest[len(streamPrefix.FindString(rest)):]
	}
	return rest, at.UTC()
}

// isFailure reports whether a log level means an error. A warning does not, because the reconcile goes on after it.
func isFailure(level string) bool {
	return slices.Contains([]string{"error", "e", "fatal", "f", "panic", "dpanic", "critical", "severe"}, strings.ToLower(level))
}

// reason returns what a line's fields add to its message about why something happens, or "".
func (r *record) reason() string {
	reason, details := r.get("reason", "cause"), r.get("message")
	// In many formats, the field "message" is the message itself.
	if details == "" || details == r.message {
		return reason
	}
	return plain.Join(": ", reason, details)
}

// isFailureReason reports whether a reason has a word such as "forbidden", also inside a name such as InvalidKeyPair.
func isFailureReason(reason string) bool {
	code, _, _ := strings.Cut(reason, ": ")
	return reason != "" && (failureWords.MatchString(reason) || plain.HasWord(code, "invalid", "failed", "error", "forbidden"))
}

// opensWithFailure reports whether a message begins as programmers begin an error. Such words further on may belong to a name or a status.
func opensWithFailure(message string) bool {
	for _, opening := range [...]string{"failed ", "error ", "error:", "unable to ", "cannot ", "can't ", "could not ", "couldn't "} {
		if len(message) > len(opening) && strings.EqualFold(message[:len(opening)], opening) {
			return true
		}
	}
	return false
}

// shortened keeps no more of a line than is of use.
func (l Line) shortened() Line {
	for _, text := range []*string{&l.Message, &l.Error} {
		if len(*text) > maxText {
			*text = plain.Shorten(*text, maxText)
		}
	}
	return l
}
