package family

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// Contest is a target object, with the source objects of one kind that each say that they write it. Two
// HorizontalPodAutoscalers for one Deployment are an example.
type Contest struct {
	tools.Claim
	Sources []*history.Track
}

// addClaims notes the targets that an object says it writes, as a Certificate names its Secret.
func (g *Graph) addClaims(source *history.Track) {
	// This spares unpacking most objects of a large cluster.
	if !tools.MayClaim(source.Ref) {
		return
	}
	o := source.Live()
	if o == nil || o.Deleting {
		return
	}
	for _, claim := range tools.ClaimsOf(o) {
		target := object.KeyOf(claim.Target)
		// Sources of one kind compete for a target, unless they agree to share it. A claim that shares gets a Contest of its own.
		at := slices.IndexFunc(g.contests[target], func(c *Contest) bool { return !c.Shares && c.Sources[0].Ref.Kind == o.Kind })
		if at < 0 || claim.Shares {
			contest := &Contest{Claim: claim, Sources: []*history.Track{source}}
			g.contests[target] = append(g.contests[target], contest)
			g.Contests = append(g.Contests, contest)
		} else if contest := g.contests[target][at]; lists.Last(contest.Sources) != source {
			contest.Sources = append(contest.Sources, source)
			// A controller would recreate this source if it were deleted, so its own advice is the one that works.
			if claim.Generated {
				contest.Cure = claim.Cure
			}
		}
	}
}

// Claimants returns the objects that name this one as theirs to write.
func (g *Graph) Claimants(track *history.Track) (sources []*history.Track) {
	for _, contest := range g.contests[object.KeyOf(track.Ref)] {
		sources = append(sources, contest.Sources...)
	}
	return sources
}

// Autoscalers returns the HorizontalPodAutoscalers that target an object.
func (g *Graph) Autoscalers(track *history.Track) []*history.Track {
	return lists.Filter(g.Claimants(track), func(source *history.Track) bool { return source.Ref.Kind == "HorizontalPodAutoscaler" })
}
