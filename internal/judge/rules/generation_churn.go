package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// People and pipelines do not keep up minRises edits at one per risePeriod.
	minRises   = 10
	risePeriod = time.Minute
	// In one snapshot, a generation counts from hotGeneration up, so that the first edits of a young object do not look like a pace.
	// It must have risen by hotPerDay a day, which is more than the busiest deployment pipeline makes.
	hotGeneration = 100
	hotPerDay     = 50
)

var generationChurn = &Rule{
	ID: "generation-churn",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "metadata.generation climbs without end.",
		Meaning: "Generation rises with each change of spec, and on some types with annotations or status. " +
			"Each rise makes controllers reconcile.",
		Detection: fmt.Sprintf("Generation rises %d or more times, at least once a minute. "+
			"In one snapshot: generation %d or more, at %d or more a day.", minRises, hotGeneration,
			hotPerDay),
		Cure: "Stop the writes to the named field. If none is named, run the suggested --for command.",
	},
	Verdict:  "CHURN",
	Display:  report.Display{Unit: "generation change"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Autoscalers},
	Rank:     70,
	Object:   checkGenerationChurn,
}

func checkGenerationChurn(p *Pass, track *history.Track) {
	// Asking this first saves unpacking the many objects whose generation was low at first, and has not risen.
	mayBeHigh := track.FirstGeneration >= hotGeneration || track.HasSeveralVersions()
	if !track.WasRead() || !mayBeHigh {
		return
	}
	f := generationInHistory(p, track)
	if f == nil {
		f = generationAgainstAge(p, track)
	}
	if f != nil {
		f.Symptom = true
	}
}

// generationInHistory reports a generation that was seen to rise often. It returns nil if there is no finding.
func generationInHistory(p *Pass, track *history.Track) *Finding {
	wholeRise := track.Last().Generation - track.FirstGeneration
	if wholeRise < minRises {
		return nil
	}
	rises, causes := causesOfRises(p, track)
	var rise int64
	for _, each := range rises {
		rise += each.By
	}
	if rise < minRises || len(rises) < 2 {
		return nil
	}
	// Between two snapshots, generation can rise by more than one.
	pace := history.RunOf(rises)
	pace.Period = pace.Period * time.Duration(len(rises)) / time.Duration(rise)
	if pace.Period > risePeriod {
		return nil
	}

	var f *Finding
	// One field explains the rises if it changed in at least a third of them.
	if len(causes) > 0 && 3*len(causes[0].Steps) >= len(rises) {
		f = reportExplainedRise(p, track, causes)
	} else {
		f = reportUnexplainedRise(p, track, rises, pace.Period)
	}
	f.Writes = history.Seqs(rises)
	f.Evidence.Changes = int(rise)
	f.Evidence.Generation = &report.Generation{From: track.FirstGeneration, To: track.Last().Generation}
	const risesPerRound = 1
	p.showRun(f, pace, risesPerRound)
	// A track keeps only its latest rises. If none of those is excused, count the older ones too. Their times are unknown.
	if len(rises) == len(track.GenerationRises()) && rise < wholeRise {
		f.Evidence.Changes, f.Since = int(wholeRise), time.Time{}
	}
	return f
}

// causesOfRises returns the rises that no excuse covers. It also returns the changes that caused them, by field, the busiest first.
//
// An excuse is a known kind of healthy work, such as autoscaling. A field's Noise has its changes with an excuse, and its Signal
// the others.
func causesOfRises(p *Pass, track *history.Track) (rises []history.GenerationRise, causes []*history.Series) {
	// A Seq numbers a version of the object, and so ties a rise to the changes of the same write.
	hasExcused, hasUnexcused := map[int32]bool{}, map[int32]bool{}
	rose := history.Seqs(track.GenerationRises())
	for _, field := range p.Classes.Fields(track) {
		if !shape.RaisesGeneration(track.Last(), field.Path) {
			continue
		}
		steps := lists.Filter(field.Signal, func(step history.Step) bool { return slices.Contains(rose, step.Seq) })
		for _, step := range steps {
			hasUnexcused[step.Seq] = true
		}
		for _, step := range field.Noise {
			hasExcused[step.Seq] = true
		}
		// A Mirror only repeats what another field shows.
		if len(steps) > 0 && field.Class != shape.Mirror {
			causes = append(causes, &history.Series{Path: field.Path, Steps: steps})
		}
	}
	busiestFirst(causes)

	autoscaled := p.IsAutoscaled(track)
	return lists.Filter(track.GenerationRises(), func(rise history.GenerationRise) bool {
		// A rise is innocent if its changes have an excuse. So is a rise on an autoscaled object in which no managedFields entry moved:
		// between two snapshots, an autoscaler can scale up and back down.
		innocent := hasExcused[rise.Seq] || (autoscaled && len(rise.Movers) == 0)
		return hasUnexcused[rise.Seq] || !innocent
	}), causes
}

