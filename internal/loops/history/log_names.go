package history

import (
	"iter"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Many controllers do not log namespace/name. They log the bare name of their custom resource, or the name of a child, which mostly
// starts with that of its owner. This file finds the custom resource in such a line.

// maxSearched is how much of a message is searched for a name. What comes later is mostly a dump of some object.
const maxSearched = 300

// NamedInWords returns the custom resource whose name is a word of the line, or the start of one. It returns nil if there is none, or
// if the line does not tell several of that name apart.
func (s *Store) NamedInWords(line *object.LogLine) *Track {
	byName := s.customByName()
	if len(byName) == 0 {
		return nil
	}
	// Hint has the values of the line's fields, which are surer than its prose.
	for _, text := range []string{line.Hint, line.Error, line.Message} {
		for name := range possibleNames(text[:min(len(text), maxSearched)]) {
			if namesakes := byName[name]; len(namesakes) > 0 {
				return onlyOneMeant(namesakes, line)
			}
		}
	}
	return nil
}

// possibleNames yields each word of a text, followed by its starts from the longest to the shortest: db-main-0, db-main and db.
func possibleNames(text string) iter.Seq[string] {
	endsWord := func(char rune) bool {
		isAlphanumeric := 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || '0' <= char && char <= '9'
		return !isAlphanumeric && !strings.ContainsRune("-._", char)
	}
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, endsWord) {
			for name := strings.TrimRight(word, "."); name != ""; name = name[:max(0, strings.LastIndexByte(name, '-'))] {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// onlyOneMeant chooses among objects of one name, by the kinds and the namespaces that the line mentions.
func onlyOneMeant(namesakes []*Track, line *object.LogLine) *Track {
	// A line that fits very many objects is not worth the search.
	const maxNamesakes = 100
	if len(namesakes) == 1 {
		return namesakes[0]
	}
	if len(namesakes) > maxNamesakes {
		return nil
	}
	text := strings.ToLower(line.Hint + " " + line.Error + " " + line.Message)
	words := slices.Collect(possibleNames(text[:min(len(text), maxSearched)]))
	for _, isMentioned := range []func(*Track) bool{
		func(track *Track) bool { return strings.Contains(text, strings.ToLower(track.Ref.Kind)) },
		func(track *Track) bool { return slices.Contains(words, track.Ref.Namespace) },
	} {
		if mentioned := lists.Filter(namesakes, isMentioned); len(mentioned) > 0 {
			namesakes = mentioned
		}
	}
	if len(namesakes) > 1 {
		return nil
	}
	return namesakes[0]
}

// customByName indexes the custom resources of which a version has arrived.
func (s *Store) customByName() map[string][]*Track {
	if s.custom == nil {
		s.custom = map[string][]*Track{}
		for _, track := range s.tracks {
			hasVersion := track.WasRead() || len(track.pending) > 0
			if hasVersion && !object.IsBuiltIn(track.Ref.Group()) {
				s.custom[track.Ref.Name] = append(s.custom[track.Ref.Name], track)
			}
		}
	}
	return s.custom
}
