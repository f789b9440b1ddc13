package tools

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const argoRespect = "RespectIgnoreDifferences=true"

func argoIgnores(f remedy.Field) Ignore {
	app := argoApp.readFor(f)
	if app == nil || !argoRulesCover(app, f) {
		return Ignore{}
	}
	since := object.Later(setBy(app, fields.Of("spec", "ignoreDifferences")), setBy(app, fields.Of("spec", "syncPolicy", "syncOptions")))
	return Ignore{
		Rule:       "spec.ignoreDifferences of " + named("Argo CD Application", app.Namespace, app.Name),
		DiffOnly:   !slices.Contains(argoSyncOptions(app), argoRespect),
		IfDiffOnly: "The sync option " + argoRespect + " stops that.",
		Since:      since,
		Reconciled: object.ParseTime(app.Get("status.reconciledAt").Str).After(since),
		IfFutile:   "Look for a sync that is started with options of its own, or for a second Application that holds the object.",
	}
}

func argoSyncOptions(app *object.Object) []string {
	return texts(app.Get("spec.syncPolicy.syncOptions"))
}

func argoRulesCover(app *object.Object, f remedy.Field) bool {
	var pointers, expressions, managers []string
	byName := argoRules.Of(app.Get("spec.ignoreDifferences").Raw, argoRulesByName)
	for _, rule := range slices.Concat(byName[f.Object.Name], byName[""]) {
		if argoRuleAimsAt(rule, f.Object) {
			pointers = append(pointers, texts(rule.Get("jsonPointers"))...)
			expressions = append(expressions, texts(rule.Get("jqPathExpressions"))...)
			managers = append(managers, texts(rule.Get("managedFieldsManagers"))...)
		}
	}
	// Unlike Flux, Argo CD cannot remove the root.
	pointers = lists.Filter(pointers, func(pointer string) bool { return pointer != "" })
	return pointersCover(pointers, f) || isSetByAny(managers, f) || jqCovers(expressions, f)
}

// argoRules spares each of an app's objects a look at the rules for all the others.
var argoRules value.Memo[map[string][]gjson.Result]

func argoRulesByName(rules string) map[string][]gjson.Result {
	byName := map[string][]gjson.Result{}
	for _, rule := range gjson.Parse(rules).Array() {
		name := rule.Get("name").Str
		byName[name] = append(byName[name], rule)
	}
	return byName
}

// argoRuleAimsAt takes a missing group for the core group, but a missing name or namespace for any.
// Argo CD reads wildcards in the group and the kind alone.
func argoRuleAimsAt(rule gjson.Result, o *object.Object) bool {
	return matchesGlob(rule.Get("group").Str, o.Group()) &&
		matchesGlob(rule.Get("kind").Str, o.Kind) &&
		cmp.Or(rule.Get("name").Str, o.Name) == o.Name &&
		cmp.Or(rule.Get("namespace").Str, o.Namespace) == o.Namespace
}

func matchesGlob(pattern, text string) bool {
	matched, _ := path.Match(pattern, text) // a broken pattern matches nothing
	return matched
}

// isSetByAny reports whether one of the managers owns the field, now or whenever it has its turn.
func isSetByAny(managers []string, f remedy.Field) bool {
	owners, _ := fields.Owners(f.Object.ManagedFields, f.Path)
	setters := slices.Concat(f.Setters, lists.Map(owners, func(owner object.Entry) string { return owner.Manager }))
	return slices.ContainsFunc(setters, func(setter string) bool { return !isArgo(setter) && slices.Contains(managers, setter) })
}

// argoIgnoreDifferences advises what the Application lacks: the rule, the sync option or both.
func argoIgnoreDifferences(f remedy.Field) []report.Fix {
	app := argoApp.readFor(f)
	var options []string
	if app != nil {
		options = argoSyncOptions(app)
	}
	name := cmp.Or(argoApplication(f.Object), "the Argo CD Application")
	var advice, snippet string
	switch ignore := argoIgnores(f); {
	case ignore.DiffOnly:
		advice = "The rule in " + ignore.Rule + " already covers the field, but that only hides the difference: " +
			"each sync still overwrites it. Add the sync option, which holds for all of its rules."
		snippet = argoSyncPolicy(options)
	case slices.Contains(options, argoRespect):
		advice = fmt.Sprintf("Append it to ignoreDifferences of %s, which already has the sync option that it needs.", name)
		snippet = argoRule(f)
	default:
		advice = fmt.Sprintf("Append to both lists of %s; a merge patch would replace them. "+
			"The option makes syncs heed all of its ignore rules.", name)
		snippet = remedy.Lines(argoRule(f), argoSyncPolicy(options))
	}
	return []report.Fix{{Summary: f.IgnoreRisk() + advice + whereToEdit(app), Snippet: remedy.Lines("spec:", snippet)}}
}

// argoSelector picks list items by key, which a pointer cannot.
func argoSelector(f remedy.Field) string {
	if slices.ContainsFunc(f.Path, func(e fields.Element) bool { return e.Kind != fields.ByName }) {
		return "jqPathExpressions:\n    - " + remedy.YAMLScalar(remedy.JQPath(f.Path))
	}
	return "jsonPointers:\n    - " + remedy.YAMLScalar(f.Path.Pointer())
}

func argoRule(f remedy.Field) string {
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

// argoComparesByDryRun looks at the Application alone, as Argo CD does for these options.
func argoComparesByDryRun(f remedy.Field) bool {
	app := argoApp.readFor(f)
	if app == nil {
		return false
	}
	options := lists.Map(strings.Split(app.Annotation("argocd.argoproj.io/compare-options"), ","), strings.TrimSpace)
	return slices.Contains(options, "ServerSideDiff=true") && slices.Contains(options, "IncludeMutationWebhook=true")
}
