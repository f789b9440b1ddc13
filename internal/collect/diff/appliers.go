package diff

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// releaseMark is the annotation that Helm puts on each object of a release.
var releaseMark = fields.Of("metadata", "annotations", "meta.helm.sh/release-name")

// predict compares one manifest, with the field manager and the previous manifest that the records imply. live may be nil.
func (c *comparisons) predict(ctx context.Context, m *desired.Manifest, live *object.Object, options predict.Options) (outcome, error) {
	release := c.releaseOf(ctx, m, live)
	implied := m.FieldManager
	if release != nil {
		implied = helmManager(m.Object, live)
	}
	options.FieldManager = c.FieldManager
	if options.FieldManager == "" {
		options.FieldManager = implied
	}
	// Only Helm uses the previous revision's manifest. It does not matter for another field manager.
	if release != nil && options.FieldManager == implied {
		options.Previous = &predict.Revision{Manifest: release.Find(m.Object.Ref()), ServerSide: release.ServerSide}
	}
	options.Apps = func() []*object.Object { return c.appsOf(ctx, live) }
	prediction, err := predict.Apply(m.Object, live, options)
	return outcome{live: live, prediction: prediction, release: release}, err
}

// releaseOf returns the release through which a manifest is applied, or nil.
func (c *comparisons) releaseOf(ctx context.Context, m *desired.Manifest, live *object.Object) *desired.Release {
	switch {
	case m.IsRecord():
		return m.Release
	case c.upgraded != nil:
		return c.upgraded
	case live == nil || tools.HelmReleaseOf(live).Name == "":
		return nil
	case hasLeftRelease(m.Object, live):
		return nil
	}
	name := c.releases.namedBy(ctx, live)
	if c.Release != "" && name.name != c.Release {
		why := fmt.Sprintf("the manifests' objects belong to %s; check the name", name)
		c.out.GapAndFail(report.Gap{What: c.prunedByUpgrade(), Why: why})
	}
	release, err := c.releases.get(ctx, name)
	if err != nil && ctx.Err() == nil {
		why := err.Error() + "; without the previous manifest, what an upgrade removes is inferred from managedFields"
		c.out.Unchecked(report.Gap{What: name.String(), Why: why})
	}
	return release
}

// helmManager returns the field manager of a release. Helm uses the name of the program that it is built into, such as helm-controller.
func helmManager(manifest, live *object.Object) string {
	if live != nil {
		// Whoever wrote Helm's annotation is Helm, unless that was an edit by hand.
		if entry := markedBy(live, releaseMark); entry.Manager != "" && !predict.IsEdit(entry) {
			return entry.Manager
		}
	}
	if namespace, _ := fluxOwner(manifest); namespace != "" {
		return "helm-controller"
	}
	return "helm"
}

// markedBy returns the entry that has put a tool's annotation on an object, or the zero value.
func markedBy(live *object.Object, mark fields.Path) object.Entry {
	owners, _ := fields.Owners(live.ManagedFields, mark)
	// A manifest that was exported from the cluster includes the annotation. Applying it makes kubectl a co-owner, so prefer
	// any other owner.
	if others := lists.Filter(owners, func(e object.Entry) bool { return !tools.IsKubectl(e.Manager) }); len(others) > 0 {
		owners = others
	}
	if len(owners) == 0 {
		return object.Entry{}
	}
	return slices.MaxFunc(owners, func(a, b object.Entry) int { return a.Time.Compare(b.Time) })
}
