package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file has the reads that diff makes in a live cluster. A record is a copy of the desired state that a tool keeps there, such as
// the Secret of a Helm revision.

// subjects lists only the metadata of the objects in scope. Their labels and annotations are enough to find their records.
func (d *liveDiff) subjects(ctx context.Context) ([]*object.Object, error) {
	offered, err := d.discovery(ctx)
	if err != nil {
		return nil, errors.New(d.Client.Why(err))
	}
	queries, err := d.queries(offered)
	if err != nil {
		return nil, err
	}
	found := make([][]*object.Object, len(queries))
	failures := make([]error, len(queries))
	var listing backport.WaitGroup
	for i, query := range queries {
		listing.Go(func() { found[i], failures[i] = d.read(ctx, query) })
	}
	listing.Wait()

	if len(queries) > 0 && !slices.Contains(failures, nil) {
		return nil, fmt.Errorf("nothing could be read in %s: %s", cmp.Or(d.Namespace, "the cluster"), d.whyUnread(queries[0], failures[0]))
	}
	for i, failure := range failures {
		if failure != nil && ctx.Err() == nil {
			d.out.GapAndFailIf(len(d.Targets) > 0, collect.GapIn(queries[i], d.whyUnread(queries[i], failure)))
		}
	}
	subjects := slices.Concat(found...)
	if len(subjects) == 0 && slices.ContainsFunc(queries, func(q cluster.Query) bool { return q.Type.Namespaced }) {
		return nil, d.checkNamespace(ctx)
	}
	return subjects, nil
}

// checkNamespace returns an error if the namespace does not exist. The server answers a list in such a namespace with no objects.
func (d *liveDiff) checkNamespace(ctx context.Context) error {
	if d.Namespace == "" {
		return nil
	}
	_, err := d.Client.Get(ctx, collect.Namespaces, "", d.Namespace)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("namespace %q does not exist", d.Namespace)
	}
	return nil
}

func (d *liveDiff) whyUnread(query cluster.Query, err error) string {
	if query.Name != "" && query.Namespace != "" {
		return collect.Explain(d.Client, err, "get")
	}
	return collect.Explain(d.Client, err, "list")
}

// queries returns a query for each type that the user has named or, if none was named, for each type in scope. It also fills
// targetTypes.
func (d *liveDiff) queries(offered *cluster.Discovery) (queries []cluster.Query, err error) {
	add := func(t cluster.Type, name string) {
		query := cluster.Query{Type: t, Namespace: d.Namespace, Name: name, MetadataOnly: true}
		if d.Selector != nil {
			query.Labels = d.Selector.String()
		}
		queries = append(queries, query)
	}
	d.targetTypes = map[collect.Target][]cluster.Type{}
	for _, target := range d.Targets {
		d.targetTypes[target] = offered.Resolve(target.Type)
		if len(d.targetTypes[target]) == 0 {
			return nil, fmt.Errorf("the server has no resource type %q; for a file or a folder, use -f", target.Type)
		}
		for _, t := range d.targetTypes[target] {
			add(t, target.Name)
		}
	}
	if len(d.Targets) > 0 {
		return queries, nil
	}
	d.out.Gap(offered.Gaps...)
	for _, t := range offered.Types {
		isEvent := t.Kind == "Event" && object.IsBuiltIn(t.Group)
		inReach := t.Namespaced || d.Namespace == ""
		if t.Preferred && t.Watchable && inReach && !isEvent {
			add(t, "")
		}
	}
	return queries, nil
}

// read uses get for a named object, because that needs fewer rights than list.
func (d *liveDiff) read(ctx context.Context, query cluster.Query) (found []*object.Object, err error) {
	inAllNamespaces := query.Type.Namespaced && query.Namespace == ""
	if query.Name == "" || inAllNamespaces {
		_, err = d.Client.List(ctx, query, func(o *object.Object) { found = append(found, o) })
		return found, err
	}
	o, err := d.Client.Get(ctx, query.Type, query.Namespace, query.Name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return []*object.Object{o}, nil
}

// means reports whether a TYPE or TYPE/NAME of the command line matches an object.
func (d *liveDiff) means(target collect.Target, ref report.ObjectRef) bool {
	isItsType := func(t cluster.Type) bool { return t.Group == ref.Group() && t.Kind == ref.Kind }
	return (target.Name == "" || target.Name == ref.Name) && slices.ContainsFunc(d.targetTypes[target], isItsType)
}

// get returns nil, and no error, for an object that does not exist.
func (d *liveDiff) get(ctx context.Context, ref report.ObjectRef) (live *object.Object, err error) {
	t, err := d.Client.TypeOf(ctx, kschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if err == nil {
		live, err = d.Client.Get(ctx, t, ref.Namespace, ref.Name)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, errors.New(collect.Explain(d.Client, err, "get"))
	}
	return live, nil
}

func storageType(kind string) cluster.Type { return cluster.Known("", "v1", kind, object.Plural(kind)) }

// revisions lists the metadata of Helm's records. kind is Secret or ConfigMap, as Helm can store them in either.
func (d *liveDiff) revisions(ctx context.Context, kind, namespace string) ([]*object.Object, error) {
	query := cluster.Query{Type: storageType(kind), Namespace: namespace, Labels: "owner=helm", MetadataOnly: true}
	found, err := d.read(ctx, query)
	if err != nil {
		return nil, errors.New(collect.Explain(d.Client, err, "list and get on "+query.String()))
	}
	return lists.Filter(found, tools.IsHelmRecord), nil
}

// record reads the whole of a record that revisions has listed.
func (d *liveDiff) record(ctx context.Context, revision *object.Object) (*object.Object, error) {
	t := storageType(revision.Kind)
	stored, err := d.Client.Get(ctx, t, revision.Namespace, revision.Name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, errors.New("its record has just been deleted")
	case err != nil:
		return nil, errors.New(collect.Explain(d.Client, err, "get on "+t.Resource+" in "+revision.Namespace))
	}
	return stored, nil
}

// helmReleases returns nothing if they cannot be read. They only say where Flux keeps its records, and the caller can guess that.
func (d *liveDiff) helmReleases(ctx context.Context, namespace string) []*object.Object {
	for _, version := range []string{"v2", "v2beta2", "v2beta1"} {
		t := cluster.Known(fluxGroup, version, "HelmRelease", "helmreleases")
		found, err := d.read(ctx, cluster.Query{Type: t, Namespace: namespace})
		if !apierrors.IsNotFound(err) {
			return found
		}
	}
	return nil
}
