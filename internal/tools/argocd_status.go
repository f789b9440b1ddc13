package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// argoRefresh is the longest time from a sync to Argo CD's next comparison, even on a busy controller.
const argoRefresh = 30 * time.Second

// argoCluster returns the destination of an Application that deploys to another cluster, or "".
func argoCluster(app *object.Object) string {
	destination := cmp.Or(app.Get("spec.destination.server").Str, app.Get("spec.destination.name").Str)
	if destination == "in-cluster" || strings.HasPrefix(destination, "https://kubernetes.default") {
		return ""
	}
	return destination
}

func argoMembers(app *object.Object) Members {
	members := Members{Cluster: argoCluster(app)}
	for _, item := range app.Get("status.resources").Array() {
		ref := argoResource(item)
		members.Listed = append(members.Listed, ref)
		if item.Get("status").Str == "OutOfSync" {
			members.OutOfSync = append(members.OutOfSync, ref)
		}
		mayBeAbsent := item.Get("hook").Bool() || item.Get("requiresPruning").Bool()
		if mayBeAbsent {
			members.Passing = append(members.Passing, ref)
		}
	}
	return members
}

func argoResource(item gjson.Result) report.ObjectRef {
	return report.ObjectRef{
		APIVersion: plain.Join("/", item.Get("group").Str, cmp.Or(item.Get("version").Str, "v1")),
		Kind:       item.Get("kind").Str,
		Namespace:  item.Get("namespace").Str,
		Name:       item.Get("name").Str,
	}
}

// argoSyncedResources returns a function that reads an item of the last sync's result. That list gives a cluster-scoped object
// the namespace of the Application's destination, and the list of the Application's resources does not.
func argoSyncedResources(app *object.Object) func(gjson.Result) report.ObjectRef {
	listed := map[object.Key]bool{}
	for _, item := range app.Get("status.resources").Array() {
		listed[object.KeyOf(argoResource(item))] = true
	}
	return func(item gjson.Result) report.ObjectRef {
		ref := argoResource(item)
		if listed[object.KeyWithoutNamespace(ref)] {
			ref.Namespace = ""
		}
		return ref
	}
}

// argoSelfHeals returns how often an Application has synced again at one revision, to undo changes in the cluster.
func argoSelfHeals(track *history.Track) []Repairs {
	if !track.Exists() || track.Ref.Kind != "Application" || track.Ref.Group() != "argoproj.io" {
		return nil
	}
	app := track.Last()
	count := argoHeals(app)
	// The count stays after the trouble ends, so the time of the last sync decides whether it goes on. The next self-heal is due
	// within argoBackOff, which is Argo CD's longest wait.
	last := object.ParseTime(cmp.Or(app.Get("status.operationState.finishedAt").Str, app.Get("status.operationState.startedAt").Str))
	heals := Repairs{
		Count:   count,
		Pace:    activity.Run{Last: last, Period: argoBackOff, Pause: argoBackOff, Known: !last.IsZero()},
		Path:    fields.Of("status", "operationState", "operation", "sync", "autoHealAttemptsCount"),
		Objects: argoHealed(app),
		Message: fmt.Sprintf("Argo CD has self-healed %s %d times at one revision: something keeps undoing its syncs", track.Ref, count),
	}
	if shared := app.Get(`status.conditions.#(type=="SharedResourceWarning").message`).Str; shared != "" {
		heals.Notes = []string{"Two Applications share an object: " + shared}
	}
	return []Repairs{heals}
}

// argoHeals returns the number of self-heals. Argo CD 2.13 and early 2.14 copy that number into the sync of each later commit.
// A real self-heal lists the resources that it syncs, and the sync of a commit does not, which tells the two apart.
func argoHeals(app *object.Object) int {
	sync := app.Get("status.operationState.operation.sync")
	if !sync.Get("resources.0").Exists() && app.Get("status.sync.status").Str == "Synced" {
		return 0
	}
	return int(sync.Get("autoHealAttemptsCount").Int())
}

// argoHealed returns the objects that the last sync was limited to. If it was not limited, it returns the objects that are out of sync.
func argoHealed(app *object.Object) (healed []report.ObjectRef) {
	limited := app.Get("status.operationState.operation.sync.resources").Array()
	if len(limited) == 0 {
		return lists.Map(app.Get(`status.resources.#(status=="OutOfSync")#`).Array(), argoResource)
	}
	// An operation gives no API version, and before Argo CD 3.2 no namespace. Look them up in the other lists of resources.
	known := slices.Concat(app.Get("status.operationState.syncResult.resources").Array(), app.Get("status.resources").Array())
	sameName, resource := map[object.Key][]report.ObjectRef{}, argoSyncedResources(app)
	for _, ref := range lists.Map(known, resource) {
		sameName[object.KeyWithoutNamespace(ref)] = lists.AppendNew(sameName[object.KeyWithoutNamespace(ref)], ref)
	}
	for _, ref := range lists.Map(limited, resource) {
		meant := lists.Filter(sameName[object.KeyWithoutNamespace(ref)], func(other report.ObjectRef) bool {
			return ref.Namespace == "" || ref.Namespace == other.Namespace
		})
		ref.Namespace = cmp.Or(ref.Namespace, app.Get("spec.destination.namespace").Str)
		// Take the first match. If there is none, use the operation's own entry.
		healed = append(healed, append(meant, ref)[0])
	}
	return healed
}

