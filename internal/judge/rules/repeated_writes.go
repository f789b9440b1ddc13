package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var repeatedWrites = &Rule{
	ID: "repeated-writes",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "One writer keeps writing an object, and nothing explains why.",
		Meaning:  "The writes fit no other rule. They may change a different field each time, or only managedFields.",
		Detection: fmt.Sprintf("One writer writes one object %d or more times, %s apart or less, and no excuse covers that.",
			activity.MinRepeats, activity.FastPace),
		Cure: "List the writes with the history command. The writer must send them only when something has changed.",
	},
	Verdict:     "KEEPS WRITING",
	Display:     report.Display{Unit: "write"},
	Commands:    []Command{Flapping, Scan},
	Needs:       []Need{Children, Owners},
	Rank:        75,
	Unexplained: checkRepeatedWrites,
}

// repeatedWrite is one writer's activity that no other rule explains. moments has the unexplained writes, and run their count and pace.
// A run is Fast if it repeats every activity.FastPace or sooner, and Hot if it repeats about once a second.
type repeatedWrite struct {
	*shape.JudgedActivity
	moments []history.Moment
	run     activity.Run
}

// checkRepeatedWrites reports the fast writers whose writes no excuse and no other finding covers. found has the other rules' findings.
func checkRepeatedWrites(p *Pass, track *history.Track, found []*Finding) {
	var left []repeatedWrite
	writes := p.Classes.Activities(track, activity.Changed, activity.Invisible, activity.Unknown, activity.Created, activity.Deleted)
	for _, a := range writes {
		if a.Run.Level() < activity.Fast {
			continue
		}
		moments := unexplained(track, a, found)
		run := a.RunOf(moments)
		mayBeStarting := run.Level() < activity.Hot && p.Classes.MayConverge(track, run, a.Writer)
		if run.Level() >= activity.Fast && !mayBeStarting {
			left = append(left, repeatedWrite{a, moments, run})
		}
	}
	if len(left) > 0 {
		reportRepeatedWrites(p, track, left)
	} else if len(found) == 0 {
		checkTurns(p, track)
	}
}

// unexplained returns the writes that no other finding is about. It starts from Open, which has the writes without an excuse.
func unexplained(track *history.Track, a *shape.JudgedActivity, found []*Finding) []history.Moment {
	// A hot loop stays a warning, so an info finding does not explain it, unless that finding says that the loop has ended.
	found = lists.Filter(found, func(f *Finding) bool {
		return f.Severity != report.Info || f.ending != "" || a.Run.Level() < activity.Hot
	})
	switch a.Outcome {
	case activity.Changed, activity.Invisible:
		return lists.Filter(a.Open, func(moment history.Moment) bool {
			return !slices.ContainsFunc(found, func(f *Finding) bool { return restsOn(f, moment.Seq) })
		})
	case activity.Unknown:
		// Unknown is a request that an audit log shows without its result. Skip such requests if they are already judged as the
		// versions that they made, or as writes that stored nothing.
		mostStoredNothing := 2*track.Count(activity.StoredNothing) > a.Tally.Count()
		if track.HasVersionsOfUnknown() || mostStoredNothing {
			return nil
		}
	default:
		// Creations and deletions have rules of their own. Only a hot loop that those rules have missed is left.
		if slices.ContainsFunc(found, func(f *Finding) bool { return f.Recreates }) || a.Run.Level() < activity.Hot {
			return nil
		}
	}
	return a.Open
}

// restsOn reports whether a finding is about a version. A finding lists only its latest versions, so all earlier ones count too.
func restsOn(f *Finding, seq int32) bool {
	hasEarlier := len(f.Writes) > 0 && f.Evidence.Changes > len(f.Writes)
	return slices.Contains(f.Writes, seq) || (hasEarlier && seq < f.Writes[0])
}

