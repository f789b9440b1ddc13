package engine

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/journal"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// These are how many of the busiest fields a report lists, and how many the history command lists.
const (
	busiestInReport  = 4
	busiestInHistory = 10
)

// busy is a field that changed, or else requests that changed no field.
type busy struct {
	track    *history.Track
	field    *shape.ChangingField
	requests *shape.JudgedActivity
	count    int
}

// isAskedAbout reports whether an object is a subject, which is one that the user asked about, or is owned by one at any depth.
func isAskedAbout(world *rules.World, track *history.Track) bool {
	return track.Subject || slices.ContainsFunc(world.Ancestors(track), func(owner *history.Track) bool { return owner.Subject })
}

// busiest returns one row for each subject and each object below one: its busiest field or requests. If there is only one such
// object, it returns several rows for that object.
func busiest(world *rules.World, filter journal.Filter) (all []busy) {
	var rowsOfLastObject []busy
	for _, track := range world.Tracks {
		if !track.WasWritten() || !isAskedAbout(world, track) {
			continue
		}
		if own := busiestOf(world, track, filter); len(own) > 0 {
			all, rowsOfLastObject = append(all, own[0]), own
		}
	}
	if len(all) == 1 {
		all = lists.Head(rowsOfLastObject, busiestInReport)
	}
	slices.SortStableFunc(all, func(a, b busy) int { return b.count - a.count })
	return all
}

// busiestOf returns the changing fields and the repeated requests of one object, the busiest first. It leaves out what would be counted
// twice: fields that only follow another field or the generation, and audited requests whose versions a watch shows too.
func busiestOf(world *rules.World, track *history.Track, filter journal.Filter) (own []busy) {
	for _, field := range world.Classes.Fields(track) {
		if changes := filter.Count(field.Series); changes > 0 && field.Class != shape.Mirror && !field.EchoesGeneration() {
			own = append(own, busy{track: track, field: field, count: changes})
		}
	}
	for _, a := range world.Classes.Activities(track, activity.Invisible, activity.StoredNothing, activity.Refused, activity.Unknown) {
		isShownAsVersions := a.Outcome == activity.Unknown && track.HasVersionsOfUnknown()
		if filter.Keeps(a.Writer) && !isShownAsVersions && a.Tally.Count() > 1 {
			own = append(own, busy{track: track, requests: a, count: a.Tally.Count()})
		}
	}
	slices.SortStableFunc(own, func(a, b busy) int { return b.weight() - a.weight() })
	return own
}

// weight is the sort key within one object. A change outside status counts three times, so that it comes before the few changes of
// status that it sets off.
func (b busy) weight() int {
	if b.field == nil || b.field.Path.Under("status") {
		return b.count
	}
	return 3 * b.count
}

func (b busy) describe() report.Busy {
	described := report.Busy{Object: b.track.Ref, Changes: b.count, Managers: []string{}}
	if b.field == nil {
		described.Outcome = b.requests.Outcome.String()
		described.Managers = withName(described.Managers, b.requests.Writer)
		return described
	}
	described.Path = b.field.Path.String()
	for _, step := range b.field.Steps {
		described.Managers = withName(described.Managers, step.Writer)
	}
	return described
}

func withName(names []string, writer *history.Writer) []string {
	if !writer.IsNamed() {
		return names
	}
	return lists.AppendNew(names, cmp.Or(writer.Manager, writer.User))
}

// why says why the activity is not a finding: it has an excuse, is too slow, or has too few repeats.
func (b busy) why(world *rules.World) string {
	if b.field == nil {
		return whyNoLoop(b.requests.Excuse, b.requests.Activity.Run())
	}
	last := lists.Last(b.field.Steps)
	// An excuse is a healthy reason for a change. Work covers the whole field, and Steps has one for each change.
	excused := cmp.Or(b.field.Excuses.Work, lists.Last(b.field.Excuses.Steps))
	// If the field has no excuse of its own, use the one that covers all the writes of its last writer. Open has the writes without an
	// excuse.
	for _, a := range world.Classes.Activities(b.track, activity.Changed) {
		if len(a.Open) == 0 && slices.Contains(history.Seqs(a.Recent), last.Seq) {
			excused = cmp.Or(excused, a.Excuse)
		}
	}
	return whyNoLoop(excused, b.field.Run(b.field.Steps))
}

func whyNoLoop(excused *excuse.Excuse, run activity.Run) string {
	switch {
	case excused != nil:
		return excused.Name
	case run.Level() == activity.Slow && run.Known && run.Pace() > activity.FastPace:
		return "only one pass in " + plain.Duration(run.Pace())
	}
	return "too few to tell"
}

// withoutFinding lists the busiest of the objects that have no finding, each with the reason why it has none.
func (c *cluster) withoutFinding(world *rules.World, findings []*rules.Finding) []report.Busy {
	shown := map[*history.Track]bool{}
	minCount := 1
	for _, f := range findings {
		showsWrites := f.Reads == nil && (f.StoresVersions() || f.StoresNothing || f.Evidence.Changes > 0)
		if showsWrites {
			// A finding about an object that could not be created is kept on the track of its owner.
			shown[f.Track], shown[world.Find(f.Object)] = true, true
		}
		if f.Severity != report.Info {
			// Beside a problem, a few edits would only distract.
			minCount = activity.MinRepeats
		}
	}
	rest := lists.Filter(busiest(world, journal.Filter{}), func(b busy) bool { return !shown[b.track] && b.count >= minCount })
	return lists.Map(lists.Head(rest, busiestInReport), func(b busy) report.Busy {
		described := b.describe()
		described.Why = b.why(world)
		described.Command = c.options.Kubectl.History(b.track.Ref, c.options.From)
		return described
	})
}
