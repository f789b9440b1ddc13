package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var pulumi = &Tool{
	Source: "the Pulumi program",
	Managers: []Manager{{
		Names:   []string{"pulumi-kubernetes*", "pulumi-resource-kubernetes"},
		About:   "Pulumi",
		Role:    Deployer,
		GiveWay: pulumiIgnoreChanges,
	}},
	Tracking:  []string{"pulumi.com/"},
	ManagedBy: "pulumi",
}

// pulumiIgnoreChanges returns the fixes that make Pulumi leave a field alone.
//
// With server-side apply, the provider splits a path at its dots, so it cannot follow an index or a quoted key. Such a field must be
// removed from the program, or be ignored together with all that is around it.
func pulumiIgnoreChanges(f remedy.Target) []report.Fix {
	isServerSide := strings.HasPrefix(f.Writer, "pulumi-kubernetes-") || appliesServerSide(f)
	// reach is the number of leading elements that the provider can follow server-side, or -1 if it can follow all.
	reach := slices.IndexFunc(f.Path, func(element fields.Element) bool { return !remedy.IsIdentifier(element) })
	if !isServerSide || reach < 0 {
		path, caveat := f.Positional()
		return []report.Fix{{
			Summary: f.IgnoreRisk() + "Append the path to the resource's ignoreChanges option." + caveat,
			Snippet: pulumiOption(path),
		}}
	}

	fixes := []report.Fix{{
		Summary: f.DropRisk() + "With server-side apply, Pulumi cannot ignore one list item, or a key like this one. " +
			"Remove the field from the program.",
	}}
	if reach == 0 {
		return fixes
	}
	around := f.Path[:reach]
	return append(fixes, report.Fix{
		Summary: fmt.Sprintf("The ignore rule below has a cost: later changes to anything in %s are no longer applied. "+
			"If you accept that, append this path to the resource's ignoreChanges option instead.", remedy.DottedPath(around)),
		Snippet: pulumiOption(around),
	})
}

func pulumiOption(path fields.Path) string {
	return "ignoreChanges: [" + remedy.Quote(remedy.DottedPath(path)) + "]"
}
