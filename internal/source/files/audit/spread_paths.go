package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// Some log stores spread the body of an audit event over columns, one for each field, with names such as metadata.labels.app.
// This file turns the name of such a column back into a path.

var (
	// textMaps have only strings, under keys that may have dots in them.
	textMaps = []string{
		"labels", "annotations", "matchLabels", "nodeSelector", "limits", "requests", "capacity", "allocatable", "hard", "used",
	}
	// contentMaps are such maps at the top of a ConfigMap or a Secret.
	contentMaps = []string{"data", "stringData", "binaryData"}
	// textFields are always strings.
	textFields = []string{"name", "namespace", "generateName", "resourceVersion", "uid"}
	// commonLists are well-known lists. A column that leads into one without an index shows that the log store has merged the list's
	// items. Every stored object has managedFields, so such a log store is always noticed.
	commonLists = []string{"managedFields", "ownerReferences", "conditions", "containers", "ports", "rules", "subjects"}
	// listIndex matches the ways in which a column marks an item of a list: 0, ports{}, ports[] and ports[0].
	listIndex = regexp.MustCompile(`^\d+$|\{\}$|\[\d*\]$`)
)

// splitColumn returns the path of a column, or nil if the name does not show it for sure. That is so if it leads into a list, or
// through a key such as example.com/name outside the known maps of strings: the dots of that key look like further levels.
// isText means that the value is always a string, even if it looks like a number.
func splitColumn(dotted string) (path []string, isText bool) {
	parts := strings.Split(dotted, ".")
	if len(parts) > limits.MaxDepth {
		return nil, false
	}
	for i, part := range parts {
		rest := parts[i+1:]
		switch {
		case listIndex.MatchString(part), strings.Contains(part, "/"):
			return nil, false
		case len(rest) == 0:
		case holdsText(parts[:i+1], rest[0]):
			// A map of strings has no further levels, so all the rest is one key.
			return slices.Concat(parts[:i+1], []string{strings.Join(rest, ".")}), true
		case slices.Contains(commonLists, part):
			return nil, false
		}
	}
	return parts, slices.Contains(textFields, lists.Last(parts))
}

// holdsText reports whether the path is a map of strings. next is the part of the column's name that follows the path.
func holdsText(path []string, next string) bool {
	name := lists.Last(path)
	if name == "selector" {
		// That of a Service is a plain map.
		return next != "matchLabels" && next != "matchExpressions"
	}
	isContent := len(path) == 1 && slices.Contains(contentMaps, name)
	return isContent || slices.Contains(textMaps, name)
}
