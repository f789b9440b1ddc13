package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// It takes minRevisions within rolloutSpan to show a loop. A healthy installation makes four or five in its first quarter of an hour.
const (
	minRevisions = 6
	rolloutSpan  = time.Hour
)

var rolloutLoop = &Rule{
	ID: "rollout-loop",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "A workload keeps rolling its pods for no real change.",
		Meaning:  "Any change to a pod template replaces the pods, even a new order, checksum or timestamp.",
		Detection: fmt.Sprintf("Within an hour, %d or more revisions repeat earlier templates, or differ only in order, "+
			"a checksum, a UUID, a time, or a value that is new every few seconds. New images never count.", minRevisions),
		Cure: "Make the template the same for the same input. If a reloader changes it, find the ConfigMap or Secret that keeps changing.",
	},
	Verdict:  "ENDLESS ROLLOUT",
	Display:  report.Display{Layout: report.ValuesOnly, Unit: "rollout"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Revisions, Mounts},
	Rank:     40,
	Object:   checkRolloutLoop,
}

// checkRolloutLoop looks for idle rollouts, which restart the pods and bring nothing new. It prefers those that the history shows, and
// falls back on the stored ReplicaSets or ControllerRevisions.
func checkRolloutLoop(p *Pass, track *history.Track) {
	o := track.Last()
	if o == nil || !o.RollsOut() {
		return
	}
	stored := p.Revisions(track)
	if reportCollisions(p, track, stored) {
		return
	}
	idle := idleRollouts(p.Classes.WatchedRollouts(track))
	if idle == nil {
		// The time of a rollout that only revision numbers show is a guess, which cannot place it after --since.
		isPlaced := func(r shape.Rollout) bool { return p.Since.IsZero() || !r.Deduced }
		idle = idleRollouts(lists.Filter(inWindow(p, shape.StoredRollouts(o, stored)), isPlaced))
	}
	if idle != nil && !followRealEdits(p, o, idle) {
		reportRollouts(p, track, idle)
	}
}

// idleRollouts returns the rollouts that bring nothing new, or nil if they are too few for a loop.
func idleRollouts(rollouts []shape.Rollout) []shape.Rollout {
	idle := history.Densest(lists.Filter(rollouts, shape.Rollout.IsIdle), rolloutSpan)
	// n rollouts join n+1 revisions.
	if len(idle)+1 < minRevisions {
		return nil
	}
	// If every release is rolled back, every second rollout brings something new. That is not a loop.
	releases := lists.Count(rollouts, func(r shape.Rollout) bool {
		inTheMiddle := r.Seq >= idle[0].Seq && !r.At.Before(idle[0].At) && !r.At.After(lists.Last(idle).At)
		return inTheMiddle && !r.IsIdle()
	})
	if 2*releases >= len(idle) {
		return nil
	}
	return idle
}

// followRealEdits reports whether the rollouts only pass on edits to the workload's ConfigMaps and Secrets. Each edit explains one
// rollout, and the rest must be too few for a loop.
func followRealEdits(p *Pass, workload *object.Object, idle []shape.Rollout) bool {
	edits := 0
	for _, mount := range family.Mounts(workload) {
		if track := p.Find(mount); track != nil {
			edits += p.Classes.RealEdits(track, idle[0].At)
		}
	}
	unexplained := len(idle) - edits
	return edits > 0 && unexplained+1 < minRevisions
}

