package history

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apifields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// A watch says when an object is gone. An audit log does not, so this file works that out from the requests:
//
//   - The answer to a delete is a Status, or a version that is not waiting for anything.
//   - An update has removed the last finalizer of an object that was being deleted.
//   - A delete, an eviction or the delete of a collection succeeded, and the last version had no finalizer.
//   - The namespace or the CRD of the object is gone, or the Service of an Endpoints object.
//   - A later write to it was answered with "not found".
//
// Versions wait in a queue to be put in order. foldPending adds them to the track, so that Last and Live are up to date.
// emitRequest adds the request to the object's timeline.

// removal is the latest request that removed an object.
type removal struct {
	// uid is "" where the log does not show it.
	uid string
	at  time.Time
	// certain is false where the log has no answer. A finalizer that we never saw may then have kept the object.
	certain bool
}

// covers reports whether a version belongs to the object that was removed. Requests are logged when they end, so a version can
// appear in the log after the delete that followed it.
func (r *removal) covers(version *object.Object) bool {
	switch {
	case r == nil, version.Deleting && !r.certain:
		return false
	case r.uid != "":
		return r.uid == version.UID
	}
	// A creationTimestamp has whole seconds.
	return !version.Created.IsZero() && version.Created.Add(time.Second).Before(r.at)
}

// undoRemoval takes any successful write other than a delete. If it comes clearly later than the delete of its
// object, then that delete was a dry run. kubectl puts the dry-run option of a delete into the body, which many logs lack.
func (t *Track) undoRemoval(seen *object.Observation) {
	// A write that began before the delete can end, and be logged, a little after it.
	const maxOverlap = time.Second
	gone := t.audit.removed
	if gone == nil || seen.At.Sub(gone.at) <= maxOverlap || seen.Object == nil || seen.Object.Deleting {
		return
	}
	if gone.uid != "" && gone.uid == seen.Object.UID {
		t.audit.removed, t.Deleted, t.Deleter = nil, false, nil
	}
}

// endsObject reports whether the answer to an audited request shows that the object is gone.
func endsObject(seen *object.Observation) bool {
	return seen.Deleted || (seen.Object != nil && seen.Object.IsLastVersion())
}

// addFinalResponse takes a request whose answer shows that the object is gone.
func (s *Store) addFinalResponse(track *Track, seen *object.Observation) {
	uid := seen.Write.UID
	if seen.Object != nil {
		uid = seen.Object.UID
		// The update that removes the last finalizer stores nothing, and its answer has the old resourceVersion.
		if !slices.Contains(track.audit.stored, seen.Write.Stored) {
			track.audit.remember(seen.Write.Stored)
			last := *seen
			last.Deleted = true
			s.queue(track, &last)
		}
	}
	s.remove(track, seen, removal{uid: strings.Clone(uid), at: seen.At, certain: true})
}

// addDeleteWithoutResponse takes a delete or an eviction whose answer does not show what became of the object.
func (s *Store) addDeleteWithoutResponse(track *Track, seen *object.Observation) {
	s.foldPending(track)
	last := track.Live()
	switch {
	case last == nil:
		s.remove(track, seen, removal{at: seen.At})
	case !last.OutlivesDelete():
		// A pod may still get its grace period. A later version then shows that.
		s.remove(track, seen, removal{uid: strings.Clone(last.UID), at: seen.At})
	default:
		s.emitRequest(track, seen, activity.Deleted)
		s.endDeletion(track, seen)
	}
}

// endDeletion takes a request that may have finished the deletion of an object. If the object has a deletionTimestamp, and only
// the audit log shows it, endDeletion marks it as gone.
func (s *Store) endDeletion(track *Track, seen *object.Observation) {
	if !track.WasAudited() {
		return
	}
	s.foldPending(track)
	if last := track.Live(); last != nil && last.Deleting && track.OnlyAudited {
		track.audit.removed = &removal{uid: strings.Clone(last.UID), at: seen.At}
		track.Deleted = true
	}
}

// addNotFound takes a write that the server has refused because the object does not exist. It marks the object as gone only if its last
// version is known from the audit log alone.
func (s *Store) addNotFound(track *Track, seen *object.Observation) {
	s.endDeletion(track, seen)
	gone := &removal{at: seen.At}
	if last := track.Live(); last != nil && track.OnlyAudited && gone.covers(last) {
		ensure(&track.audit).removed = gone
		track.Deleted = true
	}
}

