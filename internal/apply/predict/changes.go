package predict

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// PredictedChange is a value that the apply would set or remove.
type PredictedChange struct {
	fields.Change
	Kind ChangeKind
}

// ChangeKind says why a value changes.
type ChangeKind int

const (
	// Set is a value that the manifest asks for.
	Set ChangeKind = iota
	// Dropped is a value that was removed from the manifest.
	Dropped
	// SweptAway is another manager's value in a map or list that client-side apply replaces as a whole.
	SweptAway
	// Lost is a list item that the manifest has, and that a patch deletes along with another of the same key.
	Lost
	// KnockOn is changed by the server or a webhook in the course of the apply.
	KnockOn
	// TakenOver is another manager's value, which is removed because the applier takes over that manager's entry.
	TakenOver
)

// compare returns the differences between the live object and the prediction.
func (p *predictor) compare() []fields.Change { return p.differences(p.Live, p.After) }

// differences compares two versions of the object. It leaves out the fields that change only as a side effect of other changes.
func (p *predictor) differences(from, to *object.Object) []fields.Change {
	before := p.deduplicated(merge.Normalise(from))
	after := p.withAllocations(p.deduplicated(merge.Normalise(to)))
	all := fields.Comparer{Layout: p.Type.Shape}.Objects(before, after)
	appliesStatus := p.Desired.Get("status").Exists() || p.Applier.AppliesStatus(p.Live)
	return lists.Filter(all, func(change fields.Change) bool {
		path := change.Path
		switch {
		case path.Is("metadata", "annotations", object.LastApplied):
			return false
		case path.Is("metadata", "annotations", appsv1.DeprecatedTemplateGeneration):
			// The server counts a DaemonSet's templates there.
			return false
		case path.Under("status") && !appliesStatus:
			return false
		case path.Last().Name == "serviceAccount":
			// The server copies serviceAccountName into this deprecated alias.
			original := path.Parent().Child("serviceAccountName")
			return !slices.ContainsFunc(all, func(other fields.Change) bool { return other.Path.Within(original) })
		}
		return true
	})
}

// deduplicated drops repeated list items, so that they do not show as a difference. The exception is a server-side apply that
// succeeds, because it really removes them.
func (p *predictor) deduplicated(o *object.Object) *object.Object {
	if p.Applier.Method == merge.ServerSide && len(p.Faults)+len(p.Refusals) == 0 {
		return o
	}
	text, _ := p.Type.Check(o.JSON, o.JSON)
	return merge.Edit(o, text)
}

// classifyChanges adds each change to Changes, with its kind. It skips those that another list of the Prediction already has.
func (p *predictor) classifyChanges(changes []fields.Change) {
	removed := fields.NewPathSet(slices.Concat(p.dropped, p.toolRemovals()))
	for _, change := range changes {
		if !p.isReported(change.Path) {
			p.Changes = append(p.Changes, PredictedChange{change, p.kindOf(change, removed)})
		}
	}
}

// kindOf says why a value changes. removed has the fields that were dropped from the manifest, or that the applier's tool removes.
func (p *predictor) kindOf(change fields.Change, removed *fields.PathSet) ChangeKind {
	path := change.Path
	// An entry in another API version has its paths under other names, so removed may miss some.
	converted := slices.ContainsFunc(p.Applier.Entries, func(e object.Entry) bool { return e.APIVersion != p.Live.APIVersion })
	itemGoes := change.To == "" && path.Last().Kind == fields.ByKey
	inManifest := p.asWritten.At(path) != ""
	switch {
	// The manifest has the item, and yet the patch deletes it.
	case itemGoes && p.Applier.Method == merge.ClientSide && inManifest:
		return Lost
	// The manifest sets the value itself, or an atomic map or list around it.
	case inManifest || p.Type.AtomicAround(path, p.Desired.JSON) != nil:
		return Set
	case change.From != "" && removed.Overlaps(path):
		// A tool with UndoesEdits also removes the fields of the entries that it takes over, although it never set them.
		if wasOwn := p.droppedSet.Overlaps(path); p.manager.UndoesEdits && !wasOwn {
			return TakenOver
		}
		return Dropped
	case change.To == "" && converted:
		return Dropped
	case change.To == "" && p.isSweptAway(path):
		return SweptAway
	// The manifest asks for the change in another spelling, as with stringData, or by setting the parent to null.
	case path.In(p.normalised) != "" || path.Parent().In(p.Desired.JSON) == "null":
		return Set
	}
	return KnockOn
}

// isSweptAway reports whether client-side apply takes another writer's field along with a map that
// the manifest dropped, or with a custom resource's list, which it always replaces.
func (p *predictor) isSweptAway(path fields.Path) bool {
	// The holders of a field are its owners other than the applier.
	if p.Applier.Method != merge.ClientSide || len(p.holders(path)) == 0 {
		return false
	}
	previousManifest := p.Applier.Previous(p.Desired, p.Live)
	return !object.IsBuiltIn(p.Live.Group()) || path.FirstMissing(p.Desired.JSON).In(previousManifest.JSON) != ""
}
