package lab

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Log is what one container has printed. It is safe for concurrent use, and each Write must be whole lines.
type Log struct {
	mutex             sync.Mutex
	current, previous []logLine
	hangs, failsNext  bool
	requests          int
}

type logLine struct {
	at   time.Time
	text []byte
}

// Write prints lines now.
func (l *Log) Write(text []byte) (int, error) {
	l.PrintAt(time.Now(), string(text))
	return len(text), nil
}

// PrintAt prints lines at a time, which must not be before that of the last ones.
func (l *Log) PrintAt(at time.Time, text string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for line := range bytes.Lines([]byte(text)) {
		l.current = append(l.current, logLine{at, bytes.TrimSuffix(line, []byte("\n"))})
	}
}

// Hang makes the kubelet accept requests for this log and never answer, as on a node that has died.
func (l *Log) Hang() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.hangs = true
}

// FailNext makes the kubelet answer the next request with an error.
func (l *Log) FailNext() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.failsNext = true
}

// Requests counts how often the log was asked for.
func (l *Log) Requests() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.requests
}

// restart makes the lines so far those of the previous container.
func (l *Log) restart() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.previous, l.current = l.current, nil
}

// ServeHTTP answers as the kubelet's /containerLogs does: it goes back tailLines, drops what is before sinceTime, and then stops
// at limitBytes, in the middle of a line if need be. It cannot follow.
func (l *Log) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	l.mutex.Lock()
	l.requests++
	lines, previous, hangs, fails := l.current, l.previous, l.hangs, l.failsNext
	l.failsNext = false
	l.mutex.Unlock()
	switch {
	case fails:
		http.Error(w, "the runtime is busy", http.StatusBadRequest)
		return
	case hangs:
		<-r.Context().Done()
		return
	case query.Get("previous") != "true":
	case previous == nil:
		http.Error(w, "previous terminated container not found", http.StatusBadRequest)
		return
	default:
		lines = previous
	}
	_, _ = w.Write(selectLines(lines, query)) // a reader that hangs up is no fault
}

func selectLines(lines []logLine, query url.Values) (text []byte) {
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		lines = lines[max(0, len(lines)-tail):]
	}
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime")) // the zero time keeps all
	if seconds, err := strconv.Atoi(query.Get("sinceSeconds")); err == nil {
		since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	limit, _ := strconv.Atoi(query.Get("limitBytes")) // 0 is no limit
	for _, line := range lines[sort.Search(len(lines), func(i int) bool { return !lines[i].at.Before(since) }):] {
		if query.Get("timestamps") == "true" {
			text = line.at.UTC().AppendFormat(text, "2006-01-02T15:04:05.000000000Z ")
		}
		if text = fmt.Appendf(text, "%s\n", line.text); limit > 0 && len(text) >= limit {
			return text[:limit]
		}
	}
	return text
}

// ReconcilerError returns the line that controller-runtime logs for a pass that has failed.
func ReconcilerError(at time.Time, o client.Object, failure string) string {
	kind := o.GetObjectKind().GroupVersionKind()
	return fmt.Sprintf(`{"level":"error","ts":%q,"msg":"Reconciler error","controller":%q,"controllerGroup":%q,"controllerKind":%[4]q,`+
		`%[4]q:{"name":%[5]q,"namespace":%[6]q},"namespace":%[6]q,"name":%[5]q,"reconcileID":"%[7]x","error":%[8]q}`+"\n",
		at.UTC().Format(time.RFC3339), strings.ToLower(kind.Kind), kind.Group, kind.Kind,
		o.GetName(), o.GetNamespace(), at.UnixNano(), failure)
}
