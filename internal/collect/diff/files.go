package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// saved has the newest version of each wanted object, by its key without the namespace and then
// by namespace.
type saved map[object.Key]map[string]*object.Observation

// savedDiff compares with objects in files.
type savedDiff struct {
	*comparisons
	live saved
	// byKind has the objects that have not been deleted, by kind and then by namespace. "" has those of all namespaces.
	byKind map[string]map[string][]*object.Object
	// appsByName has the apps among them.
	appsByName  map[string][]*object.Object
	definitions []*object.Object
	// extent knows which types and namespaces the files list. unsaved has the wanted objects that lie outside of those.
	extent  *extent
	unsaved unsaved
	// origins checks that all saved objects can come from one cluster.
	origins *origins
	// someHaveManagers says that at least one object came with managedFields. If none did, files.Read has already reported that.
	someHaveManagers bool
}

// readSaved reads the --from files. It keeps the objects that the manifests name, the apps and Helm's records. Without manifests,
// or with --release, it keeps all objects, because a record that comes later may name any of them.
// usable is false if the files mix clusters, or if a fatal problem has left no object to compare with.
func (c *comparisons) readSaved(ctx context.Context, manifests []*desired.Manifest) (d *savedDiff, usable bool) {
	d = &savedDiff{
		comparisons: c,
		live:        saved{},
		appsByName:  map[string][]*object.Object{},
		byKind:      map[string]map[string][]*object.Object{},
		extent:      newExtent(),
		origins:     newOrigins(),
		unsaved:     unsaved{},
	}
	wanted := map[object.Key]bool{}
	for _, m := range manifests {
		wanted[object.KeyWithoutNamespace(m.Object.Ref())] = true
	}
	keepsAll := c.Manifests == nil || c.Release != ""
	problems := files.Read(ctx, c.From, c.Stdin, func(seen *object.Observation) {
		o := seen.Object
		if o == nil || o.IsEvent() {
			return
		}
		c.out.Learn(o)
		d.extent.add(seen)
		d.origins.add(seen)
		d.someHaveManagers = d.someHaveManagers || len(o.ManagedFields) > 0
		isOfTool := tools.IsHelmRecord(o) || tools.IsApp(o.Ref()) || tools.MayBeSettings(o)
		if keepsAll || wanted[object.KeyWithoutNamespace(o.Ref())] || isOfTool {
			d.live.keepIfNewest(seen)
		}
		switch o.Kind {
		case "CustomResourceDefinition":
			d.definitions = append(d.definitions, o)
		case "Pod", "ControllerRevision":
			c.out.AddRelated(&object.Observation{Object: o, Deleted: seen.Deleted, Snapshot: true})
		}
	})
	c.out.AddProblems(problems)
	// If the files come from several clusters, no comparison can be trusted.
	if gap, mixed := d.origins.mixed.Gap(); mixed {
		c.undecided.Store(int64(cmp.Or(len(manifests), d.origins.mixed.Objects)))
		c.out.GapAndFail(gap)
		return d, false
	}
	d.index()
	return d, len(d.live) > 0 || !slices.ContainsFunc(problems, func(p files.Problem) bool { return p.Fatal })
}

// index fills byKind and appsByName, once all files have been read.
func (d *savedDiff) index() {
	for key, versions := range d.live {
		if d.byKind[key.Kind] == nil {
			d.byKind[key.Kind] = map[string][]*object.Object{}
		}
		byNamespace := d.byKind[key.Kind]
		for namespace, seen := range versions {
			if seen.Deleted {
				continue
			}
			if tools.IsApp(seen.Object.Ref()) {
				d.appsByName[seen.Object.Name] = append(d.appsByName[seen.Object.Name], seen.Object)
			}
			byNamespace[""] = append(byNamespace[""], seen.Object)
			if namespace != "" {
				byNamespace[namespace] = append(byNamespace[namespace], seen.Object)
			}
		}
	}
}

