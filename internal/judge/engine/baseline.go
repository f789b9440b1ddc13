package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// shortLook is how long a live run must sample requests to show that a loop is gone. A short sample finds only loops with a period
// of up to 500 ms, and a loop counts as stopped after five missed rounds.
const shortLook = 5 * 500 * time.Millisecond

// sources are the kinds of evidence that a run has had, beside objects and Events.
type sources struct {
	requests bool
	// loggedKinds has the kinds that a line of a log was about. logsRead has the pods whose logs a live run has read.
	loggedKinds map[string]bool
	logsRead    []report.Program
	// since is the earliest time that any observation has.
	since time.Time
}

func (s *sources) note(seen *object.Observation) {
	s.requests = s.requests || seen.Write != nil || seen.Refusal != nil || seen.Sample != nil
	if seen.Log != nil && !s.loggedKinds[seen.Log.About.Kind] {
		s.loggedKinds[strings.Clone(seen.Log.About.Kind)] = true
	}
	if s.since.IsZero() || (!seen.At.IsZero() && seen.At.Before(s.since)) {
		s.since = seen.At
	}
}

// AddCompared notes an object that diff has compared with its manifest.
func (e *Engine) AddCompared(ref report.ObjectRef) {
	if e.options.Baseline != nil {
		e.compared[object.KeyOf(ref).Clone()] = true
	}
}

// comparison finds out what has become of the findings of a baseline.
type comparison struct {
	*Engine
	result *report.Report
	// stopped has the loops that this run has seen end, by longID.
	stopped map[string]report.Finding
}

// compare marks the findings as new or known. The baseline is an earlier report. Each of its findings that this run lacks is listed as
// gone, or as unchecked if this run could not have seen it.
func (e *Engine) compare(result *report.Report) {
	earlier := e.options.Baseline
	earlier.Mark(result.Findings)
	result.Baseline = &report.Baseline{Until: earlier.Until, Gone: []report.Gone{}, Note: earlier.Note(result.Command, e.options.Scope)}
	c := comparison{Engine: e, result: result, stopped: map[string]report.Finding{}}
	for _, f := range result.Findings {
		if f.Evidence.Stopped {
			c.stopped[longID(f)] = f
		}
	}
	for _, f := range earlier.Missing(result.Findings) {
		path, _ := fields.Parse(f.Path) // a finding without a field has no path
		if e.options.Ignored.Matches(f, path) {
			continue
		}
		if why := c.whyUnchecked(f); why != "" {
			what := f.Rule + " on " + plain.Join(" in ", f.Object.String(), f.Object.Namespace)
			result.Baseline.Unchecked = append(result.Baseline.Unchecked, report.Gap{What: what, Why: why})
		} else {
			result.Baseline.Gone = append(result.Baseline.Gone, c.gone(f, path))
		}
	}
}

func longID(f report.Finding) string { return report.LongFindingID(f.Rule, f.Object, f.Identity()) }

// track returns the history of an object, or nil if this run has not seen it, and the store of its cluster. For an unknown cluster it
// returns the first store, because callers still need the times of this run.
func (c comparison) track(ref report.ObjectRef) (*history.Track, *history.Store) {
	at := slices.IndexFunc(c.clusters, func(known *cluster) bool { return known.name == ref.Cluster })
	store := c.clusters[max(0, at)].store
	if at < 0 {
		return nil, store
	}
	return store.Find(ref), store
}

// whyUnchecked says why this run could not have seen a finding of the baseline, so that its absence proves nothing.
// It returns "" if the run could have seen it.
func (c comparison) whyUnchecked(f report.Finding) string {
	if _, hasStopped := c.stopped[longID(f)]; hasStopped {
		return ""
	}
	at := slices.IndexFunc(c.options.Rules, func(rule *rules.Rule) bool { return rule.ID == f.Rule })
	if at < 0 {
		return c.options.Command + " does not run that rule"
	}
	coverage := c.result.Coverage
	isLive := len(c.options.From) == 0
	sawAllLive := isLive && len(coverage.Unchecked) == 0
	track, store := c.track(f.Object)
	// A live run that could read everything proves that an object which it did not see is deleted.
	isDeleted := (track == nil && sawAllLive) || (track != nil && track.Deleted)
	sawRequests := c.sources.requests || (sawAllLive && c.options.SamplesRequests)
	changedField := f.Path != "" && f.Pace().Changes > 0
	switch {
	case slices.Contains(c.options.Rules[at].Needs, rules.Requests) && !sawRequests:
		return "it shows only in requests, which this run could not see"
	case slices.Contains(c.options.Rules[at].Needs, rules.Reads) && coverage.Reads == 0:
		return "it shows only in an audit log with reads, which this run did not have"
	case verdict.RestsOnLog(f) && !isDeleted && !c.hasLogOf(f, track):
		return "it shows in the controller's log, which this run has not read"
	case changedField && track != nil && track.Exists() && track.EndsUndated() && store.WatchedFrom.IsZero():
		return "the latest changes to the object left no time, so the loop may still run; flapping --for sees each change as it comes"
	case track != nil && track.Subject, c.compared[object.KeyOf(f.Object)]:
		// This run has judged the object, so it would have made the finding again.
		return ""
	case !c.options.Covers(f.Object) && !c.options.Baseline.HasScope(c.options.Scope):
		return "this run does not look at that object"
	case track == nil && len(coverage.Gaps) > 0:
		return "the object was not seen, and this run has gaps"
	}
	return ""
}

