package rules

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var competingSources = &Rule{
	ID: "competing-sources",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "error",
		Summary:  "Two source objects claim one target.",
		Meaning: "Two autoscalers scale one workload, two Certificates fill one Secret, or two apps deploy one object. " +
			"One controller serves both, so it undoes its own work.",
		Detection: "A tracking label, a tracking annotation or the owner keeps alternating. " +
			"Or two sources of one kind have the same target.",
		Cure: "Give each source its own target, or keep only one. If the tool prunes, protect the object first.",
	},
	Verdict:  "TWO SOURCES",
	Display:  report.Display{Fold: report.FoldByFix, InRounds: true},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Autoscalers, Siblings},
	Rank:     5,
	Objects:  checkCompetingSources,
}

// minAdoptions is how often the same owner must take an object. A handover and its rollback do that at most twice.
const minAdoptions = 3

// sourceConflict is what is known of the sources that want one target.
type sourceConflict struct {
	sources []report.ObjectRef
	path    fields.Path
	cure    string
	// effect says what the conflict leads to. It is shown while the data has no change back and forth yet.
	effect string
}

func checkCompetingSources(p *Pass) {
	conflicts := map[*history.Track]sourceConflict{}
	var targets []*history.Track
	// add records the first conflict on each target. One source alone is no conflict. Field is nil for a field that has never changed.
	add := func(target *history.Track, conflict sourceConflict) {
		switch known, isKnown := conflicts[target]; {
		case len(conflict.sources) < 2:
		case !isKnown:
			conflicts[target] = conflict
			targets = append(targets, target)
		case target.Field(known.path) == nil && target.Field(conflict.path) != nil:
			// A tool can mark its objects in several ways. The mark that changes is the one in use.
			known.path = conflict.path
			conflicts[target] = known
		}
	}
	// A contest has the sources whose specs name one target, such as the autoscalers of a Deployment.
	for _, contest := range p.Contests {
		if len(contest.Sources) > 1 {
			sources := lists.Map(contest.Sources, func(source *history.Track) report.ObjectRef { return source.Ref })
			add(p.Named(contest.Target), sourceConflict{sources, contest.Path, contest.Cure, contest.Effect})
		}
	}
	marks := tools.Marks()
	for _, track := range p.Tracks {
		for _, field := range p.Classes.Fields(track) {
			if field.Class == shape.Oscillation || field.Class == shape.Fight {
				add(track, alternatingMark(track, field, marks))
			}
		}
		add(track, alternatingOwners(p, track))
	}
	for _, target := range targets {
		reportSourceConflict(p, target, conflicts[target])
	}
}

// alternatingMark finds the sources that a tracking label or annotation names in turn.
func alternatingMark(track *history.Track, field *shape.ChangingField, marks []tools.Mark) (conflict sourceConflict) {
	at := slices.IndexFunc(marks, func(mark tools.Mark) bool { return field.Path.Within(mark.Path) })
	if at < 0 {
		return conflict
	}
	for _, step := range field.Loop {
		if source := marks[at].Source(track.Last(), value.Text(step.To)); source.Name != "" {
			conflict.sources = lists.AppendNew(conflict.sources, source)
		}
	}
	conflict.path, conflict.cure = field.Path, marks[at].Cure
	return conflict
}

// alternatingOwners finds one operator that makes each of its resources the object's owner in turn.
// If two operators do that, it is a fight.
func alternatingOwners(p *Pass, track *history.Track) (conflict sourceConflict) {
	for _, field := range p.Classes.Fields(track) {
		if !field.Path.Under("metadata", "ownerReferences") {
			continue
		}
		if field.Class == shape.Fight {
			return sourceConflict{}
		}
		adoptions := lists.Filter(field.Steps, func(step history.Step) bool { return value.Field(step.To, "kind") != "" })
		if len(adoptions) >= minAdoptions {
			owner := gjson.Parse(adoptions[0].To)
			conflict.sources = lists.AppendNew(conflict.sources, report.ObjectRef{
				APIVersion: owner.Get("apiVersion").Str, Kind: owner.Get("kind").Str, Namespace: track.Ref.Namespace,
				Name: owner.Get("name").Str,
			})
		}
	}
	conflict.path = fields.Of("metadata", "ownerReferences")
	conflict.cure = "Make each of them create its object under a different name, or keep only one of them. " +
		"If you delete the current owner, the object is deleted too."
	return conflict
}

func reportSourceConflict(p *Pass, target *history.Track, conflict sourceConflict) {
	slices.SortFunc(conflict.sources, report.ObjectRef.Compare)
	f := p.Report(target, report.Error, conflict.path)
	// Origin is cleared, because no one source is the object's origin.
	f.Fight, f.Explains, f.Origin = true, conflict.sources, ""
	f.NeverConverges = true
	f.Evidence.Sources = conflict.sources
	names := plain.List(lists.Map(conflict.sources, func(source report.ObjectRef) string { return nameOfSource(source, target.Ref) }), 4)
	quantifier := "all"
	if len(conflict.sources) == 2 {
		quantifier = "both"
	}
	f.say("%s %s claim %s", names, quantifier, target.Ref)
	f.advise("Only one of %s can have this object. %s", names, conflict.cure)

	series := target.Field(conflict.path)
	// It takes three changes to go there, back and there again.
	const minChanges = 3
	if series == nil || len(series.Steps) < minChanges {
		// Other fields than the mark may go back and forth. They have findings of their own.
		if len(p.Classes.Of(shape.Oscillation, target))+len(p.Classes.Of(shape.Fight, target)) > 0 {
			return
		}
		f.note("%s", cmp.Or(conflict.effect, "The data shows no change back and forth yet, but each will undo what the other writes."))
		return
	}
	f.blame(history.Regulars(series.Steps)...)
	p.showSteps(f, series, series.Steps, len(conflict.sources))
	// showSteps lowers a slow or paused loop to info, and says so in notes. Undo that if the specs of both sources still name the target,
	// because the conflict lasts as long as they do.
	if len(p.Claimants(target)) > 1 {
		f.Severity, f.Evidence.Notes = report.Error, nil
		f.Evidence.Stopped, f.ending = false, ""
	}
}

// nameOfSource writes a source in the target's namespace as kubectl does, and an app elsewhere as its own tool does.
func nameOfSource(source, target report.ObjectRef) string {
	if source.Namespace == target.Namespace {
		return source.String()
	}
	namespace := ""
	if source.Kind != "Application" {
		namespace = source.Namespace
	}
	return source.Kind + " " + plain.Join("/", namespace, source.Name)
}
