package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// This file looks inside a string that holds a JSON object, which may be compressed and encoded in base64. An example is a
// controller's record of what it last applied.

// changedInside returns the fields that a step changes in that JSON. It returns only their paths, because the credential filter
// cannot see into encoded data.
func changedInside(step history.Step) []fields.Path {
	from, to := value.Document(step.From), value.Document(step.To)
	if from == "" || to == "" {
		return nil
	}
	return lists.Map(fields.Details(fields.Change{From: from, To: to}), func(d fields.Detail) fields.Path { return d.Path })
}

// explainDocument says what changes inside the value. It reports whether it has also added a fix.
func explainDocument(f *Finding, step history.Step) (isAdvised bool) {
	paths := changedInside(step)
	if len(paths) == 0 {
		return false
	}
	f.note("The value is a JSON document. The last write changed only these fields in it: %s.",
		plain.List(slices.Compact(fields.Strings(paths)), furtherPaths))
	if !lists.All(paths, isSetByServer) {
		return false
	}
	f.advise("This needs a code change in %s. The document is a copy of the stored object, so each write changes it again. "+
		"Build it from the desired object, and update only if the desired fields differ from the stored ones.", f.codeToChange())
	if f.isOnControlledChild() {
		explainRecordedUpdate(f)
	}
	return true
}

// isSetByServer reports whether the server itself changes a field as the result of a write.
func isSetByServer(path fields.Path) bool {
	return path.Is("metadata", "resourceVersion") || path.Is("metadata", "generation") || path.Under("metadata", "managedFields")
}
