package tools

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var kubectl = &Tool{
	Managers: []Manager{
		{
			Names:        []string{merge.ClientSideManager},
			About:        "kubectl apply",
			Role:         Deployer,
			GiveWay:      kubectlEditLastApplied,
			ServerSide:   "Use kubectl apply --server-side.",
			OnStatus:     always(`kubectl apply sends the status each time, and so always prints "configured".`),
			AppliesHooks: true,
		},
		{
			Names:        []string{"kubectl"},
			About:        "the name that kubectl uses for apply --server-side, drain and other commands",
			Role:         Deployer,
			GiveWay:      kubectlHandOver,
			OnStatus:     always("kubectl apply --server-side does not report the status as a change."),
			TakesOver:    func(_ Apply, entry object.Entry) bool { return merge.WroteLastApplied(entry) },
			ForceFlag:    "--force-conflicts",
			AppliesHooks: true,
		},
		{Names: []string{"kubectl-last-applied"}, About: "kubectl's keeper of the last-applied annotation", Role: Hand},
		{Names: []string{"kubectl-*"}, About: "a person or a script", Role: Hand, AppliesHooks: true},
	},
	Tracking: []string{"applyset.kubernetes.io/", "kubernetes.io/change-cause"},
}

func kubectlEditLastApplied(f remedy.Target) []report.Fix {
	return []report.Fix{{
		Summary: f.DropRisk() + "So first delete the field from the last-applied annotation, with this command. " +
			"Only then delete it from the manifest.",
		Command: f.Kubectl.On(f.Object.Ref(), "apply", "edit-last-applied"),
	}}
}

// kubectlHandOver is the fix for server-side apply, which keeps a dropped field as long as another manager owns it.
func kubectlHandOver(f remedy.Target) []report.Fix {
	const advice = "Wait until the other writer owns the field. Then drop it from the manifest and apply. The value then stays."
	return []report.Fix{{Summary: f.DropRisk() + advice, Risk: strings.TrimSpace(f.DropRisk())}}
}

// IsKubectl reports whether a manager is one of kubectl's commands.
func IsKubectl(manager string) bool {
	return manager == "kubectl" || strings.HasPrefix(manager, "kubectl-")
}

// AreKubectl reports whether there are writers, and all are people or their scripts.
func AreKubectl(writers []*history.Writer) bool {
	return len(writers) > 0 && lists.All(writers, func(w *history.Writer) bool { return IsKubectl(w.Manager) })
}

// IsByHand reports whether a write comes from a person or a script, with kubectl or a web console.
func IsByHand(manager, subresource string) bool {
	return IsKubectl(manager) || ManagerOf(manager, subresource).Role == Hand
}
