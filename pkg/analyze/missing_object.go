package analyze

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var missingObjectRule = Rule{
	ID: missingObject, Group: ManifestRules, Severity: "warning",
	Summary:   "The object, its namespace or its type does not exist.",
	Meaning:   "Applying would create the object, or would fail until its namespace or CRD is there. It may also be that you are looking in the wrong place.",
	Detection: "There is no live object of this kind and name. A dry run tells a missing namespace. Hooks, which exist only while they run, are info.",
	Cure:      "Check the namespace and the context. Then create the CRD and the namespace, and apply.",
}

// checkNew handles a manifest without a live object.
func (c *comparison) checkNew(manifest *object.Object) {
	c.applier = merge.Applier{Manager: c.options.FieldManager, Method: merge.ServerSide}
	if c.applier.Manager == "" {
		c.applier.Manager, c.applier.Inferred = "kubectl", true
	}
	c.t = c.options.Schemas.catalog.TypeOf(manifest.GroupVersionKind(), nil)
	c.sendable = merge.Desired(manifest, manifest.Namespace, false)
	sound := c.checkSchema()

	f := c.add(missingObject, report.Warning, nil)
	f.Certainty, f.Message = report.Seen, fmt.Sprintf("%s does not exist", c.ref)
	f.advise("Apply the manifest to create it, unless the namespace or the context is not the one you meant.")
	if manifest.IsHook() {
		f.Severity = report.Info
		f.note("It is a hook, which may exist only while it runs.")
	}
	if c.options.DryRun == nil || !sound {
		return
	}
	_, err := c.dryRun(nil)
	status, _ := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		c.confirmed = true
	case apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces":
		f.Message = fmt.Sprintf("%s does not exist, and neither does its namespace %s", c.ref, c.ref.Namespace)
		f.Fixes = []report.Fix{{Summary: "Create the namespace, then apply.", Command: c.kubectl.CreateNamespace(c.ref.Namespace)}}
	case apierrors.IsNotFound(err):
		f.Message = fmt.Sprintf("%s does not exist: the server has no type %s in %s", c.ref, c.ref.Kind, c.ref.APIVersion)
		f.Fixes = []report.Fix{{Summary: "Install the CRD first, or correct apiVersion and kind."}}
	case isRefusal(err):
		c.explainRefusal(err, nil)
	default:
		c.dryRunError = c.safeError(err)
	}
}
