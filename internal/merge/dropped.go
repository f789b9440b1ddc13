package merge

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// Dropped returns the paths that the applier set earlier, the manifest lacks and live still has.
// A Secret key is given under data, whichever name the manifest used.
func (a Applier) Dropped(t schema.Type, desired, live *object.Object) []fields.Path {
	var earlier []fields.Path
	for _, entry := range a.Entries {
		earlier = append(earlier, fields.SetOf(entry).Paths()...)
	}
	switch a.Method {
	case ClientSide:
		earlier = listed(t, LastApplied(live))
	case Update:
		earlier = slices.DeleteFunc(earlier, func(path fields.Path) bool { return !isChosen(t, path, live) })
	}
	return missing(t, earlier, desired, live, a.Entries)
}

// Leftover returns what an earlier client-side apply listed, the manifest lacks and live still has.
// It returns nothing unless the manifest has taken over most of that object.
func Leftover(t schema.Type, desired, live *object.Object) []fields.Path {
	earlier := listed(t, LastApplied(live))
	if kept := slices.DeleteFunc(slices.Clone(earlier), func(p fields.Path) bool { return p.In(desired.JSON) == "" }); 2*len(kept) < len(earlier) {
		return nil
	}
	return missing(t, earlier, desired, live, live.Entries)
}

// listed returns the leaves of a last-applied manifest.
func listed(t schema.Type, previous *object.Object) (paths []fields.Path) {
	if previous == nil {
		return nil
	}
	for _, leaf := range fields.Leaves(t.Shape, nil, Desired(previous, "", false).JSON) {
		if len(leaf.Path) > 1 && leaf.To != "null" && !leaf.Path.Is("metadata", "name") || value.IsList(leaf.To) {
			paths = append(paths, leaf.Path)
		}
	}
	return paths
}

// missing lifts each path to the outermost part that the manifest lacks, as long as everything in
// that part came from these entries.
func missing(t schema.Type, earlier []fields.Path, desired, live *object.Object, own []object.Entry) (paths []fields.Path) {
	wanted := desired.JSON
	if desired.Is("", "Secret") {
		wanted = foldStringData(wanted)
	}
	for _, path := range earlier {
		if desired.Is("", "Secret") && len(path) == 2 && path.Under("stringData") {
			path = fields.Of("data", path[1].Name)
		}
		gone := path.FirstMissing(wanted)
		if gone == nil || path.Under("status") || path.Within(lastAppliedPath) || path.In(live.JSON) == "" {
			continue
		}
		for len(gone) < len(path) && !standsAlone(t, gone, live, own) {
			gone = path[:len(gone)+1]
		}
		if standsAlone(t, gone, live, own) && !slices.ContainsFunc(paths, gone.Within) {
			paths = append(paths, gone)
		}
	}
	return paths
}

// standsAlone reports whether a value goes as one: it is no mere holder of keys, items or others' fields.
func standsAlone(t schema.Type, path fields.Path, live *object.Object, own []object.Entry) bool {
	text := path.In(live.JSON)
	switch {
	case path.Last().Kind != fields.ByName, !value.IsMap(text) && !value.IsList(text), t.At(path).IsAtomic(text):
		return true
	case value.IsList(text), len(path) == 1, path.HoldsKeys(), t.At(path).HoldsKeys(), path.Last().Name == "metadata":
		return false
	}
	return !slices.ContainsFunc(live.Entries, func(entry object.Entry) bool {
		return !slices.ContainsFunc(own, entry.SameAs) && fields.SetOf(entry).At(path).Set != nil
	})
}

// serverKeys are map keys that the server fills in on create, so that the creator owns them.
var serverKeys = []string{"controller-uid", "job-name", "batch.kubernetes.io/", "kubernetes.io/metadata.name", "deprecated.daemonset.", "deployment.kubernetes.io/"}

// isChosen tells, among the paths of an Update entry, what a writer chose from what the server
// defaulted: list items, map keys, and the parts of a pod that have no default.
func isChosen(t schema.Type, path fields.Path, live *object.Object) bool {
	last, parent := path.Last(), t.At(path.Parent())
	switch {
	case last.Kind != fields.ByName:
		return true
	case path.Parent().HoldsKeys() || parent.HoldsKeys():
		defaulted := slices.ContainsFunc(serverKeys, func(prefix string) bool { return strings.HasPrefix(last.Name, prefix) }) ||
			live.Is("", "Pod") && path.Parent().Last().Name == "requests" ||
			live.Is("", "ReplicationController") && path.Under("metadata", "labels") ||
			live.Is("batch", "Job") && path.Under("metadata", "labels") || t.At(path.Parent().Parent()).Default(path.Parent().Last().Name) != "" && !object.IsBuiltIn(live.Group())
		return !defaulted
	case parent.Name() == "core.v1.Container" || parent.Name() == "core.v1.PodSpec":
		text := path.In(live.JSON)
		return (value.IsMap(text) || value.IsList(text)) && !value.IsEmpty(text) && last.Name != "resources"
	}
	return false
}
