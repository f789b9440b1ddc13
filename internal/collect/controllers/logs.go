package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/logs"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// One round reads maxLogs logs and maxBytes in all, and no more than maxLogBytes of one log.
	maxLogs     = 20
	maxBytes    = 32 << 20
	maxLogBytes = 8 << 20
	// usualLine is the assumed length of a log line in bytes. It turns a limit in bytes into a number of lines to ask for.
	usualLine = 800
	// lookBack is how far back a log is read. It is long enough for six failures at controller-runtime's longest back-off.
	lookBack = 3 * time.Hour
	// minLogReach is how far back a truncated log must reach. If it does, the report does not mention the truncation.
	minLogReach = 15 * time.Minute
)

// A round is one reading of all chosen logs, and a watch makes many. A program is proven if the data shows that it works on an object.
// Any other is only a candidate, whose log may be about other objects of the same name.

// podLog is the log of one container, and how far it has been read.
type podLog struct {
	report.Program
	// provenGroups has the API groups that the program is proven to work on. "" stands for the built-in ones.
	provenGroups []string
	// readUpTo is the time of the last line that was taken, by the node's clock.
	readUpTo time.Time
	// crashed is the time of the last panic that was taken.
	crashed time.Time
	// failure says why the latest round got nothing of it. The next round starts at readUpTo, and so makes up for that.
	failure string
	// loss says why some of its lines are missing for good.
	loss string
	// namesSubject means that it has had a line about an object in the data.
	namesSubject bool
}

// problem says why the log could not be read, or not all of it.
func (l *podLog) problem() string { return cmp.Or(l.failure, l.loss) }

// chooseLogs picks up to maxLogs logs. The proven programs of busy objects come first, and unproven candidates last.
func (s *Search) chooseLogs() (chosen []*podLog) {
	type choice struct {
		program.Pod
		group string
	}
	var all []choice
	s.Out.WithPrograms(func(index *program.Index) {
		for _, w := range s.wanted {
			for _, p := range index.Pods(w.Question) {
				if p.Pod != "" {
					all = append(all, choice{p, w.Group})
				}
			}
		}
		for _, p := range index.GivenPods() {
			all = append(all, choice{p, anyGroup})
		}
	})
	slices.SortStableFunc(all, func(a, b choice) int { return lists.FalseFirst(!a.Proven, !b.Proven) })
	s.skipped = nil
	for _, same := range lists.GroupBy(all, func(c choice) string { return c.String() }) {
		if len(chosen) == maxLogs {
			s.skipped = append(s.skipped, same[0].Program)
			continue
		}
		key := keyOf(same[0].Program)
		if s.logs[key] == nil {
			s.logs[key] = &podLog{}
		}
		log := s.logs[key]
		log.Program = same[0].Program
		for _, c := range lists.Filter(same, func(c choice) bool { return c.Proven }) {
			log.provenGroups = lists.AppendNew(log.provenGroups, c.group)
		}
		chosen = append(chosen, log)
	}
	return chosen
}

// anyGroup in podLog.provenGroups marks the pod that the user has named with --controller. That pod is taken to work on all API groups.
const anyGroup = "*"

func (s *Search) readLogs(ctx context.Context) {
	chosen := s.chooseLogs()
	ctx, cancel := context.WithTimeout(ctx, s.Client.ShortWait())
	defer cancel()
	lines := make([][]logs.Line, len(chosen))
	var tasks backport.WaitGroup
	for i, log := range chosen {
		tasks.Go(func() { lines[i] = s.readLog(ctx, log, min(maxLogBytes, maxBytes/len(chosen))) })
	}
	tasks.Wait()
	// Two copies of a controller may log about one object, and its lines must be added in order.
	all := slices.Concat(lines...)
	slices.SortStableFunc(all, func(a, b logs.Line) int { return a.At.Compare(b.At) })
	for i := range all {
		s.Out.AddLog(&all[i].LogLine, all[i].At)
	}
	s.noteLogs(chosen)
}

// noteLogs tells the sink which logs this round could not read. A watch can then say so at once, and does not conclude from the
// missing lines that an error has stopped.
func (s *Search) noteLogs(chosen []*podLog) {
	var read, unread []report.Program
	var why []report.Gap
	for _, log := range chosen {
		switch {
		case log.failure == "":
			read = append(read, log.Program)
		// The log of a mere candidate is not missed, unless it has had a line about an object in the data.
		case len(log.provenGroups) > 0 || log.namesSubject:
			unread = append(unread, log.Program)
			// Topic keeps this one gap, although the error may quote a port or a duration that differs each time.
			what := "the log of " + log.String()
			why = append(why, report.Gap{What: what, Why: log.failure, Topic: what})
		}
	}
	s.Out.NoteLogs(read, unread, why)
}

