package tools

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxReconcileTime is how long a reconciliation that began before a rule was added may go on writing.
const maxReconcileTime = 30 * time.Second

// Course is how a fight has gone so far, with what the advice needs to know of the run.
type Course struct {
	Steps []history.Step
	// Period is the time of one round, in which each writer has its turn.
	Period time.Duration
	// Now is the newest time in the data.
	Now time.Time
	// Audited says that an audit log of the object was read.
	Audited bool
	// Platform is the one that the audit log shows.
	Platform object.Platform
	// ForTest means that the advice is for a Go test that uses package drifttest, which has no audit log to look in.
	ForTest bool
}

// Setters returns the managers that gave the field a value. It leaves out those that only removed the field.
func (c Course) Setters() (managers []string) {
	for _, step := range c.Steps {
		if step.Writer != nil && !step.Removes() {
			managers = lists.AppendNew(managers, step.Writer.Manager)
		}
	}
	return managers
}

// adviceOnExistingRule returns the advice for a fight in which one writer has already been configured to leave the field alone: either to
// confirm that the fight has ended, or that the rule does not work. It returns nil if no writer has been configured so.
func adviceOnExistingRule(field remedy.Target, sides []side, course Course) []report.Fix {
	for _, s := range sides {
		ignore := s.ignoreOf(field)
		if at := releasedAt(field, s.name, course); !at.IsZero() {
			return []report.Fix{{
				Summary: fmt.Sprintf("%s has since applied without the field. That should fix the problem. "+
					"Confirm that the fight has ended.", s.label),
				Command:      field.Kubectl.Confirm(field.Object.Ref(), at, course.Period),
				Investigates: true,
			}}
		}
		if !ignore.InPlace() {
			// This writer has no ignore rule that keeps it from writing the field.
			continue
		}
		writes := lists.Filter(course.Steps, func(step history.Step) bool {
			return step.Writer != nil && step.Writer.Manager == s.name && step.At.After(ignore.Since)
		})
		if isIneffective(ignore, writes) {
			return []report.Fix{ineffectiveRuleFix(field, ignore, s.label, lists.Last(writes).At)}
		}
		return []report.Fix{{
			Summary:      fmt.Sprintf("The fix is already in place: %s covers the field. Confirm that the fight has ended.", ignore.Rule),
			Command:      field.Kubectl.Confirm(field.Object.Ref(), cmp.Or(ignore.Since, course.Now), course.Period),
			Investigates: true,
		}}
	}
	return nil
}

// releasedAt returns when a manager that used to apply the field last applied without it, or the zero time.
func releasedAt(field remedy.Target, manager string, course Course) time.Time {
	entries := field.Object.ManagedFields
	owners, _ := fields.Owners(entries, field.Path)
	applies := func(e object.Entry) bool { return e.Manager == manager && e.Applies() }
	at := slices.IndexFunc(entries, applies)
	if at < 0 || slices.ContainsFunc(owners, applies) || !slices.Contains(course.Setters(), manager) {
		return time.Time{}
	}
	// managedFields times have whole seconds, so only an apply more than a second after the last change is surely a later one.
	if entries[at].Time.Sub(lists.Last(course.Steps).At) > time.Second {
		return entries[at].Time
	}
	return time.Time{}
}

func ineffectiveRuleFix(field remedy.Target, ignore Ignore, writer string, lastWrite time.Time) report.Fix {
	return report.Fix{Summary: fmt.Sprintf("The rule in %s covers the field, but does not take effect. The rule already existed at %s, "+
		"and %s still wrote the field at %s. %s %sIf you accept that, drop the field from what %[3]s deploys.",
		ignore.Rule, ignore.Since.UTC().Format(time.RFC3339), writer, lastWrite.UTC().Format(time.RFC3339),
		ignore.IfIneffective, field.DropRisk())}
}

// isIneffective reports whether the writes after a rule was added prove that the tool does not respect the rule. That needs the time
// of the rule, ignore.Since, and the tool must have reconciled the app after it.
func isIneffective(ignore Ignore, writes []history.Step) bool {
	if ignore.Since.IsZero() || !ignore.Reconciled || len(writes) == 0 {
		return false
	}
	// A reconciliation that was already running writes the field only once.
	return len(writes) > 1 || writes[0].At.Sub(ignore.Since) > maxReconcileTime
}

// whereToEdit returns a warning if another tool deploys the app itself, because an edit in the cluster would be undone. The app may be nil.
func whereToEdit(app *object.Object) string {
	if app == nil {
		return ""
	}
	if owner, owned := app.Owner(); owned && owner.Kind == "ApplicationSet" {
		return fmt.Sprintf(" Make the change under spec.template of %s, or the ApplicationSet will undo it.", owner)
	}
	if parent := cmp.Or(argoApplication(app), fluxHelmRelease(app), fluxKustomization(app)); parent != "" {
		return fmt.Sprintf(" Make the change in Git, or %s will undo it.", parent)
	}
	return ""
}
