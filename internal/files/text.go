package files

import (
	"bufio"
	"bytes"
	"io"

	"github.com/gabriel-vasile/mimetype"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asText undoes a byte-order mark, which also announces UTF-16.
func asText(raw io.Reader, format *mimetype.MIME) (io.Reader, error) {
	text := bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	skipHole(text)
	if head := headOf(text); bytes.IndexByte(head, 0) >= 0 {
		return nil, describeBinary(head, format)
	}
	return text, nil
}

// skipHole passes over the NULs at the start of a log that was truncated while its writer kept its offset.
func skipHole(text *bufio.Reader) {
	for {
		if next, _ := text.Peek(1); len(next) == 0 || next[0] != 0 {
			return
		}
		buffered, _ := text.Peek(text.Buffered())
		_, _ = text.Discard(len(buffered) - len(bytes.TrimLeft(buffered, "\x00")))
	}
}
