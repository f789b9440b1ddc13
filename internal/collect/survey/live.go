package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/requests"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// fallbackWatch is how long the flapping command watches a named type that has no history to replay.
const fallbackWatch = time.Minute

// purpose is why a type is read.
type purpose int

const (
	// swept is for a type that the user did not name. It is read as part of a sweep over all types, or for the objects of an app.
	swept purpose = iota
	// named is for a type that the user has named. The run fails if it cannot be read.
	named
	// forChildren looks for what a named custom resource owns, whatever its type.
	forChildren
)

// liveSurvey reads a live cluster. For each type it starts with a look-back, which replays the history that the server still
// holds. It reads all types at once, because the look-back on a type without changes takes a full second.
type liveSurvey struct {
	Work
	out   *sink.Sink
	start time.Time
	tasks backport.WaitGroup
	types []cluster.Type
	// targets are the queries for what the user named.
	targets []cluster.Query
	// requests looks for writes that store nothing. It is nil for a command that does not ask for those.
	requests *requests.Look

	// readable means that some type could be listed, and found that some type had an object. cutShort means that an interruption
	// came before all history was read.
	readable, found, cutShort atomic.Bool
	firstError                atomic.Pointer[error]
	// started has a taskKey for each task that has been started, so that none starts twice.
	started sync.Map
	// members has a key of the type member for each object that an app among the subjects deploys.
	members sync.Map
	// groupsFound has the API groups of which an object was found.
	groupsFound sync.Map

	endedLock sync.Mutex
	ended     []endedWatch
}

// run discovers the types, starts a task for each thing that has to be read, and waits for all of them.
func (s *liveSurvey) run(ctx context.Context) error {
	offered, err := s.Client.Discover(ctx)
	if ctx.Err() != nil {
		return collect.ErrInterrupted
	} else if err != nil {
		return errors.New(s.Client.Why(err))
	}
	// The version says what the times in managedFields mean, so it must come before the objects.
	s.out.Add(&object.Observation{ServerVersion: s.Version(ctx)})
	// The first request may have waited for a login, which is not part of --for.
	s.start = time.Now()
	s.out.StartAt(s.Client.Now())
	s.out.CutAt(s.Until.Resolve(s.Client.Now()))
	queries, err := s.resolve(offered)
	if err != nil {
		return err
	}
	if s.For > 0 {
		s.Progress.Until.Store(s.start.Add(s.For).UnixMilli())
	}
	s.types, s.targets = offered.Types, queries
	// The search for writes that store nothing can take a few seconds, so it is only for a command that may wait.
	if s.MayWait && s.Needs[rules.Requests] && s.Release == "" {
		s.requests = s.newLook()
	}
	// meter measures the server's traffic. It is nil unless the command is top.
	meter := s.newMeter(queries)
	hasCustomOwner := slices.ContainsFunc(queries, func(q cluster.Query) bool { return mayOwnAnything(q.Type) })
	for _, query := range queries {
		// Only the top command accepts Events as a target. They have no history, so it just counts them.
		if query.Type.Kind != "Event" {
			s.spawn(ctx, query, named)
		}
	}
	findsChildren := hasCustomOwner && s.Needs[rules.Children]
	if s.Release != "" {
		s.out.Gap(offered.Gaps...)
		s.readMarked(ctx, tools.HelmMembers(s.Namespace, s.Release))
	}
	sweeps := !s.IsNamed() || findsChildren
	if sweeps {
		s.out.Gap(offered.Gaps...)
		s.sweep(ctx, offered.Types, queries)
	}
	// A sweep lists only the metadata of pods, and leaves out the Namespace object. Add what the rules need of both.
	if !s.IsNamed() && s.Needs[rules.Pods] {
		s.readPodsInPhase(ctx, "Failed")
		s.readPodsInPhase(ctx, "Pending")
		s.readNamespace(ctx)
	}
	if s.Needs[rules.Events] {
		s.readEvents(ctx, queries)
	}
	finishTracing := s.traceControllers(ctx)
	if s.Endless {
		s.tasks.Go(func() { s.keepWatching(ctx, sweeps) })
	}
	if s.requests != nil {
		s.requests.Run(ctx)
	}
	if meter != nil {
		s.measure(ctx, meter)
	}
	s.tasks.Wait()
	finishTracing()
	s.noteClusterScoped(offered.Types)
	return s.conclude(ctx)
}

