package remedy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Field is the field that a fix is about.
type Field struct {
	Object  *object.Object
	Path    fields.Path
	Kubectl Kubectl
}

// positional returns the path with list items by index, and what to know about that.
func (f Field) positional() (path fields.Path, caveat string) {
	path, whole := f.Path.Positional(f.Object.JSON)
	switch {
	case !whole:
		return path, " The item is not in the object right now, so this covers the whole list: narrow it to the item's index."
	case slices.ContainsFunc(path, func(e fields.Element) bool { return e.Kind == fields.ByIndex }):
		return path, " List items go by index here: keep it in step with the manifest."
	}
	return path, ""
}

func lines(all ...string) string { return strings.Join(all, "\n") }

func argoCD(f Field) []report.Fix {
	selector := "jsonPointers:\n    - " + yamlScalar(f.Path.Pointer())
	if slices.ContainsFunc(f.Path, func(e fields.Element) bool { return e.Kind != fields.ByName }) {
		selector = "jqPathExpressions:\n    - " + yamlScalar(jqPath(f.Path))
	}
	o := f.Object
	target := yamlPairs("group", o.Group(), "kind", o.Kind, "name", o.Name, "namespace", o.Namespace)
	return []report.Fix{{
		Summary: fmt.Sprintf("Add this to %s. Without the sync option, each sync would still overwrite the field.", cmp.Or(argoApplication(o), "the Argo CD Application")),
		Snippet: lines("spec:", "  ignoreDifferences:", "  - "+strings.Join(append(target, selector), "\n    "),
			"  syncPolicy:", "    syncOptions:", "    - RespectIgnoreDifferences=true"),
	}}
}

// fluxRule escapes the name, which Flux reads as a regular expression.
func fluxRule(f Field, indent string) (rule, caveat string) {
	path, caveat := f.positional()
	return indent + "- paths: [" + quote(path.Pointer()) + "]\n" +
		indent + "  target: " + mapping("kind", f.Object.Kind, "name", regexp.QuoteMeta(f.Object.Name)), caveat
}

func fluxKustomization(f Field) []report.Fix {
	rule, caveat := fluxRule(f, "  ")
	return []report.Fix{{
		Summary: fmt.Sprintf("Add this to %s; it needs kustomize-controller 1.9 or later.%s", cmp.Or(kustomization(f.Object), "the Flux Kustomization"), caveat),
		Snippet: lines("spec:", "  ignore:", rule),
	}}
}

func fluxHelmRelease(f Field) []report.Fix {
	rule, caveat := fluxRule(f, "    ")
	return []report.Fix{{
		Summary: fmt.Sprintf("Add this to %s. It stops drift correction of the field; an upgrade still writes what the chart renders.%s",
			cmp.Or(helmRelease(f.Object), "the Flux HelmRelease"), caveat),
		Snippet: lines("spec:", "  driftDetection:", "    mode: enabled", "    ignore:", rule),
	}}
}

func helm(f Field) []report.Fix {
	fix := report.Fix{Summary: fmt.Sprintf("%sHelm cannot ignore a field: make the chart of %s leave it out.", f.dropRisk(), cmp.Or(releaseOfHelm(f.Object), "the release"))}
	if f.Path.Is("spec", "replicas") {
		fix.Snippet = lines("{{- if not .Values.autoscaling.enabled }}", "replicas: {{ .Values.replicaCount }}", "{{- end }}")
	}
	return []report.Fix{fix}
}

func terraformManifest(f Field) []report.Fix {
	path, caveat := f.positional()
	return []report.Fix{{
		Summary: "Add this to the kubernetes_manifest resource. It accepts another value but is no true ignore; the first two items are the defaults that it replaces." + caveat,
		Snippet: `computed_fields = ["metadata.labels", "metadata.annotations", ` + hclString(dottedPath(path)) + "]",
	}}
}

