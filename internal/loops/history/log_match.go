package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// This file finds the object that a line of a log is about, and adds the line to its track.

// addLog takes a line. Lines come after the objects, so that one without a kind can be matched by its name.
func (s *Store) addLog(seen *object.Observation) {
	line := seen.Log
	track := s.LoggedObject(line)
	if track == nil {
		// Related marks a line from a log that may not be a controller's. Any log has text of the form namespace/name, so only a line
		// with a kind proves that there is such an object.
		if seen.Related && !line.HasKind() {
			return
		}
		ref := line.About
		ref.Kind = cmp.Or(ref.Kind, UnknownKind)
		track = s.ensureTrack(ref, seen.Related)
		name := types.NamespacedName{Namespace: track.Ref.Namespace, Name: track.Ref.Name}
		// ensureTrack drops the index if it renames tracks for a new kind.
		if s.byName != nil {
			s.byName[name] = append(s.byName[name], track)
		}
	}
	track.lastSeen = s.added
	if track.log == nil {
		track.log = &Log{messages: map[string]*LogMessage{}, Guessed: true}
	}
	track.log.add(line, momentOf(seen))
	if !line.HasOnlyName() {
		track.notePod(PodAtWork{Pod: line.Pod, WithKind: line.HasKind()}, seen.At)
	}
	// A line whose text a recording has left out only counts, and cannot be shown.
	if s.OnEntry != nil && line.Withheld == 0 {
		s.OnEntry(Occurrence{Moment: momentOf(seen), Track: track, Log: line})
	}
}

// LoggedObject finds the track that a line is about, or returns nil.
func (s *Store) LoggedObject(line *object.LogLine) *Track {
	if s.byName == nil {
		s.byName = map[types.NamespacedName][]*Track{}
		for _, track := range slices.SortedFunc(maps.Values(s.tracks), compareTracks) {
			name := types.NamespacedName{Namespace: track.Ref.Namespace, Name: track.Ref.Name}
			s.byName[name] = append(s.byName[name], track)
		}
	}
	about := line.About
	var best *Track
	bestFit := 0
	for _, track := range s.byName[types.NamespacedName{Namespace: about.Namespace, Name: about.Name}] {
		if fit := fitOf(line, track); fit > bestFit {
			best, bestFit = track, fit
		}
	}
	// Text of the form a/b may also be a type and the name of a cluster-scoped object.
	if best == nil && about.Kind == "" && about.Namespace != "" {
		for _, track := range s.byName[types.NamespacedName{Name: about.Name}] {
			if strings.HasPrefix(strings.ToLower(track.Ref.Kind), about.Namespace) {
				return track
			}
		}
	}
	return best
}

// fitOf rates how likely a log line is about an object of the same name, and is 0 if that is impossible. The name alone is not
// enough, because an operator's children often have the name of their owner.
func fitOf(line *object.LogLine, track *Track) int {
	const possible, likely, named = 1, 2, 3
	about := line.About
	switch {
	case about.Kind != "" && (about.Kind != track.Ref.Kind || (about.Group() != "" && about.Group() != track.Ref.Group())):
		return 0
	// The line gives the kind, or its Hint (such as the name of the logger) mentions this custom kind.
	case about.Kind != "", strings.Contains(line.Hint, strings.ToLower(track.Ref.Kind)) && !object.IsBuiltIn(track.Ref.Group()):
		return named
	case !object.IsBuiltIn(track.Ref.Group()):
		// An operator mostly logs about its custom resource, and not about a built-in child of the same name.
		return likely
	}
	return possible
}