func (s *liveSurvey) newLook() *requests.Look {
	namesAnObject := slices.ContainsFunc(s.targets, func(query cluster.Query) bool { return query.Name != "" })
	return requests.NewLook(requests.Survey{
		Client:        s.Client,
		Types:         s.types,
		Out:           s.out,
		Progress:      s.Progress,
		Start:         s.start,
		For:           s.For,
		Endless:       s.Endless,
		Tasks:         &s.tasks,
		CoversCluster: s.Namespace == "" && s.Selector == nil && !namesAnObject,
		AsksAbout:     func(ref report.ObjectRef) bool { return s.asksAbout(ref, s.targets) },
		HasRead:       s.readable.Load,
	})
}

// mayOwnAnything reports whether the children of a type can be of any type. That is so for a custom resource, unless it is an app,
// such as an Argo CD Application, which says what it deploys.
func mayOwnAnything(t cluster.Type) bool {
	return !object.IsBuiltIn(t.Group) && !tools.IsApp(report.ObjectRef{APIVersion: t.Group + "/", Kind: t.Kind})
}

// resolve turns the targets on the command line into queries.
func (s *liveSurvey) resolve(offered *cluster.Discovery) (queries []cluster.Query, err error) {
	for _, target := range s.Targets {
		found := offered.Resolve(target.Type)
		if len(found) == 0 {
			err = fmt.Errorf("the server has no resource type %q", target.Type)
			if len(offered.Gaps) > 0 {
				err = fmt.Errorf("%w, but some of its APIs do not answer; to see which, run: kubectl get apiservices", err)
			}
			return nil, err
		}
		for _, t := range found {
			// Traffic is set only for the top command, which can count Events.
			if t.Kind == "Event" && s.Analysis.Traffic == nil {
				return nil, errors.New("name the objects that the Events are about; an object's Events are always read with it")
			}
			queries = append(queries, s.query(t, target.Name))
		}
	}
	return queries, nil
}

func (s *liveSurvey) query(t cluster.Type, name string) cluster.Query {
	query := cluster.Query{Type: t, Namespace: s.Namespace, Name: name}
	if s.Selector != nil {
		query.Labels = s.Selector.String()
	}
	return query
}

// sweep reads every type in scope that can be watched. If there are targets, it only looks for their children.
func (s *liveSurvey) sweep(ctx context.Context, types []cluster.Type, targets []cluster.Query) {
	clusterWide := s.Namespace == "" || slices.ContainsFunc(targets, isClusterScoped)
	for _, t := range types {
		inReach := t.Namespaced || clusterWide
		if !isSwept(t) || !inReach {
			continue
		}
		readsWholeType := func(q cluster.Query) bool { return q.Type.GroupKind() == t.GroupKind() && q.Name == "" }
		if slices.ContainsFunc(targets, readsWholeType) {
			continue
		}
		if len(targets) > 0 {
			query := cluster.Query{Type: t, Namespace: s.Namespace, MetadataOnly: true}
			if clusterWide {
				query.Namespace = ""
			}
			s.spawn(ctx, query, forChildren)
			continue
		}
		// Secrets, ConfigMaps and Pods are the most numerous, the largest and the most sensitive, so only their metadata is listed.
		// The watch still delivers the whole object when one of them changes.
		query := s.query(t, "")
		query.MetadataOnly = t.Group == "" && slices.Contains([]string{"Secret", "ConfigMap", "Pod"}, t.Kind)
		s.spawn(ctx, query, swept)
	}
}

// isSwept reports whether a sweep reads a type. It reads one version of each type that can be watched. readEvents reads the Events.
func isSwept(t cluster.Type) bool {
	isEvent := t.Kind == "Event" && object.IsBuiltIn(t.Group)
	return t.Preferred && t.Watchable && !isEvent
}

// conclude returns an error if the report is empty only because nothing could be read or found.
func (s *liveSurvey) conclude(ctx context.Context) error {
	switch {
	case s.cutShort.Load():
		return collect.ErrInterrupted
	case s.Release != "" && s.readable.Load() && !s.found.Load():
		return fmt.Errorf("no object of a Helm release %q was found; is its namespace %s?", s.Release, s.Namespace)
	case !s.readable.Load() && len(s.Targets) == 0:
		err := *cmp.Or(s.firstError.Load(), ptr.To(errors.New("the server offers no type that can be listed")))
		why := collect.Explain(s.Client, err, "list and watch")
		return fmt.Errorf("nothing could be read in %s: %s", cmp.Or(s.Namespace, "the cluster"), why)
	case !s.found.Load() && s.Namespace != "" && ctx.Err() == nil:
		if _, err := s.Client.Get(ctx, collect.Namespaces, "", s.Namespace); apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %q does not exist", s.Namespace)
		}
	}
	return nil
}