// checkTurns reports two clients that write an object in turn, in an audit log that has no bodies. Each alone is too slow to count.
func checkTurns(p *Pass, track *history.Track) {
	clients := lists.Filter(p.Classes.Activities(track, activity.Unknown), func(a *shape.JudgedActivity) bool {
		return a.Writer.Subresource != "status" && len(a.Recent) >= activity.MinRepeats
	})
	// Skip clients whose writes all have an excuse, and objects whose versions are known, which the other rules judge.
	if len(clients) < 2 || len(clients[0].Open)+len(clients[1].Open) == 0 || track.Count(activity.Changed) >= activity.MinRepeats {
		return
	}
	var writes []history.Step
	for _, client := range clients[:2] {
		for _, moment := range client.Recent {
			writes = append(writes, history.Step{Moment: moment, Writer: client.Writer})
		}
	}
	slices.SortStableFunc(writes, func(a, b history.Step) int { return a.At.Compare(b.At) })
	turns := len(lists.Runs(writes, func(step history.Step) *history.Writer { return step.Writer }))
	run := history.RunOf(writes)
	mostlyAlternate := 10*turns >= 9*len(writes)
	if !mostlyAlternate || run.Period > activity.FastPace {
		return
	}
	f := p.Report(track, report.Warning, nil)
	f.Certainty = report.Inferred
	f.blame(clients[0].Writer, clients[1].Writer)
	f.say("%s writing %s in turn", f.keeps(), track.Ref)
	f.note("The audit log does not show what these writes change. Two writers that undo each other look like this.")
	f.Evidence.Changes = run.Count
	p.showRun(f, run, 1)
	f.fix(report.Fix{
		Summary:      "Run this command on the cluster to see which field changes.",
		Command:      p.Kubectl.On(f.Object, "driftcheck", "flapping"),
		Investigates: true,
	})
}

// reportRepeatedWrites makes one finding of all unexplained activities. The first is the busiest, and the others become notes.
func reportRepeatedWrites(p *Pass, track *history.Track, left []repeatedWrite) {
	main := left[0]
	changed := changedFields(p, track, main)
	var path fields.Path
	if len(changed) > 0 {
		path = changed[0].Path
	}
	f := p.Report(track, report.Warning, path)
	f.Evidence.Changes = main.run.Count
	for _, each := range left {
		f.blame(each.Writer)
		if each.Outcome == activity.Changed || each.Outcome == activity.Invisible {
			f.Writes = append(f.Writes, history.Seqs(each.moments)...)
		}
	}
	f.Symptom = f.Symptom || (main.Writer != nil && main.Writer.Subresource == "status")
	p.showRun(f, main.run, 1)
	f.noteCeiling(p, main.Exceeded)
	for _, other := range left[1:] {
		f.note("%s also sent %s (%s).", nameOfWriter(other.Writer), plain.Count(other.run.Count, "write"), other.Outcome)
	}
	switch main.Outcome {
	case activity.Changed:
		describeChanges(p, f, main, changed)
	case activity.Invisible:
		describeInvisible(p, f)
	case activity.Unknown:
		describeUnknown(p, f, main)
	default:
		verb := "deleting"
		if main.Outcome == activity.Created {
			verb = "creating"
		}
		f.say("%s %s %s", f.keeps(), verb, targetWords(track.Ref, ""))
		f.fix(p.suggestHistory(track))
	}
}

func nameOfWriter(writer *history.Writer) string {
	if !writer.IsNamed() {
		return "An unknown writer"
	}
	return cmp.Or(writer.Manager, plain.User(writer.User))
}

// changedFields returns what the writes changed, the busiest first. Keys that are new each time count as their map.
func changedFields(p *Pass, track *history.Track, writes repeatedWrite) (changed []*history.Series) {
	if writes.Outcome != activity.Changed {
		return nil
	}
	seqs := history.Seqs(writes.moments)
	for _, field := range p.Classes.Fields(track) {
		steps := lists.Filter(field.Signal, func(step history.Step) bool { return slices.Contains(seqs, step.Seq) })
		if len(steps) == 0 || field.Class == shape.Mirror {
			continue
		}
		path := field.Path
		// A key that changed at most twice was only added and removed.
		const comesAndGoes = 2
		if field.Total <= comesAndGoes && len(path) > 1 {
			path = path.Parent()
		}
		at := slices.IndexFunc(changed, func(known *history.Series) bool { return known.Path.String() == path.String() })
		if at < 0 {
			changed = append(changed, &history.Series{Path: path, Steps: steps})
		} else {
			changed[at].Steps = append(changed[at].Steps, steps...)
		}
	}
	busiestFirst(changed)
	return changed
}

