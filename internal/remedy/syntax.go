package remedy

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// A bare YAML word must not read as a number or a boolean.
	bareYAML   = regexp.MustCompile(`^[A-Za-z/][\w./~-]*$`)
	yamlWords  = regexp.MustCompile(`(?i)^(?:y|n|yes|no|on|off|true|false|null)$`)
	wordBreaks = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

func quote(s string) string { return plain.JSON(value.Quote(s)) }

func yamlScalar(s string) string {
	switch {
	case bareYAML.MatchString(s) && !yamlWords.MatchString(s):
		return s
	case plain.Text(s) == s && strings.ContainsAny(s, `"\`):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return quote(s)
}

// jqPath selects list items by key, so it stays right when they move.
func jqPath(path fields.Path) string {
	var out strings.Builder
	member := func(name string) string {
		if identifier.MatchString(name) {
			return "." + name
		}
		return "." + quote(name)
	}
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
			out.WriteString(member(element.Name))
		case fields.ByIndex:
			out.WriteString(element.String())
		case fields.ByValue:
			fmt.Fprintf(&out, "[]? | select(. == %s)", plain.JSON(element.Value))
		case fields.ByKey:
			var tests []string
			for _, key := range element.Keys {
				if key.Name == "protocol" && key.JSON == `"TCP"` {
					// The expression also runs on the manifest, which may leave the default out.
					tests = append(tests, `(.protocol // "TCP") == "TCP"`)
				} else {
					tests = append(tests, member(key.Name)+" == "+plain.JSON(key.JSON))
				}
			}
			fmt.Fprintf(&out, "[]? | select(%s)", strings.Join(tests, " and "))
		}
	}
	return out.String()
}

// dottedPath is the form of Pulumi and of Terraform's computed_fields: a.b[0]["c.d"].
func dottedPath(path fields.Path) string {
	var out strings.Builder
	for _, element := range path {
		if element.Kind != fields.ByName || identifier.MatchString(element.Name) {
			out.WriteString(element.String())
		} else {
			out.WriteString("[" + quote(element.Name) + "]")
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

func hclString(s string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(quote(s))
}

// terraformBlocks are the lists whose blocks the provider names in the singular.
var terraformBlocks = map[string]string{
	"containers": "container", "initContainers": "init_container", "ports": "port", "volumes": "volume",
	"volumeMounts": "volume_mount", "tolerations": "toleration", "rules": "rule", "subjects": "subject", "webhooks": "webhook",
}

// terraformPath is the form of typed resources: snake case, and [0] after each nested block.
func terraformPath(path fields.Path) string {
	var out strings.Builder
	isMap := func(p fields.Path) bool {
		name := p.Last().Name
		return p.HoldsKeys() || name == "limits" || name == "requests" || name == "hard" || name == "selector" && len(path) == len(p)+1 && path.Last().Name != "matchLabels"
	}
	for i, element := range path {
		switch {
		case element.Kind != fields.ByName:
			out.WriteString(element.String())
		case i > 0 && isMap(path[:i]):
			out.WriteString("[" + hclString(element.Name) + "]")
		default:
			name, renamed := terraformBlocks[element.Name]
			if !renamed {
				name = regexp.MustCompile(`\W`).ReplaceAllString(strings.ToLower(wordBreaks.ReplaceAllString(element.Name, "${1}_$2")), "_")
			}
			out.WriteString("." + name)
			if i+1 < len(path) && path[i+1].Kind == fields.ByName && !isMap(path[:i+1]) {
				out.WriteString("[0]")
			}
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// mapping writes YAML pairs in flow style, leaving out those whose value is "".
func mapping(pairs ...string) string { return "{" + strings.Join(yamlPairs(pairs...), ", ") + "}" }

func yamlPairs(pairs ...string) (lines []string) {
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			lines = append(lines, pairs[i]+": "+yamlScalar(pairs[i+1]))
		}
	}
	return lines
}
