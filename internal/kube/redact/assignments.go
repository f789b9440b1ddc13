package redact

import (
	"strings"
)

// assignedCredentials finds the values that a text assigns to a name such as "password", and the passwords in URLs. The text can be a
// message, a log line, a command or a file in any format. So it is not parsed: each character that can follow a name is tried as the
// sign of an assignment.
//
// placeOf rates each name. The value of an ordinary name is never a credential, and that of a name rated always nearly always is.
// For the ratings in between, such as that of "token" or "key", holds decides by the look of the value.
func assignedCredentials(text string) (spans []span) {
	// variable is what the last "name" says about the "value" that follows it, as in a container's env.
	variable := ordinary
	for at := 0; at < len(text); at++ {
		if !followsName[text[at]] {
			continue
		}
		if strings.HasPrefix(text[at:], "://") {
			if password, found := inURL(text, at+len("://")); found {
				spans = append(spans, password)
				at = password.end
			}
			continue
		}
		a, found := assignmentAt(text, at)
		if !found {
			continue
		}
		where := placeOf(a.name)
		switch {
		case strings.EqualFold(a.name, "name"):
			// Only a short value can be a name, so do not search further for its end.
			a.text = text[:min(len(text), at+maxName)]
			name := a.value()
			variable = placeOf(text[name.start:name.end])
		case strings.EqualFold(a.name, "value"):
			where, variable = variable, ordinary
		}
		if where == ordinary {
			continue
		}
		if given := a.value(); a.isRealAssignment(given) && where.holds(text[given.start:given.end]) {
			spans = append(spans, given)
			at = given.end - 1
		}
	}
	return spans
}

// followsName has the characters that can be the sign of an assignment.
var followsName = [256]bool{'=': true, ':': true, '>': true, ' ': true}

// assignment is a name in a text, with the sign that follows it: "=", ":", the ">" of an XML tag, or a space.
type assignment struct {
	text, name string
	// start is where the name starts, and sign where the sign is.
	start, sign int
	// quoted means that the name is in quotes, as a key in JSON is.
	quoted bool
}

