package survey

import (
	"context"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// readEvents reads the Events in the scope. It uses only the core API, because events.k8s.io serves the same objects.
func (s *liveSurvey) readEvents(ctx context.Context, targets []cluster.Query) {
	places := []string{s.Namespace}
	// Events about cluster-scoped objects are kept in default.
	if s.Namespace != "" && slices.ContainsFunc(targets, isClusterScoped) {
		places = lists.AppendNew(places, "default")
	}
	for _, namespace := range places {
		s.readEventsIn(ctx, namespace, func(about report.ObjectRef) bool { return s.asksAbout(about, targets) })
	}
}

// readEventsIn starts a task, once for each namespace, that lists its Events and then watches them until --for is over. An Event that is
// not about a subject is marked as Related, and is only context.
func (s *liveSurvey) readEventsIn(ctx context.Context, namespace string, isSubject func(report.ObjectRef) bool) {
	s.once("events", cluster.Query{Type: events, Namespace: namespace}, func(query cluster.Query, loaded func()) {
		feed := s.Client.Feed(query, func(seen *object.Observation) {
			if seen.Object != nil {
				seen.Related = !isSubject(seen.Object.Event().About)
			}
			s.out.Add(seen)
		})
		err := feed.ListCurrent(ctx)
		loaded() // for the progress display
		if err == nil {
			s.follow(ctx, feed, s.start.Add(s.For))
		} else if ctx.Err() == nil {
			s.out.Gap(collect.GapIn(query, collect.Explain(s.Client, err, "list and watch")))
		}
	})
}

func isClusterScoped(query cluster.Query) bool { return !query.Type.Namespaced }

// asksAbout reports whether an object is a subject, going by its reference alone. That is all that an Event or a request shows of it.
func (s *liveSurvey) asksAbout(about report.ObjectRef, targets []cluster.Query) bool {
	switch {
	case s.Selector != nil, s.Release != "":
		// An Event does not show its object's labels.
		return false
	case len(targets) == 0:
		// A sweep of one namespace does not ask about cluster-scoped objects.
		return s.Namespace == "" || about.Namespace != ""
	}
	return isAmong(about, targets)
}

func isAmong(ref report.ObjectRef, targets []cluster.Query) bool {
	return slices.ContainsFunc(targets, func(q cluster.Query) bool {
		sameType := q.Type.Kind == ref.Kind && q.Type.Group == ref.Group()
		return sameType && (q.Name == "" || q.Name == ref.Name)
	})
}
