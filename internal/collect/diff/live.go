package diff

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
)

const (
	// minForList is how many manifests of one type and namespace make a list cheaper than gets.
	minForList = 8
	// listers and workers bound how many lists and objects are processed at once, and so the memory.
	listers = 4
	workers = 16
	// maxRereads is how often an object is read again because it changed before its dry run.
	maxRereads = 3
)

var (
	errObjectChanged = errors.New("the object keeps changing between the read and the dry run")

	crdType = cluster.Type{
		GroupVersionKind: kschema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1"},
		Resource:         "customresourcedefinitions",
	}
)

// batch is the manifests of one type and namespace.
type batch struct {
	kind      kschema.GroupVersionKind
	namespace string
}

// liveDiff compares with a cluster.
type liveDiff struct {
	*comparisons
	// targetTypes has what the server takes each target to mean.
	targetTypes map[collect.Target][]cluster.Type
	// installed has the server's CRDs by name, and offered has its one answer to discovery.
	installed memo[string, *desired.Definition]
	offered   memo[struct{}, *cluster.Discovery]
	schemas   *schema.Catalog
	// minorVersion asks the server once.
	minorVersion func() int
	// work feeds long-lived goroutines. A new goroutine for each manifest would spend much time on growing its stack.
	work chan func()
}

// compare gives the manifests their namespaces, groups them into batches, and checks the batches side by side. It fails only if the
// server does not answer at all.
func (d *liveDiff) compare(ctx context.Context, manifests []*desired.Manifest) error {
	if err := d.discover(ctx, manifests); err != nil {
		return errors.New(d.Client.Why(err))
	}
	namespaceOf := func(manifest *object.Object) string {
		t, err := d.Client.TypeOf(ctx, manifest.GroupVersionKind())
		inputCRD := d.input.definitionOf(manifest)
		namespaced := t.Namespaced
		if err != nil {
			// The server does not know the type. Go by the CRD in the input, or else assume a namespace, as most types have one.
			namespaced = inputCRD == nil || inputCRD.Namespaced
		}
		if !namespaced {
			return ""
		}
		return cmp.Or(manifest.Namespace, d.defaultNamespace())
	}
	batches := map[batch][]*desired.Manifest{}
	for _, m := range d.place(manifests, namespaceOf) {
		key := batch{m.Object.GroupVersionKind(), m.Object.Namespace}
		batches[key] = append(batches[key], m)
	}
	d.schemas = d.clusterSchemas(ctx, slices.Collect(maps.Keys(batches)))
	d.minorVersion = sync.OnceValue(func() int {
		minor, _ := d.Client.MinorVersion(ctx) // 0 on an error, and the prediction then says that it is not known
		return minor
	})
	d.work = make(chan func())
	var working backport.WaitGroup
	for range workers {
		working.Go(func() {
			for do := range d.work {
				do()
			}
		})
	}
	defer working.Wait()
	defer close(d.work)
	var listing errgroup.Group
	listing.SetLimit(listers)
	for key, members := range batches {
		listing.Go(func() error {
			d.checkBatch(ctx, key, members)
			return nil
		})
	}
	return listing.Wait()
}

// discover asks for all API versions at once. It fails only if the server answers for none.
func (c *comparisons) discover(ctx context.Context, manifests []*desired.Manifest) error {
	kinds := map[kschema.GroupVersionKind]bool{}
	for _, m := range manifests {
		kinds[m.Object.GroupVersionKind()] = true
	}
	outcomes := make(chan error, len(kinds))
	for kind := range kinds {
		go func() {
			_, err := c.Client.TypeOf(ctx, kind)
			outcomes <- err
		}()
	}
	var err error
	for range kinds {
		err = <-outcomes
		if err == nil || apierrors.IsNotFound(err) {
			return nil
		}
	}
	return err
}

