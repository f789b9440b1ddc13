package redact

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// hider hides the credentials in one thing that leaves the program. It puts a stand-in, such as <hidden 3>, in the place of each.
//
// The Redactor has learned the values to hide. Those in known are hidden anywhere, those in words only where they stand alone, and
// those in placed only under the key that they were found under.
type hider struct {
	*Redactor
	scope
	// again means that the input was hidden before, when less was known. Its stand-ins are first turned back into their values.
	again bool
	// shown has the names of the objects that the input is about.
	shown map[string]bool
	// harmless caches the lists of paths that have nothing to hide. The objects of one kind share one list, which is so checked once.
	harmless map[pathList]bool
}

// scope is what is known about the part of the data that is being hidden.
type scope struct {
	// names has the name and namespace of its object. A value that is part of them is visible anyway, and hiding it would only
	// reveal that it is a credential.
	names string
	// path is where its JSON values lie.
	path string
	// releases are the Helm releases of its object, which have further values to hide.
	releases []*Release
	// evidence has the values that were hidden in the fields of a finding, and so must not stand in its sentences either.
	evidence *words
}

// The values for the parameter withWords of hider.text.
const hideWords, keepWords = true, false

// text is the one function that decides what is hidden. If the text is the whole value of a key, where is what the name of that key
// suggests. withWords also hides the known values that could be ordinary words, which is wrong for a name or a path.
func (h *hider) text(text string, where place, withWords bool) string {
	if h.again {
		text = h.standIns.restore(text)
	}
	h.standIns.avoid(text)
	whole := trimmed(text, span{0, len(text)})
	content := text[whole.start:whole.end]
	if where.holds(content) || (withWords && h.isKnownWhole(text, content)) {
		return h.replace(text, []span{whole})
	}
	spans := slices.Concat(credentialsByForm(text), assignedCredentials(text), h.known.find(text, h.isShown))
	for _, release := range h.releases {
		spans = append(spans, release.all.find(text, h.isShown)...)
	}
	if withWords {
		spans = slices.Concat(spans, h.words.find(text, h.isShown), h.evidence.find(text, h.isShown))
	}
	return h.replace(text, spans)
}

// isShown reports whether the output has this text anyway, as a name or a part of one.
func (h *hider) isShown(text string) bool {
	return h.shown[text] || strings.Contains(h.names, text) || strings.Contains(h.spared, text)
}

// isKnownWhole reports whether a text is a known value that is too short, or too long, to be searched for.
func (h *hider) isKnownWhole(text, content string) bool {
	if len(content) > maxSearched {
		// So long a value is not kept to be searched for. It is known if it has been given a number.
		return h.numbers.knows(text) && !isCertificate(content)
	}
	isOfRelease := slices.ContainsFunc(h.releases, func(release *Release) bool { return release.all.has(content) })
	return (h.words.has(content) || isOfRelease) && !h.isShown(content)
}

// replace puts a stand-in in the place of each span. Spans that overlap share one.
func (h *hider) replace(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var edits []edit
	for _, s := range spans {
		if last := len(edits) - 1; last >= 0 && s.start < edits[last].end {
			edits[last].end = max(edits[last].end, s.end)
		} else {
			edits = append(edits, edit{span: s})
		}
	}
	for i, e := range edits {
		edits[i].text = h.standIns.of(text[e.start:e.end])
	}
	return withEdits(text, edits)
}

// identifiers are the keys by which objects refer to each other. A replay must still be able to follow them.
var identifiers = strings.Fields("name namespace kind apiVersion uid resourceVersion generateName secretName manager operation subresource")

// vocabulary are the keys whose values are words of Kubernetes or of an application, whatever a Secret has.
var vocabulary = strings.Fields("type status phase reason image key fieldsType")

// json passes each string, number and key of a JSON value through hider.leaf, and keeps it valid JSON. name is the key that the value
// lies under, and where is what that name suggests.
func (h *hider) json(text, name string, where place) string {
	var edits []edit
	visit := func(l leaf) {
		written := text[l.start:l.end]
		content := value.Text(written)
		if hidden := h.leaf(l, content, value.IsString(written)); hidden != content {
			edits = append(edits, edit{l.span, value.Quote(hidden)})
		}
	}
	leaves{in: value.Walk(text), visit: visit, withKeys: true}.walk(text, name, where, 0)
	return withEdits(text, edits)
}

// leaf returns the content of one key or scalar, with its credentials hidden.
func (h *hider) leaf(l leaf, content string, isString bool) string {
	// Most of an object is the names of fields.
	if l.isKey && isLetters(strings.TrimPrefix(content, "f:")) && !h.known.isIn(content) {
		return content
	}
	isIdentifier := slices.Contains(identifiers, l.name)
	switch {
	// Short numbers and the names of objects stay. A manager is still checked: the server takes its name from a user agent, so even a
	// well-formed one can be a token.
	case !isString && len(content) < minWord, isIdentifier && isName(content) && l.name != "manager":
		return content
	case l.isKey && (strings.HasPrefix(content, "k:{") || strings.HasPrefix(content, `v:"`)):
		// In managedFields, these stand for an item of a list.
		return content[:2] + h.json(content[2:], "", ordinary)
	case isString && holdsJSON(content) && !h.isKnown(content):
		return h.json(content, l.name, l.place)
	}
	isFreeText := isString && !l.isKey && !isIdentifier && !slices.Contains(vocabulary, l.name)
	return h.text(content, l.place, isFreeText)
}

func (h *hider) isKnown(text string) bool {
	content := strings.TrimSpace(text)
	return h.known.has(content) || h.isKnownWhole(text, content)
}

// field hides the credentials in a JSON value of a report. Only its path shows which key it was under.
func (h *hider) field(text string) string {
	parent, name := cutLast(h.path)
	where := placeOf(name)
	// In a path such as .env[name="PASSWORD"].value, the name of the variable decides.
	_, variable, isNamed := strings.Cut(parent[strings.LastIndexByte(parent, '[')+1:], `name="`)
	variable, isVariable := strings.CutSuffix(variable, `"]`)
	switch {
	case name == "value" && isNamed && isVariable:
		where = placeOf(variable)
	case strings.HasSuffix(parent, ".stringData"):
		where = always
	case h.placed.has(placedKey(name, value.Text(text))):
		// A path such as .env[2].value or .args[1] does not show the variable or the flag that makes the value a credential.
		// Redactor.Learn has seen the whole object, and has noted the value in placed.
		where = always
	}
	hidden := h.json(text, name, where)
	if h.evidence != nil && hidden != text && value.IsString(text) && isStandIn(value.Text(hidden)) {
		h.evidence.add(strings.TrimSpace(value.Text(text)))
	}
	return hidden
}

// cutLast splits a path before the name of its last field.
func cutLast(path string) (parent, name string) {
	if strings.HasSuffix(path, "]") {
		path = path[:max(0, strings.LastIndexByte(path, '['))]
	}
	at := strings.LastIndexByte(path, '.')
	return path[:max(0, at)], path[at+1:]
}

// placedKey joins a value and the key that it was found under, for Redactor.placed. A flag and "command" both count as "args", because
// the path in a report shows only the list.
func placedKey(name, content string) string {
	if name == "command" || strings.HasPrefix(name, "-") {
		name = "args"
	}
	return name + "=" + content
}
