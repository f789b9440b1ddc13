package diff

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// prunedByUpgrade names the check for deleted objects, for a report that it could not be made.
func (c *comparisons) prunedByUpgrade() string {
	return "what an upgrade of " + releaseName{c.Namespace, c.Release}.String() + " deletes"
}

// findUpgraded reads the Helm release that the input would upgrade.
func (c *comparisons) findUpgraded(ctx context.Context) {
	release, err := c.releases.find(ctx, c.Namespace, c.Release)
	switch {
	case errors.Is(err, errNoRelease):
		why := err.Error() + "; unless this is its first install, check the name and -n"
		c.out.Unchecked(report.Gap{What: c.prunedByUpgrade(), Why: why})
	case err != nil:
		c.out.Unchecked(report.Gap{What: c.prunedByUpgrade(), Why: err.Error()})
	case release.Unread > 0:
		c.out.Unchecked(unreadPart(release))
	}
	c.upgraded = release
}

// defaultNamespace is for the manifests that name none.
func (c *comparisons) defaultNamespace() string {
	if c.upgraded != nil {
		return c.upgraded.Namespace
	}
	return c.Namespace
}

// unreadPart is the gap for a document in a release that is not a manifest. release.Unread is its line.
func unreadPart(release *desired.Release) report.Gap {
	why := fmt.Sprintf("it is not a manifest that can be compared; see line %d of helm get manifest", release.Unread)
	return report.Gap{What: "a part of " + release.Record.String(), Why: why}
}

func countHiddenSecrets(problems []files.Problem) (count int) {
	for _, problem := range problems {
		if hidden, ok := backport.AsType[files.HiddenSecretsError](problem.Cause); ok {
			count += hidden.Count
		}
	}
	return count
}

// findPruned judges the objects that the deployed revision has and the input lacks. The manifests must already have their namespaces.
// hiddenSecrets counts the Secrets that Helm's --hide-secret has left out of the input.
func (c *comparisons) findPruned(ctx context.Context, state liveState, manifests []*desired.Manifest, hiddenSecrets int) {
	kept := map[object.Key]bool{}
	for _, m := range manifests {
		kept[object.KeyOf(m.Object.Ref())] = true
	}
	var mayBeHidden []string
	var work errgroup.Group
	work.SetLimit(workers)
	for _, previous := range c.upgraded.Objects {
		key := object.KeyOf(previous.Ref())
		// A Helm record gives a namespace even to a cluster-scoped object, so look without one too.
		if kept[key] || kept[object.KeyWithoutNamespace(previous.Ref())] {
			continue
		}
		// A release may have one object twice. It is judged only once.
		kept[key] = true
		if hiddenSecrets > 0 && previous.Is("", "Secret") {
			mayBeHidden = append(mayBeHidden, previous.Ref().String())
			continue
		}
		work.Go(func() error {
			c.judgePruned(ctx, state, c.upgraded.Manifest(previous))
			return nil
		})
	}
	_ = work.Wait() // each reports its own failure
	if len(mayBeHidden) > 0 {
		c.out.Gap(hiddenFromPruning(mayBeHidden, hiddenSecrets))
	}
}

// hiddenFromPruning is the gap for the deployed Secrets that the input may still have. --hide-secret hides their names too, so
// only their number can be compared.
func hiddenFromPruning(secrets []string, hidden int) report.Gap {
	why := "not checked, because the input hides its Secrets and their names"
	if dropped := len(secrets) - hidden; dropped > 0 {
		why += fmt.Sprintf("; it hides only %d, so the next revision lacks at least %d of these", hidden, dropped)
	}
	return report.Gap{What: plain.List(secrets, 5), Why: why + "; pipe Helm's output in without --hide-secret"}
}

func (c *comparisons) judgePruned(ctx context.Context, state liveState, previous *desired.Manifest) {
	live, err := state.get(ctx, previous.Object.Ref())
	if err != nil && ctx.Err() == nil {
		c.out.Gap(report.Gap{What: previous.Object.Ref().String() + ", which the next revision lacks", Why: err.Error()})
	}
	if live == nil {
		return
	}
	findings := engine.Judge(predict.Pruned(live), c.Analysis.Kubectl)
	for _, f := range findings {
		f.Source = previous.Source(nil)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.out.AddFindings(findings)
	c.prunedCount++
}
