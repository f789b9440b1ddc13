package logs

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-logfmt/logfmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// formats are tried in this order. Each looks at the first bytes before it does any work.
var formats = []func(r *record, text string) (known bool){
	readJSON,    // zap, klog, slog, logrus, Knative, kopf and most others
	readConsole, // zap's development mode, kubebuilder's default
	readKlog,
	readLogfmt, // logrus, go-kit and slog
	readPanic,
	readTimed, // Java, kopf, Go's own logger, and whatever else starts with a date
}

func (r *record) read(text string) (known bool) {
	for _, format := range formats {
		if r.reset(); format(r, text) {
			return true
		}
	}
	r.reset()
	return false
}

func (r *record) reset() { *r = record{fields: r.fields[:0]} }

// complete takes the time, the level and the message from the fields. It reports whether there is a message.
func (r *record) complete() bool {
	r.at = cmp.Or(r.at, readTime(r.get("ts", "time", "timestamp", "@timestamp")))
	r.level = cmp.Or(r.level, r.get("level", "severity", "lvl", "log.level"))
	r.message = cmp.Or(r.message, r.get("msg", "message"))
	// klog's JSON has no level, but gives a verbosity to all lines that are not errors.
	if r.level == "" && r.get("v") == "" && r.get("err") != "" {
		r.level = "error"
	}
	return r.message != ""
}

func readJSON(r *record, text string) bool {
	if !strings.HasPrefix(text, `{"`) {
		return false
	}
	r.addJSON(text)
	// A Kubernetes Event, a Status and a log store's record have a message too.
	isLog := r.complete() && r.get("apiVersion") == "" && (r.level != "" || r.get("caller", "logger") != "")
	return isLog
}

func (r *record) addJSON(text string) {
	in := value.Walk(text)
	for name := range in.Members() {
		switch item := in.Next(); {
		case name == "stacktrace", item == "null":
		case value.IsString(item):
			r.fields = append(r.fields, field{name, value.Text(item)})
		default:
			r.fields = append(r.fields, field{name, item})
		}
	}
}

// readConsole reads the time, the level, perhaps a logger and a caller, the message and the fields, with tabs between them.
func readConsole(r *record, text string) bool {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return false
	}
	cells := strings.Split(text, "\t")
	// A line has at least the time, the level and the message.
	const least = 3
	if len(cells) < least || !level.MatchString(strings.ToUpper(cells[1])) {
		return false
	}
	if last := cells[len(cells)-1]; strings.HasPrefix(last, `{"`) && len(cells) > least {
		r.addJSON(last)
		cells = cells[:len(cells)-1]
	}
	r.at, r.level, r.message = readTime(cells[0]), cells[1], cells[len(cells)-1]
	if len(cells) > least {
		r.fields = append(r.fields, field{"logger", cells[2]})
	}
	return !r.at.IsZero()
}

var klogHeader = regexp.MustCompile(`^([IWEF])(\d{4} \d\d:\d\d:\d\d\.\d+) +\d+ [^\] ]+\] `)

func readKlog(r *record, text string) bool {
	if len(text) < len("I0102 ") || text[5] != ' ' {
		return false
	}
	header := klogHeader.FindStringSubmatch(text)
	if header == nil {
		return false
	}
	r.level, r.message = header[1], text[len(header[0]):]
	r.at, _ = time.Parse("0102 15:04:05", header[2]) // the zero time if there is no such day
	// The first adapter for logr writes the logger, and then only pairs.
	if logger, pairs, found := strings.Cut(r.message, `"msg"=`); found && strings.Count(logger, " ") <= 1 {
		r.addPairs(` "msg"=` + pairs)
		r.message = r.get("msg")
		r.fields = append(r.fields, field{"logger", strings.TrimSpace(logger)})
	} else if quoted, err := strconv.QuotedPrefix(r.message); err == nil && quoted[0] == '"' {
		r.addPairs(r.message[len(quoted):])
		r.message, _ = strconv.Unquote(quoted) // it has just been checked
		// A later adapter for logr puts the logger before the message, where it looks like namespace/name.
		if logger, rest, found := strings.Cut(r.message, ": "); found && strings.Contains(logger, "/") && !strings.Contains(logger, " ") {
			r.message = rest
			r.fields = append(r.fields, field{"logger", logger})
		}
	}
	return true
}

