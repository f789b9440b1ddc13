package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// minRepairs is how often a GitOps tool must have put things back: more than people do by hand.
const minRepairs = 6

var managerPingPong = &Rule{
	ID: "manager-ping-pong",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "error",
		Summary:  "Writers keep overwriting each other's value of one field.",
		Meaning: "Two programs want different values in a field, and each corrects the other. " +
			"In a pod template, every turn restarts the pods.",
		Detection: fmt.Sprintf("Writers take %d or more turns on a field, at any rate, and one sets the same value %d or more times. "+
			"Or Argo CD or Flux has corrected drift %d or more times (inferred).",
			shape.FightTurns, shape.SameValueWrites, minRepairs),
		Cure: "Let only one program write the field. The fix shows how to make a deployment tool ignore it.",
	},
	Verdict:  "FIGHT",
	Display:  report.Display{Layout: report.WriterTimeline, InRounds: true},
	Commands: []Command{Flapping, Scan, Managers},
	Needs:    []Need{Events, Children, Autoscalers, Mounts, Apps},
	Rank:     10,
	Object:   checkPingPong,
}

// checkPingPong looks for a fight in the history of each field, then across the object's children, and last in a GitOps tool's own count.
// Of a field that is fought over, Sides has the writers that take turns, and Loop the changes that they make.
func checkPingPong(p *Pass, track *history.Track) {
	for _, field := range p.Classes.Of(shape.Fight, track) {
		if field.Overruled != nil {
			reportOverruled(p, track, field)
		} else {
			reportFight(p, track, field)
		}
	}
	checkSiblingFight(p, track)
	// A tool's own count shows, in one snapshot, a fight that is too slow for any history.
	for _, repairs := range tools.RepairsOf(track) {
		isOften := repairsSince(p, track, repairs) >= minRepairs && repairs.Pace.Period <= activity.SlowestFailure
		// recreate-loop reports objects that the tool keeps creating, and out-of-sync reports syncs that store nothing.
		if isOften && !repairs.Creates && !p.lastSyncWroteNothing(track) {
			reportRepairs(p, track, repairs)
			return
		}
	}
}

// reportFight reports writers that take turns on a field. It is only inferred if one side removes the field or scales to zero, because
// Kubernetes records no writer for such a change.
func reportFight(p *Pass, track *history.Track, field *shape.ChangingField) {
	f := p.Report(track, report.Error, field.Path)
	// A fight is a cause of its own, even in status, where p.Report assumes a symptom of something else.
	f.Fight, f.Symptom = true, false
	named := lists.Filter(field.Sides, func(side *history.Writer) bool { return side != shape.Unnamed })
	f.blame(named...)
	if field.Path.Under("metadata", "ownerReferences") {
		f.say("%s overwriting .metadata.ownerReferences: they disagree about who owns %s", f.keeps(), track.Ref)
	} else {
		f.say("%s overwriting %s", f.keeps(), f.Path)
	}

	writers, unnamed := slices.Clone(f.Evidence.Writers), len(field.Sides)-len(named)
	isRecorded := func(side *history.Writer) bool {
		return slices.ContainsFunc(history.By(side, field.Loop), func(step history.Step) bool { return !step.Inferred })
	}
	switch {
	case unnamed > 0 && field.Path.Is("spec", "replicas"):
		f.Certainty = report.Inferred
		f.say("%s setting %s, and an unknown writer %s scaling it to zero", f.keeps(), f.Path, verbKeeps)
		f.note("Kubernetes does not record who scales to zero. Only an audit log names that writer.")
		writers = append(writers, report.Writer{Manager: shape.Unnamed.User, Subresource: "scale"})
	case unnamed > 0:
		f.Certainty = report.Inferred
		f.say("%s setting %s, and an unknown writer %s removing it", f.keeps(), f.Path, verbKeeps)
		f.note("Kubernetes does not record who removes a field. "+
			"%s sent no apply request at those times, so it is probably not the remover.",
			f.who("the applier"))
		if remover, why := p.likelyRemover(track, field.Path, f.Managers); remover != "" {
			f.say("%s setting %s, and it %s being removed, most likely by %s", f.keeps(), f.Path, verbKeeps, remover)
			f.note("%s is the likely one, because %s.", remover, why)
			f.blame(&history.Writer{Manager: remover})
			writers, unnamed = slices.Clone(f.Evidence.Writers), 0
		}
	case !lists.All(named, isRecorded):
		f.Certainty = report.Inferred
		f.note("Kubernetes does not record who removes a field. " +
			"The one that is named above is the likely remover, because nobody else wrote the object at that moment.")
	}
	// Writers that each add their own list item can race, and then settle with all items in place. Two different values never settle.
	racesToAdd := lists.Last(field.Loop).To != "" && history.Values(field.Loop) == 1 && field.Path.Last().Kind != fields.ByName
	f.NeverConverges = !racesToAdd
	stepsPerRound := len(f.Evidence.Writers) + unnamed
	p.showSteps(f, field.Series, field.Loop, stepsPerRound)
	adviseOnFight(p, f, field, writers)
}

