// Package remedy writes the text of fixes: kubectl commands, and paths and values in the syntax of configuration files.
package remedy

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// Target is the field that a fix is about.
type Target struct {
	Object  *object.Object
	Path    fields.Path
	Kubectl Kubectl
	// Manifest is the desired state of Object, or nil if that is not known.
	Manifest *object.Object
	// Apps are the objects that deploy Object and the settings of their tools, as far as they were read.
	Apps []*object.Object
	// Setters are the managers that were seen to set the field, whoever owns it now.
	Setters []string
	// Writer is the field manager that the fix is for, and Rivals are the others that write the field.
	Writer string
	Rivals []string
	// RivalDeploys says that one of Rivals is a deployment tool, so that advice on a manifest or a chart applies.
	RivalDeploys bool
	// Source is where Writer takes its values from, such as "Git".
	Source string
}

// Positional returns the path with list items by index, and a warning about the use of indexes if one is needed.
func (f Target) Positional() (path fields.Path, caveat string) {
	path, whole := f.Path.Positional(f.Object.JSON)
	switch {
	case !whole:
		return path, " The item is not in the object right now, so this path covers the whole list. Add the item's index to the path."
	case slices.ContainsFunc(path, func(e fields.Element) bool { return e.Kind == fields.ByIndex }):
		return path, " This path selects a list item by index. Update the index if the order in the manifest changes."
	}
	return path, ""
}

// IsOnlyRemoved reports whether Writer only removes the field: others were seen to give it a value, and Writer never was.
func (f Target) IsOnlyRemoved() bool {
	return len(f.Setters) > 0 && !slices.Contains(f.Setters, f.Writer)
}

// DropRisk is what happens when the only owner of the field stops setting it.
func (f Target) DropRisk() string {
	switch {
	case f.Path.Is("spec", "replicas"):
		return "Dropping the field can reset replicas to 1 until the other writer sets it again. "
	case f.IsImage():
		return "Without the field, a new image is no longer deployed, and the object may be refused. "
	case RollsPods(f.Object, f.Path):
		return "Dropping the field can restart the pods. "
	}
	return "Dropping the field can remove its value until the other writer sets it again. "
}

// IgnoreRisk is what it costs to have a deployment tool ignore the field.
func (f Target) IgnoreRisk() string {
	if f.IsImage() {
		return "Use the ignore rule below only if there is no other way, because it stops releases: a new image in " + f.Source +
			" is then no longer deployed, and you get no warning. "
	}
	return "The ignore rule below has a cost: later changes to the field in " + f.Source + " are no longer applied. "
}

// RollsPods reports whether a change at the path makes a workload replace its pods.
func RollsPods(o *object.Object, path fields.Path) bool {
	return o.RollsOut() && !o.IsOnDelete() && path.Under("spec", "template")
}

// ApplyRisk is what it costs to apply a change at the path, or "".
func ApplyRisk(o *object.Object, path fields.Path) string {
	if RollsPods(o, path) {
		return "Applying restarts the pods."
	}
	return ""
}
