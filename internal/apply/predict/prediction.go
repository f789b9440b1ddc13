// Package predict works out what applying a manifest would store, by a local merge and, where it may, a dry run.
//
// The applier is the field manager that applies the manifest. An entry is one item of managedFields, and the holders of a field
// are the entries that own it, other than the applier's.
package predict

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Prediction is the outcome of one apply. It is read-only. Each field that differs is in one of
// its lists at most, and all values in it have Secrets replaced by stand-ins.
type Prediction struct {
	Object  report.ObjectRef
	Applier merge.Applier
	Type    schema.Type
	// Desired is the manifest without the parts that violate the schema. Live and After are nil for an object that does not
	// exist. All three are nil if the fast path shows that nothing differs.
	Desired, Live, After *object.Object
	// Apps are the objects that deploy Live, as far as they were read.
	Apps []*object.Object
	// Confirmed says that a server made the prediction.
	Confirmed bool

	Absence Absence
	// Unknown has the fields that the schema lacks, and Faults the other violations of the schema. Refusals has the server's other reasons
	// to refuse the apply, except those in Immutable.
	Unknown  []schema.Fault
	Faults   []Fault
	Refusals []Rejection
	// Immutable has the changes to fields that are fixed at creation, and Changes the other values that the apply sets or removes.
	Immutable []Frozen
	Changes   []PredictedChange
	// Phantoms are the fields in which manifest and live object differ, although the apply leaves them as they are.
	Phantoms []Phantom
	// Stamps are the values that a webhook changes on every write.
	Stamps []fields.Change
	// Stuck has the fields that have left the manifest, but that the apply does not remove.
	Stuck []Stuck
	// Unrepaired is drift that the apply leaves. Each goes From the live value To the manifest's.
	Unrepaired []fields.Change

	// Conflicts make the apply fail as a whole, unless it is forced. The lists above are those of a forced one.
	Conflicts []merge.Conflict
	// AnnotationBytes is set if the last-applied annotation would take the annotations over their limit.
	AnnotationBytes int
	// Recreated says that the object is a hook, which is deleted and created anew. Only its schema is checked, and After is nil.
	Recreated bool
	// HookInTheWay says that creating it fails, as nothing deletes the old one.
	HookInTheWay bool
	// Doubts are the fields on which the prediction may be wrong, as the cluster does not show enough of the applier.
	Doubts []Doubt

	// Gaps lists what could not be checked.
	Gaps []report.Gap
	// DryRunError is why a dry run gave no result. The prediction then comes from the local merge alone.
	DryRunError error

	// normalised is Desired as the server would spell it.
	normalised string
	// asWritten and asNormalised are Desired and normalised, for looking up many paths.
	asWritten, asNormalised *fields.Tree
	// doubted has the paths of Doubts, and conflicting those of Conflicts. doubtAt has the reason of the first doubt at each path.
	doubted, conflicting fields.PathSet
	doubtAt              map[string]string
}

// Absence says what does not exist.
type Absence int

// The absences.
const (
	Exists Absence = iota
	NoObject
	NoNamespace
	NoType
)

// UpdateNeeded reports whether applying would create the object or change a value.
func (p *Prediction) UpdateNeeded() bool {
	return p.Absence != Exists || len(p.Changes) > 0 || len(p.Immutable) > 0
}

// AppliedBy says whose apply was predicted, and by which engine.
func (p *Prediction) AppliedBy() report.Applier {
	engine := "local"
	if p.Confirmed {
		engine = "server"
	}
	return report.Applier{
		Object:   p.Object,
		Manager:  p.Applier.Manager,
		Method:   string(p.Applier.Method),
		Inferred: p.Applier.Inferred,
		Engine:   engine,
	}
}

// ConflictsAt reports whether the path lies within one of the Conflicts.
func (p *Prediction) ConflictsAt(path fields.Path) bool { return p.conflicting.Covers(path) }

// holders returns the entries, other than the applier's, that own a path.
func (p *Prediction) holders(path fields.Path) []object.Entry {
	owners, _ := fields.Owners(p.Live.ManagedFields, path)
	return lists.Filter(owners, func(e object.Entry) bool { return !p.Applier.IsOwn(e) })
}

// WritersOf returns the entries that own the live value of a change. It returns none for a value that the apply adds, and for a
// new order of a merged list, because nobody owns those.
func (p *Prediction) WritersOf(change fields.Change) []object.Entry {
	owners, inAtomicValue := fields.Owners(p.Live.ManagedFields, change.Path)
	added := change.From == "" && !inAtomicValue
	keyedReorder := change.Reordered && !p.Type.Shape(change.Path).Atomic()
	if added || keyedReorder {
		return nil
	}
	if others := p.holders(change.Path); len(others) > 0 && p.Live.Is("", "Secret") {
		// The applier keeps owning its key under stringData, whoever has written data since.
		return others
	}
	if len(owners) > 0 {
		return owners
	}
	return lists.Filter(p.Live.ManagedFields, p.losesInOtherVersion)
}

// losesInOtherVersion reports whether an entry in another API version owns the changed field, under another name. The evidence
// is that the entry loses a field in the dry run.
func (p *Prediction) losesInOtherVersion(entry object.Entry) bool {
	if entry.APIVersion == p.Live.APIVersion || entry.Subresource == "status" || p.Applier.IsOwn(entry) {
		return false
	}
	at := slices.IndexFunc(p.After.ManagedFields, entry.SameAs)
	return at < 0 || fields.SetOf(entry).Gains(fields.SetOf(p.After.ManagedFields[at]))
}

// PartsOf returns the places inside an atomic value at which it differs, or nothing.
func (p *Prediction) PartsOf(path fields.Path) []fields.Path {
	comparer := fields.Comparer{Layout: p.Type.Shape, Positions: true, Leaves: true}
	var details []fields.Change
	for _, change := range p.Changes {
		if change.Path.Within(path) && !change.Reordered {
			details = append(details, comparer.Values(change.Path, change.From, change.To)...)
		}
	}
	for _, phantom := range p.Phantoms {
		if phantom.Path.Within(path) {
			details = append(details, phantom.Details...)
		}
	}
	return lists.Map(details, func(detail fields.Change) fields.Path { return detail.Path })
}

// Differences describes a change for the report. For an atomic list it gives the values that differ inside, which is usually just one.
func (p *Prediction) Differences(change fields.Change) (all []report.Difference) {
	details := []fields.Change{change}
	if !change.Reordered {
		// A value that is added or removed is shown whole, and not leaf by leaf.
		isReplaced := change.From != "" && change.To != ""
		comparer := fields.Comparer{Layout: p.Type.Shape, Positions: true, Leaves: isReplaced}
		details = comparer.Values(change.Path, change.From, change.To)
	}
	for _, detail := range details {
		written := value.Canonical(cmp.Or(p.asWritten.At(detail.Path), p.asNormalised.At(detail.Path)))
		if detail.Reordered {
			written = detail.To
		}
		all = append(all, report.Difference{
			Path: detail.Path.String(), Live: value.Raw(detail.From), After: value.Raw(detail.To), Manifest: value.Raw(written),
		})
	}
	return all
}
