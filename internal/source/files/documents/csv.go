package documents

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// csvHeader matches a line of column names, and captures the separator. Spreadsheets use ";" where "," marks decimals.
var csvHeader = regexp.MustCompile(`^,? *` + csvName + `(?: *([,;\t]) *` + csvName + `)*[,;\t ]*$`)

// quotedMap is the start of a cell that holds JSON.
var quotedMap = regexp.MustCompile(`(?:^|,)"\{""`)

// verbColumn matches a header that has a column for the verb of an audit event, which Google calls the method name.
var verbColumn = regexp.MustCompile(`(?i)(?:verb|method[_ ]?name) *"? *(?:[,;\t]|$)`)

// csvName is the name of one column: any text in quotes, or up to three words.
const csvName = `(?:"(?:[^"]|"")*"|[\w@][\w@./\[\]{}()"-]*(?: [\w\[\]()]+){0,2})`

// readIfCSV reads the whole file as CSV if it starts like a CSV table.
func (s *splitter) readIfCSV() {
	if !s.skipBlankLines() || s.opening() != openText {
		return
	}
	s.skipTitle()
	// Exports that are meant for Excel name their separator first.
	if line := s.peekLine(0); bytes.HasPrefix(line, []byte("sep=")) {
		s.advance(len(line))
	}
	if line := s.peekLine(0); quotedMap.Match(line) && MentionsAudit(string(line)) {
		// The first line already holds an event, so the table has no header.
		s.csvTable(',', false)
	} else if separator, isTable := s.csvSeparator(); isTable {
		s.csvTable(separator, true)
	}
}

// skipTitle passes over what stands above the header of a table of audit events, such as PowerShell's #TYPE line.
func (s *splitter) skipTitle() {
	const maxTitle = 5
	offset := 0
	for range maxTitle + 1 {
		line := s.peekLine(offset)
		content := bytes.TrimSpace(line)
		isEvent := MentionsAudit(string(content)) && !csvHeader.Match(content)
		if len(line) == 0 || startsDocument(content) || isEvent {
			return
		}
		length := len(line)
		if s.isAuditHeader(content, offset+length) {
			s.advance(offset)
			return
		}
		offset += length
	}
}

// isAuditHeader reports whether a line is the header of a table of audit events. It is if it has a column for the verb, or if the
// row at offset next holds a whole event.
func (s *splitter) isAuditHeader(line []byte, next int) bool {
	if !csvHeader.Match(line) {
		return false
	}
	if verbColumn.Match(line) {
		return true
	}
	row := s.peekLine(next)
	return bytes.Contains(row, []byte(`{""`)) && MentionsAudit(string(row))
}

// csvSeparator reports whether a table starts here. A line of prose can look like a header, so the next must look like a row.
func (s *splitter) csvSeparator() (separator rune, isTable bool) {
	first := s.peekLine(0)
	match := csvHeader.FindSubmatch(bytes.TrimSpace(first))
	if match == nil {
		return 0, false
	}
	mark := string(match[1])
	row := bytes.TrimSpace(s.peekLine(len(first)))
	// The header has a single column. That is a table only if its cells hold JSON.
	if mark == "" {
		return ',', bytes.HasPrefix(row, []byte(`"{`))
	}
	isDocument := bytes.HasPrefix(row, []byte("{")) || yamlStart.Match(row)
	return rune(mark[0]), !isDocument && bytes.Contains(row, []byte(mark))
}

// csvTable sends each row of the rest of the file as a JSON map from column to cell.
func (s *splitter) csvTable(separator rune, hasHeader bool) {
	linesAbove := s.line - 1
	input := &rowReader{splitter: s}
	table := csv.NewReader(input)
	table.Comma = separator
	table.LazyQuotes = true
	table.FieldsPerRecord = -1
	var columns []string
	var err error
	if hasHeader {
		columns, err = table.Read()
	}
	for err == nil && !s.stopped {
		input.rowBytes = 0
		var cells []string
		cells, err = table.Read()
		if err == nil {
			line, _ := table.FieldPos(0)
			s.send(chunk{text: csvRecord(columns, cells), line: linesAbove + line})
		}
	}
	if limits.Exceeded(err) {
		s.fail(err, s.line)
	}
}

// csvRecord returns a row as a JSON map. A cell beyond the known columns gets an empty name.
func csvRecord(columns, cells []string) string {
	record := make([]value.Member, len(cells))
	for i, cell := range cells {
		record[i].JSON = value.Quote(cell)
		if i < len(columns) {
			record[i].Name = strings.Trim(columns[i], ` "`)
		}
	}
	return value.Map(record)
}

// rowReader hands the splitter's input to the CSV reader, and holds a row to the limit of a document.
type rowReader struct {
	*splitter
	rowBytes int
}

func (r *rowReader) Read(p []byte) (int, error) {
	if r.rowBytes > limits.MaxDocument {
		return 0, limits.ErrTooLarge
	}
	if !r.has(0) {
		// The splitter reports an error of the file itself.
		return 0, io.EOF
	}
	n := copy(p, r.buf[r.pos:])
	r.advance(n)
	r.rowBytes += n
	return n, nil
}
