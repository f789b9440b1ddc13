package tools

import (
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxQuoted is the longest value that a fix spells out.
const maxQuoted = 200

// agreeInFight advises putting the controller's value into the deployment tool's source. That is better than an ignore rule for
// a field that releases change, such as an image, because an ignore rule would block those releases.
func agreeInFight(field remedy.Target, sides []side, course Course) (fix report.Fix, possible bool) {
	deployer, rival := sides[0], sides[1]
	// The sides are sorted, so a deployment tool comes first. A controller that Insists cannot be configured, and has advice of its own.
	if deployer.Role != Deployer || rival.Role != Controller || rival.Insists != "" {
		return fix, false
	}
	written := lists.Filter(course.Steps, func(step history.Step) bool {
		return step.Writer != nil && step.Writer.Manager == rival.name && step.To != ""
	})
	// Where one side only removes the field, there is no value to agree on.
	if len(written) == 0 || !slices.Contains(field.Setters, deployer.name) {
		return fix, false
	}
	last := lists.Last(written)
	isSteady := lists.All(written, func(step history.Step) bool { return step.Sum == last.Sum })
	if isSteady && lists.All(course.Steps, func(step history.Step) bool { return step.Reordered }) {
		fix.Summary = fmt.Sprintf("The two disagree only about the order of the items. Put them into %s in the order that %s writes.",
			deployer.asWriterOf(field, deployer.name).Source, rival.label)
		if !last.Abridged {
			fix.Snippet = valueLine(field, last.To)
		}
		return fix, true
	}
	// A field that names the release, such as an image or a version, is always worth keeping in the source. Configuration that ships
	// with releases, such as a ConfigMap's data, is so only if the controller always writes the same value.
	worthKeeping := field.NamesRelease() || (isSteady && field.ShipsWithRelease())
	if !worthKeeping {
		return fix, false
	}

	fix.Summary = fmt.Sprintf("Make %s use the other value. Put the value that %s writes into %s. "+
		"Then both agree, and new releases are still deployed.",
		deployer.label, rival.label, deployer.asWriterOf(field, deployer.name).Source)
	if !isSteady {
		fix.Summary += " That value keeps changing, so make " + rival.label + " write it there from now on."
	}
	// The step lacks the whole value if that was cut, or if it has only the keys of a list's items.
	if !last.Abridged && !last.Membership {
		fix.Snippet = valueLine(field, last.To)
	}
	return fix, true
}

// agreeWithLive gives the advice of agreeInFight when there is no history, only the live object.
func agreeWithLive(field remedy.Target) []report.Fix {
	live := field.Path.In(field.Object.JSON)
	if live == "" || !field.NamesRelease() {
		return nil
	}
	return []report.Fix{{
		Summary: "To keep the live value, put it into " + field.Source + ". Then new releases are still deployed.",
		Snippet: valueLine(field, live),
	}}
}

// valueLine returns a YAML line that sets the field to a JSON value. It returns "" for a list item, a secret or a long value.
func valueLine(field remedy.Target, text string) string {
	last := field.Path.Last()
	isHidden := redact.IsSecret(field.Object) || redact.HoldsStandIn(text)
	if last.Kind != fields.ByName || isHidden || len(text) > maxQuoted {
		return ""
	}
	return remedy.YAMLScalar(last.Name) + ": " + plain.JSON(text)
}
