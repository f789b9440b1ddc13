package engine

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// For each cluster, a report has at most maxTimelines timelines, which share maxDrawn writes.
// Of the objects that one incident affects, only the first maxExpanded have their descendants drawn too.
const (
	maxDrawn     = 10_000
	maxTimelines = 50
	maxExpanded  = 50
)

// timelines returns, for each incident, the writes to its objects around the time of the trouble.
func (c *cluster) timelines(world *rules.World, findings []report.Finding) (all []report.Timeline) {
	incidents := lists.Head(verdict.Incidents(findings), maxTimelines)
	for _, incident := range incidents {
		root := incident.First()
		from, until := spanOf(root)
		timeline := report.Timeline{ID: root.ID}
		timeline.Writes, timeline.Omitted = c.byObject.Between(
			tracksOf(world, incident), object.Later(from, world.Since), until, maxDrawn/len(incidents))
		for i := range timeline.Writes {
			timeline.Writes[i].Object.Cluster = c.name
		}
		all = append(all, timeline)
	}
	return all
}

// spanOf returns the time of an incident, with a little of what came before and after. A zero time leaves that end open.
func spanOf(f report.Finding) (from, until time.Time) {
	if f.Since.IsZero() {
		return from, until
	}
	from = f.Since
	if trigger := f.Evidence.Trigger; trigger != nil {
		from = object.Earlier(from, trigger.Time)
	}
	margin := max(5*time.Second, f.Evidence.Until.Sub(from)/10)
	if f.Evidence.Stopped {
		until = f.Evidence.Until.Add(margin)
	}
	return from.Add(-margin), until
}

// tracksOf returns the objects that an incident names, and all below those that it affects.
func tracksOf(world *rules.World, incident *verdict.Incident) (tracks []*history.Track) {
	root := incident.First()
	refs := slices.Concat([]report.ObjectRef{root.Object}, root.Affects, root.Evidence.Sources)
	for _, link := range root.Evidence.Chain {
		refs = append(refs, link.Object)
	}
	if trigger := root.Evidence.Trigger; trigger != nil {
		refs = append(refs, trigger.Object)
	}
	found := lists.Map(refs, world.Find)
	for _, ref := range slices.Concat([]report.ObjectRef{root.Object}, lists.Head(root.Affects, maxExpanded)) {
		found = append(found, world.Descendants(world.Named(ref))...)
	}
	// world.Find returns nil for an object that the data lacks. Marking nil as listed skips those.
	isListed := map[*history.Track]bool{nil: true}
	for _, track := range found {
		if !isListed[track] {
			isListed[track] = true
			tracks = append(tracks, track)
		}
	}
	return tracks
}
