package documents

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

var yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// checkYAML does on the parser's nodes what sigs.k8s.io/yaml cannot. That library bounds the
// number of aliases but not the size of what they expand to, takes two objects without a --- for
// one, and refuses a key or a value without naming its line.
func checkYAML(text string) error {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return explainSyntax(err)
	}
	if len(document.Content) == 0 {
		return nil
	}
	root := document.Content[0]
	budget := aliasBudget{left: min(limits.MaxDocument, limits.AliasAllowance+limits.AliasRatio*len(text))}
	if err := budget.spend(root, 0); err != nil {
		return err
	}
	if err := checkOneObject(root); err != nil {
		return err
	}
	return checkJSONForm(root)
}

// aliasBudget is how many bytes a document may still expand to.
type aliasBudget struct{ left int }

// spend walks a node as if its aliases were written out. The limit on depth ends a ring of them.
func (b *aliasBudget) spend(node *yaml.Node, depth int) error {
	b.left -= 1 + len(node.Value)
	switch {
	case depth > limits.MaxDepth:
		return limits.ErrTooDeep
	case b.left < 0:
		return limits.ErrAliases
	case node.Kind == yaml.AliasNode:
		return b.spend(node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if err := b.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkOneObject finds a forgotten ---, after which the second object would replace the first.
func checkOneObject(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return nil
	}
	seen := map[string]bool{}
	for i := 0; i < len(root.Content); i += 2 {
		key := root.Content[i]
		namesType := key.Value == "kind" || key.Value == "apiVersion"
		if namesType && seen[key.Value] {
			return lineError{line: key.Line, cause: fmt.Errorf("%s comes twice: put --- between two objects", key.Value)}
		}
		seen[key.Value] = true
	}
	return nil
}

// checkJSONForm finds the first key or value that JSON cannot hold.
func checkJSONForm(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && !hasJSONForm(node) {
		return invalidYAML(node.Line, "JSON has no form for this value; put it in quotes")
	}
	if node.Kind == yaml.MappingNode {
		if err := checkKeysDiffer(node); err != nil {
			return err
		}
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey {
			if err := checkKey(child, node.Content[i+1]); err != nil {
				return err
			}
		}
		if err := checkJSONForm(child); err != nil {
			return err
		}
	}
	return nil
}

func hasJSONForm(scalar *yaml.Node) bool {
	if scalar.Tag == "!!str" {
		return true
	}
	var decoded any
	if err := scalar.Decode(&decoded); err != nil {
		return false
	}
	number, _ := decoded.(float64)
	return !math.IsInf(number, 0) && !math.IsNaN(number)
}

func checkKey(key, item *yaml.Node) error {
	key = withoutAlias(key)
	switch {
	case key.Kind != yaml.ScalarNode:
		return invalidYAML(key.Line, "a key is a map or a list")
	case key.Tag == "!!null":
		return invalidYAML(key.Line, "a key is null; put it in quotes")
	case key.Tag == "!!merge":
		return checkMerge(item)
	}
	return nil
}

// checkKeysDiffer finds two keys that differ in YAML and not in JSON, such as 9000 and "9000". kubectl keeps either, by chance.
func checkKeysDiffer(mapping *yaml.Node) error {
	first := map[string]*yaml.Node{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := withoutAlias(mapping.Content[i])
		name, isText := keyInJSON(key)
		earlier := first[name]
		if earlier == nil {
			first[name] = key
			continue
		}
		if _, earlierIsText := keyInJSON(earlier); earlierIsText != isText {
			return invalidYAML(key.Line, fmt.Sprintf("the key %q comes twice in one map, with and without quotes; remove one", name))
		}
	}
	return nil
}

// keyInJSON returns a key as it will be in JSON. It asks kubectl's library, which follows YAML 1.1, where on and 0x10 are not strings.
func keyInJSON(key *yaml.Node) (name string, isText bool) {
	// Only a plain key, without quotes or a tag, that looks like a number or a boolean can be anything but a string.
	if key.Style != 0 || !untypedKey.MatchString(key.Value+":") {
		return key.Value, true
	}
	converted, err := kubeyaml.YAMLToJSON([]byte(key.Value))
	if err != nil || value.IsString(string(converted)) {
		return key.Value, true
	}
	return string(converted), false
}

// checkMerge takes the value of a merge key, which is a map or a list of maps.
func checkMerge(item *yaml.Node) error {
	merged := []*yaml.Node{item}
	if item.Kind == yaml.SequenceNode {
		merged = item.Content
	}
	for _, node := range merged {
		if withoutAlias(node).Kind != yaml.MappingNode {
			return invalidYAML(node.Line, "<< must name a map")
		}
	}
	return nil
}

func withoutAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// explainSyntax takes the line out of a parser's message.
func explainSyntax(err error) error {
	message := err.Error()
	line := 1
	if match := yamlErrorLine.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		return limits.ErrTooDeep
	case strings.Contains(message, "anchor '"):
		// The parser quotes the name, which may be a password that starts with an asterisk.
		message = "a value starts with * but names no anchor; put it in quotes"
	}
	return invalidYAML(line, message)
}

// explainConversion is for what sigs.k8s.io/yaml refuses after checkYAML has passed it. Only its
// syntax errors are passed on, since the others quote values, which may be those of a Secret.
func explainConversion(err error) error {
	message := err.Error()
	switch {
	case strings.HasPrefix(message, "yaml: line "):
		return explainSyntax(err)
	case message == "yaml: document contains excessive aliasing":
		return limits.ErrAliasedValues
	}
	return invalidYAML(1, "kubectl cannot convert this document to JSON")
}

func invalidYAML(line int, why string) error {
	return lineError{line: line, cause: errors.New("invalid YAML: " + why)}
}
