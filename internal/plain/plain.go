// Package plain keeps text from a cluster or a file from acting as anything but text, and has the
// small wording helpers that rules and views share.
package plain

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// isUnprintable reports whether a terminal may obey the rune rather than show it, or whether it is invalid UTF-8.
func isUnprintable(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }

// Text spells out control characters, line breaks and direction marks.
func Text(s string) string {
	return replace(s, isUnprintable, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// JSON escapes in JSON text what encoding/json leaves raw, such as U+009B. The value stays the same.
func JSON(text string) string {
	// A raw line break can only be the indentation between values.
	needsEscape := func(r rune) bool { return r != '\n' && isUnprintable(r) }
	return replace(text, needsEscape, func(r rune) string {
		escaped := ""
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// replace escapes the runes that need it. For speed, it does not call needsEscape for printable ASCII, which is nearly all input.
func replace(s string, needsEscape func(rune) bool, escape func(rune) string) string {
	isSpecial := func(r rune) bool { return (r < ' ' || r > '~') && needsEscape(r) }
	if !strings.ContainsFunc(s, isSpecial) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if isSpecial(r) {
			out.WriteString(escape(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// bareWord needs no quotes. It does not start with =, which zsh would expand to the path of a command.
var bareWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Shell returns a command line in which each word stays one literal word.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case bareWord.MatchString(word):
			quoted[i] = word
		case strings.ContainsFunc(word, isUnprintable):
			quoted[i] = dollarQuote(word)
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// dollarQuote quotes a word as $'...'. It writes a single quote in octal, so that the word cannot end early even in a shell that
// lacks this syntax.
func dollarQuote(word string) string {
	var out strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}

// Count returns "1 pod" or "2 pods".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "ss") {
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List returns "a", "a and b" or "a, b and c", with at most limit names and then how many more.
func List(names []string, limit int) string {
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Duration returns a round figure: 0.4s, 33s, 21m, 3h20m, 7d19h, 104d.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	// The smaller unit is left out if it is 0, or from ten of the larger unit on.
	inTwoUnits := func(large, small time.Duration, largeUnit, smallUnit string) string {
		rounded := d.Round(small)
		whole, rest := rounded/large, (rounded%large)/small
		if rest > 0 && whole < 10 {
			return fmt.Sprintf("%d%s%d%s", whole, largeUnit, rest, smallUnit)
		}
		return fmt.Sprintf("%d%s", rounded.Round(large)/large, largeUnit)
	}
	switch {
	case d < 10*time.Second:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", max(d, 0).Seconds()), ".0") + "s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < time.Hour:
		return inTwoUnits(time.Minute, time.Second, "m", "s")
	case d < 2*day:
		return inTwoUnits(time.Hour, time.Minute, "h", "m")
	}
	return inTwoUnits(day, time.Hour, "d", "h")
}

// Clock formats a time in UTC: as 15:04:05 if it is on the same day as now, and otherwise as 2006-01-02 15:04.
func Clock(at, now time.Time) string {
	const day = 24 * time.Hour
	if at.Truncate(day).Equal(now.Truncate(day)) {
		return at.UTC().Format(time.TimeOnly)
	}
	return at.UTC().Format("2006-01-02 15:04")
}

// Shorten cuts a text to limit characters, of which the last three are then dots.
func Shorten(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(0, limit-3)]) + "..."
}

// User writes a service account as namespace/name, and any other user as it is.
func User(name string) string {
	if account, isAccount := strings.CutPrefix(name, "system:serviceaccount:"); isAccount {
		return strings.Replace(account, ":", "/", 1)
	}
	return name
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(lists.Filter(parts, func(part string) bool { return part != "" }), separator)
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// WithoutColours drops the codes that a logger, a colouring filter or a terminal's recording puts around words.
func WithoutColours(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colourCode.ReplaceAllString(text, "")
}
