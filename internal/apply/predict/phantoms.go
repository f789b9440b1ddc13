package predict

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Phantom is a field in which manifest and live object differ, although the apply leaves it as it is.
type Phantom struct {
	Path fields.Path
	Kind PhantomKind
	// Details has the parts that differ. In each, From is the manifest's value and To is the live one.
	Details []fields.Change
	// Atomic means that the server replaces the value as a whole, and does not merge it.
	Atomic bool
	// Writes means that the apply raises the generation, although no value changes.
	Writes bool
}

// PhantomKind says why the two differ.
type PhantomKind int

const (
	// Rewritten is stored in another form, by the server or a webhook.
	Rewritten PhantomKind = iota
	// Emptied is an empty value that the server drops.
	Emptied
	// Respelled is the same quantity in other units.
	Respelled
	// Defaulted has the server's defaults in it.
	Defaulted
	// Inexpressible is missing from the patch itself: kubectl tells ports apart by number alone, and rounds large integers.
	Inexpressible
	// Ignored is a setting that the server accepts and does not store.
	Ignored
	// Valueless is a key without a value, which is stored with an empty one.
	Valueless
	// Unstored is a status in the manifest. The server accepts status only through the subresource.
	Unstored
	// Reordered is a list whose items the server stores in another order.
	Reordered
)

// findPhantoms fills in Phantoms. changes are what the apply does change. If a server has confirmed the prediction, it also looks
// for values that a webhook stamps on every write, and marks the phantoms that cause a write.
func (p *predictor) findPhantoms(changes []fields.Change) {
	written := p.Desired.JSON
	if p.Desired.Is("", "Secret") {
		// The server moves stringData into data, which is no difference.
		written = p.normalised
	}
	p.walkPhantoms(nil, written, fields.NewTree(p.deduplicated(p.Live).JSON), fields.PathsOf(changes))
	p.findValueless(changes)
	if !p.Confirmed {
		return
	}
	p.findStamps(changes)
	if len(changes) == 0 && p.raisesGeneration() {
		p.blameForWrite()
	}
}

// findValueless adds a phantom for each key that the manifest leaves null, and that is already stored as "".
func (p *predictor) findValueless(changes []fields.Change) {
	changed := fields.PathsOf(changes)
	for _, key := range p.nullKeys() {
		// A key under a Secret's stringData is stored under data.
		path := key.AsData()
		if !changed.Overlaps(path) {
			detail := fields.Change{Path: path, From: "null", To: `""`}
			p.Phantoms = append(p.Phantoms, Phantom{Path: path, Kind: Valueless, Details: []fields.Change{detail}})
		}
	}
}

// raisesGeneration reports whether a server-side apply raises the generation for a reason that lies in the manifest.
func (p *predictor) raisesGeneration() bool {
	// The server rewrites the last-applied annotation, and for a Deployment a changed annotation raises the generation.
	updatesLastApplied := p.Live.Is("apps", "Deployment") && merge.LastApplied(p.Live) != nil
	return p.After.Generation != p.Live.Generation && p.Applier.Method == merge.ServerSide && !updatesLastApplied
}

// blameForWrite marks the phantoms that make the apply raise the generation. Values that the server drops are the known cause.
// If there are none, it marks all phantoms.
func (p *predictor) blameForWrite() {
	isDropped := func(phantom Phantom) bool { return phantom.Details[0].To == "" }
	anyDropped := slices.ContainsFunc(p.Phantoms, isDropped)
	for i, phantom := range p.Phantoms {
		p.Phantoms[i].Writes = isDropped(phantom) || !anyDropped
	}
}

// walkPhantoms finds the values that differ between the manifest and the live object, but that the apply does not change. It
// descends into the maps and lists that the server merges. An atomic value is compared as a whole, because the server replaces
// it as a whole.
func (p *predictor) walkPhantoms(path fields.Path, written string, stored *fields.Tree, changed *fields.PathSet) {
	// stored is the part of the live object at path, so the empty path gives its value.
	live := stored.At(nil)
	// A chart renders an empty map of annotations as null. The annotations of others are then no difference from the manifest.
	isNullMap := written == "null" && live != "" && (path.Is("metadata", "annotations") || path.Is("metadata", "labels"))
	if isIncidental(path, written) || isNullMap || changed.Covers(path) || value.Equal(written, live) {
		return
	}
	// A client-side patch merges even an atomic map.
	mergesAnyMap := p.Applier.Method == merge.ClientSide && value.IsMap(written)
	atomic := p.Type.At(path).IsAtomic(written) && !mergesAnyMap
	// An empty map or list that is not stored is compared as a whole, and so is a list item that the live object lacks.
	vanishes := live == "" && (written == "{}" || written == "[]")
	absentItem := live == "" && path.Last().Kind != fields.ByName
	merges := !atomic && !vanishes
	switch {
	case merges && value.IsMap(written) && !absentItem:
		for _, member := range value.Members(written) {
			p.walkPhantoms(path.Child(member.Name), member.JSON, stored.Down(fields.Element{Name: member.Name}), changed)
		}
	case merges && value.IsList(written):
		items := value.Items(written)
		elements, _ := p.Type.Shape(path).Elements(items)
		for i, element := range elements {
			p.walkPhantoms(path.With(element), items[i], stored.Down(element), changed)
		}
	case !changed.Overlaps(path) && !p.isReported(path):
		p.addPhantom(path, written, live, atomic)
	}
}

