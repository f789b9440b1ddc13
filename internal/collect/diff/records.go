package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// recordSearch finds the desired state of the objects in scope in the cluster's own records. A record is a manifest that the cluster
// keeps: in a Helm release, or in an annotation such as last-applied.
//
// What it cannot compare goes to out in one of three ways. Unchecked is for an optional check, Gap for something that should have been
// checked, and GapAndFail for something that the user has named, which fails the run.
type recordSearch struct {
	*comparisons
	manifests []*desired.Manifest
	// taken has the objects that have a manifest, and knownReleases the releases that have been read.
	taken          map[object.Key]bool
	knownReleases  []*desired.Release
	isKnownRelease map[*desired.Release]bool
	// unrecorded have no record. unreadable have no manifest either, but get their gap elsewhere: their record could not be read, or an
	// app lists them.
	unrecorded, unreadable []*object.Object
	// askedApps are the named apps, such as Argo CD's Applications, that list their objects. members has those listed objects that are
	// absent or have no manifest.
	askedApps []*appSubject
	members   map[object.Key]bool
}

// compareRecords is the diff command without -f.
func (c *comparisons) compareRecords(ctx context.Context) error {
	state, usable := c.open(ctx, nil)
	if !usable {
		return nil
	}
	s := &recordSearch{
		comparisons:    c,
		taken:          map[object.Key]bool{},
		isKnownRelease: map[*desired.Release]bool{},
		members:        map[object.Key]bool{},
	}
	search := s.searchScope
	if c.Release != "" {
		search = s.searchRelease
	}
	if err := search(ctx); err != nil {
		return err
	}
	s.judgeUnrecorded(ctx)
	if len(s.manifests) > 0 {
		if err := state.compare(ctx, s.manifests); err != nil {
			return err
		}
	}
	s.judgeApps()
	return nil
}

func (s *recordSearch) searchRelease(ctx context.Context) error {
	release, err := s.releases.find(ctx, s.Namespace, s.Release)
	if err != nil {
		return fmt.Errorf("%s: %w", releaseName{s.Namespace, s.Release}, err)
	}
	s.addRelease(release)
	s.takeFrom(release, func(*object.Object) bool { return true })
	return nil
}

