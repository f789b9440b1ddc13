package documents

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// chunk is the text of one document, or of one item of a long list, not yet parsed.
type chunk struct {
	text string
	yaml bool
	// isLine marks a whole line that looks like one JSON object.
	isLine bool
	line   int
	// inList marks an item of a list, whose type is then in list.
	inList bool
	list   listType
	// log is set for lines of a controller's log.
	log *LogLines
	// err is why the text cannot be read; text then has its beginning.
	err error
}

// size is about the memory that a chunk takes.
func (c chunk) size() int {
	const overhead = 128
	return len(c.text) + overhead
}

// listType is what a list says of its items.
type listType struct {
	apiVersion, kind string
	// envelope is what the lists around an item say about it, such as the cluster that an export is from. It is nil outside a list.
	envelope Envelope
}

// envelopeWith adds what the members of a list say to what the lists around it have said. outermost may be nil.
func (l listType) envelopeWith(members []value.Member, outermost Envelope) Envelope {
	if outermost == nil {
		return nil
	}
	return cmp.Or(l.envelope, outermost).Around(members)
}

// splitter cuts text into documents. It is what lets JSON, YAML and the things that a terminal
// adds to both lie in one file.
type splitter struct {
	reader io.Reader
	// buf[pos:] is the input not yet used, which starts on line.
	buf       []byte
	pos, line int
	readErr   error
	// strict is for manifests. It reads no export of a log store, and keeps lines that are not YAML inside their document, where they
	// cause an error.
	strict bool
	// outermost is the envelope to which the first list adds. If it is nil, no item gets an envelope.
	outermost Envelope
	// emit returns false to stop; idle is called before each wait for input.
	emit    func(chunk) bool
	idle    func()
	isPipe  bool
	stopped bool
	// isLog is nil where no log is wanted. logLinesSeen counts its lines so far, and logStart is how its JSON lines begin.
	isLog        func(line []byte) bool
	logLinesSeen int
	logStart     []byte
	// untyped holds items until the end of their list tells its kind.
	untyped      []chunk
	untypedBytes int
	// envelopes is how deep the position lies in the answer of a log store.
	envelopes int
	// inHelmRelease says that Helm's heading of a release has been read.
	inHelmRelease bool
}

var (
	// terminalNoise is prompts, kubectl's own messages and Markdown fences.
	terminalNoise = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`\^C`,
		`[$%>] |\$$|❯|➜`,                     // bare prompts
		`PS \S+.*>|[A-Z]:\\`,                 // Windows prompts
		`\[?[\w.-]+@[\w.-]+.*[$#%>](?:\s|$)`, // user@host
		`\(\S+\) \S`,                         // a context or a virtual environment in front
		`\S*sh\S*[$#] `,                      // bash-5.2$
		`kubectl `,
		`Warning: |WARNING: |[eE]rror: |Error from server|No resources found`,
		`[IWEF]\d{4} `, // klog
		"```",
		`==== `, // cluster-info dump
	}, "|") + `)`)
	yamlStart = regexp.MustCompile(`^(?:-(?:\s|$)|(?:"[^"]*"|'[^']*'|[\w./@<$-]+)\s*:(?:\s|$))`)

	// ErrTemplate is the problem with a file that still has template actions in it.
	ErrTemplate = errors.New("an unrendered Helm template; render it first: helm template NAME CHART | kubectl driftcheck diff -f -")
	// ErrProse marks a line that is neither data nor known noise. By itself it is not a problem.
	ErrProse = errors.New("neither YAML nor JSON")
)

func (d Decoder[T]) splitter(text io.Reader, emit func(chunk) bool) *splitter {
	return &splitter{reader: text, line: 1, strict: d.Strict, isLog: d.IsLog, outermost: d.Envelope, emit: emit, idle: func() {}}
}

// readFile reads the input to its end.
func (s *splitter) readFile() {
	if !s.strict {
		s.readIfCSV()
	}
	s.readDocuments()
}

// readDocuments reads the rest of the input. The first bytes of each piece decide whether it is a log, JSON, YAML or something else.
func (s *splitter) readDocuments() {
	for !s.stopped && s.skipBlankLines() {
		s.skipPrefix("\ufeff") // files that were joined each bring their byte-order mark
		s.skipPrefix("^C")
		if s.logLines() {
			continue
		}
		switch s.opening() {
		case openJSON:
			s.jsonDocument()
		case openFlowYAML:
			const startsWithBrace = true
			s.yamlDocument(startsWithBrace)
		default:
			s.textLine()
		}
	}
	if s.readErr != nil && s.readErr != io.EOF { //nolint:errorlint // a wrapped EOF is a broken file
		s.send(chunk{line: s.line, err: ReadError{WithoutPath(s.readErr)}})
	}
}

