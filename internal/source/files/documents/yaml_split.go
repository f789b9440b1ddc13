package documents

import (
	"bytes"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// yamlBlock follows one YAML document by its least indented lines.
type yamlBlock struct {
	indent int
	// firstKey ends the document when it comes again, as in snapshots appended to one file.
	// It stays "" in a bare list, which is a document that starts with a dash.
	firstKey string
	// list has the document's apiVersion and kind, for items that lack their own.
	list listType
	// items has the offset at which each item of the document's list starts, until they are sent.
	items []int
	// itemIndent is the indentation of the list's dashes, or -1 before the first. inItems means that the current line is inside the
	// list.
	itemIndent int
	inItems    bool
	// streaming means that the document is too long to be sent whole, so its items are sent one by one.
	streaming bool
}

// yamlDocument finds the end of the YAML document at the splitter's position, and sends it. Offsets count from that position, which
// moves only when text is sent or skipped. flow means that the document starts with a brace.
func (s *splitter) yamlDocument(flow bool) {
	first := s.peekLine(0)
	block := yamlBlock{indent: indentOf(first), itemIndent: -1, inItems: isItem(bytes.TrimSpace(first))}
	end := 0
	for !s.stopped {
		line := s.peekLine(end)
		if len(line) == 0 {
			break
		}
		content := bytes.TrimSpace(line)
		indent := indentOf(line)
		mayEnd := end > 0 && indent <= block.indent
		if mayEnd && (s.endsDocument(&block, content, flow) || s.endsHelmManifest(line)) {
			break
		}
		if !flow && !isBlankOrComment(content) {
			end = s.followList(&block, content, indent, end)
		}
		end += len(line)
		if end > limits.MaxDocument {
			s.fail(limits.ErrTooLarge, s.line)
		}
	}
	switch {
	case s.stopped:
	case block.streaming:
		left := s.sendYAMLItems(&block, end)
		s.advance(left)
		s.endList(block.list)
	default:
		s.send(s.take(end, true))
	}
}

// endsDocument reports whether a line that is indented no further than the document's first line lies after the document's end.
func (s *splitter) endsDocument(block *yamlBlock, content []byte, flow bool) bool {
	switch {
	case isBlankOrComment(content):
		return false
	case isMarker(content):
		return true
	case isItem(content):
		return false
	case terminalNoise.Match(content):
		return true
	// The guesses below are only for dumps in block style. In a manifest, a stray line must stay in the document and cause an error.
	case flow || s.strict:
		return false
	}
	name, _, _ := bytes.Cut(content, []byte(":"))
	startsNextObject := string(name) == block.firstKey
	followsBareList := block.firstKey == ""
	isProse := !yamlStart.Match(content) && !bytes.HasPrefix(content, []byte("{{"))
	return startsNextObject || followsBareList || isProse
}

// followList notes where list items start, and sends them once the document proves long.
// It returns the offset of the current line, which moves when text before it is sent.
func (s *splitter) followList(block *yamlBlock, content []byte, indent, offset int) int {
	atItemIndent := block.itemIndent < 0 || indent == block.itemIndent
	if block.inItems && atItemIndent && isItem(content) {
		block.itemIndent = indent
		if offset > limits.StreamAbove {
			block.streaming = true
		}
		if block.streaming {
			offset = s.sendYAMLItems(block, offset)
		}
		block.items = append(block.items, offset)
		return offset
	}
	if indent > block.indent || isItem(content) {
		return offset
	}
	key, rest, _ := strings.Cut(string(content), ":")
	if block.firstKey == "" {
		block.firstKey = key
	}
	rest = strings.Trim(rest, ` "'`)
	switch key {
	case "apiVersion":
		block.list.apiVersion = rest
	case "kind":
		block.list.kind = rest
	}
	block.inItems = key == "items" && rest == ""
	if block.streaming {
		return s.sendYAMLItems(block, offset)
	}
	return offset
}

// sendYAMLItems sends the noted items, the last of which ends at offset end. Sending moves the position, so it returns the new
// offset of that same place: 0 if it sent any items, and otherwise end.
func (s *splitter) sendYAMLItems(block *yamlBlock, end int) int {
	if len(block.items) == 0 {
		return end
	}
	starts := append(block.items, end) //nolint:gocritic // items is emptied below
	block.items = nil
	s.advance(starts[0])
	margin := strings.Repeat(" ", block.itemIndent)
	for i := range len(starts) - 1 {
		item := s.take(starts[i+1]-starts[i], true)
		hasKind := strings.HasPrefix(item.text, margin+"- kind:") || strings.Contains(item.text, "\n"+margin+"  kind:")
		inBareList := block.firstKey == ""
		needsNoKindFromList := hasKind || inBareList
		s.sendItem(item, block.list, needsNoKindFromList)
	}
	return 0
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " \t")) }

func isItem(content []byte) bool {
	return len(content) > 0 && content[0] == '-' && (len(content) == 1 || content[1] == ' ')
}
