package diff

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file is for manifests whose CRD or namespace comes in the same input, which is the user's manifests. A dry run cannot judge
// those. Prediction.Awaiting treats such an object as one that can be created, and checks its values against the CRD locally.

// installedAs returns the server's own version of a CRD in the input.
func (d *liveDiff) installedAs(ctx context.Context, inputCRD *desired.Definition) (*desired.Definition, error) {
	return d.installed.get(inputCRD.Name, func() (*desired.Definition, error) {
		installed, err := d.Client.Get(ctx, crdType, "", inputCRD.Name)
		if err != nil {
			return nil, err
		}
		return desired.DefinitionOf(installed), nil
	})
}

// isInstalled reports whether the installed CRD is known to have the same schema for a kind as the input's CRD.
func (d *liveDiff) isInstalled(ctx context.Context, inputCRD *desired.Definition, kind kschema.GroupVersionKind) bool {
	installed, _ := d.installedAs(ctx, inputCRD) // nil on an error
	return installed != nil && installed.Agrees(inputCRD, kind.Version)
}

// storedType returns the version in which the objects are stored today. It is for manifests that use a version which only the
// input's CRD has.
func (d *liveDiff) storedType(ctx context.Context, inputCRD *desired.Definition) (cluster.Type, error) {
	installed, err := d.installedAs(ctx, inputCRD)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return cluster.Type{}, err
	}
	version := inputCRD.StorageVersion
	if installed != nil {
		version = installed.StorageVersion
	}
	return d.Client.TypeOf(ctx, inputCRD.Defines.WithVersion(version))
}

// checkRedefined compares a custom resource against the CRD in the input. A dry run would use the installed CRD.
func (d *liveDiff) checkRedefined(ctx context.Context, m *desired.Manifest, stored *object.Object) (outcome, error) {
	live, err := d.input.inVersionOf(m.Object, stored)
	if err != nil {
		return outcome{}, err
	}
	result, err := d.predict(ctx, m, live, predict.Options{Schemas: d.input.schemas})
	if err != nil {
		return result, err
	}
	if live == nil {
		result.prediction = result.prediction.Awaiting()
	}
	d.skipDryRun(m, "the server would not use the CRD in the input, so the result was computed locally")
	return result, nil
}

// withInput adjusts the prediction for a missing object whose namespace or CRD is in the input, and so will exist.
func (d *liveDiff) withInput(m *desired.Manifest, prediction *predict.Prediction) *predict.Prediction {
	awaitsNamespace := prediction.Absence == predict.NoNamespace && d.input.namespaces[m.Object.Namespace]
	if awaitsNamespace {
		d.skipDryRun(m, "the namespace is in the input, and a dry run needs it to exist")
	}
	if awaitsNamespace || (d.Engine == Local && d.input.definitionOf(m.Object) != nil) {
		return prediction.Awaiting()
	}
	return prediction
}

// skipDryRun reports a dry run that could not be made. With --engine local, none was expected.
func (d *liveDiff) skipDryRun(m *desired.Manifest, why string) {
	if d.Engine != Local {
		d.out.Unchecked(report.Gap{What: "a dry run of " + m.Object.Ref().String(), Why: why})
	}
}
