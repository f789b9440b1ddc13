package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var leftoverManager = &Rule{
	ID: "leftover-manager",
	Doc: Doc{
		Group:     OwnershipGroup,
		Severity:  "info",
		Summary:   "An old managedFields entry still owns fields beside the applier.",
		Meaning:   "Server-side apply removes a field only when its last owner drops it. An old entry never drops anything.",
		Detection: "An entry from before the move to server-side apply owns fields beside an Apply entry.",
		Cure:      "Remove the old entry, which changes no value. Then remove unwanted fields by hand.",
	},
	Verdict:  "OLD ENTRY",
	Commands: []Command{Scan, Managers},
	Object:   checkLeftover,
}

func checkLeftover(p *Pass, track *history.Track) {
	o := track.Live()
	if o == nil || len(o.ManagedFields) < 2 {
		return
	}
	// kubectl-last-applied is not a real applier. kubectl uses it only to keep the last-applied annotation.
	appliers := lists.Filter(o.ManagedFields, func(e object.Entry) bool {
		return e.Applies() && e.Subresource == "" && e.Manager != "kubectl-last-applied"
	})
	if len(appliers) == 0 {
		return
	}
	var leftovers []object.Entry
	var alone, shared []fields.Path
	for _, entry := range o.ManagedFields {
		if !isOutdated(o, entry, appliers) {
			continue
		}
		own, common := splitByOwnership(entry, appliers)
		// An operator may well apply its spec, and add a finalizer by a plain update.
		if len(common) == 0 && lists.All(own, func(path fields.Path) bool { return path.Under("metadata") }) {
			continue
		}
		leftovers = append(leftovers, entry)
		alone = append(alone, own...)
		shared = append(shared, common...)
	}
	if len(leftovers) == 0 {
		return
	}

	f := p.Report(track, report.Info, nil)
	f.blameEntries(leftovers)
	f.Evidence.Paths = fields.Strings(slices.Concat(alone, shared))
	f.say("an old managedFields entry of %s still holds %s beside %s, so removing them from the manifest will not remove them",
		f.who(""), plain.Count(len(f.Evidence.Paths), "field"), appliers[0].Manager)
	if len(alone) > 0 {
		f.note("Only the old entry holds %s, listed first. "+
			"Those are defaults, or fields that the manifest has already dropped.", plain.Count(len(alone), "field"))
	}
	advice := "Remove the old entry with this patch. No value changes."
	if len(alone) > 0 {
		advice += " Then remove by hand any unwanted field that only the old entry held."
	}
	if active := lists.Filter(leftovers, func(entry object.Entry) bool { return wroteAfter(entry, appliers) }); len(active) > 0 {
		advice = active[0].Manager + " has written since the last server-side apply. Stop those writes first, or its entry comes back. " +
			advice
	}
	f.fix(report.Fix{Summary: advice, Command: p.Kubectl.RemoveEntries(o, leftovers)})
}

// wroteAfter reports whether an entry is newer than those of all the appliers.
func wroteAfter(entry object.Entry, appliers []object.Entry) bool {
	return lists.All(appliers, func(applier object.Entry) bool { return !applier.Time.IsZero() && entry.Time.After(applier.Time) })
}

// isOutdated reports whether an Update entry is from before the move to server-side apply. It is if it comes from client-side apply,
// from the server's own before-first-apply, or from a manager that now applies.
func isOutdated(o *object.Object, entry object.Entry, appliers []object.Entry) bool {
	switch {
	case entry.Applies() || entry.Subresource != "":
		return false
	case entry.Manager == "before-first-apply", entry.Manager == "kubectl-client-side-apply":
		return true
	case merge.WroteLastApplied(entry) && !isCopiedFromSource(o, entry):
		return true
	}
	return slices.ContainsFunc(appliers, func(applier object.Entry) bool { return applier.Manager == entry.Manager })
}

// isCopiedFromSource reports whether a controller has only copied the last-applied annotation from another object, with all the
// other annotations. That is no client-side apply.
func isCopiedFromSource(o *object.Object, entry object.Entry) bool {
	known := tools.ManagerOf(entry.Manager, "")
	kind := value.Text(value.Field(o.Annotation(object.LastApplied), "kind"))
	return (kind != "" && kind != o.Kind) || (known.About != "" && known.Role == tools.Controller && known.SetThrough != "")
}

// splitByOwnership splits an entry's fields into those that no applier owns, and the rest. It leaves out status, the last-applied
// annotation, and maps such as labels, whose keys are listed one by one.
func splitByOwnership(entry object.Entry, appliers []object.Entry) (alone, shared []fields.Path) {
	for _, path := range fields.SetOf(entry).LeafPaths() {
		if path.Under("status") || path.HoldsKeys() || path.Is("metadata", "annotations", object.LastApplied) {
			continue
		}
		if owners, _ := fields.Owners(appliers, path); len(owners) == 0 {
			alone = append(alone, path)
		} else {
			shared = append(shared, path)
		}
	}
	return alone, shared
}
