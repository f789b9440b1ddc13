// Package diff finds the desired state and the live objects for the diff command, and has each pair compared.
//
// The desired state comes from the user's manifests, which are called the input, or else from records. A record is a manifest that the
// cluster itself keeps: in a Helm release, or in an annotation of kubectl apply or kapp.
//
// An app is an object that deploys others, such as an Argo CD Application or a Flux HelmRelease. Those others are its members.
package diff

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Engine says who predicts an apply.
type Engine string

// The engines.
const (
	// Auto merges locally, and asks the server about objects that differ, where it may.
	Auto   Engine = "auto"
	Server Engine = "server"
	Local  Engine = "local"
)

// Work is the work of the diff command.
type Work struct {
	collect.Source
	// Scope selects the objects whose records are compared. With Manifests, its Namespace is the default for manifests without
	// one, and its Release is the Helm release that they would upgrade.
	collect.Scope
	// Manifests is nil if the desired state is to come from the cluster's own records.
	Manifests    *desired.Input
	FieldManager string
	Engine       Engine
	Analysis     engine.Options
	Progress     *collect.Progress
	// WithVersion also asks for the server's version, which a bug report needs.
	WithVersion bool
}

// liveState is where diff finds objects as they are: in a cluster, or in files.
type liveState interface {
	releaseStore
	// subjects returns at least the metadata of the objects in scope.
	subjects(ctx context.Context) ([]*object.Object, error)
	// means reports whether a target names an object, which need not exist.
	means(target collect.Target, ref report.ObjectRef) bool
	// get returns nil for an object that does not exist, and a notSavedError where files cannot tell.
	get(ctx context.Context, ref report.ObjectRef) (*object.Object, error)
	// findApps returns the apps that an object's labels and annotations can refer to. It may return more.
	findApps(ctx context.Context, app tools.App) ([]*object.Object, error)
	// noteBlindSpots reports what a saved copy of an object cannot show.
	noteBlindSpots(live *object.Object)
	// compare gives the manifests their namespaces, and keeps the outcome of each.
	compare(ctx context.Context, manifests []*desired.Manifest) error
}

// comparisons gathers the outcome of all manifests. It is safe for concurrent use.
type comparisons struct {
	Work
	// out takes the findings, the gaps, and the workloads for the rules that need no manifest.
	out      *sink.Sink
	state    liveState
	releases *releases
	apps     memo[tools.App, []*object.Object]
	settings memo[report.ObjectRef, *object.Object]
	input    *wholeInput
	// upgraded is the deployed Helm release that the input would upgrade, or nil.
	upgraded *desired.Release

	mutex sync.Mutex
	// appliers says, for each object that was compared, how its manifest would be applied.
	appliers []report.Applier
	// These count the objects that were judged without a manifest: those that an upgrade would delete, and those that have no record.
	prunedCount, unrecordedCount int
	// undecided counts the objects for which the files cannot show whether they exist.
	undecided atomic.Int64
	// differs has the objects in which a difference was found.
	differs map[object.Key]bool
	// unconfirmed has the objects that got no dry run, by reason.
	unconfirmed map[string][]string
}

// outcome is what became of one manifest. live is nil if the object does not exist.
type outcome struct {
	live       *object.Object
	prediction *predict.Prediction
	// release is the one that the object is in, or nil.
	release *desired.Release
	// caveat is a note for the finding that the object does not exist. That finding is then only inferred.
	caveat string
	// mayExist means that the files lack the object but cannot show that it is absent.
	// Only the faults of the manifest count then.
	mayExist bool
}

// Run finds the desired state and compares each object. An error means that none could be compared.
func (w Work) Run(ctx context.Context) (collect.Result, error) {
	c := &comparisons{Work: w, out: sink.New(w.Analysis, w.Progress), unconfirmed: map[string][]string{}, differs: map[object.Key]bool{}}
	err := collect.Await(ctx, func() error {
		if w.Manifests == nil {
			return c.compareRecords(ctx)
		}
		return c.compareInput(ctx)
	})
	switch {
	case ctx.Err() != nil:
		c.out.Gap(collect.Interruption)
		c.out.Fail(collect.ErrInterrupted)
	case err != nil:
		return collect.Result{}, c.out.Abandon(err)
	case w.WithVersion:
		c.out.Add(&object.Observation{ServerVersion: w.Version(ctx)})
	}
	return c.result(), nil
}

// open sets up the live side of the comparison: the cluster, or the --from files. It returns false if the files are unusable, and the
// report then says why.
func (c *comparisons) open(ctx context.Context, manifests []*desired.Manifest) (liveState, bool) {
	c.input = newWholeInput(manifests)
	if c.Client != nil {
		state := &liveDiff{comparisons: c}
		c.state, c.releases = state, newReleases(state)
		return state, true
	}
	state, usable := c.readSaved(ctx, manifests)
	c.state, c.releases = state, newReleases(state)
	return state, usable
}

func (c *comparisons) compareInput(ctx context.Context) error {
	manifests, problems := c.Manifests.Read(ctx)
	c.out.AddProblems(problems)
	if len(manifests) == 0 {
		return nil
	}
	state, usable := c.open(ctx, manifests)
	if !usable {
		return nil
	}
	if c.Release != "" {
		c.findUpgraded(ctx)
	}
	err := state.compare(ctx, manifests)
	if err != nil || c.upgraded == nil {
		return err
	}
	// An object in the unread part of the input would look as if the upgrade deleted it.
	if slices.ContainsFunc(problems, func(p files.Problem) bool { return p.Fatal }) {
		c.out.Unchecked(report.Gap{What: c.prunedByUpgrade(), Why: "a part of the input could not be read"})
		return nil
	}
	c.findPruned(ctx, state, manifests, countHiddenSecrets(problems))
	return nil
}

// place gives each manifest its namespace, keeps one manifest for each object, and sets the total of the progress display.
func (c *comparisons) place(manifests []*desired.Manifest, namespaceOf func(*object.Object) string) []*desired.Manifest {
	kept, gaps := desired.Place(manifests, namespaceOf)
	c.out.Gap(gaps...)
	c.Progress.Total.Store(int64(len(kept)))
	return kept
}