// remove marks an object as gone, unless a newer object already has its name.
func (s *Store) remove(track *Track, seen *object.Observation, gone removal) {
	wasGone := track.Deleted
	s.foldPending(track)
	// If a pending version showed the deletion, folding it has already emitted that.
	emittedByVersion := track.Deleted && !wasGone
	ensure(&track.audit).removed = &gone
	if last := track.Last(); last == nil || gone.covers(last) {
		track.Deleted = true
	}
	if !emittedByVersion {
		s.emitRequest(track, seen, activity.Deleted)
	}
	if seen.Write.Deletes() || seen.Write.Verb == object.VerbDeleteCollection {
		track.noteDeleter(s.writerOfRequest(seen.Write))
	}
	if track.Deleted && gone.certain {
		s.removeContents(track.Ref, seen.At)
	}
}

// noteDeleter notes who deleted an object. It ignores the kubelet's second delete of a pod, which only confirms that the
// containers have stopped.
func (t *Track) noteDeleter(client *Writer) {
	if client.Manager != "kubelet" || t.Deleter == nil {
		t.Deleter = client
	}
}

// removeContents ends the objects that cannot outlive one that is gone. The server deletes some of them without a request.
func (s *Store) removeContents(holder report.ObjectRef, at time.Time) {
	var contents []*Track
	switch {
	case holder.Group() == "" && holder.Kind == "Namespace":
		contents = s.collections().inNamespace(holder.Name)
	case holder.Group() == "" && holder.Kind == "Service":
		if endpoints := s.tracks[object.Key{Kind: "Endpoints", Namespace: holder.Namespace, Name: holder.Name}]; endpoints != nil {
			contents = append(contents, endpoints)
		}
	case holder.Group() == "apiextensions.k8s.io" && holder.Kind == "CustomResourceDefinition":
		resource := schema.ParseGroupResource(holder.Name)
		contents = s.collections().ofKind(schema.GroupKind{Group: resource.Group, Kind: s.kindOf(resource)})
	}
	for _, track := range contents {
		s.foldPending(track)
		// covers allows a second for the rounding of creationTimestamp. Add it back, since even an object from that last second is
		// gone.
		gone := &removal{at: at.Add(time.Second), certain: true}
		if last := track.Last(); last == nil || gone.covers(last) {
			ensure(&track.audit).removed = gone
			track.Deleted = true
		}
	}
}

// addCollectionDelete deletes each known object that the request selects.
func (s *Store) addCollectionDelete(seen *object.Observation) {
	request := seen.Write
	selects, valid := selectorOf(request)
	if !valid {
		return
	}
	kind := schema.GroupKind{Group: request.Target.Group(), Kind: request.Target.Kind}
	for _, track := range s.collections().members(request.Target.Namespace, kind) {
		s.foldPending(track)
		// Either a version of the object or a successful write to it shows that it exists.
		isKnownToExist := !track.Deleted && (track.WasRead() || track.WasAudited())
		if !isKnownToExist || !selects(track.Last()) {
			continue
		}
		// The request cannot have deleted an object that was created after it.
		if last := track.Last(); last == nil || !last.Created.After(seen.At) {
			s.addDeleteWithoutResponse(track, seen)
		}
	}
}

// selectorOf returns the test that the selectors of a request make. An object that was never read passes only if there are none.
func selectorOf(request *object.Write) (selects func(*object.Object) bool, valid bool) {
	byLabel, labelErr := labels.Parse(request.LabelSelector)
	byField, fieldErr := apifields.ParseSelector(request.FieldSelector)
	if labelErr != nil || fieldErr != nil {
		return nil, false
	}
	return func(o *object.Object) bool {
		if o == nil {
			return byLabel.Empty() && byField.Empty()
		}
		values := apifields.Set{}
		for _, requirement := range byField.Requirements() {
			values[requirement.Field] = gjson.Get(o.JSON, requirement.Field).String()
		}
		return o.Matches(byLabel) && byField.Matches(values)
	}, true
}
