package remedy

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Swap returns a patch that removes fields and sets their replacements in the same write. It also returns the names of the
// fields that the patch sets.
//
// The replacements come from after: they are the new siblings of a removed field, and the sibling "type". Removing alone would
// not work. It would leave a probe without a handler, and the server would fill in a removed rollingUpdate again.
func (k Kubectl) Swap(live, after *object.Object, paths []fields.Path) (command string, sets []string) {
	var operations []string
	// Each removal moves the list items after it, so the patch is written against what the earlier operations leave.
	left := &object.Object{JSON: live.JSON}
	for _, path := range paths {
		operations = append(operations, removals(left, path)...)
		left = &object.Object{JSON: path.Set(left.JSON, "")}
		parent, _ := path.Parent().Positional(left.JSON)
		for _, member := range value.Members(path.Parent().In(after.JSON)) {
			sibling := path.Parent().Child(member.Name)
			stored := sibling.In(live.JSON)
			takesItsPlace := (stored == "" || member.Name == "type") && member.JSON != "null" && !path.Parent().HoldsKeys()
			// The last test skips a sibling that an earlier operation of this patch has already set or removed.
			if !takesItsPlace || value.Equal(stored, member.JSON) || sibling.In(left.JSON) != stored {
				continue
			}
			pointer := value.Quote(parent.Child(member.Name).Pointer())
			operations = append(operations, `{"op":"add","path":`+pointer+`,"value":`+member.JSON+"}")
			left = &object.Object{JSON: sibling.Set(left.JSON, member.JSON)}
			sets = append(sets, member.Name)
		}
	}
	return k.patch(live, operations), sets
}