func adviseOnFight(p *Pass, f *Finding, field *shape.ChangingField, writers []report.Writer) {
	track := f.Track
	apps := p.appsWithSettings(track)
	course := tools.Course{
		ForTest:  p.ForTest,
		Steps:    field.Loop,
		Period:   history.RunOf(field.Loop).Period * time.Duration(len(field.Sides)),
		Now:      p.Now,
		Audited:  track.WasAudited(),
		Platform: p.Platform,
	}
	fought := remedy.Target{Object: track.Last(), Path: field.Path, Kubectl: p.Kubectl, Apps: apps, Setters: course.Setters()}
	// Some tools can be recognised by the field that they write, although their manager name says nothing.
	for i, writer := range f.Evidence.Writers {
		// The controller that builds an object may use its scale subresource too, and is no autoscaler for that.
		if writer.Subresource == "scale" && !tools.IsBuiltInController(writer.Manager) && p.builds(writer.Manager, track) {
			writer.Subresource, writers[i].Subresource = "", ""
		}
		f.Evidence.Writers[i].Tool = tools.ManagerOn(fought, writer.Manager, writer.Subresource).About
	}
	// One side may be a controller that builds the whole object afresh in each pass, and so drops the other side's field.
	if remover, setter, found := p.builderThatRemoves(f, fought.Setters); found {
		p.adviseOnBuilder(f, remover, setter)
		return
	}
	f.fix(tools.Fight(fought, writers, course)...)
}

// reportOverruled reports a fight with an autoscaler that shows only in values outside the autoscaler's bounds. The other writer uses
// the scale subresource, which leaves no managedFields entry where the manifest omits replicas.
func reportOverruled(p *Pass, track *history.Track, field *shape.ChangingField) {
	bounds := field.Overruled
	outside := lists.Filter(field.Loop, bounds.Outside)
	f := p.Report(track, report.Error, field.Path)
	f.Fight, f.NeverConverges, f.Explains = true, true, []report.ObjectRef{bounds.Autoscaler}
	f.Certainty = report.Inferred
	f.blame(history.Regulars(outside)...)
	f.say("%s setting %s to %s, and %s %s changing it again", f.keeps(), f.Path, lists.Last(outside).To, bounds.Autoscaler, verbKeeps)
	f.note("The autoscaler stays within %d-%d replicas, so it cannot have set %s.",
		max(1, bounds.Min), bounds.Max, lists.Last(outside).To)
	const stepsPerRound = 2
	p.showSteps(f, field.Series, field.Loop, stepsPerRound)
	source, setting := p.sourceOfCount(bounds.Autoscaler, lists.Last(outside).To)
	switch {
	case lists.Last(outside).To == "0":
		f.advise("Decide whether %s should run. If not, pause or delete %s. If it should, stop the writer that scales it to zero.",
			track.Ref, bounds.Autoscaler)
	case source != nil:
		f.note("%s owns that autoscaler, and has spec.%s: %s.", source.Ref, setting, lists.Last(outside).To)
		f.advise("Change spec.%s of %s to a count within the autoscaler's bounds. "+
			"0 also works, because an autoscaler does nothing while the replica count is 0.", setting, source.Ref)
	default:
		f.advise("Stop %s from setting the count. Or make that writer change the bounds of %s instead.",
			f.who("the other writer, such as a script with kubectl scale,"), bounds.Autoscaler)
	}
	if owner := p.Owner(track); owner != nil && len(f.Managers) == 0 {
		f.advise("Look first at the controller of %s, which owns this object.", owner.Ref)
	}
	if len(f.Managers) == 0 && !p.ForTest {
		f.advise("Kubernetes does not record in managedFields who made these writes to scale. %s",
			remedy.FindInAuditLog(track.WasAudited(), p.Platform))
	}
}

// sourceOfCount returns the owner of an autoscaler and the name of its setting that asks for a replica count, if it has one.
func (p *Pass) sourceOfCount(autoscaler report.ObjectRef, count string) (owner *history.Track, setting string) {
	owner = p.Owner(p.Named(autoscaler))
	if owner == nil || !owner.WasRead() {
		return nil, ""
	}
	for _, member := range value.Members(owner.Last().Get("spec").Raw) {
		if member.JSON == count && plain.HasWord(member.Name, "replica", "replicas") {
			return owner, member.Name
		}
	}
	return nil, ""
}

// reportRepairs reports a fight that shows only in a GitOps tool's own count of how often it has corrected drift.
func reportRepairs(p *Pass, track *history.Track, repairs tools.Repairs) {
	f := p.Report(track, report.Error, repairs.Path)
	// It is a symptom, so that a fight that is seen on a deployed object becomes its cause.
	f.Fight, f.Symptom = true, true
	// Each app has objects of its own, and so a cause of its own.
	f.Display.Fold = report.FoldNever
	f.Certainty = report.Inferred
	f.Message = repairs.Message
	f.pastMessage = fmt.Sprintf("%s found drift in its objects %d times", track.Ref, repairs.Count)
	if repairs.MayBeUncorrected {
		f.Severity = report.Warning
	}
	f.Evidence.Changes = repairs.Count
	if repairs.Reason != nil {
		f.showEvents(repairs.Reason)
	}
	p.showPace(f, repairs.Pace)
	f.Evidence.Notes = append(f.Evidence.Notes, repairs.Notes...)

	const next = "One snapshot shows neither the field nor the other writer. To see both, watch the deployed objects with flapping --for."
	if len(repairs.Objects) > 0 {
		f.note("The drift is in %s.", namesOf(repairs.Objects, track.Ref))
	}
	if p.linkObjects(f, repairs.Objects) {
		f.fix(p.suggestWatch(next, repairs.Objects[0], repairs.Pace.Period))
	} else {
		f.advise(next)
	}
	f.advise("If no other writer shows up, the server probably stores the manifest in another form, which only looks like drift. " +
		"To check, run kubectl driftcheck diff on the rendered manifests.")
}

// repairsSince returns how many repairs came after --since. Events are already cut to that time.
func repairsSince(p *Pass, track *history.Track, repairs tools.Repairs) int {
	if p.Since.IsZero() || repairs.Reason != nil {
		return repairs.Count
	}
	// The count is a field in the app's status. Subtract the value that it had before its first change since then.
	series := track.Field(repairs.Path)
	if series == nil {
		return 0
	}
	return repairs.Count - int(gjson.Parse(series.Steps[0].From).Int())
}
