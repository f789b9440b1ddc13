package files

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
)

// chunk is the text of one document, or of one item of a long list, not yet parsed.
type chunk struct {
	text string
	yaml bool
	line int
	// inList marks an item of a list, whose type is then in list.
	inList bool
	list   listType
	// err is why the text cannot be read; text then has its beginning.
	err error
}

type listType struct{ apiVersion, kind string }

// splitter cuts text into documents. It is what lets JSON, YAML and the things that a terminal
// adds to both lie in one file.
type splitter struct {
	reader io.Reader
	// buf[pos:] is the input not yet used, which starts on line.
	buf       []byte
	pos, line int
	readErr   error
	// strict keeps lines that are not YAML inside their document, where they cause an error.
	strict bool
	// emit returns false to stop; idle is called before each wait for input.
	emit    func(chunk) bool
	idle    func()
	stopped bool
	// untyped holds items until the end of their list tells its kind.
	untyped      []chunk
	untypedBytes int
}

var (
	// terminalNoise is prompts, kubectl's own messages and Markdown fences.
	terminalNoise = regexp.MustCompile("^(?:\\^C|[$%>] |\\$$|❯|➜|PS \\S+.*>|[A-Z]:\\\\|\\[?[\\w.-]+@[\\w.-]+.*[$#%>](?:\\s|$)|\\(\\S+\\) \\S|\\S*sh\\S*[$#] |" +
		"kubectl |Warning: |WARNING: |[IWEF]\\d{4} |[eE]rror: |Error from server|No resources found|```|==== )")
	yamlStart   = regexp.MustCompile(`^(?:-(?:\s|$)|(?:"[^"]*"|'[^']*'|[\w./@<$-]+)\s*:(?:\s|$))`)
	tableHeader = regexp.MustCompile(`^(?:NAMESPACE|NAME|LAST SEEN|EVENT)\s{2,}[A-Z]`)

	errTable    = errors.New("a table, not objects; save them with: kubectl get TYPE -o yaml --show-managed-fields")
	errTemplate = errors.New("an unrendered Helm template; render it first: helm template NAME CHART | kubectl driftcheck diff -f -")
	// errProse marks a line that is neither data nor known noise. By itself it is no problem.
	errProse = errors.New("neither YAML nor JSON")
)

func (s *splitter) run() {
	s.line = 1
	for !s.stopped && s.skipBlankLines() {
		for _, prefix := range []string{"\xef\xbb\xbf", "^C"} {
			if s.has(0) && s.buf[s.pos] == prefix[0] && s.has(len(prefix)-1) && bytes.HasPrefix(s.buf[s.pos:], []byte(prefix)) {
				s.pos += len(prefix)
			}
		}
		switch s.opening() {
		case openJSON:
			s.jsonDocument()
		case openFlowYAML:
			s.yamlDocument(true)
		default:
			s.textLine()
		}
	}
	if s.readErr != nil && s.readErr != io.EOF { //nolint:errorlint // a wrapped EOF is a broken file
		s.send(chunk{line: s.line, err: errRead{withoutPath(s.readErr)}})
	}
}

type errRead struct{ error }

func (e errRead) Unwrap() error { return e.error }

func (s *splitter) textLine() {
	line := s.peekLine(0)
	content := bytes.TrimSpace(line)
	const embeddedAudit = `{"kind":"Event","apiVersion":"audit.k8s.io/`
	switch {
	case isMarker(content):
		s.advance(bytes.Index(line, content[:3]) + 3)
		return
	case bytes.HasPrefix(content, []byte("==== START logs")):
		s.skipUntil(func(line []byte) bool { return bytes.Contains(line, []byte("==== END logs")) })
		line = s.peekLine(0)
	case len(content) == 0, content[0] == '#':
	case bytes.Contains(content, []byte(embeddedAudit)) && !yamlStart.Match(content):
		// Log exports put a time or a stream name in front.
		s.advance(bytes.Index(line, []byte(embeddedAudit)))
		return
	case terminalNoise.Match(content):
	case yamlStart.Match(content):
		s.yamlDocument(false)
		return
	case tableHeader.Match(content):
		s.send(chunk{line: s.line, err: errTable})
	case bytes.HasPrefix(content, []byte("{{")):
		s.send(chunk{line: s.line, err: errTemplate})
	default:
		s.send(chunk{line: s.line, err: errProse})
	}
	s.advance(len(line))
}

