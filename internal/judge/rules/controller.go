package rules

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Tracer finds the programs behind the findings of one cluster. The zero value is ready.
//
// A question asks which program is behind one writer of an object or, with OfObject, which one reconciles the object. The answer is a
// report.Controller, which has the programs that are proven (Known) and those that are only candidates. A Trace is both together.
type Tracer struct {
	Index program.Index
	// recorded has the answers that were read from a recording. given has those that the latest report used.
	recorded map[traceKey]*report.Controller
	given    map[*history.Track][]object.Trace
}

type traceKey struct {
	object object.Key
	// field is not a path but a program.FieldScope, which says who else may write the field. All three are "" for OfObject.
	manager, user, field string
}

// Replay takes an answer from a recording.
func (t *Tracer) Replay(trace *object.Trace) {
	if t.recorded == nil {
		t.recorded = map[traceKey]*report.Controller{}
	}
	t.recorded[traceKey{object.KeyOf(trace.Object), trace.Manager, trace.User, trace.Field}] = trace.Controller
}

// recall returns the answer that a recording has, or nil. The recording may have an answer only for the writer as a whole. For a
// label or an annotation of another vendor, that answer gives only candidates, unless its evidence shows who made the write.
func (t *Tracer) recall(trace object.Trace) *report.Controller {
	key := traceKey{object.KeyOf(trace.Object), trace.Manager, trace.User, trace.Field}
	if found := t.recorded[key]; found != nil {
		return found
	}
	key.field = ""
	found := t.recorded[key]
	if found != nil && trace.Field == string(program.ForeignField) && !program.NamesWriter(found.Clue) {
		return program.Answer(nil, slices.Clone(found.All()))
	}
	return found
}

// Reset forgets the answers of the previous report.
func (t *Tracer) Reset() { t.given = map[*history.Track][]object.Trace{} }

// Traces returns the answers that were given about an object.
func (t *Tracer) Traces(track *history.Track) []object.Trace { return t.given[track] }

// find answers a question about the program behind an object. It prefers an answer that this report has already given, then one from a
// recording, and then asks the index. It keeps the answer, so that a recording can save it.
func (t *Tracer) find(track *history.Track, q program.Question) *report.Controller {
	trace := object.Trace{Object: track.Ref}
	if !q.OfObject {
		trace.Manager, trace.User, trace.Field = q.Manager, q.User, string(q.Field)
	}
	// Two findings on one object must not name different programs for one writer.
	for _, known := range t.given[track] {
		if known.Manager == trace.Manager && known.User == trace.User && known.Field == trace.Field {
			return known.Controller
		}
	}
	if trace.Controller = t.recall(trace); trace.Controller == nil {
		trace.Controller = t.Index.Find(q)
	}
	if trace.Controller != nil {
		t.given[track] = append(t.given[track], trace)
	}
	return trace.Controller
}

// controllerOf returns the program that reconciles an object, or nil.
func (w *World) controllerOf(track *history.Track) *report.Controller {
	return w.Tracer.find(track, QuestionOnController(track))
}

// isAbandoned reports whether the controller of a custom resource is known to be down, so that waiting will not help.
func (w *World) isAbandoned(track *history.Track) bool {
	if !IsCustom(track) {
		return false
	}
	known := w.controllerOf(track).Known()
	isDown := func(p report.Program) bool { return p.State == report.CrashLooping || p.State == report.ScaledToZero }
	return len(known) > 0 && lists.All(known, isDown)
}

// hasStalled reports whether an object has waited too long for its controller, or that controller is down.
func (w *World) hasStalled(track *history.Track, since time.Time) bool {
	return w.Now.Sub(since) >= stalledAfter || w.isAbandoned(track)
}

