package history

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// maxGrowths bounds the growing fields that are followed per object.
const maxGrowths = 16

// Growth is a list, a map or a text that has not shrunk since it began to grow.
type Growth struct {
	Path fields.Path
	// Steps are the latest of the Total writes that added to it, without their values.
	Steps []Step
	Total int
	// Added is the bytes that those writes added.
	Added int
}

// recordGrowth follows the size of whatever a write has added to or taken from. That list, map or text is called the container here.
// steps has one item for each of changes.
func (t *Track) recordGrowth(w *write, changes []fields.Change, steps []Step) {
	// The status of a built-in type is bounded by design, and changes more often than anything else.
	skipsStatus := object.IsBuiltIn(w.after.Group())
	// One write can change many fields of one item or one container, and each container is measured only once. measured has the
	// containers so far, and item is the one that came or went in the previous change.
	var measured []fields.Path
	var item fields.Path
	for i, change := range changes {
		sameItem := item != nil && change.Path.Within(item)
		if sameItem || (skipsStatus && change.Path.Under("status")) {
			continue
		}
		var container fields.Path
		container, item = containerOf(change, w)
		isContainer := func(path fields.Path) bool { return len(path) == len(container) && path.Within(container) }
		if len(container) == 0 || len(measured) == maxGrowths || slices.ContainsFunc(measured, isContainer) {
			continue
		}
		measured = append(measured, container)
		t.measure(container, w, Step{Moment: t.now, Writer: steps[i].Writer})
	}
}

// containerOf returns the field whose size a change may have altered and, if it is known, the item that came or went.
func containerOf(change fields.Change, w *write) (container, item fields.Path) {
	switch {
	case change.From == "":
		item = change.Path.FirstMissing(w.before.JSON)
	case change.To == "":
		item = change.Path.FirstMissing(w.after.JSON)
	case value.IsList(change.To):
		return change.Path, nil
	case value.IsString(change.To) && len(change.To) != len(change.From):
		return change.Path, nil
	}
	if len(item) == 0 {
		return nil, nil
	}
	return item.Parent(), item
}

// measure adds a step to the Growth of a field that the write made larger. Any other change to the field ends its Growth.
func (t *Track) measure(path fields.Path, w *write, step Step) {
	before, after := path.In(w.before.JSON), path.In(w.after.JSON)
	trends := ensure(&t.trends)
	at := slices.IndexFunc(trends.growths, func(g *Growth) bool { return len(g.Path) == len(path) && g.Path.Within(path) })
	if !hasGrown(before, after) {
		if at >= 0 {
			trends.growths = slices.Delete(trends.growths, at, at+1)
		}
		return
	}
	if at < 0 {
		// Make room by keeping the half that has grown most often.
		if len(trends.growths) == maxGrowths {
			slices.SortStableFunc(trends.growths, func(a, b *Growth) int { return b.Total - a.Total })
			trends.growths = trends.growths[:maxGrowths/2]
		}
		at = len(trends.growths)
		trends.growths = append(trends.growths, &Growth{Path: path.Clone()})
	}
	growth := trends.growths[at]
	growth.Steps = push(growth.Steps, step)
	growth.Total++
	growth.Added += len(after) - len(before)
}

func hasGrown(before, after string) bool {
	if value.IsString(after) {
		return len(after) > len(before) && value.IsString(before) && extendsText(value.Text(after), value.Text(before))
	}
	return value.Size(after) > value.Size(before)
}

// extendsText reports whether a longer text is a shorter one with something put in at one place.
func extendsText(longer, shorter string) bool {
	common := 0
	for common < min(len(shorter), len(longer)) && shorter[common] == longer[common] {
		common++
	}
	return strings.HasSuffix(longer, shorter[common:])
}
