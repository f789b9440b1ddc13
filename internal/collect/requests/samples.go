package requests

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// A Look has two sources for the writes that make no version. The server's counters say how many there are for each verb and resource
// (a WriteType), in the whole cluster. Its list of the requests in flight, which the Look reads again and again, catches some of their
// senders. This file turns both into input for the rules.
//
// A suspect is one user's writes of one WriteType to one place: an object or, for creates, a namespace. A tally says how often a suspect
// was caught without a new version following.

// maxOwners bounds the walk from a caught object up to the named one.
const maxOwners = 4

// watchOn finds the watch that would have brought a version made by the suspect.
func (l *Look) watchOn(caught suspect) (Watch, bool) {
	for _, w := range l.watchesOf(caught.GroupResource) {
		inNamespace := !w.Query.Type.Namespaced || w.Query.Namespace == "" || w.Query.Namespace == caught.namespace
		// A create in flight shows no name, so it may be for the watched object.
		hasName := w.Query.Name == "" || w.Query.Name == caught.name || caught.Verb == "create"
		if inNamespace && hasName {
			return w, true
		}
	}
	return Watch{}, false
}

// suspectsAmong returns the users who were caught sending one of the writes to a watched object that did not change.
func (l *Look) suspectsAmong(writes []cluster.WriteType) map[suspect]tally {
	suspects := l.caught.withoutVersion()
	maps.DeleteFunc(suspects, func(caught suspect, _ tally) bool {
		_, watched := l.watchOn(caught)
		return !watched || !slices.Contains(writes, caught.WriteType)
	})
	return suspects
}

// accountFor reports whether sampling may stop early: each of the writes has a suspect, and no suspect still needs more catches.
func accountFor(suspects map[suspect]tally, writes []cluster.WriteType) bool {
	accountedFor := map[cluster.WriteType]bool{}
	for caught, tally := range suspects {
		if tally.times < rules.MinCaught {
			return false
		}
		accountedFor[caught.WriteType] = true
	}
	return len(accountedFor) == len(writes)
}

// publish reads the counters, and hands the rules all that is known so far.
func (l *Look) publish(ctx context.Context) error {
	// After Ctrl-C, one last short reading still gives the counts so far.
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastReading)
		defer cancel()
	}
	if err := l.readCounts(ctx); err != nil {
		return err
	}
	// The versions of the latest writes may still be on their way.
	if len(l.caught.withoutVersion()) > 0 {
		pause(ctx, watchDelay)
	}
	for caught, tally := range l.caught.withoutVersion() {
		w, watched := l.watchOn(caught)
		// A version may only be late. So the counters must confirm that some writes of this type stored nothing or were refused.
		isConfirmed := l.counts[caught.WriteType].Unstored() > 0
		if watched && tally.times >= rules.MinCaught && isConfirmed {
			l.fetchPlace(ctx, w, caught)
			l.publishSuspect(w, caught, tally)
		}
	}
	// The counters are for all namespaces, so alone they prove nothing about a part of the cluster.
	if l.CoversCluster {
		l.publishTypes()
	}
	return nil
}

func refTo(t cluster.Type, namespace, name string) report.ObjectRef {
	return report.ObjectRef{APIVersion: t.GroupVersion().String(), Kind: t.Kind, Namespace: namespace, Name: name}
}

func (l *Look) publishSuspect(w Watch, caught suspect, tally tally) {
	target := refTo(w.Query.Type, caught.namespace, caught.name)
	l.Out.Add(&object.Observation{Related: !l.AsksAbout(target), Sample: &object.RequestSample{
		Target:       target,
		User:         caught.user,
		Verb:         caught.Verb,
		Subresource:  caught.Subresource,
		Caught:       tally.times,
		Last:         tally.last,
		CaughtOnType: l.caught.caughtOn(caught.WriteType),
		Counts:       l.counts[caught.WriteType],
	}})
}

