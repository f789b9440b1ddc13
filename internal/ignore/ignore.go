// Package ignore applies an --ignore-file to a report.
package ignore

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const maxFileSize = 1 << 20

var keys = []string{"rule", "kind", "namespace", "name", "path", "manager", "reason"}

// List is the entries of an ignore file.
type List []entry

// entry has a pattern for each key that was given.
type entry map[string]*regexp.Regexp

// Load reads an ignore file. rules has the rule ids that exist.
func Load(path string, rules []string) (List, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--ignore-file: %w", err)
	}
	defer file.Close() //nolint:errcheck // read only
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("--ignore-file: %w", err)
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s: over the limit: an ignore file may have 1 MiB", path)
	}
	var list List
	for decoder := yaml.NewDecoder(strings.NewReader(string(content))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err == io.EOF { //nolint:errorlint // never wrapped
			return list, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.SequenceNode && root.Tag != "!!null" {
			return nil, fmt.Errorf("%s:%d: an ignore file is a list, such as: - {rule: drift, name: web}", path, root.Line)
		}
		for _, node := range root.Content {
			parsed, err := parseEntry(node, rules)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, node.Line, err)
			}
			list = append(list, parsed)
		}
	}
}

func parseEntry(node *yaml.Node, rules []string) (entry, error) {
	var written map[string]string
	if node.Decode(&written) != nil {
		return nil, fmt.Errorf("an entry maps each of its keys once to a text; the keys are %s", strings.Join(keys, ", "))
	}
	parsed := entry{}
	for key, text := range written {
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(keys, ", "))
		}
		if key == "path" && !strings.HasPrefix(text, ".") && !strings.HasPrefix(text, "*") {
			text = "." + text
		}
		if key != "reason" {
			parsed[key] = pattern(key, text)
		}
	}
	if rule := parsed["rule"]; rule != nil && !slices.ContainsFunc(rules, rule.MatchString) {
		return nil, fmt.Errorf("unknown rule %q; kubectl driftcheck explain lists them", written["rule"])
	}
	if len(parsed) == 0 {
		return nil, fmt.Errorf("the entry would ignore everything; give one of %s", strings.Join(keys[:len(keys)-1], ", "))
	}
	return parsed, nil
}

func pattern(key, text string) *regexp.Regexp {
	flags := "(?s)"
	if key == "kind" {
		flags = "(?si)"
	}
	return regexp.MustCompile(flags + "^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "")), `\*`, ".*") + "$")
}

func (e entry) matches(finding report.Finding) bool {
	candidates := map[string][]string{
		"rule": {finding.Rule}, "kind": {finding.Object.Kind}, "namespace": {finding.Object.Namespace},
		"name": {finding.Object.Name}, "manager": finding.Managers, "path": withAncestors(finding.Path),
	}
	for key, pattern := range e {
		if !slices.ContainsFunc(candidates[key], pattern.MatchString) {
			return false
		}
	}
	return true
}

func withAncestors(text string) []string {
	all := []string{text, "."}
	path, _ := fields.Parse(text) // an empty path has no ancestors
	for i := 1; i < len(path); i++ {
		all = append(all, path[:i].String())
	}
	return all
}

// Apply removes the matching findings and their side effects, and counts them. A fight is never
// a mere side effect: it stays unless an entry matches it.
func (l List) Apply(r *report.Report) {
	ignored := map[string]bool{}
	for _, finding := range r.Findings {
		ignored[finding.ID] = slices.ContainsFunc(l, func(e entry) bool { return e.matches(finding) })
	}
	var kept []report.Finding
	for _, finding := range r.Findings {
		if ignored[finding.ID] || ignored[finding.CausedBy] && finding.Severity != report.Error {
			r.Summary.Ignored++
			continue
		}
		if ignored[finding.CausedBy] {
			finding.CausedBy = ""
		}
		kept = append(kept, finding)
	}
	r.SetFindings(kept)
}
