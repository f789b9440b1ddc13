// Package ignore reads an --ignore-file, and tells which findings it matches.
package ignore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	maxFileSize   = 1 << 20
	shortIDLength = 8
)

var idForm = regexp.MustCompile(`^([0-9a-f]{8}){1,2}$`)

var keys = []string{"id", "rule", "kind", "namespace", "name", "path", "manager", "reason"}

// indexedKeys are the keys by which entries are looked up, the most selective first.
var indexedKeys = []string{"id", "name", "namespace", "manager", "path"}

// List holds the entries of an ignore file, indexed so that a finding is not compared with all of them. An entry is stored under the
// first of indexedKeys for which it has a value without a wildcard. If it has none, it is stored under the zero value.
type List map[indexKey][]entry

// indexKey is a key of an entry with its literal value, such as name and web.
type indexKey struct{ key, text string }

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
	list := List{}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return list, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.SequenceNode && root.Tag != "!!null" {
			return nil, fmt.Errorf("%s:%d: an ignore file is a list, such as: - {rule: drift, name: web}", path, root.Line)
		}
		for _, node := range root.Content {
			parsed, key, err := parseEntry(node, rules)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, node.Line, err)
			}
			list[key] = append(list[key], parsed)
		}
	}
}

func parseEntry(node *yaml.Node, rules []string) (entry, indexKey, error) {
	var written map[string]string
	if node.Decode(&written) != nil {
		return nil, indexKey{}, fmt.Errorf("an entry maps each of its keys once to a text; the keys are %s", strings.Join(keys, ", "))
	}
	parsed := entry{}
	for key, text := range written {
		if !slices.Contains(keys, key) {
			return nil, indexKey{}, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(keys, ", "))
		}
		if key == "path" && !strings.HasPrefix(text, ".") && !strings.HasPrefix(text, "*") {
			text = "." + text
			written[key] = text
		}
		if key != "reason" {
			parsed[key] = pattern(key, text)
		}
	}
	if rule := parsed["rule"]; rule != nil && !slices.ContainsFunc(rules, rule.MatchString) {
		return nil, indexKey{}, fmt.Errorf("unknown rule %q; kubectl driftcheck explain lists them", written["rule"])
	}
	if id, given := written["id"]; given && !idForm.MatchString(id) {
		return nil, indexKey{}, fmt.Errorf("%q is no id of a finding; -o json shows the ids, which have 8 or 16 hex digits", id)
	}
	if len(parsed) == 0 {
		return nil, indexKey{}, fmt.Errorf("the entry would ignore everything; give one of %s", strings.Join(keys[:len(keys)-1], ", "))
	}
	return parsed, indexKeyOf(written), nil
}

func indexKeyOf(written map[string]string) indexKey {
	for _, key := range indexedKeys {
		if text, given := written[key]; given && !strings.Contains(text, "*") {
			return indexKey{key, strings.ToValidUTF8(text, "")}
		}
	}
	return indexKey{}
}

// pattern compiles the value of a key, in which * matches any text. Only a kind is matched without regard to case.
func pattern(key, text string) *regexp.Regexp {
	flags := "(?s)"
	if key == "kind" {
		flags = "(?si)"
	}
	return regexp.MustCompile(flags + "^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "")), `\*`, ".*") + "$")
}

// Matches reports whether any entry covers a finding on this field. A path covers all that lies under it.
func (l List) Matches(finding report.Finding, field fields.Path) bool {
	if len(l) == 0 {
		return false
	}
	// An entry may name the field itself, the root, or any parent in between.
	paths := []string{finding.Path, "."}
	for i := 1; i < len(field); i++ {
		paths = append(paths, field[:i].String())
	}
	// An id is long only while another finding in the report has the same short one.
	longID := report.LongFindingID(finding.Rule, finding.Object, finding.Identity())
	candidates := map[string][]string{
		"id":        {longID[:shortIDLength], longID},
		"rule":      {finding.Rule},
		"kind":      {finding.Object.Kind},
		"namespace": {finding.Object.Namespace},
		"name":      {finding.Object.Name},
		"manager":   finding.Managers,
		"path":      paths,
	}
	places := []indexKey{{}}
	for _, key := range indexedKeys {
		for _, text := range candidates[key] {
			places = append(places, indexKey{key, text})
		}
	}
	return slices.ContainsFunc(places, func(place indexKey) bool {
		return slices.ContainsFunc(l[place], func(e entry) bool { return e.matches(candidates) })
	})
}

func (e entry) matches(candidates map[string][]string) bool {
	for key, pattern := range e {
		if !slices.ContainsFunc(candidates[key], pattern.MatchString) {
			return false
		}
	}
	return true
}
