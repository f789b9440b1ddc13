package documents

import (
	"bytes"
	"errors"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// listMembers hold the items of Kubernetes lists and of cloud log exports.
var listMembers = []string{"items", "events", "logEvents", "records"}

// jsonDocument sends the JSON value at the position. It tries the cheapest way first: as one line, then as one chunk, and then piece
// by piece.
func (s *splitter) jsonDocument() {
	_, indent := s.nextByte(0)
	s.advance(indent)
	if n := s.objectLine(); n > 0 {
		whole := s.take(n, false)
		whole.isLine = true
		s.send(whole)
		return
	}
	line := s.line
	n, err := s.measure(limits.StreamAbove)
	if err == nil {
		s.send(s.take(n, false))
		return
	}
	// A long or broken list is read item by item, which also saves the items before the break.
	head := s.head(n)
	if s.buf[s.pos] == '[' {
		err = s.jsonItems(listType{}, false)
	} else {
		err = s.jsonMembers()
	}
	if err == nil {
		return
	}
	s.send(chunk{text: head, line: line, err: err})
	if limits.Exceeded(err) {
		s.stopped = true
		return
	}
	s.resync()
}

// resync skips what is left of a broken document.
func (s *splitter) resync() {
	if s.pos > 0 && s.buf[s.pos-1] != '\n' {
		s.advance(len(s.peekLine(0)))
	}
	s.skipUntil(startsDocument)
}

// startsDocument reports whether a line can begin the next document. "^C" is what a terminal prints where the last one was interrupted.
func startsDocument(line []byte) bool {
	for _, prefix := range []string{"{", "[", "^C", "apiVersion:"} {
		if bytes.HasPrefix(line, []byte(prefix)) {
			return true
		}
	}
	return isMarker(line)
}

// jsonMembers reads an object member by member. It sends the items of a list one by one, and any
// other object whole.
func (s *splitter) jsonMembers() error {
	start := s.line
	// streamed means that parts of the object have been sent already, so the object itself must not be.
	streamed := false
	var list listType
	var members []value.Member
	defer func() { s.endList(list) }()
	size := 0
	err := s.jsonSequence('}', func() error {
		name, err := s.jsonValue()
		if err != nil {
			return err
		}
		if !value.IsString(name.text) {
			return errCut
		}
		hasColon := s.skipByte(':')
		if !hasColon {
			return errCut
		}
		key := value.Text(name.text)
		next, _ := s.nextByte(0)
		if next == '[' && slices.Contains(listMembers, key) {
			streamed = true
			// The members before the items may say something about all of them, such as the cluster that an export is from.
			list.envelope = list.envelopeWith(members, s.outermost)
			isKubernetesList := key == "items"
			return s.jsonItems(list, isKubernetesList)
		}
		item, err := s.jsonValue()
		if errors.Is(err, errLongEnvelope) {
			streamed = true
			return s.jsonEnvelope()
		}
		size += len(name.text) + len(item.text)
		if size > limits.MaxDocument {
			return limits.ErrTooLarge
		}
		members = append(members, value.Member{Name: key, JSON: item.text})
		switch key {
		case "apiVersion":
			list.apiVersion = value.Text(item.text)
		case "kind":
			list.kind = value.Text(item.text)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !streamed {
		s.send(chunk{text: value.Map(members), line: start})
	} else if unfinished := whyUnfinished(members); unfinished != nil && !s.strict {
		// The list says that more pages follow. Manifests, which are read with strict set, do not get this error.
		s.send(chunk{line: start, err: unfinished})
	}
	return nil
}

// jsonItems sends the items of an array one by one. With needKind, an item without a kind waits until the kind of its list is known.
func (s *splitter) jsonItems(list listType, needKind bool) error {
	return s.jsonSequence(']', func() error {
		item, err := s.jsonValue()
		if errors.Is(err, errLongEnvelope) {
			return s.jsonEnvelope()
		}
		if err != nil {
			return err
		}
		typed := !needKind || value.Field(item.text, "kind") != ""
		s.sendItem(item, list, typed)
		return nil
	})
}

// errLongEnvelope says that the next value is too large to be one document, and has audit events near its start. It is then taken for an
// envelope: the JSON that a log store puts around its records.
var errLongEnvelope = errors.New("the answer of a log store")

// isLongEnvelope reports whether the oversized value at the position seems to be the answer of a log store, with many events inside.
func (s *splitter) isLongEnvelope(length int) bool {
	head := s.buf[s.pos : s.pos+min(length, limits.StreamAbove)]
	hasParts := head[0] == '{' || head[0] == '['
	return hasParts && !s.strict && s.envelopes < DeepestEnvelope && MentionsAudit(string(head))
}

// jsonEnvelope reads the answer of a log store part by part, wherever in it the records are listed.
func (s *splitter) jsonEnvelope() error {
	s.envelopes++
	defer func() { s.envelopes-- }()
	if s.buf[s.pos] == '[' {
		return s.jsonItems(listType{}, false)
	}
	return s.jsonMembers()
}

// jsonSequence reads from an opening bracket to its closing one. It calls next to read each item or member.
func (s *splitter) jsonSequence(closing byte, next func() error) error {
	_, at := s.nextByte(0)
	s.advance(at + 1)
	empty := s.skipByte(closing)
	if empty {
		return nil
	}
	for !s.stopped {
		if err := next(); err != nil {
			return err
		}
		closed := s.skipByte(closing)
		if closed {
			return nil
		}
		hasComma := s.skipByte(',')
		if !hasComma {
			return errCut
		}
		c, at := s.nextByte(0)
		lacksName := closing == '}' && c != '"'
		if lacksName {
			s.advance(at)
			return errCut
		}
	}
	return nil
}

// skipByte passes over white space and want, if that comes next.
func (s *splitter) skipByte(want byte) bool {
	c, at := s.nextByte(0)
	if c == want {
		s.advance(at + 1)
	}
	return c == want
}

// jsonValue takes the next value as a chunk. After errLongEnvelope the position is still at its start, so that it can be read in
// parts.
func (s *splitter) jsonValue() (chunk, error) {
	_, at := s.nextByte(0)
	s.advance(at)
	n, err := s.measure(limits.MaxDocument)
	if errors.Is(err, limits.ErrTooLarge) && s.isLongEnvelope(n) {
		return chunk{}, errLongEnvelope
	}
	if err != nil {
		s.advance(n)
		return chunk{}, err
	}
	return s.take(n, false), nil
}
