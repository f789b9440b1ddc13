package survey

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// noteClusterScoped names the cluster-scoped custom types that a sweep of one namespace has left out. It names only those of an API
// group that has objects in the namespace, because the same operator is likely to work on both.
func (s *liveSurvey) noteClusterScoped(types []cluster.Type) {
	const shownKinds = 3
	if s.Namespace == "" || s.IsNamed() {
		return
	}
	var kinds []string
	for _, t := range lists.Filter(types, isSwept) {
		if _, isInUse := s.groupsFound.Load(t.Group); isInUse && !t.Namespaced && !object.IsBuiltIn(t.Group) {
			kinds = append(kinds, t.Kind)
		}
	}
	if len(kinds) > 0 {
		what := plain.List(kinds, shownKinds) + " objects"
		s.out.UncheckedIfQuiet(report.Gap{What: what, Why: "they are not in a namespace; add -A to check them"})
	}
}
