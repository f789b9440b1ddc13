package excuse

import (
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// walkSection visits the scalars and lists in a section of an object, each with its path. The object may be nil.
func walkSection(o *object.Object, section string, visit func(path fields.Path, text string)) {
	if o == nil {
		return
	}
	var walk func(path fields.Path, text string)
	walk = func(path fields.Path, text string) {
		for _, member := range value.Members(text) {
			walk(path.Child(member.Name), member.JSON)
		}
		for _, item := range value.Items(text) {
			if value.IsMap(item) {
				walk(path, item)
			}
		}
		if text != "" && !value.IsMap(text) {
			visit(path, text)
		}
	}
	walk(nil, o.Get(section).Raw)
}

var amountWords = []string{"replicas", "replica", "instances", "count", "size", "shards", "nodes", "members", "workers", "parallelism"}

// AsksForAmount returns the most objects that an object's spec may be asking for: its largest count, or the length of its longest
// list.
func AsksForAmount(o *object.Object) (most int) {
	walkSection(o, "spec", func(path fields.Path, text string) {
		if amount, err := strconv.Atoi(text); err == nil && plain.HasWord(path.Last().Name, amountWords...) {
			most = max(most, amount)
		}
		most = max(most, len(value.Items(text)))
	})
	return most
}
