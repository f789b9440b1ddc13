package history

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

// auditTrail remembers enough of an object's recent requests to recognise one that changed nothing.
type auditTrail struct {
	ids     []string              // audit ids, so that a request that is logged twice counts once
	stored  []uint64              // the resourceVersions in the responses
	updates []*object.Observation // logged without a response
	// undecided is the latest of updates. It waits until the next update shows whether it changed anything.
	undecided *object.Observation
	// removed is the latest audited delete of the object, or nil.
	removed *removal
}

// WasAudited reports whether an audit log had a successful write to the object.
func (t *Track) WasAudited() bool { return t.audit != nil }

func (s *Store) writerOfRequest(write *object.Write) *Writer {
	return s.intern(Writer{Manager: write.Manager, User: write.User, Subresource: write.Subresource})
}

// addRequest takes a successful write from an audit log.
func (s *Store) addRequest(seen *object.Observation) {
	seen.Audited = true
	write := seen.Write
	switch {
	case write.Verb == object.VerbDeleteCollection:
		s.addCollectionDelete(seen)
	case write.Target.Name == "":
		// Without its result, a create with generateName shows no name. All such creates of a kind in a namespace share one track.
		const stored = true
		s.addSuccess(seen, stored)
		unnamed := write.Target
		unnamed.Name = object.AnyName
		s.emitRequest(s.ensureTrack(unnamed, seen.Related), seen, activity.Created)
	default:
		s.addWrite(s.ensureTrack(write.Target, seen.Related), seen)
	}
}

// addWrite takes a successful audited write to a named object, and works out what it did.
//
// A write stored nothing if its response has a resourceVersion that is already known, or the one that the update sent. A write
// without a logged response cannot be judged in that way, and goes to addWithoutResponse. Any other write is queued as a new version.
func (s *Store) addWrite(track *Track, seen *object.Observation) {
	trail, write := ensure(&track.audit), seen.Write
	if write.ID != "" && slices.Contains(trail.ids, write.ID) {
		return
	}
	trail.ids = push(trail.ids, write.ID)
	isKnownVersion := slices.Contains(trail.stored, write.Stored)
	storedNothing := write.Stored != 0 && (isKnownVersion || (write.Verb == "update" && write.Sent == write.Stored))
	// The write may be the successful retry of one that was refused.
	s.addSuccess(seen, !storedNothing)
	if !write.Deletes() {
		// A write after a delete can show that the delete was only a dry run.
		track.undoRemoval(seen)
	}
	switch {
	case endsObject(seen):
		s.addFinalResponse(track, seen)
	case write.Deletes() && seen.Object == nil:
		s.addDeleteWithoutResponse(track, seen)
	case write.Stored == 0:
		s.addWithoutResponse(track, seen)
	case storedNothing:
		s.emitRequest(track, seen, activity.StoredNothing)
		trail.remember(write.Stored)
		if seen.Object != nil {
			// The response still shows the object, but this client did not write that version.
			s.queue(track, &object.Observation{Object: seen.Object, Snapshot: true, MetadataOnly: seen.MetadataOnly, Audited: true})
		}
	default:
		trail.remember(write.Stored)
		s.queue(track, seen)
	}
}

// remember notes the resourceVersion in a response.
func (a *auditTrail) remember(resourceVersion uint64) {
	if !slices.Contains(a.stored, resourceVersion) {
		a.stored = push(a.stored, resourceVersion)
	}
}

// updateOf finds the update that was sent for a resourceVersion, or returns -1.
func (a *auditTrail) updateOf(resourceVersion uint64) int {
	return slices.IndexFunc(a.updates, func(o *object.Observation) bool { return o.Write.Sent == resourceVersion })
}

// addWithoutResponse takes a successful write that was logged without its response.
func (s *Store) addWithoutResponse(track *Track, seen *object.Observation) {
	trail, write := track.audit, seen.Write
	// Bodiless leads to the advice to raise the audit level. That would not help if the export lost the body, which is reported
	// separately.
	if !write.BodyLost {
		s.Bodiless++
	}
	creates := write.Verb == "create" && write.Subresource == ""
	hasVersion := track.WasRead() || len(track.pending) > 0
	if hasVersion {
		// This write may have removed the last finalizer.
		s.endDeletion(track, seen)
	} else if creates || trail.removed == nil || seen.At.Sub(trail.removed.at) > time.Second {
		// The write shows that the object exists, unless it began just before a delete and was logged after it.
		track.Deleted = false
	}
	switch {
	case creates && hasVersion:
		// The first version already counts as the creation.
	case creates:
		track.Incarnations = push(track.Incarnations, Incarnation{Moment: momentOf(seen), Creator: s.writerOfRequest(write)})
		s.emitRequest(track, seen, activity.Created)
	case write.Verb == "update" && write.Sent != 0:
		s.addUpdateWithoutResponse(track, seen)
	default:
		s.emitRequest(track, seen, activity.Unknown)
	}
}

// addUpdateWithoutResponse holds an update back, because only the next update can show whether it changed anything.
func (s *Store) addUpdateWithoutResponse(track *Track, seen *object.Observation) {
	trail := track.audit
	// Both updates sent the same resourceVersion. If the earlier one had changed anything, the server would have refused this
	// one with a conflict.
	if at := trail.updateOf(seen.Write.Sent); at >= 0 {
		if trail.updates[at] == trail.undecided {
			s.emitRequest(track, trail.undecided, activity.StoredNothing)
			trail.undecided = nil
		}
		trail.updates = slices.Delete(trail.updates, at, at+1)
	}
	s.emitUndecided(track)
	trail.updates = push(trail.updates, seen)
	trail.undecided = seen
}

// emitUndecided gives up waiting for the update that would show what the last one did.
func (s *Store) emitUndecided(track *Track) {
	if track.audit != nil && track.audit.undecided != nil {
		s.emitRequest(track, track.audit.undecided, activity.Unknown)
		track.audit.undecided = nil
	}
}

// withRequest adds the audited request to a version from a watch. A log without bodies has no response to match, so the request is
// the update that sent the previous resourceVersion.
func (a *auditTrail) withRequest(seen *object.Observation, previous uint64) *object.Observation {
	if a == nil || seen.Snapshot {
		return seen
	}
	at := a.updateOf(previous)
	if at < 0 {
		return seen
	}
	joined := *seen
	joined.Write = a.updates[at].Write
	return &joined
}
