package classify

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// Work is a purpose that explains a field's changes, and those that come with them.
type Work int

// The kinds of work.
const (
	NoWork Work = iota
	// Scaling is one writer moving a replica count.
	Scaling
	// Progress is one-way, bounded movement.
	Progress
	// Rotation is a value that is renewed at the interval that a spec asks for.
	Rotation
	// Releasing is new versions, of which some may be rolled back.
	Releasing
	// Maintenance is a node that is cordoned and uncordoned.
	Maintenance
)

// workOf judges a field as a whole. It is asked only where no writers take turns.
func (c *Classifier) workOf(track *history.Track, series *history.Series) Work {
	switch {
	case isScaling(series):
		return Scaling
	case track.Ref.Kind == "Node" && isMaintenance(series):
		return Maintenance
	case isReleasing(series):
		return Releasing
	case c.isProgress(track, series):
		return Progress
	case c.isRotation(track, series):
		return Rotation
	}
	return NoWork
}

func isScaling(series *history.Series) bool {
	name := series.Path.Last().Name
	isCount := plain.EndsInWord(name, "replicas", "instances") || name == "replicaCount"
	writers := history.Regulars(series.Steps)
	if !isCount || !series.Path.Under("spec") || (len(writers) != 1 && !areKubectl(writers)) {
		return false
	}
	// No load swings between the same two counts every few seconds.
	const swings, fastest = 10, 5 * time.Second
	racing := len(series.Steps) >= swings && distinctValues(series.Steps) <= 2 && history.PaceOf(series.Steps, 1).Period < fastest
	return writers[0].Scales() || !racing
}

func isMaintenance(series *history.Series) bool {
	// Three drains of one node happen in a night's work; a program that cordons it ten times is at odds with another.
	const mostSteps = 10
	return series.Path.Is("spec", "unschedulable") && (len(series.Steps) <= mostSteps || areKubectl(history.Regulars(series.Steps)))
}

// areKubectl reports whether there are writers, and all are people or their scripts.
func areKubectl(writers []*history.Writer) bool {
	return len(writers) > 0 && lists.All(writers, func(w *history.Writer) bool { return tools.IsKubectl(w.Manager) })
}

// isReleasing takes any writer's word for an image. A version can also be a counter, so there it wants a deployer or a person.
func isReleasing(series *history.Series) bool {
	name := series.Path.Last().Name
	deploys := func(w *history.Writer) bool { return tools.ManagerOf(w.Manager, "").Role >= tools.Deployer }
	writers := history.Regulars(series.Steps)
	isVersion := plain.EndsInWord(name, "version", "tag", "chart") && len(writers) > 0 && lists.All(writers, deploys)
	if series.Path.Under("status") || (name != "image" && !isVersion) {
		return false
	}
	values := distinctValues(series.Steps)
	return values == len(series.Steps) || (values > Returns && 3*values >= len(series.Steps))
}

func (c *Classifier) isRotation(track *history.Track, series *history.Series) bool {
	steps := series.Steps
	if len(steps) < SecretValues || distinctValues(steps) < len(steps) || len(history.Regulars(steps)) > 1 {
		return false
	}
	pace := history.PaceOf(steps, 1)
	askers := slices.Concat([]*history.Track{track}, c.graph.Ancestors(track), c.graph.Claimants(track))
	return pace.Known && slices.ContainsFunc(askers, func(asker *history.Track) bool { return AsksForPace(asker.Last(), pace.Period) })
}

// excuse moves to the noise the steps that belong to some work: its own, and those that come with it.
func excuse(fields []*Field) {
	working := lists.Filter(fields, func(field *Field) bool { return field.Work != NoWork })
	for _, field := range fields {
		at := slices.IndexFunc(working, func(work *Field) bool { return work == field || accompanies(field, work) })
		if field.Sides == nil && at >= 0 {
			field.Signal, field.Noise = nil, field.Steps
			field.noiseKind = cmp.Or(field.noiseKind, workExcuses[field.Work], "goes with "+workExcuses[working[at].Work])
		}
	}
}

func accompanies(field, work *Field) bool {
	// Each step of work may take status out of a state and back, and so may its start.
	inProportion := field.Total <= 2*work.Total+2
	isStatus := field.Path.Under("status")
	switch work.Work {
	case Progress:
		return (isStatus && inProportion) || ridesOn(field, work)
	case Releasing:
		// A chart puts its version into labels and checksums too.
		return sharesWrites(field, work)
	case Scaling:
		// Counters go up and down one pod at a time.
		isCounter := isStatus && amountForm.MatchString(cmp.Or(lists.Last(field.Steps).To, "0"))
		return (isCounter && field.Total <= 4*work.Total) || ridesOn(field, work)
	}
	return false
}

// ridesOn reports whether a field changes only in the writes of another, as the number of a request does.
// A pod template never just rides along, since it restarts the pods.
func ridesOn(field, work *Field) bool {
	return sharesWrites(field, work) && !field.Path.Under("spec", "template")
}

func sharesWrites(field, work *Field) bool {
	writes := history.Seqs(work.Steps)
	together := lists.Count(field.Steps, func(step history.Step) bool { return slices.Contains(writes, step.Seq) })
	return 4*together >= 3*len(field.Steps)
}
