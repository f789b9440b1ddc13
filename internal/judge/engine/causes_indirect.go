package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file links findings that no owner or reference connects directly. A family is a top-level owner and all objects below it.
// An actor is the user or the field manager that writes. A pass is one reconcile.
//
// tie(effect, cause) makes one finding the side effect of another. It does nothing if the effect has a cause already, so the first
// match wins. A Symptom is a controller's reaction to something else. A Wasted finding is about requests that achieve nothing, which
// show that a controller keeps reconciling, but not why.

// linkSource links a finding with those on the objects that claim its object as theirs to write, as a Certificate claims its Secret.
func (l *linker) linkSource(f *rules.Finding) {
	for _, source := range l.graph.Claimants(f.Track) {
		for _, onSource := range l.byTrack[source] {
			switch {
			// A fight has its cause in its writers. Each turn wakes the source's controller, whose status then follows.
			// A state that does not repeat, such as an app's failed sync, may have another cause.
			case f.Fight && onSource.Symptom && !onSource.Fight && onSource.Evidence.Changes > 0:
				tie(onSource, f)
			case !f.Fight && (onSource.Recreates || (onSource.StoresVersions() && !onSource.Symptom)):
				tie(f, onSource)
			}
		}
	}
}

// linkFamilies makes one incident of what one actor does to a family in the same passes. It goes through a family's findings, the
// likeliest cause first. Each is tied to an earlier leader if it can be, and otherwise becomes a leader.
func (l *linker) linkFamilies() {
	roots := lists.Filter(l.ranked, func(f *rules.Finding) bool { return f.Cause == nil })
	for _, members := range lists.GroupBy(roots, func(f *rules.Finding) *history.Track { return l.graph.Head(f.Track) }) {
		slices.SortStableFunc(members, leadsFamily)
		var leaders []*rules.Finding
		for _, f := range members {
			for _, leader := range lists.Head(leaders, maxLeaders) {
				if comeTogether(f, leader) {
					tie(f, leader)
					// A finding of another rule that is more than a reaction is a fault of its own, which fixing the leader would not
					// end.
					f.KeepsFixes = f.Cause != nil && !f.Wasted && !f.Symptom && f.Rule != leader.Rule
				}
			}
			if f.Cause == nil {
				leaders = append(leaders, f)
			}
		}
	}
}

// maxLeaders keeps the linking linear, however many findings one family or one actor has.
const maxLeaders = 16

// leadsFamily sorts first the finding that keeps starting reconciles: a stored change, or else a failure. It ignores counts, so
// that families with the same fault get the same root cause.
func leadsFamily(a, b *rules.Finding) int {
	return cmp.Or(
		lists.FalseFirst(a.Severity == report.Info, b.Severity == report.Info),
		lists.FalseFirst(a.Wasted, b.Wasted),
		lists.FalseFirst(a.StoresNothing, b.StoresNothing),
		lists.FalseFirst(a.Symptom, b.Symptom),
		// A new pod template replaces the pods, and each step of that wakes the controller again.
		lists.FalseFirst(!a.Field.Under("spec", "template"), !b.Field.Under("spec", "template")),
		cmp.Compare(a.Rank, b.Rank),
		a.Object.Compare(b.Object),
	)
}

// comeTogether reports whether two findings of one family are of the same passes of one controller.
func comeTogether(effect, cause *rules.Finding) bool {
	switch {
	// Only a fight explains a fight. And on one object, linkWithin has already tied what belongs together.
	case effect.Fight && !cause.Fight, effect.Track == cause.Track && !effect.Wasted:
		return false
	case effect.Wasted && (cause.StoresVersions() || cause.Recreates):
		// Whoever makes the change, it wakes the family's controller.
		return true
	case !shareActor(effect, cause) && len(effect.Evidence.Writers) > 0 && len(cause.Evidence.Writers) > 0:
		return false
	}
	return effect.Wasted || haveSamePace(effect, cause)
}

func shareActor(a, b *rules.Finding) bool {
	return slices.ContainsFunc(a.Evidence.Writers, func(x report.Writer) bool {
		return slices.ContainsFunc(b.Evidence.Writers, func(y report.Writer) bool {
			if x.User != "" && y.User != "" {
				return x.User == y.User
			}
			return x.Manager == y.Manager
		})
	})
}

// haveSamePace reports whether two loops repeat at about the same pace. One pass can write one object several times.
func haveSamePace(a, b *rules.Finding) bool {
	const factor = 4
	first, second := a.Evidence.PeriodSeconds, b.Evidence.PeriodSeconds
	return a.Evidence.Changes > 0 && b.Evidence.Changes > 0 && max(first, second) <= factor*max(1, min(first, second))
}

