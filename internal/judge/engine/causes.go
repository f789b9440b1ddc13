package engine

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// linker ties side effects to their root cause, so that one incident reads as one verdict.
// A cause is shown by shared writes, or by overlap in time together with a link.
type linker struct {
	graph *family.Graph
	// ranked has the findings that can be a cause or an effect, the likeliest cause first. byTrack keeps that order.
	ranked  []*rules.Finding
	byTrack map[*history.Track][]*rules.Finding
	// byName has indexes into ranked. Each is listed under its object's namespace, and again under family.AnyNamespace.
	byName map[types.NamespacedName][]int
}

// link gives each side effect its cause, and drops the findings that are unrelated to the objects that the user asked about.
// An effect keeps the first cause that it gets, so the order of the steps matters.
func link(world *rules.World, findings []*rules.Finding) []*rules.Finding {
	slices.SortStableFunc(findings, func(a, b *rules.Finding) int { return a.Object.Compare(b.Object) })
	findings = withoutRepeats(resolveAwaiting(findings))
	ranked := lists.Filter(findings, func(f *rules.Finding) bool { return isRanked(f) && f.Reads == nil })
	slices.SortStableFunc(ranked, likelierCauseFirst)
	l := newLinker(world.Graph, ranked)
	for _, step := range []func(*rules.Finding){l.linkExplained, l.linkWithin, l.linkSource, l.linkOwner, l.linkReferences} {
		for _, f := range ranked {
			step(f)
		}
	}
	l.linkCopies()
	l.linkCounted()
	l.linkFamilies()
	l.linkActors()
	l.linkStartedTogether()
	l.linkAlike()
	l.linkReads(findings)
	findings = slices.DeleteFunc(findings, func(f *rules.Finding) bool {
		return f.OnlyAsEffect && (f.Cause == nil || root(f).Severity == report.Info)
	})
	above := ownersOfSubjects(world)

	relevant := map[*rules.Finding]bool{}
	for _, f := range findings {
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

// ownersOfSubjects returns the objects above those that the user asked about. They are of the same family, wherever they lie.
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

func isRanked(f *rules.Finding) bool { return f.Rank > 0 }

// resolveAwaiting decides on the findings that have Awaits set. Such a finding is kept only if its Event names an object that has
// a loop, and only the first one on each object. All other findings are kept.
func resolveAwaiting(findings []*rules.Finding) []*rules.Finding {
	standing := lists.Filter(findings, func(f *rules.Finding) bool { return f.Awaits == "" })
	loops := newLinker(nil, lists.Filter(standing, func(f *rules.Finding) bool { return f.Evidence.PeriodSeconds > 0 || f.Writes != nil }))
	accountedFor := map[*history.Track]bool{}
	for _, f := range standing {
		if f.Fight && len(f.Evidence.Events) > 0 {
			accountedFor[f.Track] = true
		}
	}
	for _, f := range findings {
		if f.Awaits == "" || accountedFor[f.Track] {
			continue
		}
		causes := loops.meantBy(f, family.NamedIn(f.Object, f.Awaits))
		at := slices.IndexFunc(causes, func(cause *rules.Finding) bool { return cause.Severity != report.Info && cause.Changes() })
		if at >= 0 {
			f.SayAwaited(causes[at].Object)
			standing = append(standing, f)
			accountedFor[f.Track] = true
		}
	}
	return standing
}

// withoutRepeats drops a finding that is based only on Events, if a flapping finding on the same object already shows those Events.
func withoutRepeats(findings []*rules.Finding) []*rules.Finding {
	type events struct {
		track  *history.Track
		reason string
	}
	flapping := map[events]bool{}
	for _, f := range lists.Filter(findings, func(f *rules.Finding) bool { return f.Flaps }) {
		for _, event := range f.Evidence.Events {
			flapping[events{f.Track, event.Reason}] = true
		}
	}
	return lists.Filter(findings, func(f *rules.Finding) bool {
		onlyEvents := len(f.Evidence.Events) > 0 && f.Writes == nil && !f.Flaps && !f.Fight
		return !onlyEvents || !flapping[events{f.Track, f.Evidence.Events[0].Reason}]
	})
}

// likelierCauseFirst orders findings so that one that can explain another comes before it.
func likelierCauseFirst(a, b *rules.Finding) int {
	isReady := func(f *rules.Finding) bool {
		conditionType, _ := f.Field.Condition()
		return conditionType == "Ready"
	}
	return cmp.Or(
		lists.FalseFirst(isMild(a), isMild(b)),
		lists.FalseFirst(a.Idle, b.Idle),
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

// root returns the root cause of a finding. It also sets Cause to that root on each finding on the way, so that a long chain is
// walked only once.
func root(f *rules.Finding) *rules.Finding {
	if f.Cause == nil {
		return f
	}
	f.Cause = root(f.Cause)
	return f.Cause
}

func (l *linker) isAskedFor(f *rules.Finding) bool {
	if slices.ContainsFunc(f.Reads, func(read *rules.JudgedRead) bool { return read.Reading.Subject }) {
		return true
	}
	concerned := append([]*history.Track{f.Track}, f.Involves...)
	if isRanked(f) {
		concerned = append(concerned, l.graph.Ancestors(f.Track)...)
	}
	for _, ref := range slices.Concat(f.Explains, f.About) {
		concerned = append(concerned, l.graph.Named(ref))
	}
	return slices.ContainsFunc(concerned, func(track *history.Track) bool { return track.Subject })
}

// linkExplained makes a finding the cause of the findings on the objects in its Explains and Involves. On the objects in its
// About, it explains only requests that achieve nothing.
func (l *linker) linkExplained(cause *rules.Finding) {
	effects := l.meantBy(cause, lists.Map(cause.Explains, family.To))
	for _, track := range cause.Involves {
		effects = append(effects, l.byTrack[track]...)
	}
	// An app that stays out of sync keeps applying its objects.
	for _, onMember := range l.meantBy(cause, lists.Map(cause.About, family.To)) {
		if onMember.Idle {
			tie(onMember, cause)
			if onMember.Cause == cause {
				cause.AdoptFields(onMember)
			}
		}
	}
	for _, effect := range effects {
		// An app may also be out of sync on other objects, which this cause does not explain.
		hasOtherTrouble := slices.ContainsFunc(effect.About, func(ref report.ObjectRef) bool {
			return len(cause.Evidence.Sources) > 0 && lists.All(l.byTrack[l.graph.Find(ref)], func(f *rules.Finding) bool { return f.Idle })
		})
		if (!effect.Fight || effect.Symptom) && !hasOtherTrouble {
			tie(effect, cause)
		}
	}
}

// linkWithin looks for a cause among the findings on the same object that are ranked before this one.
func (l *linker) linkWithin(effect *rules.Finding) {
	for _, cause := range l.byTrack[effect.Track] {
		if cause == effect {
			return
		}
		if explains(cause, effect) {
			tie(effect, cause)
		}
	}
}

// explains reports whether one finding can be the cause of another on the same object.
func explains(cause, effect *rules.Finding) bool {
	together := lists.Count(effect.Writes, func(seq int32) bool { return slices.Contains(cause.Writes, seq) })
	changeSameField := effect.Path != "" && effect.Path == cause.Path && effect.Changes() && cause.Changes()
	shareMostWrites := 2*together > min(len(effect.Writes), len(cause.Writes))
	switch {
	case effect.Idle && cause.Changes():
		// Each stored change starts a reconcile, which sends the requests that achieve nothing.
		return true
	case changeSameField, shareMostWrites:
		return true
	case effect.Fight && !effect.Symptom:
		// Two sources fight over all that they disagree on.
		return len(cause.Explains) > 0
	case effect.Follows != nil && cause.Field.Within(effect.Follows):
		return true
	case len(effect.Managers) > 0 && lists.All(effect.Managers, func(m string) bool { return slices.Contains(cause.Managers, m) }):
		return true
	}
	// Status reacts to spec and to itself. That a label moves at the same time shows nothing.
	onlyMetadata := cause.Field.Under("metadata") && len(cause.Writes) > 0 && len(cause.Explains) == 0
	return effect.Symptom && (!onlyMetadata || len(effect.Writes) == 0)
}

// linkOwner ties an object's root finding to that of its nearest owner that has one, in either direction.
func (l *linker) linkOwner(f *rules.Finding) {
	if f.Cause != nil {
		return
	}
	for _, owner := range l.graph.Ancestors(f.Track) {
		above := lists.Filter(l.byTrack[owner], func(other *rules.Finding) bool { return overlap(f, other) })
		for _, other := range above {
			if childLeads(f, other) {
				tie(other, f)
			} else {
				tie(f, other)
			}
		}
		if len(above) > 0 {
			return
		}
	}
}

// childLeads reports whether the finding on a child is the cause of the one on its owner, and not its effect. It is, for example,
// if the owner's status only reacts to the child. If the child's writes store nothing and the owner's do, it also sets
// KeepsFixes on the child.
func childLeads(child, owner *rules.Finding) bool {
	switch {
	case child.Idle || owner.Idle:
		return !child.Idle
	case child.Unstored && owner.Changes() && !owner.Flaps:
		// The stored change wakes the controller, and the refusal only comes with each pass.
		child.KeepsFixes = true
		return false
	case child.Fight && !owner.Fight:
		return true
	case owner.Field.Under("status") && owner.Fight && child.Changes() && !child.Symptom && !child.Field.Under("status"):
		// Spec outranks status, even where two writers fight over the status.
		return true
	case owner.Waits:
		return true
	case !owner.Symptom:
		return false
	}
	// The owner only reacts. A child's own fault explains that, and so does a child whose readiness flaps.
	return !child.Symptom || child.Flaps
}

// linkReferences looks for a cause on the objects that this one names, uses or runs on.
func (l *linker) linkReferences(f *rules.Finding) {
	if f.Cause != nil {
		return
	}
	references := lists.Map(f.Blames, family.To)
	if f.Symptom {
		references = append(references, family.Dependencies(f.Track)...)
	}
	if f.Symptom || (f.Field.Under("spec", "template") && !f.Fight) {
		references = append(references, lists.Map(family.Mounts(f.Track.Last()), family.To)...)
	}
	for _, cause := range l.meantBy(f, references) {
		// Requests that achieve nothing cannot reach another object.
		if f.Idle || !cause.Idle {
			tie(f, cause)
		}
	}
}

// tie sets the cause of an effect that has none yet, if the two overlap in time. It does nothing if that would form a cycle, or
// if the root cause is only info and the effect is a problem.
func tie(effect, cause *rules.Finding) {
	// A finding that goes on, even one that is only info, is not the effect of a loop that has stopped.
	outlasts := root(cause).Evidence.Stopped && !effect.Evidence.Stopped
	tooMild := root(cause).Severity == report.Info && (effect.Severity != report.Info || outlasts) && !endedWith(effect, root(cause))
	if effect.Cause == nil && root(cause) != effect && !tooMild && overlap(effect, cause) && !outlastsShuffle(effect, root(cause)) {
		effect.Cause = cause
	}
}

// outlastsShuffle reports whether wasted writes have a fault of their own, and clearly outnumber the reorderings of a list in
// status. They then also come when the list keeps its order, so sorting the list would not end them.
func outlastsShuffle(effect, cause *rules.Finding) bool {
	hasOwnFault := effect.Idle && len(effect.Evidence.Paths) > 0
	shufflesStatus := cause.IsShuffle && cause.Field.Under("status")
	outnumbers := activity.IsClearlyMore(effect.Evidence.Changes, cause.Evidence.Changes)
	return hasOwnFault && shufflesStatus && outnumbers && effect.Evidence.Period() > activity.HotPace
}

// endedWith reports whether cause has stopped, and effect has not repeated since. A slow effect may not yet have been quiet for
// long enough to count as stopped by itself.
func endedWith(effect, cause *rules.Finding) bool {
	const aftermath = 10 * time.Second
	last := effect.Evidence.Until
	return cause.Evidence.Stopped && !effect.Fight && !last.IsZero() && !last.After(cause.Evidence.Until.Add(aftermath))
}

// overlap reports whether two findings may have gone on at the same time. A finding without an end time is taken to go on.
// A finding without any times overlaps with all.
func overlap(a, b *rules.Finding) bool {
	if a.Track == b.Track && len(a.Writes) > 0 && len(b.Writes) > 0 {
		return slices.Min(a.Writes) <= slices.Max(b.Writes) && slices.Min(b.Writes) <= slices.Max(a.Writes)
	}
	// The next round of either may be yet to come, and Events are held back.
	slack := time.Minute + 2*max(a.Evidence.Period(), b.Evidence.Period())
	endsBefore := func(first, second *rules.Finding) bool {
		until := first.Evidence.Until
		if len(first.Evidence.Events) > 0 {
			until = until.Add(5 * time.Minute)
		}
		return !first.Evidence.Until.IsZero() && until.Add(slack).Before(second.Since)
	}
	return !endsBefore(a, b) && !endsBefore(b, a)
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
