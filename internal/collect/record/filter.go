package record

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// filter passes on to a recording what is relevant to a subject, which is an object that the user asked about. Types are read side by
// side, so a pod can come before the ReplicaSet that relates it to a subject. Until the engine knows of that, the pod waits in the backlog.
type filter struct {
	write func(*object.Observation)
	// findRelevant asks the engine, which goes through all objects. relevant is its last answer.
	findRelevant func() map[object.Key]bool
	relevant     map[object.Key]bool
	backlog      backlog
	// waiting has the objects that have observations in the backlog. Those must be written before any newer ones.
	waiting map[object.Key]bool
	// hasHeldBack means that something was held back at some time.
	hasHeldBack bool

	// platform is the Kubernetes platform, from the first request that has shown one. That request need not be recorded.
	platform object.Platform
}

func newFilter(write func(*object.Observation), findRelevant func() map[object.Key]bool) *filter {
	return &filter{write: write, findRelevant: findRelevant, backlog: backlog{limit: backlogBytes}, waiting: map[object.Key]bool{}}
}

// record writes an observation, with the platform added. A replay then gives the same advice, even if the request that showed
// the platform is left out.
func (f *filter) record(seen *object.Observation) {
	if f.platform == "" {
		f.write(seen)
		return
	}
	marked := *seen
	if seen.Write != nil {
		marked.Write = ptr.To(*seen.Write)
		marked.Write.Platform = f.platform
	}
	if seen.Refusal != nil {
		marked.Refusal = ptr.To(*seen.Refusal)
		marked.Refusal.Platform = f.platform
	}
	f.write(&marked)
}

// add records an observation now, or holds it back if its object is not yet known to be relevant.
func (f *filter) add(seen *object.Observation) {
	f.platform = cmp.Or(f.platform, seen.Platform())
	ref, tellsOfObject := collect.SubjectOf(seen)
	key := object.KeyOf(ref)
	// A create may show no name, and can then be the creation of any child.
	isNameless := object.IsUnnamed(ref) && seen.Object == nil
	switch {
	case !tellsOfObject, seen.Sample != nil, isNameless, f.relevant[key]:
		f.record(seen)
	// The object is a subject itself. What was held back of it must be written first.
	case !seen.Related:
		if f.waiting[key] {
			delete(f.waiting, key)
			f.release(func(h held) bool { return object.KeyOf(h.about) == key })
		}
		f.record(seen)
	// The object is only context so far.
	default:
		f.backlog.hold(seen, ref)
		f.waiting[key.Clone()], f.hasHeldBack = true, true
		if f.backlog.size > f.backlog.limit {
			f.catchUp()
			f.backlog.makeRoom()
		}
	}
}

// catchUp records what has turned out to be relevant, and also the objects given.
func (f *filter) catchUp(also ...report.ObjectRef) {
	if len(f.backlog.queue) == 0 && len(f.backlog.lost) == 0 {
		return
	}
	f.relevant = f.findRelevant()
	for _, ref := range also {
		f.relevant[object.KeyOf(ref)] = true
	}
	// A request that was logged without a body has the plural of a custom type in place of its kind.
	byResource := map[object.Key]bool{}
	for key := range f.relevant {
		key.Kind = object.Plural(key.Kind)
		byResource[key] = true
	}
	isRelevant := func(key object.Key) bool { return f.relevant[key] || byResource[key] }
	// lost has the objects of which a full backlog has dropped something.
	for key := range f.backlog.lost {
		if isRelevant(key) {
			delete(f.backlog.lost, key)
			f.record(&object.Observation{Gap: &report.Gap{
				What: "the earlier history of " + key.Kind + "/" + key.Name,
				Why:  "its early versions were dropped before it was known to be related to the object that you named",
			}})
		}
	}
	f.release(func(h held) bool { return isRelevant(object.KeyOf(h.about)) })
	clear(f.waiting)
	for _, h := range f.backlog.queue {
		f.waiting[object.KeyOf(h.about)] = true
	}
}

func (f *filter) release(isWanted func(held) bool) {
	for _, h := range f.backlog.release(isWanted) {
		f.record(h.seen)
	}
}

// finish records the rest of the relevant objects, including those that only the rules have related to a subject.
func (f *filter) finish(r report.Report, also []report.ObjectRef) {
	f.catchUp(also...)
	// The newest time in the data is the rules' "now", and may be in what is left out.
	if f.hasHeldBack && !r.Coverage.Until.IsZero() {
		f.record(&object.Observation{At: r.Coverage.Until})
	}
}
