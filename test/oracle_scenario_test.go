package test

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// The field managers of a scenario.
const (
	deployer    = "deployer"
	otherWriter = "other"
)

// method is how the deployer gets a manifest into the cluster.
type method string

const (
	serverSideApply method = "server-side apply"
	clientSideApply method = "client-side apply"
	// threeWayPatch sends the patch from the last manifest to the new one, and keeps the last one outside the cluster.
	threeWayPatch method = "patch"
	// wholeUpdate replaces the object by the manifest, as the simplest operators do.
	wholeUpdate method = "update"

	helm3           method = "Helm 3"
	helm4ClientSide method = "Helm 4 client-side"
	helm4ServerSide method = "Helm 4 server-side"
)

// methods has server-side apply most often, as clusters do. A client-side apply costs a run of kubectl.
var methods = []method{serverSideApply, threeWayPatch, serverSideApply, wholeUpdate, serverSideApply, clientSideApply}

// secondWrite is how another manager writes between the deployer's two manifests.
type secondWrite string

const (
	noSecondWrite secondWrite = "none"
	secondApply   secondWrite = "apply"
	secondPatch   secondWrite = "patch"
)

// scenario is the story of one object: the deployer applies first, another manager may write, and
// the deployer applies desired.
type scenario struct {
	method      method
	secondWrite secondWrite
	// inferManager means that the engines are not told who applies.
	inferManager bool

	// first and desired are the deployer's manifests, and second is that of the other manager.
	first, second, desired *unstructured.Unstructured
	// created is what the first manifest stored, live what the engines see, and stored what is there in the end.
	created, live, stored *unstructured.Unstructured

	// refusal and changes are what applying desired really did.
	refusal error
	changes changeSet
	// conflicted says that the apply failed on a conflict, so that refusal and changes are those of a forced one.
	conflicted bool

	// chart is the folder from which Helm deploys.
	chart string
}

// drawScenario makes all choices of a scenario.
func drawScenario(t *rapid.T, g *generator, methods ...method) *scenario {
	return &scenario{
		method:       rapid.SampledFrom(methods).Draw(t, "method"),
		secondWrite:  rapid.SampledFrom([]secondWrite{noSecondWrite, secondApply, secondPatch}).Draw(t, "second write"),
		inferManager: rapid.Bool().Draw(t, "infer the manager"),
		first:        g.manifest(),
		second:       g.variation(),
		desired:      g.variation(),
	}
}

// stage plays a scenario up to the moment at which desired would be applied.
func (s *scenario) stage(ctx context.Context, t fataler, l *lab.Lab) {
	must(t, s.deploy(ctx, l, s.first))
	s.created = s.read(ctx, t, l)

	// The second write may be refused; then there is none.
	var err error
	switch s.secondWrite {
	case secondApply:
		_, err = apply(ctx, l.Client, s.second, otherWriter)
	case secondPatch:
		_, err = mergePatch(ctx, l.Client, s.second, otherWriter, asJSON(s.second))
	}
	if err != nil {
		s.secondWrite = noSecondWrite
	}
	s.live = s.read(ctx, t, l)
}

// applyDesired plays the scenario to its end.
func (s *scenario) applyDesired(ctx context.Context, t fataler, l *lab.Lab) {
	s.refusal = s.deploy(ctx, l, s.desired)
	s.stored = s.read(ctx, t, l)
	s.changes = objectChanges(s.live, s.stored)
}

func (s *scenario) read(ctx context.Context, t fataler, l *lab.Lab) *unstructured.Unstructured {
	current := s.first.DeepCopy()
	must(t, l.Client.Get(ctx, client.ObjectKeyFromObject(current), current))
	return current
}

func (s *scenario) deploy(ctx context.Context, l *lab.Lab, manifest *unstructured.Unstructured) error {
	sent := manifest.DeepCopy()
	switch {
	case s.byHelm():
		return s.deployByHelm(ctx, l, manifest)
	case s.method == serverSideApply:
		_, err := apply(ctx, l.Client, sent, deployer)
		return err
	case s.method == clientSideApply:
		_, err := l.Kubectl(ctx, asJSON(sent), "apply", "--field-manager="+deployer, "--validate=false", "-f", "-")
		return err
	case s.live == nil:
		return l.Client.Create(ctx, sent, client.FieldOwner(deployer))
	case s.method == wholeUpdate:
		sent.SetResourceVersion(s.live.GetResourceVersion())
		return l.Client.Update(ctx, sent, client.FieldOwner(deployer))
	}
	patch, err := patchBetween(s.first, manifest, s.live)
	if err != nil {
		return err
	}
	return l.Client.Patch(ctx, sent, patch, client.FieldOwner(deployer))
}

// patchBetween makes a three-way patch: a strategic one for a built-in type, else a JSON merge patch.
func patchBetween(previous, next, live *unstructured.Unstructured) (client.Patch, error) {
	previousJSON := []byte(asJSON(previous))
	nextJSON := []byte(asJSON(next))
	if !scheme.Scheme.Recognizes(next.GroupVersionKind()) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(previousJSON, nextJSON, []byte(asJSON(live)))
		return client.RawPatch(types.MergePatchType, patch), err
	}
	typed, err := scheme.Scheme.New(next.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	mergeKeys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(previousJSON, nextJSON, []byte(asJSON(live)), mergeKeys, true)
	return client.RawPatch(types.StrategicMergePatchType, patch), err
}

// manager is the deployer's field manager.
func (s *scenario) manager() string {
	if s.byHelm() {
		return "helm"
	}
	return deployer
}

func (s *scenario) String() string {
	return fmt.Sprintf("by %s, second write: %s, manager inferred: %v\nfirst   %ssecond  %slive    %sdesired %s",
		s.method, s.secondWrite, s.inferManager, asJSON(s.first), asJSON(s.second), asJSON(s.live), asJSON(s.desired))
}