// assignmentAt reads the name before the sign at an offset. found is false if there is no name, or if the sign assigns nothing to it.
func assignmentAt(text string, sign int) (a assignment, found bool) {
	end := sign
	// Go back over the spaces in name = value, and then over a closing quote, which may be escaped.
	if text[sign] == '=' && end > 0 && text[end-1] == ' ' {
		end = len(strings.TrimRight(text[:end], " "))
	}
	unquoted := end
	if text[sign] != ' ' && end > 0 && (text[end-1] == '"' || text[end-1] == '\'') {
		end = len(strings.TrimRight(text[:end-1], `\`))
	}
	start := end
	for start > 0 && (isAlphanumeric(text[start-1]) || isJoiner(text[start-1])) {
		start--
	}
	a = assignment{text: text, name: text[start:end], start: start, sign: sign, quoted: end < unquoted}
	switch {
	case a.name == "":
		return a, false
	case text[sign] == ' ':
		// A space assigns only after a flag or a setting, and not if another flag follows.
		return a, (a.name[0] == '-' || a.isSetting()) && !strings.HasPrefix(text[sign:], " -")
	case text[sign] == '>':
		// Only an opening XML tag is followed by its value.
		return a, start > 0 && text[start-1] == '<' && a.name[0] != '/'
	}
	// Between colons, it is a part of a longer name, such as that of a user.
	return a, text[sign] == '=' || start == 0 || text[start-1] != ':'
}

// isSetting reports whether the name starts a line of the form "name word", as in the files of Redis and Fluent Bit. Redis's two
// password settings count anywhere.
func (a assignment) isSetting() bool {
	if a.name == "requirepass" || a.name == "masterauth" {
		return true
	}
	if placeOf(a.name) == ordinary || !a.startsLine() {
		return false
	}
	rest, _, _ := strings.Cut(a.text[a.sign:], "\n")
	words := strings.Fields(rest)
	return len(words) == 1 && !strings.ContainsAny(words[0][:1], "=:") && (placeOf(a.name) == always || !isWords(words[0]))
}

// startsLine reports whether the name is a key in a file, so that the rest of the line is its value.
func (a assignment) startsLine() bool {
	before := strings.TrimRight(a.text[:a.start], " \t-\"'")
	// A text of a single line is not taken for a file.
	isFile := before != "" || strings.Contains(a.text, "\n")
	return isFile && a.name[0] != '-' && (before == "" || strings.HasSuffix(before, "\n"))
}

// value finds the value that follows the sign, without its quotes.
//
// Where a value ends depends on the format, which is guessed from the text around it. A quoted value ends at its quote, and an
// XML value at the next tag. In a line of a file the value is the rest of the line, or a YAML block. Elsewhere it is one word.
func (a assignment) value() span {
	text, start := a.text, a.sign+1
	// After name= and a space, the next word is another name.
	if text[a.sign] != '=' || text[a.sign-1] == ' ' {
		start = len(text) - len(strings.TrimLeft(text[start:], " \t"))
	}
	rest := text[start:]
	upTo := func(ends string) span {
		length := strings.IndexAny(rest, ends)
		if length < 0 {
			length = len(rest)
		}
		return span{start, start + len(strings.TrimRight(rest[:length], " \\"))}
	}
	// In JSON inside a string, backslashes come before the opening quote. The closing quote has as many.
	escapes := len(rest) - len(strings.TrimLeft(rest, `\`))
	switch {
	case rest == "", rest[0] == '{', rest[0] == '[', rest[0] == '=':
		// There is no single value here: the text ends, a map or a list begins, or the sign is part of ==.
		return span{start, start}
	case escapes < len(rest) && (rest[escapes] == '"' || rest[escapes] == '\''):
		return quotedFrom(text, start+escapes+1, rest[:escapes+1])
	case text[a.sign] == '>':
		return upTo("<\r\n")
	case a.startsLine() && text[a.sign] == ':' && (rest[0] == '|' || rest[0] == '>'):
		return a.block()
	case a.startsLine() && !hasSecondAssignment(text, upTo("\r\n")):
		return upTo("\r\n")
	case text[a.sign] == ':':
		return upTo(" \t\r\n\"',]}")
	case a.start > 0 && (text[a.start-1] == '?' || text[a.start-1] == '&'):
		// It is a parameter in the query of a URL.
		return upTo(" \t\r\n\"'&")
	}
	word := upTo(" \t\r\n\"'")
	// A password can have a comma or a semicolon. Those end it only at the end, or before another name.
	for i := word.start; i < word.end; i++ {
		next := text[i+1 : word.end]
		if text[i] == ';' {
			// After a semicolon, a name can have two words, as "User Id" does.
			next = text[i+1:]
		}
		if strings.IndexByte(",;&", text[i]) >= 0 && (i+1 == word.end || startsAssignment(next)) {
			return span{start, i}
		}
	}
	return word
}

// startsAssignment reports whether a text begins with a name and an equals sign.
func startsAssignment(text string) bool {
	name, _, found := strings.Cut(text[:min(len(text), maxName)], "=")
	return found && name != "" && isWords(strings.ReplaceAll(name, " ", ""))
}

// hasSecondAssignment reports whether name= follows the first word of a value. The line is then from a log or a command, and not a file.
func hasSecondAssignment(text string, line span) bool {
	_, after, _ := strings.Cut(text[line.start:line.end], " ")
	return startsAssignment(after)
}

// quotedFrom goes to the closing quote, or to the end of a line that was cut short.
func quotedFrom(text string, start int, quote string) span {
	for end := start; end < len(text); end++ {
		switch {
		case strings.HasPrefix(text[end:], quote), text[end] == '\n':
			return span{start, end}
		case text[end] == '\\':
			end++
		}
	}
	return span{start, len(text)}
}

// block finds the lines of a YAML block, which are blank or indented further than its key.
func (a assignment) block() span {
	indent := a.start - strings.LastIndexByte(a.text[:a.start], '\n') - 1
	_, lines, _ := strings.Cut(a.text[a.sign:], "\n")
	start := len(a.text) - len(lines)
	end := start
	for line := range strings.Lines(lines) {
		isBlank := strings.TrimSpace(line) == ""
		if !isBlank && len(line)-len(strings.TrimLeft(line, " ")) <= indent {
			break
		}
		end += len(line)
	}
	return trimmed(a.text, span{start, end})
}

func trimmed(text string, s span) span {
	part := text[s.start:s.end]
	content := strings.TrimSpace(part)
	start := s.start + strings.Index(part, content)
	return span{start, start + len(content)}
}

// isRealAssignment reports whether this is a real assignment. It is false for a sentence such as "cannot get token: connection refused",
// and for an image with its tag.
func (a assignment) isRealAssignment(given span) bool {
	sign, word := a.text[a.sign], a.text[given.start:given.end]
	switch {
	case word == "":
		return false
	case sign == '=', sign == '>', a.quoted, a.startsLine():
		return true
	case sign == ' ':
		// A flag that takes no value can be followed by any word.
		return placeOf(a.name) == always || !isWords(word)
	}
	// The sign is a colon in the middle of a line, which sentences have too.
	before := a.text[given.start-1]
	isInQuotes := before == '"' || before == '\''
	isImageTag := before == ':' && (strings.ContainsAny(a.name, "/.") || isNumber(strings.TrimPrefix(word, "v")))
	if isImageTag {
		return false
	}
	isWholeText := a.start == 0 && given.end == len(a.text) && before == ' ' && placeOf(a.name) == always
	// A word that ends in a colon starts the next part of an error, as "x509:" does.
	isProse := isWords(word) || isNumber(word) || strings.HasSuffix(word, ":") || word[0] == '('
	return isInQuotes || isWholeText || !isProse
}
