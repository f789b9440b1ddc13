package files

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/logs"
)

// isLogLine reports whether a line is from a controller's log. It is false for an object or an audit event, even with a time in front.
func isLogLine(line []byte) bool {
	// Most input is objects and audit events, which say so at once.
	for _, start := range []string{`{"apiVersion"`, `{"kind"`, `{"type"`, `{"driftcheck"`, `{"object"`} {
		if bytes.HasPrefix(line, []byte(start)) {
			return false
		}
	}
	text := string(line)
	// The legacy form of the audit log has a message of its own.
	if documents.MentionsAudit(text) || strings.Contains(text, ` AUDIT: id="`) {
		return false
	}
	_, known := logs.Parse(text)
	return known
}

// logPart is what some lines of a log show.
type logPart struct {
	// LogLines is the text. Its Pod is set only inside a cluster-info dump. Its Sure is false for the first few lines of a file, which
	// may be kubectl's own warnings before a dump.
	documents.LogLines
	// lines leaves out stack traces and the like. One without a time has that of the line before it.
	lines []logs.Line
	// last is the time of the last line that has one.
	last time.Time
}

// logParts has the parts that have been delivered. Using their memory again is much of the speed.
var logParts = sync.Pool{New: func() any { return &logPart{} }}

func parseLog(text documents.LogLines) *logPart {
	part := logParts.Get().(*logPart) //nolint:forcetypeassert // the pool has no other type
	*part = logPart{LogLines: text, lines: part.lines[:0]}
	var parser logs.Parser
	for written := range strings.Lines(text.Text) {
		line, known := parser.Parse(written)
		if !known {
			continue
		}
		if line.At.IsZero() {
			line.At = part.last
		}
		part.last = line.At
		// Guessed means that the object's name was only picked out of the message. That counts only if the text is sure to be a log.
		// The pod's name in front of a line, from kubectl logs --prefix, makes that sure too.
		if line.IsPanic || text.Sure || line.Pod != "" || !line.Guessed {
			line.Pod = cmp.Or(text.Pod, line.Pod)
			part.lines = append(part.lines, line)
		}
	}
	return part
}

// takeLog delivers the lines of a part of a log, and counts them as usable content of the file.
// It resets file.unusable, which counts the problems in a row and ends the file if there are too many.
func (r *reading) takeLog(file *dumpFile, part *logPart) {
	defer logParts.Put(part)
	// A cluster-info dump, a folder or an archive has the logs of all pods, and not only of controllers.
	mayBeAnyPod := part.Pod != "" || !file.isNamedText()
	for i := range part.lines {
		line := &part.lines[i]
		file.unusable = 0
		// A line without an object may still have the bare name of one. That is looked for only in a log that the user has chosen.
		if r.sortFailed != nil || !file.attributePanic(line) || (line.About.Name == "" && mayBeAnyPod) {
			continue
		}
		// In the log of any pod, a name without a kind is too weak to get its object judged. The line is then only context.
		isContext := mayBeAnyPod && !line.HasKind()
		if !isContext || file.isNamedText() {
			r.countDocument(file)
		}
		r.takeLogLine(file, line, isContext)
	}
	// A log that the user has named is usable even if none of its lines is about an object.
	if part.Sure && part.Pod == "" {
		file.unusable = 0
		if file.isNamedText() {
			r.countDocument(file)
			// The data reaches this time, even if the last lines are about no object.
			r.lastLogged = part.last
		}
	}
}

// isNamedText is false for a file that was only found in a folder or an archive.
func (f *dumpFile) isNamedText() bool { return f.Source.Named && !f.Source.InArchive }

// takeLogLine delivers one line at once or, if the input has to be sorted first, adds it to r.order.
// If the line does not name its pod, the path of the file may.
func (r *reading) takeLogLine(file *dumpFile, line *logs.Line, isContext bool) {
	if line.Pod == "" {
		if file.pod == nil {
			file.pod = ptr.To(podInPath(file.Source.Name))
		}
		line.Pod = *file.pod
	}
	if r.sorts || file.Source.InArchive {
		origin := object.Origin{File: len(r.names) - 1}
		r.sortFailed = r.order.Add(&object.Observation{Log: ptr.To(line.LogLine), At: line.At, Related: isContext, Origin: origin})
		return
	}
	r.logged = object.Observation{Log: &line.LogLine, At: line.At, Related: isContext}
	r.deliverDated(&r.logged)
}

// attributePanic gives a panic the object of the line before it, because Go's report of a crash names none. It returns false for a
// panic that is about no object. For any other line, it remembers the object and returns true.
func (f *dumpFile) attributePanic(line *logs.Line) bool {
	if line.IsPanic {
		line.At = cmp.Or(line.At, f.lastAbout.At)
		line.Crashes = 1
		line.Follow(f.lastAbout)
		return line.About.Name != ""
	}
	if !line.Guessed {
		at := cmp.Or(line.At, f.lastAbout.At)
		f.lastAbout = *line
		f.lastAbout.At = at
	}
	return true
}

// logPaths are where must-gather, a support bundle and a node keep the log of a pod.
var logPaths = regexp.MustCompile(`namespaces/([^/]+)/pods/([^/]+)/|pods/logs/([^/]+)/([^/]+)/|pods/([^/_]+)_([^/_]+)_[^/]+/`)

// podInPath returns namespace/name, or "".
func podInPath(path string) string {
	parts := logPaths.FindStringSubmatch(filepath.ToSlash(path))
	if parts == nil {
		return ""
	}
	return plain.Join("/", parts[1:]...)
}

// deliverDated delivers an observation, and first adds the year to a klog time, which has none. The year is that of the other
// data or, if there is none, the latest that does not put the time in the future.
func (r *reading) deliverDated(seen *object.Observation) {
	if seen.At.Year() != 0 {
		if seen.Log == nil {
			r.yearReference = object.Later(r.yearReference, seen.At)
		}
		if seen.Object != nil && r.yearReference.IsZero() {
			r.yearReference = seen.Object.LastWrite()
		}
		r.deliver(seen)
		return
	}
	near := cmp.Or(r.yearReference, time.Now())
	seen.At = seen.At.AddDate(near.Year(), 0, 0)
	// A time that is half a year after the other data, or more than a day in the future, is from the year before.
	const ahead = 180 * 24 * time.Hour
	if seen.At.Sub(near) > ahead || time.Until(seen.At) > 24*time.Hour {
		seen.At = seen.At.AddDate(-1, 0, 0)
	}
	r.deliver(seen)
}
