// Package builtin knows the types that Kubernetes itself serves, as of its newest release.
//
// It does not take them from k8s.io/api. This module requires an old release of that, so that an operator who imports
// pkg/drifttest can keep its own. The facts are in three files instead. "make builtin" writes them from the newest k8s.io/api.
package builtin

import (
	_ "embed" // for the three files
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// kindsFile has a line for each kind: its apiVersion, its name, its struct in structsFile, and its model in Models or "-".
	//go:embed kinds.txt
	kindsFile string
	// structsFile has a paragraph for each Go struct: its name, and then the type and the tags of each field.
	//go:embed structs.txt
	structsFile string
	// Models is the schema by which the server merges, in the YAML of structured-merge-diff.
	//go:embed models.yaml
	Models string
)

type kind struct{ goStruct, model string }

var kinds = sync.OnceValue(func() map[schema.GroupVersionKind]kind {
	all := map[schema.GroupVersionKind]kind{}
	for line := range strings.Lines(kindsFile) {
		if words := strings.Fields(line); words[0] != "#" {
			all[schema.FromAPIVersionAndKind(words[0], words[1])] = kind{goStruct: words[2], model: strings.TrimPrefix(words[3], "-")}
		}
	}
	return all
})

var groups = sync.OnceValue(func() map[string]bool {
	all := map[string]bool{}
	for gvk := range kinds() {
		all[gvk.Group] = true
	}
	return all
})

// Kinds lists all kinds, in no order. As in client-go's scheme, those of CRDs and APIServices are not among them.
func Kinds() []schema.GroupVersionKind { return slices.Collect(maps.Keys(kinds())) }

// HasGroup reports whether any of Kinds is in an API group.
func HasGroup(group string) bool { return groups()[group] }

// HasKind reports whether a kind is among Kinds.
func HasKind(gvk schema.GroupVersionKind) bool { return kinds()[gvk] != kind{} }

// Model returns the name of a kind's type in Models, or "".
func Model(gvk schema.GroupVersionKind) string { return kinds()[gvk].model }