// describeChanges starts with a general message and fix, and replaces each if it knows more. say overwrites the message.
func describeChanges(p *Pass, f *Finding, writes repeatedWrite, changed []*history.Series) {
	f.say("%s writing %s", f.keeps(), f.Object)
	f.fix(p.suggestHistory(f.Track))
	if len(changed) == 0 {
		return
	}
	f.say("%s writing %s, most often in %s", f.keeps(), f.Object, f.Path)
	for _, other := range lists.Head(changed[1:], furtherPaths) {
		f.Evidence.Paths = append(f.Evidence.Paths, other.Path.String())
	}
	// The path has no series of its own if changedFields has put a map in place of its keys.
	if series := f.Track.Field(f.Field); series != nil {
		f.showRecent(history.Within(writes.run, series.Steps))
		// One field that gets a new value in most writes is churn, which has a more exact fix.
		if len(series.Steps) >= writes.run.Count/2 && history.Values(series.Steps) == len(series.Steps) {
			f.Fixes = nil
			adviseOnChurn(f, f.Track.Last(), lists.Last(series.Steps))
		}
	} else {
		f.note("Each write changes a different key under %s%s.", f.Path, latestKey(f.Track, f.Field))
	}
	p.lowerByName(f, writes.run, excuse.SuggestedByField(f.Field))
}

// latestKey ends a sentence with the key of a map that was set last.
func latestKey(track *history.Track, path fields.Path) string {
	keys := lists.Filter(track.Series(), func(s *history.Series) bool { return s.Path.Within(path) && lists.Last(s.Steps).To != "" })
	if len(keys) == 0 {
		return ""
	}
	latest := slices.MaxFunc(keys, func(a, b *history.Series) int { return cmp.Compare(lists.Last(a.Steps).Seq, lists.Last(b.Steps).Seq) })
	return ", most recently " + plain.Shorten(latest.Path.Last().Name, 80)
}

func describeInvisible(p *Pass, f *Finding) {
	f.say("%s storing new versions of %s in which no field differs", f.keeps(), f.Object)
	f.note("Only the resourceVersion and managedFields change. Each version still wakes every watcher, and is written to etcd.")
	if len(f.Managers) == 0 {
		f.fix(p.suggestHistory(f.Track))
		return
	}
	f.advise("This needs a code change in %s: it must send the object only when it differs from the stored one. "+
		"The server can store a new version even if defaults or a webhook put all the old values back.", f.who(""))
}

// describeUnknown is for requests that an audit log shows without their result.
func describeUnknown(p *Pass, f *Finding, writes repeatedWrite) {
	request := writes.Request
	f.say("%s sending a %s of %s", f.keeps(), request.Verb, targetWords(f.Object, request.Subresource))
	if request.Verb == "update" {
		f.say("%s sending an update of %s", f.keeps(), targetWords(f.Object, request.Subresource))
	}
	f.note("The audit log does not show what these writes change, or whether they change anything.")
	if request.Subresource == "status" && writes.run.Level() < activity.Hot {
		f.Certainty = report.Inferred
		f.note("A controller that reports real progress this often looks the same.")
	}
	f.Display.Brief = plain.Count(writes.run.Count, "write")
	if request.MayBeDryRun {
		f.Certainty = report.Inferred
		f.note("This export drops the query string, so dry runs would look the same.")
	}
	p.lowerByName(f, writes.run, excuse.SuggestedByObject(f.Object))
	if object.IsUnnamed(f.Object) {
		f.fix(report.Fix{Summary: "To see the field, " + remedy.SeeBodies(p.Platform) + ".", Investigates: true})
		return
	}
	f.fix(report.Fix{
		Summary:      "Run this command on the cluster to see which field changes, if any.",
		Command:      p.Kubectl.On(f.Object, "driftcheck", "flapping"),
		Investigates: true,
	})
}
