package survey

import (
	"context"
	"slices"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file reads related objects that the user did not ask about: the owners up to the topmost, the node of a pod,
// and the object that writes a mounted Secret.

var nodeType = cluster.Known("", "v1", "Node", "nodes")

// takeContext adds a related object. If the rules need owners, it also starts to read that object's own node, owner and sources.
func (s *liveSurvey) takeContext(ctx context.Context, seen *object.Observation) {
	if o := seen.Object; o != nil && s.Needs[rules.Owners] {
		s.readNode(ctx, o)
		// A query for a whole type would bring the owners of all objects in the cluster.
		if s.namesObjects() {
			s.readOwner(ctx, o)
			s.readSources(ctx, o)
		} else if s.Namespace != "" {
			s.readClusterScopedOwner(ctx, o)
		}
	}
	s.out.AddRelated(seen)
}

// namesObjects reports whether the user has named single objects, and not whole types.
func (s *liveSurvey) namesObjects() bool { return len(s.Targets) > 0 && s.Targets[0].Name != "" }

// readClusterScopedOwner reads an owner that is a cluster-scoped custom resource. The queries for one namespace do not return it.
func (s *liveSurvey) readClusterScopedOwner(ctx context.Context, o *object.Object) {
	owner, owned := o.Owner()
	if !owned || object.IsBuiltIn(owner.Group()) {
		return
	}
	at := slices.IndexFunc(s.types, func(t cluster.Type) bool { return t.Kind == owner.Kind && t.Group == owner.Group() })
	if at >= 0 && !s.types[at].Namespaced {
		s.replay(ctx, cluster.Query{Type: s.types[at], Name: owner.Name})
		// Events about cluster-scoped objects are kept in default.
		if s.Needs[rules.Events] {
			isSubject := func(about report.ObjectRef) bool {
				return s.asksAbout(about, s.targets) && about.Namespace == s.Namespace
			}
			s.readEventsIn(ctx, "default", isSubject)
		}
	}
}

// readSources reads the objects that write this one, as its labels and annotations name them.
func (s *liveSurvey) readSources(ctx context.Context, o *object.Object) {
	for _, source := range tools.SourcesOf(o) {
		// Only custom resources are read here. readApps reads the apps, and "Release" stands for a Helm release, which is not an API
		// object.
		if !tools.IsApp(source) && !object.IsBuiltIn(source.Group()) && source.Kind != "Release" {
			kind := kschema.FromAPIVersionAndKind(source.APIVersion, source.Kind)
			s.replayKind(ctx, kind, cluster.Query{Namespace: source.Namespace, Name: source.Name})
		}
	}
}

// readNode reads the node of a pod that is not ready. Few users who may read a pod may also read its node, so a failure is not a gap.
func (s *liveSurvey) readNode(ctx context.Context, pod *object.Object) {
	// A survey of the whole cluster, without names or a selector, reads the nodes anyway.
	hasAllNodes := s.Namespace == "" && !s.IsNarrow()
	if hasAllNodes || !s.Needs[rules.Pods] || !pod.Is("", "Pod") {
		return
	}
	name := pod.Get("spec.nodeName").Str
	isReady := func(c object.Condition) bool { return c.Type == "Ready" && c.Status == "True" }
	if name == "" || slices.ContainsFunc(pod.Conditions(), isReady) || pod.Ending().Completed {
		return
	}
	s.once(getTask, cluster.Query{Type: nodeType, Name: name}, func(query cluster.Query, _ func()) {
		if node, err := s.Client.Get(ctx, nodeType, "", query.Name); err == nil {
			s.out.AddRelated(&object.Observation{Object: node, Snapshot: true})
		}
	})
}
