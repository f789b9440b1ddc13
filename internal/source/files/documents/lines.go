package documents

import (
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
)

// origin is the chunk of a file that documents come from: one YAML or JSON document, or one item of a list that is too long to be
// read whole. It is parsed again only if a line is asked for, and then once for all its documents.
type origin struct {
	text string
	// line is the line of the file on which text starts.
	line  int
	once  sync.Once
	nodes *yaml.Node
}

func (o *origin) root() *yaml.Node {
	o.once.Do(func() {
		o.nodes = &yaml.Node{}
		if !HasTooManyValues(o.text) {
			_ = yaml.Unmarshal([]byte(o.text), o.nodes) // without nodes, the first line must do
		}
	})
	if len(o.nodes.Content) == 0 {
		return nil
	}
	return o.nodes.Content[0]
}

// Position is where a document is written.
type Position struct {
	origin *origin
	// at is the document's place within its chunk, such as .items[3]. It is empty if the document is the whole chunk.
	at fields.Path
}

// FirstLine returns the line on which the document's chunk starts. For an item of a list that was read whole, that is the list's line.
func (p Position) FirstLine() int { return p.origin.line }

// LineOf returns the line of a path, or of the nearest thing around it that the document has. The path names items by index.
func (p Position) LineOf(path fields.Path) int {
	node := p.origin.root()
	if node == nil {
		return p.origin.line
	}
	line := node.Line
	for _, element := range slices.Concat(p.at, path) {
		key, next := child(withoutAlias(node), element)
		if next == nil {
			break
		}
		node = next
		line = key.Line
	}
	return p.origin.line + line - 1
}

// child returns what an element names, and the node at which it starts: in a map, its key.
func child(node *yaml.Node, element fields.Element) (key, item *yaml.Node) {
	switch node.Kind {
	case yaml.SequenceNode:
		if element.Kind == fields.ByIndex && element.Index < len(node.Content) {
			item = node.Content[element.Index]
			return item, item
		}
	case yaml.MappingNode:
		// The last of a repeated key wins.
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			if node.Content[i].Value == element.Name {
				return node.Content[i], node.Content[i+1]
			}
		}
	}
	return nil, nil
}