func isMarker(content []byte) bool {
	return (bytes.HasPrefix(content, []byte("---")) || bytes.HasPrefix(content, []byte("..."))) && (len(content) == 3 || content[3] <= ' ')
}

type opening int

const (
	openText opening = iota
	openJSON
	openFlowYAML
)

// opening tells JSON from the other things that start with a bracket: flow YAML, templates, prompts.
func (s *splitter) opening() opening {
	first, at := s.nextByte(0)
	second, _ := s.nextByte(at + 1)
	switch {
	case first == '{' && (second == '"' || second == '}' || second == 0), first == '[' && (second == '{' || second == ']'):
		return openJSON
	case first == '{' && second != '{':
		return openFlowYAML
	}
	return openText
}

// nextByte returns the first byte from offset on that is no white space, or 0.
func (s *splitter) nextByte(offset int) (c byte, at int) {
	for at = offset; at < maxDocument && s.has(at); at++ {
		if c = s.buf[s.pos+at]; c > ' ' {
			return c, at
		}
	}
	return 0, at
}

// skipBlankLines stops at the start of a line, so that its indentation is kept.
func (s *splitter) skipBlankLines() bool {
	for at := 0; s.has(at); at++ {
		if c := s.buf[s.pos+at]; c > ' ' {
			return true
		} else if c == '\n' || at > streamAbove {
			s.advance(at + 1)
			at = -1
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
	for searched := offset; ; {
		if at := bytes.IndexByte(s.buf[s.pos+searched:], '\n'); at >= 0 {
			return s.buf[s.pos+offset : s.pos+searched+at+1]
		}
		if searched = len(s.buf) - s.pos; searched-offset > maxDocument {
			s.fail(errTooLarge, s.line)
			return nil
		}
		if !s.has(searched) {
			return s.buf[s.pos+offset:]
		}
	}
}

// has reads on until the byte at offset is there.
func (s *splitter) has(offset int) bool {
	return s.pos+offset < len(s.buf) || s.fill(offset)
}

func (s *splitter) fill(offset int) bool {
	for s.pos+offset >= len(s.buf) {
		if s.readErr != nil || s.stopped {
			return false
		}
		if len(s.buf) == cap(s.buf) {
			// Start small, as a folder can hold thousands of short files, and grow with the input.
			const smallest, comfortable = 8 << 10, 256 << 10
			room := max(smallest, min(2*cap(s.buf), comfortable), len(s.buf)-s.pos)
			s.buf = slices.Grow(s.buf[:copy(s.buf, s.buf[s.pos:])], room)
			s.pos = 0
		}
		s.idle()
		n, err := s.reader.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf, s.readErr = s.buf[:len(s.buf)+n], err
	}
	return true
}

func (s *splitter) advance(n int) {
	s.line += bytes.Count(s.buf[s.pos:s.pos+n], []byte{'\n'})
	s.pos += n
}

// take returns the next n bytes as a chunk.
func (s *splitter) take(n int, yaml bool) chunk {
	taken := chunk{text: string(s.buf[s.pos : s.pos+n]), yaml: yaml, line: s.line}
	s.advance(n)
	return taken
}

func (s *splitter) send(c chunk) {
	s.stopped = s.stopped || !s.emit(c)
}

// fail reports a limit and gives up the file.
func (s *splitter) fail(err error, line int) {
	const enoughToRecognise = 4096
	s.send(chunk{text: string(s.buf[s.pos:min(len(s.buf), s.pos+enoughToRecognise)]), line: line, err: err})
	s.stopped = true
}

// sendItem sends one item of a long list, unless it has to wait for the list's kind.
func (s *splitter) sendItem(item chunk, list listType, typed bool) {
	item.inList, item.list = true, list
	if len(s.untyped) == 0 && (typed || list.kind != "" && list.apiVersion != "") {
		s.send(item)
		return
	}
	s.untyped = append(s.untyped, item)
	const overhead = 128
	if s.untypedBytes += len(item.text) + overhead; s.untypedBytes > maxUntyped {
		s.fail(errUntyped, item.line)
	}
}

func (s *splitter) endList(list listType) {
	for _, item := range s.untyped {
		item.list = list
		s.send(item)
	}
	s.untyped, s.untypedBytes = nil, 0
}