// readLog returns the new lines that are about objects in the data.
func (s *Search) readLog(ctx context.Context, log *podLog, bytes int) (lines []logs.Line) {
	log.failure = ""
	if isDown(log.Program) {
		log.failure = plain.Join(": ", "the pod is not running", log.Reason)
		return nil
	}
	const previousContainer, currentContainer = true, false
	isFirst, hasPrevious := log.readUpTo.IsZero(), false
	if log.State == report.CrashLooping {
		// The log of the previous container shows the crash. An error is ignored, because the node may have removed that container.
		if text, _, err := s.fetch(ctx, log, previousContainer, bytes/2); err == nil {
			lines, hasPrevious = append(s.take(log, text), s.takeCrash(log, text)...), true
		}
		// The two containers share the budget.
		bytes /= 2
	}
	text, isCut, err := s.fetch(ctx, log, currentContainer, bytes)
	switch {
	case !isFirst && (errors.Is(err, context.Canceled) || apierrors.IsNotFound(err)):
		// The watch has ended, or another pod has taken over, which the next round looks for.
		s.searchSoon()
	case err != nil && !hasPrevious:
		log.failure = s.explain(err, "get on pods/log in "+log.Namespace)
	case isCut:
		log.loss = cmp.Or(s.describeCut(text), log.loss)
	}
	lines = append(lines, s.take(log, text)...)
	if s.MaxLines > 0 && isFirst && len(lines) > s.MaxLines {
		log.loss = fmt.Sprintf("only its last %d lines about these objects are shown; raise --limit to see more", s.MaxLines)
		lines = lists.Tail(lines, s.MaxLines)
	}
	// A node whose clock is ahead must not move the time of the whole report.
	if ahead := log.readUpTo.Sub(s.Client.Now()); ahead > 2*time.Second {
		for i := range lines {
			lines[i].At = lines[i].At.Add(-ahead)
		}
	}
	return lines
}

// searchSoon makes the next round list the pods again.
func (s *Search) searchSoon() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.searched = s.searched.Add(-searchAgain)
}

// fetch returns the newest lines, and whether older ones had to be left out. On an error it returns no lines: the part that
// arrived is the oldest, and would make a loop look as if it had stopped.
func (s *Search) fetch(ctx context.Context, log *podLog, previous bool, bytes int) (text string, isCut bool, err error) {
	query := cluster.LogQuery{
		Namespace: log.Namespace, Pod: log.Pod, Container: log.Container, Previous: previous,
		Since: object.Later(log.readUpTo, s.Client.Now().Add(-lookBack)), Lines: bytes / usualLine, Bytes: bytes,
	}
	text, err = s.Client.Log(ctx, query)
	if err == nil && len(text) >= bytes {
		// The lines are longer than usual, and the limit has cut off the newest.
		query.Lines = max(1, strings.Count(text, "\n")/2)
		text, err = s.Client.Log(ctx, query)
		isCut = true
	}
	if err != nil {
		return "", false, err
	}
	return text, isCut || strings.Count(text, "\n") >= query.Lines, nil
}

// describeCut says that a log was truncated, or returns "" if the part that was read reaches back far enough. A reach far beyond
// lookBack means that the first line has no usable timestamp.
func (s *Search) describeCut(text string) string {
	stamp, _, _ := strings.Cut(text, " ")
	reach := s.Client.Now().Sub(object.ParseTime(stamp))
	if reach >= minLogReach && reach <= 2*lookBack {
		return ""
	}
	return "the log is too long, so only its last " + plain.Count(strings.Count(text, "\n"), "line") + " could be read"
}

// take returns the lines that are newer than those before, and about an object in the data.
func (s *Search) take(log *podLog, text string) (lines []logs.Line) {
	known := log.readUpTo
	var parser logs.Parser
	for raw := range strings.Lines(text) {
		line, isLine := parser.Parse(raw)
		if !isLine || !line.At.After(known) {
			continue
		}
		log.readUpTo = object.Later(log.readUpTo, line.At)
		line.Pod = keyOf(log.Program).String()
		if line.About.Name == "" && !line.IsPanic {
			s.nameLine(log, &line)
		}
		if s.concerns(log, &line.LogLine) {
			log.namesSubject = true
			line.LogLine = *line.Clone()
			lines = append(lines, line)
		}
	}
	return lines
}

// nameLine looks for an object among the words of a line. The errors of a mere candidate that name no object are nobody's concern.
func (s *Search) nameLine(log *podLog, line *logs.Line) {
	if isProven := len(log.provenGroups) > 0; isProven {
		s.Out.NameLine(&line.LogLine, line.At)
	} else {
		s.Out.NameCandidatesLine(&line.LogLine)
	}
}

// concerns reports whether a line is about an object in the data. A line without a kind may be about another type's object of
// the same name. So it counts only in the log of a program that is proven to work on this type.
func (s *Search) concerns(log *podLog, line *object.LogLine) bool {
	// A line with AnyName is about a whole type, which an informer cannot list.
	if line.About.Name == "" || line.About.Name == object.AnyName {
		// That failure blocks the work on the subjects too, so it counts in the log of a proven program. It does not belong in the
		// output of the history command, which sets MaxLines.
		return line.About.Name != "" && len(log.provenGroups) > 0 && s.MaxLines == 0
	}
	ref, isRead := s.Out.Logged(line)
	group := ref.Group()
	if object.IsBuiltIn(group) {
		group = ""
	}
	mentionsKind := line.HasKind() || (line.ByWord && !line.HasOnlyName())
	return isRead && (mentionsKind || slices.Contains(log.provenGroups, group) || slices.Contains(log.provenGroups, anyGroup))
}

// takeCrash notes the error with which a container ended. If it panicked while working on an object in the data, it also returns that line.
func (s *Search) takeCrash(log *podLog, text string) []logs.Line {
	crash, found := logs.CrashIn(text)
	concerns := found && s.concerns(log, &crash.LogLine)
	// Do not show an ordinary error about an object that the user did not ask about.
	if !found || (!crash.Panicked && crash.About.Name != "" && !concerns) {
		return nil
	}
	s.Out.WithPrograms(func(index *program.Index) { index.AddCrash(keyOf(log.Program), strings.Clone(crash.Text())) })
	if !concerns || !crash.Panicked || !crash.At.After(log.crashed) {
		return nil
	}
	log.crashed = crash.At
	crash.Pod, crash.Crashes = keyOf(log.Program).String(), max(1, log.Restarts)
	crash.LogLine = *crash.Clone()
	return []logs.Line{crash.Line}
}
