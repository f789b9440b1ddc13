package survey

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file reads apps from a live cluster. An app is an object that deploys others, such as an Argo CD Application or a Flux HelmRelease.

// readApps fetches the apps that deploy an object, because their status and ignore rules help to judge it. If the object is
// itself an app, it fetches its tool's settings too.
func (s *liveSurvey) readApps(ctx context.Context, o *object.Object) {
	s.readSettings(ctx, o)
	for _, app := range slices.DeleteFunc(tools.AppsOf(o), s.sweepsApp) {
		// The tool may run in another cluster.
		t, served := s.typeOf(app.Type.Group, app.Type.Kind)
		if !served {
			continue
		}
		query := cluster.Query{Type: t, Namespace: app.Namespace, Name: app.Name}
		s.once("app", query, func(query cluster.Query, _ func()) { s.readApp(ctx, query, app.Type) })
	}
}

func (s *liveSurvey) typeOf(group, kind string) (cluster.Type, bool) {
	return collect.PreferredType(s.types, group, kind)
}

// sweepsApp reports whether an app is read anyway, and so needs no request of its own. A run that is not narrowed by a name or a
// selector sweeps over all types in its namespace.
func (s *liveSurvey) sweepsApp(app tools.App) bool {
	inReach := s.Namespace == "" || s.Namespace == app.Namespace
	return inReach && !s.IsNarrow()
}

// readApp reads only the present state of an app. Replaying the history of a type that has no changes would take another second.
func (s *liveSurvey) readApp(ctx context.Context, query cluster.Query, appType *tools.AppType) {
	bounded, cancel := context.WithTimeout(ctx, collect.AppTimeout)
	defer cancel()
	found := func(app *object.Object) {
		s.out.AddRelated(&object.Observation{Object: app, Snapshot: true})
		s.readSettings(ctx, app)
	}
	var err error
	verb := "get"
	// The object may name its app without a namespace.
	if query.Namespace == "" {
		verb = "list in all namespaces"
		err = s.searchApp(bounded, query, appType.UsualNamespace, found)
	} else {
		err = s.getApp(bounded, query, found)
	}
	// Some tools report drift only in the app's Events, and not in its status.
	if err == nil && appType.TellsInEvents && s.Needs[rules.Events] {
		own := cluster.Query{Type: events, Namespace: query.Namespace, Fields: "involvedObject.name=" + fields.EscapeValue(query.Name)}
		err = s.Client.Feed(own, s.out.AddRelated).ListCurrent(bounded)
	}
	switch {
	case err == nil, apierrors.IsNotFound(err), ctx.Err() != nil:
	case bounded.Err() != nil:
		s.out.Unchecked(collect.GapIn(query, "its syncs and its ignore rules could not be read; no answer in "+collect.AppTimeout.String()))
	default:
		s.out.Unchecked(collect.GapIn(query, "its syncs and its ignore rules could not be read; "+collect.Explain(s.Client, err, verb)))
	}
}

func (s *liveSurvey) getApp(ctx context.Context, query cluster.Query, found func(*object.Object)) error {
	app, err := s.Client.Get(ctx, query.Type, query.Namespace, query.Name)
	if err == nil {
		found(app)
	}
	return err
}

// searchApp looks for an app by its name alone. If the user may not list in all namespaces, it tries the namespace in which the tool
// is usually installed.
func (s *liveSurvey) searchApp(ctx context.Context, query cluster.Query, usualNamespace string, found func(*object.Object)) error {
	_, err := s.Client.List(ctx, query, found)
	if !apierrors.IsForbidden(err) || usualNamespace == "" {
		return err
	}
	query.Namespace = usualNamespace
	if s.getApp(ctx, query, found) != nil {
		return err
	}
	return nil
}

// readSettings reads the ConfigMap that has ignore rules for all apps of a tool.
func (s *liveSurvey) readSettings(ctx context.Context, app *object.Object) {
	ref, found := tools.SettingsOf(app)
	if !found {
		return
	}
	s.once("settings", cluster.Query{Type: configMaps, Namespace: ref.Namespace, Name: ref.Name}, func(query cluster.Query, _ func()) {
		bounded, cancel := context.WithTimeout(ctx, collect.AppTimeout)
		defer cancel()
		settings, err := s.Client.Get(bounded, query.Type, query.Namespace, query.Name)
		switch {
		case err == nil:
			s.out.AddRelated(&object.Observation{Object: settings, Snapshot: true})
		case apierrors.IsNotFound(err), ctx.Err() != nil:
		case bounded.Err() != nil:
			s.out.Unchecked(collect.GapIn(query, "its ignore rules could not be read; no answer in "+collect.AppTimeout.String()))
		default:
			s.out.Unchecked(collect.GapIn(query, "its ignore rules could not be read; "+collect.Explain(s.Client, err, "get")))
		}
	})
}
