package tools

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// side is one writer in a fight.
type side struct {
	Manager
	// name is the field manager. label is what a message calls it: the name or, if two writers share that, the user.
	name, label string
}

// Fight returns the fixes for writers that keep overwriting one field. If there is only one writer, the other one is unknown.
//
// Some fights cannot be ended by an ignore rule, such as one over status, and get their own advice. If a tool has the right
// ignore rule already, the advice is to check that it works. In all other fights, the first fix says which writer should stop
// and why, and the later fixes say how to configure that.
func Fight(field remedy.Target, writers []report.Writer, course Course) []report.Fix {
	field.Setters = course.Setters()
	sides := sidesOf(field, writers)
	if advice := adviceWithoutIgnoreRule(field, sides, course); advice != "" {
		fixes := []report.Fix{{Summary: advice}}
		// Some controllers can be stopped whoever the other writer is.
		if len(sides) == 1 && sides[0].Role == Controller {
			fixes = append(fixes, toolFixes(field, sides)...)
		}
		return fixes
	}
	if fixes := adviceOnExistingRule(field, sides, course); fixes != nil {
		return fixes
	}
	if fix, found := dropZeroValue(field, sides, course); found {
		return []report.Fix{fix}
	}
	lead, canAgree := agreeInFight(field, sides, course)
	if !canAgree {
		lead = report.Fix{Summary: whoGivesWay(sides, field.Object)}
	}
	fixes := append([]report.Fix{lead}, toolFixes(field, sides)...)
	if len(fixes) == 1 {
		fixes = append(fixes, report.Fix{Summary: "For the controllers' authors: send only the fields that your controller needs to " +
			"set. Use server-side apply or a patch, with your own field manager name. Keep observed values in status."})
	}
	return fixes
}

// dropZeroValue is for a deployment tool that sets false, 0 or an empty value, which the other writer only removes. A Go program
// does that whenever it reads the object into a struct and writes it back.
func dropZeroValue(field remedy.Target, sides []side, course Course) (fix report.Fix, found bool) {
	isZero := func(step history.Step) bool { return value.IsEmpty(step.To) }
	// Only the spec of a custom resource qualifies. An empty label or annotation, for one, differs from a missing one.
	isInCustomSpec := field.Path.Under("spec") && !object.IsBuiltIn(field.Object.Group())
	if len(field.Setters) != 1 || !lists.All(course.Steps, isZero) || !isInCustomSpec {
		return fix, false
	}
	setter, remover := sides[0], sides[1]
	if remover.name == field.Setters[0] {
		setter, remover = remover, setter
	}
	if setter.Role != Deployer {
		return fix, false
	}
	fix.Summary = fmt.Sprintf("Remove the field from the source that %s deploys. Its value there is empty, zero or false, "+
		"and %s leaves that out each time it writes the object. A Go program does so for a field that means the same when it is unset.",
		setter.label, remover.label)
	return fix, true
}

// toolFixes returns the tool-specific fixes for the first writer, and for every other writer that is a controller. A manager's GiveWay
// returns the fixes that make it leave the field alone.
func toolFixes(field remedy.Target, sides []side) (fixes []report.Fix) {
	names := lists.Map(sides, func(s side) string { return s.name })
	for i, s := range sides {
		if s.GiveWay == nil || (i > 0 && s.Role != Controller) {
			continue
		}
		field.Rivals = slices.Concat(names[:i], names[i+1:])
		field.RivalDeploys = slices.ContainsFunc(sides, func(other side) bool { return other.name != s.name && other.Role == Deployer })
		for _, fix := range s.GiveWay(s.asWriterOf(field, s.name)) {
			fixes = lists.AppendNew(fixes, fix)
		}
	}
	return fixes
}

// asWriterOf returns the field with this manager as its writer, which is how GiveWay expects it.
func (m Manager) asWriterOf(field remedy.Target, name string) remedy.Target {
	field.Writer = name
	field.Source = cmp.Or(m.source, "the manifest")
	return field
}

// sidesOf sorts the writers so that the one that should stop writing the field comes first.
func sidesOf(field remedy.Target, writers []report.Writer) (sides []side) {
	for _, writer := range writers {
		label := writer.Manager
		sharesName := slices.ContainsFunc(writers, func(other report.Writer) bool {
			return other != writer && other.Manager == writer.Manager
		})
		if sharesName {
			label = cmp.Or(plain.User(writer.User), label)
		}
		sides = append(sides, side{ManagerOn(field, writer.Manager, writer.Subresource), writer.Manager, label})
	}
	// The order of the roles is a person or a script (Hand), a deployment tool, an autoscaler, a controller. Within a role, a writer
	// that cannot be configured, because it Insists or is a part of Kubernetes, comes last.
	slices.SortStableFunc(sides, func(a, b side) int {
		return cmp.Or(
			cmp.Compare(b.Role, a.Role),
			lists.FalseFirst(a.Insists != "", b.Insists != ""),
			lists.FalseFirst(IsBuiltInController(a.name), IsBuiltInController(b.name)),
		)
	})
	return sides
}