// isIncidental reports whether a value says nothing about the author's intent: a zero value that Go types always write, or the namespace.
func isIncidental(path fields.Path, written string) bool {
	switch path.Last().Name {
	case "creationTimestamp":
		return true
	case "targetPort":
		return written == "0"
	}
	return path.Is("metadata", "namespace")
}

// addPhantom records a difference between the manifest's value, written, and the stored one.
func (p *predictor) addPhantom(path fields.Path, written, live string, atomic bool) {
	phantom := Phantom{Path: path, Atomic: atomic}
	phantom.Details = []fields.Change{{Path: path, From: value.Canonical(written), To: value.Canonical(live)}}
	// An atomic value that is stored is split into its leaves, so that the report can show which of them differ.
	if atomic && live != "" {
		phantom.Details = fields.Comparer{Layout: p.Type.Shape, Positions: true, Leaves: true}.Values(path, written, live)
	}
	if len(phantom.Details) == 0 {
		return
	}
	phantom.Kind = p.classify(phantom, written, live)
	if phantom.Kind == Ignored {
		// A setting that has no effect matters more than the defaults beside it.
		phantom.Details = lists.Filter(phantom.Details, p.isIgnored)
	}
	p.Phantoms = append(p.Phantoms, phantom)
}

// classify returns the first kind that fits a difference. written is the manifest's value, and live the stored one or "".
func (p *predictor) classify(phantom Phantom, written, live string) PhantomKind {
	storedWhole := phantom.Atomic && live != ""
	// The server fills in a default only where the manifest has nothing, or an empty value.
	leavesRoomForDefault := value.IsEmpty(written)
	if storedWhole {
		leavesRoomForDefault = slices.ContainsFunc(phantom.Details, func(d fields.Change) bool { return value.IsEmpty(d.From) })
	}
	switch {
	case p.Confirmed && slices.ContainsFunc(phantom.Details, p.isIgnored):
		return Ignored
	case lists.All(phantom.Details, isVanishing):
		return Emptied
	case sameQuantity(written, live):
		return Respelled
	case storedWhole && value.IsList(live) && fields.IsReordering(value.Canonical(written), value.Canonical(live)):
		return Reordered
	case leavesRoomForDefault:
		return Defaulted
	// merged is the live object after kubectl's patch, before any server has seen it. If even that keeps the live value, the patch
	// cannot express the difference.
	case !storedWhole && p.Applier.Method == merge.ClientSide && value.Equal(phantom.Path.In(p.merged.JSON), live):
		return Inexpressible
	}
	return Rewritten
}

func isVanishing(detail fields.Change) bool { return detail.To == "" && value.IsEmpty(detail.From) }

// isIgnored reports whether the server receives a setting and does not store it.
func (p *predictor) isIgnored(detail fields.Change) bool {
	// After is the object that the dry run has returned.
	if isStored := detail.To != "" || detail.Path.In(p.After.JSON) != ""; isStored {
		return false
	}
	// A false or 0 is a setting only in a built-in type whose Go struct tells it from an unset field, as with hostUsers. asNormalised is
	// the manifest after a round trip through that struct, so it has lost the other zero values.
	isZero := detail.From == "false" || detail.From == "0"
	mayBeSetting := !value.IsEmpty(detail.From) || (isZero && object.IsBuiltIn(p.Live.Group()))
	isSetting := mayBeSetting && p.asNormalised.At(detail.Path) != ""
	// A client-side patch can lose a list item on the way, so the server may never have received it.
	mayBeLost := p.Applier.Method == merge.ClientSide && detail.Path.Last().Kind != fields.ByName
	return isSetting && !mayBeLost
}

// sameQuantity also accepts b if it is a, rounded up to the precision that the server stores.
func sameQuantity(a, b string) bool {
	first, errFirst := resource.ParseQuantity(value.Text(a))
	second, errSecond := resource.ParseQuantity(value.Text(b))
	return errFirst == nil && errSecond == nil && (first.Cmp(second) == 0 || merge.RoundedUp(a) == b)
}
