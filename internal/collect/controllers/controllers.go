// Package controllers finds the pods of the programs behind a live cluster's objects, and reads their logs.
//
// The search is optional and has a time limit. Whatever it cannot read is reported as a skipped check, and never as a gap.
//
// This package only fetches. program.Index matches what was fetched to the programs. It calls a pod proven if the evidence ties it to
// the program, and otherwise the pod is only a candidate.
package controllers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const noPodFound = "no pod was found; name the controller with --controller NAMESPACE/WORKLOAD"

// Options is what a Search takes from the command.
type Options struct {
	Client *cluster.Client
	Out    *sink.Sink
	// Namespace is that of the subjects, which are the objects that the user asks about. It is "" for all namespaces.
	// Named means that the user has named the subjects one by one.
	Namespace string
	Named     bool
	// Given is the workload that the user has named as the controller, if any.
	Given types.NamespacedName
	// Logs is false for a search that only names the programs.
	Logs bool
	// MaxLines is set for a history. It bounds the lines that are taken from the past of each log.
	MaxLines int
}

// Search remembers what it has fetched and how far it has read each log, so that a watch can repeat it cheaply. Its methods
// must not be called concurrently.
type Search struct {
	Options
	// wanted has the programs to look for. One with OfObject is the controller of an object, and any other is a writer of it.
	wanted []engine.Wanted
	logs   map[types.NamespacedName]*podLog
	// skipped has the logs that were not read because of maxLogs.
	skipped []report.Program
	// searched is when the pods were last listed.
	searched time.Time

	mutex sync.Mutex
	// listed has the error of each list that has been sent. It is nil for a list that worked, and for one that was never sent.
	listed map[listing]error
}

// New returns a Search that has fetched nothing.
func New(options Options) *Search {
	return &Search{Options: options, logs: map[types.NamespacedName]*podLog{}, listed: map[listing]error{}}
}

// Round finds the programs that write the objects read so far, and reads the new lines of their logs.
// Lines are matched to objects by name, so the objects must have been read first.
func (s *Search) Round(ctx context.Context) {
	s.wanted = s.Out.Wanted(s.Named)
	if len(s.wanted) == 0 && s.Given.Name == "" {
		return
	}
	s.findPods(ctx)
	if s.Logs {
		s.readLogs(ctx)
	}
}

// Finish reports what could not be checked. It sends no request.
// What goes to UncheckedIfQuiet is shown only in a report that has no warning or error.
func (s *Search) Finish() {
	s.reportUnreadLogs()
	if len(s.skipped) > 0 {
		s.Out.Unchecked(report.Gap{
			What: "the logs of " + plain.Count(len(s.skipped), "more controller pod"),
			Why:  fmt.Sprintf("one run reads at most %d logs; name a type or a namespace to read the others", maxLogs),
		})
	}
	s.reportMissingGiven()
	// reportedGroups is true for the API groups that need no further line.
	reportedGroups := map[string]bool{}
	// withoutPod has the kinds for which no pod was found, and which have no line of their own in the report.
	var withoutPod []string
	for _, w := range s.wanted {
		var found *report.Controller
		s.Out.WithPrograms(func(index *program.Index) { found = index.Find(w.Question) })
		if w.OfObject && !reportedGroups[w.Group] {
			reportedGroups[w.Group] = s.reportUnchecked(w, found)
			if found == nil && !reportedGroups[w.Group] {
				withoutPod = lists.AppendNew(withoutPod, w.Kind)
			}
		}
	}
	if gap, isUnread := s.logsNotTried(withoutPod); isUnread {
		s.Out.UncheckedIfQuiet(gap)
	}
}

// logsNotTried says in one line which logs no attempt was made to read. withoutPod has the kinds that show no sign of a controller.
// Such a type may only hold settings, or its controller may fail before its first write.
func (s *Search) logsNotTried(withoutPod []string) (gap report.Gap, isUnread bool) {
	const shownKinds = 3
	if !s.Logs {
		gap = report.Gap{What: "the logs of controllers", Why: "--logs=false is set, so an error that is only in a log is not seen"}
		return gap, slices.ContainsFunc(s.wanted, func(w engine.Wanted) bool { return w.OfObject })
	}
	gap = report.Gap{What: "the log of any controller of " + plain.List(withoutPod, shownKinds) + " objects", Why: noPodFound}
	return gap, len(withoutPod) > 0 && s.Given.Name == ""
}

