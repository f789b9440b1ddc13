package rules

import (
	"fmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// This file says where pods that keep being lost were placed, and what placed them there.

// noteCommonNode names the node, if all the lost pods were on one.
func (f *Finding) noteCommonNode(lost []shape.Child) {
	node := lost[0].Node
	if node != "" && lists.All(lost, func(child shape.Child) bool { return child.Node == node }) {
		f.note("All of them were on the node %s.", node)
	}
}

// cureForAddedSelector returns the fix for a pod that its node rejects for a nodeSelector that the workload does not have, or "".
// The workload's controller knows nothing of that selector, so it keeps making pods for that node.
func cureForAddedSelector(f *Finding, pod *history.Track) string {
	if !pod.WasRead() || !f.Track.WasRead() || pod.Last().Ending().Reason != "NodeAffinity" {
		return ""
	}
	template := f.Track.Last().Get("spec.template.spec")
	var added []string
	for _, label := range value.Members(pod.Last().Get("spec.nodeSelector").Raw) {
		if template.Exists() && value.Field(template.Get("nodeSelector").Raw, label.Name) == "" {
			added = append(added, label.Name+"="+value.Text(label.JSON))
		}
	}
	if added == nil {
		return ""
	}
	f.note("The pod has the nodeSelector %s, and the pod template does not. So it is added when the pod is created.", plain.List(added, 3))
	return fmt.Sprintf("Put that nodeSelector into the pod template of %s, or stop admission from adding it. "+
		"It comes from a webhook, a RuntimeClass, or the namespace's annotation scheduler.alpha.kubernetes.io/node-selector.", f.Object)
}
