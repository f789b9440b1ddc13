package documents

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/gabriel-vasile/mimetype"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// asText returns a file as plain lines, or an error if it is binary. It drops a byte-order mark, and decodes UTF-16 if the mark says so.
func asText(raw io.Reader, format *mimetype.MIME) (io.Reader, error) {
	text := bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	skipLeadingNULs(text)
	if head := headOf(text); bytes.IndexByte(head, 0) >= 0 {
		return nil, describeBinary(head, format)
	}
	return transform.NewReader(text, plainLines{}), nil
}

// skipLeadingNULs passes over the NULs at the start of a log that was truncated while its writer kept its offset.
func skipLeadingNULs(text *bufio.Reader) {
	for {
		if next, _ := text.Peek(1); len(next) == 0 || next[0] != 0 {
			return
		}
		buffered, _ := text.Peek(text.Buffered())
		_, _ = text.Discard(len(buffered) - len(bytes.TrimLeft(buffered, "\x00")))
	}
}

// cutOff is a colour code or a line end that may go on in the next piece of the input.
var cutOff = regexp.MustCompile("(?:\x1b(?:\\[[0-9;?]*)?|\r\r?)$")

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// plainLines drops colour codes, and ends each line with a line feed. Neither JSON nor YAML has another use for those bytes.
type plainLines struct{ transform.NopResetter }

func (plainLines) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	read = min(len(src), len(dst))
	if read < len(src) {
		err = transform.ErrShortDst
	}
	// If the piece ends in the middle of a colour code or a line end, leave that part for the next call. maxCode is how far back to
	// look.
	const maxCode = 32
	end := src[max(0, read-maxCode):read]
	if moreFollows := !atEOF || err != nil; moreFollows && bytes.ContainsAny(end, "\x1b\r") {
		if cut := cutOff.Find(end); cut != nil {
			read -= len(cut)
			err = cmp.Or(err, transform.ErrShortSrc)
		}
	}
	text := src[:read]
	if bytes.IndexByte(text, '\x1b') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		text = []byte(lineEnds.Replace(plain.WithoutColours(string(text))))
	}
	return copy(dst, text), read, err
}
