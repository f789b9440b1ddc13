package tools

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var terraform = &Tool{
	Source: "the Terraform configuration",
	Managers: []Manager{
		{Names: []string{"Terraform"}, About: "Terraform, by server-side apply", Role: Deployer, GiveWay: terraformComputedFields},
		{Names: []string{"HashiCorp"}, About: "Terraform", Role: Deployer, GiveWay: terraformIgnoreChanges},
		// The name ends in the provider's version.
		{Names: []string{"terraform-provider-helm*"}, About: "Terraform helm_release", Role: Deployer, GiveWay: helmLeaveOut},
	},
}

// terraformComputedFields returns the fixes that make a kubernetes_manifest leave a field to another writer.
func terraformComputedFields(f remedy.Target) []report.Fix {
	path, caveat := f.Positional()
	written := manifestPath(path)
	// Only its schema tells a custom resource's maps from its objects. So a name below the level of spec.x may be the key of a map.
	mayBeKey := !object.IsBuiltIn(f.Object.Group()) && len(path) > 2 && !strings.HasSuffix(written, "]")
	if mayBeKey {
		caveat += ` A key of a map needs brackets, as in ["key"], or it matches nothing.`
	}
	fixes := []report.Fix{{
		Summary: "With this setting, Terraform accepts another value, but does not fully ignore the field. In a kubernetes_manifest, " +
			"append the last path to computed_fields. Keep the first two paths: " +
			"they are the defaults, which the setting replaces." + caveat,
		Snippet: `computed_fields = ["metadata.labels", "metadata.annotations", ` + hclString(written) + "]",
	}}
	if resource := terraformPartOf(f); resource != "" && !appliesWholeManifest(f) {
		fixes = append(fixes, report.Fix{
			Summary: f.DropRisk() + "If the field comes from a " + resource + ", remove it there. That resource has no computed_fields.",
		})
	}
	return fixes
}

// appliesWholeManifest reports whether the object must come from a kubernetes_manifest. That is so if Terraform owns a field
// that no partial resource, such as kubernetes_labels, can set.
func appliesWholeManifest(f remedy.Target) bool {
	for _, entry := range f.Object.ManagedFields {
		if entry.Manager != f.Writer {
			continue
		}
		for _, path := range fields.SetOf(entry).LeafPaths() {
			// kubernetes_env also owns the name of its container.
			isKey := path.Last().Name == "name" && path.Parent().Last().Kind == fields.ByKey
			if !isKey && terraformPartOf(remedy.Target{Object: f.Object, Path: path}) == "" {
				return true
			}
		}
	}
	return false
}

// terraformPartOf returns the Terraform resource that applies only this part of an object, or "". Such resources use the same
// field manager as kubernetes_manifest.
func terraformPartOf(f remedy.Target) string {
	goesThrough := func(name string) bool {
		return slices.ContainsFunc(f.Path, func(element fields.Element) bool { return element.Name == name })
	}
	switch {
	case f.Path.Under("metadata", "labels"):
		return "kubernetes_labels"
	case goesThrough("annotations"):
		return "kubernetes_annotations"
	case goesThrough("env"):
		return "kubernetes_env"
	case f.Object.Is("", "Node") && goesThrough("taints"):
		return "kubernetes_node_taint"
	case f.Object.Is("", "ConfigMap") && f.Path.Under("data"):
		return "kubernetes_config_map_v1_data"
	case f.Object.Is("", "Secret") && f.Path.Under("data"):
		return "kubernetes_secret_v1_data"
	}
	return ""
}

// manifestPath writes a path for kubernetes_manifest, which compares paths exactly: data.level does not match data["level"].
func manifestPath(path fields.Path) string {
	var out strings.Builder
	for i, element := range path {
		isKey := element.Kind == fields.ByName && i > 0 && isTerraformMap(path, i)
		switch {
		case isKey:
			out.WriteString("[" + remedy.Quote(element.Name) + "]")
		case remedy.IsIdentifier(element):
			out.WriteString("." + element.Name)
		default:
			out.WriteString(remedy.DottedPath(fields.Path{element}))
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// terraformIgnoreChanges returns the fix that makes a typed resource, such as kubernetes_deployment, leave a field to another writer.
func terraformIgnoreChanges(f remedy.Target) []report.Fix {
	path, caveat := f.Positional()
	return []report.Fix{{
		Summary: f.IgnoreRisk() + "Append the path to the resource's ignore_changes. " +
			"Run terraform validate to check the block names." + caveat,
		Snippet: remedy.Lines("lifecycle {", "  ignore_changes = ["+terraformPath(path)+"]", "}"),
	}}
}

// hclString quotes a string, and escapes what HCL would read as a template.
func hclString(s string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(remedy.Quote(s))
}

// terraformPath writes a path for the provider's typed resources: in snake case, with [0] after each nested block.
func terraformPath(path fields.Path) string {
	var out strings.Builder
	for i, element := range path {
		switch {
		case element.Kind != fields.ByName:
			out.WriteString(element.String())
		case i > 0 && isTerraformMap(path, i):
			out.WriteString("[" + hclString(element.Name) + "]")
		default:
			out.WriteString("." + terraformName(element.Name))
			opensBlock := i+1 < len(path) && path[i+1].Kind == fields.ByName && !isTerraformMap(path, i+1)
			if opensBlock {
				out.WriteString("[0]")
			}
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// isTerraformMap reports whether path[:length] is a map with free keys, and not a block.
func isTerraformMap(path fields.Path, length int) bool {
	switch path[:length].Last().Name {
	case "limits", "requests", "hard", "capacity", "volumeAttributes":
		return true
	case "selector":
		// The selector of a Service is a map, and the selector of a workload is a block.
		isBlock := path.Last().Name == "matchLabels" || path.Last().Name == "matchExpressions"
		return len(path) == length+1 && !isBlock
	case "parameters":
		// These are the parameters of a StorageClass.
		return length == 1
	}
	return path[:length].HoldsKeys()
}

var (
	// terraformBlocks are the lists whose blocks the provider names in the singular.
	terraformBlocks = map[string]string{
		"containers": "container", "initContainers": "init_container", "ports": "port", "volumes": "volume",
		"volumeMounts": "volume_mount", "tolerations": "toleration", "rules": "rule", "subjects": "subject", "webhooks": "webhook",
	}
	wordBreaks = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	nonWord    = regexp.MustCompile(`\W`)
)

func terraformName(field string) string {
	snakeCase := strings.ToLower(wordBreaks.ReplaceAllString(field, "${1}_$2"))
	return cmp.Or(terraformBlocks[field], nonWord.ReplaceAllString(snakeCase, "_"))
}