// searchScope finds the records of the objects that exist, and then looks in the Helm releases for those that have been deleted.
func (s *recordSearch) searchScope(ctx context.Context) error {
	subjects, err := s.state.subjects(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(subjects, func(a, b *object.Object) int { return a.Ref().Compare(b.Ref()) })
	subjects = slices.CompactFunc(subjects, func(a, b *object.Object) bool { return a.Ref() == b.Ref() })
	for _, live := range subjects {
		s.searchObject(ctx, live)
		// A user who names an app asks about what it deploys.
		if tools.IsApp(live.Ref()) && len(s.Targets) > 0 {
			s.takeDeployed(ctx, live.Ref())
		}
	}

	// A deleted object has no annotation to name its release, so all releases must be searched for it.
	exists := func(target collect.Target) bool {
		return target.Name != "" && slices.ContainsFunc(subjects, func(o *object.Object) bool { return s.state.means(target, o.Ref()) })
	}
	if len(s.Targets) > 0 && lists.All(s.Targets, exists) {
		return nil
	}
	s.addAllReleases(ctx)
	for _, release := range s.knownReleases {
		s.takeFrom(release, func(o *object.Object) bool { return s.inScope(release, o) })
	}
	for _, target := range s.Targets {
		recorded := slices.ContainsFunc(s.manifests, func(m *desired.Manifest) bool { return s.state.means(target, m.Object.Ref()) })
		if target.Name != "" && !recorded && !exists(target) {
			s.out.GapAndFail(report.Gap{What: target.String(), Why: "not found"})
		}
	}
	return nil
}

// searchObject tries the release that an object names, and then its annotations.
func (s *recordSearch) searchObject(ctx context.Context, live *object.Object) {
	// No record is expected for a child of a controller, or for what Kubernetes makes for itself. Unless the user has named such an
	// object, it is passed over in silence. A child may even have a copy of its owner's annotations.
	_, owned := live.Owner()
	isBystander := !s.isNamed(live) && (owned || isSystemObject(live))
	m, gap := s.recordOf(ctx, live)
	switch {
	case m != nil:
		s.take(m)
	case isBystander || ctx.Err() != nil:
	case gap != nil:
		s.out.GapAndFailIf(s.isNamed(live), *gap)
		s.unreadable = append(s.unreadable, live)
	default:
		s.unrecorded = append(s.unrecorded, live)
	}
}

// recordOf returns an object's manifest, or the record that could not be read, or neither.
func (s *recordSearch) recordOf(ctx context.Context, live *object.Object) (*desired.Manifest, *report.Gap) {
	if name := s.releases.namedBy(ctx, live); name.name != "" {
		release, err := s.releases.get(ctx, name)
		if err != nil && !errors.Is(err, errNoRelease) {
			return nil, &report.Gap{What: name.String(), Why: err.Error()}
		}
		if err == nil {
			s.addRelease(release)
			if rendered := release.Find(live.Ref()); rendered != nil {
				return release.Manifest(rendered), nil
			}
		}
	}
	const isListedByApp = false
	m, err := annotatedManifest(ctx, live, isListedByApp)
	if err != nil {
		return nil, &report.Gap{What: live.Ref().String(), Why: err.Error()}
	}
	return m, nil
}

// isSystemObject reports whether an object is one that Kubernetes or a tool makes for itself.
func isSystemObject(o *object.Object) bool {
	inEveryNamespace := (o.Is("", "ServiceAccount") && o.Name == "default") || (o.Is("", "ConfigMap") && o.Name == "kube-root-ca.crt")
	isState := o.Is("", "Endpoints") || o.Is("", "Node") || o.Is("coordination.k8s.io", "Lease")
	return inEveryNamespace || isState || tools.IsHelmRecord(o) || tools.IsHook(o)
}

func (s *recordSearch) isNamed(o *object.Object) bool {
	return slices.ContainsFunc(s.Targets, func(target collect.Target) bool { return target.Name != "" && s.state.means(target, o.Ref()) })
}

// inScope reports whether an object of a release is in scope. A sweep of a namespace includes all that its releases deploy, in
// any namespace.
func (s *recordSearch) inScope(release *desired.Release, o *object.Object) bool {
	inNamespace := s.Namespace == "" || o.Namespace == s.Namespace
	isTarget := slices.ContainsFunc(s.Targets, func(target collect.Target) bool { return s.state.means(target, o.Ref()) })
	if len(s.Targets) > 0 {
		return isTarget && inNamespace && o.Matches(s.Selector)
	}
	return (inNamespace || release.Namespace == s.Namespace) && o.Matches(s.Selector)
}

// addAllReleases reads each release that is stored in the namespace.
func (s *recordSearch) addAllReleases(ctx context.Context) {
	listed, err := s.releases.in(ctx, s.Namespace)
	if err != nil {
		s.out.Unchecked(report.Gap{What: "objects that a Helm release has and the cluster lacks", Why: err.Error()})
	}
	names := slices.SortedFunc(maps.Keys(listed), func(a, b releaseName) int { return cmp.Compare(a.String(), b.String()) })
	for _, name := range names {
		release, err := s.releases.get(ctx, name)
		switch {
		case err == nil:
			s.addRelease(release)
		case !errors.Is(err, errNoRelease) && ctx.Err() == nil:
			s.out.Gap(report.Gap{What: name.String(), Why: err.Error()})
		}
	}
}

func (s *recordSearch) addRelease(release *desired.Release) {
	if s.isKnownRelease[release] {
		return
	}
	s.isKnownRelease[release] = true
	s.knownReleases = append(s.knownReleases, release)
	if release.Unread > 0 {
		s.out.Gap(unreadPart(release))
	}
}

// takeFrom adds the wanted objects of a release. It goes backwards, because the last of two manifests for one object is the one
// that is applied.
func (s *recordSearch) takeFrom(release *desired.Release, wanted func(*object.Object) bool) {
	for _, rendered := range slices.Backward(release.Objects) {
		if m := release.Manifest(rendered); wanted(m.Object) {
			s.take(m)
		}
	}
}

// take keeps the first record of an object. The record of a cluster-scoped object may come a second time, with the namespace of
// its release, so the key without a namespace is checked too.
func (s *recordSearch) take(m *desired.Manifest) {
	key := object.KeyOf(m.Object.Ref())
	if !s.taken[key] && !s.taken[object.KeyWithoutNamespace(m.Object.Ref())] {
		s.taken[key] = true
		s.manifests = append(s.manifests, m)
	}
}

// judgeUnrecorded looks for changes by hand, which is all that can be told without a desired state.
func (s *recordSearch) judgeUnrecorded(ctx context.Context) {
	// An object that has lost Helm's annotations is still in its release.
	s.unrecorded = slices.DeleteFunc(s.unrecorded, func(o *object.Object) bool {
		key := object.KeyOf(o.Ref())
		return s.taken[key] || s.members[key]
	})
	for _, live := range s.unrecorded {
		const why = "no record of the desired state, so only changes by hand were checked; pass its manifest with -f"
		gap := report.Gap{What: live.Ref().String(), Why: why}
		// A user who names an app asks about what it deploys, and not about the app object.
		standsForOthers := tools.IsApp(live.Ref()) && len(s.Targets) > 0
		// The missing record is a gap if nothing else was compared, if the user has named the object, or if a tool deploys it.
		matters := len(s.manifests) == 0 || s.isNamed(live) || isApplied(live)
		if matters && !standsForOthers {
			s.out.Gap(gap)
		} else {
			s.out.Unchecked(gap)
		}
	}
	for _, listed := range slices.Concat(s.unrecorded, s.unreadable) {
		s.state.noteBlindSpots(listed)
		s.judgeEdits(ctx, listed)
		s.mutex.Lock()
		s.unrecordedCount++
		s.mutex.Unlock()
	}
}

// isApplied reports whether a deployment tool has a desired state for the object, somewhere else.
func isApplied(live *object.Object) bool {
	return slices.ContainsFunc(live.ManagedFields, func(entry object.Entry) bool {
		return tools.ManagerOf(entry.Manager, entry.Subresource).Role == tools.Deployer
	})
}

// judgeEdits reports the changes by hand to one object. listed may have only the metadata, so the whole object is read if its
// managedFields show such a change.
func (s *recordSearch) judgeEdits(ctx context.Context, listed *object.Object) {
	if !slices.ContainsFunc(listed.ManagedFields, predict.IsEdit) {
		return
	}
	live, err := s.state.get(ctx, listed.Ref())
	if err != nil && ctx.Err() == nil {
		s.out.Gap(report.Gap{What: listed.Ref().String(), Why: err.Error()})
	}
	if live != nil {
		s.out.AddFindings(engine.Judge(predict.Unrecorded(live), s.Analysis.Kubectl))
	}
}
