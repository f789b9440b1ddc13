package collect

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
)

var (
	events              = cluster.Known("", "v1", "Event", "events")
	pods                = cluster.Known("", "v1", "Pod", "pods")
	replicaSets         = cluster.Known("apps", "v1", "ReplicaSet", "replicasets")
	controllerRevisions = cluster.Known("apps", "v1", "ControllerRevision", "controllerrevisions")
	autoscalers         = cluster.Known("autoscaling", "v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
)

// podsOf returns the query for a workload's pods.
func podsOf(workload *object.Object) cluster.Query {
	query := cluster.Query{Type: pods, Namespace: workload.Namespace}
	var written metav1.LabelSelector
	if json.Unmarshal([]byte(workload.Get("spec.selector").Raw), &written) == nil {
		if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil {
			query.Labels = selector.String()
		}
	}
	return query
}

// readContext fetches, once, what the rules need to judge a workload.
func (s *survey) readContext(ctx context.Context, o *object.Object) {
	if o.Group() != "apps" {
		return
	}
	if o.IsOnDelete() {
		s.readOnce(ctx, podsOf(o))
	}
	if !s.isNarrow() {
		return
	}
	switch o.Kind {
	case "Deployment":
		s.readOnce(ctx, cluster.Query{Type: replicaSets, Namespace: s.Namespace})
		s.readOnce(ctx, cluster.Query{Type: autoscalers, Namespace: s.Namespace})
	case "StatefulSet":
		s.readOnce(ctx, cluster.Query{Type: autoscalers, Namespace: s.Namespace})
		fallthrough
	case "DaemonSet":
		s.readOnce(ctx, cluster.Query{Type: controllerRevisions, Namespace: s.Namespace})
	}
}

func (s *survey) readOnce(ctx context.Context, query cluster.Query) {
	if _, asked := s.fetched.LoadOrStore(query.String()+"\x00"+query.Labels, true); asked {
		return
	}
	s.tasks.Go(func() {
		err := s.Client.Feed(query, func(seen *object.Observation) { seen.Related = true; s.out.add(seen) }).Present(ctx)
		if err != nil && ctx.Err() == nil {
			s.out.gap(query.String(), explain(s.Client, err, "list"), false)
		}
	})
}

// readEvents uses the core API; the other one shows the same objects.
func (s *survey) readEvents(ctx context.Context, targets []cluster.Query) {
	namespaces := []string{s.Namespace}
	// Events about cluster-scoped objects are kept in default.
	if s.Namespace != "" && s.Namespace != "default" && slices.ContainsFunc(targets, func(q cluster.Query) bool { return !q.Type.Namespaced }) {
		namespaces = append(namespaces, "default")
	}
	for _, namespace := range namespaces {
		query := cluster.Query{Type: events, Namespace: namespace}
		feed := s.Client.Feed(query, func(seen *object.Observation) {
			if seen.Object != nil {
				about := seen.Object.Event().About
				asked := slices.ContainsFunc(targets, func(q cluster.Query) bool {
					return q.Type.Kind == about.Kind && q.Type.Group == about.Group() && (q.Name == "" || q.Name == about.Name)
				})
				seen.Related = s.Selector != nil || len(targets) > 0 && !asked || len(targets) == 0 && s.Namespace != "" && about.Namespace == ""
			}
			s.out.add(seen)
		})
		s.tasks.Go(func() {
			if err := feed.Present(ctx); err == nil {
				follow(ctx, feed, s.start.Add(s.For))
			} else if ctx.Err() == nil {
				s.out.gap(query.String(), explain(s.Client, err, "list and watch"), false)
			}
		})
	}
}
