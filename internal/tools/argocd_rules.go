package tools

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Argo CD reads ignore rules from three places: the Application, the ConfigMap argocd-cm, and an annotation in the manifest.
const (
	argoSettingsName     = "argocd-cm"
	argoCustomizations   = "resource.customizations"
	argoIgnoreAnnotation = "argocd.argoproj.io/ignore-differences"
)

// argoSelection is the fields that a rule selects.
type argoSelection struct {
	Pointers    []string `json:"jsonPointers"`
	Expressions []string `json:"jqPathExpressions"`
	Managers    []string `json:"managedFieldsManagers"`
}

// parseArgoSelection reads a rule that is written as YAML. A broken one selects nothing.
func parseArgoSelection(text string) (selection argoSelection) {
	if yaml.Unmarshal([]byte(text), &selection) != nil {
		return argoSelection{}
	}
	return selection
}

func (s argoSelection) covers(f remedy.Target) bool {
	// The empty pointer means the whole object. Flux accepts it, but Argo CD does not.
	pointers := lists.Filter(s.Pointers, func(pointer string) bool { return pointer != "" })
	return pointersCover(pointers, f) || isSetByAny(s.Managers, f) || jqCovers(s.Expressions, f)
}

// isSetByAny reports whether one of the managers owns the field now, or was seen to set it earlier.
func isSetByAny(managers []string, f remedy.Target) bool {
	owners, _ := fields.Owners(f.Object.ManagedFields, f.Path)
	setters := slices.Concat(f.Setters, lists.Map(owners, func(owner object.Entry) string { return owner.Manager }))
	// A rule that names Argo CD's own manager does not count, because it leaves the field to no other writer.
	return slices.ContainsFunc(setters, func(setter string) bool { return !isArgo(setter) && slices.Contains(managers, setter) })
}

// argoRuleInApp returns the name and the time of the Application's own rule for a field, or the zero value.
func argoRuleInApp(app *object.Object, f remedy.Target) Ignore {
	var selection argoSelection
	byName := argoRules.Of(app.Get("spec.ignoreDifferences").Raw, argoRulesByName)
	for _, rule := range slices.Concat(byName[f.Object.Name], byName[""]) {
		if argoRuleMatches(rule, f.Object) {
			selection.Pointers = append(selection.Pointers, texts(rule.Get("jsonPointers"))...)
			selection.Expressions = append(selection.Expressions, texts(rule.Get("jqPathExpressions"))...)
			selection.Managers = append(selection.Managers, texts(rule.Get("managedFieldsManagers"))...)
		}
	}
	if !selection.covers(f) {
		return Ignore{}
	}
	return Ignore{
		Rule:  "spec.ignoreDifferences of " + named("Argo CD Application", app.Namespace, app.Name),
		Since: setBy(app, fields.Of("spec", "ignoreDifferences")),
	}
}

// argoRules caches an app's rules by object name, so that each object reads only the rules that can match it.
var argoRules value.Memo[map[string][]gjson.Result]

func argoRulesByName(rules string) map[string][]gjson.Result {
	byName := map[string][]gjson.Result{}
	for _, rule := range gjson.Parse(rules).Array() {
		name := rule.Get("name").Str
		byName[name] = append(byName[name], rule)
	}
	return byName
}

// argoRuleMatches reports whether a rule matches an object. A missing group means the core group, but a missing name or
// namespace matches all. Argo CD allows wildcards only in the group and the kind.
func argoRuleMatches(rule gjson.Result, o *object.Object) bool {
	return matchesGlob(rule.Get("group").Str, o.Group()) &&
		matchesGlob(rule.Get("kind").Str, o.Kind) &&
		cmp.Or(rule.Get("name").Str, o.Name) == o.Name &&
		cmp.Or(rule.Get("namespace").Str, o.Namespace) == o.Namespace
}

func matchesGlob(pattern, text string) bool {
	matched, _ := path.Match(pattern, text) // a broken pattern matches nothing
	return matched
}