// reportCollisions reports a controller that never recognises the revision that it has just made, and so makes another. It returns
// whether it did. The evidence is the rises of collisionCount, or the identical stored revisions if those are more.
func reportCollisions(p *Pass, track *history.Track, stored []family.Revision) bool {
	o, path := track.Last(), fields.Of("status", "collisionCount")
	var steps []history.Step
	if series := track.Field(path); series != nil {
		steps = series.Steps
	}
	identical := shape.IdenticalRevisions(o, stored)
	if len(identical) > len(steps) {
		steps = lists.Map(identical, func(r family.Revision) history.Step {
			return history.Step{Moment: history.Moment{At: r.Created, Timed: true}}
		})
	}
	collisions := int(o.Get("status.collisionCount").Int())
	steps = inWindow(p, steps)
	// collisionCount covers the object's whole life, so it cannot be used with --since. n collisions mean n+1 revisions.
	counted := 0
	if p.Since.IsZero() {
		counted = collisions + 1
	}
	showsPace := len(steps) >= 2
	if max(len(steps), counted) < minRevisions || !showsPace {
		return false
	}

	f := p.Report(track, report.Warning, fields.Of("spec", "template"))
	f.Evidence.Changes = max(len(steps), collisions)
	f.Display.Unit, f.Display.Brief = "revision", plain.Count(f.Evidence.Changes, "identical revision")
	f.say("%s %s making new revisions of an unchanged template: collisionCount has reached %d", track.Ref, verbKeeps, collisions)
	p.showRun(f, history.RunOf(steps), 1)
	kind := "ControllerRevision"
	if o.Kind == "Deployment" {
		kind = "ReplicaSet"
	}
	if len(stored) > 0 {
		for _, change := range family.TemplateChanges(o, o.Get("spec.template").Raw, lists.Last(stored).Template) {
			f.Evidence.Paths = append(f.Evidence.Paths, change.Path.String())
			f.note("In each new %s, an admission webhook or policy changes %s from %s to %s.",
				kind, change.Path.Last().Name, shortText(change.From), shortText(change.To))
		}
	}
	f.note("No %s matches the pod template, so the controller keeps creating another. It counts each try in collisionCount.", kind)
	f.advise("Put the values that admission sets into the pod template of %s, so that admission has nothing to change.", track.Ref)
	webhooks := p.WebhooksOn(object.Plural(kind))
	f.advise("Or exclude %ss from the admission webhook or policy that mutates them%s. Make it change pods or the %s instead.",
		kind, listed(webhooks), o.Kind)
	if len(webhooks) == 0 {
		f.fix(report.Fix{
			Summary:      "The data does not show which webhook it is. This command lists them.",
			Command:      p.Kubectl.List("mutatingwebhookconfigurations", ""),
			Investigates: true,
		})
	}
	return true
}

func shortText(text string) string { return plain.Shorten(cmp.Or(value.Text(text), "(unset)"), 60) }

// reportRollouts reports idle rollouts on the field that they change most often. The first switch picks the evidence, and the second
// the message and the advice.
func reportRollouts(p *Pass, track *history.Track, idle []shape.Rollout) {
	moved := fieldsChangedBy(idle)
	main := moved[0]
	latest := lists.Last(main.Steps)

	f := p.Report(track, report.Warning, main.Path)
	f.NeverConverges = true
	// Another finding within the template, such as a fight, is the cause of this one.
	f.Follows = fields.Of("spec", "template")
	f.blame(history.Regulars(main.Steps)...)
	if len(f.Managers) == 0 {
		f.blame(latest.Writer)
	}
	// Stored revisions may name no writer. The field's own history can, even if it has too few changes to show the loop.
	if seen := track.Field(main.Path); seen != nil && len(f.Managers) == 0 {
		f.blame(lists.Map(seen.Steps, func(step history.Step) *history.Writer { return step.Writer })...)
	}
	pace, count := history.RunOf(idle), len(idle)
	getsNewValues := lists.Last(idle).Churns
	switch {
	case slices.ContainsFunc(idle, func(r shape.Rollout) bool { return r.Deduced }):
		f.Certainty = report.Inferred
		f.note("The revision numbers show that earlier templates keep coming back.")
		f.Evidence.Recent = []report.Change{{From: value.Raw(latest.From), To: value.Raw(latest.To)}}
		p.showRun(f, pace, 1)
	case getsNewValues:
		// The field's own history also counts the changes that are too old to be kept.
		count = p.showSteps(f, track.Field(main.Path), main.Steps, 1).Count
	default:
		p.showSteps(f, main, main.Steps, 1)
	}
	f.Evidence.Changes = count
	f.Display.Brief = plain.Count(count, "rollout")
	for _, other := range lists.Head(moved[1:], furtherPaths) {
		f.Evidence.Paths = append(f.Evidence.Paths, other.Path.String())
	}

	switch {
	case latest.Reordered:
		f.say("%s %s restarting its pods, and only the order of %s %s", track.Ref, verbKeeps, f.Path, verbChanges)
		f.advise("This needs a code change in %s: it must sort the list. Each new order counts as a new pod template.", f.codeToChange())
	case shape.IsStamp(main.Path, latest.To):
		f.say("%s %s restarting its pods, and only %s %s", track.Ref, verbKeeps, f.Path, verbChanges)
		explainStamp(p, f, latest)
	case getsNewValues:
		f.say("%s %s restarting its pods, because %s %s getting new values", track.Ref, verbKeeps, f.Path, verbKeeps)
		adviseOnChurn(f, track.Last(), latest)
	// The field comes and goes, and only one writer is known.
	case len(f.Managers) == 1 && (latest.From == "" || latest.To == ""):
		f.say("%s %s restarting its pods, because %s", track.Ref, verbKeeps, explainRemoval(p, f))
	default:
		f.say("%s %s restarting its pods, because %s %s back and forth", track.Ref, verbKeeps, f.Path, verbChanges)
		f.fix(p.suggestWatch("Run this command to see who writes the field. It watches the next changes.", track.Ref, 2*pace.Period))
	}
}

