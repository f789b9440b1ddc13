package survey

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file reads context: objects that are needed only to judge a subject, which is an object that the user asked about. A sweep is a
// run that is not narrowed by a name or a selector, and so reads all types. To read an object whole is to read more than its metadata.

var (
	events         = cluster.Known("", "v1", "Event", "events")
	secrets        = cluster.Known("", "v1", "Secret", "secrets")
	configMaps     = cluster.Known("", "v1", "ConfigMap", "configmaps")
	jobs           = cluster.Known("batch", "v1", "Job", "jobs")
	endpointSlices = cluster.Known("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices")
	autoscalers    = cluster.Known("autoscaling", "v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
)

// readContext fetches, once, what the rules need to judge a subject.
func (s *liveSurvey) readContext(ctx context.Context, o *object.Object) {
	// Traffic is set for the top command, which only counts and needs no context.
	if s.Analysis.Traffic != nil {
		return
	}
	// Even a sweep reads the whole pods of an object that a rule picks out.
	if s.Needs[rules.Pods] && rules.SingleOut(s.Analysis.Rules, rules.Pods, o) {
		s.readCurrent(ctx, collect.PodsOf(o))
	}
	if s.Needs[rules.Apps] {
		s.readApps(ctx, o)
	}
	if tools.IsApp(o.Ref()) {
		s.readMembers(ctx, o)
	}
	s.readNode(ctx, o)
	// A sweep already reads all other context, except the owners outside its namespace.
	if !s.IsNarrow() {
		if s.Needs[rules.Owners] && s.Namespace != "" {
			s.readClusterScopedOwner(ctx, o)
		}
		return
	}
	if o.RollsOut() {
		s.readWorkloadContext(ctx, o)
	}
	if s.Needs[rules.Descendants] {
		s.readDescendants(ctx, o)
	}
	if s.Needs[rules.Owners] {
		s.readOwner(ctx, o)
		s.readSources(ctx, o)
	}
	// The object writes a target, as a Certificate writes its Secret. Another object of its kind may write the same one.
	if s.Needs[rules.Siblings] && len(tools.ClaimsOf(o)) > 0 {
		s.replayKind(ctx, o.GroupVersionKind(), cluster.Query{Namespace: s.contextNamespace(o.Namespace)})
	}
	// No ownerReference needs to lead from such a target to the object.
	if s.Needs[rules.Children] && s.namesObjects() {
		for _, claim := range tools.ClaimsOf(o) {
			kind := kschema.FromAPIVersionAndKind(claim.Target.APIVersion, claim.Target.Kind)
			s.replayKind(ctx, kind, cluster.Query{Namespace: claim.Target.Namespace, Name: claim.Target.Name})
		}
	}
}

func (s *liveSurvey) readWorkloadContext(ctx context.Context, o *object.Object) {
	if s.Needs[rules.Revisions] {
		s.readCurrent(ctx, cluster.Query{Type: collect.RevisionsOf(o), Namespace: s.contextNamespace(o.Namespace)})
	}
	if s.Needs[rules.Autoscalers] && o.Kind != "DaemonSet" {
		s.readCurrent(ctx, cluster.Query{Type: autoscalers, Namespace: s.contextNamespace(o.Namespace)})
	}
	if s.Needs[rules.Pods] {
		s.replay(ctx, s.forAllSubjects(collect.PodsOf(o)))
	}
	if s.Needs[rules.Mounts] {
		for _, mount := range family.Mounts(o) {
			t := configMaps
			if mount.Kind == "Secret" {
				t = secrets
			}
			s.replay(ctx, s.forAllSubjects(cluster.Query{Type: t, Namespace: o.Namespace, Name: mount.Name}))
		}
	}
}

// readDescendants reads what an object of a built-in kind owns. The children of a custom resource are found by a sweep instead.
func (s *liveSurvey) readDescendants(ctx context.Context, o *object.Object) {
	inNamespace := func(t cluster.Type) cluster.Query {
		return cluster.Query{Type: t, Namespace: s.contextNamespace(o.Namespace), MetadataOnly: true}
	}
	switch {
	case o.Is("apps", "Deployment"):
		revisions := collect.PodsOf(o)
		revisions.Type = collect.ReplicaSets
		s.replay(ctx, s.forAllSubjects(revisions))
		s.replay(ctx, s.forAllSubjects(collect.PodsOf(o)))
	case o.Group() == "apps" && o.Get("spec.selector").Exists(), o.Is("batch", "Job"):
		s.replay(ctx, s.forAllSubjects(collect.PodsOf(o)))
	case o.Is("batch", "CronJob"):
		s.replay(ctx, inNamespace(jobs))
		s.replay(ctx, inNamespace(collect.Pods))
	case o.Is("", "Service"):
		ofService := cluster.Query{Type: endpointSlices, Namespace: o.Namespace, Labels: "kubernetes.io/service-name=" + o.Name}
		s.replay(ctx, s.forAllSubjects(ofService))
	}
}

// forAllSubjects widens the query for one subject's context to the whole namespace, so that one request serves all subjects. It
// does not if the subjects were named one by one.
func (s *liveSurvey) forAllSubjects(query cluster.Query) cluster.Query {
	if s.namesObjects() {
		return query
	}
	return cluster.Query{Type: query.Type, Namespace: s.contextNamespace(query.Namespace), MetadataOnly: true}
}

// contextNamespace is where to list the context of a subject. What an app deploys can lie outside the namespace that was asked for.
func (s *liveSurvey) contextNamespace(namespace string) string {
	if s.Namespace == "" {
		return ""
	}
	return cmp.Or(namespace, s.Namespace)
}

// readOwner reads the owner whole, since its spec says what is asked of its children. A Node, which owns the static pods, is left to
// readNode.
func (s *liveSurvey) readOwner(ctx context.Context, o *object.Object) {
	if owner, owned := o.Owner(); owned && owner.Kind != "Node" {
		query := s.forAllSubjects(cluster.Query{Namespace: o.Namespace, Name: owner.Name})
		query.MetadataOnly = false
		s.replayKind(ctx, kschema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind), query)
		if s.Namespace != "" {
			s.readClusterScopedOwner(ctx, o)
		}
	}
}

