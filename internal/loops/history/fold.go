package history

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// fold adds the next version of an object to its track.
//
// A version that is not newer than the last one goes to foldStale. A new uid starts the history again. Otherwise fold compares
// the two versions and records what changed. It cannot compare them if one has only metadata, if their apiVersions differ, or
// if versions were lost between them.
func (s *Store) fold(track *Track, seen *object.Observation) {
	before, after := track.Last(), seen.Object
	// Only an audited write to the scale subresource comes without an object.
	if after == nil {
		after = scaled(track, seen.Write)
	}
	if after == nil {
		return
	}
	s.checkOneCluster(track, before, seen.Object)
	if before != nil && after.ResourceVersion != 0 && after.ResourceVersion <= before.ResourceVersion {
		s.foldStale(track, seen, after)
		return
	}
	recreated := before == nil || uidsDiffer(before, after)
	if track.scaleOnly && seen.Object != nil {
		// This is the first real version. The one before it was built from writes to scale, and cannot be compared with it.
		recreated = true
		track.Incarnations = nil
	}
	track.scaleOnly = seen.Object == nil && (before == nil || track.scaleOnly)
	// For a version from a watch, an audit log may have the request that made it.
	if seen.Write == nil && before != nil {
		seen = track.audit.withRequest(seen, before.ResourceVersion)
	}
	metadataOnly := seen.MetadataOnly
	// sameParts means that both versions have the same parts of the object, so that a missing part is not taken for a removal.
	sameParts := !track.MetadataOnly && !seen.MetadataOnly
	if seen.MetadataOnly && seen.Write != nil && !recreated {
		// A client that asks for a response with metadata alone has written only metadata. The rest is as it was.
		after = withMetadataOf(after, before)
		metadataOnly, sameParts = track.MetadataOnly, true
	}
	canCompare := !recreated && sameParts && before.APIVersion == after.APIVersion && !s.brokenBetween(track, before, after)
	w := newWrite(s, before, after, seen)
	if canCompare {
		track.notePolling(w)
	}
	previous := track.now
	track.tick(w.time())
	// The previous write left no time, and this one is the controller's reaction to it.
	if canCompare && !previous.Timed && track.now.Timed && catchesUp(before, after) {
		track.setTimeOf(previous.Seq, track.now.At)
	}
	s.countVersion(track, seen)
	switch {
	case recreated:
		track.begin(after, w.creator())
		s.emitCreation(track, w)
	case canCompare:
		if track.Subject {
			s.Changes++
		}
		changes, steps := track.record(w)
		s.emitChange(track, w, changes, steps)
	}
	s.setLast(track, after)
	// An audit log can have the delete before the version that it deleted.
	track.Deleted = seen.Deleted || orEmpty(track.audit).removed.covers(after)
	track.MetadataOnly = metadataOnly
	track.OnlyAudited = seen.Audited
	track.hasOnlySnapshot = before == nil && seen.Snapshot && !seen.Audited && !seen.Deleted
}

func (s *Store) setLast(track *Track, version *object.Object) {
	s.cache.Put(&track.newest, version)
	track.owner = unique.Handle[report.ObjectRef]{}
	if owner, owned := version.Owner(); owned {
		track.owner = unique.Make(owner)
	}
}

// withMetadataOf returns an earlier version with the metadata of a later one.
func withMetadataOf(later, earlier *object.Object) *object.Object {
	joined, _ := object.Parse(value.With(earlier.JSON, "metadata", value.Field(later.JSON, "metadata"))) // it has the type of earlier
	return joined
}

// foldStale takes a version that is not newer than the last, and so records no change. A repeat of the last version can supply
// a missing body, or show whether the object still exists. An older version from a watch is counted as late.
func (s *Store) foldStale(track *Track, seen *object.Observation, version *object.Object) {
	repeated := version.ResourceVersion == track.Last().ResourceVersion
	streamed := !seen.Snapshot && seen.Write == nil
	if repeated && !seen.Audited {
		track.OnlyAudited = false
		// The audit log only suggested that the object was gone. Decide again, now that a dump shows it.
		if removed := orEmpty(track.audit).removed; removed != nil && !removed.certain {
			track.Deleted = removed.covers(version)
		}
	}
	// Older servers answer a delete with the version that was last stored.
	track.Deleted = track.Deleted || (repeated && seen.Deleted)
	switch {
	case !repeated && streamed:
		s.Late++
	case repeated && track.MetadataOnly:
		s.setLast(track, version)
		track.MetadataOnly = seen.MetadataOnly
	}
}

