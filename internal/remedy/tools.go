// Package remedy knows which tool a field manager is, and writes fixes in that tool's own syntax.
package remedy

import (
	"path"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// role decides who should give way in a fight.
type role int

const (
	// A controller computes the value from what it observes.
	controller role = iota
	// An autoscaler writes through the scale subresource.
	autoscaler
	// A deployer writes what a file says.
	deployer
	// A hand tool is run by a person or a script, for a single change.
	hand
)

type tool struct {
	// managers are patterns for path.Match; a name is matched up to its first slash.
	managers []string
	name     string
	role     role
	// yield tells the tool to leave a field alone. Without it, there is only general advice.
	yield func(Field) []report.Fix
}

// tools has one entry per tool; the first match wins. To support another tool, add an entry.
var tools = []tool{
	{[]string{"argocd", "argocd-controller", "argocd-application-controller"}, "Argo CD", deployer, argoCD},
	{[]string{"kustomize-controller"}, "Flux Kustomization", deployer, fluxKustomization},
	{[]string{"helm-controller"}, "Flux HelmRelease", deployer, fluxHelmRelease},
	{[]string{"helm"}, "Helm", deployer, helm},
	{[]string{"Terraform"}, "Terraform kubernetes_manifest", deployer, terraformManifest},
	{[]string{"HashiCorp"}, "Terraform", deployer, terraformTyped},
	{[]string{"pulumi-kubernetes*", "pulumi-resource-kubernetes"}, "Pulumi", deployer, pulumi},
	{[]string{"configsync.gke.io"}, "Config Sync", deployer, configSync},
	{[]string{"kapp"}, "Carvel kapp", deployer, kapp},
	{[]string{"fleetagent"}, "Rancher Fleet", deployer, fleet},
	{[]string{"kubectl-client-side-apply"}, "kubectl apply", deployer, kubectlClientSide},
	{[]string{"kubectl"}, "usually kubectl apply --server-side", deployer, kubectlServerSide},
	{[]string{"kubectl-last-applied"}, "kubectl's keeper of the last-applied annotation", hand, nil},
	{[]string{"kubectl-*"}, "a person or a script", hand, nil},
	{[]string{"flux-client-side-apply"}, "a person adding fields that Flux should keep", hand, nil},
	{[]string{"Mozilla"}, "a web console", hand, nil},

	{[]string{"cnrm-controller-manager"}, "Config Connector", controller, configConnector},
	{[]string{"*.crossplane.io", "provider-kubernetes"}, "Crossplane", controller, nil},
	{[]string{"kube-controller-manager"}, "a built-in controller", controller, nil},
	{[]string{"keda"}, "KEDA", controller, nil},
	{[]string{"cert-manager-cainjector"}, "cert-manager's CA injector", controller, nil},
	{[]string{"cert-manager-*"}, "cert-manager", controller, nil},
	{[]string{"pilot-discovery"}, "Istio", controller, nil},
	{[]string{"Reloader"}, "Stakater Reloader", controller, nil},
	{[]string{"olm", "catalog"}, "Operator Lifecycle Manager", controller, nil},
	{[]string{"external-secrets"}, "External Secrets", controller, nil},
	{[]string{"openshift-controller-manager"}, "OpenShift", controller, nil},

	{[]string{"before-first-apply"}, "no writer: what was there before the first server-side apply", controller, nil},
	{[]string{"ancient-changes"}, "no writer: the oldest entries, merged by the server", controller, nil},
	{[]string{"manager"}, "any operator built with kubebuilder; several can share this name", controller, nil},
	{[]string{"Go-http-client", "main"}, "some Go program that sets no name", controller, nil},
	{[]string{"OpenAPI-Generator"}, "some program that sets no name, usually Python", controller, nil},
	{[]string{"fabric8-kubernetes-client"}, "some Java program that sets no name", controller, nil},
}

func toolOf(manager, subresource string) tool {
	name, _, _ := strings.Cut(strings.TrimSuffix(manager, ".exe"), "/")
	switch {
	case subresource == "scale" && name == "kubectl":
		return tool{name: "kubectl scale", role: hand}
	case subresource == "scale":
		return tool{name: "an autoscaler", role: autoscaler}
	}
	for _, candidate := range tools {
		if slices.ContainsFunc(candidate.managers, func(pattern string) bool { matched, _ := path.Match(pattern, name); return matched }) {
			return candidate
		}
	}
	return tool{}
}

// Tool says in a few words what a manager is, or returns "" if the name is not known.
func Tool(manager, subresource string) string { return toolOf(manager, subresource).name }
