package rules

import (
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file is for a field that keeps vanishing. The writer that puts it back is not the problem: the one that removes it is.

// possibleRemovers returns the managers that can have removed a field. Kubernetes does not record a write that only removes. But a
// program that replaces the whole object has a managedFields entry for the fields that it sets, so those programs are the
// suspects. Appliers are not, because an apply never removes a field that another manager owns.
func possibleRemovers(track *history.Track, path fields.Path, restorers []string) (managers []string) {
	for _, entry := range track.Last().ManagedFields {
		canReach := (entry.Subresource == "" && !path.Under("status")) || (entry.OwnsStatus() && path.Under("status"))
		isProgram := tools.ManagerOf(entry.Manager, entry.Subresource).Role == tools.Controller && history.IsWriter(entry)
		if canReach && isProgram && !entry.Applies() && !slices.Contains(restorers, entry.Manager) {
			managers = lists.AppendNew(managers, entry.Manager)
		}
	}
	// Kubernetes' own controllers leave the fields of others alone.
	return slices.DeleteFunc(managers, tools.IsBuiltInController)
}

// likelyRemover returns the one possible remover that the data points to, and a clause that says why. It returns "" if there is none.
func (p *Pass) likelyRemover(track *history.Track, path fields.Path, restorers []string) (manager, why string) {
	removers := possibleRemovers(track, path, restorers)
	if builders := lists.Filter(removers, func(manager string) bool { return p.builds(manager, track) }); len(builders) == 1 {
		return builders[0], "it builds this object"
	}
	if keepers := lists.Filter(removers, func(manager string) bool { return ownsWhatStays(track, path, manager) }); len(keepers) == 1 {
		return keepers[0], "the keys that stay in " + path.Parent().String() + " are exactly its own"
	}
	return "", ""
}

// ownsWhatStays reports whether a manager has set each key beside a removed one that never goes away. A program that replaces the map
// with its own keys leaves it like that. Labels and annotations do not count, because many programs add to them.
func ownsWhatStays(track *history.Track, removed fields.Path, manager string) bool {
	if removed.Under("metadata") || removed.Last().Kind != fields.ByName {
		return false
	}
	o, parent := track.Last(), removed.Parent()
	staying := lists.Filter(value.Members(parent.In(o.JSON)), func(m value.Member) bool { return !hasChanged(track, parent.Child(m.Name)) })
	return len(staying) > 0 && lists.All(staying, func(m value.Member) bool {
		owners, _ := fields.Owners(o.ManagedFields, parent.Child(m.Name))
		return slices.ContainsFunc(owners, func(e object.Entry) bool { return e.Manager == manager })
	})
}

// builds reports whether a manager creates the whole object, and does not just add a field to it. The signs are, in this order: it has
// set the ownerReference, it writes the status of the owner, or it was seen to create the object.
func (p *Pass) builds(manager string, track *history.Track) bool {
	hasManager := func(e object.Entry) bool { return e.Manager == manager }
	adopters, _ := fields.Owners(track.Last().ManagedFields, fields.Of("metadata", "ownerReferences"))
	if slices.ContainsFunc(adopters, hasManager) {
		return true
	}
	if owner := p.Owner(track); owner != nil && owner.WasRead() {
		return slices.ContainsFunc(lists.Filter(owner.Last().ManagedFields, object.Entry.OwnsStatus), hasManager)
	}
	creators := track.Activities(activity.Created)
	return len(creators) > 0 && managerOf(creators[0].Writer) == manager
}

// builderThatRemoves recognises a fight of two controllers, of which one builds the object and only ever removes the field.
func (p *Pass) builderThatRemoves(f *Finding, setters []string) (remover, setter string, found bool) {
	removers := lists.Filter(f.Managers, func(manager string) bool { return !slices.Contains(setters, manager) })
	if len(setters) != 1 || len(removers) != 1 || f.Field.Under("status") || f.Field.Under("metadata", "ownerReferences") {
		return "", "", false
	}
	// A known tool that can be told to leave a field alone has that fix in GiveWay, and needs no code change.
	needsCodeChange := func(manager string) bool {
		known := tools.ManagerOf(manager, "")
		return known.Role == tools.Controller && known.GiveWay == nil
	}
	remover, setter = removers[0], setters[0]
	found = needsCodeChange(remover) && needsCodeChange(setter) && !tools.IsBuiltInController(remover) && p.builds(remover, f.Track)
	return remover, setter, found
}

// adviseOnBuilder is for a controller that builds an object from scratch in each pass, and so drops what another one has added.
func (p *Pass) adviseOnBuilder(f *Finding, builder, setter string) {
	if owner := p.Owner(f.Track); owner != nil && tools.IsSharedName(builder) {
		builder = fmt.Sprintf("the controller of %s, which writes as %q", owner.Ref, builder)
	}
	f.advise("This needs a code change in %s: it must change only its own fields, with a patch or with server-side apply. "+
		"An update that replaces the whole object, map or list drops what %s has set.", builder, setter)
	if owner := p.Head(f.Track); owner != f.Track && f.Field.Under("spec") {
		f.advise("Or set the field in %s, from which this object is built, and stop %s from setting it here.", owner.Ref, setter)
	}
}

// explainRemoval adds notes and fixes on who removes a field, and returns the clause that says so in the message.
// The finding's writers so far are those who put the field back.
func explainRemoval(p *Pass, f *Finding) tensed {
	// restorerKeeps reads "A keeps" or "A and B keep".
	restorer, restorerKeeps := f.who("its writer"), f.keeps()
	removers := possibleRemovers(f.Track, f.Field, f.Managers)
	findRemover := report.Fix{Summary: remedy.FindInAuditLog(f.Track.WasAudited(), p.Platform), Investigates: true}
	remover, why := p.likelyRemover(f.Track, f.Field, f.Managers)
	switch {
	case remover != "":
		f.Certainty = report.Inferred
		f.blame(&history.Writer{Manager: remover})
		clause := phrase("%s %s being removed, most likely by %s, and %s putting it back", f.Path, verbKeeps, remover, restorerKeeps)
		f.note("Kubernetes does not record who removes a field. %s is the likely one, because %s.", remover, why)
		p.adviseOnBuilder(f, remover, restorer)
		return clause
	case len(removers) > 0:
		f.note("Kubernetes does not record who removes a field, so it can be any client. "+
			"These programs write other fields of this object, which does not prove that they remove it: %s.",
			plain.List(removers, 5))
	case len(f.Managers) == 1 && !tools.IsBuiltInController(f.Managers[0]):
		f.note("Kubernetes does not record who removes a field. "+
			"No other program has set a field of this object, so %s may remove the field itself, in another step of the same reconcile.",
			restorer)
		f.fix(findRemover)
		f.advise("This applies if the remover is the same program. %s", adviceOnMarker(restorer, f.Field))
		return phrase("%s %s being removed by an unknown writer, and %s putting it back", f.Path, verbKeeps, restorerKeeps)
	default:
		f.note("Kubernetes does not record who removes a field, so the remover is unknown.")
	}
	f.fix(findRemover)
	return phrase("%s %s being removed by an unknown writer, and %s putting it back", f.Path, verbKeeps, restorerKeeps)
}
