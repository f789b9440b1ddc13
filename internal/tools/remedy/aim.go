package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// Kubectl writes commands that target the cluster that was checked. The zero value is for an unknown cluster.
type Kubectl struct {
	// Flags are kubectl's flags that choose the server and the identity.
	Flags []string
	// Kubeconfigs is the value of KUBECONFIG if it lists several files. The flag --kubeconfig takes only one.
	Kubeconfigs string
	// RecordedContext is the context that a recording names. In the reader's kubeconfig, that name may be another cluster's.
	RecordedContext string
	// ClusterName is what an export calls the cluster, if it holds several.
	ClusterName string
}

// Line writes a command of kubectl, flux, helm or argocd. Every suggested command is written here.
//
// The flags that select the cluster go between words and lastFlags. If the cluster is unknown, a command that may write gets a
// placeholder as its context, so that it fails until the reader fills that in. The result is "" if the program has no flags
// that can select this cluster.
func (k Kubectl) Line(words []string, lastFlags ...string) string {
	if words[0] == "argocd" {
		return k.argoCDLine(slices.Concat(words, lastFlags))
	}
	flags := k.flagsFor(words)
	if words[0] == "helm" {
		var supported bool
		if flags, supported = toHelmFlags(flags); !supported {
			return ""
		}
	}
	line := plain.Shell(slices.Concat(words, flags, lastFlags)...)
	if k.Kubeconfigs != "" {
		return "KUBECONFIG=" + plain.Shell(k.Kubeconfigs) + " " + line
	}
	return line
}

// flagsFor returns the flags that select the cluster. If Flags select none, a command that only reads gets the recorded context, if there
// is one. Any other command gets a placeholder.
func (k Kubectl) flagsFor(words []string) []string {
	context := k.RecordedContext
	switch {
	case k.choosesCluster():
		return k.Flags
	case !onlyReads(words):
		context = "<" + k.describeContext() + ">"
	case context == "":
		return k.Flags
	}
	return slices.Concat(k.Flags, []string{"--context", context})
}

// onlyReads lists the harmless commands, so that a new one counts as a write until it is added here.
func onlyReads(words []string) bool {
	reads := []string{
		"kubectl driftcheck", "kubectl get", "kubectl describe", "kubectl logs", "kubectl api-resources", "flux build", "helm history",
	}
	asksForRights := len(words) > 2 && words[1] == "auth" && words[2] == "can-i"
	return asksForRights || slices.Contains(reads, words[0]+" "+words[1])
}

func (k Kubectl) choosesCluster() bool {
	return slices.ContainsFunc(k.Flags, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains([]string{"--context", "--cluster", "--server", "-s", "--kubeconfig"}, name)
	})
}

func (k Kubectl) describeContext() string {
	if k.RecordedContext != "" {
		return "context that was recorded as " + k.RecordedContext
	}
	return "context of " + cmp.Or(k.ClusterName, "the checked cluster")
}

// argoCDLine always includes a placeholder for the Argo CD context. The CLI talks to the server of its last login, which is not
// in any kubeconfig, and with --core it is reported to ignore --kube-context. ARGOCD_SERVER is cleared because it overrides the
// context.
func (k Kubectl) argoCDLine(words []string) string {
	placeholder := "<Argo CD of " + cmp.Or(k.ClusterName, "the checked cluster") + ">"
	return "ARGOCD_SERVER= " + plain.Shell(append(words, "--argocd-context", placeholder)...)
}

// unknownToHelm lists kubectl flags that Helm does not have. Leaving one out would make Helm use another cluster or another user.
var unknownToHelm = []string{"--cluster", "--proxy-url", "--user", "--as-uid", "--as-user-extra"}

var helmFlags = map[string]string{
	"--context": "--kube-context", "--server": "--kube-apiserver", "--as": "--kube-as-user", "--as-group": "--kube-as-group",
	"--certificate-authority": "--kube-ca-file", "--tls-server-name": "--kube-tls-server-name",
	"--insecure-skip-tls-verify": "--kube-insecure-skip-tls-verify",
}

func toHelmFlags(flags []string) (translated []string, supported bool) {
	for _, word := range flags {
		name, _, _ := strings.Cut(word, "=")
		if slices.Contains(unknownToHelm, name) {
			return nil, false
		}
		translated = append(translated, cmp.Or(helmFlags[name], name)+word[len(name):])
	}
	return translated, true
}
