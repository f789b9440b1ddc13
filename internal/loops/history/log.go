package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// maxMessages bounds the different messages that are kept about one object.
const maxMessages = 64

// crashForgottenAfter is longer than the kubelet waits before a restart. A line that comes later shows that the controller stays up.
const crashForgottenAfter = 10 * time.Minute

// UnknownKind stands in for the kind of an object that only a log names.
const UnknownKind = "object"

// Log is what a controller's log says about one object.
type Log struct {
	// Pod is the one that wrote the latest line, where that is known.
	Pod string
	// Guessed means that no line names the object in a field of its own.
	Guessed bool
	// Crash is the error that the controller ended with while it worked on the object, or nil. Crashes counts its restarts.
	Crash   *LogMessage
	Crashes int

	messages map[string]*LogMessage
	// A pass is one reconcile. passes and failures have no text, and only count the reconcile ids. One object's passes never overlap, so
	// it is enough to remember the latest id that each has counted.
	passes, failures     LogMessage
	lastPass, lastFailed string
}

// LogMessage is the lines that differ only in their ids and numbers. The text is that of the latest.
type LogMessage struct {
	Message, Error string
	Template       string
	Failed         bool
	// Complains means that the lines tell of a failure, although their level is not that of an error.
	Complains bool
	// Varies means that the ids or numbers are not the same in all the lines.
	Varies bool
	// Withheld means that a recording has left out the text.
	Withheld bool
	// ByWord means that the lines have only the object's bare name among their words, and so may be about something else.
	ByWord bool
	// Debug means that their level is below info.
	Debug bool
	Tally activity.Tally
	// Recent has the times of the latest lines. It is empty only if there are none.
	Recent []Moment
}

// Run returns the latest stretch of time in which the message kept coming.
func (m *LogMessage) Run() activity.Run { return timedBy(m.Tally.Run(), m.Recent) }

// Last is the time of its latest line.
func (m *LogMessage) Last() time.Time {
	if len(m.Recent) == 0 {
		return time.Time{}
	}
	return lists.Last(m.Recent).At
}

func (m *LogMessage) add(at Moment) {
	m.Tally.Add(at.At)
	// A log has very many lines, so room is made for several at once.
	if len(m.Recent) >= maxRecent {
		m.Recent = slices.Delete(m.Recent, 0, maxRecent/4)
	}
	m.Recent = push(m.Recent, at)
}

func (m *LogMessage) forget(before time.Time) {
	m.Tally.Forget(before)
	m.Recent = itemsFrom(m.Recent, before)
}

// Log returns what a log says about the object, or nil.
func (t *Track) Log() *Log { return t.log }

// Messages lists the messages, the commonest first. The Log may be nil.
func (l *Log) Messages() []*LogMessage {
	if l == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(l.messages), func(a, b *LogMessage) int {
		return cmp.Or(
			cmp.Compare(b.Tally.Count(), a.Tally.Count()), lists.FalseFirst(a.Withheld, b.Withheld), cmp.Compare(a.Template, b.Template),
		)
	})
}

// Passes counts the controller's reconcile passes. If the lines have no reconcile id, it returns one message to stand for the passes.
// A pass logs most of its messages once and a few in a loop, so it picks the message whose count most other messages share. If all
// messages are failures, it returns Failures.
func (l *Log) Passes() *LogMessage {
	if l.lastPass != "" {
		return &l.passes
	}
	ordinary := lists.Filter(l.Messages(), func(m *LogMessage) bool { return !m.Failed })
	if sure := lists.Filter(ordinary, func(m *LogMessage) bool { return !m.ByWord }); len(sure) > 0 {
		ordinary = sure
	}
	if len(ordinary) == 0 {
		return l.Failures()
	}
	commonest := ordinary[0]
	// votes counts the messages that come as often as m does. Of messages with equal votes, the commonest wins.
	votes := func(m *LogMessage) int {
		// The messages of a start-up have equal counts too, and must not win. They come only a few times, or have ended long ago.
		const minCount = 4
		if m.Tally.Count() < minCount || m.Last().Before(commonest.Recent[0].At) {
			return 0
		}
		return lists.Count(ordinary, func(other *LogMessage) bool {
			// The log may begin or end in the middle of a pass, so some messages of that pass are one short.
			return other.Tally.Count() == m.Tally.Count() || other.Tally.Count() == m.Tally.Count()-1
		})
	}
	return slices.MaxFunc(ordinary, func(a, b *LogMessage) int { return cmp.Compare(votes(a), votes(b)) })
}

// Failures counts the passes that failed. If the lines have no reconcile id, each line with the most recent repeating error counts as one.
func (l *Log) Failures() *LogMessage {
	repeated := lists.Filter(l.Messages(), func(m *LogMessage) bool { return m.Failed && m.Tally.Count() >= activity.MinFailures })
	if l.lastFailed != "" || len(repeated) == 0 {
		return &l.failures
	}
	return slices.MaxFunc(repeated, func(a, b *LogMessage) int { return a.Last().Compare(b.Last()) })
}

func (l *Log) add(line *object.LogLine, at Moment) {
	var room [256]byte
	template := line.AppendTemplate(room[:0])
	message := l.messages[string(template)]
	if message == nil {
		key := string(template)
		lists.Prune(l.messages, maxMessages, func(a, b string) int {
			return cmp.Or(cmp.Compare(l.messages[a].Tally.Count(), l.messages[b].Tally.Count()), cmp.Compare(a, b))
		})
		message = &LogMessage{
			Template: key, Failed: line.Failed, Complains: line.Complains,
			Withheld: line.Withheld > 0, ByWord: line.ByWord, Debug: line.Debug,
		}
		l.messages[key] = message
	} else if message.Message != line.Message || message.Error != line.Error {
		message.Varies = true
	}
	keepText(&message.Message, line.Message)
	keepText(&message.Error, line.Error)
	message.add(at)
	keepText(&l.Pod, cmp.Or(line.Pod, l.Pod))
	if line.Crashes > 0 {
		l.Crash, l.Crashes = message, line.Crashes
	} else if l.Crash != nil && at.At.Sub(l.Crash.Last()) > crashForgottenAfter {
		l.Crash = nil
	}
	l.Guessed = l.Guessed && line.Guessed
	if line.Pass != "" && line.Pass != l.lastPass {
		keepText(&l.lastPass, line.Pass)
		l.passes.add(at)
	}
	// A controller logs its error, and then its framework logs it again.
	if line.Failed && line.Pass != l.lastFailed && line.Pass != "" {
		l.lastFailed = l.lastPass // the copy of line.Pass
		l.failures.add(at)
	}
}

// keepText stores a copy of a text. The original would keep a whole batch of lines in memory.
func keepText(kept *string, text string) {
	if *kept != text {
		*kept = strings.Clone(text)
	}
}

func (l *Log) forget(before time.Time) {
	if l.Crash != nil && l.Crash.Last().Before(before) {
		l.Crash = nil
	}
	l.passes.forget(before)
	l.failures.forget(before)
	for key, message := range l.messages {
		if message.forget(before); message.Recent == nil {
			delete(l.messages, key)
		}
	}
}
