package object

import (
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// LogLine is one line of a controller's log. Its text is as the controller wrote it, and is hidden only when it leaves the program.
type LogLine struct {
	// About is the object that the controller was working on. The line may not give its kind, or its API group.
	About report.ObjectRef `json:"about"`
	// Hint is set for a line without a kind. It has the words that may show the kind, such as the name of the logger.
	Hint string `json:"hint,omitempty"`
	// Guessed means that About is only something of the form namespace/name in the text.
	Guessed bool `json:"guessed,omitempty"`
	// ByWord is weaker still: the line has only the bare name of About, or a word that starts with it. Guessed is then set too.
	ByWord bool `json:"byWord,omitempty"`
	// Debug means that the level of the line is below info.
	Debug bool `json:"debug,omitempty"`
	// Pass is the id that all lines of one reconcile pass share, or "".
	Pass    string `json:"pass,omitempty"`
	Message string `json:"message,omitempty"`
	Error   string `json:"error,omitempty"`
	// Failed means that the line reports an error.
	Failed bool `json:"failed,omitempty"`
	// Complains means that the line tells of a failure in its words, although its level is info or warning.
	Complains bool `json:"complains,omitempty"`
	// Pod is namespace/name or only the name, where it is known.
	Pod string `json:"pod,omitempty"`
	// Crashes is set on the error that a container ended with while it worked on the object. It counts the container's restarts.
	Crashes int `json:"crashes,omitempty"`
	// Withheld replaces the text in a recording. Lines that had the same Template get the same number.
	Withheld int `json:"withheld,omitempty"`
}

// HasKind reports whether a field of the line gives the object's kind, so that it cannot be about another object of that name.
func (l *LogLine) HasKind() bool { return l.About.Kind != "" && !l.Guessed }

// NameByWord makes the line be about an object whose bare name it has.
func (l *LogLine) NameByWord(about report.ObjectRef) {
	l.About, l.Hint = about, ""
	l.Guessed, l.ByWord = true, true
}

// HasOnlyName reports whether nothing but a bare name ties the line to its object. That is no proof that the pod works on the object.
// A built-in object is found by its name only where the line mentions its kind too.
func (l *LogLine) HasOnlyName() bool { return l.ByWord && !IsBuiltIn(l.About.Group()) }

// Clone returns a copy that does not keep the surrounding log in memory.
func (l *LogLine) Clone() *LogLine {
	clone := *l
	about := &clone.About
	for _, text := range []*string{&about.Kind, &about.Namespace, &about.Name, &clone.Pass, &clone.Message, &clone.Error, &clone.Pod} {
		*text = strings.Clone(*text)
	}
	return &clone
}

// Withhold drops the text, and leaves what is needed to count the line. number stands for its Template. hint replaces Hint, which can
// repeat the message.
func (l *LogLine) Withhold(number int, hint string) {
	l.Message, l.Error, l.Hint, l.Withheld = "", "", hint, number
}

// Template is equal for lines that differ only in their ids and numbers: it leaves out each word that has a digit.
func (l *LogLine) Template() string { return string(l.AppendTemplate(nil)) }

// AppendTemplate is Template without a new string for each line.
func (l *LogLine) AppendTemplate(template []byte) []byte {
	// Only this many bytes of the message and of the error are compared.
	const longest = 300
	if l.Withheld > 0 {
		return strconv.AppendInt(template, int64(l.Withheld), 10)
	}
	for _, text := range [...]string{l.Message, l.Error} {
		wordStart, hasDigit := len(template), false
		for _, char := range []byte(text[:min(len(text), longest)]) {
			switch {
			case char <= ' ':
				wordStart, hasDigit = len(template), false
			case char >= '0' && char <= '9':
				// Take back what was appended of this word, and skip the rest of it.
				template, hasDigit = template[:wordStart], true
			case !hasDigit:
				template = append(template, char)
			}
		}
		template = append(template, ' ')
	}
	if l.Failed {
		template = append(template, '!')
	}
	return template
}
