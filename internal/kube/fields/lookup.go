package fields

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// In returns the JSON value at the path, or "".
func (p Path) In(text string) string {
	for _, element := range p {
		text = element.in(text)
	}
	return text
}

// in goes one level down. A long text is looked up in a cached tree, so that it is not split again for each path.
func (e Element) in(text string) string {
	if value.IsLong(text) {
		return sharedTreeOf(text).at(e)
	}
	if e.Kind == ByName {
		return value.Field(text, e.Name)
	}
	items := value.Items(text)
	if at := e.Position(items); at >= 0 {
		return items[at]
	}
	return ""
}

func (e Element) positionIn(list string) int {
	if value.IsLong(list) {
		return sharedTreeOf(list).position(e)
	}
	return e.Position(value.Items(list))
}

// Position finds a list element among the items, or returns -1.
func (e Element) Position(items []string) int {
	switch e.Kind {
	case ByIndex:
		if e.Index < len(items) {
			return e.Index
		}
	case ByValue:
		return slices.IndexFunc(items, func(item string) bool { return value.Equal(item, e.Value) })
	case ByKey:
		// An item that has all the keys wins over one that leaves out a default.
		if at := slices.IndexFunc(items, func(item string) bool { return e.matches(item, false) }); at >= 0 {
			return at
		}
		return slices.IndexFunc(items, func(item string) bool { return e.matches(item, true) })
	case ByName:
	}
	return -1
}

// matches reports whether an item has the element's keys. With lenient, a key may be missing, because manifests leave out keys
// that have a default.
func (e Element) matches(item string, lenient bool) bool {
	matched := 0
	for _, key := range e.Keys {
		got := value.Field(item, key.Name)
		if value.Equal(got, key.JSON) {
			matched++
			continue
		}
		excused := lenient && got == "" && mayBeDefault(key)
		if !excused {
			return false
		}
	}
	return matched > 0
}

// mayBeDefault reports whether a missing key can stand for this value. A missing protocol can only mean TCP.
func mayBeDefault(key value.Member) bool { return key.Name != "protocol" || key.JSON == `"TCP"` }

// Set returns the JSON with the value at the path replaced, or removed if item is "".
// Missing maps on the way are made; a missing list item leaves the text as it is.
func (p Path) Set(text, item string) string {
	if len(p) == 0 {
		return item
	}
	if p[0].Kind == ByName {
		inner := value.Field(text, p[0].Name)
		if inner == "" && item == "" {
			return text
		}
		return value.With(text, p[0].Name, p[1:].Set(inner, item))
	}
	items := value.Items(text)
	at := p[0].Position(items)
	if at < 0 {
		return text
	}
	items[at] = p[1:].Set(items[at], item)
	if items[at] == "" {
		items = slices.Delete(items, at, at+1)
	}
	return value.List(items)
}

// Positional replaces keys by positions in the given object. If the object lacks an item, it returns the path up to that item's
// list, and whole is false.
func (p Path) Positional(text string) (path Path, whole bool) {
	for _, element := range p {
		if element.Kind != ByName {
			at := element.positionIn(text)
			if at < 0 {
				return path, false
			}
			element = Index(at)
		}
		path = append(path, element)
		text = element.in(text)
	}
	return path, true
}

// Pointer writes a path of names and positions as an RFC 6901 JSON pointer.
func (p Path) Pointer() string {
	var out strings.Builder
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for _, element := range p {
		if element.Kind == ByIndex {
			out.WriteString("/" + strconv.Itoa(element.Index))
		} else {
			out.WriteString("/" + escape.Replace(element.Name))
		}
	}
	return out.String()
}

// FirstMissing returns the shortest prefix of the path that the JSON lacks, or nil if it has all.
func (p Path) FirstMissing(text string) Path {
	for i, element := range p {
		text = element.in(text)
		if text == "" {
			return p[:i+1]
		}
	}
	return nil
}

// Keyed replaces positions by keys, where the object has the item. layout tells which keys the list at a path has, if any.
func (p Path) Keyed(layout Layout, text string) Path {
	var keyed Path
	for _, element := range p {
		text = element.in(text)
		if element.Kind != ByName && text != "" {
			if byKey, ok := layout(keyed).Element(text); ok {
				element = byKey
			}
		}
		keyed = append(keyed, element)
	}
	return keyed
}
