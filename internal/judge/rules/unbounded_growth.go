package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// minGrowths is more than a burst of ordinary edits.
	minGrowths = 10
	// minCopyGrowths replaces minGrowths for a list that gains copies of one item, which ordinary edits do not add.
	minCopyGrowths = 3
	// maxHistory is the most items that controllers keep in a list of past states.
	maxHistory = 20
)

var unboundedGrowth = &Rule{
	ID: "unbounded-growth",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "A list, a map, a text or a replica count only ever grows.",
		Meaning:  "A writer appends on every reconcile and never drops an item. In the end the server refuses the object for its size.",
		Detection: fmt.Sprintf("A field grows in %d or more writes in a row, at least once a minute, "+
			"or holds the same items many times. A list in status may keep %d items. "+
			"Or a controller raises a child's replicas %d times in a row, far beyond the counts in the owner's spec.",
			minGrowths, maxHistory, minRaises),
		Cure: "Change the writer's code to replace or drop old items. Then trim the field once.",
	},
	Verdict:  "ENDLESS GROWTH",
	Display:  report.Display{Unit: "addition"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Children},
	Rank:     15,
	Object:   checkUnboundedGrowth,
}

// checkUnboundedGrowth reports three kinds of evidence: a status that is nearly too large, a field that was seen to grow, and a list
// that holds one item many times. Growth is a cause of its own even in status, so each finding clears the Symptom that p.Report sets there.
func checkUnboundedGrowth(p *Pass, track *history.Track) {
	o := track.Live()
	if o == nil || track.MetadataOnly || tools.IsHelmRecord(o) {
		return
	}
	checkRunawayCount(p, track)
	if reportFull(p, track) {
		return
	}
	repeated := repeatedLists(o)
	for _, growth := range track.Growths() {
		at := slices.IndexFunc(repeated, func(r shape.Repeats) bool { return r.Path.Overlaps(growth.Path) })
		copies := addedCopies(o, growth)
		if at >= 0 {
			copies = repeated[at].Times
		}
		if !isUnbounded(p, track, growth, copies > 0) {
			continue
		}
		if at >= 0 {
			// The list is reported as growing, so do not report its copies again below.
			repeated = slices.Delete(repeated, at, at+1)
		}
		f := reportGrowth(p, track, growth)
		if copies > 0 {
			f.note("The list holds %d copies of the same item.", copies)
		} else if f.Severity != report.Info && history.RunOf(growth.Steps).Period > time.Minute {
			f.Severity = report.Info
			f.note("At this pace it may be ordinary work rather than a loop.")
		}
	}
	// One snapshot does not show when the items came.
	if !p.Since.IsZero() {
		return
	}
	for _, repeats := range repeated {
		reportRepeats(p, track, repeats)
	}
}

// addedCopies counts the copies of a list's last item, if each write that made the list grow can have added one. Otherwise it
// returns 0. A history in status may rightly repeat an item, and so may a list of plain values.
func addedCopies(o *object.Object, growth *history.Growth) int {
	items := value.Items(growth.Path.In(o.JSON))
	if len(items) == 0 || !value.IsMap(lists.Last(items)) || growth.Path.Under("status") {
		return 0
	}
	copies := lists.Count(items, func(item string) bool { return item == lists.Last(items) })
	if copies < growth.Total {
		return 0
	}
	return copies
}

// repeatedLists returns the lists that hold one item many times, and that can have got there by growing.
func repeatedLists(o *object.Object) []shape.Repeats {
	// These only copy a template, or describe data.
	if slices.Contains([]string{"Pod", "ReplicaSet", "ControllerRevision", "CustomResourceDefinition", "Node"}, o.Kind) {
		return nil
	}
	return lists.Filter(shape.RepeatsIn(o), func(repeats shape.Repeats) bool {
		if repeats.Path.Under("status") {
			return repeats.Items > maxHistory
		}
		// Each addition would have raised the generation. If that is low, the list was written in one go, as its author wants it.
		raises := o.Generation > 0 && shape.RaisesGeneration(o, repeats.Path)
		return !raises || o.Generation >= int64(repeats.Times)/2
	})
}

// isUnbounded reports whether a field has grown too often for ordinary work. hasCopies says that it holds one item many times.
func isUnbounded(p *Pass, track *history.Track, growth *history.Growth, hasCopies bool) bool {
	text := growth.Path.In(track.Last().JSON)
	byDeployerOrHand := func(step history.Step) bool {
		if step.Writer == nil {
			return false
		}
		role := tools.ManagerOf(step.Writer.Manager, "").Role
		return role == tools.Deployer || role == tools.Hand
	}
	switch {
	case hasCopies:
		return growth.Total >= minCopyGrowths
	case growth.Total < minGrowths:
		return false
	case growth.Path.Under("status") && !value.IsString(text) && value.Size(text) <= maxHistory:
		// This may be a history that has not yet reached its limit.
		return false
	case 2*lists.Count(growth.Steps, byDeployerOrHand) > len(growth.Steps), tools.Spawns(track.Ref):
		// People asked for most of the additions, or the object records the work that it starts.
		return false
	}
	// Some growth is healthy: Endpoints follow their pods, an aggregated role follows its parts, and a workflow records its steps.
	// Signal has the changes of a field that have no healthy reason, and Excuses.Work is a reason that covers all its changes. Such a
	// field explains the growth if it changed at least half as often.
	changing := p.Classes.Fields(track)
	isUnexcused := func(field *shape.ChangingField) bool { return field.Path.Within(growth.Path) && len(field.Signal) > 0 }
	isWork := func(field *shape.ChangingField) bool {
		return field.Excuses.Work != nil && 2*field.Total >= growth.Total
	}
	return slices.ContainsFunc(changing, isUnexcused) && !slices.ContainsFunc(changing, isWork)
}

