// Package value handles JSON values as text. Most of an object never changes between two
// versions, so it is cheaper to compare text and decode only the part that differs.
//
// Throughout, the empty string stands for a value that is absent.
package value

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Member is one name and value of a JSON object.
type Member struct{ Name, JSON string }

// Members lists a JSON object in its written order; any other value has no members.
func Members(text string) []Member {
	if !IsMap(text) {
		return nil
	}
	// Most objects fit on the stack, and then cost one allocation of the right size.
	var few [24]Member
	members := few[:0]
	in := Walk(text)
	for name := range in.Members() {
		members = append(members, Member{name, in.Next()})
	}
	return append(make([]Member, 0, len(members)), members...)
}

// Find returns the value of the named member.
func Find(members []Member, name string) string {
	for _, member := range members {
		if member.Name == name {
			return member.JSON
		}
	}
	return ""
}

// ByName returns the members of a JSON object, for looking up many of them. Of two with one name it has the first, as Field does.
func ByName(text string) map[string]string {
	members := Members(text)
	byName := make(map[string]string, len(members))
	for _, member := range slices.Backward(members) {
		byName[member.Name] = member.JSON
	}
	return byName
}

// Field returns one member of a JSON object. Unlike a gjson path, the name may hold any character.
func Field(text, name string) string {
	if !IsMap(text) {
		return ""
	}
	in := Walk(text)
	for member := range in.Members() {
		if member == name {
			return in.Next()
		}
	}
	return ""
}

// Items lists a JSON array; any other value has no items.
func Items(text string) []string {
	var items []string
	if IsList(text) {
		in := Walk(text)
		in.EachItem(func() { items = append(items, in.Next()) })
	}
	return items
}

// Map builds a JSON object.
func Map(members []Member) string {
	size := len("{}")
	for _, member := range members {
		size += len(member.Name) + len(member.JSON) + len(`"":,`)
	}
	var out strings.Builder
	out.Grow(size)
	out.WriteByte('{')
	for i, member := range members {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(Quote(member.Name))
		out.WriteByte(':')
		out.WriteString(member.JSON)
	}
	out.WriteByte('}')
	return out.String()
}

// List builds a JSON array.
func List(items []string) string { return "[" + strings.Join(items, ",") + "]" }

// With returns the object with one member set, or removed if item is absent.
func With(text, name, item string) string {
	members := Members(text)
	at := slices.IndexFunc(members, func(m Member) bool { return m.Name == name })
	switch {
	case at < 0 && item == "":
		return text
	case at < 0:
		members = append(members, Member{name, item})
	case item == "":
		members = slices.Delete(members, at, at+1)
	default:
		members[at].JSON = item
	}
	return Map(members)
}

// Without returns the object without the named members.
func Without(text string, names ...string) string {
	members := Members(text)
	kept := slices.DeleteFunc(members, func(m Member) bool { return slices.Contains(names, m.Name) })
	if len(kept) == len(members) {
		return text
	}
	return Map(kept)
}

// IsMap reports whether text is a JSON object.
func IsMap(text string) bool { return strings.HasPrefix(text, "{") }

// IsList reports whether text is a JSON array.
func IsList(text string) bool { return strings.HasPrefix(text, "[") }

// IsString reports whether text is a JSON string.
func IsString(text string) bool { return strings.HasPrefix(text, `"`) }

// IsEmpty reports whether text is a value that Go's omitempty leaves out.
func IsEmpty(text string) bool {
	switch text {
	case "", "null", "{}", "[]", `""`, "0", "false":
		return true
	}
	return false
}

// Text returns the content of a JSON string, and any other value as it is written.
func Text(text string) string {
	if !IsString(text) {
		return text
	}
	if content, closed := strings.CutSuffix(text[1:], `"`); closed && strings.IndexByte(content, '\\') < 0 {
		return content
	}
	return gjson.Parse(text).Str
}

// Intern returns one shared copy of a text that many objects have. Like strings.Clone, it does not keep the JSON around the text in memory.
func Intern(text string) string { return unique.Make(text).Value() }

// Quote returns s as a JSON string.
func Quote(s string) string {
	for i := range len(s) {
		c := s[i]
		printable := ' ' <= c && c <= '~'
		if !printable || c == '"' || c == '\\' {
			// Converting to runes repairs invalid UTF-8, which Encode would write differently.
			return Encode(string([]rune(s)))
		}
	}
	return `"` + s + `"`
}

// Decode returns the Go form that Kubernetes uses: whole numbers stay int64. Absent is nil.
func Decode(text string) any {
	var decoded any
	if utiljson.Unmarshal([]byte(text), &decoded) != nil {
		return nil
	}
	return decoded
}

// Encode is the reverse of Decode, with map keys sorted. A value that JSON cannot hold is null.
func Encode(decoded any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(decoded) != nil {
		return "null"
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Canonical gives equal values the same text, whichever program wrote them.
func Canonical(text string) string {
	switch {
	case text == "":
		return ""
	case IsString(text):
		return Quote(Text(text))
	case IsMap(text), IsList(text), isFloat(text):
		return Encode(Decode(text))
	}
	return strings.Clone(text)
}

// isFloat reports whether a scalar other than a string has a fraction or an exponent.
func isFloat(text string) bool {
	if strings.ContainsAny(text, ".E") {
		return true
	}
	// The words true and false have an e too.
	return strings.Contains(text, "e") && strings.ContainsAny(text, "0123456789")
}

// Equal compares two values by meaning.
func Equal(a, b string) bool {
	switch {
	case a == b:
		return true
	case !IsLong(a):
		// Only a long value is worth taking apart, to stop at its first difference.
	case IsList(a):
		return IsList(b) && slices.EqualFunc(Items(a), Items(b), Equal)
	case IsMap(a):
		return IsMap(b) && maps.EqualFunc(asDecoded(a), asDecoded(b), Equal)
	}
	return Canonical(a) == Canonical(b)
}

// asDecoded returns the members by name. Of two with the same name it keeps the last, as Decode does.
func asDecoded(text string) map[string]string {
	byName := map[string]string{}
	for _, member := range Members(text) {
		byName[member.Name] = member.JSON
	}
	return byName
}
