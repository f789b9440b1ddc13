package tools

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// clientLibraries are the names that a program gets when it sets none.
var clientLibraries = &Tool{
	Managers: []Manager{
		{Names: []string{"Mozilla"}, About: "a web console", Role: Hand},
		{Names: []string{"manager"}, About: "a name that many operators use, as it is kubebuilder's default"},
		{Names: []string{"Go-http-client", "main"}, About: "some Go program that sets no name"},
		{Names: []string{"OpenAPI-Generator"}, About: "some program that sets no name, usually Python"},
		{Names: []string{"fabric8-kubernetes-client"}, About: "some Java program that sets no name"},
	},
}

// IsSharedName reports whether unrelated programs can write under this name. A program that sets no field manager gets the name
// of its binary, and many binaries have a one-word name such as controller or provider.
func IsSharedName(manager string) bool {
	if slices.ContainsFunc(clientLibraries.Managers, func(m Manager) bool { return m.hasName(manager) }) {
		return true
	}
	isOneWord := len(plain.Words(manager)) == 1 || manager == "controller-manager"
	return isOneWord && ManagerOf(manager, "").About == ""
}

// MayRunInPod is false for Kubernetes itself, and for the tools that a person or a pipeline runs.
func MayRunInPod(manager string) bool {
	known := ManagerOf(manager, "")
	isKubernetes := IsBuiltInController(manager) ||
		slices.ContainsFunc(kubernetes.Managers, func(m Manager) bool { return m.hasName(manager) })
	// An unknown manager has the zero Role, which is Controller. A tool with Programs is known to run in the cluster.
	return manager != "" && !isKubernetes && (known.Role == Controller || known.Programs != nil)
}
