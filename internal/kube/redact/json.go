package redact

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// maxJSONDepth bounds the walk through JSON. What lies deeper is read as text.
const maxJSONDepth = 200

// leaf is a string, a number or a key in a JSON text.
type leaf struct {
	span
	// name is the key that it lies under, or the flag whose value it is.
	name string
	// place says under which condition the leaf is a credential, from ordinary (its name does not suggest one) to always (as under
	// "password"). placeOf rates a name in this way.
	place place
	isKey bool
}

// leaves walks a JSON text in one pass, and visits each leaf. The leaf's place comes from the name that says most about it. That is its
// key, the name of its environment variable, or the flag before it.
type leaves struct {
	in    *value.Walker
	visit func(leaf)
	// withKeys also visits the keys.
	withKeys bool
}

// next consumes the next value, and returns it as a leaf.
func (l leaves) next(name string, where place) leaf {
	text := l.in.Next()
	return leaf{span: span{l.in.Offset() - len(text), l.in.Offset()}, name: name, place: where}
}

// walk consumes the next value, and visits its leaves. text is the whole JSON text that l.in reads. name is the key or the flag that the
// value lies under, and where is the value's place.
func (l leaves) walk(text, name string, where place, depth int) {
	switch next := l.in.Rest(); {
	case depth < maxJSONDepth && value.IsMap(next):
		l.walkMap(text, name, where, depth+1)
	case depth < maxJSONDepth && value.IsList(next):
		l.walkList(text, name, where, depth+1)
	default:
		l.visit(l.next(name, where))
	}
}

// walkList judges an item that follows a flag by the name of that flag, as in ["--password", "x"].
func (l leaves) walkList(text, name string, where place, depth int) {
	// command has the words of a container's command or args so far. flag is the previous item, if that was a flag without a value.
	const maxCommand = 32
	flag := ""
	var command []string
	l.in.EachItem(func() {
		item := l.in.Rest()
		isFlag := strings.HasPrefix(item, `"-`)
		word := ""
		if (name == "command" || name == "args") && value.IsString(item) && len(command) < maxCommand {
			word = value.Text(value.Walk(item).Next())
			command = append(command, word)
		}
		switch {
		case word != "" && credentialsByForm(word) == nil && endsInPassword(command):
			// The word is a password only because of the words before it, as in ["redis-cli", "-a", "x"].
			l.walk(text, name, always, depth)
		case flag != "" && !isFlag:
			l.walk(text, flag, placeOf(flag), depth)
		default:
			l.walk(text, name, where, depth)
		}
		flag = ""
		consumed := item[:len(item)-len(l.in.Rest())]
		if isFlag && !strings.Contains(consumed, "=") {
			flag, _, _ = strings.Cut(consumed[len(`"`):], `"`)
		}
	})
}

// walkMap judges the member "value" by the "name" or "key" beside it, as in env. Without such a member, it judges it by the
// name of the map.
func (l leaves) walkMap(text, name string, where place, depth int) {
	// given has the member "value", which a text may repeat. It is visited last, because its name may come after it.
	given := make([]leaf, 0, 1)
	parent := name
	keyEnd := l.in.Offset()
	for key := range l.in.Members() {
		if l.withKeys {
			start := keyEnd + strings.IndexByte(text[keyEnd:], '"')
			l.visit(leaf{span: span{start, l.in.Offset()}, isKey: true})
		}
		isString := value.IsString(l.in.Rest())
		switch {
		// This case and the next find the values of something like a Secret, which are credentials whatever their keys.
		case parent == "stringData", parent == "data" && where == always:
			l.walk(text, key, always, depth)
		case key == "data" && strings.Contains(strings.ToLower(parent), "secret") && value.IsMap(l.in.Rest()):
			l.walk(text, key, always, depth)
		case key == "value" && isString:
			given = append(given, l.next(key, ordinary))
		case (key == "name" || key == "key") && isString:
			label := l.next(key, placeOf(key))
			l.visit(label)
			name = value.Text(text[label.start:label.end])
			where = placeOf(name)
		default:
			l.walk(text, key, placeOf(key), depth)
		}
		keyEnd = l.in.Offset()
	}
	for _, each := range given {
		each.place = where
		l.visit(each)
	}
}

// holdsJSON reports whether a string has JSON in it, as the last-applied annotation does.
func holdsJSON(content string) bool {
	content = strings.TrimSpace(content)
	return (value.IsMap(content) || value.IsList(content)) && gjson.Valid(content)
}

// edit is a text to put in the place of a span.
type edit struct {
	span
	text string
}

// withEdits leaves the rest as it is written, since the layout of a text is a part of its value. The edits must not overlap.
func withEdits(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var result strings.Builder
	done := 0
	for _, e := range edits {
		result.WriteString(text[done:e.start])
		result.WriteString(e.text)
		done = e.end
	}
	return result.String() + text[done:]
}