func uidsDiffer(a, b *object.Object) bool { return a.UID != "" && b.UID != "" && a.UID != b.UID }

// scaled builds the version that an audited write to scale has stored. The response is a Scale, and does not contain the object.
func scaled(track *Track, write *object.Write) *object.Object {
	last := track.Last()
	if last == nil {
		// No version was read, so start from one that has only a name and a replica count.
		last, _ = object.Parse(value.Encode(map[string]any{ // nil if the log names no type
			"apiVersion": track.Ref.APIVersion,
			"kind":       track.Ref.Kind,
			"spec":       map[string]int{"replicas": 0},
			"metadata":   map[string]string{"namespace": track.Ref.Namespace, "name": track.Ref.Name},
		}))
	}
	if last == nil || write.Replicas == "" || !last.Get("spec.replicas").Exists() {
		return nil
	}
	text := fields.Of("spec", "replicas").Set(last.JSON, write.Replicas)
	text = fields.Of("metadata", "resourceVersion").Set(text, value.Quote(strconv.FormatUint(write.Stored, 10)))
	if last.Get("spec.replicas").Raw != write.Replicas && last.Generation > 0 {
		text = fields.Of("metadata", "generation").Set(text, strconv.FormatInt(last.Generation+1, 10))
	}
	after, _ := object.Parse(text) // it has the type of last
	return after
}

// notePolling detects a file of repeated snapshots, which looks like a watch stream. Anyone may have written between two
// snapshots, so the writers that were only inferred for removals are dropped.
func (t *Track) notePolling(w *write) {
	// One such version proves nothing, because kubectl's move to server-side apply changes two entries in one write.
	const proof = 2
	if w.showsSeveralWrites() {
		t.multiWriteVersions++
		if t.multiWriteVersions == proof {
			t.forgetInferredRemovers()
		}
	}
	w.polled = t.multiWriteVersions >= proof && w.seen.Write == nil
}

func (t *Track) forgetInferredRemovers() {
	for _, series := range t.series {
		for i, step := range series.Steps {
			if step.Inferred && step.To == "" {
				series.Steps[i].Writer = nil
			}
		}
	}
}

// brokenBetween reports whether versions of the object's type were lost between these two.
func (s *Store) brokenBetween(track *Track, before, after *object.Object) bool {
	return slices.ContainsFunc(s.breaks[track.groupKind()], func(lost breakSpan) bool {
		return before.ResourceVersion <= lost.last && lost.first < after.ResourceVersion
	})
}

func (t *Track) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: t.Ref.Group(), Kind: t.Ref.Kind}
}

// tick advances t.now to the next version. Its time never goes backwards.
func (t *Track) tick(at time.Time, timed bool) {
	if timed && t.EndsUndated() {
		ensure(&t.rare).undatedUntil = at
	}
	t.now = Moment{Seq: t.now.Seq + 1, At: object.Later(t.now.At, at), Timed: timed}
	if timed {
		t.lastTimed = t.now.Seq
	}
}

// catchesUp reports whether a version sets observedGeneration to the generation of the version before it.
func catchesUp(before, after *object.Object) bool {
	const observed = "status.observedGeneration"
	return before.Get(observed).Int() < before.Generation && after.Get(observed).Int() == before.Generation
}

// setTimeOf sets the time of a write that recorded none, such as a write to scale. The time is that of the controller's reaction.
func (t *Track) setTimeOf(seq int32, at time.Time) {
	dated := Moment{Seq: seq, At: at, Timed: true}
	for _, series := range t.series {
		if last := &series.Steps[len(series.Steps)-1]; last.Seq == seq {
			last.Moment = dated
		}
	}
	rises := t.GenerationRises()
	if last := len(rises) - 1; last >= 0 && rises[last].Seq == seq {
		rises[last].Moment = dated
	}
}