func reportExplainedRise(p *Pass, track *history.Track, causes []*history.Series) *Finding {
	main := causes[0]
	f := p.Report(track, report.Warning, main.Path)
	f.blame(history.Regulars(main.Steps)...)
	f.say("the generation of %s %s with each change to %s", track.Ref, verbClimbs, f.Path)
	for _, other := range lists.Head(causes[1:], furtherPaths) {
		if 2*len(other.Steps) >= len(main.Steps) {
			f.Evidence.Paths = append(f.Evidence.Paths, other.Path.String())
		}
	}
	switch {
	case main.Path.Under("status"):
		f.note("Status is written by updating the whole object, not /status. " +
			"So each write raises generation, and observedGeneration never catches up.")
		f.advise("This needs a change by the CRD's authors: enable the status subresource, and write status to /status.")
	case main.Path.Under("metadata"):
		f.note("A Deployment counts changes to its annotations in generation. The pods are not restarted.")
		f.advise("This needs a code change in %s: it must write the annotation only when something has changed.", f.codeToChange())
	default:
		f.advise("This needs a code change in %s: it must write the field only when its meaning changes.", f.codeToChange())
	}
	return f
}

// reportUnexplainedRise blames the writers whose managedFields entries keep changing together with the generation.
func reportUnexplainedRise(p *Pass, track *history.Track, rises []history.GenerationRise, period time.Duration) *Finding {
	var moves []history.Step
	for _, rise := range rises {
		for _, mover := range rise.Movers {
			moves = append(moves, history.Step{Writer: mover})
		}
	}
	f := p.Report(track, report.Warning, nil)
	f.Certainty = report.Inferred
	f.blame(history.Regulars(moves)...)
	f.say("the generation of %s %s, but no field differs between the versions seen", track.Ref, verbClimbs)
	switch {
	case len(f.Managers) > 1:
		f.note("The managedFields times of %s change with the generation. "+
			"They probably undo each other's writes between two snapshots.", f.who(""))
	case len(f.Managers) == 1:
		f.note("The managedFields time of %s changes with the generation. "+
			"Either a field is changed back, or the server drops what is sent.", f.who(""))
	}
	f.fix(p.suggestWatch("Run this command to see which field changes. It watches every version.", track.Ref, 2*period))
	return f
}

// generationAgainstAge needs no history: it reports a generation that is too high for the object's age. It may return nil.
func generationAgainstAge(p *Pass, track *history.Track) *Finding {
	o := track.Live()
	if o == nil || o.Generation < hotGeneration || o.Created.IsZero() || o.Created.Before(p.Since) {
		return nil
	}
	// The generation of an EndpointSlice only counts the comings and goings of pods, and that of an Application its polls.
	if o.Is("discovery.k8s.io", "EndpointSlice") || (tools.IsApp(track.Ref) && !o.HasStatusSubresource()) {
		return nil
	}
	age := max(time.Second, p.Now.Sub(o.Created))
	pace := activity.Run{
		First: o.Created, Last: p.Now, Period: age / time.Duration(o.Generation), Pause: activity.CountedPause, Known: true,
	}
	if pace.Period > day/hotPerDay {
		return nil
	}
	autoscaled := p.IsAutoscaled(track)
	// The last write shows whether the loop has stopped. An autoscaler's writes may leave no time, so it proves nothing there.
	if len(o.ManagedFields) > 0 && !autoscaled {
		pace.Last = o.LastWrite()
	}

	f := p.Report(track, report.Warning, nil)
	f.Certainty = report.Inferred
	f.Evidence.Generation = &report.Generation{To: o.Generation}
	f.say("%s has reached generation %d in %s, which is one change every %s",
		track.Ref, o.Generation, plain.Duration(age), plain.Duration(pace.Period))
	p.showPace(f, pace)
	switch {
	case autoscaled:
		f.Severity = report.Info
		f.note("The object is scaled automatically, and each scaling raises generation.")
	case tools.Polls(o) && !o.HasStatusSubresource():
		f.Severity = report.Info
		f.note("Its controller reports each poll in status, which raises generation on this type.")
	}
	f.fix(p.suggestWatch("One snapshot does not show which field changes. Run this command: it watches long enough to see the next change.",
		track.Ref, 2*pace.Period))
	return f
}