// argoSync returns what is wrong with an Application's last sync, or nil.
func argoSync(app *object.Object) *Sync {
	for _, c := range app.Conditions() {
		if c.Type == "ComparisonError" || c.Type == "InvalidSpecError" {
			return &Sync{Path: fields.Of("status", "conditions"), Reason: c.Type, Message: c.Message, Finished: c.Since}
		}
	}
	if regression := argoRegression(app); regression != nil {
		return regression
	}
	state := app.Get("status.operationState")
	if !state.Exists() || !argoLastSyncIsCurrent(app) {
		return nil
	}
	sync := &Sync{
		Started:  object.ParseTime(state.Get("startedAt").Str),
		Finished: object.ParseTime(state.Get("finishedAt").Str),
		Heals:    argoHeals(app),
		Manager:  "argocd-controller",
	}
	// A sync that is still running counts as failed once it has been retried this often.
	const minRetries = 2
	switch phase := state.Get("phase").Str; {
	case phase == "Failed", phase == "Error", phase == "Running" && state.Get("retryCount").Int() >= minRetries:
		return argoFailure(app, sync)
	case phase == "Succeeded":
		return argoStillOutOfSync(app, sync)
	}
	return nil
}

// argoLastSyncIsCurrent reports whether the last sync was for the present revision and source. If not, its result is out of date.
func argoLastSyncIsCurrent(app *object.Object) bool {
	state := app.Get("status.operationState")
	if state.Get("operation.sync.dryRun").Bool() {
		return false
	}
	tried := state.Get("syncResult")
	if !tried.Exists() {
		tried = state.Get("operation.sync")
	}
	agree := func(name string, wanted gjson.Result) bool {
		return !tried.Get(name).Exists() || !wanted.Exists() || value.Equal(tried.Get(name).Raw, wanted.Raw)
	}
	wanted := app.Get("status.sync")
	sameRevision := agree("revision", wanted.Get("revision")) && agree("revisions", wanted.Get("revisions"))
	return sameRevision && agree("source", wanted.Get("comparedTo.source")) && agree("sources", wanted.Get("comparedTo.sources"))
}

// argoFailure adds the error and the objects of a failed sync to sync. It returns nil if the Application has become Synced since, or if
// someone has terminated the sync. A failed hook still counts then, because hooks are not a part of the sync status.
func argoFailure(app *object.Object, sync *Sync) *Sync {
	state := app.Get("status.operationState")
	sync.Path, sync.Reason, sync.Message = fields.Of("status", "operationState", "phase"), "SyncFailed", state.Get("message").Str
	sync.Revisions = Revisions{
		Wanted:   shortRevisions(argoRevisions(app.Get("status.sync"))),
		Deployed: shortRevisions(argoLastDeployed(app)),
	}
	hookFailed, resource := false, argoSyncedResources(app)
	for _, item := range state.Get("syncResult.resources").Array() {
		phase := item.Get("hookPhase").Str
		if item.Get("status").Str != "SyncFailed" && phase != "Failed" && phase != "Error" {
			continue
		}
		hookFailed = hookFailed || item.Get("hookType").Exists()
		sync.Objects = append(sync.Objects, resource(item))
		if message := item.Get("message").Str; !strings.Contains(sync.Message, message) {
			sync.Message += fmt.Sprintf("\n%s: %s", argoResource(item), message)
		}
	}
	fixedSince := app.Get("status.sync.status").Str == "Synced" && !hookFailed
	if fixedSince || strings.HasPrefix(sync.Message, "Operation terminated") {
		return nil
	}
	// A running sync is still being retried by Argo CD itself.
	if state.Get("phase").Str != "Running" {
		sync.Retry = func(kubectl remedy.Kubectl) report.Fix {
			return report.Fix{
				Summary: "Argo CD does not try a failed revision again by itself. " +
					"Fix the error, and then push a commit or run this command. " +
					"To list the Argo CD servers that you have logged in to, run argocd context.",
				Command: kubectl.ArgoCD("sync", app.Ref()),
			}
		}
	}
	return sync
}

// argoStillOutOfSync finds the objects that were synced without an error and are still OutOfSync. It returns nil if there are none.
func argoStillOutOfSync(app *object.Object, sync *Sync) *Sync {
	tried, resource := map[object.Key]bool{}, argoSyncedResources(app)
	for _, item := range app.Get("status.operationState.syncResult.resources").Array() {
		tried[object.KeyOf(resource(item))] = true
	}
	for _, item := range app.Get(`status.resources.#(status=="OutOfSync")#`).Array() {
		switch ref := argoResource(item); {
		case !tried[object.KeyOf(ref)]:
		case item.Get("requiresPruning").Bool():
			sync.Unpruned = append(sync.Unpruned, ref)
		default:
			sync.Objects = append(sync.Objects, ref)
		}
	}
	// Until Argo CD has compared again, the status describes the time before the sync.
	sinceSync := object.ParseTime(app.Get("status.reconciledAt").Str).Sub(sync.Finished)
	// After this many self-heals, the difference is known to come back, even without a new comparison.
	const minHeals = 3
	sync.NotComparedAgain = sinceSync <= 0 && sync.Heals < minHeals
	// Times have whole seconds, so a quick comparison looks like none. A self-heal is still worth judging by what it stored.
	operation := app.Get("status.operationState.operation")
	isSelfHeal := operation.Get("initiatedBy.automated").Bool() && operation.Get("sync.resources.0").Exists() && len(sync.Objects) > 0
	if len(sync.Objects)+len(sync.Unpruned) == 0 || (sync.NotComparedAgain && !isSelfHeal) {
		return nil
	}
	sync.Path = fields.Of("status", "sync", "status")
	sync.RightAfterSync = sinceSync <= argoRefresh
	return sync
}
