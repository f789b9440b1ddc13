package survey

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file reads the members of an app: the objects that it deploys. A subject is an object that the user asked about, and context is
// read only to judge the subjects. A sweep is a run in which the user has named no type, object or release.

// member is the key in liveSurvey.members for an object that an app among the subjects deploys.
type member object.Key

// readMembers reads what an app deploys, as subjects. A sweep reads only the objects that the app's sync names, as context.
func (s *liveSurvey) readMembers(ctx context.Context, app *object.Object) {
	members := tools.MembersOf(app)
	// The records of its Helm release show upgrades that achieve nothing. A sweep reads them anyway.
	if release := tools.FluxReleaseOf(app); release.Name != "" && s.namesObjects() && members.Cluster == "" && s.Needs[rules.Children] {
		records := labels.Set{"owner": "helm", "name": release.Name}.String()
		s.replay(ctx, cluster.Query{Type: secrets, Namespace: release.Namespace, Labels: records, MetadataOnly: true})
	}
	switch {
	// The app deploys to another cluster. That is a gap only if the user has named what to check.
	case members.Cluster != "" && s.IsNamed():
		s.out.Gap(collect.DeploysElsewhere(app, members))
	case members.Cluster != "":
	case !s.IsNamed():
		s.readTroubled(ctx, app)
	// The app does not list its objects, but marks them with a label.
	case members.Labels != "":
		s.readMarked(ctx, members)
	default:
		s.readListed(ctx, members.Listed)
	}
}

// readTroubled reads, as context, the objects that an app's sync problem names. It reads none if the sync itself has failed.
func (s *liveSurvey) readTroubled(ctx context.Context, app *object.Object) {
	sync := tools.SyncProblemOf(app)
	if sync == nil || sync.Failed() || !s.Needs[rules.Apps] {
		return
	}
	for _, ref := range sync.Objects {
		if t, served := s.typeOf(ref.Group(), ref.Kind); served {
			s.readWhole(ctx, cluster.Query{Type: t, Namespace: ref.Namespace, Name: ref.Name})
		}
	}
}

// readWhole gets one object as context. The rules do without what the user may not get.
func (s *liveSurvey) readWhole(ctx context.Context, query cluster.Query) {
	s.once(getTask, query, func(query cluster.Query, _ func()) {
		if whole, err := s.Client.Get(ctx, query.Type, query.Namespace, query.Name); err == nil {
			s.out.AddRelated(&object.Observation{Object: whole, Snapshot: true})
		}
	})
}

// readListed reads a few members of a type by name, and more with one watch on their namespace.
func (s *liveSurvey) readListed(ctx context.Context, listed []report.ObjectRef) {
	const maxByName = 8
	isListed := func(o *object.Object) bool {
		_, known := s.members.Load(member(object.KeyOf(o.Ref())))
		return known
	}
	const noFallback = ""
	for _, ref := range listed {
		s.members.Store(member(object.KeyOf(ref).Clone()), true)
	}
	place := func(ref report.ObjectRef) [3]string { return [3]string{ref.Group(), ref.Kind, ref.Namespace} }
	for _, alike := range lists.GroupBy(listed, place) {
		t, served := s.typeOf(alike[0].Group(), alike[0].Kind)
		switch {
		case !served:
		case len(alike) > maxByName:
			s.readMemberType(ctx, cluster.Query{Type: t, Namespace: alike[0].Namespace}, noFallback, isListed)
		default:
			for _, ref := range alike {
				s.readMemberType(ctx, cluster.Query{Type: t, Namespace: ref.Namespace, Name: ref.Name}, noFallback, isListed)
			}
		}
	}
}

// readMarked finds the objects of an app or a release by their labels. It looks in every type and, if the user may, in every namespace.
func (s *liveSurvey) readMarked(ctx context.Context, members tools.Members) {
	for _, t := range lists.Filter(s.types, isSwept) {
		s.readMemberType(ctx, cluster.Query{Type: t, Labels: members.Labels}, members.Namespace, members.Has)
	}
}

// readMemberType replays a query, and takes the members in it as subjects. If the query is forbidden in all namespaces, it
// tries again in the namespace that fallback names.
func (s *liveSurvey) readMemberType(ctx context.Context, query cluster.Query, fallback string, isMember func(*object.Object) bool) {
	s.once("members", query, func(query cluster.Query, loaded func()) {
		take := func(seen *object.Observation) {
			if seen.Object == nil {
				s.out.Add(seen)
			} else if isMember(seen.Object) {
				s.takeMember(ctx, query.Type, seen)
			}
		}
		feed := s.Client.Feed(query, take)
		past, err := feed.LookBack(ctx)
		if apierrors.IsForbidden(err) && fallback != "" && query.Type.Namespaced {
			query.Namespace = fallback
			feed = s.Client.Feed(query, take)
			past, err = feed.LookBack(ctx)
		}
		loaded() // for the display of progress, the task is done
		switch {
		case ctx.Err() != nil:
			s.cutShort.Store(true)
		// A search by label tries every type. Most users may not list the cluster-scoped ones, so that is not a gap.
		case apierrors.IsForbidden(err) && query.Labels != "" && !query.Type.Namespaced:
			s.out.Unchecked(collect.GapIn(query, "the release may have objects of this type; needs list and watch"))
		case err != nil:
			s.unreadable(query, swept, err)
		default:
			s.readable.Store(true)
			s.watchOn(ctx, feed, query, past, swept)
		}
	})
}

// takeMember adds an object that an app deploys as a subject, and starts to read its context, its Events and its children.
func (s *liveSurvey) takeMember(ctx context.Context, t cluster.Type, seen *object.Observation) {
	o := seen.Object
	s.found.Store(true)
	s.members.Store(member(object.KeyOf(o.Ref()).Clone()), true)
	s.readContext(ctx, o)
	// Events about cluster-scoped objects are kept in default.
	eventsNamespace := cmp.Or(o.Namespace, "default")
	isOutOfScope := s.Namespace != "" && eventsNamespace != s.Namespace
	if s.Needs[rules.Events] && isOutOfScope {
		// These Events are only context: they make no further object a subject.
		isSubject := func(report.ObjectRef) bool { return false }
		s.readEventsIn(ctx, eventsNamespace, isSubject)
	}
	if mayOwnAnything(t) && t.Namespaced && s.Needs[rules.Children] {
		s.findChildren(ctx, o.Namespace)
	}
	s.out.Add(seen)
}

// findChildren looks, once, for what the custom resources in a namespace own.
func (s *liveSurvey) findChildren(ctx context.Context, namespace string) {
	s.once("children in "+namespace, cluster.Query{}, func(cluster.Query, func()) {
		for _, t := range s.types {
			if isSwept(t) && t.Namespaced {
				s.spawn(ctx, cluster.Query{Type: t, Namespace: namespace, MetadataOnly: true}, forChildren)
			}
		}
	})
}
