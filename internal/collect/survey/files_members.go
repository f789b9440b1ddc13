package survey

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file selects the members of an app or a Helm release, which are the objects that it deploys. An app is an object such as an
// Argo CD Application or a Flux Kustomization. A subject is an object that the user asks about.

// spansNamespaces reports whether the user has named a release or an app, whose objects can be in any namespace.
func (s *selection) spansNamespaces() bool {
	return s.Release != "" || slices.ContainsFunc(s.Targets, func(target collect.Target) bool {
		return slices.ContainsFunc(tools.AppTypes(), func(t *tools.AppType) bool { return target.Names(appRef(t, target.Name)) })
	})
}

// appRef returns a reference for Target.Names to match. It has the app's API group, but no version.
func appRef(t *tools.AppType, name string) report.ObjectRef {
	return report.ObjectRef{APIVersion: t.Group + "/", Kind: t.Kind, Name: name}
}

// isMember reports whether an app or a release among the subjects deploys an object. The app may come later in the files, so
// the object's own labels and annotations count too. They do not count with a selector, because they do not show whether the app
// matches it. o is nil if the files only refer to the object.
func (s *selection) isMember(ref report.ObjectRef, o *object.Object) bool {
	switch {
	case s.members[object.KeyOf(ref)]:
		return true
	case o == nil || o.IsEvent() || s.Selector != nil:
		return false
	case s.Release != "":
		return tools.HelmMembers(s.Namespace, s.Release).Has(o)
	}
	return slices.ContainsFunc(tools.AppsOf(o), func(app tools.App) bool {
		inNamespace := s.Namespace == "" || app.Namespace == "" || app.Namespace == s.Namespace
		namesApp := func(target collect.Target) bool { return target.Names(appRef(app.Type, app.Name)) }
		return inNamespace && slices.ContainsFunc(s.Targets, namesApp)
	})
}

// noteMembers notes the objects that a subject lists, if it is an app. The subject may be nil.
func (s *selection) noteMembers(app *object.Object) {
	if app == nil {
		return
	}
	members := tools.MembersOf(app)
	if deploysToOtherCluster := members.Cluster != ""; deploysToOtherCluster {
		s.gaps(collect.DeploysElsewhere(app, members))
		return
	}
	for _, ref := range members.Listed {
		s.members[object.KeyOf(ref).Clone()] = true
	}
}

// isDeployed reports whether the labels or annotations of an object, which may be nil, name an app.
func isDeployed(o *object.Object) bool { return o != nil && len(tools.AppsOf(o)) > 0 }