func (d *savedDiff) compare(ctx context.Context, manifests []*desired.Manifest) error {
	installed := &schema.Catalog{CRD: schema.Among(d.definitions)}
	for _, m := range d.place(manifests, d.namespaceOf) {
		if ctx.Err() != nil {
			break
		}
		schemas := installed
		if d.input.definitionOf(m.Object) != nil {
			schemas = d.input.schemas
		}
		result, err := d.check(ctx, m, schemas)
		d.judge(m, result, err)
	}
	for _, gap := range d.unsaved.gaps() {
		d.out.GapAndFailIf(d.Manifests != nil || d.IsNamed(), gap)
	}
	return nil
}

func (d *savedDiff) check(ctx context.Context, m *desired.Manifest, schemas *schema.Catalog) (outcome, error) {
	current, err := d.live.match(m.Object.Ref())
	if err != nil {
		return outcome{}, err
	}
	current, err = d.input.inVersionOf(m.Object, current)
	if err != nil {
		return outcome{}, err
	}
	// Some rules judge a live object by itself, without its manifest.
	if current != nil && rules.Concern(d.Analysis.Rules, current) {
		d.out.Add(&object.Observation{Object: current, Snapshot: true})
	}
	result, err := d.predict(ctx, m, current, predict.Options{Schemas: schemas})
	// The object is new, and its CRD is in the input too, so it is checked against that CRD.
	if err == nil && current == nil && d.input.definitionOf(m.Object) != nil {
		result.prediction = result.prediction.Awaiting()
	}
	switch {
	case err != nil:
	case current == nil:
		d.explainAbsence(m.Object, &result)
	case len(result.prediction.Gaps) > 0:
		// The prediction's gap already says that managedFields are missing.
		d.noteReplaced(current)
	default:
		d.noteBlindSpots(current)
	}
	return result, err
}

// explainAbsence decides what it means that the files lack an object: it may not exist, or it may just not have been saved.
func (d *savedDiff) explainAbsence(manifest *object.Object, result *outcome) {
	ref := manifest.Ref()
	if d.live.showsDeleted(ref) {
		return
	}
	err := d.extent.covers(ref)
	if err == nil {
		result.caveat = "The files have other objects of this kind. If they were saved by name or by label, this object may still exist."
		return
	}
	result.mayExist = true
	// A hook is not compared, so it does not matter whether it exists.
	if !tools.IsHook(manifest) {
		d.undecided.Add(1)
		d.unsaved[err.Error()] = append(d.unsaved[err.Error()], ref.String())
	}
}

// noteBlindSpots reports what the saved copy of an object cannot show.
func (d *savedDiff) noteBlindSpots(live *object.Object) {
	d.noteReplaced(live)
	if d.someHaveManagers && len(live.ManagedFields) == 0 {
		const why = "no managedFields, so writers and changes by hand cannot be seen; save it with --show-managed-fields"
		d.out.Gap(report.Gap{What: live.Ref().String(), Why: why})
	}
}

// noteReplaced reports that the files also have an earlier object of this name with another uid, which was not compared.
func (d *savedDiff) noteReplaced(live *object.Object) {
	if gap, found := d.origins.replacedGap(live); found {
		d.out.Unchecked(gap)
	}
}

// subjects and the methods up to helmReleases implement liveState, through which diff reads either files or a cluster.
func (d *savedDiff) subjects(context.Context) (subjects []*object.Object, err error) {
	for _, byNamespace := range d.byKind {
		subjects = append(subjects, lists.Filter(byNamespace[""], d.isSubject)...)
	}
	return subjects, nil
}

func (d *savedDiff) isSubject(o *object.Object) bool {
	inNamespace := d.Namespace == "" || o.Namespace == d.Namespace
	if len(d.Targets) == 0 {
		return inNamespace && o.Matches(d.Selector)
	}
	isTarget := slices.ContainsFunc(d.Targets, func(target collect.Target) bool { return target.Names(o.Ref()) })
	return isTarget && (inNamespace || o.Namespace == "") && o.Matches(d.Selector)
}

func (d *savedDiff) means(target collect.Target, ref report.ObjectRef) bool { return target.Names(ref) }

