package tools

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// argoBackOff is the longest that Argo CD waits between two self-heals by default.
const argoBackOff = 5 * time.Minute

// argoCD describes how Argo CD behaves. The types Tool and Manager explain each field.
var argoCD = &Tool{
	Source: "Git",
	Managers: []Manager{{
		Names:         []string{"argocd", "argocd-controller", "argocd-application-controller"},
		About:         "Argo CD",
		Programs:      []string{"argocd-application-controller", "application-controller"},
		Role:          Deployer,
		GiveWay:       argoIgnoreDifferences,
		BackOff:       argoBackOff,
		Ignores:       argoIgnores,
		TakesOver:     argoTakesOver,
		UndoesEdits:   true,
		UndoesIf:      "Argo CD removes the field from version 3.1 on. An older version leaves it.",
		ServerSide:    "Add ServerSideApply=true to the syncOptions of the Application.",
		TrackingLabel: "app.kubernetes.io/instance",

		CompareByDryRun: argoCompareByDryRun,
		OnStatus:        argoOnStatus,
	}},
	Origin:   argoApplication,
	Apps:     []*AppType{argoApp},
	Tracking: []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance", "argocd.argoproj.io/installation-id"},
	Hook:     "argocd.argoproj.io/hook",
	Polls:    []string{"argoproj.io"},
	Routine:  func(o *object.Object, path fields.Path, _ history.Step) bool { return isArgoRequest(o, path) },
	Protocol: func(o *object.Object, path fields.Path, _ []*history.Writer) bool { return isArgoRequest(o, path) },
	// The group is also that of Argo Workflows and Argo Rollouts.
	Spawns: []string{"argoproj.io"},
	Claims: argoClaims,
	Marks: []Mark{
		{Path: argoTrackingID, Source: argoSource, Cure: argoKeepOne},
		{Path: fields.Of("metadata", "labels", "argocd.argoproj.io/instance"), Source: argoSource, Cure: argoKeepOne},
		{Path: fields.Of("metadata", "labels", "app.kubernetes.io/instance"), Source: argoSourceIfManaged, Cure: argoKeepOne},
	},
	Repairs: argoSelfHeals,
}

// isArgoRequest reports whether the field asks for a sync or a refresh. A user sets such a field, and Argo CD removes it when done.
func isArgoRequest(o *object.Object, path fields.Path) bool {
	return o.Group() == "argoproj.io" && (path.Under("operation") || strings.HasSuffix(path.Last().Name, "argoproj.io/refresh"))
}

var argoApp = &AppType{
	Group:          "argoproj.io",
	Kind:           "Application",
	Of:             argoAppOf,
	UsualNamespace: "argocd",
	Members:        argoMembers,
	Sync:           argoSync,
	Waiting:        argoWaiting,
	Settings:       argoSettingsOf,
	SettingsName:   argoSettingsName,
	// Only Applications in Argo CD's own namespace are named without a namespace.
	NeedsNoNamespace: func(app *object.Object) bool {
		return cmp.Or(app.Get("status.controllerNamespace").Str, app.Namespace) == app.Namespace
	},
}

func argoAppOf(o *object.Object) (namespace, name string) {
	app := argoSource(o, argoInstance(o))
	return app.Namespace, app.Name
}

// argoInstance returns the Application's name as the tracking annotation or label gives it, or "".
func argoInstance(o *object.Object) string {
	// The annotation gets copied along with others, so it counts only if it names this very object.
	// It reads APP:GROUP/KIND:NAMESPACE/NAME.
	parts := strings.SplitN(o.Annotation("argocd.argoproj.io/tracking-id"), ":", 3)
	if len(parts) == 3 && parts[1] == o.Group()+"/"+o.Kind {
		// For an object without a namespace, Argo CD writes that of the Application's destination.
		namespace, name, _ := strings.Cut(parts[2], "/")
		if name == o.Name && (namespace == o.Namespace || o.Namespace == "") {
			return parts[0]
		}
	}
	// Helm charts also set app.kubernetes.io/instance, so the labels count only if Argo CD has written the object.
	if !isWrittenByArgo(o) {
		return ""
	}
	return cmp.Or(o.Label("argocd.argoproj.io/instance"), o.Label("app.kubernetes.io/instance"))
}

// argoApplication names, for a message, the Application that deploys an object.
func argoApplication(o *object.Object) string {
	namespace, name := argoAppOf(o)
	return named("Argo CD Application", namespace, name)
}

var argoTrackingID = fields.Of("metadata", "annotations", "argocd.argoproj.io/tracking-id")

// argoKeepOne is the cure for an object that two Applications deploy.
const argoKeepOne = "Choose the Application that gives up the object. " +
	"In its source, give the object the annotation argocd.argoproj.io/sync-options: Prune=false, so that Argo CD does not delete it. " +
	"Sync that Application. Only then remove the object from its source."

// argoClaims returns the objects that an Application deploys to this cluster. Hooks and objects that wait to be pruned do not count.
func argoClaims(app *object.Object) (claims []Claim) {
	if !app.Is("argoproj.io", "Application") {
		return nil
	}
	if deploysElsewhere := argoCluster(app) != ""; deploysElsewhere {
		return nil
	}
	for _, item := range app.Get("status.resources").Array() {
		if !item.Get("hook").Bool() && !item.Get("requiresPruning").Bool() {
			claims = append(claims, Claim{Target: argoResource(item), Path: argoTrackingID, Cure: argoKeepOne})
		}
	}
	return claims
}

// argoSource returns the Application that the value of a tracking label or annotation names. Up to the first colon, that value is
// "name", or "namespace_name" for an Application outside Argo CD's own namespace.
func argoSource(_ *object.Object, text string) report.ObjectRef {
	app := report.ObjectRef{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	app.Name, _, _ = strings.Cut(text, ":")
	if namespace, name, qualified := strings.Cut(app.Name, "_"); qualified {
		app.Namespace, app.Name = namespace, name
	}
	return app
}

// argoSourceIfManaged is argoSource for a label that Helm charts set too. It counts only if Argo CD has written the object.
func argoSourceIfManaged(o *object.Object, text string) report.ObjectRef {
	if !isWrittenByArgo(o) {
		return report.ObjectRef{}
	}
	return argoSource(o, text)
}

func isWrittenByArgo(o *object.Object) bool {
	return slices.ContainsFunc(o.ManagedFields, func(e object.Entry) bool { return isArgo(e.Manager) })
}

func isArgo(manager string) bool { return strings.HasPrefix(manager, "argocd") }
