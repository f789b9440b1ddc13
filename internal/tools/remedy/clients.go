package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Look returns a driftcheck command for a TYPE or a TYPE/NAME. The target may be "". The command reads the files if there are any.
// Otherwise it reads the cluster, in all namespaces unless a namespace or a name is given.
func (k Kubectl) Look(command, target, namespace string, files []string, flags ...string) string {
	words := []string{"driftcheck", command}
	if target != "" {
		// The target comes from the data. Without leading dashes, it cannot be read as a flag.
		words = append(words, strings.TrimLeft(target, "-"))
	}
	if namespace == "" && len(files) == 0 && !strings.Contains(target, "/") {
		words = append(words, "-A")
	}
	for _, file := range files {
		flags = append(slices.Clip(flags), "--from", file)
	}
	if len(files) > 0 {
		k = Kubectl{}
	}
	return k.command(namespace, words, flags)
}

// RightsOf returns the command that lists what a user may do in a namespace. For a service account, the default is its own namespace.
func (k Kubectl) RightsOf(user, namespace string) string {
	own, _, _ := object.ServiceAccountOf(user)
	return k.command(cmp.Or(namespace, own), []string{"auth", "can-i", "--list"}, []string{"--as=" + user})
}

// LogOf returns the command that shows the latest lines of a program's log.
func (k Kubectl) LogOf(program report.Program) string {
	target := program.Workload
	if program.Pod != "" {
		target = "pod/" + program.Pod
	}
	return k.command(program.Namespace, []string{"logs", strings.TrimLeft(target, "-")}, []string{"--tail=100"})
}