// replayKind is replay for a query that still lacks its type.
func (s *liveSurvey) replayKind(ctx context.Context, kind kschema.GroupVersionKind, query cluster.Query) {
	s.once(kind.String()+query.Namespace, query, func(query cluster.Query, _ func()) {
		// An owner reference may name a type that is gone.
		if t, err := s.Client.TypeOf(ctx, kind); err == nil {
			query.Type = t
			s.replay(ctx, query)
		}
	})
}

// replay reads context with its history, and follows it for as long as the subjects.
func (s *liveSurvey) replay(ctx context.Context, query cluster.Query) {
	s.once("history", query, func(query cluster.Query, loaded func()) {
		selector, _ := labels.Parse(query.Labels) // nil, which selects all, if a workload's selector is broken
		feed := s.Client.Feed(query, func(seen *object.Observation) {
			if seen.Object == nil || seen.Object.Matches(selector) {
				s.takeContext(ctx, seen)
			}
		})
		past, err := feed.LookBack(ctx)
		loaded() // for the display of progress, the task is done
		switch {
		case ctx.Err() != nil:
		case apierrors.IsForbidden(err):
			// Context is optional. A user who may read only the subject gets a skipped check, and not a gap.
			s.out.Unchecked(collect.GapIn(cluster.Query{Type: query.Type, Namespace: query.Namespace},
				"related to the checked objects; needs list and watch"))
		case err != nil:
			s.out.Gap(collect.GapIn(query, collect.Explain(s.Client, err, "list and watch")))
		case !past.CannotWatch:
			s.follow(ctx, feed, s.start.Add(s.For))
		}
	})
}

// readPodsInPhase reads the whole pods in one phase, because their status says why they ended or wait. A sweep lists only their
// metadata. An error is ignored, because the sweep reports it if pods cannot be listed.
func (s *liveSurvey) readPodsInPhase(ctx context.Context, phase string) {
	query := s.query(collect.Pods, "")
	query.Fields = "status.phase=" + phase
	s.tasks.Go(func() {
		_ = s.Client.Feed(query, func(seen *object.Observation) { s.takeContext(ctx, seen) }).ListCurrent(ctx)
	})
}

// readOwnedWorkload reads whole a workload of which only the metadata was listed, since its status may be why its owner waits.
func (s *liveSurvey) readOwnedWorkload(ctx context.Context, t cluster.Type, o *object.Object) {
	s.once(getTask, cluster.Query{Type: t, Namespace: o.Namespace, Name: o.Name}, func(query cluster.Query, _ func()) {
		whole, err := s.Client.Get(ctx, t, query.Namespace, query.Name)
		if err != nil {
			return // its metadata is in hand, and it may be gone by now
		}
		s.out.AddRelated(&object.Observation{Object: whole, Snapshot: true})
		if rules.SingleOut(s.Analysis.Rules, rules.Pods, whole) {
			s.readCurrent(ctx, collect.PodsOf(whole))
			s.readCurrent(ctx, cluster.Query{Type: collect.RevisionsOf(whole), Namespace: whole.Namespace})
		}
	})
}

// readCurrent reads context as it is now.
func (s *liveSurvey) readCurrent(ctx context.Context, query cluster.Query) {
	s.once(listTask, query, func(query cluster.Query, _ func()) {
		err := s.Client.Feed(query, func(seen *object.Observation) { s.takeContext(ctx, seen) }).ListCurrent(ctx)
		if err != nil && ctx.Err() == nil {
			s.out.Gap(collect.GapIn(query, collect.Explain(s.Client, err, "list")))
		}
	})
}

// readNamespace makes the swept namespace a subject if it is being deleted. Few users may read the Namespace object, so a
// failure is not a gap.
func (s *liveSurvey) readNamespace(ctx context.Context) {
	if s.Namespace == "" || s.Selector != nil {
		return
	}
	s.tasks.Go(func() {
		if namespace, err := s.Client.Get(ctx, collect.Namespaces, "", s.Namespace); err == nil && namespace.Deleting {
			s.out.Add(&object.Observation{Object: namespace, Snapshot: true})
		}
	})
}
