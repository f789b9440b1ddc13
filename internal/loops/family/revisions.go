package family

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// Revision is a pod template that a workload keeps, as a ReplicaSet or a ControllerRevision.
type Revision struct {
	*object.Object
	Number int64
	// Template is JSON, without the label that tells revisions apart.
	Template string
	// OnlyAudited means that only an audit log shows it. Such a log lacks the revisions that were not written in its time.
	OnlyAudited bool
}

// Revisions returns a workload's revisions, oldest first.
func (g *Graph) Revisions(workload *history.Track) (stored []Revision) {
	for _, o := range g.LiveChildren(workload, "ReplicaSet") {
		number, _ := strconv.ParseInt(o.Annotation("deployment.kubernetes.io/revision"), 10, 64) // 0 sorts first
		template := fields.Of("metadata", "labels", "pod-template-hash").Set(o.Get("spec.template").Raw, "")
		stored = append(stored, Revision{o, number, template, g.Find(o.Ref()).OnlyAudited})
	}
	for _, o := range g.LiveChildren(workload, "ControllerRevision") {
		// A ControllerRevision stores the template as a patch, with a directive that is not part of the template.
		template := value.With(o.Get("data.spec.template").Raw, "$patch", "")
		stored = append(stored, Revision{o, o.Get("revision").Int(), template, g.Find(o.Ref()).OnlyAudited})
	}
	slices.SortStableFunc(stored, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return stored
}

// TemplateChanges compares two pod templates of a workload.
func TemplateChanges(workload *object.Object, from, to string) []fields.Change {
	comparer := fields.Comparer{Layout: fields.Guessing(fields.OwnedLayout(workload)), Leaves: true}
	return comparer.Values(fields.Of("spec", "template"), from, to)
}
