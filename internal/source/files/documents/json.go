package documents

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

var (
	errCut     = errors.New("the JSON is cut off before it ends")
	errBadJSON = errors.New("invalid JSON")
)

// CompactJSON validates a document and removes its indentation. Its error never quotes the text, which may be a Secret.
func CompactJSON(text string) (string, error) {
	if !gjson.Valid(text) {
		return "", lineError{line: syntaxErrorLine(text), cause: errBadJSON}
	}
	return compacted(text), nil
}

func compacted(text string) string {
	if isIndented(text) {
		return string(pretty.Ugly([]byte(text)))
	}
	return text
}

// isIndented reports whether JSON has line breaks, or a space after its first names.
func isIndented(text string) bool {
	head := text[:min(len(text), 64)]
	return strings.Contains(text, "\n") || strings.Contains(head, `": `)
}

// syntaxErrorLine asks encoding/json, since gjson does not say where a text is invalid.
func syntaxErrorLine(text string) int {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	syntax, ok := backport.AsType[*json.SyntaxError](err)
	if !ok {
		return 1
	}
	at := max(0, int(syntax.Offset)-1)
	return 1 + strings.Count(text[:min(len(text), at)], "\n")
}

// NestsWithinLimit reports whether JSON nests at most limits.MaxDepth levels deep. It is for JSON that the splitter has not
// measured.
func NestsWithinLimit(text string) bool {
	if strings.Count(text, "{")+strings.Count(text, "[") <= limits.MaxDepth {
		return true
	}
	// A stopped splitter reads no input beyond its buffer.
	s := splitter{buf: []byte(text), stopped: true}
	_, err := s.measure(len(text))
	return err == nil
}