func readLogfmt(r *record, text string) bool {
	first, _, _ := strings.Cut(text, " ")
	if !strings.Contains(first, "=") || !strings.Contains(text, "msg=") {
		return false
	}
	r.addPairs(text)
	return r.complete()
}

// klogMap is a value that klog writes as bare JSON, which logfmt does not allow.
var klogMap = regexp.MustCompile(`=(\{".*?\})( \S+=|$)`)

// addPairs keeps the pairs before the first that is broken.
func (r *record) addPairs(text string) {
	if strings.Contains(text, `={"`) {
		text = klogMap.ReplaceAllStringFunc(text, func(pair string) string {
			parts := klogMap.FindStringSubmatch(pair)
			return "=" + strconv.Quote(parts[1]) + parts[2]
		})
	}
	// Older releases of klog put the keys in quotes too.
	if strings.Contains(text, `"=`) {
		text = quotedKey.ReplaceAllString(text, " $1=")
	}
	pairs := logfmt.NewDecoderSize(strings.NewReader(text), len(text)+1)
	for pairs.ScanRecord() {
		for pairs.ScanKeyval() {
			r.fields = append(r.fields, field{string(pairs.Key()), string(pairs.Value())})
		}
	}
}

var quotedKey = regexp.MustCompile(` "([\w./-]+)"=`)

// runtimePanic is the level of what Go's runtime prints as it ends a program. No logger has it.
const runtimePanic = "runtime panic"

func readPanic(r *record, text string) bool {
	r.level, r.message = runtimePanic, text
	return strings.HasPrefix(text, "panic: ") || strings.HasPrefix(text, "fatal error: ")
}

var (
	leadingTime = regexp.MustCompile(`^\[?(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)\]?\s`)
	// level matches the name of a log level.
	level = regexp.MustCompile(`\b(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|SEVERE|CRITICAL|FATAL|D?PANIC|LEVEL)\b`)
	// javaPlace is the class and the line that log4j puts before a message.
	javaPlace = regexp.MustCompile(`^[\s\]]*(?:\S+ - )?`)
)

func readTimed(r *record, text string) bool {
	if text == "" || (text[0] != '[' && text[0] != '2') {
		return false
	}
	stamp := leadingTime.FindStringSubmatch(text)
	if stamp == nil {
		return false
	}
	known := readAfterTime(r, text[len(stamp[0]):])
	r.at = readTime(stamp[1])
	return known
}

// stackFrame is a line of a stack trace, which has a time too if the runtime has added one.
var stackFrame = regexp.MustCompile(`^(?:\s|$|goroutine \d|Traceback |Caused by: |created by |\S+\.\S+(?:\(.*\))?$)`)

// readAfterTime reads a format that it does not know. It looks for a level near the start, and takes the rest as the message.
func readAfterTime(r *record, text string) bool {
	const maxHeader = 100
	if stackFrame.MatchString(text) && !level.MatchString(text[:min(len(text), maxHeader)]) {
		return false
	}
	// capnslog has one letter for the level.
	if len(text) > len("E | ") && text[1:4] == " | " {
		r.level, r.message = text[:1], text[4:]
		return true
	}
	r.message = text
	if at := level.FindStringIndex(text[:min(len(text), maxHeader)]); at != nil {
		r.level, r.message = text[at[0]:at[1]], text[at[1]:]
		r.message = r.message[len(javaPlace.FindString(r.message)):]
	}
	// Without a field for the error, a warning can only say so in words.
	if (r.level == "" || strings.HasPrefix(r.level, "WARN")) && failureWords.MatchString(r.message) {
		r.level = "error"
	}
	return true
}

var failureWords = regexp.MustCompile(`(?i)\b(?:failed|error|exception|cannot|could not|unable to|invalid)\b`)

var timeLayouts = []string{
	time.RFC3339Nano, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006/01/02 15:04:05",
}

// readTime takes a time without a zone for UTC, as in a container. It returns the zero time for anything else.
func readTime(text string) time.Time {
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC()
		}
	}
	const earliest, latest, perSecond = 1.4e9, 4e9, 1000
	number, _ := strconv.ParseFloat(text, 64) // 0 is not a valid time
	// zap counts seconds since 1970, and klog milliseconds.
	if number > latest {
		number /= perSecond
	}
	if !(number > earliest && number < latest) {
		return time.Time{}
	}
	return time.UnixMicro(int64(number * 1e6)).UTC()
}
