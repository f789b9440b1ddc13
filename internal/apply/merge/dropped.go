package merge

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Dropped returns the paths that the applier set earlier, the manifest lacks and live still has.
// A Secret key is given under data, whichever name the manifest used.
func (a Applier) Dropped(t schema.Type, desired, live *object.Object) []fields.Path {
	// A client-side apply removes what its last manifest listed. Any other method goes by managedFields.
	if a.Method != ClientSide {
		return a.Abandoned(t, desired, live)
	}
	return a.missingFields(t, listedPaths(t, a.Previous(desired, live)), desired, live, a.Entries)
}

// Abandoned is like Dropped, but uses only the applier's managedFields entries, and not its last manifest.
func (a Applier) Abandoned(t schema.Type, desired, live *object.Object) []fields.Path {
	owned := pathsOf(a.Entries)
	if a.Method == ServerSide {
		return a.missingFields(t, owned, desired, live, a.Entries)
	}
	// An Update entry also owns the defaults that the server filled in. Those were never in a manifest, and are left out.
	chosen := lists.Filter(owned, func(path fields.Path) bool {
		// Helm's patch names only what a chart wrote, and charts do not write this deprecated alias of serviceAccountName.
		isAlias := a.Helm && path.Last().Name == "serviceAccount"
		return !isAlias && path.In(desired.JSON) == "" && isSetOnPurpose(t, path, desired, live)
	})
	// A patch removes a field even if other managers own it too, so all entries count as the applier's own.
	return a.missingFields(t, chosen, desired, live, live.ManagedFields)
}

// Foreign returns what other managers have set, the manifest lacks and live still has.
func (a Applier) Foreign(t schema.Type, desired, live *object.Object) []fields.Path {
	others := lists.Filter(live.ManagedFields, func(e object.Entry) bool { return !a.IsOwn(e) && e.Subresource != "status" })
	owned := lists.Filter(pathsOf(others), func(path fields.Path) bool { return !isServerKey(path, live) })
	return a.missingFields(t, owned, desired, live, live.ManagedFields)
}

// Added returns what some entries have put there, the manifest lacks and live still has.
func Added(t schema.Type, entries []object.Entry, desired, live *object.Object) []fields.Path {
	var added []fields.Path
	for _, entry := range entries {
		// A manager that creates an object without server-side apply also owns the defaults that the server filled in.
		hasDefaults := !entry.Applies() && createdSection(entry)
		added = append(added, lists.Filter(fields.SetOf(entry).Paths(), func(path fields.Path) bool {
			return !path.Under("status") && (!hasDefaults || isSetOnPurpose(t, path, desired, live))
		})...)
	}
	return missing(t, added, desired, live, entries)
}

func pathsOf(entries []object.Entry) (paths []fields.Path) {
	for _, entry := range entries {
		paths = append(paths, fields.SetOf(entry).Paths()...)
	}
	return paths
}

// missingFields calls missing, but leaves out status unless the applier writes it.
func (a Applier) missingFields(t schema.Type, earlier []fields.Path, desired, live *object.Object, own []object.Entry) []fields.Path {
	if !a.AppliesStatus(live) {
		earlier = lists.Filter(earlier, func(path fields.Path) bool { return !path.Under("status") })
	}
	return missing(t, earlier, desired, live, own)
}

// Leftover returns what an earlier client-side apply listed, the manifest lacks and live still has.
// It returns nothing if the manifest has fewer than half of the fields that were listed, because it is then only a patch.
func Leftover(t schema.Type, desired, live *object.Object) []fields.Path {
	earlier := slices.DeleteFunc(listedPaths(t, LastApplied(live)), func(path fields.Path) bool { return path.Under("status") })
	kept := slices.DeleteFunc(slices.Clone(earlier), func(path fields.Path) bool { return path.In(desired.JSON) == "" })
	if 2*len(kept) < len(earlier) {
		return nil
	}
	return missing(t, earlier, desired, live, live.ManagedFields)
}

// listedPaths returns the leaves of a last-applied manifest.
func listedPaths(t schema.Type, previous *object.Object) (paths []fields.Path) {
	if previous == nil {
		return nil
	}
	const noNamespace, keepStatus = "", true
	for _, leaf := range fields.Leaves(t.Shape, nil, Desired(previous, noNamespace, keepStatus).JSON) {
		// A top-level scalar such as kind, the name and a null set nothing that a later manifest could drop.
		setsField := len(leaf.Path) > 1 && leaf.To != "null" && !leaf.Path.Is("metadata", "name")
		if setsField || value.IsList(leaf.To) {
			paths = append(paths, leaf.Path)
		}
	}
	return paths
}

// missing returns those of the earlier paths that the live object has and the manifest does not.
//
// If a whole struct or list item has left the manifest, it is returned as one path, and not field by field. That is done only
// if no entry other than own has a field in it, because the other managers' fields would stay.
func missing(t schema.Type, earlier []fields.Path, desired, live *object.Object, own []object.Entry) (paths []fields.Path) {
	wanted := desired.JSON
	isSecret := desired.Is("", "Secret")
	if isSecret {
		wanted = fields.FoldStringData(wanted)
	}
	var found fields.PathSet
	for _, path := range earlier {
		// A key that was written under stringData is stored under data.
		if isSecret && len(path) == 2 {
			path = path.AsData()
		}
		// Start at the outermost part that the manifest lacks, and go down to the first part that can be removed as a whole.
		gone := path.FirstMissing(wanted)
		if gone == nil || path.Within(lastAppliedPath) || path.In(live.JSON) == "" {
			continue
		}
		for len(gone) < len(path) && !isRemovedWhole(t, gone, live, own) {
			gone = path[:len(gone)+1]
		}
		if isRemovedWhole(t, gone, live, own) && !found.Covers(gone) {
			found.Add(gone)
			paths = append(paths, gone)
		}
	}
	return paths
}

// isRemovedWhole reports whether a value is removed as one unit. A map of keys, a merged list, and a struct in which other
// managers own fields are not: their members are removed one by one.
func isRemovedWhole(t schema.Type, path fields.Path, live *object.Object, own []object.Entry) bool {
	text := path.In(live.JSON)
	isItem := path.Last().Kind != fields.ByName
	isScalar := !value.IsMap(text) && !value.IsList(text)
	if isItem || isScalar || t.At(path).IsAtomic(text) {
		return true
	}
	isSection := len(path) == 1 || path.Last().Name == "metadata"
	holdsKeys := path.HoldsKeys() || t.At(path).HoldsKeys()
	if value.IsList(text) || isSection || holdsKeys {
		return false
	}
	return !slices.ContainsFunc(live.ManagedFields, func(entry object.Entry) bool {
		return !slices.ContainsFunc(own, entry.SameAs) && fields.SetOf(entry).At(path).Set != nil
	})
}
