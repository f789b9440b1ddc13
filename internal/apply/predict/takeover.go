package predict

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// absorbed returns the other managedFields entries that the applier's server-side apply takes over.
func (p *predictor) absorbed(live *object.Object) []object.Entry {
	if p.Applier.Method != merge.ServerSide {
		return nil
	}
	apply := tools.Apply{Manifest: p.written, Live: live, Apps: p.Apps}
	return lists.Filter(live.ManagedFields, func(entry object.Entry) bool {
		return !p.Applier.IsOwn(entry) && p.manager.Absorbs(apply, entry)
	})
}

// corrections returns the entries that a server-side applier has left by repairing drift with a patch.
func (p *predictor) corrections(live *object.Object) []object.Entry {
	if p.Applier.Method != merge.ServerSide || !p.manager.CorrectsByPatch {
		return nil
	}
	return merge.ApplierOf(live, p.Applier.Manager, merge.Update).Entries
}

// isSettled reports whether a quick comparison, without a merge, shows that nothing would change. It is false if the applier takes over
// other entries or has corrected drift, because those entries can matter even when the applier's own entry agrees with the manifest.
func (p *predictor) isSettled(live *object.Object) bool {
	undoes := p.manager.UndoesEdits && len(p.absorbed(live)) > 0
	if undoes || len(p.corrections(live)) > 0 {
		return false
	}
	if !p.options.FromGoType {
		return p.Applier.Settled(p.sendable, live)
	}
	// In a manifest from a Go type, {} may be an unset struct. Only the schema tells that from a map that should be emptied.
	typeOf := func() schema.Type { return p.options.Schemas.TypeOf(live.GroupVersionKind(), live) }
	return p.Applier.SettledTyped(p.sendable, live, typeOf)
}

// toolRemovals returns what the applier's tool removes although a server-side apply would keep it.
func (p *predictor) toolRemovals() []fields.Path {
	if p.Applier.Method != merge.ServerSide {
		// A patch or an update removes a dropped field, whoever else owns it.
		return p.dropped
	}
	absorbed := p.absorbed(p.Live)
	if len(absorbed) == 0 {
		return nil
	}
	// The candidates are fields that the manifest lacks, and that the applier or an earlier client-side apply has set.
	candidates := slices.Concat(p.dropped, merge.Leftover(p.Type, p.Desired, p.Live))
	// Such a tool also removes all else that the absorbed entries have added, as with kubectl edit.
	if p.manager.UndoesEdits {
		candidates = append(candidates, slices.DeleteFunc(merge.Added(p.Type, absorbed, p.Desired, p.Live), p.isTracking)...)
	}
	// A field goes only if the applier takes over every other entry that owns it.
	isAbsorbed := func(holder object.Entry) bool { return slices.ContainsFunc(absorbed, holder.SameAs) }
	return lists.Filter(candidates, func(path fields.Path) bool {
		holders := p.holders(path)
		return len(holders) > 0 && lists.All(holders, isAbsorbed)
	})
}

// isTracking reports whether a path is a label or an annotation by which the applier's tool tracks its objects.
func (p *predictor) isTracking(path fields.Path) bool {
	isMark := path.Parent().Is("metadata", "labels") || path.Parent().Is("metadata", "annotations")
	return isMark && p.manager.Tracks(path.Last().Name, value.Text(path.In(p.Live.JSON)))
}
