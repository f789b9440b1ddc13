package engine

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// liveSubjects returns the objects that still exist and are subjects: the user asked about them, and they are not only context.
func liveSubjects(tracks []*history.Track) []*history.Track {
	return lists.Filter(tracks, func(t *history.Track) bool { return t.Subject && t.Exists() })
}

// ownedPaths is what one managedFields entry owns, as a report has it.
type ownedPaths struct {
	paths  []string
	levels [][]string
}

// ownership lists the managedFields entries of the subjects. It clones each string, because a substring would keep the whole
// decompressed object in memory. withLevels adds each path split by levelsOf, which only the tables of managers need.
func ownership(tracks []*history.Track, withLevels bool) []report.Ownership {
	all := []report.Ownership{}
	// Objects of one kind often have the same entries, so the paths are cached. The tracks are sorted, so a small cache is enough.
	const mostKnown = 4096
	known := map[string]ownedPaths{}
	for _, track := range liveSubjects(tracks) {
		if len(known) > mostKnown {
			clear(known)
		}
		for _, entry := range track.Last().ManagedFields {
			owned, isKnown := known[entry.Fields]
			if !isKnown {
				leaves := fields.SetOf(entry).LeafPaths()
				owned.paths = fields.Strings(leaves)
				if withLevels {
					owned.levels = lists.Map(leaves, levelsOf)
				}
				known[strings.Clone(entry.Fields)] = owned
			}
			all = append(all, report.Ownership{
				Object:      track.Ref,
				Manager:     strings.Clone(entry.Manager),
				Tool:        tools.ManagerOn(remedy.Target{Object: track.Last()}, entry.Manager, entry.Subresource).About,
				Operation:   strings.Clone(entry.Operation),
				Subresource: strings.Clone(entry.Subresource),
				Time:        entry.Time,
				StatusOnly:  fields.StatusOnly(entry),
				Paths:       owned.paths,
				Levels:      owned.levels,
			})
		}
	}
	return all
}

// levelsOf splits a path into the levels by which a view groups it. A path inside a condition is cut off at that condition.
func levelsOf(path fields.Path) []string {
	if _, condition := path.Condition(); condition != nil {
		path = condition
	}
	return lists.Map(path, fields.Element.String)
}

// fieldOwners returns the fields of the subjects, with their owners. It returns a stream, because there can be millions.
func (c *cluster) fieldOwners(tracks []*history.Track) (report.FieldStream, []report.Gap) {
	root, err := fields.Parse(c.options.Field)
	if err != nil {
		return func(func([]report.Field) bool) {}, []report.Gap{{What: "fields", Why: err.Error()}}
	}
	subjects := liveSubjects(tracks)
	whole := lists.Filter(subjects, func(track *history.Track) bool { return !track.MetadataOnly })
	all := func(yield func([]report.Field) bool) {
		for _, track := range whole {
			ref := track.Ref
			ref.Cluster = c.name
			if found := fieldsOf(ref, track.Last(), root); len(found) > 0 && !yield(found) {
				return
			}
		}
	}
	unread := len(subjects) - len(whole)
	if unread == 0 {
		return all, nil
	}
	return all, []report.Gap{{
		What: "values of " + plain.Count(unread, "object"),
		Why:  "a sweep reads only the metadata of Secrets, ConfigMaps and Pods; name the type",
	}}
}

// chained yields one stream after the other.
func chained(streams ...report.FieldStream) report.FieldStream {
	return func(yield func([]report.Field) bool) {
		for _, stream := range streams {
			for ofObject := range stream {
				if !yield(ofObject) {
					return
				}
			}
		}
	}
}

// fieldsOf returns each leaf field at or under root, with its value and the managers that own it.
func fieldsOf(ref report.ObjectRef, o *object.Object, root fields.Path) (all []report.Field) {
	// Rejoin repairs a key with dots, which parsing the user's path has split.
	layout, start := fields.OwnedLayout(o), root.Rejoin(o.JSON)
	// The user's path may have list indexes, but managedFields name items by key. The paths below it already have keys.
	keyed := start.Keyed(layout, o.JSON)
	path := slices.Clone(keyed)
	leaves := fields.Leaves(layout, start, start.In(writable(o)))
	all = make([]report.Field, 0, len(leaves))
	for _, leaf := range leaves {
		field := report.Field{Object: ref, Path: leaf.Path.String(), Value: value.Raw(value.Canonical(leaf.To)), Managers: []string{}}
		path = append(path[:len(keyed)], leaf.Path[len(start):]...)
		owners, _ := fields.Owners(o.ManagedFields, path)
		for _, owner := range owners {
			field.Managers = lists.AppendNew(field.Managers, owner.Manager)
		}
		all = append(all, field)
	}
	return all
}

// writable returns the parts of an object that can have an owner.
func writable(o *object.Object) string {
	metadata := lists.Filter([]value.Member{
		{Name: "labels", JSON: o.Labels},
		{Name: "annotations", JSON: o.Annotations},
		{Name: "finalizers", JSON: o.Finalizers},
		{Name: "ownerReferences", JSON: o.OwnerReferences},
	}, func(m value.Member) bool { return !value.IsEmpty(m.JSON) })
	if len(metadata) == 0 {
		return value.Map(o.Sections)
	}
	return value.Map(append([]value.Member{{Name: "metadata", JSON: value.Map(metadata)}}, o.Sections...))
}
