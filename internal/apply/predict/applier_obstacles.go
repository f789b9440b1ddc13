package predict

import (
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// findConflicts finds the field conflicts that would fail a server-side apply, for an applier that does not force by default.
func (p *predictor) findConflicts() {
	// An applier that was inferred and owns nothing is a mere guess, and would conflict with the real one.
	onlyAssumed := p.Applier.Inferred && len(p.Applier.Entries) == 0 && !p.Applier.Helm
	// A tool has a ForceFlag only if it is known not to force by default.
	mayConflict := p.Applier.Method == merge.ServerSide && p.manager.ForceFlag != ""
	if !mayConflict || onlyAssumed {
		return
	}
	p.Conflicts = p.Applier.Conflicts(p.Type, p.Desired, p.Live)
	lastApplied := merge.LastApplied(p.Live)
	// Of the tools that do not force, only kubectl takes over the entry of a client-side apply.
	if p.manager.TakesOver == nil || lastApplied == nil {
		return
	}
	// The server lets kubectl take a field that still has the value of its last client-side apply.
	p.Conflicts = lists.Filter(p.Conflicts, func(conflict merge.Conflict) bool {
		return !value.Equal(conflict.Path.In(lastApplied.JSON), conflict.Path.In(p.Live.JSON))
	})
}

// checkAnnotationSize checks the size of the last-applied annotation locally. Our dry run does not update that annotation.
func (p *predictor) checkAnnotationSize() {
	if p.Applier.Method == merge.ClientSide && !p.Applier.Helm {
		p.noteOversize(p.merged)
	}
}

func (p *predictor) noteOversize(after *object.Object) {
	size := merge.AnnotationBytes(p.written, after)
	if size > validation.TotalAnnotationSizeLimitB {
		p.AnnotationBytes = size
	}
}
