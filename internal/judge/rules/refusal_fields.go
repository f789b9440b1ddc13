package rules

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// bracketedKey matches a map key in a path as the server writes it. It does not match an index or the key of a list item.
var bracketedKey = regexp.MustCompile(`\[([^\]="]*[^\]\d="][^\]="]*)\]`)

// namedFields returns the fields that the server names in a refusal. The server writes a map key as labels[app], which becomes
// labels.app. A key may have dots itself, so Rejoin repairs the path by the keys that the request really has.
func namedFields(refusal *object.Refusal) (paths []fields.Path) {
	for _, field := range refusal.Fields {
		path, err := fields.Parse(bracketedKey.ReplaceAllString(field, ".$1"))
		if err == nil {
			paths = append(paths, path.Rejoin(refusal.Request))
		}
	}
	return paths
}

// refusedChanges returns what an invalid request would change within the fields that the server names,
// which can be as little as "spec".
func refusedChanges(stored *object.Object, refusal *object.Refusal) []fields.Change {
	if stored == nil || refusal.Code != http.StatusUnprocessableEntity || refusal.Verb == "create" {
		return nil
	}
	layout := fields.OwnedLayout(stored)
	named := lists.Map(namedFields(refusal), func(path fields.Path) fields.Path { return path.Keyed(layout, stored.JSON) })
	return lists.Filter(requestedChanges(stored, refusal), func(change fields.Change) bool {
		return slices.ContainsFunc(named, change.Path.Overlaps) && !isExempt(change.Path, refusal.Message)
	})
}

// requestedChanges returns how a refused request differs from the stored object. Its body is a JSON patch, a merge patch or a whole
// object.
func requestedChanges(stored *object.Object, refusal *object.Refusal) []fields.Change {
	if refusal.Request == "" {
		return nil
	}
	comparer := fields.Comparer{Layout: fields.OwnedLayout(stored), Positions: true, Leaves: true}
	if value.IsList(refusal.Request) {
		patched := withJSONPatch(stored.JSON, refusal.Request)
		if patched == "" {
			return nil
		}
		return comparer.Values(nil, stored.JSON, patched)
	}
	changes := comparer.Values(nil, stored.JSON, refusal.Request)
	if refusal.Verb != "patch" {
		return changes
	}
	// What a patch leaves out stays, and its members that start with $ are directives.
	return lists.Filter(changes, func(change fields.Change) bool {
		return change.To != "" && !strings.HasPrefix(change.Path.Last().Name, "$")
	})
}

// isExempt reports whether a refusal allows a change to a path. The message "updates to fields other than ... are forbidden" lists such
// fields: as 'template' for a StatefulSet, and as `spec.containers[*].image` for a pod.
func isExempt(path fields.Path, message string) bool {
	_, exempt, found := strings.Cut(message, "other than ")
	if !found || len(path) < 2 {
		return false
	}
	section := path[1].Name
	forms := []string{"'" + section + "'", "`spec." + section + "`", "`spec." + section + "[*]." + path.Last().Name + "`"}
	return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(exempt, form) })
}

// refusedPaths prefers the fields that the request changes to those that the server names.
func refusedPaths(refusal *object.Refusal, changes []fields.Change) []fields.Path {
	if len(changes) == 0 {
		return namedFields(refusal)
	}
	return lists.Map(changes, func(change fields.Change) fields.Path { return change.Path })
}

// commonParent returns the longest path that all the paths lie within, or nil.
func commonParent(paths []fields.Path) fields.Path {
	if len(paths) == 0 {
		return nil
	}
	for parent := paths[0]; len(parent) > 0; parent = parent.Parent() {
		if lists.All(paths, func(path fields.Path) bool { return path.Within(parent) }) {
			return parent
		}
	}
	return nil
}
