package fields

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Parse reads a path as String writes it. The leading dot is optional, and "." is the root.
// Below labels, annotations and data the rest of the text is one key, since those hold dots.
func Parse(text string) (Path, error) {
	if text == "." {
		return Path{}, nil
	}
	var path Path
	rest := text
	if !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	for rest != "" {
		element, after, err := parseElement(rest, path.HoldsKeys())
		if err != nil {
			return nil, fmt.Errorf("path %q: %w", text, err)
		}
		path = append(path, element)
		rest = after
	}
	return path, nil
}

// parseElement reads the first element of a text. With isKey, a name takes all the rest, dots included.
func parseElement(text string, isKey bool) (element Element, rest string, err error) {
	switch text[0] {
	case '[':
		return parseItem(text[1:])
	case '.':
		end := len(text)
		if at := strings.IndexAny(text[1:], ".["); at >= 0 && !isKey {
			end = at + 1
		}
		if end == 1 {
			return element, "", errors.New("a name must follow each dot")
		}
		return Element{Name: text[1:end]}, text[end:], nil
	}
	return element, "", errors.New("a dot or [ must follow ]")
}

// parseItem reads what follows a [, in one of three forms: 0], ="value"] or name="app",port=80].
func parseItem(text string) (element Element, rest string, err error) {
	if digits, after, closed := strings.Cut(text, "]"); closed {
		if index, err := strconv.Atoi(digits); err == nil && index >= 0 {
			return Index(index), after, nil
		}
	}
	element.Kind = ByKey
	for {
		name, after, found := strings.Cut(text, "=")
		decoder := json.NewDecoder(strings.NewReader(after))
		var item json.RawMessage
		if !found || strings.ContainsAny(name, "[],") || decoder.Decode(&item) != nil {
			return element, "", errors.New(`write a list item as [name="app"], [="value"] or [0]`)
		}
		element.Keys = append(element.Keys, value.Member{Name: name, JSON: value.Canonical(string(item))})
		text = after[decoder.InputOffset():]
		if rest, closed := strings.CutPrefix(text, "]"); closed {
			if name == "" && len(element.Keys) == 1 {
				return Element{Kind: ByValue, Value: element.Keys[0].JSON}, rest, nil
			}
			slices.SortStableFunc(element.Keys, byName)
			return element, rest, nil
		}
		text, found = strings.CutPrefix(text, ",")
		if !found {
			return element, "", errors.New("[ is never closed")
		}
	}
}

func byName(a, b value.Member) int { return strings.Compare(a.Name, b.Name) }

// Rejoin repairs a parsed path in which a key with dots, such as app.conf, was split into several names. text is the object,
// which shows the real keys.
func (p Path) Rejoin(text string) Path {
	var joined Path
	for len(p) > 0 {
		element, length := p.firstIn(text)
		joined = append(joined, element)
		text = element.in(text)
		p = p[length:]
	}
	return joined
}

// firstIn joins the fewest leading names that make a member of the JSON, and says how many it took.
// If no number of them does, it returns the first element as it is.
func (p Path) firstIn(text string) (element Element, length int) {
	var names []string
	for _, next := range p {
		if next.Kind != ByName {
			break
		}
		names = append(names, next.Name)
		joined := Element{Name: strings.Join(names, ".")}
		if joined.in(text) != "" {
			return joined, len(names)
		}
	}
	return p[0], 1
}