// adviceWithoutIgnoreRule returns the advice for a fight that no ignore rule can end, or "" for any other fight.
func adviceWithoutIgnoreRule(field remedy.Target, sides []side, course Course) string {
	switch {
	case len(sides) < 2 && course.ForTest:
		return "The data does not show the other writer."
	case len(sides) < 2:
		return "The data does not show the other writer. " + remedy.FindInAuditLog(course.Audited, course.Platform)
	case field.Path.Under("status"):
		return labelsOf(sides) + " each act as the controller of this object. Limit what one of them watches, by class, " +
			"label selector or namespace. If one of them is left over and no longer needed, stop it."
	case field.Path.Under("metadata", "ownerReferences"):
		return labelsOf(sides) + " each set their own owner on the object. " +
			"The garbage collector deletes the object together with whichever owner it has at that moment. " +
			"Give each of them a separate object, with a different name."
	case sides[0].Role == Hand && sides[1].Role == Autoscaler:
		return sides[0].label + " should leave the field alone: the autoscaler restores the replica count each time. " +
			"Stop the script or job that runs it, or make that script change the autoscaler's minimum and maximum instead."
	// The other writer cannot be made to stop, and there is no place where a person could change its value.
	case sides[0].Role == Hand && sides[1].Insists != "" && sides[1].SetThrough == "":
		return insisting(sides[0], sides[1]) + " Stop the script or job that changes the field."
	case sides[0].Role == Hand:
		return fmt.Sprintf("%s should leave the field alone: it makes one-off changes, and %s restores its configured value. "+
			"Stop the script or job that runs it, and make the change in %s.",
			sides[0].label, sides[1].label, cmp.Or(sides[1].SetThrough, Origin(field.Object), "that configuration"))
	case sides[0].Role == Autoscaler && sides[1].Role == Autoscaler:
		return fmt.Sprintf("Two autoscalers, %s, target this object. Keep one, and give it the metrics of both.", labelsOf(sides))
	}
	return ""
}

// whoGivesWay says which writer should stop, and why. sides is sorted by sidesOf, and has at least two writers.
func whoGivesWay(sides []side, o *object.Object) string {
	first, second := sides[0], sides[1]
	switch {
	case second.Insists != "":
		return insisting(first, second)
	case first.Role == Deployer && second.Role == Deployer && !areOneProgram(first, second):
		return fmt.Sprintf("Two deployment tools deploy this object. Choose the one that gives it up, and turn off its pruning, "+
			"so that it does not delete the object. Then remove the object from that tool's source. "+
			"To share the object instead, make %s leave this field alone.", first.label)
	case first.Role == Deployer && second.Role == Autoscaler:
		return first.label + " should leave the field alone: the autoscaler follows the load, and a replica count in a file does not."
	case first.Role == Deployer:
		return fmt.Sprintf("%s should leave the field alone: %s sets the field at run time, and will keep doing so.",
			first.label, second.label)
	// The other writer is a controller. Here the second side gives way, as an exception to the order of the roles.
	case first.Role == Autoscaler:
		source := "the resource that " + second.label + " builds this object from"
		if owner, owned := o.Owner(); owned {
			source = owner.String()
		}
		return fmt.Sprintf("%s should leave the field alone: the autoscaler follows the load. "+
			"Remove the replica count from %[2]s, or point the autoscaler at that resource. "+
			"If the count that %[1]s sets is right, pause or remove the autoscaler instead.",
			second.label, source)
	case IsBuiltInController(second.name) && !IsBuiltInController(first.name):
		return fmt.Sprintf("%s should leave the field alone: %s is a part of Kubernetes, and will keep setting the field. "+
			"Make %[1]s keep the existing value.", first.label, second.label)
	}
	return fmt.Sprintf("Configure %s to agree on the value, or configure one of them to leave the field alone. "+
		"If you edit or recreate this object, they will overwrite it again.", labelsOf(sides))
}

// areOneProgram reports whether two managers are one known program, which deploys under one name and works under the other.
func areOneProgram(a, b side) bool {
	return a.name != b.name && len(a.Programs) > 0 && slices.Equal(a.Programs, b.Programs)
}

// insisting tells the first writer to stop, because the second cannot be made to. Manager.Insists has the reason.
func insisting(first, second side) string {
	return fmt.Sprintf("%s should leave the field alone: %s %s.", first.label, second.About, second.Insists)
}

func labelsOf(sides []side) string {
	return plain.List(lists.Map(sides, func(s side) string { return s.label }), 4)
}

// Yield returns the fixes that make a deployment tool leave a field to another writer. It returns nothing if the manager is not
// a deployment tool, or already ignores the field.
func Yield(field remedy.Target, manager string) []report.Fix {
	known := ManagerOn(field, manager, "")
	if known.Role != Deployer || known.GiveWay == nil || known.ignoreOf(field).InPlace() {
		return nil
	}
	field = known.asWriterOf(field, manager)
	return append(agreeWithLive(field), known.GiveWay(field)...)
}

// CompareByDryRun returns the fix that makes a deployment tool compare with a dry run, so that values which the server rewrites
// do not look like drift. It returns nothing if the tool has no such setting, or uses it already.
func CompareByDryRun(field remedy.Target, manager string) []report.Fix {
	known := ManagerOf(manager, "")
	if known.CompareByDryRun == nil {
		return nil
	}
	return known.CompareByDryRun(field)
}
