package history

import (
	"cmp"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

func resourceOf(write *object.Write) schema.GroupResource {
	return schema.GroupResource{Group: write.Target.Group(), Resource: cmp.Or(write.Resource, object.Plural(write.Target.Kind))}
}

func (s *Store) addRefusal(seen *object.Observation) {
	refusal := seen.Refusal
	target := refusal.Target
	switch refusal.Resource {
	case "":
		// Resource is set only for a custom type.
	case target.Kind:
		// The log does not show the kind, so the resource stands in its place. Another request may have shown it.
		target.Kind = s.kindOf(resourceOf(&refusal.Write))
	default:
		s.learnKind(resourceOf(&refusal.Write), target.Kind)
	}
	track := s.ensureTrack(target, seen.Related)
	if refusal.Code == http.StatusNotFound && refusal.Verb != "create" && refusal.Subresource == "" {
		s.addNotFound(track, seen)
	}
	s.emit(Occurrence{
		Moment:  momentOf(seen),
		Track:   track,
		Outcome: activity.Refused,
		Writer:  s.writerOfRequest(&refusal.Write),
		Write:   &refusal.Write,
		Refusal: refusal,
	})
}

// addSuccess notes that a client has succeeded where it was refused before. A create also counts for refused creates whose name
// was missing, or was only a generateName. stored is false if the write is known to have stored nothing.
func (s *Store) addSuccess(seen *object.Observation, stored bool) {
	write := seen.Write
	names := []string{write.Target.Name}
	if write.Verb == "create" && write.Subresource == "" {
		names = append(names, object.AnyName)
		if seen.Object != nil && seen.Object.GenerateName != "" {
			names = append(names, seen.Object.GenerateName+object.AnyName)
		}
	}
	key := object.KeyOf(write.Target)
	for _, key.Name = range names {
		track := s.tracks[key]
		if track == nil {
			continue
		}
		for _, a := range track.activities {
			if a.Refusal != nil && a.Writer == s.writerOfRequest(write) && isSuccessfulRetry(write, stored, a.Refusal) {
				a.Successes++
				a.GotThrough = object.Later(a.GotThrough, seen.At)
			}
		}
	}
}

// isSuccessfulRetry reports whether a successful request can be the refused one, tried again.
// A write that stores nothing resolves a conflict, because the object already has what the client wanted. It resolves no other refusal.
func isSuccessfulRetry(write *object.Write, stored bool, refusal *object.Refusal) bool {
	if refusal.Verb == "create" || refusal.Deletes() {
		return write.Verb == refusal.Verb
	}
	return stored || refusal.Code == http.StatusConflict
}
