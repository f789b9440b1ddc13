package engine

import (
	"fmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// recordEffect adds the object of a side effect to the Affects of its root cause.
// If the cause is on another object, the fix of the side effect only points there.
func (l *linker) recordEffect(f *rules.Finding) {
	root := root(f)
	if root == f {
		l.noteOwnerIsReconciled(f)
		return
	}
	affect(root, f.Object)
	f.Display.OwnFault = isOwnFault(f, root)
	if f.Track == root.Track {
		// If several sources compete for the object, they are behind the writes of this side effect too.
		if f.Evidence.Sources == nil && len(f.Writes) > 0 {
			f.Evidence.Sources = root.Evidence.Sources
		}
		return
	}
	// A fight over the status of this object only follows from the fight over the other object.
	if f.Fight && f.Field.Under("status") && root.Fight && !root.Field.Under("status") {
		f.SayIsEffectOfFight(root.Object)
	}
	if !f.KeepsFixes {
		f.Fixes = []report.Fix{{Summary: fmt.Sprintf("Leave this object alone, and fix %s on %s.", root.Rule, root.Object)}}
	}
	// A flapping condition on the cause's object is how the trouble reaches this one.
	for _, onSameObject := range l.byTrack[root.Track] {
		if onSameObject.Flaps {
			affect(onSameObject, f.Object)
		}
	}
}

// isOwnFault reports whether a side effect needs advice beside that of its cause. Wasted requests do not, since they become few once
// the cause is fixed. Neither does an error that the report quotes for the cause.
func isOwnFault(effect, cause *rules.Finding) bool {
	own, shown := effect.Evidence.Failure, cause.Evidence.Failure
	hasSameError := own != nil && shown != nil && own.Message == shown.Message
	return effect.KeepsFixes && effect.Severity != report.Info && effect.Rule != cause.Rule && !effect.Wasted && !hasSameError
}

// noteOwnerIsReconciled adds the owner of a changing object to what a root cause affects. It skips pods, and a loop over the
// ownerReferences themselves, in which the owner is what keeps changing.
func (l *linker) noteOwnerIsReconciled(f *rules.Finding) {
	// Without a version of the object in the data, its owner is unknown.
	if !f.Track.WasRead() || !f.StoresVersions() || f.Object.Kind == "Pod" || f.Field.Under("metadata", "ownerReferences") {
		return
	}
	owner, owned := f.Track.Owner()
	if !owned {
		return
	}
	if known := l.graph.Owner(f.Track); known != nil {
		owner = known.Ref
	}
	affect(f, owner)
	// Controllers watch the objects that they control, and not those of which they are only an owner.
	if !f.Track.Last().HasController() {
		return
	}
	note := fmt.Sprintf("Each change can make a controller reconcile %s, which owns this object.", owner)
	f.Evidence.Notes = append(f.Evidence.Notes, note)
}

// affect adds an object to a cause's Affects. Findings are sorted by object, so a duplicate can only be the last entry.
func affect(cause *rules.Finding, ref report.ObjectRef) {
	isNew := len(cause.Affects) == 0 || lists.Last(cause.Affects) != ref
	if isNew && ref != cause.Object {
		cause.Affects = append(cause.Affects, ref)
	}
}