// argoRuleInAnnotation reads the rule in the manifest's annotation. Argo CD uses only the JSON pointers of that rule.
func argoRuleInAnnotation(f remedy.Target) Ignore {
	text := cmp.Or(f.Manifest, f.Object).Annotation(argoIgnoreAnnotation)
	if text == "" || !(argoSelection{Pointers: parseArgoSelection(text).Pointers}).covers(f) {
		return Ignore{}
	}
	return Ignore{
		Rule:  "the annotation " + argoIgnoreAnnotation + " (Argo CD 3.6 or later)",
		Since: setBy(f.Object, fields.Of("metadata", "annotations", argoIgnoreAnnotation)),
	}
}

// argoSettingsOf names the ConfigMap of the Argo CD that runs an Application.
func argoSettingsOf(app *object.Object) report.ObjectRef {
	namespace := cmp.Or(app.Get("status.controllerNamespace").Str, app.Namespace)
	return report.ObjectRef{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: argoSettingsName}
}

// argoRuleInSettings looks for a rule that holds for all Applications.
func argoRuleInSettings(app *object.Object, f remedy.Target) Ignore {
	wanted := object.KeyOf(argoSettingsOf(app))
	// f.Apps also has the settings of the apps' tools, as far as they were read.
	at := slices.IndexFunc(f.Apps, func(o *object.Object) bool { return object.KeyOf(o.Ref()) == wanted })
	if at < 0 {
		return Ignore{}
	}
	settings := f.Apps[at]
	overrides := argoOverrides.Of(settings.Get("data").Raw, argoOverridesIn)
	for _, target := range slices.Sorted(maps.Keys(overrides)) {
		override := overrides[target]
		if override.selectionFor(target, f.Object).covers(f) {
			return Ignore{
				Rule:  override.key + " of " + named("ConfigMap", settings.Namespace, settings.Name),
				Since: setBy(settings, fields.Of("data", override.key)),
			}
		}
	}
	return Ignore{}
}

// argoOverride is a rule in argocd-cm, with the key of the ConfigMap that holds it.
type argoOverride struct {
	argoSelection
	key string
}

var argoOverrides value.Memo[map[string]argoOverride]

// argoOverridesIn returns the rules in the data of argocd-cm by their target, which is "GROUP/KIND", or "KIND" in the core group.
// The older form has all rules under one key. A rule under its own key replaces the older form's rule for the same target.
func argoOverridesIn(data string) map[string]argoOverride {
	overrides := map[string]argoOverride{}
	var inOneKey map[string]struct {
		Rule string `json:"ignoreDifferences"`
	}
	if yaml.Unmarshal([]byte(value.Text(value.Field(data, argoCustomizations))), &inOneKey) == nil {
		for target, customization := range inOneKey {
			overrides[target] = argoOverride{parseArgoSelection(customization.Rule), argoCustomizations}
		}
	}
	for _, member := range value.Members(data) {
		target, isRule := strings.CutPrefix(member.Name, argoCustomizations+".ignoreDifferences.")
		if !isRule {
			continue
		}
		if target == "all" {
			target = "*/*"
		}
		// A key of a ConfigMap cannot have a slash, so it has GROUP_KIND.
		overrides[strings.Replace(target, "_", "/", 1)] = argoOverride{parseArgoSelection(value.Text(member.JSON)), member.Name}
	}
	return overrides
}

// selectionFor returns what the rule selects in an object. Argo CD matches the target as a pattern for paths,
// but looks managers up by the exact text.
func (r argoOverride) selectionFor(target string, o *object.Object) argoSelection {
	group, kind, hasGroup := strings.Cut(target, "/")
	if !hasGroup {
		group, kind = "", target
	}
	if !matchesGlob(group, o.Group()) || !matchesGlob(kind, o.Kind) {
		return argoSelection{}
	}
	selection := r.argoSelection
	if target != "*/*" && target != o.Group()+"/"+o.Kind {
		selection.Managers = nil
	}
	return selection
}
