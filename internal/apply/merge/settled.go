package merge

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Settled reports whether applying would certainly change nothing: the live object has every value exactly as the manifest
// writes it, and the applier owns nothing else. This fast path needs no schema and no dry run, and nearly every object takes
// it. False means only that the full merge is needed.
func (a Applier) Settled(desired, live *object.Object) bool {
	return a.SettledTyped(desired, live, nil)
}

// SettledTyped is Settled for a manifest that comes from a Go type. Go writes an unset struct as {}, where the live object has
// the server's defaults. Only the schema tells that apart from an atomic map that should be emptied, and typeOf is called only
// for this.
func (a Applier) SettledTyped(desired, live *object.Object, typeOf func() schema.Type) bool {
	if len(a.Entries) == 0 || a.Method == Update {
		return false
	}
	if a.Method == ClientSide && !a.KeepsLastApplied(live) {
		// The entry may own fields that no manifest lists, and only the schema tells those apart from defaults.
		return false
	}
	if a.Method == ServerSide && LastApplied(live) != nil {
		// An earlier client-side apply may have left fields that the applier's own entry does not show.
		return false
	}
	if a.Method == ClientSide {
		previous := a.Previous(desired, live)
		if len(fields.Comparer{Layout: fields.OwnedLayout(live)}.Objects(previous, desired)) > 0 {
			return false
		}
	}
	all := make([]fields.Set, len(live.ManagedFields))
	for i, entry := range live.ManagedFields {
		all[i] = fields.SetOf(entry)
	}
	// Only an Apply entry shows exactly what was applied. For a client-side apply, the comparison above has ruled out removals.
	var own fields.Set
	var walk settledWalk
	if a.Method == ServerSide {
		own = fields.SetOf(a.Entries[0])
		walk.typeOf = typeOf
	}
	return walk.settled(desired.JSON, live.JSON, own, all)
}

// settledWalk goes down a manifest and the live object side by side.
type settledWalk struct {
	// typeOf may be nil.
	typeOf func() schema.Type
	// path leads to the value at hand.
	path fields.Path
}

// pairing is one member or item of a manifest, with its counterpart in the live object or "".
type pairing struct {
	element       fields.Element
	desired, live string
}

// settled reports whether live has every part of desired, and the applier owns no other part. own has the applier's fields
// below this value, and all has the fields of each managedFields entry. The entries also show the keys of lists, so no schema
// is needed.
func (w *settledWalk) settled(desired, live string, own fields.Set, all []fields.Set) bool {
	bothMaps := value.IsMap(desired) && value.IsMap(live)
	bothLists := value.IsList(desired) && value.IsList(live)
	sameShape := bothMaps || bothLists
	if len(all) == 0 || !sameShape {
		// Nobody owns a part of it, so it is a scalar, is atomic, or holds only defaults.
		return desired == live || w.isUnsetStruct(desired, live) || value.Equal(desired, live)
	}
	pairings, ok := pair(desired, live, all)
	if !ok {
		return false
	}
	owned := 0
	below := make([]fields.Set, 0, len(all))
	for _, next := range pairings {
		step := next.element.Step()
		below = below[:0]
		for _, set := range all {
			if child, _ := set.Follow(step); child.Set != nil {
				below = append(below, child)
			}
		}
		ownBelow, member := own.Follow(step)
		if member || ownBelow.Set != nil {
			owned++
		}
		if len(below) == 0 && next.element.Name == "metadata" {
			// No entry owns metadata.name, so metadata may have no owner at all. The empty set keeps it from counting as atomic.
			below = append(below, fields.Set{})
		}
		w.path = append(w.path, next.element)
		if !w.settled(next.desired, next.live, ownBelow, below) {
			return false
		}
		w.path = w.path.Parent()
	}
	// If the applier owns more members or items here than the manifest has, the apply would remove the others.
	return owned == own.Width()
}

// isUnsetStruct reports whether desired is a {} that the server merges, which leaves live as it is.
func (w *settledWalk) isUnsetStruct(desired, live string) bool {
	if w.typeOf == nil || desired != "{}" || !value.IsMap(live) {
		return false
	}
	t := w.typeOf().At(w.path)
	return t.IsBuiltIn() && !t.IsAtomic(live)
}

// pair lines up the members or items of desired with those of live, which must be in the same order.
func pair(desired, live string, all []fields.Set) (pairings []pairing, ok bool) {
	if value.IsMap(desired) {
		members := value.Members(desired)
		liveMembers := value.Members(live)
		pairings = make([]pairing, len(members))
		for i, member := range members {
			pairings[i] = pairing{fields.Element{Name: member.Name}, member.JSON, value.Find(liveMembers, member.Name)}
		}
		return pairings, true
	}
	items := value.Items(desired)
	liveItems := value.Items(live)
	elements, ok := all[0].Shape().Elements(items)
	if !ok {
		return nil, false
	}
	pairings = make([]pairing, len(items))
	for i, element := range elements {
		at := element.Position(liveItems)
		if at < 0 {
			return nil, false
		}
		pairings[i] = pairing{element, items[i], liveItems[at]}
		liveItems = liveItems[at+1:]
	}
	return pairings, true
}
