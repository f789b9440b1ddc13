package tools

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// fluxMembers returns the objects in an app's inventory. Before Flux 2.8 a HelmRelease has no inventory, so labels select its objects.
func fluxMembers(app *object.Object) Members {
	members := Members{Listed: fluxInventory(app)}
	if remote := app.Get("spec.kubeConfig"); remote.Exists() {
		members.Cluster = "that of the kubeconfig in " + cmp.Or(remote.Get("secretRef.name").Str, remote.Get("configMapRef.name").Str)
	}
	if len(members.Listed) == 0 && app.Kind == "HelmRelease" {
		members.Labels = labels.Set{app.Group() + "/name": app.Name, app.Group() + "/namespace": app.Namespace}.String()
		members.Namespace = cmp.Or(app.Get("spec.targetNamespace").Str, app.Namespace)
		// The strings are cloned, so that the function does not keep the app's whole JSON in memory.
		name, namespace := strings.Clone(app.Name), strings.Clone(app.Namespace)
		members.Has = func(o *object.Object) bool {
			return o.Label("helm.toolkit.fluxcd.io/name") == name && o.Label("helm.toolkit.fluxcd.io/namespace") == namespace
		}
	}
	return members
}

// FluxReleaseOf returns the Helm release that a HelmRelease installs, in the namespace that holds its records. It returns the zero value
// for any other object. It prefers the status, because Flux shortens a long release name.
func FluxReleaseOf(o *object.Object) types.NamespacedName {
	if !o.Is("helm.toolkit.fluxcd.io", "HelmRelease") {
		return types.NamespacedName{}
	}
	text := func(path string) string { return o.Get(path).Str }
	defaultName := plain.Join("-", text("spec.targetNamespace"), o.Name)
	return types.NamespacedName{
		Namespace: cmp.Or(text("status.storageNamespace"), text("spec.storageNamespace"), o.Namespace),
		Name:      cmp.Or(text("status.history.0.name"), text("spec.releaseName"), defaultName),
	}
}

// fluxInventory reads ids of the form namespace_name_group_kind, in which a name has __ for a colon.
func fluxInventory(app *object.Object) (members []report.ObjectRef) {
	for _, entry := range app.Get("status.inventory.entries").Array() {
		parts := strings.Split(entry.Get("id").Str, "_")
		if len(parts) < 4 {
			continue
		}
		group, kind := parts[len(parts)-2], parts[len(parts)-1]
		members = append(members, report.ObjectRef{
			APIVersion: plain.Join("/", group, entry.Get("v").Str),
			Kind:       kind,
			Namespace:  parts[0],
			Name:       strings.ReplaceAll(strings.Join(parts[1:len(parts)-2], "_"), "__", ":"),
		})
	}
	return members
}

// fluxChange is how Flux's messages name an object that it changed, or failed to.
var fluxChange = regexp.MustCompile(`\b([A-Z]\w+)/(?:([\w.-]+)/)?([\w.:-]+) (?:configured|created|changed|removed|dry-run|apply|status)\b`)

// fluxNamed returns the objects that a Flux message names. Messages do not give API groups, so the group comes from the
// inventory or from a table of common kinds.
func fluxNamed(app *object.Object, message string) (named []report.ObjectRef) {
	versions := map[string]string{}
	if app != nil {
		for _, member := range fluxInventory(app) {
			versions[member.Kind] = member.APIVersion
		}
	}
	for _, match := range fluxChange.FindAllStringSubmatch(message, -1) {
		kind := match[1]
		version := cmp.Or(versions[kind], commonVersions[kind], "v1")
		named = lists.AppendNew(named, report.ObjectRef{APIVersion: version, Kind: kind, Namespace: match[2], Name: match[3]})
	}
	return named
}

var commonVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "CronJob": "batch/v1",
	"Ingress": "networking.k8s.io/v1", "HorizontalPodAutoscaler": "autoscaling/v2",
}

// fluxSync returns what is wrong with the last reconcile: a failure, or drift that remains. It returns nil for an app that is healthy,
// suspended or only waiting.
func fluxSync(app *object.Object) *Sync {
	if app.Get("spec.suspend").Bool() {
		return nil
	}
	conditions := map[string]object.Condition{}
	for _, c := range app.Conditions() {
		conditions[c.Type] = c
	}
	ready, drifted := conditions["Ready"], conditions["Drifted"]
	waits := slices.Contains([]string{"DependencyNotReady", "Progressing", "SourceNotReady"}, ready.Reason)
	switch {
	case ready.Status == "False" && !waits:
		return fluxFailure(app, ready, conditions)
	case drifted.Status == "True":
		sync := &Sync{
			Path: fields.OfCondition("Drifted"), Objects: fluxNamed(app, drifted.Message), RightAfterSync: true, Finished: drifted.Since,
		}
		if app.Get("spec.driftDetection.mode").Str == "warn" {
			sync.Cure = []report.Fix{{Summary: "In warn mode Flux corrects nothing. Put the live values into the chart's values, " +
				"or set spec.driftDetection.mode to enabled. That mode undoes the drift in every object of the release."}}
		}
		return sync
	}
	return nil
}

