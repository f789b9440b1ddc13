package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// linker ties side effects to their root cause, so that one incident reads as one verdict. One finding can cause another if they rest
// on the same writes, or if they overlap in time and something connects their objects, such as an owner. The flags that it goes by are
// explained at rules.Finding.
type linker struct {
	graph *family.Graph
	// ranked has the findings that can be a cause or an effect, the likeliest cause first. byTrack keeps that order.
	ranked  []*rules.Finding
	byTrack map[*history.Track][]*rules.Finding
	// byName has indexes into ranked. Each is listed under its object's namespace, and again under family.AnyNamespace.
	byName map[types.NamespacedName][]int
}

// link gives each side effect its cause, completes the findings, and drops those that are unrelated to the objects that the user asked
// about.
func link(world *rules.World, findings []*rules.Finding) []*rules.Finding {
	slices.SortStableFunc(findings, func(a, b *rules.Finding) int { return a.Object.Compare(b.Object) })
	// Of the findings that rest only on Events, drop those that name no loop, and those whose Events another finding shows.
	findings = withoutRepeats(resolveAwaiting(findings))
	// A finding on reads is linked last, by linkReads.
	ranked := lists.Filter(findings, func(f *rules.Finding) bool { return isRanked(f) && f.Reads == nil })
	slices.SortStableFunc(ranked, likelierCauseFirst)
	l := newLinker(world.Graph, ranked)
	// An effect keeps the first cause that it gets, so the steps go from the strongest evidence to the weakest.
	for _, step := range []func(*rules.Finding){l.linkExplained, l.linkWithin, l.linkSource, l.linkOwner, l.linkReferences} {
		for _, f := range ranked {
			step(f)
		}
	}
	l.linkCopies()
	l.linkVersions()
	l.linkCounted()
	l.linkFamilies()
	l.linkActors()
	l.linkStartedTogether()
	l.linkSamePasses()
	l.linkAlike()
	l.linkReads(findings)
	// Drop what is harmless by itself, unless it has turned out to be the effect of a problem.
	findings = slices.DeleteFunc(findings, func(f *rules.Finding) bool {
		return f.OnlyAsEffect && (f.Cause == nil || root(f).Severity == report.Info)
	})
	return l.conclude(world, findings)
}

// conclude completes the findings, now that their causes are known. It keeps an incident as a whole if any of its findings is about
// an object that the user asked for, or about an owner of one.
func (l *linker) conclude(world *rules.World, findings []*rules.Finding) []*rules.Finding {
	above := ownersOfSubjects(world)

	relevant := map[*rules.Finding]bool{}
	for _, f := range findings {
		// An effect ends with its cause, even if it has not yet been quiet for long enough by itself.
		if root(f).Evidence.Stopped && f.Severity != report.Info {
			f.Stop(world.Now)
		}
		if l.isAskedFor(f) || (isRanked(f) && above[f.Track]) {
			relevant[root(f)] = true
		}
		if f.Cause == nil {
			world.AddContext(f)
		}
		world.AddController(f)
		l.recordEffect(f)
		f.Conclude()
	}
	return lists.Filter(findings, func(f *rules.Finding) bool { return relevant[root(f)] })
}

// ownersOfSubjects returns the direct and indirect owners of the objects that the user asked about. A Node does not count, because it
// owns its static pods and its Lease without managing them.
func ownersOfSubjects(world *rules.World) map[*history.Track]bool {
	above := map[*history.Track]bool{}
	for _, track := range world.Tracks {
		isSubject := func(below *history.Track) bool { return below.Subject }
		if !track.Subject && track.Ref.Kind != "Node" && slices.ContainsFunc(world.Descendants(track), isSubject) {
			above[track] = true
		}
	}
	return above
}

func newLinker(related *family.Graph, ranked []*rules.Finding) *linker {
	l := &linker{graph: related, ranked: ranked, byTrack: map[*history.Track][]*rules.Finding{}, byName: map[types.NamespacedName][]int{}}
	for place, f := range ranked {
		l.byTrack[f.Track] = append(l.byTrack[f.Track], f)
		for _, namespace := range []string{f.Object.Namespace, family.AnyNamespace} {
			name := types.NamespacedName{Namespace: namespace, Name: f.Object.Name}
			l.byName[name] = append(l.byName[name], place)
		}
	}
	return l
}

// isRanked reports whether a finding can be a cause or an effect at all. Its rule then has a rank, and a lower rank is a likelier cause.
func isRanked(f *rules.Finding) bool { return f.Rank > 0 }

// likelierCauseFirst orders findings so that one that can explain another comes before it. Problems come before notes, and wasted
// requests come after the rest. Then the rank of the rule decides. Within a rank, spec comes before metadata and status, Ready before
// other conditions, a finding that quotes an error before one that does not, and the busier one first.
func likelierCauseFirst(a, b *rules.Finding) int {
	isReady := func(f *rules.Finding) bool {
		conditionType, _ := f.Field.Condition()
		return conditionType == "Ready"
	}
	return cmp.Or(
		lists.FalseFirst(isMild(a), isMild(b)),
		lists.FalseFirst(a.Wasted, b.Wasted),
		cmp.Compare(a.Rank, b.Rank),
		lists.FalseFirst(a.Field.Under("status"), b.Field.Under("status")),
		lists.FalseFirst(a.Field.Under("metadata"), b.Field.Under("metadata")),
		lists.FalseFirst(!isReady(a), !isReady(b)),
		lists.FalseFirst(a.Evidence.Failure == nil, b.Evidence.Failure == nil),
		cmp.Compare(b.Evidence.Changes, a.Evidence.Changes),
	)
}

// isMild reports whether a finding is only a note. A loop that has stopped is info too, but it is not mild, because it still
// explains the findings that stopped with it.
func isMild(f *rules.Finding) bool { return f.Severity == report.Info && !f.Evidence.Stopped }

// isAskedFor reports whether a finding concerns a subject, which is an object that the user asked about.
func (l *linker) isAskedFor(f *rules.Finding) bool {
	if slices.ContainsFunc(f.Reads, func(read *rules.JudgedRead) bool { return read.Reading.Subject }) {
		return true
	}
	concerned := append([]*history.Track{f.Track}, f.Involves...)
	if isRanked(f) {
		concerned = slices.Concat(concerned, l.graph.Ancestors(f.Track), l.graph.Claimants(f.Track))
	}
	for _, ref := range slices.Concat(f.Explains, f.AppObjects) {
		concerned = append(concerned, l.graph.Named(ref))
	}
	return slices.ContainsFunc(concerned, func(track *history.Track) bool { return track.Subject })
}

// meantBy returns the findings on the objects that the references point to, except those on the object of from.
func (l *linker) meantBy(from *rules.Finding, references []family.Reference) (found []*rules.Finding) {
	for _, reference := range references {
		var places []int
		for _, namespace := range reference.Namespaces() {
			places = append(places, l.byName[types.NamespacedName{Namespace: namespace, Name: reference.Name}]...)
		}
		slices.Sort(places)
		for _, place := range places {
			if f := l.ranked[place]; f.Track != from.Track && reference.Means(f.Object) {
				found = append(found, f)
			}
		}
	}
	return found
}
