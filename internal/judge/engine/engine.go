// Package engine runs rules on what was observed, links causes to their effects, and writes the report.
// It does no I/O, reads no clock and knows no rule.
package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/baseline"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/ignore"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/journal"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Options configures an Engine.
type Options struct {
	// Command goes into the report.
	Command string
	Rules   []*rules.Rule
	// Ownership adds each object's managedFields entries to the report.
	Ownership bool
	// Field adds each field at or under this path to the report, with its value and owners. They come as a FieldStream,
	// which reads from the engine: nothing else may use the engine while it runs.
	Field   string
	Kubectl remedy.Kubectl
	Ignored ignore.List
	Since   TimeBound
	// Excuses are those in force. nil means all of them.
	Excuses excuse.List
	// ForTest is passed on to the rules as World.ForTest.
	ForTest bool
	// Controller is the workload that the user has named as the controller, if any.
	Controller types.NamespacedName
	// From has the files that were read, for the commands that a report suggests.
	From []string
	// TimeFlags are --since and --until as they were given, for the same commands.
	TimeFlags []string
	// Journal, if set, adds the writes that pass it to the report.
	Journal *journal.Filter
	// Timelines adds the writes of each incident. It has no effect beside Journal.
	Timelines bool
	// Traffic, if set, makes the report that of the top command.
	Traffic *traffic.Options

	// Scope says which objects were asked for, in the words of the command line.
	Scope string
	// Baseline, if set, is an earlier report to compare with. Covers and SamplesRequests say which of its findings this run can see.
	Baseline *baseline.Baseline
	// Covers reports whether an object was asked for, going by its type and name alone.
	Covers func(report.ObjectRef) bool
	// SamplesRequests means that a live run looks for writes that store nothing.
	SamplesRequests bool
}

// Engine holds what has been seen so far. It is not safe for concurrent use.
type Engine struct {
	options Options
	// clusters is sorted by name. The first has no name, and is the only one unless a log export names several.
	clusters []*cluster
	// gaps has what should have been checked but could not be read. unchecked has the optional checks that could not be made.
	gaps, unchecked gapSet
	// grounds has the programs and the log lines that the last report rests on, which a recording must keep.
	grounds object.Grounds
	// ledger counts the requests for the top command. For other commands it is nil.
	ledger *traffic.Ledger
	// judged are the findings on manifests.
	judged        []*rules.Finding
	serverVersion string
	// These say which findings of a baseline this run could have seen. sources has the kinds of evidence that it has had, and compared
	// the objects that diff has compared.
	sources  sources
	compared map[object.Key]bool
}

// New returns an Engine that has seen nothing.
func New(options Options) *Engine {
	if options.Excuses == nil {
		options.Excuses = excuse.All
	}
	e := &Engine{options: options, compared: map[object.Key]bool{}, sources: sources{loggedKinds: map[string]bool{}}}
	if options.Traffic != nil {
		e.ledger = traffic.New(*options.Traffic)
		e.ledger.Since = options.Since.Time
	}
	e.cluster("") // adds the cluster without a name
	return e
}

// Observe takes one observation. The credential filter must already have replaced its Secret values.
func (e *Engine) Observe(seen *object.Observation) {
	if seen.Gap != nil {
		e.gaps.add(*seen.Gap)
	}
	if seen.Unchecked != nil {
		e.unchecked.add(*seen.Unchecked)
	}
	e.serverVersion = cmp.Or(seen.ServerVersion, e.serverVersion)
	e.sources.note(seen)
	c := e.cluster(seen.Cluster)
	if seen.Context != "" {
		c.contexts = lists.AppendNew(c.contexts, seen.Context)
	}
	c.platform = cmp.Or(c.platform, seen.Platform())
	// Glance notes where programs run, and count takes what is only counted, such as reads.
	e.Glance(seen)
	e.count(c, seen)
	// Slack is the doubt about an observation's time. A request with such doubt is only counted. It stays out of the store, because it
	// could move the store's Now to a wrong time.
	if seen.Request == nil || seen.Slack == 0 {
		c.store.Add(seen)
	}
}

// Add takes findings that Judge has made.
func (e *Engine) Add(findings []*rules.Finding) { e.judged = append(e.judged, findings...) }

// Report runs the rules on all that was observed so far. "Now" is the newest time in that data.
func (e *Engine) Report() report.Report {
	e.grounds = object.Grounds{Logs: map[types.NamespacedName]map[string]bool{}}
	result := e.reportClusters()
	result.Coverage.Gaps = append(append([]report.Gap{}, e.gaps.sorted()...), result.Coverage.Gaps...)
	result.Coverage.Unchecked = append(e.unchecked.sorted(), result.Coverage.Unchecked...)
	result.Coverage.Scope, result.Coverage.ServerVersion = e.options.Scope, e.serverVersion
	if e.options.Baseline != nil {
		e.compare(&result)
	}
	verdict.Set(&result)
	return result
}

func (e *Engine) reportClusters() report.Report {
	if e.ledger != nil {
		return e.reportTraffic()
	}
	result := e.clusters[0].report(e.judged, &e.grounds)
	for _, c := range e.clusters[1:] {
		result = joined(result, c.report(nil, &e.grounds))
	}
	return result
}

