package history

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// write is the step from one version of an object to the next. Its writer is found from how field ownership changed. The newest
// time in managedFields is not enough: those times have whole seconds, and writes to scale and removals of fields record no
// time.
type write struct {
	store         *Store
	before, after *object.Object
	seen          *object.Observation
	// moved has the managedFields entries that are new, gained a field or got a later time.
	moved []object.Entry
	// polled means that this object's versions are known to be snapshots, with any number of writes between them.
	polled bool
}

// newWrite finds the managedFields entries that show a write between two versions. before may be nil.
func newWrite(store *Store, before, after *object.Object, seen *object.Observation) *write {
	w := &write{store: store, before: before, after: after, seen: seen}
	if before == nil || len(before.ManagedFields) == 0 {
		return w
	}
	for _, entry := range after.ManagedFields {
		old, existed := findEntry(before.ManagedFields, entry)
		moved := !existed || entry.Time.After(old.Time) || gainedField(old, entry)
		if moved && IsWriter(entry) && !w.lostSubresource(entry) {
			w.moved = append(w.moved, entry)
		}
	}
	return w
}

// lostSubresource reports whether an entry only looks new. A client that is older than Kubernetes 1.22 does not know the member
// "subresource", and so its update sends back every other manager's entry without that member.
func (w *write) lostSubresource(entry object.Entry) bool {
	return entry.Subresource == "" && slices.ContainsFunc(w.before.ManagedFields, func(old object.Entry) bool {
		_, remains := findEntry(w.after.ManagedFields, old)
		return old.Subresource != "" && !remains && old.Manager == entry.Manager && old.Time.Equal(entry.Time)
	})
}

func gainedField(before, after object.Entry) bool {
	return after.Fields != before.Fields && fields.SetOf(after).Gains(fields.SetOf(before))
}

func findEntry(entries []object.Entry, entry object.Entry) (object.Entry, bool) {
	if at := slices.IndexFunc(entries, entry.SameAs); at >= 0 {
		return entries[at], true
	}
	return object.Entry{}, false
}

// IsWriter is false for the managedFields entries that the API server creates itself.
func IsWriter(entry object.Entry) bool {
	return entry.Manager != "before-first-apply" && entry.Manager != "ancient-changes"
}

// time returns when the version was written, and whether that is the version's own time.
func (w *write) time() (at time.Time, timed bool) {
	if !w.seen.At.IsZero() {
		return w.seen.At, true
	}
	at = w.after.LastWrite()
	if len(w.after.ManagedFields) > 0 {
		movedWithTime := slices.ContainsFunc(w.moved, func(e object.Entry) bool { return !e.Time.IsZero() })
		return at, w.before == nil || movedWithTime
	}
	// Without managedFields, the version has a time of its own only if one of its conditions got a later time.
	at = object.Later(at, conditionTime(w.after))
	return at, w.before == nil || at.After(object.Later(w.before.Created, conditionTime(w.before)))
}

// conditionTime stands in for the times of managedFields where a dump lacks them.
func conditionTime(o *object.Object) (newest time.Time) {
	for _, condition := range value.Items(o.Get("status.conditions").Raw) {
		for _, name := range []string{"lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime"} {
			newest = object.Later(newest, object.ParseTime(value.Text(value.Field(condition, name))))
		}
	}
	return newest
}

// isSingleWrite reports whether exactly one write lies between the two versions, as far as can be told.
func (w *write) isSingleWrite() bool {
	if w.seen.Snapshot || w.polled {
		return false
	}
	// A write that only removes fields does not show in managedFields. So between two snapshots, only consecutive
	// resourceVersions prove a single write.
	if w.seen.MayBeSnapshot && w.seen.Write == nil && w.after.ResourceVersion != w.before.ResourceVersion+1 {
		return false
	}
	return !w.showsSeveralWrites()
}

// showsSeveralWrites reports whether more moved between the two versions than one write can move.
func (w *write) showsSeveralWrites() bool {
	return len(w.moved) > 1 || w.after.Generation-w.before.Generation > 1
}

// attribute finds who made one change, and returns a step with only the writer filled in. The step is marked Inferred if that writer did
// write in this version, but is not recorded for this field.
//
// There are two sources: managedFields, and the audited request that returned this version. If they name the same manager, the
// request is used, because it also has the user. If they disagree, managedFields win. If managedFields name nobody for sure,
// the request is used only if it can have been the only write.
func (w *write) attribute(change fields.Change) Step {
	// The version was built from an audited write to scale, so that request made the change.
	if w.seen.Object == nil {
		return Step{Writer: w.auditedWriter()}
	}
	step := w.byOwnership(change)
	audited := w.seen.Write
	if audited == nil {
		return step
	}
	// An audit log may lack some writes, so managedFields overrule it.
	recorded := step.Writer != nil && !step.Inferred
	otherMoved := slices.ContainsFunc(w.moved, func(e object.Entry) bool { return e.Manager != audited.Manager })
	isOnlyWrite := w.isSingleWrite() && !otherMoved
	switch {
	case step.Writer != nil && step.Writer.Manager == audited.Manager:
		return Step{Writer: w.auditedWriter()}
	case recorded && step.Writer.Manager != "" && audited.MayBeDryRun && w.isSingleWrite():
		// An export without query strings lacks the fieldManager parameter too. Take the manager from managedFields, and the
		// user from the log.
		writer := Writer{Manager: step.Writer.Manager, User: audited.User, Subresource: audited.Subresource}
		return Step{Writer: w.store.intern(writer)}
	case !recorded && isOnlyWrite && canWrite(audited.Subresource, change.Path):
		return Step{Writer: w.auditedWriter()}
	}
	return step
}

