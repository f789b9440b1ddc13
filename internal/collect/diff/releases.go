package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var errNoRelease = errors.New("no record of it was found")

// releaseStore is where Helm's records are. A record is the Secret or ConfigMap that holds one revision of a release.
// An empty namespace means all, and each error is fit for a report.
type releaseStore interface {
	// revisions returns at least the metadata of the records in Secrets, or in ConfigMaps.
	revisions(ctx context.Context, kind, namespace string) ([]*object.Object, error)
	// record returns one of those whole.
	record(ctx context.Context, revision *object.Object) (*object.Object, error)
	// helmReleases returns those of Flux's HelmReleases that can be read.
	helmReleases(ctx context.Context, namespace string) []*object.Object
}

// releaseName is the name of a release, and the namespace that holds its records.
type releaseName struct{ namespace, name string }

func (n releaseName) String() string { return "Helm release " + plain.Join("/", n.namespace, n.name) }

// memo computes each value once, however many callers wait for it.
type memo[K comparable, V any] struct {
	mutex  sync.Mutex
	values map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mutex.Lock()
	if m.values == nil {
		m.values = map[K]func() (V, error){}
	}
	if m.values[key] == nil {
		m.values[key] = sync.OnceValues(compute)
	}
	once := m.values[key]
	m.mutex.Unlock()
	return once()
}

// releases finds Helm releases, and reads one record of each. It is safe for concurrent use.
type releases struct {
	store  releaseStore
	listed memo[string, map[releaseName][]*object.Object]
	read   memo[releaseName, *desired.Release]
	// fluxStorage has, by the namespace and then the name of a Flux HelmRelease, the namespace that holds its Helm records.
	fluxStorage memo[string, map[string]string]
}

func newReleases(store releaseStore) *releases { return &releases{store: store} }

// in lists the revisions of each release in a namespace. On an error, it also returns those that it could list.
func (r *releases) in(ctx context.Context, namespace string) (map[releaseName][]*object.Object, error) {
	return r.listed.get(namespace, func() (map[releaseName][]*object.Object, error) {
		secrets, secretsErr := r.store.revisions(ctx, "Secret", namespace)
		configMaps, configMapsErr := r.store.revisions(ctx, "ConfigMap", namespace)
		byRelease := map[releaseName][]*object.Object{}
		for _, revision := range slices.Concat(secrets, configMaps) {
			name := releaseName{revision.Namespace, revision.Label("name")}
			byRelease[name] = append(byRelease[name], revision)
		}
		return byRelease, cmp.Or(secretsErr, configMapsErr)
	})
}

// get reads the current revision of a release.
func (r *releases) get(ctx context.Context, name releaseName) (*desired.Release, error) {
	return r.read.get(name, func() (*desired.Release, error) {
		listed, err := r.in(ctx, name.namespace)
		current, description := desired.CurrentRevision(listed[name])
		if current == nil {
			return nil, cmp.Or(err, errNoRelease)
		}
		stored, err := r.store.record(ctx, current)
		if err != nil {
			return nil, err
		}
		return desired.ReadRelease(ctx, stored, description)
	})
}

// namedBy returns the release that an object's annotations name. Its name is "" if there is none.
// The annotations give the namespace that the release deploys to. Helm keeps its records there, but Flux may keep them in another.
func (r *releases) namedBy(ctx context.Context, live *object.Object) releaseName {
	ref := tools.HelmReleaseOf(live)
	fluxNamespace, fluxName := fluxOwner(live)
	if ref.Name == "" || fluxNamespace == "" {
		return releaseName{cmp.Or(ref.Namespace, live.Namespace), ref.Name}
	}
	storage, _ := r.fluxStorage.get(fluxNamespace, func() (map[string]string, error) {
		byName := map[string]string{}
		for _, helmRelease := range r.store.helmReleases(ctx, fluxNamespace) {
			byName[helmRelease.Name] = fluxRelease(helmRelease).namespace
		}
		return byName, nil
	})
	likeliest := releaseName{cmp.Or(storage[fluxName], fluxNamespace), ref.Name}
	// If the HelmRelease cannot be read, also try the namespace that it deploys to, where the records often are.
	for _, name := range []releaseName{likeliest, {ref.Namespace, ref.Name}} {
		if listed, _ := r.in(ctx, name.namespace); len(listed[name]) > 0 {
			return name
		}
	}
	return likeliest
}

// find reads the release that a user means: one that is stored in the namespace, or that Flux deploys from or to it.
func (r *releases) find(ctx context.Context, namespace, name string) (*desired.Release, error) {
	listed, err := r.in(ctx, namespace)
	candidates := map[releaseName]bool{}
	for stored := range listed {
		if stored.name == name {
			candidates[stored] = true
		}
	}
	if len(candidates) == 0 {
		candidates = r.deployedByFlux(ctx, namespace, name)
	}
	names := slices.Collect(maps.Keys(candidates))
	switch len(names) {
	case 0:
		return nil, cmp.Or(err, errNoRelease)
	case 1:
		return r.get(ctx, names[0])
	}
	var namespaces []string
	for _, candidate := range names {
		namespaces = append(namespaces, candidate.namespace)
	}
	slices.Sort(namespaces)
	return nil, fmt.Errorf("a release of this name is in each of the namespaces %s; choose one with -n", plain.List(namespaces, 5))
}

// deployedByFlux returns the releases of the HelmReleases that fit a name and a namespace, and that deploy to this cluster.
func (r *releases) deployedByFlux(ctx context.Context, namespace, name string) map[releaseName]bool {
	helmReleases := r.store.helmReleases(ctx, "")
	// The user may lack the right to list them in all namespaces.
	if len(helmReleases) == 0 && namespace != "" {
		helmReleases = r.store.helmReleases(ctx, namespace)
	}
	found := map[releaseName]bool{}
	for _, helmRelease := range helmReleases {
		release := fluxRelease(helmRelease)
		isNamed := name == release.name || name == helmRelease.Name
		inNamespace := slices.Contains([]string{"", helmRelease.Namespace, helmRelease.Get("spec.targetNamespace").Str}, namespace)
		// Cluster is set only if it deploys to another one.
		if isNamed && inNamespace && tools.MembersOf(helmRelease).Cluster == "" {
			found[release] = true
		}
	}
	return found
}

const fluxGroup = "helm.toolkit.fluxcd.io"

func isHelmRelease(ref report.ObjectRef) bool {
	return ref.Group() == fluxGroup && ref.Kind == "HelmRelease"
}

// fluxOwner returns the HelmRelease that an object's labels name, or two empty strings.
func fluxOwner(o *object.Object) (namespace, name string) {
	return o.Label(fluxGroup + "/namespace"), o.Label(fluxGroup + "/name")
}

func fluxRelease(helmRelease *object.Object) releaseName {
	release := tools.FluxReleaseOf(helmRelease)
	return releaseName{release.Namespace, release.Name}
}