// publishTypes reports the counts of whole types, which show a loop even if no writer was caught.
func (l *Look) publishTypes() {
	for write, counts := range l.counts {
		// A type that is watched only for the children of a named object is not one that the user asked about.
		watches := lists.Filter(l.watchesOf(write.GroupResource), func(w Watch) bool { return !w.ForChildren })
		if len(watches) > 0 && counts.Unstored() >= rules.MinCounted {
			l.Out.Add(&object.Observation{Sample: &object.RequestSample{
				Target:       refTo(watches[0].Query.Type, "", object.AnyName),
				Verb:         write.Verb,
				Subresource:  write.Subresource,
				MostlyBy:     l.mainSender(write),
				CaughtOnType: l.caught.caughtOn(write),
				Counts:       counts,
			}})
		}
	}
}

// mainSender returns the user who has sent nearly all the caught writes of a type that made no version, or "". A client that goes round
// many objects is rarely caught twice on one of them.
func (l *Look) mainSender(write cluster.WriteType) string {
	byUser, all := map[string]int{}, 0
	for caught, tally := range l.caught.withoutVersion() {
		if _, watched := l.watchOn(caught); watched && caught.WriteType == write {
			byUser[caught.user] += tally.times
			all += tally.times
		}
	}
	// A dry run makes no version either, and looks the same in flight.
	counts := l.counts[write]
	for user, times := range byUser {
		if times >= rules.MinCaught && 5*times >= 4*all && 4*counts.DryRuns <= counts.Unstored() {
			return user
		}
	}
	return ""
}

// fetchPlace reads, once, what the survey may have left out: the whole object and its owners or, for a create, the existing
// objects of that type. Errors are ignored, because a finding only has less detail without them.
func (l *Look) fetchPlace(ctx context.Context, w Watch, caught suspect) {
	if l.isFetched[caught.place()] {
		return
	}
	// Bound the memory of a long watch. A place is then read once more.
	if len(l.isFetched) >= 2*maxCaught {
		clear(l.isFetched)
	}
	l.isFetched[caught.place()] = true
	if caught.name == object.AnyName {
		siblings := cluster.Query{Type: w.Query.Type, Namespace: caught.namespace, MetadataOnly: true}
		_ = l.Client.Feed(siblings, l.Out.AddRelated).ListCurrent(ctx)
		return
	}
	next := w.Query.Type
	name := caught.name
	for range maxOwners {
		o, err := l.Client.Get(ctx, next, caught.namespace, name)
		if err != nil {
			return
		}
		l.Out.AddRelated(&object.Observation{Object: o, Snapshot: true})
		owner, owned := o.Owner()
		at := slices.IndexFunc(l.Types, func(t cluster.Type) bool { return t.Kind == owner.Kind && t.Group == owner.Group() })
		// The owners are needed only to connect a child to the object that the user has named.
		if !owned || at < 0 || !w.ForChildren {
			return
		}
		next = l.Types[at]
		name = owner.Name
	}
}

// reportUncaught reports writes that the counters show, but that could not be traced to an object. Otherwise the cluster would
// seem healthy.
func (l *Look) reportUncaught() {
	// A suspect outside the scope counts too: it shows that the writes are not for what the user asked about.
	attributed := map[cluster.WriteType]bool{}
	for caught, tally := range l.caught.withoutVersion() {
		if tally.times >= rules.MinCaught {
			attributed[caught.WriteType] = true
		}
	}
	for write, counts := range l.counts {
		// A few conflicts among many real writes are ordinary.
		isMost := 2*counts.Unstored() > counts.All()
		isWatched := len(l.watchesOf(write.GroupResource)) > 0
		// Refusals are among the unstored writes. Retries back off, so fewer of those are enough.
		const minRefusals = 3
		isRepeated := counts.Unstored() >= rules.MinCounted || counts.Refusals() >= minRefusals
		if isRepeated && isMost && isWatched && !attributed[write] {
			resource := plain.Join("/", write.String(), write.Subresource)
			span := plain.Duration(counts.Span())
			outcome := "stored nothing"
			if 2*counts.Refusals() > counts.Unstored() {
				outcome = fmt.Sprint("were mostly refused with ", counts.CommonestCode())
			}
			if user := l.mainSender(write); user != "" {
				span += ", mostly from " + plain.User(user)
			}
			l.Out.Unchecked(report.Gap{
				What: fmt.Sprintf("%d requests to %s %s that %s in %s", counts.Unstored(), write.Verb, resource, outcome, span),
				Why: "this count is for the whole cluster; too few were caught in flight to name an object; " +
					"use a longer --for to catch more",
			})
		}
	}
}
