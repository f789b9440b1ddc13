package documents

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// measure returns the length of the JSON value at the current position, or of as much as belongs
// to it. It only matches brackets and quotes; validation comes later, on all cores.
func (s *splitter) measure(limit int) (int, error) {
	// open has the brackets that are not closed yet, and previous the last byte that is not white space.
	open := make([]byte, 0, 32)
	var previous byte
	for i := 0; s.has(i); i++ {
		if i > limit {
			return i, limits.ErrTooLarge
		}
		c := s.buf[s.pos+i]
		switch c {
		case '"':
			end, err := s.measureString(i+1, limit)
			if err != nil || len(open) == 0 {
				return end, err
			}
			i = end - 1
		case '{', '[':
			// A stream that was cut off and started again: the next line opens a new object.
			startsLine := i > 0 && s.buf[s.pos+i-1] == '\n'
			if startsLine && !expectsValue(open[len(open)-1], previous) {
				return i, errCut
			}
			open = append(open, c)
			if len(open) > limits.MaxDepth {
				return i, limits.ErrTooDeep
			}
		case '}', ']':
			if len(open) == 0 {
				return endOfLiteral(i)
			}
			open = open[:len(open)-1]
			if len(open) == 0 {
				return i + 1, nil
			}
		case ',':
			if len(open) == 0 {
				return endOfLiteral(i)
			}
		case ' ', '\t', '\r', '\n':
			if len(open) == 0 {
				return endOfLiteral(i)
			}
			continue
		}
		previous = c
	}
	return len(s.buf) - s.pos, errCut
}

// expectsValue reports whether a value can come after the byte previous, inside a bracket.
func expectsValue(bracket, previous byte) bool {
	if previous == ':' {
		return true
	}
	return bracket == '[' && (previous == ',' || previous == '[')
}

// endOfLiteral ends a number, a boolean or null. If there is none, the stray byte is passed over.
func endOfLiteral(length int) (int, error) {
	if length == 0 {
		return 1, errBadJSON
	}
	return length, nil
}

var isSpecialInString = [256]bool{'"': true, '\\': true, '\n': true}

// measureString returns the offset after the closing quote.
func (s *splitter) measureString(i, limit int) (int, error) {
	for s.has(i) {
		data := s.buf[s.pos:]
		for i < len(data) && !isSpecialInString[data[i]] {
			i++
		}
		switch {
		case i > limit:
			return i, limits.ErrTooLarge
		case i == len(data):
			// The string goes on in input that is not read yet.
		case data[i] == '"':
			return i + 1, nil
		case data[i] == '\n':
			return i + 1, errCut
		case s.has(i+1) && s.buf[s.pos+i+1] != '\n':
			i += 2 // a backslash and what it escapes
		default:
			i++
		}
	}
	return len(s.buf) - s.pos, errCut
}