// textLine handles a line that does not start JSON. It skips the line, reports it as a problem, or reads the document that it starts.
func (s *splitter) textLine() {
	if s.strict && s.skipHelmText() {
		return
	}
	line := s.peekLine(0)
	content := bytes.TrimSpace(line)
	switch {
	case isMarker(content):
		// Skip only the three characters of the marker. A document may start on the same line.
		s.advance(bytes.Index(line, content[:3]) + 3)
		return
	case bytes.HasPrefix(content, []byte("==== START logs")):
		s.dumpedLogLines()
		return
	case isBlankOrComment(content):
	case !s.strict && hasEventAfterPrefix(content):
		s.advance(bytes.Index(line, []byte(`{"`)))
		return
	case terminalNoise.Match(content):
	case descriptionStart.Match(content):
		// This is the output of kubectl describe.
		s.send(chunk{line: s.line, err: errDescription})
	case yamlStart.Match(content):
		const startsWithBrace = false
		s.yamlDocument(startsWithBrace)
		return
	default:
		s.send(chunk{line: s.line, err: describeLine(content)})
	}
	s.advance(len(line))
}

// hasEventAfterPrefix reports a line of a log export that puts a time or a stream name in front of the JSON.
func hasEventAfterPrefix(content []byte) bool {
	at := bytes.Index(content, []byte(`{"`))
	return at > 0 && MentionsAudit(string(content[at:])) && bytes.Contains(content[at:], []byte(`":`))
}

// isMarker reports a line that starts or ends a YAML document.
func isMarker(content []byte) bool {
	if !bytes.HasPrefix(content, []byte("---")) && !bytes.HasPrefix(content, []byte("...")) {
		return false
	}
	return len(content) == 3 || content[3] <= ' '
}

func isBlankOrComment(content []byte) bool { return len(content) == 0 || content[0] == '#' }

// opening is what the first bytes of a piece of text say that it is.
type opening int

const (
	openText opening = iota
	openJSON
	openFlowYAML
)

// opening tells JSON from the other things that start with a bracket: flow YAML, templates, prompts.
func (s *splitter) opening() opening {
	first, at := s.nextByte(0)
	second, next := s.nextByte(at + 1)
	// nextByte skips white space, and gives 0 at the end of the input.
	opensObject := first == '{' && (second == '"' || second == '}' || second == 0)
	opensArray := first == '[' && (second == '{' || second == ']' || second == '"' || s.opensRows(second, next))
	switch {
	case opensObject || opensArray:
		return openJSON
	case first == '{' && second != '{':
		return openFlowYAML
	}
	return openText
}

// opensRows reports whether a [ is followed by [{, as in a list of rows. A shell's [[ test is not. second is the byte at offset at.
func (s *splitter) opensRows(second byte, at int) bool {
	if second != '[' {
		return false
	}
	third, _ := s.nextByte(at + 1)
	return third == '{'
}

// take returns the next n bytes as a chunk.
func (s *splitter) take(n int, yaml bool) chunk {
	taken := chunk{text: string(s.buf[s.pos : s.pos+n]), yaml: yaml, line: s.line}
	s.advance(n)
	return taken
}

func (s *splitter) send(c chunk) {
	if s.stopped {
		return
	}
	goOn := s.emit(c)
	s.stopped = !goOn
}

// fail reports a limit and gives up the file.
func (s *splitter) fail(err error, line int) {
	s.send(chunk{text: s.head(len(s.buf) - s.pos), line: line, err: err})
	s.stopped = true
}

// sendItem sends one item of a long list. typed means that the item needs no kind from its list. Otherwise it waits until the list's
// kind is known, which may be at the list's end. All later items then wait too, to keep their order.
func (s *splitter) sendItem(item chunk, list listType, typed bool) {
	item.inList = true
	item.list = list
	listHasType := list.kind != "" && list.apiVersion != ""
	if len(s.untyped) == 0 && (typed || listHasType) {
		s.send(item)
		return
	}
	s.untyped = append(s.untyped, item)
	s.untypedBytes += item.size()
	if s.untypedBytes > limits.MaxUntyped {
		s.fail(limits.ErrUntyped, item.line)
	}
}

// endList sends the items that have waited for the kind of their list.
func (s *splitter) endList(list listType) {
	for _, item := range s.untyped {
		item.list = list
		s.send(item)
	}
	s.untyped = nil
	s.untypedBytes = 0
}