// reportUnreadLogs reports the logs that could not be read. Unproven candidates share one line, which is left out if another
// candidate turned out to be the controller.
func (s *Search) reportUnreadLogs() {
	var candidates []*podLog
	isFound := false
	for _, key := range slices.SortedFunc(maps.Keys(s.logs), compareNames) {
		log := s.logs[key]
		isCandidate := len(log.provenGroups) == 0
		switch {
		case log.problem() == "":
			// A candidate turns out to be the controller if its log names one of the objects.
			isFound = isFound || (isCandidate && log.namesSubject)
		case isCandidate && !log.namesSubject:
			candidates = append(candidates, log)
		default:
			what := "the log of " + log.String()
			s.Out.Unchecked(report.Gap{What: what, Why: log.problem(), Topic: what})
		}
	}
	if len(candidates) == 0 || isFound {
		return
	}
	what := "the log of " + candidates[0].String()
	if len(candidates) > 1 {
		what = fmt.Sprintf("the logs of %d pods that may be the controller, such as %s", len(candidates), keyOf(candidates[0].Program))
	}
	s.Out.Unchecked(report.Gap{What: what, Why: candidates[0].problem()})
}

// reportMissingGiven reports a --controller that was not found. That fails the run, unless the pods could not be listed.
func (s *Search) reportMissingGiven() {
	var isThere bool
	s.Out.WithPrograms(func(index *program.Index) { isThere = index.HasGiven() })
	if s.Given.Name == "" || isThere || s.searched.IsZero() {
		return
	}
	gap := report.Gap{What: "--controller " + s.Given.String(), Why: "that namespace has no workload or pod of this name"}
	if err := s.listed[allPods.in(s.Given.Namespace)]; err != nil {
		gap.Why = s.explain(err, "list on pods in "+s.Given.Namespace)
		s.Out.Unchecked(gap)
		return
	}
	s.Out.GapAndFail(gap)
}

// reportUnchecked reports a controller of a custom type that is not running, or whose pod was not found. It returns true if no
// other object of that API group needs such a line.
func (s *Search) reportUnchecked(w engine.Wanted, found *report.Controller) bool {
	what := "the controller of " + w.Kind + " objects"
	if s.Named {
		what = "the controller of " + w.For.String()
	}
	isTried := func(p report.Program) bool { return s.logs[keyOf(p)] != nil }
	// Known has the proven programs. A program's State is "" while it runs normally.
	switch known := found.Known(); {
	case len(known) > 0 && lists.All(known, func(p report.Program) bool { return p.State != "" }):
		state := "is " + known[0].State.Words()
		// If its log could not be read, reportUnreadLogs has already given the reason.
		if log := s.logs[keyOf(known[0])]; log == nil || log.problem() == "" {
			s.Out.UncheckedIfQuiet(report.Gap{What: what, Why: fmt.Sprintf("%s %s, so a lack of changes proves nothing", known[0], state)})
		}
	case len(known) > 0, !s.expectsController(w):
		// The controller is running, or there may be none.
		return false
	case !s.Logs, s.Given.Name != "", slices.ContainsFunc(found.All(), isTried):
		// These have their own line, from logsNotTried, reportMissingGiven and reportUnreadLogs in this order.
		return false
	case s.whyNotFound() != "":
		s.Out.Unchecked(report.Gap{What: "the log of " + what, Why: s.whyNotFound()})
	case found == nil:
		s.Out.UncheckedIfQuiet(report.Gap{What: "the log of " + what, Why: noPodFound})
	default:
		// There are candidates, but their logs were past maxLogs. Finish has one line for all of those.
	}
	return true
}

// expectsController reports whether a program is known to work on the object. That is so if it has a writer, or is Busy: it keeps
// changing, or the user has named it. Many types only hold settings, and have no controller.
func (s *Search) expectsController(w engine.Wanted) bool { return w.Busy || w.Manager != "" }

func keyOf(p report.Program) types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Pod}
}

func compareNames(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) }