func reportGrowth(p *Pass, track *history.Track, growth *history.Growth) *Finding {
	o := track.Last()
	f := p.Report(track, report.Warning, growth.Path)
	f.Symptom = false
	f.blame(history.Regulars(growth.Steps)...)
	f.say("%s adding to %s, which has reached %s", f.keeps(), f.Path, sizeOf(growth.Path.In(o.JSON)))
	f.Writes = history.Seqs(growth.Steps)
	f.Evidence.Changes = growth.Total
	pace := history.RunOf(growth.Steps)
	p.showRun(f, pace, 1)
	// Only the latest steps are kept, so estimate the start from their pace.
	if growth.Total > len(growth.Steps) {
		f.Since = f.Evidence.Until.Add(-pace.Period * time.Duration(growth.Total-1))
	}
	if f.Severity != report.Info && pace.Period > 0 {
		limit, used := sizeLimit(o, growth.Path)
		bytesPerWrite := max(1, growth.Added/growth.Total)
		writes := max(0, limit-used) / bytesPerWrite
		f.note("At this rate the field reaches the limit of %d KiB in %s. After that, every write that adds to it fails.",
			limit>>10, timeFor(writes, pace.Period))
	}
	const maxQuotedBytes = 300
	if items := value.Items(growth.Path.In(o.JSON)); len(items) > 0 && len(lists.Last(items)) <= maxQuotedBytes {
		f.note("The last item is %s.", lists.Last(items))
	}
	adviseOnGrowth(f)
	return f
}

// timeFor says how long so many writes take.
func timeFor(writes int, period time.Duration) string {
	const year = 365 * day
	if time.Duration(writes) > year/period {
		return "more than a year"
	}
	return plain.Duration(time.Duration(writes) * period)
}

func reportRepeats(p *Pass, track *history.Track, repeats shape.Repeats) {
	o := track.Last()
	// Name the list items on the way by their keys, as managedFields does, and not by their index.
	path := repeats.Path.Keyed(fields.Guessing(fields.OwnedLayout(o)), o.JSON)
	f := p.Report(track, report.Warning, path)
	f.Symptom = false
	f.Certainty = report.Inferred
	f.blameOwners(o.ManagedFields)
	f.say("%s of %s has reached %s, with %d copies of the same item", f.Path, track.Ref, plain.Count(repeats.Items, "item"),
		repeats.Times)
	limit, used := sizeLimit(o, repeats.Path)
	f.note("The object uses %d KiB of the %d KiB limit.", used>>10+1, limit>>10)
	if still := p.Now.Sub(o.LastWrite()); len(o.ManagedFields) > 0 && still > day {
		f.Severity = report.Info
		f.note("The growth seems to be over: nothing has changed for %s.", plain.Duration(still))
	}
	adviseOnGrowth(f)
}

// reportFull reports a status that has nearly reached the size limit. Writes fail from there on, so no growth would be seen.
func reportFull(p *Pass, track *history.Track) bool {
	o, path := track.Last(), fields.Of("status")
	limit, used := sizeLimit(o, path)
	isNearlyFull := 10*used >= 9*limit
	isMostlyStatus := 2*len(path.In(o.JSON)) >= used
	if !isNearlyFull || !isMostlyStatus {
		return false
	}
	// Descend to the field that holds most of the bytes.
	for members := value.Members(path.In(o.JSON)); len(members) > 0; members = value.Members(path.In(o.JSON)) {
		largest := slices.MaxFunc(members, func(a, b value.Member) int { return len(a.JSON) - len(b.JSON) })
		if 2*len(largest.JSON) < used {
			break
		}
		path = path.Child(largest.Name)
	}
	f := p.Report(track, report.Warning, path)
	f.Symptom = false
	f.blameOwners(o.ManagedFields)
	f.say("%s of %s has reached %s, and the object is at %d%% of etcd's default size limit",
		f.Path, track.Ref, sizeOf(path.In(o.JSON)), 100*used/limit)
	f.note("Any write that takes it past %d KiB fails with HTTP 500, request is too large.", limit>>10)
	f.advise("Split the work over several objects. Or change the code of %s, so that it keeps less in status.", f.who("the controller"))
	return true
}

func sizeOf(text string) string {
	if value.IsString(text) {
		return plain.Count(len(value.Text(text)), "byte")
	}
	return plain.Count(value.Size(text), "item")
}

// sizeLimit returns the first limit that a growing field runs into, and how much of it is used.
func sizeLimit(o *object.Object, path fields.Path) (limit, used int) {
	switch {
	case path.Under("metadata", "annotations"):
		return 256 << 10, len(o.Annotations)
	case path.Under("data"):
		return 1 << 20, len(o.Get("data").Raw)
	}
	// This is etcd's default.
	return 1536 << 10, len(o.JSON)
}

func adviseOnGrowth(f *Finding) {
	if f.Field.Last().Name == "conditions" {
		f.advise("This needs a code change in %s: it must keep one condition per type. In Go, meta.SetStatusCondition does that. "+
			"If the list is meant as a history, it must keep only the latest few items.", f.who("the controller"))
		return
	}
	f.advise("This needs a code change in %s: it must drop outdated items, and must not add an item twice. "+
		"If its code adds nothing twice, check the mutating webhooks, because their additions are recorded as the writer's. "+
		"Trim the field after the fix, or it will grow again.", f.codeToChange())
}