// checkBatch reads the live objects for the manifests of one type and namespace, and hands each comparison to a worker.
//
// If the input has a CRD for the type that differs from the installed one, a dry run would use the wrong schema. Such manifests
// are compared locally, against the input's CRD.
func (d *liveDiff) checkBatch(ctx context.Context, key batch, manifests []*desired.Manifest) {
	t, typeErr := d.Client.TypeOf(ctx, key.kind)
	inputCRD := d.input.definitions[key.kind.GroupKind()]
	redefined := inputCRD != nil && !d.isInstalled(ctx, inputCRD, key.kind)
	switch {
	// The new CRD lacks this version, so the apply would get a "not found".
	case redefined && !inputCRD.Serves(key.kind.Version):
		typeErr = apierrors.NewNotFound(kschema.GroupResource{Group: key.kind.Group, Resource: key.kind.Kind}, "")
	// Only the new CRD has this version. The objects may exist in another one.
	case redefined && apierrors.IsNotFound(typeErr):
		t, typeErr = d.storedType(ctx, inputCRD)
	}
	var listed map[string]*object.Object
	if typeErr == nil && len(manifests) >= minForList {
		listed = d.list(ctx, cluster.Query{Type: t, Namespace: key.namespace}, manifests)
	}
	check := func(m *desired.Manifest) (outcome, error) {
		switch {
		// The type is altogether new, so no object of it exists yet.
		case apierrors.IsNotFound(typeErr) && redefined && inputCRD.Serves(key.kind.Version):
			return d.checkRedefined(ctx, m, nil)
		case apierrors.IsNotFound(typeErr):
			return d.checkUnserved(ctx, m, typeErr)
		case typeErr != nil:
			return outcome{}, typeErr
		case redefined:
			live, err := d.current(ctx, t, m.Object, listed)
			if err != nil {
				return outcome{}, err
			}
			return d.checkRedefined(ctx, m, live)
		}
		return d.check(ctx, t, m, listed)
	}
	for _, m := range manifests {
		if ctx.Err() != nil {
			return
		}
		d.work <- func() {
			result, err := check(m)
			if err != nil && ctx.Err() == nil {
				err = errors.New(collect.Explain(d.Client, err, "get"))
			}
			d.judge(m, result, err)
		}
	}
}

// checkUnserved handles a manifest whose type the server does not serve. With any --engine, the result is the "not found" that
// the server would give.
func (d *liveDiff) checkUnserved(ctx context.Context, m *desired.Manifest, notFound error) (outcome, error) {
	// A record is a manifest that the cluster keeps, as in a Helm release. It was valid when it was applied, and its object can outlive
	// that API version. So this is a gap and not a finding, except for a custom resource in a Helm release.
	if m.IsRecord() && (m.Release == nil || object.IsBuiltIn(m.Object.Group())) {
		return outcome{}, errors.New("it was applied as " + m.Object.APIVersion + ", which the server no longer offers")
	}
	options := d.options()
	options.DryRun = func(types.PatchType, []byte, string) (*object.Object, error) { return nil, notFound }
	return d.predict(ctx, m, nil, options)
}

// list returns the live object, or nil, for the name of each manifest. It returns no map if the list fails.
func (d *liveDiff) list(ctx context.Context, query cluster.Query, manifests []*desired.Manifest) map[string]*object.Object {
	listed := map[string]*object.Object{}
	for _, m := range manifests {
		listed[m.Object.Name] = nil
	}
	_, err := d.Client.List(ctx, query, func(o *object.Object) {
		if _, wanted := listed[o.Name]; wanted {
			listed[o.Name] = o
		}
	})
	if err != nil {
		return nil
	}
	return listed
}

func (d *liveDiff) options() predict.Options {
	return predict.Options{Schemas: d.schemas, AlwaysDryRun: d.Engine == Server, MinorVersion: d.minorVersion}
}

