package documents

import (
	"bytes"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// This file is the splitter's buffer. s.buf[s.pos:] is the input that has been read but not yet used, and each offset counts from s.pos.

// nextByte returns the first byte from offset on that is not white space, or 0.
func (s *splitter) nextByte(offset int) (c byte, at int) {
	for at = offset; at < limits.MaxDocument && s.has(at); at++ {
		c = s.buf[s.pos+at]
		if c > ' ' {
			return c, at
		}
	}
	return 0, at
}

// skipBlankLines reports whether any input is left. It stops at the start of a line, so that the line keeps its indentation.
func (s *splitter) skipBlankLines() bool {
	at := 0
	for s.has(at) {
		c := s.buf[s.pos+at]
		switch {
		case c > ' ':
			return true
		// Endless white space on one line is dropped too, so that it cannot fill the buffer.
		case c == '\n' || at > limits.StreamAbove:
			s.advance(at + 1)
			at = 0
		default:
			at++
		}
	}
	return false
}

func (s *splitter) skipUntil(stop func(line []byte) bool) {
	for line := s.peekLine(0); len(line) > 0 && !stop(line); line = s.peekLine(0) {
		s.advance(len(line))
	}
}

// peekLine returns the line that starts at offset, with its newline. It is valid until the next read.
func (s *splitter) peekLine(offset int) []byte {
	searched := offset
	for {
		if at := bytes.IndexByte(s.buf[s.pos+searched:], '\n'); at >= 0 {
			return s.buf[s.pos+offset : s.pos+searched+at+1]
		}
		searched = len(s.buf) - s.pos
		if searched-offset > limits.MaxDocument {
			s.fail(limits.ErrTooLarge, s.line)
			return nil
		}
		if !s.has(searched) {
			return s.buf[s.pos+offset:]
		}
	}
}

// lineEndsWithin reports whether the current line ends within about limit bytes. It reads no more input than it needs to tell.
func (s *splitter) lineEndsWithin(limit int) bool {
	for searched := 0; searched < limit; searched = len(s.buf) - s.pos {
		if !s.has(searched) || bytes.IndexByte(s.buf[s.pos+searched:], '\n') >= 0 {
			return true
		}
	}
	return false
}

// has reports whether the input has a byte at offset. It reads more input if necessary, which may block and may move the buffer.
func (s *splitter) has(offset int) bool {
	return s.pos+offset < len(s.buf) || s.fill(offset)
}

func (s *splitter) fill(offset int) bool {
	for s.pos+offset >= len(s.buf) {
		if s.readErr != nil || s.stopped {
			return false
		}
		if len(s.buf) == cap(s.buf) {
			s.makeRoom()
		}
		s.idle() // lets the caller pass on what it has, before the read blocks
		n, err := s.reader.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+n]
		s.readErr = err
	}
	return true
}

// makeRoom drops the input that is used. The buffer starts small, as a folder can hold thousands
// of short files, and grows with the input.
func (s *splitter) makeRoom() {
	const smallest, comfortable = 8 << 10, 256 << 10
	kept := copy(s.buf, s.buf[s.pos:])
	room := max(smallest, min(2*cap(s.buf), comfortable), kept)
	s.buf = slices.Grow(s.buf[:kept], room)
	s.pos = 0
}

func (s *splitter) advance(n int) {
	s.line += bytes.Count(s.buf[s.pos:s.pos+n], []byte{'\n'})
	s.pos += n
}

// skipPrefix passes over a prefix if it is next. It waits for input only once the first byte matches.
func (s *splitter) skipPrefix(prefix string) {
	mayMatch := s.has(0) && s.buf[s.pos] == prefix[0]
	if !mayMatch || !s.has(len(prefix)-1) {
		return
	}
	if bytes.HasPrefix(s.buf[s.pos:], []byte(prefix)) {
		s.pos += len(prefix)
	}
}

// head returns enough of the next n bytes to tell whether they were meant as data.
func (s *splitter) head(n int) string {
	const enoughToRecognise = 4096
	return string(s.buf[s.pos : s.pos+min(n, enoughToRecognise)])
}