// explainStamp follows a stamp, which is a checksum, a UUID or a time in a pod template, to the ConfigMap or Secret that it stands for.
// If it finds none, the advice goes by the kind of stamp.
func explainStamp(p *Pass, f *Finding, latest history.Step) {
	writer := f.who("its writer")
	for _, ref := range family.Mounts(f.Track.Last()) {
		mount := p.Named(ref)
		// Reloaders put the name of what has changed into the name or the value of their stamp.
		stamp := strings.ToLower(strings.ReplaceAll(f.Path+latest.To, "_", "-"))
		// The name appears as NAME-KIND, or in quotes inside a JSON string.
		isNamed := strings.Contains(stamp, ref.Name+"-"+strings.ToLower(ref.Kind)) || strings.Contains(stamp, `\"`+ref.Name+`\"`)
		changedThen := mount.WasRead() && mount.Last().LastWrite().After(f.Since) && !f.Since.IsZero()
		if !isNamed && !changedThen {
			continue
		}
		f.Blames = append(f.Blames, ref)
		// One of these, such as a Certificate, may ask for the mounted object to be renewed at this pace.
		f.via = slices.Concat(p.Claimants(mount), p.Ancestors(mount))
		evidence := "it has changed in the same period"
		if isNamed {
			evidence = "the field that changes is named after it"
		}
		f.link(ref, "The pods use this object, and %s.", evidence)
		f.fix(report.Fix{
			Summary: fmt.Sprintf("Stop %s from changing. %s only passes each change on. This command shows who writes it.",
				ref, writer),
			Command:      p.Kubectl.History(ref, p.From),
			Investigates: true,
		})
		return
	}
	switch stamp := cmp.Or(value.Field(latest.To, "value"), latest.To); {
	case value.IsTime(stamp):
		f.advise("Stop %s from writing the time into the pod template, unless the pods must restart. "+
			"If there is no setting for that, it needs a code change.", writer)
	case value.IsUUID(stamp):
		adviseOnRandomID(f)
	default:
		f.note("No ConfigMap or Secret in the data changes along with it.")
		adviseOnChecksum(f)
	}
}

// fieldsChangedBy returns the fields that the rollouts change, busiest first, or else the template as a whole.
func fieldsChangedBy(rollouts []shape.Rollout) (moved []*history.Series) {
	byPath := map[string]*history.Series{}
	for _, rollout := range rollouts {
		for _, change := range rollout.Changes {
			path := change.Path.String()
			if byPath[path] == nil {
				byPath[path] = &history.Series{Path: change.Path}
				moved = append(moved, byPath[path])
			}
			byPath[path].Steps = append(byPath[path].Steps, change.Step)
		}
	}
	if moved == nil {
		return []*history.Series{{Path: fields.Of("spec", "template"), Steps: []history.Step{{}}}}
	}
	busiestFirst(moved)
	return moved
}