func fluxFailure(app *object.Object, ready object.Condition, conditions map[string]object.Condition) *Sync {
	// After a rollback, Ready says only that the rollback succeeded. Released still has the original error.
	failure := ready
	if released := conditions["Released"]; released.Status == "False" {
		failure = released
	}
	sync := &Sync{
		Path:     fields.OfCondition("Ready"),
		Reason:   failure.Reason,
		Message:  failure.Message,
		Objects:  fluxNamed(app, failure.Message),
		Finished: ready.Since,

		Revisions: fluxRevisions(app),
	}
	if conditions["Stalled"].Reason == "RetriesExceeded" {
		sync.Retry = func(kubectl remedy.Kubectl) report.Fix {
			return report.Fix{
				Summary: "Flux has used up its retries. Fix the error, and then push a change or run this command.",
				Command: kubectl.Flux("reconcile", "helmrelease", app.Name, "-n", app.Namespace, "--reset"),
			}
		}
	}
	return sync
}

// fluxRevisions reads a Kustomization's commits, or a HelmRelease's chart versions. Flux compares and applies in the same
// reconcile, so the wanted and the deployed revision differ only after a failure.
func fluxRevisions(app *object.Object) Revisions {
	deployed := cmp.Or(app.Get("status.lastAppliedRevision").Str, app.Get(`status.history.#(status=="deployed").chartVersion`).Str)
	return Revisions{Wanted: shortRevision(app.Get("status.lastAttemptedRevision").Str), Deployed: shortRevision(deployed)}
}

// fluxCorrections counts, from an app's Events, how often Flux has found or corrected drift.
func fluxCorrections(track *history.Track) (repairs []Repairs) {
	if !strings.HasSuffix(track.Ref.Group(), ".toolkit.fluxcd.io") {
		return nil
	}
	const undone = "something keeps undoing what it applies"
	if reason := track.Reason("DriftCorrected"); reason != nil {
		repairs = append(repairs, fluxRepairs(track, reason, reason.Count, undone))
	}
	// In warn mode, Flux reports the same uncorrected difference on every reconcile.
	onlyWarns := track.WasRead() && track.Last().Get("spec.driftDetection.mode").Str == "warn"
	if reason := track.Reason("DriftDetected"); reason != nil && !onlyWarns {
		counted := fluxRepairs(track, reason, reason.Count, "the drift keeps coming back, or is never corrected")
		counted.MayBeUncorrected = true
		repairs = append(repairs, counted)
	}
	// A Kustomization uses one Event reason both for correcting drift and for applying a new commit. So subtract the commits.
	if reason := track.Reason("Progressing"); reason != nil && fluxChange.MatchString(reason.Message) {
		counted := fluxRepairs(track, reason, reason.Repeats-fluxCommits(track, reason), undone)
		counted.Creates = !strings.Contains(reason.Message, " configured") && strings.Contains(reason.Message, " created")
		repairs = append(repairs, counted)
	}
	return repairs
}

// fluxCommits estimates how many new revisions arrived between the first and the last repeat of an Event.
//
// The revisions come from the Events and from status.history. That history keeps only five entries. If it is full, older
// revisions are missing, and they are assumed to have arrived at the same rate as the known ones.
func fluxCommits(track *history.Track, repeated *history.EventSummary) int {
	const historyLength = 5
	firstSeen := map[string]time.Time{}
	for _, reason := range track.Reasons() {
		for revision, at := range reason.Revisions {
			if known, seen := firstSeen[revision]; !seen || at.Before(known) {
				firstSeen[revision] = at
			}
		}
	}
	var recorded []gjson.Result
	if track.WasRead() {
		recorded = track.Last().Get("status.history").Array()
	}
	for _, entry := range recorded {
		firstSeen[entry.Get("metadata.revision").Str] = object.ParseTime(entry.Get("firstReconciled").Str)
	}
	times := slices.SortedFunc(maps.Values(firstSeen), time.Time.Compare)
	// Skip the first revision: it was already there at the start.
	times = lists.Filter(times[min(1, len(times)):], func(at time.Time) bool {
		return !at.Before(repeated.First) && !at.After(repeated.Last.Add(time.Minute))
	})
	// The history is full, so extrapolate.
	if len(recorded) >= historyLength && len(times) >= historyLength-1 && repeated.Last.After(times[0]) {
		known := repeated.Last.Sub(times[0]).Seconds()
		return int(float64(len(times)) * repeated.Last.Sub(repeated.First).Seconds() / known)
	}
	return len(times)
}

func fluxRepairs(track *history.Track, reason *history.EventSummary, count int, meaning string) Repairs {
	return Repairs{
		Count:   count,
		Pace:    reason.Run(count),
		Reason:  reason,
		Objects: fluxNamed(track.Last(), reason.Message),
		Message: fmt.Sprintf("Flux has found drift in %s %d times: %s", track.Ref, count, meaning),
	}
}