// AddController names the programs behind a finding. If the finding leads an incident that goes on, it also adds advice on them.
func (w *World) AddController(f *Finding) {
	if f.Track == nil || !f.hasProgram {
		return
	}
	f.Controller = w.programsOf(f)
	for i, writer := range f.Evidence.Writers {
		isTraced := slices.ContainsFunc(f.Controller.Known(), func(p report.Program) bool { return p.Manager == writer.Manager })
		// The remark that many programs share this manager name is useless once the program is known.
		// A writer of scale has another remark, such as "an autoscaler", which stays.
		if isTraced && tools.IsSharedName(writer.Manager) && writer.Subresource != "scale" {
			f.Evidence.Writers[i].Tool = ""
		}
	}
	leadsIncident := f.Cause == nil
	hasEnded := f.ending != ""
	if leadsIncident && !hasEnded {
		f.blameNewImage()
		w.adviseOnCopies(f)
		f.adviseOnTrigger()
		w.adviseOnController(f)
	}
}

// programsOf looks for the program behind each writer of a finding. If it finds none, it falls back on the object's own
// controller, but only where that must be the actor: for status or the object as a whole, for an object that waits, and for the
// controller's own Events.
func (w *World) programsOf(f *Finding) *report.Controller {
	lineage := append([]*history.Track{f.Track}, w.Ancestors(f.Track)...)
	var known, candidates []report.Program
	add := func(found *report.Controller) {
		for i, p := range found.All() {
			if i < len(found.Known()) {
				known = lists.AppendNew(known, p)
			} else {
				candidates = lists.AppendNew(candidates, p)
			}
		}
	}
	for _, writer := range f.Evidence.Writers {
		who := history.Writer{Manager: writer.Manager, User: writer.User, Subresource: writer.Subresource}
		q, isTraceable := QuestionOnWriter(lineage, who)
		// The writer of a loop that has not ended must be running now.
		q.Active = f.Evidence.Changes > 0 && f.ending == ""
		if f.ending != "" {
			q.Until = f.Evidence.Until
		}
		if f.Evidence.Changes > 0 {
			q.Field = ScopeOf(f.Track, who, f.Field)
		}
		// A field of a built-in child is disputed if another operator than that of its owner may write it.
		if f.isDisputed(q) {
			q.Field = program.DisputedField
		}
		// The audit log names the pod that sent the reads.
		if len(f.Reads) > 0 && f.Reads[0].Pod != "" {
			q.Audited, isTraceable = []string{f.Reads[0].Pod}, true
		}
		if isTraceable {
			add(w.Tracer.find(f.Track, q))
		}
	}
	// An unknown writer of anything but status need not be the object's controller.
	isControllersWork := len(f.Evidence.Writers) == 0 && (f.Field == nil || f.Field.Under("status"))
	waitsForController := f.Evidence.Changes == 0 && IsCustom(f.Track)
	if known == nil && (IsCustom(f.Track) || f.Track.Log() != nil) {
		own := w.controllerOf(f.Track)
		// Such Events come from reconciles, and only the object's controller reconciles it.
		sentTheEvents := f.Writes == nil && len(f.Evidence.Events) > 0 && own.Known() != nil && slices.Contains(f.Managers, own.Manager)
		if sentTheEvents {
			candidates = nil
		}
		if isControllersWork || waitsForController || sentTheEvents {
			add(own)
		}
	}
	program.MarkCopies(known)
	return program.Answer(known, lists.Filter(candidates, func(p report.Program) bool {
		return !slices.ContainsFunc(known, func(other report.Program) bool { return other.String() == p.String() })
	}))
}

// blameNewImage makes a new image the trigger, if the trouble began as its pods took over.
func (f *Finding) blameNewImage() {
	// A pod has to be pulled and started, and has to wait for the Lease.
	const takeover = 3 * time.Minute
	for _, p := range f.Controller.Known() {
		after := f.Since.Sub(p.ImageSince)
		isLatest := f.Evidence.Trigger == nil || p.ImageSince.After(f.Evidence.Trigger.Time)
		if p.PreviousImage != "" && after >= -time.Second && after <= takeover+f.Evidence.Period() && isLatest {
			f.Evidence.Trigger = &report.Trigger{
				Time: p.ImageSince, Type: report.Changed, Object: refOf(p), Image: p.Image, PreviousImage: p.PreviousImage,
			}
		}
	}
}
