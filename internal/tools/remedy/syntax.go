package remedy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// A bare YAML word must not read as a number or a boolean.
	bareYAML  = regexp.MustCompile(`^[A-Za-z/][\w./~-]*$`)
	yamlWords = regexp.MustCompile(`(?i)^(?:y|n|yes|no|on|off|true|false|null)$`)
)

// Lines joins the lines of a snippet.
func Lines(all ...string) string { return strings.Join(all, "\n") }

// Quote returns a JSON string, which YAML and jq read too.
func Quote(s string) string { return plain.JSON(value.Quote(s)) }

// YAMLScalar quotes a string only where YAML needs it.
func YAMLScalar(s string) string {
	switch {
	case bareYAML.MatchString(s) && !yamlWords.MatchString(s):
		return s
	// Single quotes need no escapes for these two characters, but they cannot hold a control character.
	case plain.Text(s) == s && strings.ContainsAny(s, `"\`):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return Quote(s)
}

// YAMLPairs takes names and values in turn, and leaves out those whose value is "".
func YAMLPairs(pairs ...string) (lines []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			lines = append(lines, pair[0]+": "+YAMLScalar(pair[1]))
		}
	}
	return lines
}

// YAMLMapping writes YAMLPairs in flow style.
func YAMLMapping(pairs ...string) string { return "{" + strings.Join(YAMLPairs(pairs...), ", ") + "}" }

// JQPath selects list items by key, so it stays right when they move.
func JQPath(path fields.Path) string {
	var out strings.Builder
	afterSelect := false
	for _, element := range path {
		if afterSelect {
			out.WriteString(" | ")
			if element.Kind != fields.ByName {
				out.WriteString(".")
			}
		}
		afterSelect = element.Kind == fields.ByKey || element.Kind == fields.ByValue
		switch element.Kind {
		case fields.ByName:
			out.WriteString(jqMember(element.Name))
		case fields.ByIndex:
			out.WriteString(element.String())
		case fields.ByValue:
			fmt.Fprintf(&out, "[]? | select(. == %s)", plain.JSON(element.Value))
		case fields.ByKey:
			fmt.Fprintf(&out, "[]? | select(%s)", strings.Join(lists.Map(element.Keys, jqTest), " and "))
		}
	}
	return out.String()
}

func jqMember(name string) string {
	if identifier.MatchString(name) {
		return "." + name
	}
	return "." + Quote(name)
}

func jqTest(key value.Member) string {
	if key.Name == "protocol" && key.JSON == `"TCP"` {
		// The expression also runs on the manifest, which may leave the default out.
		return `(.protocol // "TCP") == "TCP"`
	}
	return jqMember(key.Name) + " == " + plain.JSON(key.JSON)
}

// IsIdentifier reports whether an element can follow a dot.
func IsIdentifier(element fields.Element) bool {
	return element.Kind == fields.ByName && identifier.MatchString(element.Name)
}

// DottedPath writes a path as programming languages do: a.b[0]["c.d"].
func DottedPath(path fields.Path) string {
	var out strings.Builder
	for _, element := range path {
		if element.Kind != fields.ByName || identifier.MatchString(element.Name) {
			out.WriteString(element.String())
		} else {
			out.WriteString("[" + Quote(element.Name) + "]")
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}
