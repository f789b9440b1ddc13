package render

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Stream writes what a watch finds as it comes: the history command's writes, or notices of incidents.
type Stream struct {
	out     io.Writer
	options Options
	// namespace is that of the first write. Once a write is in another, hasSeveralNamespaces is set, and all later lines name theirs.
	namespace            string
	hasSeveralNamespaces bool
	started              bool
	// introduced has the managers whose tool has been named, so that it is named only once.
	introduced map[string]bool
}

// NewStream returns a Stream that has written nothing.
func NewStream(out io.Writer, options Options) *Stream {
	return &Stream{out: out, options: options, introduced: map[string]bool{}}
}

// Human writes the next writes for people.
func (s *Stream) Human(writes []report.Write) error {
	for _, write := range writes {
		if !s.started {
			s.started, s.namespace = true, write.Object.Namespace
		}
		s.hasSeveralNamespaces = s.hasSeveralNamespaces || write.Object.Namespace != s.namespace
	}
	log := writeLog{page: s.newPage(), namesObjects: true, namesNamespaces: s.hasSeveralNamespaces, introduced: s.introduced}
	if len(writes) > 0 {
		log.now = lists.Last(writes).Time
	}
	log.all(writes)
	_, err := io.WriteString(s.out, log.forTerminal(s.options.Color))
	return err
}

func (s *Stream) newPage() *page { return &page{width: s.options.widthUpTo(maxLogWidth)} }

// JSON writes each of the next writes as one object on a line.
func (s *Stream) JSON(writes []report.Write) error { return writeJSONLines(s.out, writes) }

func writeJSONLines[T report.Write | report.Notice](out io.Writer, items []T) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, item := range items {
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, plain.JSON(lines.String()))
	return err
}
