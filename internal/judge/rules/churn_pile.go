package rules

import (
	"regexp"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// reportPile reports children that keep being created although the earlier ones still exist, and returns whether it did.
// The pile is the most such children that were created within churnSpan. If the group has no owner, owner is its first object.
func reportPile(p *Pass, owner *history.Track, group shape.ChildGroup) bool {
	live := lists.Filter(group.Children, func(child shape.Child) bool { return !child.Ended })
	pile := history.Densest(inWindow(p, live), churnSpan)
	hasOwner := group.Owner.Name != ""
	isSurplus := isSurplusPile
	if !hasOwner {
		isSurplus = isOwnerlessPile
	}
	// If only the metadata of the pods is known, they may have run to completion.
	if len(pile) < minPile || (group.Example().Kind == "Pod" && pile[0].Track.MetadataOnly) || !isSurplus(owner, group, pile) {
		return false
	}
	f := reportChildGroup(p, owner, pile)
	alike, kind := shape.AreAlike(pile), group.Example().Kind
	f.Certainty = certainIf(alike)
	children := plain.Count(len(live), kind)
	if alike {
		children = plain.Count(len(live), "identical "+kind)
	}
	if hasOwner {
		if len(f.Evidence.Writers) == 0 {
			f.say("%s %s getting children under new names: %s have piled up", owner.Ref, verbKeeps, children)
		} else {
			f.say("%s creating children for %s under new names: %s have piled up", f.keeps(), owner.Ref, children)
		}
		f.advise("This needs a code change in %s: it must look for its %s, by a fixed name or by label, before it creates one. "+
			"Delete the surplus objects after that change, or they will pile up again.",
			f.who("the controller"), kind)
		f.showFailure(shape.FailureOf(owner), "Each failed reconcile may leave one more object behind.")
		return true
	}
	f.say("%s creating %ss with generated names and no owner: %s have piled up", f.keeps(), kind, children)
	f.advise("Nothing deletes these objects. This needs a code change in %s: it must set an owner reference on each, "+
		"or reuse one under a fixed name. Delete the surplus objects after that change, "+
		"or they will pile up again.", f.who("the controller"))
	// Such objects are often named after the object that they were created for.
	for _, track := range p.In(owner.Ref.Namespace) {
		if strings.HasPrefix(group.Stem, track.Ref.Name+"-") {
			f.Blames = append(f.Blames, track.Ref)
		}
	}
	return true
}

// isOwnerlessPile judges objects without an owner. People and CI systems also start work under generated names, so only objects with
// neither spec nor status count.
func isOwnerlessPile(_ *history.Track, group shape.ChildGroup, pile []shape.Child) bool {
	if group.Example().Get("status").Exists() || group.Example().Get("spec").Exists() || history.RunOf(pile).Period > time.Minute {
		return false
	}
	if shape.AreAlike(pile) {
		return true
	}
	// Objects that differ need more evidence: a controller creates many of them steadily, and they are most of the group.
	creator := pile[0].Creator
	byController := creator != nil && tools.ManagerOf(creator.Manager, "").Role == tools.Controller
	return byController && len(pile) >= 2*minPile && isSteadyStream(pile) && 2*len(pile) > len(group.Children)
}

// isSurplusPile reports whether an owner has got more children than its edits, its counts and its schedule explain.
func isSurplusPile(owner *history.Track, group shape.ChildGroup, pile []shape.Child) bool {
	switch {
	case object.IsBuiltIn(group.Owner.Group()) && group.Owner.Kind != "ServiceAccount", !owner.WasRead():
		// Built-in controllers count their children. Without the owner, we cannot know how many children it asks for.
		return false
	case len(owner.GenerationRises()) >= len(pile)/2:
		// The owner was edited about as often, so the children may be its revisions.
		return false
	case 2*excuse.AsksForAmount(owner.Last()) > len(pile), excuse.AsksForPace(owner.Last(), history.RunOf(pile).Period):
		// The owner's spec has a number or an interval that fits this many children.
		return false
	case shape.AreAlike(pile):
		return true
	}
	// Children with an ordinal, such as db-0 and db-1, are created on purpose.
	return isSteadyStream(pile) && (group.Example().GenerateName != "" || !ordinal.MatchString(group.Example().Name))
}

var ordinal = regexp.MustCompile(`\D\d{1,3}$`)

// isSteadyStream tells a steady stream from an installation, which creates all its objects at once. Creation times have whole seconds,
// and the children must come from at least minPile different ones.
func isSteadyStream(pile []shape.Child) bool {
	seconds := lists.Runs(pile, func(child shape.Child) time.Time { return child.At })
	return len(seconds) >= minPile && lists.Last(pile).At.Sub(pile[0].At) >= 30*time.Second
}
