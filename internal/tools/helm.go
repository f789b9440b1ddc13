package tools

import (
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// helm says how to recognise Helm's writes and objects, and what to advise about them.
var helm = &Tool{
	Managers: []Manager{
		{
			Names:      []string{HelmManager},
			About:      "Helm",
			Role:       Deployer,
			GiveWay:    helmLeaveOut,
			ServerSide: "With Helm 4, pass --server-side=true.",
			ForceFlag:  "--force-conflicts",
		},
	},
	Origin:    helmRelease,
	Tracking:  []string{"meta.helm.sh/"},
	ManagedBy: "Helm",
	Hook:      "helm.sh/hook",
	Source:    "the release's values",
	// Helm saves a revision's record again as each hook starts and ends.
	Routine: func(o *object.Object, _ fields.Path, _ history.Step) bool { return IsHelmRecord(o) },
	// This annotation names the release that writes an object. The cure is for an object that two releases write.
	Marks: []Mark{{
		Path:   fields.Of("metadata", "annotations", "meta.helm.sh/release-name"),
		Source: sourceNamed(helmAPI, "Release"),
		Cure:   helmKeepOne,
	}},
}

// helmRelease names an object's release in words for the report, or returns "".
func helmRelease(o *object.Object) string {
	return named("Helm release", o.Annotation("meta.helm.sh/release-namespace"), o.Annotation("meta.helm.sh/release-name"))
}

// helmAPI is a made-up API version for references to a release, which is not a Kubernetes object.
const helmAPI = "helm.sh/v3"

const helmKeepOne = "If you remove the object from a chart, the next upgrade deletes it. " +
	"So first annotate the object with helm.sh/resource-policy: keep. " +
	"Then render it in only one release, or give it a different name in each release."

// IsHelmRecord reports whether the object is the record of one revision of a release.
func IsHelmRecord(o *object.Object) bool {
	return MayBeHelmRecord(o.Ref()) && o.Label("owner") == "helm" && o.Label("version") != ""
}

// MayBeHelmRecord reports whether Helm can store a release record in an object of this type.
func MayBeHelmRecord(ref report.ObjectRef) bool {
	return (ref.Kind == "Secret" || ref.Kind == "ConfigMap") && ref.Group() == ""
}

// HasHelmRecordName is IsHelmRecord for an object whose labels are not in the data.
func HasHelmRecordName(ref report.ObjectRef) bool {
	return MayBeHelmRecord(ref) && strings.HasPrefix(ref.Name, "sh.helm.release.v1.")
}

// HelmRevision is what the labels of a record say.
type HelmRevision struct {
	Release report.ObjectRef
	Number  int
	Failed  bool
}

// HelmRevisionOf reads an object for which IsHelmRecord holds.
func HelmRevisionOf(record *object.Object) HelmRevision {
	number, _ := strconv.Atoi(record.Label("version")) // 0 sorts first
	return HelmRevision{
		Release: report.ObjectRef{APIVersion: helmAPI, Kind: "Release", Namespace: record.Namespace, Name: record.Label("name")},
		Number:  number,
		Failed:  record.Label("status") == "failed",
	}
}

// HelmReleaseOf returns the release that deploys an object. Its name is "" if there is none.
func HelmReleaseOf(o *object.Object) report.ObjectRef {
	return report.ObjectRef{
		APIVersion: helmAPI,
		Kind:       "Release",
		Namespace:  o.Annotation("meta.helm.sh/release-namespace"),
		Name:       o.Annotation("meta.helm.sh/release-name"),
	}
}