// hasLogOf reports whether this run has read the log in which a finding showed. The log of another controller proves nothing.
func (c comparison) hasLogOf(f report.Finding, track *history.Track) bool {
	return (track != nil && track.Log() != nil) || c.sources.loggedKinds[f.Object.Kind] || verdict.IsLoggedBy(f, c.sources.logsRead)
}

// gone describes a finding of the baseline that this run did not make again. For a loop it also says for how long the loop has been
// missing, and whether that is too short to tell.
func (c comparison) gone(f report.Finding, path fields.Path) report.Gone {
	gone := report.Gone{
		ID: f.ID, Rule: f.Rule, Severity: f.Severity, Object: f.Object, Path: f.Path,
		Message: f.Message, Verdict: f.Verdict, Before: f.Pace(),
	}
	track, store := c.track(f.Object)
	isThere := (track != nil && !track.Deleted) || c.compared[object.KeyOf(f.Object)]
	// A finding with a Client is about reads. An object that is only read has no track, so it may still exist.
	gone.Absent = !isThere && !object.IsUnnamed(f.Object) && f.Client == ""
	if track != nil && track.Exists() && !track.MetadataOnly && len(path) > 0 {
		gone.Value = valueAt(track, path)
	}
	// A finding that counted no changes was not a loop, so there is no quiet time to wait for.
	if gone.Before.Changes == 0 {
		return gone
	}
	start := c.seenFrom(f, track, store)
	if stopped, hasStopped := c.stopped[longID(f)]; hasStopped {
		gone.StoppedAt, start = stopped.Evidence.Until, stopped.Evidence.Until
	}
	gone.After.Seconds = max(0, store.Now.Sub(start).Seconds())
	if track != nil && track.Field(path) != nil {
		gone.After.Changes = lists.Count(track.Field(path).Steps, func(step history.Step) bool { return step.At.After(start) })
	}
	isDeleted := track != nil && track.Deleted
	if needed := c.quietNeeded(f, start, store); gone.StoppedAt.IsZero() && !isDeleted && store.Now.Sub(start) < needed {
		gone.TooEarly, gone.NeededSeconds = true, needed.Seconds()
	}
	return gone
}

// quietNeeded returns how long a loop must have been missing since start to count as gone. A baseline does not record the loop's
// longest pause, so its period is used instead.
func (c comparison) quietNeeded(f report.Finding, start time.Time, store *history.Store) time.Duration {
	period := f.Evidence.Period()
	isSampled := func(rule *rules.Rule) bool { return rule.ID == f.Rule && slices.Contains(rule.Needs, rules.Requests) }
	const watched, unwatched = true, false
	if c.options.SamplesRequests && slices.ContainsFunc(c.options.Rules, isSampled) {
		// A live run sees requests only while it looks, so it can never outwait a back-off. The writers are therefore left out.
		return max(shortLook, rules.QuietNeeded(period, nil, watched))
	}
	period = max(time.Second, period)
	// A watch sees every change, so a shorter quiet time is enough under it. That needs the loop's period to be known.
	underWatch := rules.QuietNeeded(period, f.Evidence.Writers, watched)
	if f.Evidence.PeriodSeconds > 0 && !store.WatchedFrom.IsZero() && store.Now.Sub(object.Later(start, store.WatchedFrom)) >= underWatch {
		return underWatch
	}
	return rules.QuietNeeded(period, f.Evidence.Writers, unwatched)
}

// seenFrom returns the time from which this run would have seen a loop, had it gone on. It starts with the beginning of the data, moves
// back as far as other evidence shows the field unchanged, and then forward past any time at which the loop may still have run.
func (c comparison) seenFrom(f report.Finding, track *history.Track, store *history.Store) time.Time {
	start := cmp.Or(store.WatchedFrom, c.sources.since, store.Now)
	if c.options.SamplesRequests {
		start = object.Earlier(start, store.Now.Add(-shortLook))
	}
	if f.Path != "" && track != nil && track.WasRead() && !track.EndsUndated() {
		// managedFields have the time of an object's last write, however short the history of its type is.
		if len(track.Last().ManagedFields) > 0 {
			start = object.Earlier(start, track.LastChange())
		}
		// The history of the object's type may reach further back than this run does.
		if seen := store.Types[track.Last().GroupVersionKind().GroupKind()]; seen != nil {
			start = object.Earlier(start, seen.Since)
		}
		// A version without a timestamp may have been written as late as UndatedUntil.
		start = object.Later(start, track.UndatedUntil())
	}
	// The loop is known to have gone on until its last change in the baseline. If that has no time, the end of the baseline is used.
	if last := cmp.Or(f.Evidence.Until, c.options.Baseline.Until); last.Before(store.Now) {
		start = object.Later(start, last)
	}
	return object.Later(start, c.result.Coverage.Since)
}

// valueAt returns the current value of a field, with the managers that own it.
func valueAt(track *history.Track, path fields.Path) *report.Field {
	o := track.Last()
	path = path.Rejoin(o.JSON)
	field := &report.Field{Object: track.Ref, Path: path.String(), Managers: []string{}}
	if text := path.In(o.JSON); text != "" {
		field.Value = value.Raw(value.Canonical(text))
	}
	owners, _ := fields.Owners(o.ManagedFields, path)
	for _, owner := range owners {
		field.Managers = lists.AppendNew(field.Managers, owner.Manager)
	}
	return field
}