// byOwnership names the writer from managedFields alone. A value that was set was written by its new owner.
//
// A removal or a new order leaves no owner. Its writer is then the first of these that fits: an applier that owned the field and
// has written again, the only entry that moved, or, for spec.replicas, an unnamed client of the scale subresource.
func (w *write) byOwnership(change fields.Change) Step {
	if len(w.after.ManagedFields) == 0 {
		return Step{}
	}
	owners, isInAtomic := fields.Owners(w.after.ManagedFields, change.Path)
	ownsItems := func(e object.Entry) bool { return fields.SetOf(e).At(change.Path).Set != nil }
	// The items of a keyed list are owned one by one, and nobody owns their order.
	keyedReorder := change.Reordered && slices.ContainsFunc(owners, ownsItems)
	if change.To != "" && !keyedReorder && len(owners) > 0 {
		return w.amongOwners(owners, change.Path)
	}
	previous, wasInAtomic := fields.Owners(w.before.ManagedFields, change.Path)
	// A removal inside an atomic value is a change of that value.
	if isInAtomic && wasInAtomic {
		return w.amongOwners(owners, change.Path)
	}
	var step Step
	if !keyedReorder {
		for _, entry := range previous {
			now, survives := findEntry(w.after.ManagedFields, entry)
			if !entry.Applies() || !survives {
				continue
			}
			if now.Time.After(entry.Time) {
				return Step{Writer: w.writerOf(now), Inferred: !w.isSingleWrite()}
			}
			// The applier has not written again, so someone else removed its field.
			step.TakenByOther = change.To == ""
		}
	}
	if w.isSingleWrite() && len(w.moved) == 1 && canWrite(w.moved[0].Subresource, change.Path) {
		return Step{Writer: w.writerOf(w.moved[0]), Inferred: true}
	}
	if change.Path.Is("spec", "replicas") && (len(previous) == 0 || change.To == "0") {
		// Scaling leaves no entry if nobody owns replicas, nor when it goes to zero: the old owner just loses the field.
		step.Writer = w.store.intern(Writer{Subresource: "scale"})
		step.TakenByOther = len(previous) > 0
	}
	return step
}

// amongOwners finds which of the entries that own a field has set its new value.
func (w *write) amongOwners(owners []object.Entry, path fields.Path) Step {
	// A write to status changes nothing else, whatever a webhook does.
	moverCanWrite := len(w.moved) > 0 && (w.moved[0].Subresource == "" || path.Under("status"))
	// active has the owners that wrote in this version. A field can have others too: a Secret key that is written as stringData keeps
	// its old owner beside the new one.
	active := slices.DeleteFunc(slices.Clone(owners), func(e object.Entry) bool { return !slices.ContainsFunc(w.moved, e.SameAs) })
	switch {
	case len(owners) == 1 && len(active) == 0 && moverCanWrite && w.isSingleWrite():
		// The server or a webhook changed the value in the course of someone else's write.
		return Step{Writer: w.writerOf(w.moved[0]), Inferred: true}
	case len(owners) == 1 && IsWriter(owners[0]):
		return Step{Writer: w.writerOf(owners[0])}
	case len(active) == 1:
		return Step{Writer: w.writerOf(active[0]), Inferred: true}
	}
	return Step{}
}

// canWrite reports whether a write to a subresource can change the field at a path. "" is the object itself.
func canWrite(subresource string, path fields.Path) bool {
	switch subresource {
	case "":
		return true
	case "scale":
		return path.Is("spec", "replicas")
	}
	return !path.Under("spec")
}

func (w *write) writerOf(entry object.Entry) *Writer {
	return w.store.intern(Writer{Manager: entry.Manager, Subresource: entry.Subresource})
}

func (w *write) auditedWriter() *Writer { return w.store.writerOfRequest(w.seen.Write) }

// movers returns the writers whose entries moved, except those of the status subresource, which cannot raise generation.
func (w *write) movers() []*Writer {
	var writers []*Writer
	for _, entry := range w.moved {
		if entry.Subresource != "status" {
			writers = append(writers, w.writerOf(entry))
		}
	}
	return writers
}

// creator names who created the object: the only main-resource entry as old as the object itself.
func (w *write) creator() *Writer {
	if w.seen.Write != nil && w.seen.Write.Verb == "create" {
		return w.auditedWriter()
	}
	first := slices.DeleteFunc(slices.Clone(w.after.ManagedFields), func(e object.Entry) bool {
		return e.Subresource != "" || e.Time.Sub(w.after.Created).Abs() > time.Second
	})
	if len(first) != 1 {
		return nil
	}
	return w.writerOf(first[0])
}
