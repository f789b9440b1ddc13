package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

type side struct {
	report.Writer
	tool
}

func (s side) label() string { return cmp.Or(plain.User(s.User), s.Manager) }

// Fight says which side should give way and why, and then how. One writer means that the other
// is unknown.
func Fight(field Field, writers []report.Writer) []report.Fix {
	var sides []side
	for _, writer := range writers {
		if !slices.ContainsFunc(writers, func(other report.Writer) bool { return other != writer && other.Manager == writer.Manager }) {
			writer.User = ""
		}
		sides = append(sides, side{writer, toolOf(writer.Manager, writer.Subresource)})
	}
	slices.SortStableFunc(sides, func(a, b side) int { return cmp.Compare(b.role, a.role) })
	if len(sides) < 2 {
		return []report.Fix{{Summary: "Find the other writer in the API server's audit log, which names removers: pass it with --from. " +
			"It is likely a controller that replaces the whole map or list where it should change only its own entries."}}
	}
	first, second := sides[0], sides[1]
	var why string
	switch {
	case field.Path.Under("status"):
		return []report.Fix{{Summary: fmt.Sprintf("%s each take this object for their own. Narrow what one of them watches, "+
			"by class, label selector or namespace, or stop the one that is left over.", names(sides))}}
	case field.Path.Under("metadata", "ownerReferences"):
		return []report.Fix{{Summary: fmt.Sprintf("%s each make the object their own, and the garbage collector deletes it with whichever owner it has "+
			"at that moment. Give each of them an object under a name of its own.", names(sides))}}
	case first.role == hand:
		return []report.Fix{{Summary: fmt.Sprintf("%s should give way: it makes one-off changes, and %s restores what it is configured to. "+
			"Stop the script or job that runs it, and make the change in %s.", first.label(), second.label(), cmp.Or(Origin(field.Object), "that configuration"))}}
	case first.role == deployer && second.role == deployer:
		why = fmt.Sprintf("Two deployment tools hold this object. Best remove it from the source of one, after turning off pruning there, "+
			"or that tool deletes it. To share it, let %s give way on this field.", first.label())
	case first.role == deployer && second.role == autoscaler:
		why = first.label() + " should give way: the autoscaler follows the load, while a count in a file goes stale."
	case first.role == deployer:
		why = fmt.Sprintf("%s should give way: %s works the value out at run time, and will keep doing so.", first.label(), second.label())
	case first.role == autoscaler && second.role == autoscaler:
		return []report.Fix{{Summary: fmt.Sprintf("Two autoscalers, %s, target this object. Keep one, and give it the metrics of both.", names(sides))}}
	case first.role == autoscaler:
		why = fmt.Sprintf("%s should give way: the autoscaler follows the load. Unset the count in what %[1]s renders from, or point the autoscaler at that resource.", second.label())
	default:
		why = fmt.Sprintf("Give the field one writer: configure %s to agree on the value, or one of them to leave it alone. Editing or recreating this object will not last.", names(sides))
	}
	fixes := []report.Fix{{Summary: why}}
	for i, s := range sides {
		if s.yield != nil && (i == 0 || s.role == controller) {
			fixes = append(fixes, s.yield(field)...)
		}
	}
	if len(fixes) == 1 {
		fixes = append(fixes, report.Fix{Summary: "For the controllers' authors: send only the fields that you have an opinion on, " +
			"by server-side apply or a patch under a name of your own, and keep observed values in status."})
	}
	return fixes
}

func names(sides []side) string {
	labels := make([]string, len(sides))
	for i, s := range sides {
		labels[i] = s.label()
	}
	return plain.List(labels, 4)
}

// Yield tells a deployment tool to leave a field to another writer. It returns nothing for a
// manager whose tool is unknown.
func Yield(field Field, manager string) []report.Fix {
	if known := toolOf(manager, ""); known.role == deployer {
		return known.yield(field)
	}
	return nil
}

// IsHand reports whether a manager stands for a person's one-off change.
func IsHand(manager, subresource string) bool { return toolOf(manager, subresource).role == hand }

// IsArgoCD reports whether a manager is Argo CD.
func IsArgoCD(manager string) bool { return strings.HasPrefix(manager, "argocd") }
