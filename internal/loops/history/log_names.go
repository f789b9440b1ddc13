package history

import (
	"iter"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Many controllers do not log namespace/name. They log the bare name of their custom resource, or the name of a child, which mostly
// starts with that of its owner. This file finds the object in such a line.

// maxSearched is how much of a message is searched for a name. What comes later is mostly a dump of some object.
const maxSearched = 300

// maxNamesakes bounds the objects of one name that are told apart. A line that fits more is not worth the search.
const maxNamesakes = 100

// wordIndex has the objects of which a version has arrived, by name.
type wordIndex struct{ custom, builtIn map[string][]*Track }

// add does nothing if the index is nil.
func (x *wordIndex) add(track *Track) {
	if x == nil {
		return
	}
	byName := x.custom
	if object.IsBuiltIn(track.Ref.Group()) {
		byName = x.builtIn
	}
	if !slices.Contains(byName[track.Ref.Name], track) {
		byName[track.Ref.Name] = append(byName[track.Ref.Name], track)
	}
}

func (s *Store) wordIndex() *wordIndex {
	if s.byWord == nil {
		s.byWord = &wordIndex{custom: map[string][]*Track{}, builtIn: map[string][]*Track{}}
		for _, track := range s.tracks {
			if hasVersion := track.WasRead() || len(track.pending) > 0; hasVersion {
				s.byWord.add(track)
			}
		}
	}
	return s.byWord
}

// NamedInWords returns the object that a line names by its bare name. It returns nil if there is none, or if the line does not tell
// several of that name apart. A custom resource is preferred, because an operator's work on a child is a part of its work on the owner.
func (s *Store) NamedInWords(line *object.LogLine) *Track {
	index := s.wordIndex()
	// Hint has the values of the line's fields, which are surer than its prose.
	texts := [...]string{searched(line.Hint), searched(line.Error), searched(line.Message)}
	for _, text := range texts {
		for name := range possibleNames(text) {
			if namesakes := index.custom[name]; len(namesakes) > 0 {
				return onlyOneMeant(namesakes, line)
			}
		}
	}
	// A cluster has built-in objects with all sorts of names, such as "default". So the line must have the whole name, and the kind too.
	for _, text := range texts {
		for name := range words(text) {
			if namesakes := ofKindIn(line, index.builtIn[name]); len(namesakes) > 0 {
				return onlyOneMeant(namesakes, line)
			}
		}
	}
	return nil
}

func searched(text string) string { return text[:min(len(text), maxSearched)] }

// ofKindIn returns those objects whose kind is in a line. They all have the same name.
func ofKindIn(line *object.LogLine, namesakes []*Track) []*Track {
	if len(namesakes) == 0 || len(namesakes) > maxNamesakes {
		return nil
	}
	// The name itself may hold a kind, as db-secret does.
	text := strings.ReplaceAll(searched(line.Message)+","+searched(line.Error), namesakes[0].Ref.Name, ",")
	return lists.Filter(namesakes, func(track *Track) bool { return object.MentionsKind(text, track.Ref.Kind) })
}

// words yields the parts of a text that could be the name of an object.
func words(text string) iter.Seq[string] {
	endsWord := func(char rune) bool {
		isAlphanumeric := 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || '0' <= char && char <= '9'
		return !isAlphanumeric && !strings.ContainsRune("-._", char)
	}
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, endsWord) {
			// A word may end a sentence.
			if !yield(strings.TrimRight(word, ".")) {
				return
			}
		}
	}
}

// possibleNames yields each word of a text, followed by its starts from the longest to the shortest: db-main-0, db-main and db.
func possibleNames(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range words(text) {
			for name := word; name != ""; name = name[:max(0, strings.LastIndexByte(name, '-'))] {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// onlyOneMeant chooses among objects of one name, by the kinds and the namespaces that the line mentions.
func onlyOneMeant(namesakes []*Track, line *object.LogLine) *Track {
	if len(namesakes) == 1 {
		return namesakes[0]
	}
	if len(namesakes) > maxNamesakes {
		return nil
	}
	text := strings.ToLower(line.Hint + " " + line.Error + " " + line.Message)
	names := slices.Collect(possibleNames(searched(text)))
	for _, isMentioned := range []func(*Track) bool{
		func(track *Track) bool { return strings.Contains(text, strings.ToLower(track.Ref.Kind)) },
		func(track *Track) bool { return slices.Contains(names, track.Ref.Namespace) },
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
