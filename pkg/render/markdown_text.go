package render

import (
	"bufio"
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// markup is Markdown in which all outside text is harmless. It comes from prose, code and constants alone.
type markup string

var (
	// plainWord has no sign that any flavour of Markdown gives a meaning, and no dot that could make it a host name.
	plainWord = regexp.MustCompile(`^([\pL\pN]+([-'/][\pL\pN]+)*|\d+\.\d+[a-z]?|\d\d(:\d\d)+|->)?$`)
	// trackerWord is a plain word that an issue tracker still turns into a link: a ticket's key such as GH-12, a commit's hash, or www.
	trackerWord = regexp.MustCompile(`(?i:\bgh-\d|\bwww$)|[A-Z]{2}\d*-\d|(?i:\b[0-9a-f]{7,}\b)`)
	// listNumber starts a list, if it starts a line.
	listNumber = regexp.MustCompile(`^\d+[.)]$`)
	backticks  = regexp.MustCompile("`+")
)

// prose writes a sentence. Each word that Markdown or an issue tracker could interpret becomes a code span. Escaping with backslashes is
// not enough: a tracker removes them first, and then looks for mentions, references and emoji codes outside code.
func prose(sentence string) markup {
	words := strings.Fields(plain.Text(sentence))
	written := lists.Map(words, proseWord)
	if len(words) > 0 && listNumber.MatchString(words[0]) {
		written[0] = code(words[0])
	}
	return joined(" ", written...)
}

// proseWord leaves the punctuation around a word outside its code span.
func proseWord(word string) markup {
	opened := strings.TrimLeft(word, "(")
	core := strings.TrimRight(opened, ").,:;?")
	unquoted := strings.Trim(core, `"'`)
	if plainWord.MatchString(unquoted) && !trackerWord.MatchString(unquoted) {
		return markup(word)
	}
	before, after := word[:len(word)-len(opened)], opened[len(core):]
	return markup(before) + code(core) + markup(after)
}

// code writes a code span that its content cannot end.
func code(content string) markup {
	content = plain.Text(content)
	if content == "" {
		return ""
	}
	delimiter := strings.Repeat("`", longestBackticks(content)+1)
	// Markdown removes one space at each end. That keeps a backtick or a space at an end of the content intact.
	if strings.Trim(content, "` ") != content {
		content = " " + content + " "
	}
	return markup(delimiter + content + delimiter)
}

func longestBackticks(content string) (longest int) {
	for _, run := range backticks.FindAllString(content, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...markup) markup {
	return markup(plain.Join(separator, lists.Map(parts, func(part markup) string { return string(part) })...))
}

// sheet is a Markdown text in the making. Each method adds a block, unless that would be empty.
type sheet struct {
	out     *bufio.Writer
	started bool
}

func (s *sheet) add(block markup) {
	if block != "" {
		if s.started {
			block = "\n" + block
		}
		_, _ = s.out.WriteString(string(block) + "\n") // Flush reports an error
		s.started = true
	}
}

func (s *sheet) list(items ...markup) {
	if all := joined("\n- ", items...); all != "" {
		s.add("- " + all)
	}
}

// cellPipes keeps a pipe inside its cell. Parsers disagree on a pipe that follows a backslash, so that one is written as \x7c.
var cellPipes = strings.NewReplacer(`\|`, `\\x7c`, "|", `\|`)

// table leaves out the columns in which no row has anything.
func (s *sheet) table(header []markup, rows [][]markup) {
	if len(rows) == 0 {
		return
	}
	lines := make([]markup, len(rows)+2)
	for column, title := range header {
		if lists.All(rows, func(row []markup) bool { return row[column] == "" }) {
			continue
		}
		lines[0] += "| " + title + " "
		lines[1] += "|---"
		for i, row := range rows {
			lines[i+2] += markup("| " + cellPipes.Replace(string(row[column])) + " ")
		}
	}
	s.add(joined("|\n", lines...) + "|")
}

// fence writes a code block that its content cannot end.
func (s *sheet) fence(language markup, content string) {
	if strings.TrimSpace(content) == "" {
		return
	}
	lines := strings.Split(strings.Trim(content, "\n"), "\n")
	content = strings.Join(lists.Map(lines, plain.Text), "\n")
	delimiter := markup(strings.Repeat("`", max(3, longestBackticks(content)+1)))
	s.add(delimiter + language + "\n" + markup(content) + "\n" + delimiter)
}
