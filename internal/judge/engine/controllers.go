package engine

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Glance takes an observation that is not judged, but may show where a program runs.
func (e *Engine) Glance(seen *object.Observation) {
	c := e.cluster(seen.Cluster)
	if seen.Trace != nil {
		c.tracer.Replay(seen.Trace)
	}
	// Ownership is set by the managers command, which does not look for programs.
	if !seen.MetadataOnly && !e.options.Ownership {
		c.tracer.Index.Add(seen.Object, seen.Deleted)
	}
}

// Programs returns the index of a live cluster's programs.
func (e *Engine) Programs() *program.Index { return &e.clusters[0].tracer.Index }

// Logged returns the object of a live cluster that a line of a log is about, or false if that has not been read.
func (e *Engine) Logged(line *object.LogLine) (report.ObjectRef, bool) {
	if track := e.clusters[0].store.LoggedObject(line); track != nil {
		return track.Ref, true
	}
	return report.ObjectRef{}, false
}

// NamedInWords returns the object whose bare name is in a line of a log, or false if there is none.
func (e *Engine) NamedInWords(line *object.LogLine) (report.ObjectRef, bool) {
	if track := e.clusters[0].store.NamedInWords(line); track != nil {
		return track.Ref, true
	}
	return report.ObjectRef{}, false
}

// Wanted is a program that a report may have to name, or whose log may show a loop.
type Wanted struct {
	// Question has what is known of the program, such as its field manager and the type that it works on.
	program.Question
	// For is one of the objects that it works on.
	For report.ObjectRef
	// Busy means that it keeps writing, or that the user has named the object.
	Busy bool
}

// Wanted lists the programs behind the objects of a live cluster, the busy ones first. It runs no rule.
// named means that the user gave the objects by name, so each of them counts as busy. Of the quiet custom resources, one stands for
// all of its kind in its namespace, because they have the same controller.
func (e *Engine) Wanted(named bool) (wanted []Wanted) {
	store := e.clusters[0].store
	asked := map[string]int{}
	// ask adds a question once, however many objects lead to it.
	ask := func(q program.Question, track *history.Track, busy bool) {
		key := fmt.Sprint(q.Manager, q.User, q.OfObject, q.Reconciles, q.Group, q.Kind, q.Subresource, q.Field, q.Namespace, q.Instances)
		if at, isKnown := asked[key]; isKnown {
			wanted[at].Busy = wanted[at].Busy || busy
			return
		}
		asked[key] = len(wanted)
		wanted = append(wanted, Wanted{q, track.Ref, busy})
	}
	// hasStandIn has the kinds, by namespace, for which one object stands already.
	hasStandIn := map[object.Key]bool{}
	for _, track := range store.Tracks() {
		isNamed := named && track.Subject
		writers := busyWriters(track)
		repeatsEvent := slices.ContainsFunc(track.Reasons(), func(r *history.EventSummary) bool { return r.Count > 1 })
		isBusy := isNamed || len(writers) > 0 || repeatsEvent
		kind := object.Key{Group: track.Ref.Group(), Kind: track.Ref.Kind, Namespace: track.Ref.Namespace}
		// A subject is an object that the user asked about. A cluster-scoped object counts too, because it was read as the owner of one.
		isInScope := track.Subject || (kind.Namespace == "" && !named)
		standsForKind := rules.IsCustom(track) && track.Exists() && isInScope && !hasStandIn[kind]
		if !isBusy && !standsForKind {
			continue
		}
		lineage := withOwners(store, track)
		// A busy object matters only if the user asked about it, or about one of its owners.
		if !standsForKind && !slices.ContainsFunc(lineage, func(t *history.Track) bool { return t.Subject }) {
			continue
		}
		hasStandIn[kind] = hasStandIn[kind] || standsForKind
		for _, member := range lists.Filter(lineage, rules.IsCustom) {
			ask(rules.QuestionOnController(member), member, isBusy)
		}
		// The busy writers come first. For an object that the user has named, all its managers follow.
		busyCount := len(writers)
		if isNamed && track.WasRead() {
			for _, entry := range track.Last().ManagedFields {
				writers = append(writers, history.Writer{Manager: entry.Manager, Subresource: entry.Subresource})
			}
		}
		for i, writer := range writers {
			if q, isTraceable := rules.QuestionOnWriter(lineage, writer); isTraceable {
				if i < busyCount {
					// No rule has run, so the field that it keeps changing is unknown, and the writer may not be the controller.
					q.Field = rules.ScopeOf(track, writer, nil)
				}
				ask(q, track, true)
			}
		}
	}
	slices.SortStableFunc(wanted, func(a, b Wanted) int { return lists.FalseFirst(!a.Busy, !b.Busy) })
	return wanted
}

// busyWriters returns the writers that write an object again and again. It skips Leases, because every leader keeps renewing one.
func busyWriters(track *history.Track) (writers []history.Writer) {
	const often = 3
	if track.Ref.Kind == "Lease" {
		return nil
	}
	for _, a := range track.Activities() {
		if a.Writer.IsNamed() && a.Tally.Count() >= often {
			writers = append(writers, *a.Writer)
		}
	}
	for _, sample := range track.Samples() {
		writers = append(writers, history.Writer{User: sample.User, Subresource: sample.Subresource})
	}
	return writers
}

// withOwners returns an object and the chain of its owners. It follows ownerReferences, which spares building the whole graph.
func withOwners(store *history.Store, track *history.Track) (lineage []*history.Track) {
	for track != nil && !slices.Contains(lineage, track) {
		lineage = append(lineage, track)
		if !track.WasRead() {
			break
		}
		owner, owned := track.Owner()
		if !owned {
			break
		}
		track = store.Find(owner)
	}
	return lineage
}

// HasJournal reports whether the report lists each write, and so each line of a log too.
func (e *Engine) HasJournal() bool { return e.options.Journal != nil }

// Grounds returns the programs and the log messages that the latest report used. A recording needs them to give the same report.
func (e *Engine) Grounds() object.Grounds { return e.grounds }

// noteGrounds adds to grounds the programs and the log messages behind the findings that are shown.
func (c *cluster) noteGrounds(grounds *object.Grounds, world *rules.World, findings []*rules.Finding, shown []report.Finding) {
	isShown := map[string]bool{}
	for _, f := range shown {
		isShown[f.ID] = true
	}
	traced := map[*history.Track]bool{}
	for _, f := range lists.Filter(findings, func(f *rules.Finding) bool { return f.Track != nil && isShown[f.ID] }) {
		if !traced[f.Track] {
			traced[f.Track] = true
			for _, trace := range c.tracer.Traces(f.Track) {
				trace.Object.Cluster = c.name
				grounds.Traces = append(grounds.Traces, trace)
			}
		}
		for _, track := range slices.Concat(world.Ancestors(f.Track), f.InvolvedApps(), []*history.Track{f.Track}) {
			if track.Log() == nil {
				continue
			}
			name := types.NamespacedName{Namespace: track.Ref.Namespace, Name: track.Ref.Name}
			if grounds.Logs[name] == nil {
				grounds.Logs[name] = map[string]bool{}
			}
			for _, message := range track.Log().Messages() {
				// Every message is listed. True marks those that a finding quotes, whose text the recording must keep.
				grounds.Logs[name][message.Template] = grounds.Logs[name][message.Template] || slices.Contains(f.Quotes, message)
			}
		}
	}
}
