package predict

import (
	"cmp"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Options configures Apply.
type Options struct {
	// FieldManager is who applies. If empty, it is inferred from the live object.
	FieldManager string
	Schemas      Schemas
	// Previous is what Helm's record has of the last revision, or nil if the object is in no release that could be read.
	Previous *Revision
	// Apps may be nil. It reads the objects that deploy the live one, and is called only if there may be something to report.
	Apps func() []*object.Object
	// DryRun may be nil. It is called where manifest and live object differ or, with AlwaysDryRun, in any case.
	DryRun       DryRunFunc
	AlwaysDryRun bool
	// MinorVersion returns the server's minor version, such as 34 for 1.34, or 0 if that is not known. It may be nil, and is
	// called only where it matters.
	MinorVersion func() int
	// FromGoType means that a {} in the manifest may be an unset Go struct, which does not count as a difference.
	FromGoType bool
}

// Schemas finds the type of an object, as a schema.Catalog does.
type Schemas interface {
	TypeOf(kind kschema.GroupVersionKind, live *object.Object) schema.Type
}

// DryRunFunc sends a patch with dryRun=All, and returns the server's answer or its refusal.
type DryRunFunc func(patchType types.PatchType, patch []byte, fieldManager string) (*object.Object, error)

// predictor fills in one Prediction.
type predictor struct {
	*Prediction
	options Options
	// manager is what is known about the tool that applies.
	manager  tools.Manager
	redactor redact.Redactor

	// sendable is the manifest and unredacted is the live object. Both have real Secret values, so only the server may see them.
	sendable, unredacted *object.Object
	// written is sendable before the schema check, and previous the release record's manifest. Both have real values too.
	written, previous *object.Object
	// rivals are the other managers that may be the applier.
	rivals []merge.Applier
	// dropped is what the applier has set before, and the manifest lacks.
	dropped    []fields.Path
	droppedSet *fields.PathSet
	// merged is the local prediction. It is nil where the server has confirmed a server-side apply.
	merged *object.Object
	// reported has the paths that are already in one of the Prediction's lists.
	reported fields.PathSet
	// frozen are the paths in Immutable.
	frozen fields.PathSet
}

// Apply predicts what applying a manifest would do to live, which is nil if the object does not exist.
// With an error, the Prediction has what was found up to then, or is nil.
func Apply(manifest, live *object.Object, options Options) (*Prediction, error) {
	p := &predictor{Prediction: &Prediction{Object: manifest.Ref()}, options: options}
	if live == nil {
		p.create(manifest)
		return p.Prediction, nil
	}
	if live.GroupVersionKind() != manifest.GroupVersionKind() {
		return nil, fmt.Errorf("the manifest is a %s %s, but the live object is a %s %s; only a server can convert, "+
			"so get the live object in the manifest's version", manifest.APIVersion, manifest.Kind, live.APIVersion,
			live.Kind)
	}
	// The manifest may leave its namespace out.
	p.Object.Namespace = live.Namespace
	return p.Prediction, p.update(manifest, live)
}

// update predicts the apply to an object that exists. The order of the last steps matters: each skips the fields that an earlier
// one has reported.
func (p *predictor) update(manifest, live *object.Object) error {
	p.sendable = merge.Desired(manifest, live.Namespace, p.keepsStatus(manifest, live))
	p.findApplier(live)
	p.sendable = p.withTracking(p.sendable, live)
	p.written = p.sendable
	if !p.Recreated {
		p.noteBlindSpots(live)
	}
	mustAsk := p.options.DryRun != nil && p.options.AlwaysDryRun
	unstored := p.unstoredStatus(manifest, live)
	// Settled means that a quick comparison shows that the apply changes nothing, so no merge and no dry run is needed.
	settled := !mustAsk && len(unstored) == 0 && p.isSettled(live)
	// Reading the apps costs requests. They matter only for a difference, or for a field that was added by hand.
	if p.options.Apps != nil && (!settled || slices.ContainsFunc(live.ManagedFields, IsEdit)) {
		p.Apps = p.options.Apps()
	}
	if settled {
		p.noteRivals(live)
		return nil
	}

	p.Type = p.options.Schemas.TypeOf(manifest.GroupVersionKind(), live)
	p.unredacted, p.Live = live, p.redactor.Object(live)
	fitsSchema := p.checkSchema()
	if p.Recreated {
		// It is a hook, which each run deletes and creates anew. So the live object can neither drift nor hold anything back.
		return nil
	}
	p.Applier = p.Applier.WithRecord(p.redactor.Object(p.previous))
	p.dropped = p.Applier.Dropped(p.Type, p.Desired, p.Live)
	p.droppedSet = fields.NewPathSet(p.dropped)
	refusal, err := p.predictAfter(fitsSchema)
	if err != nil {
		return err
	}
	changes := p.withoutServerAdditions(p.compare())
	if refusal != nil {
		p.explainRefusal(refusal, changes)
	} else if !p.Confirmed {
		p.predictRefusal(changes)
	}
	p.checkAnnotationSize()
	p.findConflicts()
	for _, conflict := range p.Conflicts {
		p.conflicting.Add(conflict.Path)
	}
	p.findUnrepaired()
	p.findPhantoms(changes)
	if len(unstored) > 0 {
		p.Phantoms = append(p.Phantoms, Phantom{Path: statusPath, Kind: Unstored, Details: unstored})
	}
	p.classifyChanges(changes)
	p.findStuck()
	p.findDoubts()
	p.noteRivals(live)
	return nil
}

// predictAfter sets After to the result of a dry run or, if there is none, to the result of the local merge. If its dry run succeeds,
// askServer sets After and Confirmed.
func (p *predictor) predictAfter(fitsSchema bool) (refusal *metav1.Status, err error) {
	dryRuns := fitsSchema && p.options.DryRun != nil
	// A server-side apply is sent as it is, so its dry run makes the local merge unnecessary. The other methods need the merge, to make
	// their patch or to judge it.
	dryRunsFirst := dryRuns && p.Applier.Method == merge.ServerSide
	if dryRunsFirst {
		refusal = p.askServer()
	}
	if !p.Confirmed {
		p.merged, err = p.mergeLocally()
		if err != nil {
			return nil, err
		}
		p.After = p.merged
	}
	if dryRuns && !dryRunsFirst {
		refusal = p.askServer()
	}
	return refusal, nil
}

// create predicts the apply of an object that does not exist. There is nothing to compare, so it only checks that the manifest is
// accepted.
func (p *predictor) create(manifest *object.Object) {
	p.Absence = NoObject
	p.Applier = merge.Applier{
		Manager:  cmp.Or(p.options.FieldManager, "kubectl"),
		Method:   merge.ServerSide,
		Inferred: p.options.FieldManager == "",
	}
	p.Type = p.options.Schemas.TypeOf(manifest.GroupVersionKind(), nil)
	p.sendable = merge.Desired(manifest, manifest.Namespace, false)
	p.written = p.sendable
	fitsSchema := p.checkSchema()
	if p.options.FieldManager == merge.ClientSideManager {
		p.noteOversize(p.written)
	}
	if !fitsSchema || p.options.DryRun == nil {
		return
	}
	_, err := p.dryRun()
	refusal := refusalIn(err)
	switch {
	case err == nil:
		p.Confirmed = true
	case lacksNamespace(err):
		p.Absence = NoNamespace
	case apierrors.IsNotFound(err):
		p.Absence = NoType
	case refusal != nil:
		p.explainRefusal(refusal, nil)
	default:
		p.DryRunError = p.safeError(err)
	}
}

// noteBlindSpots adds a gap if nothing shows what the applier has set before, because removals cannot be predicted then.
func (p *predictor) noteBlindSpots(live *object.Object) {
	if len(p.Applier.Entries) > 0 || p.Applier.Method == merge.ClientSide {
		return
	}
	why := "no manager applies it, so removals cannot be seen"
	candidates := merge.Candidates(live)
	switch {
	case len(live.ManagedFields) == 0:
		why = "no managedFields, so removals and writers cannot be seen"
	case len(candidates) > 0 && p.Applier.Inferred:
		why = "it is not clear which manager applies it, so removals cannot be seen; name one with --field-manager, " +
			"such as " + candidates[0]
	case len(candidates) > 0:
		why = fmt.Sprintf("%s owns nothing in it, so removals cannot be seen; try --field-manager with %s",
			p.Applier.Manager, plain.List(candidates, 5))
	}
	p.Gaps = append(p.Gaps, report.Gap{What: p.Object.String(), Why: why})
}

// holdsSecrets reports whether the object holds Secret values. Live and Desired then have placeholders and must not be sent to the
// server, and the server's messages may quote a value.
func (p *predictor) holdsSecrets() bool {
	return redact.Conceals(p.written) || redact.Conceals(p.unredacted)
}

// markReported notes that a path is in one of the Prediction's lists, so that later steps do not report it again.
func (p *predictor) markReported(path fields.Path) { p.reported.Add(path) }

func (p *predictor) isReported(path fields.Path) bool {
	return p.reported.Overlaps(path)
}
