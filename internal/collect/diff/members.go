package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// appSubject is an app that the user asks about. An app is an object through which a tool deploys, such as an Argo CD Application or a
// Flux Kustomization. Its members are the objects that it deploys.
type appSubject struct {
	app *object.Object
	// outOfSync is what it says differs from its source.
	outOfSync []report.ObjectRef
	// unrecorded counts its objects whose manifests are not in the cluster.
	unrecorded int
}

// takeDeployed adds the objects that an app deploys.
func (s *recordSearch) takeDeployed(ctx context.Context, ref report.ObjectRef) {
	what := "the objects of " + ref.String()
	app, err := s.state.get(ctx, ref)
	if app == nil {
		s.out.Gap(report.Gap{What: what, Why: cmp.Or(err, errors.New("the app has just been deleted")).Error()})
		return
	}
	members := tools.MembersOf(app)
	if members.Cluster != "" {
		s.out.Gap(collect.DeploysElsewhere(app, members))
		return
	}
	subject := &appSubject{app: app, outOfSync: members.OutOfSync}
	if sync := tools.SyncProblemOf(app); sync != nil {
		for _, differing := range sync.Objects {
			subject.outOfSync = lists.AppendNew(subject.outOfSync, differing)
		}
		if sync.Failed() {
			why := "the app's last sync failed, so the cluster may lack what its source has; scan the app to find the cause"
			s.out.Gap(report.Gap{What: what, Why: why})
		}
	}
	switch {
	case isHelmRelease(ref):
		s.takeRelease(ctx, subject)
	case len(members.Listed) == 0:
		s.out.Gap(report.Gap{What: what, Why: "the app lists no objects"})
	default:
		s.takeListed(ctx, subject, members)
		s.askedApps = append(s.askedApps, subject)
	}
}

// takeRelease adds the manifests of a Flux HelmRelease from Helm's record. If that cannot be read, it passes on which objects Flux
// itself calls out of sync.
func (s *recordSearch) takeRelease(ctx context.Context, subject *appSubject) {
	name := fluxRelease(subject.app)
	release, err := s.releases.get(ctx, name)
	if err == nil {
		s.addRelease(release)
		s.takeFrom(release, func(*object.Object) bool { return true })
		return
	}
	s.out.Gap(report.Gap{What: name.String(), Why: err.Error()})
	for _, ref := range subject.outOfSync {
		s.out.Gap(report.Gap{What: ref.String(), Why: "out of sync, according to " + subject.app.Ref().String()})
	}
}

// takeListed reads the objects that an app lists. It adds the manifest of each one that exists, and reports those that do not.
func (s *recordSearch) takeListed(ctx context.Context, subject *appSubject, members tools.Members) {
	found := make([]*object.Object, len(members.Listed))
	failures := make([]error, len(members.Listed))
	var reading errgroup.Group
	reading.SetLimit(workers)
	for i, ref := range members.Listed {
		reading.Go(func() error {
			found[i], failures[i] = s.state.get(ctx, ref)
			return nil
		})
	}
	_ = reading.Wait() // each keeps its own failure

	for i, ref := range members.Listed {
		switch {
		case ctx.Err() != nil:
			return
		// A notSavedError only says that the --from files lack the object. The cases below handle that.
		case failures[i] != nil && !errors.As(failures[i], new(notSavedError)):
			s.out.Gap(report.Gap{What: ref.String(), Why: failures[i].Error()})
		case found[i] != nil:
			s.takeMember(ctx, subject, found[i])
		case slices.Contains(members.Passing, ref):
			// The object may be absent, as a hook is.
		// Without a cluster, it is not known whether the object exists.
		case s.Client == nil:
			s.out.Gap(report.Gap{What: ref.String(), Why: "listed by " + subject.app.Ref().String() + ", but not in the files"})
		case s.addMember(ref):
			s.judgeAbsent(ref)
		}
	}
}

// takeMember adds an object that an app lists. It ignores Helm's annotations, which are left from before the app took over.
func (s *recordSearch) takeMember(ctx context.Context, subject *appSubject, live *object.Object) {
	const isListedByApp = true
	m, err := annotatedManifest(ctx, live, isListedByApp)
	// A later kubectl apply leaves a record too, but that is not the app's manifest.
	if m == nil || tools.IsKubectl(m.FieldManager) {
		subject.unrecorded++
	}
	if err != nil {
		s.out.Gap(report.Gap{What: live.Ref().String(), Why: err.Error()})
	}
	if m != nil {
		s.take(m)
	} else if s.addMember(live.Ref()) {
		// The object is still checked for changes by hand. It gets no gap of its own, because judgeApps reports one for the whole app.
		s.unreadable = append(s.unreadable, live)
	}
}

// addMember notes an object that an app lists, and reports whether it is new. Several apps may list one object.
func (s *recordSearch) addMember(ref report.ObjectRef) bool {
	key := object.KeyOf(ref)
	known := s.members[key]
	s.members[key] = true
	return !known
}

// judgeAbsent reports an object that an app lists and the cluster lacks.
func (s *recordSearch) judgeAbsent(ref report.ObjectRef) {
	findings := engine.Judge(predict.Absent(ref), s.Analysis.Kubectl)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.out.AddFindings(findings)
	s.differs[object.KeyOf(ref)] = true
	s.unrecordedCount++
}

// judgeApps runs after the comparisons. It reports the objects that an app calls out of sync, and for which no difference was found.
func (s *recordSearch) judgeApps() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, subject := range s.askedApps {
		unexplained := lists.Filter(subject.outOfSync, func(ref report.ObjectRef) bool { return !s.differs[object.KeyOf(ref)] })
		s.out.AddFindings(rules.Uncompared(subject.app, unexplained, subject.unrecorded, s.Analysis.Kubectl))
		if subject.unrecorded > 0 {
			what := plain.Count(subject.unrecorded, "object") + " of " + subject.app.Ref().String()
			s.out.Gap(report.Gap{What: what, Why: "the cluster holds no manifest from the app"})
		}
	}
}