func (d *savedDiff) get(_ context.Context, ref report.ObjectRef) (*object.Object, error) {
	// A Helm record gives a namespace even to a cluster-scoped object.
	if d.live.versionsOf(ref)[""] != nil {
		ref.Namespace = ""
	}
	live, err := d.live.match(ref)
	if live == nil && err == nil && !d.live.showsDeleted(ref) {
		return nil, d.extent.covers(ref)
	}
	return live, err
}

func (d *savedDiff) revisions(_ context.Context, kind, namespace string) ([]*object.Object, error) {
	return lists.Filter(d.byKind[kind][namespace], tools.IsHelmRecord), nil
}

func (d *savedDiff) record(_ context.Context, revision *object.Object) (*object.Object, error) {
	return revision, nil
}

func (d *savedDiff) helmReleases(_ context.Context, namespace string) []*object.Object {
	return lists.Filter(d.byKind["HelmRelease"][namespace], func(o *object.Object) bool { return isHelmRelease(o.Ref()) })
}

// namespaceOf returns the manifest's own namespace, or else the default one, or else that of the only saved object of this kind
// and name. An object that was saved without a namespace matches any.
func (d *savedDiff) namespaceOf(manifest *object.Object) string {
	versions := d.live[object.KeyWithoutNamespace(manifest.Ref())]
	definition := d.input.definitionOf(manifest)
	given := d.defaultNamespace()
	savedWithoutNamespace := len(versions) == 1 && versions[""] != nil
	newClusterScoped := len(versions) == 0 && definition != nil && !definition.Namespaced
	switch {
	case savedWithoutNamespace, newClusterScoped:
		return ""
	case manifest.Namespace != "":
		return manifest.Namespace
	case given == "" && len(versions) == 1:
		for namespace := range versions {
			return namespace
		}
	}
	return given
}

func (s saved) keepIfNewest(seen *object.Observation) {
	name := object.KeyWithoutNamespace(seen.Object.Ref())
	if s[name] == nil {
		s[name] = map[string]*object.Observation{}
	}
	known := s[name][seen.Object.Namespace]
	if known == nil || supersedes(seen, known) {
		s[name][seen.Object.Namespace] = seen
	}
}

// supersedes reports whether seen should replace known. The newer version wins. Of two copies of one version, the one that shows
// more wins: a deletion, then the whole object, then more managedFields entries.
func supersedes(seen, known *object.Observation) bool {
	if seen.ResourceVersion() != known.ResourceVersion() {
		return seen.ResourceVersion() > known.ResourceVersion()
	}
	// Neither copy has a resourceVersion. The later one in the files wins, unless its object was created earlier.
	if seen.ResourceVersion() == 0 {
		return !seen.Object.Created.Before(known.Object.Created)
	}
	return cmp.Or(
		lists.FalseFirst(seen.Deleted, known.Deleted),
		lists.FalseFirst(known.MetadataOnly, seen.MetadataOnly),
		cmp.Compare(len(seen.Object.ManagedFields), len(known.Object.ManagedFields)),
	) >= 0
}

func (s saved) showsDeleted(ref report.ObjectRef) bool {
	seen := s.versionsOf(ref)[ref.Namespace]
	return seen != nil && seen.Deleted
}

// versionsOf returns the saved objects of this kind and name, by namespace.
func (s saved) versionsOf(ref report.ObjectRef) map[string]*object.Observation {
	return s[object.Key{Group: ref.Group(), Kind: ref.Kind, Name: ref.Name}]
}

// match returns the saved object, or nil if there is none or it was deleted. It fails if the name is ambiguous, or if the files
// lack the object's content.
func (s saved) match(ref report.ObjectRef) (*object.Object, error) {
	versions := s.versionsOf(ref)
	switch seen := versions[ref.Namespace]; {
	case seen == nil && ref.Namespace == "" && len(versions) > 1:
		namespaces := slices.Sorted(maps.Keys(versions))
		return nil, fmt.Errorf("the files have an object of this name in the namespaces %s; choose one with -n", plain.List(namespaces, 5))
	case seen == nil || seen.Deleted:
		return nil, nil //nolint:nilnil // no live object is an answer
	case seen.MetadataOnly, redact.HasStandIns(seen.Object):
		return nil, errors.New("the recording does not have the object's content")
	default:
		return seen.Object, nil
	}
}
