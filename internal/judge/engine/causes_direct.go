package engine

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file links findings on one object, or on objects that an owner or a reference connects directly.
//
// tie(effect, cause) makes a link. It does nothing if the effect has a cause already, or if the two do not overlap in time.
//
// The rules mark their findings. Wasted is requests that achieve nothing and block nothing, such as writes that change nothing.
// Symptom is a controller's reaction to something else. Fight is writers that undo each other. Flaps is a state that comes and goes.

// linkExplained makes a finding the cause of the findings on the objects that its rule has listed in Explains and Involves. A finding
// on a GitOps app also explains the wasted requests to the objects in AppObjects.
func (l *linker) linkExplained(cause *rules.Finding) {
	effects := l.meantBy(cause, lists.Map(cause.Explains, family.To))
	for _, track := range cause.Involves {
		effects = append(effects, l.byTrack[track]...)
	}
	// An app that stays out of sync keeps applying its objects.
	for _, onMember := range l.meantBy(cause, lists.Map(cause.AppObjects, family.To)) {
		if onMember.Wasted {
			tie(onMember, cause)
			if onMember.Cause == cause {
				cause.AdoptFields(onMember)
			}
		}
	}
	isSourceConflict := len(cause.Evidence.Sources) > 0
	hasOnlyWastedFindings := func(ref report.ObjectRef) bool {
		return lists.All(l.byTrack[l.graph.Find(ref)], func(f *rules.Finding) bool { return f.Wasted })
	}
	for _, effect := range effects {
		// If the cause is a conflict between sources, an app is its effect only if each of its out-of-sync objects has a finding on
		// more than wasted requests. Otherwise the app is also out of sync for another reason.
		hasOtherTrouble := isSourceConflict && slices.ContainsFunc(effect.AppObjects, hasOnlyWastedFindings)
		// A fight is a cause in its own right, unless it is only the reaction to something else.
		if (!effect.Fight || effect.Symptom) && !hasOtherTrouble {
			tie(effect, cause)
		}
	}
}

// linkWithin looks for a cause among the findings on the same object that are ranked before this one.
func (l *linker) linkWithin(effect *rules.Finding) {
	for _, cause := range l.byTrack[effect.Track] {
		if cause == effect {
			return
		}
		if explains(cause, effect) {
			tie(effect, cause)
		}
	}
}

// explains reports whether one finding can be the cause of another on the same object.
func explains(cause, effect *rules.Finding) bool {
	// Writes has the sequence numbers of the versions that a finding rests on.
	together := lists.Count(effect.Writes, func(seq int32) bool { return slices.Contains(cause.Writes, seq) })
	changeSameField := effect.Path != "" && effect.Path == cause.Path && effect.StoresVersions() && cause.StoresVersions()
	shareMostWrites := 2*together > min(len(effect.Writes), len(cause.Writes))
	switch {
	case effect.Wasted && cause.StoresVersions():
		// Each stored change starts a reconcile, which sends the requests that achieve nothing.
		return true
	case changeSameField, shareMostWrites:
		return true
	case len(cause.Evidence.Sources) > 0 && effect.Oscillates && !effect.Symptom:
		// The sources share one writer, which takes the object back and forth in every field on which they disagree.
		return true
	case effect.Fight && !effect.Symptom:
		// Only a conflict between sources, such as two apps, explains a fight: they fight over every field on which they disagree.
		return len(cause.Explains) > 0
	case effect.Follows != nil && cause.Field.Within(effect.Follows):
		// The effect's rule has named the field that drives it, as the pod template drives a rollout.
		return true
	case len(effect.Managers) > 0 && lists.All(effect.Managers, func(m string) bool { return slices.Contains(cause.Managers, m) }):
		// The same writers are behind both findings.
		return true
	}
	// A symptom, such as a change of status, is taken to react to any other finding on its object. The exception is a loop in metadata:
	// that a label changes in other writes at the same time does not show that status reacts to it.
	onlyMetadata := cause.Field.Under("metadata") && len(cause.Writes) > 0 && len(cause.Explains) == 0
	return effect.Symptom && (!onlyMetadata || len(effect.Writes) == 0)
}

// linkOwner looks at a finding that has no cause yet. It ties that to the findings of the nearest owner that has any at the same time.
// childLeads decides which of the two is the cause.
func (l *linker) linkOwner(f *rules.Finding) {
	if f.Cause != nil {
		return
	}
	for _, owner := range l.graph.Ancestors(f.Track) {
		above := lists.Filter(l.byTrack[owner], func(other *rules.Finding) bool { return overlap(f, other) })
		for _, other := range above {
			if childLeads(f, other) {
				tie(other, f)
			} else {
				tie(f, other)
			}
		}
		if len(above) > 0 {
			return
		}
	}
}

// childLeads reports whether the finding on a child is the cause of the one on its owner, and not its effect. It is, for example, if
// the owner's status only reacts to the child. As a side effect, it sets KeepsFixes on a child whose writes are refused while its owner
// changes, so that the child's advice is still shown although it is only an effect.
func childLeads(child, owner *rules.Finding) bool {
	switch {
	case child.Wasted || owner.Wasted:
		// Wasted requests are the effect, on whichever side they are. If both sides have them, the owner leads.
		return !child.Wasted
	case child.StoresNothing && owner.StoresVersions() && !owner.Flaps:
		// The stored change wakes the controller, and the refusal only comes with each pass.
		child.KeepsFixes = true
		return false
	case child.Fight && !owner.Fight:
		return true
	case owner.Field.Under("status") && owner.Fight && child.StoresVersions() && !child.Symptom && !child.Field.Under("status"):
		// Spec outranks status, even where two writers fight over the status.
		return true
	case owner.NotReady:
		// An owner that is not ready is usually waiting for its child.
		return true
	case !owner.Symptom:
		return false
	}
	// The owner only reacts. A child's own fault explains that, and so does a child whose readiness flaps.
	return !child.Symptom || child.Flaps
}

// linkReferences looks for a cause on the objects that this one names, uses or runs on.
func (l *linker) linkReferences(f *rules.Finding) {
	if f.Cause != nil {
		return
	}
	references := lists.Map(f.Blames, family.To)
	if f.Symptom {
		references = append(references, family.Dependencies(f.Track)...)
	}
	// A ConfigMap or Secret that the pods use can make them fail, or make a reloader change the pod template.
	if f.Symptom || (f.Field.Under("spec", "template") && !f.Fight) {
		references = append(references, lists.Map(family.Mounts(f.Track.Last()), family.To)...)
	}
	for _, cause := range l.meantBy(f, references) {
		// Requests that achieve nothing cannot reach another object.
		if f.Wasted || !cause.Wasted {
			tie(f, cause)
		}
	}
}
