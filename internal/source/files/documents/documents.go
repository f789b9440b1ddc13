// Package documents finds files, unpacks them, and cuts their text into JSON documents.
// It reads JSON, YAML and CSV, also mixed with what a terminal or Helm adds. Its caller says what a document means.
package documents

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// Document is one value in a file. A list is not a Document, but each of its items is.
type Document struct {
	JSON string
	// Members must not be kept. The slice is used again for the next document.
	Members []value.Member
	Position
	InList bool
	// Envelope is what the list around the document says of it, or nil.
	Envelope Envelope
}

// Decoder turns documents into the items of one kind of input. It runs on all cores.
type Decoder[T any] struct {
	// Strict is for manifests: it opens no archive, reads no export of a log store, and takes stray text for an error.
	Strict bool
	// Envelope is the starting value, to which each list adds what it says of its items. If it is nil, documents get no Envelope.
	Envelope Envelope
	// Document appends the items of one document.
	Document func([]T, Document) []T
	// Log appends the items of the lines for which IsLog holds, and of those that follow them. Both may be nil.
	IsLog func(line []byte) bool
	Log   func([]T, LogLines) []T
	// Problem gets each text that is not a document, or the beginning of that text.
	Problem func(text string, line int, err error) T
}

// decode appends the items of the chunks. A chunk is text that is not yet parsed: a document, an item of a long list, or lines of a log.
func (d Decoder[T]) decode(items []T, chunks []chunk) []T {
	var lines lineReader
	for _, c := range chunks {
		switch {
		case c.log != nil:
			c.log.Text = c.text
			items = d.Log(items, *c.log)
		case c.isLine:
			// The splitter has only guessed that this line is one JSON object, so it is checked here.
			if members, valid := lines.read(c.text); !valid {
				items = d.decode(items, d.splitAgain(c))
			} else if isIndented(c.text) {
				items = d.decodeJSON(items, c, compacted(c.text))
			} else {
				items = d.decodeMembers(items, c, Document{JSON: c.text, Members: members})
			}
		default:
			text, err := c.toJSON()
			if err == nil {
				items = d.decodeJSON(items, c, text)
				continue
			}
			items = append(items, d.Problem(c.text, c.lineOf(err), err))
			if limits.Exceeded(err) {
				return items
			}
		}
	}
	return items
}

func (d Decoder[T]) decodeJSON(items []T, c chunk, text string) []T {
	return d.decodeMembers(items, c, Document{JSON: text, Members: value.Members(text)})
}

// decodeMembers appends the items of a chunk whose JSON and members are in whole.
func (d Decoder[T]) decodeMembers(items []T, c chunk, whole Document) []T {
	whole.InList = c.inList
	whole.origin = &origin{text: c.text, line: c.line}
	if !d.Strict && holdsRecords(whole.Members) {
		if err := whyUnfinished(whole.Members); err != nil {
			items = append(items, d.Problem(c.text, c.line, err))
		}
	}
	d.expand(whole, c.list, func(doc Document) { items = d.Document(items, doc) })
	return items
}

func (c chunk) toJSON() (string, error) {
	switch {
	case c.err != nil:
		return "", c.err
	case c.yaml:
		return YAMLToJSON(c.text)
	}
	return CompactJSON(c.text)
}

// lineOf returns the line of the file at which an error in the chunk lies.
func (c chunk) lineOf(err error) int {
	if within, ok := backport.AsType[lineError](err); ok {
		return c.line + within.line - 1
	}
	return c.line
}

// expand visits what lies inside arrays and lists, giving the items of a typed list their type.
func (d Decoder[T]) expand(doc Document, list listType, visit func(Document)) {
	doc.Envelope = list.envelope
	items, isList := doc.itemsMember()
	switch {
	case isList:
		ownType := listType{apiVersion: doc.Text("apiVersion"), kind: doc.Text("kind")}
		ownType.envelope = list.envelopeWith(doc.Members, d.Envelope)
		d.expandItems(items.JSON, doc.origin, doc.at.Child(items.Name), ownType, visit)
	case len(doc.Members) > 0:
		visit(doc.typedBy(list))
	case value.IsList(doc.JSON) && NamedCells(value.Items(doc.JSON)) != nil, value.IsString(doc.JSON) && MentionsAudit(doc.JSON):
		// Either is one record of a log store.
		visit(doc)
	case value.IsList(doc.JSON):
		d.expandItems(doc.JSON, doc.origin, doc.at, list, visit)
	case doc.JSON != "null" && !doc.InList:
		// A scalar or {} is not an object. That is worth reporting only for a whole document, and not for an item of a list.
		visit(doc)
	}
}

func (d Decoder[T]) expandItems(items string, from *origin, at fields.Path, list listType, visit func(Document)) {
	for i, item := range value.Items(items) {
		doc := Document{JSON: item, Members: value.Members(item), Position: Position{from, at.With(fields.Index(i))}, InList: true}
		d.expand(doc, list, visit)
	}
}

// itemsMember returns the member that holds the items, if the document is a list.
func (doc Document) itemsMember() (items value.Member, isList bool) {
	at := slices.IndexFunc(doc.Members, holdsItems)
	if at < 0 {
		return value.Member{}, false
	}
	kind := doc.Text("kind")
	mayBeList := kind == "" || strings.HasSuffix(kind, "List")
	// An object of a kind such as AllowList may have items too, but it has a name.
	hasName := value.Field(value.Find(doc.Members, "metadata"), "name") != ""
	return doc.Members[at], mayBeList && !hasName
}

func holdsItems(member value.Member) bool {
	isArray := value.IsList(member.JSON) || member.JSON == "null"
	return isArray && slices.Contains(listMembers, member.Name)
}

// typedBy gives an item that has no kind the type of its list.
func (doc Document) typedBy(list listType) Document {
	itemKind := strings.TrimSuffix(list.kind, "List")
	if itemKind != "" && doc.Text("kind") == "" {
		doc.JSON = object.Typed(doc.JSON, list.apiVersion, itemKind)
		doc.Members = value.Members(doc.JSON)
	}
	return doc
}

// Has reports whether the document has a member of this name.
func (doc Document) Has(name string) bool { return value.Find(doc.Members, name) != "" }

// Text returns a member that is a string, or "".
func (doc Document) Text(name string) string { return value.Text(value.Find(doc.Members, name)) }