// countVersion adds a version to the totals that a report shows as its coverage.
func (s *Store) countVersion(track *Track, seen *object.Observation) {
	s.Now = object.Later(s.Now, track.now.At)
	s.noteStart(track, seen)
	if !track.Subject {
		return
	}
	s.Versions++
	// An object that is first seen in a list shows no history of its type.
	if seen.Snapshot && !track.WasRead() {
		return
	}
	kind := track.groupKind()
	if s.Types[kind] == nil {
		s.Types[kind] = &report.TypeHistory{Type: strings.TrimSuffix(object.Plural(kind.Kind)+"."+kind.Group, ".")}
	}
	history := s.Types[kind]
	history.Versions++
	at := track.now.At
	earliest := history.Since.IsZero() || at.Before(history.Since)
	if earliest && !at.IsZero() {
		history.Since = at
	}
}

// begin starts the history again for a new uid. The changes to a new object are not repeats of the changes to the old one.
func (t *Track) begin(first *object.Object, creator *Writer) {
	if t.WasRead() && len(t.Incarnations) > 0 {
		ended := &t.Incarnations[len(t.Incarnations)-1]
		ended.Ending, ended.Node = t.Last().Ending(), strings.Clone(t.Last().Get("spec.nodeName").Str)
	}
	t.forgetChanges()
	t.series = nil
	if upgrade := t.Upgrade(); upgrade != nil {
		t.trends = &trends{upgrade: upgrade}
	} else {
		t.trends = nil
	}
	t.FirstGeneration = first.Generation
	t.Ref.APIVersion = value.Intern(first.APIVersion)
	// An incarnation without a uid was a placeholder for a create that was logged without its result.
	t.Incarnations = slices.DeleteFunc(t.Incarnations, func(earlier Incarnation) bool { return earlier.UID == "" })
	t.Incarnations = push(t.Incarnations, Incarnation{
		Moment:   Moment{Seq: t.now.Seq, At: cmp.Or(first.Created, t.now.At), Timed: !first.Created.IsZero()},
		UID:      strings.Clone(cmp.Or(first.UID, "unknown")),
		Creator:  creator,
		Revision: value.Intern(revisionOf(first)),
	})
	if differs := differences(t.Last(), first); differs != nil {
		ensure(&t.trends).differs = differs
	}
}

// differences lists the first few fields of content in which an object differs from its predecessor, which may be nil.
func differences(earlier, later *object.Object) (paths []string) {
	const enough = 4
	// Two pods always differ in node, addresses and token. Their Revision shows the differences that matter.
	if earlier == nil || later.Is("", "Pod") {
		return nil
	}
	comparer := fields.Comparer{Layout: fields.Guessing(fields.OwnedLayout(later, earlier)), Leaves: true}
	for _, change := range comparer.Objects(earlier, later) {
		isContent := !change.Path.Under("status") && !change.Path.Under("metadata", "finalizers") && !isAllocated(later, change.Path)
		if len(paths) < enough && isContent {
			paths = append(paths, change.Path.String())
		}
	}
	return paths
}

// isAllocated reports whether the server chooses a field anew for each object. It then differs because of the recreation, and is not its
// cause.
func isAllocated(o *object.Object, path fields.Path) bool {
	name := path.Last().Name
	switch {
	case o.Is("", "Service"):
		return slices.Contains([]string{"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"}, name)
	case o.Is("batch", "Job"):
		return strings.HasSuffix(name, "controller-uid")
	}
	return false
}

// revisionOf returns a text that differs between two pods or Jobs that run something else. It is "" for other kinds.
func revisionOf(o *object.Object) string {
	switch {
	case o.Is("", "Pod"):
		return cmp.Or(o.Label("controller-revision-hash"), o.Get("spec.containers.#.image").Raw)
	case o.Is("batch", "Job"):
		return o.Get("spec.template.spec.containers.#.[image,command,args]").Raw
	}
	return ""
}