// linkActors ties wasted requests to a loop of the same user on another kind of object. It is for objects without an owner, which
// linkFamilies cannot reach.
func (l *linker) linkActors() {
	loops := map[string][]*rules.Finding{}
	for _, f := range l.ranked {
		for _, writer := range f.Evidence.Writers {
			// A deployment tool writes the objects of many unrelated apps as one user.
			servesMany := tools.ManagerOf(writer.Manager, "").Role == tools.Deployer
			// A watch shows a field manager but no user, and a sample of requests shows a user but no manager. They can be matched only
			// by the name of the service account, so a generic manager name such as "manager" is of no use.
			actor := cmp.Or(writer.User, writer.Manager)
			identifiesProgram := writer.User != "" || (actor != "" && !tools.IsSharedName(actor))
			if !f.Wasted && f.Evidence.Changes > 0 && identifiesProgram && !servesMany && len(loops[actor]) < maxLeaders {
				loops[actor] = append(loops[actor], f)
			}
		}
	}
	for _, f := range l.ranked {
		// What has an owner is woken by its own family.
		if !f.Wasted || f.Cause != nil || len(f.Evidence.Writers) == 0 || l.graph.Head(f.Track) != f.Track {
			continue
		}
		user := f.Evidence.Writers[0].User
		for _, loop := range slices.Concat(loops[user], loops[programOfAccount(user)]) {
			if loop.Object.Kind != f.Object.Kind && haveSamePace(f, loop) {
				tie(f, loop)
			}
		}
	}
}

// linkStartedTogether is for a cluster-scoped object without an owner that keeps being recreated. It makes that the cause of the
// symptoms and the other such loops that the same user began at the same moment. A cluster-scoped child cannot have a namespaced
// owner, so no reference leads from it to its family.
func (l *linker) linkStartedTogether() {
	causes := map[string][]*rules.Finding{}
	for _, f := range l.ranked {
		if f.Cause != nil || f.Since.IsZero() || len(f.Evidence.Writers) != 1 || f.Evidence.Writers[0].User == "" {
			continue
		}
		user := f.Evidence.Writers[0].User
		isOwnerless := f.Recreates && f.Object.Namespace == "" && l.graph.Head(f.Track) == f.Track
		for _, cause := range causes[user] {
			if (isOwnerless || f.Symptom) && f.Since.Sub(cause.Since).Abs() <= sameMoment && haveSamePace(f, cause) {
				tie(f, cause)
			}
		}
		if isOwnerless && f.Cause == nil && len(causes[user]) < maxLeaders {
			causes[user] = append(causes[user], f)
		}
	}
}

// linkSamePasses makes one incident of the requests that store nothing, if one user began them at the same moment and sends them at the
// same pace, to objects of one name without an owner. Those are one operator's children, although nothing refers to their owner.
func (l *linker) linkSamePasses() {
	type work struct{ user, namespace, name string }
	unowned := lists.Filter(l.ranked, func(f *rules.Finding) bool {
		hasOneUser := len(f.Evidence.Writers) == 1 && f.Evidence.Writers[0].User != ""
		return f.Cause == nil && f.StoresNothing && hasOneUser && !f.Since.IsZero() && l.graph.Head(f.Track) == f.Track
	})
	workOf := func(f *rules.Finding) work {
		return work{f.Evidence.Writers[0].User, f.Object.Namespace, f.Object.Name}
	}
	for _, alike := range lists.GroupBy(unowned, workOf) {
		leader := alike[0]
		for _, f := range alike[1:] {
			if f.Since.Sub(leader.Since).Abs() <= sameMoment && haveSamePace(f, leader) {
				tie(f, leader)
				f.KeepsFixes = f.Cause != nil && f.Rule != leader.Rule
			}
		}
	}
}

// sameMoment allows for times in whole seconds, and for the steps of one pass.
const sameMoment = 2 * time.Second

// accountSuffix is what charts add to the name of a program to name its service account.
var accountSuffix = regexp.MustCompile(`-(?:sa|service-?account)$`)

// programOfAccount returns the name of the program after which a service account is probably called, or "".
func programOfAccount(user string) string {
	_, name, _ := object.ServiceAccountOf(user)
	return accountSuffix.ReplaceAllString(name, "")
}

// linkCounted ties refusals that the server has only counted, with no object and no client, to a failure that quotes such a refusal.
func (l *linker) linkCounted() {
	for _, f := range l.ranked {
		isOnlyCounted := f.StoresNothing && object.IsUnnamed(f.Object) && len(f.Evidence.Writers) == 0 && f.Evidence.Failure == nil
		if !isOnlyCounted {
			continue
		}
		for _, cause := range l.ranked {
			if failure := cause.Evidence.Failure; failure != nil && quotesRefusalOf(failure.Message, f.Object) {
				tie(f, cause)
			}
		}
	}
}

// quotesRefusalOf looks for the two ways in which the server names an object in an error: Kind.group "name" and resource.group "name".
func quotesRefusalOf(message string, ref report.ObjectRef) bool {
	return slices.ContainsFunc([]string{ref.Kind, object.Plural(ref.Kind)}, func(name string) bool {
		return strings.Contains(" "+message, " "+plain.Join(".", name, ref.Group())+` "`)
	})
}

// linkAlike makes one incident of the findings to which their rule has given the same IncidentKey. Each keeps its own fixes.
func (l *linker) linkAlike() {
	marked := lists.Filter(l.ranked, func(f *rules.Finding) bool { return f.IncidentKey != "" && f.Cause == nil })
	for _, alike := range lists.GroupBy(marked, func(f *rules.Finding) string { return f.Rule + f.IncidentKey }) {
		for _, f := range alike[1:] {
			tie(f, alike[0])
			f.KeepsFixes = true
		}
		joined := 1 + lists.Count(alike, func(f *rules.Finding) bool { return f.Cause == alike[0] })
		if joined > 1 && alike[0].OnJoined != nil {
			alike[0].OnJoined(joined)
		}
	}
}