// current returns the live object or nil, and reads it unless it has been listed.
func (d *liveDiff) current(
	ctx context.Context, t cluster.Type, manifest *object.Object, listed map[string]*object.Object,
) (live *object.Object, err error) {
	live, known := listed[manifest.Name]
	if !known {
		live, err = d.Client.Get(ctx, t, manifest.Namespace, manifest.Name)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return live, nil
}

// check compares one manifest, and starts again if its object changes before the dry run.
func (d *liveDiff) check(
	ctx context.Context, t cluster.Type, m *desired.Manifest, listed map[string]*object.Object,
) (result outcome, err error) {
	var live *object.Object
	for range maxRereads + 1 {
		live, err = d.current(ctx, t, m.Object, listed)
		if err != nil {
			return outcome{}, err
		}
		// A further attempt must read the object afresh.
		listed = nil
		options := d.options()
		if d.Engine != Local {
			options.DryRun = d.dryRunOn(ctx, t, m.Object, live)
		}
		result, err = d.predict(ctx, m, live, options)
		if err != nil || !errors.Is(result.prediction.DryRunError, errObjectChanged) {
			break
		}
	}
	// Some rules judge a live object by itself, without its manifest.
	if live != nil && rules.Concern(d.Analysis.Rules, live) {
		d.observe(ctx, live)
	}
	// The object is missing, but the input may bring the namespace or the CRD that it needs.
	if err == nil && live == nil {
		result.prediction = d.withInput(m, result.prediction)
	}
	return result, err
}

// dryRunOn returns a dry run that fails with errObjectChanged unless the server used the version that was read.
func (d *liveDiff) dryRunOn(ctx context.Context, t cluster.Type, manifest, live *object.Object) predict.DryRunFunc {
	var readVersion uint64
	if live != nil {
		readVersion = live.ResourceVersion
	}
	return func(patchType types.PatchType, patch []byte, manager string) (*object.Object, error) {
		after, err := d.Client.DryRun(ctx, t, manifest.Namespace, manifest.Name, patchType, patch, manager)
		if err == nil && after.ResourceVersion != readVersion {
			return nil, errObjectChanged
		}
		return after, err
	}
}

// noteBlindSpots does nothing, because a live object is complete.
func (*liveDiff) noteBlindSpots(*object.Object) {}

// observe passes a live object to the rules that need no manifest. For a workload, it also reads the pods and revisions that they need.
func (d *liveDiff) observe(ctx context.Context, live *object.Object) {
	d.out.Add(&object.Observation{Object: live, Snapshot: true})
	if !live.RollsOut() {
		return
	}
	needs := rules.NeedsOf(d.Analysis.Rules)
	if needs[rules.Pods] {
		readRelated(ctx, d.Client, collect.PodsOf(live), d.out)
	}
	if needs[rules.Revisions] {
		revisions := collect.PodsOf(live)
		revisions.Type = collect.RevisionsOf(live)
		readRelated(ctx, d.Client, revisions, d.out)
	}
}

// clusterSchemas gets schemas from the server. If the server refuses, the built-in types or managedFields are used instead.
func (c *comparisons) clusterSchemas(ctx context.Context, batches []batch) *schema.Catalog {
	openAPI := func(version kschema.GroupVersion) []byte {
		document, _ := c.Client.OpenAPI(ctx, version) // nil on an error
		return document
	}
	// This covers the seconds between the creation of a CRD and the publication of its OpenAPI.
	crd := func(kind kschema.GroupKind) []byte {
		at := slices.IndexFunc(batches, func(b batch) bool { return b.kind.GroupKind() == kind })
		if at < 0 {
			return nil
		}
		t, err := c.Client.TypeOf(ctx, batches[at].kind)
		if err != nil {
			return nil
		}
		definition, err := c.Client.Get(ctx, crdType, "", t.String())
		if err != nil {
			return nil
		}
		return []byte(definition.JSON)
	}
	return &schema.Catalog{OpenAPI: openAPI, CRD: crd}
}

func readRelated(ctx context.Context, client *cluster.Client, query cluster.Query, out *sink.Sink) {
	err := client.Feed(query, out.AddRelated).ListCurrent(ctx)
	if err != nil && ctx.Err() == nil {
		out.Gap(collect.GapIn(query, collect.Explain(client, err, "list")))
	}
}
