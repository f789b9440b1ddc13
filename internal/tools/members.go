package tools

import (
	"cmp"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Members is what an app or a release deploys.
type Members struct {
	// Cluster is where it deploys to, if that is another cluster.
	Cluster string
	// Listed are the objects that it lists itself.
	Listed []report.ObjectRef
	// OutOfSync are the objects that it reports as different from its source. Passing are those that may be absent, such as hooks.
	OutOfSync, Passing []report.ObjectRef
	// If Listed is empty, the selector Labels finds the objects, and most are in Namespace. Has rejects other objects with those labels.
	Labels, Namespace string
	Has               func(*object.Object) bool
}

// MembersOf returns what an app deploys, or the zero value if the object is not an app.
func MembersOf(app *object.Object) Members {
	if appType := appTypeOf(app.Ref()); appType != nil {
		return appType.Members(app)
	}
	return Members{}
}

// HelmMembers selects a release's objects by Helm's labels and annotations. That needs no permission to read the release's
// Secret. The namespace may be "".
func HelmMembers(namespace, release string) Members {
	return Members{
		Labels:    "app.kubernetes.io/managed-by=Helm",
		Namespace: namespace,
		Has: func(o *object.Object) bool {
			// Controllers copy their annotations to their children.
			_, owned := o.Owner()
			inNamespace := namespace == "" || o.Annotation("meta.helm.sh/release-namespace") == namespace
			return !owned && inNamespace && o.Annotation("meta.helm.sh/release-name") == release
		},
	}
}

// Sync is an app's own report that the cluster still differs from the source after the last sync.
type Sync struct {
	// Path is the field of status that says so.
	Path fields.Path
	// Reason and Message are set if the sync failed. If both are empty, it succeeded and the objects still differ.
	Reason, Message string
	Objects         []report.ObjectRef
	// Unpruned are objects that were removed from the source, but that the app may not delete.
	Unpruned []report.ObjectRef
	// Started and Finished are those of the sync, where known.
	Started, Finished time.Time
	// RightAfterSync means that the tool saw the difference right after the sync, so a later edit cannot be the cause.
	RightAfterSync bool
	// NotComparedAgain means that the status may still be that from before the sync.
	NotComparedAgain bool
	// Manager is the field manager of the sync.
	Manager string
	// Heals is the number of self-heal attempts.
	Heals int
	// Revisions are those of a sync that failed, as far as the app names them.
	Revisions Revisions
	// Regression is set if the objects differ because the app compares them with an older revision.
	Regression *Regression
	// Cure has the fixes that are specific to the tool.
	Cure []report.Fix
	// Retry returns the fix that starts another sync. It is nil unless the tool has given up.
	Retry func(remedy.Kubectl) report.Fix
}

// Failed reports whether the sync itself went wrong.
func (s *Sync) Failed() bool { return s.Reason != "" || s.Message != "" }

// SyncProblemOf returns what is wrong with an app's last sync, or nil. The object may be nil, and need not be an app.
func SyncProblemOf(app *object.Object) *Sync {
	if app == nil || app.Deleting {
		return nil
	}
	if appType := appTypeOf(app.Ref()); appType != nil {
		return appType.Sync(app)
	}
	return nil
}

// WaitingOf says what an app waits for, or returns "" if it lists no object as out of sync.
func WaitingOf(app *object.Object) string {
	appType := appTypeOf(app.Ref())
	if appType == nil || appType.Waiting == nil || len(appType.Members(app).OutOfSync) == 0 {
		return ""
	}
	return appType.Waiting(app)
}

// ShowDifference is the step that names the fields in which an app's objects differ from its source.
func ShowDifference(app *object.Object, kubectl remedy.Kubectl) report.Fix {
	fix := report.Fix{Summary: "This command shows which fields differ, and who set them.", Investigates: true}
	namespace := cmp.Or(app.Get("spec.destination.namespace").Str, app.Get("spec.targetNamespace").Str)
	switch app.Kind {
	case "Application":
		fix.Command = kubectl.ArgoCD("manifests", app.Ref()) + " | " + kubectl.DiffInput(namespace)
	case "Kustomization":
		fix.Summary += " Run it in a checkout of the source."
		path := cmp.Or(app.Get("spec.path").Str, ".")
		build := kubectl.Flux("build", "kustomization", app.Name, "-n", app.Namespace, "--path", path)
		fix.Command = build + " | " + kubectl.DiffInput(namespace)
	default:
		fix.Command = kubectl.On(app.Ref(), "driftcheck", "diff")
	}
	// The app deploys to another cluster, which these commands would not reach.
	if MembersOf(app).Cluster != "" {
		return report.Fix{Summary: "Run kubectl driftcheck diff on the app's rendered manifests, " +
			"against the cluster that the app deploys to.", Investigates: true}
	}
	return fix
}
