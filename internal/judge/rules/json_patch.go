package rules

import (
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// maxCopies bounds the copy operations of a JSON patch, because each can double the size of the object.
const maxCopies = 3

// withJSONPatch returns an object as a JSON patch from an audit log would leave it. It returns "" if the patch is malformed, or
// does not fit the object, which may have changed since.
func withJSONPatch(text, patch string) (patched string) {
	// The library panics on some malformed operations, such as a replace without a value. The log has those too, as refused requests.
	defer func() { _ = recover() }()
	operations, err := jsonpatch.DecodePatch([]byte(patch))
	isCopy := func(operation jsonpatch.Operation) bool { return operation.Kind() == "copy" }
	if err != nil || lists.Count(operations, isCopy) > maxCopies {
		return ""
	}
	result, _ := operations.Apply([]byte(text)) // empty on an error
	return string(result)
}
