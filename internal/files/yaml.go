package files

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// largeYAML lets one large document be parsed at a time, however many cores there are.
	largeYAML sync.Mutex
)

// yamlToJSON reads one document as kubectl does, within the limits. It works on the parser's
// nodes, since a decoder bounds the number of aliases but not the size of what they expand to.
func yamlToJSON(text string) (string, error) {
	if len(text) > streamAbove {
		largeYAML.Lock()
		defer largeYAML.Unlock()
		if hasTooManyValues(text) {
			return "", errTooMany
		}
	}
	// The splitter goes by line feeds, so all documents would arrive as one, and the first would hide the rest.
	if strings.Contains(text, "\r---") {
		return "", errors.New("lines end in a bare carriage return; convert them with: tr '\\r' '\\n'")
	}
	var root yaml.Node
	err := yaml.Unmarshal([]byte(text), &root)
	if err != nil {
		err = explainYAML(err)
	} else if len(root.Content) == 0 {
		return "null", nil
	}
	writer := jsonWriter{budget: min(maxDocument, aliasAllowance+aliasRatio*len(text)), out: make([]byte, 0, len(text))}
	if err == nil {
		err = writer.node(root.Content[0], 0)
	}
	if at := strings.Index(text, "{{"); err != nil && !isLimit(err) && at >= 0 && templateAction.MatchString(text) {
		return "", lineError{1 + strings.Count(text[:at], "\n"), errTemplate}
	}
	return string(writer.out), err
}

// hasTooManyValues counts what could start a value, without parsing.
func hasTooManyValues(text string) bool {
	values := 0
	for _, mark := range []string{"\n", ",", "- ", "? ", "[", "{"} {
		values += strings.Count(text, mark)
	}
	return values > maxYAMLValues
}

// templateAction is a template action outside quotes: at the start of a line or of a value.
var templateAction = regexp.MustCompile(`(?m)(?:^|:|-)\s*[\w./:-]*\{\{-?\s*[.$a-z]`)

func explainYAML(err error) error {
	message, line := err.Error(), 1
	if match := yamlErrorLine.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		return errTooDeep
	case strings.Contains(message, "anchor '"):
		// The parser quotes the name, which may be a password that starts with an asterisk.
		message = "a value starts with * but names no anchor; put it in quotes"
	}
	return lineError{line, errors.New("invalid YAML: " + message)}
}

type jsonWriter struct {
	out []byte
	// budget is spent by output and by work that leaves none, such as merges that are overridden.
	budget int
}

func (w *jsonWriter) spend(node *yaml.Node, depth int) error {
	w.budget -= 1 + len(node.Value)
	switch {
	case depth > maxDepth:
		return errTooDeep
	case w.budget < 0:
		return errAliases
	}
	return nil
}

func (w *jsonWriter) node(node *yaml.Node, depth int) error {
	if err := w.spend(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return w.node(node.Alias, depth+1)
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range node.Content {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			if err := w.node(item, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
		return nil
	case yaml.MappingNode:
		return w.mapping(node, depth)
	default:
		text, err := scalar(node)
		w.out = append(w.out, text...)
		return err
	}
}

type pairs struct {
	names  []string
	values map[string]*yaml.Node
}

func (w *jsonWriter) mapping(node *yaml.Node, depth int) error {
	all := pairs{values: make(map[string]*yaml.Node, len(node.Content)/2)}
	if err := w.gather(&all, node, depth); err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for i, name := range all.names {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.out = append(append(w.out, value.Quote(name)...), ':')
		if err := w.node(all.values[name], depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

// gather resolves merge keys and repeats. As with kubectl, whatever comes later wins, except
// within one list of merges.
func (w *jsonWriter) gather(all *pairs, node *yaml.Node, depth int) error {
	if err := w.spend(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return w.gather(all, node.Alias, depth+1)
	case yaml.SequenceNode:
		for i := len(node.Content) - 1; i >= 0; i-- {
			if err := w.gather(all, node.Content[i], depth+1); err != nil {
				return err
			}
		}
		return nil
	case yaml.MappingNode:
	default:
		return lineError{node.Line, errors.New("invalid YAML: << must name a map")}
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, item := node.Content[i], node.Content[i+1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Tag == "!!merge" {
			if err := w.gather(all, item, depth+1); err != nil {
				return err
			}
			continue
		}
		text, err := scalar(key)
		if err = errors.Join(err, w.spend(key, depth)); err != nil {
			return err
		}
		name := value.Text(text)
		if all.values[name] == nil {
			all.names = append(all.names, name)
		} else if depth == 0 && (name == "kind" || name == "apiVersion") {
			return lineError{key.Line, fmt.Errorf("%s comes twice: put --- between two objects", name)}
		}
		all.values[name] = item
	}
	return nil
}

func scalar(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", lineError{node.Line, errors.New("invalid YAML: a key is a map or a list")}
	}
	if node.Style == 0 {
		// kubectl reads YAML 1.1, in which these words are booleans.
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return "true", nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return "false", nil
		}
	}
	switch node.Tag {
	case "!!int", "!!float", "!!bool", "!!null", "!!binary":
	default:
		return value.Quote(node.Value), nil
	}
	if number, err := strconv.ParseInt(node.Value, 10, 64); err == nil && node.Tag == "!!int" && strconv.FormatInt(number, 10) == node.Value {
		return node.Value, nil
	}
	var decoded any
	err := node.Decode(&decoded)
	if number, isFloat := decoded.(float64); err != nil || isFloat && (math.IsInf(number, 0) || math.IsNaN(number)) {
		return "", lineError{node.Line, errors.New("invalid YAML: JSON has no form for this value; put it in quotes")}
	}
	return value.Encode(decoded), nil
}
