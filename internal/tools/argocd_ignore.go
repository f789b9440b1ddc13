package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const argoRespect = "RespectIgnoreDifferences=true"

// argoIgnores finds the ignore rule for a field. It always needs the Application, even for a rule in another place, because
// only the Application's sync options say whether a sync respects the rule.
func argoIgnores(f remedy.Target) Ignore {
	app := argoApp.readFor(f)
	if app == nil {
		return Ignore{}
	}
	ignore := cmp.Or(argoRuleInApp(app, f), argoRuleInSettings(app, f), argoRuleInAnnotation(f))
	if ignore.Rule == "" {
		return Ignore{}
	}
	ignore.DiffOnly = !slices.Contains(argoSyncOptions(app), argoRespect)
	ignore.IfDiffOnly = "The sync option " + argoRespect + " stops that."
	// The rule works only together with the sync option, so it counts from the time by which both were set.
	ignore.Since = object.Later(ignore.Since, setBy(app, fields.Of("spec", "syncPolicy", "syncOptions")))
	ignore.Reconciled = object.ParseTime(app.Get("status.reconciledAt").Str).After(ignore.Since)
	ignore.IfIneffective = "Look for a sync that is started with its own sync options, or for a second Application that deploys the object."
	return ignore
}

func argoSyncOptions(app *object.Object) []string {
	return texts(app.Get("spec.syncPolicy.syncOptions"))
}

// argoIgnoreDifferences advises what the Application lacks: the rule, the sync option or both.
func argoIgnoreDifferences(f remedy.Target) []report.Fix {
	app := argoApp.readFor(f)
	var options []string
	if app != nil {
		options = argoSyncOptions(app)
	}
	name := cmp.Or(argoApplication(f.Object), "the Argo CD Application")
	var advice, snippet string
	switch ignore := argoIgnores(f); {
	case ignore.DiffOnly:
		advice = "The rule in " + ignore.Rule + " already covers the field, but it only hides the difference. " +
			"Each sync still overwrites the field. Add the sync option. It applies to all ignore rules of the Application."
		snippet = argoSyncPolicy(options)
	case slices.Contains(options, argoRespect):
		advice = fmt.Sprintf("Append this rule to ignoreDifferences of %s. "+
			"The Application already has the sync option that the rule needs.", name)
		snippet = argoRule(f)
	default:
		advice = fmt.Sprintf("Append the items below to ignoreDifferences and syncOptions of %s. "+
			"Do not use a merge patch, which would replace both lists. "+
			"The sync option makes syncs respect all ignore rules of the Application.", name)
		snippet = remedy.Lines(argoRule(f), argoSyncPolicy(options))
	}
	return []report.Fix{{Summary: f.IgnoreRisk() + advice + whereToEdit(app), Snippet: remedy.Lines("spec:", snippet)}}
}

// argoSelector uses a jq expression for a path through a list, because a JSON pointer cannot select an item by key.
func argoSelector(f remedy.Target) string {
	if slices.ContainsFunc(f.Path, func(e fields.Element) bool { return e.Kind != fields.ByName }) {
		return "jqPathExpressions:\n    - " + remedy.YAMLScalar(remedy.JQPath(f.Path))
	}
	return "jsonPointers:\n    - " + remedy.YAMLScalar(f.Path.Pointer())
}

func argoRule(f remedy.Target) string {
	o := f.Object
	rule := append(remedy.YAMLPairs("group", o.Group(), "kind", o.Kind, "name", o.Name, "namespace", o.Namespace), argoSelector(f))
	return remedy.Lines("  ignoreDifferences:", "  - "+strings.Join(rule, "\n    "))
}

// argoSyncPolicy repeats the present options, since a merge patch replaces the list.
func argoSyncPolicy(present []string) string {
	lines := []string{"  syncPolicy:", "    syncOptions:"}
	for _, option := range present {
		if !strings.HasPrefix(option, "RespectIgnoreDifferences=") {
			lines = append(lines, "    - "+remedy.YAMLScalar(option))
		}
	}
	return remedy.Lines(append(lines, "    - "+argoRespect)...)
}

// argoCompareByDryRun advises the compare options for a server-side diff, unless the Application has them already. Argo CD
// reads these options only from the Application.
func argoCompareByDryRun(f remedy.Target) []report.Fix {
	const (
		annotation       = "argocd.argoproj.io/compare-options"
		dryRun, noDryRun = "ServerSideDiff=true", "ServerSideDiff=false"
		includeWebhooks  = "IncludeMutationWebhook=true"
	)
	var options []string
	appliesServerSide := false
	if app := argoApp.readFor(f); app != nil {
		options = lists.Map(strings.Split(app.Annotation(annotation), ","), strings.TrimSpace)
		appliesServerSide = slices.Contains(argoSyncOptions(app), "ServerSideApply=true")
	}
	isOff, hasWebhooks := slices.Contains(options, noDryRun), slices.Contains(options, includeWebhooks)
	isOn := slices.Contains(options, dryRun) && !isOff
	advice := "You can also let Argo CD compare with a dry run. To do so, annotate the Application."
	switch {
	case isOn && hasWebhooks:
		return nil
	case isOn:
		advice = "Argo CD compares with a dry run, but leaves out what webhooks change. To include those changes, annotate the Application."
	case appliesServerSide && !isOff && hasWebhooks:
		advice = "From 3.6, ServerSideApply=true makes Argo CD compare with a dry run. For an older Argo CD, annotate the Application."
	case appliesServerSide && !isOff:
		advice = "From 3.6, ServerSideApply=true makes Argo CD compare with a dry run, but without what webhooks change. " +
			"To include those changes, or for an older Argo CD, annotate the Application."
	}
	// The annotation is replaced as a whole, so the snippet repeats the other options.
	others := lists.Filter(options, func(option string) bool {
		return option != "" && !strings.HasPrefix(option, "ServerSideDiff=") && !strings.HasPrefix(option, "IncludeMutationWebhook=")
	})
	written := strings.Join(append(others, dryRun, includeWebhooks), ",")
	if len(others) > 0 {
		written = remedy.YAMLScalar(written)
	}
	return []report.Fix{{Summary: advice, Snippet: remedy.Lines("metadata:", "  annotations:", "    "+annotation+": "+written)}}
}
