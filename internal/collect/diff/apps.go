package diff

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const unreadIgnoreRules = "its ignore rules could not be read; "

// appsOf returns the apps that deploy an object, such as its Argo CD Application. Each is followed by the ConfigMap with its tool's
// settings, if there is one. Both can have rules that say which differences to ignore.
// If the object's labels and annotations fit several apps, it returns none of those. Each app is read only once.
func (c *comparisons) appsOf(ctx context.Context, live *object.Object) (apps []*object.Object) {
	for _, named := range tools.AppsOf(live) {
		found, _ := c.apps.get(named, func() ([]*object.Object, error) {
			sameName, err := c.state.findApps(ctx, named)
			if err != nil && ctx.Err() == nil {
				c.out.Unchecked(report.Gap{What: named.Type.Kind + "/" + named.Name, Why: unreadIgnoreRules + err.Error()})
			}
			return lists.Filter(sameName, named.Is), nil
		})
		if len(found) == 1 {
			apps = append(apps, found[0])
			if settings := c.settingsOf(ctx, found[0]); settings != nil {
				apps = append(apps, settings)
			}
		}
	}
	return apps
}

// settingsOf returns the ConfigMap that has ignore rules for all apps of a tool, or nil. It reads each once.
func (c *comparisons) settingsOf(ctx context.Context, app *object.Object) *object.Object {
	ref, found := tools.SettingsOf(app)
	if !found {
		return nil
	}
	settings, _ := c.settings.get(ref, func() (*object.Object, error) {
		bounded, cancel := context.WithTimeout(ctx, collect.AppTimeout)
		defer cancel()
		settings, err := c.state.get(bounded, ref)
		if err != nil && bounded.Err() != nil {
			err = errors.New("no answer in " + collect.AppTimeout.String())
		}
		if err != nil && ctx.Err() == nil {
			c.out.Unchecked(report.Gap{What: ref.String() + " in " + ref.Namespace, Why: unreadIgnoreRules + err.Error()})
		}
		return settings, nil
	})
	return settings
}

func (d *savedDiff) findApps(_ context.Context, app tools.App) ([]*object.Object, error) {
	return d.appsByName[app.Name], nil
}

func (d *liveDiff) findApps(ctx context.Context, app tools.App) ([]*object.Object, error) {
	offered, err := d.discovery(ctx)
	if err != nil {
		return nil, errors.New(d.Client.Why(err))
	}
	// The tool may run in another cluster.
	t, served := collect.PreferredType(offered.Types, app.Type.Group, app.Type.Kind)
	if !served {
		return nil, nil
	}
	bounded, cancel := context.WithTimeout(ctx, collect.AppTimeout)
	defer cancel()
	query := cluster.Query{Type: t, Namespace: app.Namespace, Name: app.Name}
	found, err := d.read(bounded, query)
	// A user who may not search all namespaces may still get the app in the namespace where its tool is usually installed.
	if apierrors.IsForbidden(err) && app.Namespace == "" && app.Type.UsualNamespace != "" {
		usual := cluster.Query{Type: t, Namespace: app.Type.UsualNamespace, Name: app.Name}
		if there, _ := d.read(bounded, usual); len(there) > 0 {
			return there, nil
		}
	}
	switch {
	case err == nil:
		return found, nil
	case bounded.Err() != nil:
		return nil, errors.New("no answer in " + collect.AppTimeout.String())
	}
	return nil, errors.New(d.whyUnread(query, err))
}

// discovery asks for the server's types once.
func (d *liveDiff) discovery(ctx context.Context) (*cluster.Discovery, error) {
	return d.offered.get(struct{}{}, func() (*cluster.Discovery, error) { return d.Client.Discover(ctx) })
}
