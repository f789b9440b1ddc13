package engine

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Flush folds in the versions that are held back to be put in order.
func (e *Engine) Flush() {
	for _, c := range e.clusters {
		c.store.Flush()
	}
}

// Relevant returns the objects that a replay needs in order to find the same: the families of the subjects,
// and of what the last report was about. It runs no rule, and changes nothing in what later reports say.
func (e *Engine) Relevant() map[object.Key]bool {
	relevant := map[object.Key]bool{}
	for _, c := range e.clusters {
		graph := family.SoFar(c.store)
		cores := lists.Filter(graph.Tracks, func(track *history.Track) bool { return track.Subject })
		cores = append(cores, lists.Map(c.concerned, graph.Named)...)
		for track := range graph.Relatives(cores) {
			relevant[object.KeyOf(track.Ref)] = true
		}
		for _, ref := range c.mentioned {
			relevant[object.KeyOf(ref)] = true
		}
	}
	return relevant
}

// noteObjectsOf keeps the objects that findings are about, and those that they only mention.
func (c *cluster) noteObjectsOf(findings []*rules.Finding) {
	c.concerned, c.mentioned = nil, nil
	for _, f := range findings {
		c.concerned = append(c.concerned, f.Object)
		c.mentioned = append(c.mentioned, slices.Concat(f.Affects, f.Blames, f.Explains, f.AppObjects, f.Evidence.Sources)...)
		c.mentioned = append(c.mentioned, lists.Map(f.Involves, func(track *history.Track) report.ObjectRef { return track.Ref })...)
		c.mentioned = append(c.mentioned, lists.Map(f.Evidence.Chain, func(link report.Link) report.ObjectRef { return link.Object })...)
	}
}
