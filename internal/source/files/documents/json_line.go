package documents

import (
	"bytes"
	"io"
	"strings"
	"unsafe"

	"github.com/go-faster/jx"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// Watch streams and audit logs have one JSON object on each line. The splitter runs on one core, so it only finds the end of
// such a line. The line is checked later, on all cores.

// objectLine returns the length of the next line if it looks like a JSON object and cannot go on in the line after it. Otherwise
// it returns 0.
func (s *splitter) objectLine() int {
	length := bytes.IndexByte(s.buf[s.pos:min(len(s.buf), s.pos+limits.StreamAbove)], '\n')
	if length <= 0 || s.buf[s.pos] != '{' || s.buf[s.pos+length-1] != '}' {
		return 0
	}
	// One JSON value never has a { right after a }. So if the next line starts with {, this line is a whole document, and the slower
	// check of its syntax can wait. On a pipe, do not wait for the next line to see that.
	next := length + 1
	hasNext := s.pos+next < len(s.buf) || (!s.isPipe && s.has(next))
	if (hasNext && s.buf[s.pos+next] == '{') || jx.Valid(s.buf[s.pos:s.pos+length]) {
		return length
	}
	return 0
}

// lineReader checks lines and finds their members in one pass. It uses its memory again for each line.
type lineReader struct {
	json    jx.Decoder
	members []value.Member
}

// read returns the members of a line, which hold until the next call. valid is false unless the line is one JSON object within
// the limit on nesting.
func (r *lineReader) read(line string) (members []value.Member, valid bool) {
	// The decoder only reads these bytes.
	r.json.ResetBytes(unsafe.Slice(unsafe.StringData(line), len(line)))
	r.members = r.members[:0]
	err := r.json.ObjBytes(func(in *jx.Decoder, name []byte) error {
		member, err := in.Raw()
		r.members = append(r.members, value.Member{Name: asString(name), JSON: asString(member)})
		return err
	})
	isAlone := err == nil && r.json.Skip() == io.EOF //nolint:errorlint // a wrapped EOF is a second value that is cut off
	return r.members, isAlone && NestsWithinLimit(line)
}

// asString does not copy. The decoder returns parts of the line, or new memory for a name with an escape, and changes neither.
func asString(part []byte) string { return unsafe.String(unsafe.SliceData(part), len(part)) }

// splitAgain cuts a line that is not one valid object. It may hold several, or a list that is cut off after some whole items.
func (d Decoder[T]) splitAgain(line chunk) (parts []chunk) {
	s := d.splitter(strings.NewReader(line.text), func(part chunk) bool {
		parts = append(parts, part)
		return true
	})
	s.line = line.line
	s.readDocuments()
	return parts
}