// report runs the rules on one cluster, links causes to effects, and adds the parts that the options ask for. judged has the findings on
// manifests. It adds what the findings rest on to grounds.
func (c *cluster) report(judged []*rules.Finding, grounds *object.Grounds) report.Report {
	world := c.world()
	world.Reads = c.judgeReads(world)
	findings, tooEarly := rules.Check(world, c.options.Rules)
	findings = append(link(world, findings), judged...)
	result := report.Report{SchemaVersion: report.SchemaVersion, Command: c.options.Command, Coverage: c.coverage()}
	settleIDs(findings, c.name)
	c.addCommands(findings)
	c.markLimits(world, findings)
	kept := withoutIgnored(findings, c.options.Ignored)
	result.Summary.Ignored = len(findings) - len(kept)
	result.SetFindings(kept)
	c.noteObjectsOf(findings)
	c.noteGrounds(grounds, world, findings, kept)
	result.Coverage.Since = world.Since
	switch {
	// Options.Journal is set, as for the history command.
	case c.journal != nil:
		result.Changes, result.Coverage.Omitted = c.journal.Writes(world.Since)
		result.Coverage.Busiest = lists.Map(lists.Head(busiest(world, *c.options.Journal), busiestInHistory), busy.describe)
	case c.options.judgesLoops():
		result.Coverage.Excused = excused(world)
		c.coverReads(world, findings, &result.Coverage)
		result.Coverage.Busiest = c.withoutFinding(world, findings)
		// A report without a problem reads as "all is well", so it also lists the objects that may yet get one.
		if !result.Has(report.Warning) && result.Summary.Ignored == 0 {
			result.Coverage.Unchecked = slices.Concat(result.Coverage.Unchecked, waitingApps(world), tooEarly)
		}
	}
	if wantsTimelines := c.byObject != nil; wantsTimelines {
		result.Timelines = c.timelines(world, result.Findings)
	}
	if c.options.Ownership {
		// Only the tables of managers need the levels of each path. With a Field, tables of fields are shown instead.
		result.Ownership = ownership(world.Tracks, c.options.Field == "")
	}
	if c.options.Field != "" {
		var gaps []report.Gap
		result.FieldStream, gaps = c.fieldOwners(world.Tracks)
		result.Coverage.Gaps = append(result.Coverage.Gaps, gaps...)
	}
	c.nameObjects(&result)
	return result
}

// addCommands gives each root cause the command that shows it alone, for a view that has to fold many.
func (c *cluster) addCommands(findings []*rules.Finding) {
	if !c.options.judgesLoops() {
		return
	}
	for _, f := range findings {
		if f.Cause == nil && !object.IsUnnamed(f.Object) {
			f.Display.Command = c.options.Kubectl.Again(c.options.Command, f.Object, c.options.From, c.options.TimeFlags...)
		}
	}
}

// world prepares what the rules see. It builds the graph of owners before it drops the history from before --since.
func (c *cluster) world() *rules.World {
	c.store.Flush()
	since := c.since()
	related := family.New(c.store)
	if !since.IsZero() {
		c.store.Forget(since)
	}
	c.tracer.Reset()
	return &rules.World{
		ForTest:     c.options.ForTest,
		Tracer:      &c.tracer,
		Graph:       related,
		Classes:     shape.New(related, c.options.Excuses, c.store.Now),
		From:        c.options.From,
		Now:         c.store.Now,
		Since:       since,
		WatchedFrom: c.store.WatchedFrom,
		Kubectl:     c.kubectl(),
		Platform:    c.platform,
	}
}

// judgesLoops reports whether the command looks for loops, so that a report without findings means that it saw none.
// A report on ownership makes no such claim, even if it runs a loop rule.
func (o *Options) judgesLoops() bool {
	return !o.Ownership && slices.ContainsFunc(o.Rules, func(rule *rules.Rule) bool { return rule.Doc.Group == rules.LoopGroup })
}

// TakeWrites returns the journal's writes that it has not returned before, and how many it had to leave out.
func (e *Engine) TakeWrites() (writes []report.Write, omitted int) {
	for _, c := range e.clusters {
		c.store.Flush()
		var part report.Report
		part.Changes, part.Coverage.Omitted = c.journal.Take(c.since())
		c.nameObjects(&part)
		writes = append(writes, part.Changes...)
		omitted += part.Coverage.Omitted
	}
	return writes, omitted
}

// withoutIgnored leaves out the matching findings and their side effects. An error, such as a fight, is never
// a mere side effect: it stays unless an entry matches it.
func withoutIgnored(findings []*rules.Finding, list ignore.List) (kept []report.Finding) {
	ignored := map[string]bool{}
	for _, f := range findings {
		ignored[f.ID] = list.Matches(f.Finding, f.Field)
	}
	kept = slices.Grow(kept, len(findings))
	for _, f := range findings {
		finding := f.Finding
		goesWithCause := ignored[f.CausedBy] && f.Severity != report.Error
		if ignored[f.ID] || goesWithCause {
			continue
		}
		if ignored[f.CausedBy] {
			finding.CausedBy = ""
		}
		kept = append(kept, finding)
	}
	return kept
}
