package tools

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
)

// argoRevisionCache is how long Argo CD remembers the commit of a branch by default.
const argoRevisionCache = 3 * time.Minute

// argoRevisions returns the revisions of a comparison, a sync or an entry of status.history. Each source has one revision.
func argoRevisions(holder gjson.Result) []string {
	if several := texts(holder.Get("revisions")); len(several) > 0 {
		return several
	}
	if one := holder.Get("revision").Str; one != "" {
		return []string{one}
	}
	return nil
}

// argoSources reads sources or source. An Application has the first if it has several sources.
func argoSources(holder gjson.Result) []gjson.Result {
	if several := holder.Get("sources").Array(); len(several) > 0 {
		return several
	}
	return holder.Get("source").Array()
}

func haveSameSources(a, b gjson.Result) bool {
	return slices.EqualFunc(argoSources(a), argoSources(b), func(a, b gjson.Result) bool { return value.Equal(a.Raw, b.Raw) })
}

// argoLastDeployed returns the revisions of the last successful sync. status.history does not list failed syncs.
func argoLastDeployed(app *object.Object) []string {
	return argoRevisions(app.Get("status.history|@reverse|0"))
}

// argoOlderSources returns the sources in which one set of revisions is older than another.
//
// Argo CD keeps no commit dates, so the order is that in which the revisions were first deployed. A rollback adds an entry
// for an old revision, and so does not make that newer. A revision that was never deployed is not older than any.
func argoOlderSources(app *object.Object, revisions, others []string) (sources []int) {
	if len(revisions) != len(others) {
		return nil
	}
	deployed := lists.Map(app.Get("status.history").Array(), argoRevisions)
	for source := range revisions {
		// Find which of the two revisions was deployed first.
		first := slices.IndexFunc(deployed, func(entry []string) bool {
			return len(entry) == len(revisions) && (entry[source] == revisions[source] || entry[source] == others[source])
		})
		if first >= 0 && deployed[first][source] != others[source] {
			sources = append(sources, source)
		}
	}
	return sources
}

// argoRegression detects an Application that compares the cluster with an older revision than the one it has just deployed.
//
// A manual sync reads the branch from Git, but the comparison after it takes the branch's commit from a cache. The Application
// then shows OutOfSync against the old commit, and an automatic sync may even deploy that commit again. It returns nil if there
// is no sign of either.
func argoRegression(app *object.Object) *Sync {
	state, comparison := app.Get("status.operationState"), app.Get("status.sync")
	if state.Get("phase").Str != "Succeeded" || state.Get("operation.sync.dryRun").Bool() {
		return nil
	}
	finished := object.ParseTime(state.Get("finishedAt").Str)
	newest, deployedAt := state.Get("syncResult"), finished
	comparedAt := object.ParseTime(app.Get("status.reconciledAt").Str)
	isOutOfSync := comparison.Get("status").Str == "OutOfSync"
	byHand, undone := argoUndoneSync(app)
	switch {
	case undone:
		// The last sync has put the older revision back, so the newest revision is that of the manual sync before it.
		newest, deployedAt, comparedAt = byHand, object.ParseTime(byHand.Get("deployedAt").Str), finished
	case !isOutOfSync || comparedAt.Before(finished):
		// Until Argo CD has compared again, the status describes the time before the sync.
		return nil
	}
	// Someone who changes the source to an older version means to go back.
	if !haveSameSources(newest, comparison.Get("comparedTo")) {
		return nil
	}
	compared, deployed := argoRevisions(comparison), argoRevisions(newest)
	older := argoOlderSources(app, compared, deployed)
	if len(older) == 0 {
		return nil
	}

	sources := argoSources(newest)
	name := func(revisions []string) string {
		return plain.List(lists.Map(older, func(source int) string {
			if len(revisions) == 1 {
				return shortRevision(revisions[source])
			}
			return fmt.Sprintf("%s (spec.sources[%d])", shortRevision(revisions[source]), source)
		}), len(older))
	}
	// A source is pinned if its targetRevision is the older revision itself, and not a branch that has moved on.
	isPinned := func(source int) bool {
		return source < len(sources) && sources[source].Get("targetRevision").Str == compared[source]
	}
	path := fields.Of("status", "sync", "revision")
	if len(compared) > 1 {
		path = fields.Of("status", "sync", "revisions")
	}
	// The map automated turns automatic syncs on, unless it has enabled: false.
	automated := app.Get("spec.syncPolicy.automated")
	return &Sync{
		Path:     path,
		Objects:  argoMembers(app).OutOfSync,
		Finished: finished,
		Regression: &Regression{
			Older:     name(compared),
			Newer:     name(deployed),
			Undone:    undone,
			Pinned:    lists.All(older, isPinned),
			Cached:    comparedAt.Sub(deployedAt) <= argoRevisionCache,
			Automated: automated.IsObject() && automated.Get("enabled").Type != gjson.False,
			Refresh: func(kubectl remedy.Kubectl) string {
				return kubectl.On(app.Ref(), "annotate", "--overwrite", "argocd.argoproj.io/refresh=normal")
			},
		},
	}
}

// argoUndoneSync returns the history entry of a manual sync, if an automatic sync of the compared revision came right after it.
func argoUndoneSync(app *object.Object) (entry gjson.Result, found bool) {
	entries := lists.Tail(app.Get("status.history").Array(), 2)
	if len(entries) < 2 {
		return entry, false
	}
	before, last := entries[0], entries[1]
	pause := object.ParseTime(last.Get("deployedAt").Str).Sub(object.ParseTime(before.Get("deployedAt").Str))
	followsHand := before.Get("initiatedBy.username").Str != "" && last.Get("initiatedBy.automated").Bool()
	isCompared := slices.Equal(argoRevisions(last), argoRevisions(app.Get("status.sync")))
	return before, followsHand && isCompared && pause <= argoRevisionCache
}

// argoWaiting says what an Application that is OutOfSync waits for.
func argoWaiting(app *object.Object) string {
	const waiting, next = "OutOfSync, and waiting for a sync", "; run kubectl driftcheck diff on the app to see what differs"
	compared, deployed := argoRevisions(app.Get("status.sync")), argoLastDeployed(app)
	wasDeployed := slices.ContainsFunc(app.Get("status.history").Array(), func(entry gjson.Result) bool {
		return slices.Equal(argoRevisions(entry), compared)
	})
	switch {
	case len(compared) == 0 || len(deployed) == 0 || slices.Equal(compared, deployed):
		return waiting + next
	case wasDeployed && len(argoOlderSources(app, deployed, compared)) > 0:
		return fmt.Sprintf("OutOfSync, because it was rolled back to %s; the next sync deploys %s again",
			shortRevisions(deployed), shortRevisions(compared))
	}
	return fmt.Sprintf("%s of %s; the last sync deployed %s", waiting, shortRevisions(compared), shortRevisions(deployed))
}