func terraformTyped(f Field) []report.Fix {
	path, caveat := f.positional()
	return []report.Fix{{
		Summary: "Add this to the Terraform resource; terraform validate confirms the block names." + caveat,
		Snippet: lines("lifecycle {", "  ignore_changes = ["+terraformPath(path)+"]", "}"),
	}}
}

func pulumi(f Field) []report.Fix {
	path, caveat := f.positional()
	return []report.Fix{{Summary: "Give the Pulumi resource this option." + caveat, Snippet: "ignoreChanges: [" + quote(dottedPath(path)) + "]"}}
}

func configSync(f Field) []report.Fix {
	return []report.Fix{{
		Summary: fmt.Sprintf("%sDrop the field from the source of %s, which has no rule for single fields.", f.dropRisk(), cmp.Or(configSyncSource(f.Object), "Config Sync")),
	}, {
		Summary: "This stops all further updates to the object, not only to this field. If that is fine, annotate it in the source instead.",
		Snippet: lines("metadata:", "  annotations:", "    client.lifecycle.config.k8s.io/mutation: ignore"),
	}}
}

func configConnector(Field) []report.Fix {
	return []report.Fix{{
		Summary: "Deleting the object deletes the cloud resource, unless deletion-policy is abandon: set that first. " +
			"Then recreate the object with state-into-spec absent, which cannot be changed in place, so that Config Connector stops copying cloud state into spec.",
		Snippet: lines("metadata:", "  annotations:", "    cnrm.cloud.google.com/deletion-policy: abandon", "    cnrm.cloud.google.com/state-into-spec: absent"),
	}}
}

func kapp(f Field) []report.Fix {
	path, caveat := f.positional()
	steps := make([]string, len(path))
	for i, element := range path {
		if steps[i] = yamlScalar(element.Name); element.Kind == fields.ByIndex {
			steps[i] = fmt.Sprintf("{index: %d}", element.Index)
		}
	}
	o := f.Object
	return []report.Fix{{
		Summary: "Deploy this Config along with the app." + caveat,
		Snippet: lines("apiVersion: kapp.k14s.io/v1alpha1", "kind: Config", "rebaseRules:", "- path: ["+strings.Join(steps, ", ")+"]",
			"  type: copy", "  sources: [existing, new]", "  resourceMatchers:",
			"  - kindNamespaceNameMatcher: "+mapping("kind", o.Kind, "namespace", o.Namespace, "name", o.Name)),
	}}
}

func fleet(f Field) []report.Fix {
	path, caveat := f.positional()
	o := f.Object
	target := yamlPairs("apiVersion", o.APIVersion, "kind", o.Kind, "namespace", o.Namespace, "name", o.Name)
	return []report.Fix{{
		Summary: "Add this to fleet.yaml." + caveat,
		Snippet: lines("diff:", "  comparePatches:", "  - "+strings.Join(target, "\n    "), "    operations:", "    - "+mapping("op", "remove", "path", path.Pointer())),
	}}
}

func kubectlClientSide(f Field) []report.Fix {
	return []report.Fix{{
		Summary: f.dropRisk() + "So delete it from the last-applied annotation first, with this command, and only then from the manifest.",
		Command: f.Kubectl.on(f.Object.Ref(), "apply", "edit-last-applied"),
	}}
}

func kubectlServerSide(f Field) []report.Fix {
	return []report.Fix{{Summary: f.dropRisk() + "So drop it from the manifest and apply while the other writer owns it; then the value stays."}}
}

// dropRisk is what happens when the only owner of the field stops setting it.
func (f Field) dropRisk() string {
	switch {
	case f.Path.Is("spec", "replicas"):
		return "Dropping the field can reset replicas to 1 until the other writer acts. "
	case RollsPods(f.Object, f.Path):
		return "Dropping the field can restart the pods. "
	}
	return "Dropping the field can remove its value until the other writer acts. "
}

// RollsPods reports whether a change at the path makes a workload replace its pods.
func RollsPods(o *object.Object, path fields.Path) bool {
	return o.Group() == "apps" && o.Kind != "ReplicaSet" && !o.IsOnDelete() && path.Under("spec", "template")
}
