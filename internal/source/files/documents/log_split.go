package documents

import (
	"bytes"
	"regexp"
)

// LogLines is whole lines of a controller's log.
type LogLines struct {
	Text string
	// Pod is namespace/name for a log inside the output of cluster-info dump, or "unknown" if its header names none. Otherwise it is "".
	Pod string
	// Sure is false for the first few lines, which may as well be kubectl's own warnings before a dump.
	Sure bool
}

// minLog is how many lines of a log show that the lines after them belong to it too, whatever they look like.
const minLog = 5

// maxLogLine keeps a long list on one line from being read whole, only to learn that it is not a log.
const maxLogLine = 256 << 10

var dumpedLog = regexp.MustCompile(`^==== START logs for container \S+ of pod (\S+) ====`)

// logLines sends the lines of a log that come next, and reports whether there were any.
func (s *splitter) logLines() bool {
	if s.isLog == nil || !s.lineEndsWithin(maxLogLine) {
		return false
	}
	first := s.peekLine(0)
	if !s.acceptLogLine(first) {
		s.logLinesSeen = 0
		return false
	}
	length := len(first)
	// Read ahead, to send many lines at once. Do not do that on a pipe, where the read could block.
	if s.logLinesSeen >= minLog && !s.isPipe {
		s.has(batchBytes)
	}
	for s.logLinesSeen >= minLog && length < batchBytes {
		rest := s.buf[s.pos+length:]
		end := bytes.IndexByte(rest, '\n') + 1
		if end == 0 || !s.acceptLogLine(rest[:end]) {
			break
		}
		length += end
	}
	// A line that ends the input is no warning of kubectl's, which a dump would follow.
	isSure := s.logLinesSeen >= minLog || !s.has(length)
	s.sendLog(length, LogLines{Sure: isSure})
	return true
}

// acceptLogLine reports whether a line belongs to a log, and counts it if isLog recognises it. After minLog such lines, a JSON
// line only has to start like the earlier ones, and any other line is accepted unless it starts a document or holds an audit event.
func (s *splitter) acceptLogLine(line []byte) bool {
	isJSON := bytes.HasPrefix(line, []byte("{"))
	switch {
	case s.logLinesSeen >= minLog && isJSON && bytes.HasPrefix(line, s.logStart) && len(s.logStart) > 0:
		return true
	case s.logLinesSeen >= minLog && !isJSON:
		// Inside a log, a bracket starts a time or a pod's name, and not a JSON array.
		if bytes.HasPrefix(line, []byte("[")) {
			return true
		}
		return !startsDocument(line) && !bytes.HasPrefix(line, []byte("==== ")) && !hasEventAfterPrefix(line)
	case !s.isLog(line):
		return false
	}
	s.logLinesSeen++
	// Remember the first key, such as {"level", to recognise the next lines without parsing them.
	if name, _, found := bytes.Cut(line, []byte(":")); isJSON && found {
		s.logStart = bytes.Clone(name)
	}
	return true
}

// dumpedLogLines sends the log of one container in the output of cluster-info dump. Nothing in it is an object.
func (s *splitter) dumpedLogLines() {
	header := s.peekLine(0)
	lines := LogLines{Sure: true, Pod: "unknown"}
	if parts := dumpedLog.FindSubmatch(header); parts != nil {
		lines.Pod = string(parts[1])
	}
	s.advance(len(header))
	for length := 0; !s.stopped; {
		line := s.peekLine(length)
		length += len(line)
		isLast := len(line) == 0 || bytes.Contains(line, []byte("==== END logs"))
		if isLast || length >= batchBytes {
			s.sendLog(length, lines)
			length = 0
		}
		if isLast {
			return
		}
	}
}

// sendLog sends the next length bytes as lines of a log. If the caller wants no logs, and so has set no isLog, it drops them.
func (s *splitter) sendLog(length int, lines LogLines) {
	const isYAML = false
	taken := s.take(length, isYAML)
	taken.log = &lines
	if s.isLog != nil {
		s.send(taken)
	}
}
