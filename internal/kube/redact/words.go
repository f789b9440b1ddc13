package redact

import "strings"

const (
	// A word of fewer than minWord letters and digits is hidden only in quotes, or as the whole of a field.
	minWord = 4
	// maxWord bounds the length of a word, and maxWords their number.
	maxWord  = 64
	maxWords = 100_000
)

// words has the values that are hidden only where they stand alone, since they could be a part of an ordinary word or name.
// The zero value and nil have none.
type words struct {
	all     map[string]bool
	longest int
	// certain means that they are found however short they are.
	certain bool
}

// add reports whether the word is new.
func (w *words) add(word string) bool {
	if word == "" || len(word) > maxWord || w.all[word] || len(w.all) >= maxWords {
		return false
	}
	if w.all == nil {
		w.all = map[string]bool{}
	}
	w.all[strings.Clone(word)] = true
	w.longest = max(w.longest, len(word))
	return true
}

func (w *words) has(word string) bool { return w != nil && w.all[word] }

// find returns where the words stand alone in a text. It skips those for which isShown is true, since the output shows them anyway.
func (w *words) find(text string, isShown func(string) bool) (spans []span) {
	if w == nil || len(w.all) == 0 {
		return nil
	}
	for start := range len(text) {
		if continues(text, start-1, -1) {
			continue
		}
		for end := start + 1; end <= min(len(text), start+w.longest); end++ {
			if continues(text, end, 1) || !w.all[text[start:end]] {
				continue
			}
			before, word := text[:start], text[start:end]
			isQuoted := strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "'")
			// A label is no credential. It is the name of an item in a path, as in [name="app"], or a number that has been put in the
			// place of a hidden value, as in <hidden 3>.
			isLabel := strings.HasSuffix(before, `name="`) || strings.HasSuffix(before, hiddenStart) || strings.HasSuffix(before, "<value ")
			standsOut := w.certain || isQuoted || len(word) >= minWord || !consistsOf(word, isAlphanumeric)
			if standsOut && !isLabel && !isShown(word) {
				spans = append(spans, span{start, end})
			}
		}
	}
	return spans
}

// continues reports whether a word goes on at a position, in the direction of step. It goes on with a letter or a digit, or with one
// of - _ . / that has a letter or a digit beyond it. So the full stop of a sentence ends it.
func continues(text string, at, step int) bool {
	isPart := func(i int) bool { return 0 <= i && i < len(text) && isAlphanumeric(text[i]) }
	return isPart(at) || (isPart(at+step) && isJoiner(text[at]))
}
