package engine

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file handles the gets and lists in an audit log. A reading is all the repeats of one such request by one client.

// judgeReads returns the reads that repeat like a loop, the busiest first.
func (c *cluster) judgeReads(world *rules.World) (judged []*rules.JudgedRead) {
	if !world.Since.IsZero() {
		c.reads.Forget(world.Since)
	}
	writes := sync.OnceValue(func() map[userIn][]*history.Activity { return writesByUser(world.Tracks) })
	for _, reading := range c.reads.Repeated() {
		run := reading.Tally.Run()
		if !reading.Repeats(run) {
			continue
		}
		subject := excuse.Subject{Graph: world.Graph, Track: world.Named(c.store.TargetOf(reading.Request)), Now: world.Now}
		read := &rules.JudgedRead{Read: excuse.Read{Subject: subject, Reading: reading, Run: run, Granted: c.reads.Granted(reading)}}
		read.OwnWrites = ownTallies(reading, writes()[userIn{reading.User, reading.Namespace}])
		read.Excuse, read.Exceeded = excuse.ForReads.Reads(read.Read)
		judged = append(judged, read)
	}
	return judged
}

type userIn struct{ user, namespace string }

// writesByUser leaves out Leases, which are renewed whether or not there is work.
func writesByUser(tracks []*history.Track) map[userIn][]*history.Activity {
	writes := map[userIn][]*history.Activity{}
	for _, track := range tracks {
		for _, a := range track.Activities() {
			if a.Writer != nil && a.Writer.User != "" && track.Ref.Group() != "coordination.k8s.io" {
				key := userIn{a.Writer.User, track.Ref.Namespace}
				writes[key] = append(writes[key], a)
			}
		}
	}
	return writes
}

// ownTallies returns the times of those writes that come from the client that reads.
func ownTallies(reading *traffic.Reading, writes []*history.Activity) []*activity.Tally {
	return lists.Map(lists.Filter(writes, reading.IsByClientOf), func(a *history.Activity) *activity.Tally { return &a.Tally })
}

// linkReads ties reads to a loop of the same client's writes in the same reconciles. The rest of one client's reads are one incident.
func (l *linker) linkReads(findings []*rules.Finding) {
	// loops has each user's likeliest causes. It has at most maxLeaders of them, so that the linking takes linear time.
	loops := map[string][]*rules.Finding{}
	for _, f := range l.ranked {
		for _, writer := range f.Evidence.Writers {
			if f.Evidence.Changes > 0 && writer.User != "" && len(loops[writer.User]) < maxLeaders {
				loops[writer.User] = append(loops[writer.User], f)
			}
		}
	}
	reads := lists.Filter(findings, func(f *rules.Finding) bool { return f.Reads != nil })
	slices.SortStableFunc(reads, func(a, b *rules.Finding) int {
		return cmp.Or(lists.FalseFirst(a.Severity == report.Info, b.Severity == report.Info), b.Evidence.Changes-a.Evidence.Changes)
	})
	// first has the finding that leads each incident, which is the busiest of the most severe. The IncidentKey of a read names its
	// client, and whether it is refused.
	first := map[string]*rules.Finding{}
	for _, f := range reads {
		read := f.Reads[0]
		for _, loop := range slices.Concat(l.byTrack[f.Track], loops[read.User]) {
			// A refusal needs its own cure, whatever sends the request.
			if f.Cause == nil && !read.IsRefused() && (l.isWokenBy(f, loop) || comeInSamePasses(f, loop)) {
				tie(f, loop)
			}
		}
		switch {
		case f.Cause != nil, f.OnlyAsEffect:
		case first[f.IncidentKey] == nil:
			first[f.IncidentKey] = f
		default:
			tie(f, first[f.IncidentKey])
		}
	}
}

// isWokenBy reports whether a client reads and keeps changing objects under the same topmost owner. Each change starts a reconcile,
// with any number of reads.
func (l *linker) isWokenBy(reads, loop *rules.Finding) bool {
	isReader := func(w report.Writer) bool {
		return w.User == reads.Reads[0].User && w.Manager == reads.Reads[0].Program
	}
	return loop.StoresVersions() && slices.ContainsFunc(loop.Evidence.Writers, isReader) &&
		l.graph.Head(reads.Track) == l.graph.Head(loop.Track)
}

// comeInSamePasses reports whether a client sends some reads and the writes of a loop in the same reconciles. It compares the times
// of the requests. If the audit log has none of the client's writes, it compares the pace.
func comeInSamePasses(reads, loop *rules.Finding) bool {
	read := reads.Reads[0]
	writers := lists.Filter(loop.Evidence.Writers, func(w report.Writer) bool { return w.User == read.User })
	if len(writers) == 0 {
		return false
	}
	var all []*history.Activity
	for _, track := range append([]*history.Track{loop.Track}, loop.Involves...) {
		all = append(all, track.Activities()...)
	}
	writes := ownTallies(read.Reading, all)
	if len(writes) == 0 {
		isReader := func(w report.Writer) bool { return w.Manager == read.Program || w.Manager == "" }
		return slices.ContainsFunc(writers, isReader) && haveSamePace(reads, loop)
	}
	// A read and a write count as one reconcile if they are within a fifth of the time between two reconciles.
	const minMargin = 250 * time.Millisecond
	return read.Tally.ComesWith(writes, max(minMargin, read.Run.Pace()/5))
}

// coverReads says how many reads were judged, and which were excused. It also sets c.reported, for ReadSums.
func (c *cluster) coverReads(world *rules.World, findings []*rules.Finding, coverage *report.Coverage) {
	coverage.Reads = c.reads.Count
	c.reported = map[*traffic.Reading]bool{}
	for _, f := range findings {
		for _, read := range f.Reads {
			c.reported[read.Reading] = true
		}
	}
	excused := lists.Filter(world.Reads, func(r *rules.JudgedRead) bool {
		return r.Excuse != nil && r.Reading.Subject && !c.reported[r.Reading]
	})
	for _, alike := range lists.GroupBy(excused, func(r *rules.JudgedRead) *excuse.Excuse { return r.Excuse }) {
		busiest := alike[0]
		sum := report.ExcusedReads{
			Excuse: busiest.Excuse.Name, Busiest: busiest.Track.Ref, User: busiest.User, CeilingSeconds: busiest.Excuse.Ceiling.Seconds(),
		}
		sum.Busiest.Cluster = c.name
		for _, read := range alike {
			sum.Reads += read.Run.Count
		}
		coverage.ExcusedReads = append(coverage.ExcusedReads, sum)
	}
	if c.reads.Forgotten > 0 {
		coverage.Unchecked = append(coverage.Unchecked, report.Gap{
			What:  plain.Count(c.reads.Forgotten, "run") + " of repeated reads",
			Why:   "dropped to bound the memory; look at one namespace",
			Topic: "forgotten reads",
		})
	}
}

// ReadSums returns what a recording needs of the reads, so that it gives the findings of the last report again.
// Excused reads are only counted, since their excuse may rest on writes that the recording leaves out.
func (e *Engine) ReadSums() (sums []*object.Observation) {
	for _, c := range e.clusters {
		for _, sum := range c.reads.Sums(c.reported) {
			// The last read may be the newest time in the data.
			sum.Cluster, sum.At = c.name, c.store.Now
			sums = append(sums, sum)
		}
	}
	return sums
}
