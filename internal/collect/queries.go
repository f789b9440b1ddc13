package collect

import (
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// The built-in types that several packages ask for.
var (
	Namespaces          = cluster.Known("", "v1", "Namespace", "namespaces")
	Pods                = cluster.Known("", "v1", "Pod", "pods")
	ReplicaSets         = cluster.Known("apps", "v1", "ReplicaSet", "replicasets")
	controllerRevisions = cluster.Known("apps", "v1", "ControllerRevision", "controllerrevisions")
)

// AppTimeout is the longest that a report waits for an app, which is an object that deploys others, such as an Argo CD Application.
// The wait is short, because the report can do without it.
const AppTimeout = 2 * time.Second

// PodsOf returns the query for a workload's pods.
func PodsOf(workload *object.Object) cluster.Query {
	query := cluster.Query{Type: Pods, Namespace: workload.Namespace}
	var written metav1.LabelSelector
	if json.Unmarshal([]byte(workload.Get("spec.selector").Raw), &written) == nil {
		if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil {
			query.Labels = selector.String()
		}
	}
	return query
}

// RevisionsOf returns the type that holds a workload's revisions.
func RevisionsOf(workload *object.Object) cluster.Type {
	if workload.Kind == "Deployment" {
		return ReplicaSets
	}
	return controllerRevisions
}

// PreferredType finds the version of a kind that the server prefers.
func PreferredType(types []cluster.Type, group, kind string) (cluster.Type, bool) {
	at := slices.IndexFunc(types, func(t cluster.Type) bool { return t.Preferred && t.Group == group && t.Kind == kind })
	if at < 0 {
		return cluster.Type{}, false
	}
	return types[at], true
}

// GapIn returns a gap that names the objects of a query.
func GapIn(query cluster.Query, why string) report.Gap {
	gap := report.Gap{What: query.String(), Why: why}
	if query.Type.Namespaced {
		gap.Namespace = query.Namespace
	}
	return gap
}

// Explain says why a request failed. verbs are the RBAC verbs that the request needs.
func Explain(client *cluster.Client, err error, verbs string) string {
	switch {
	case apierrors.IsForbidden(err):
		return "forbidden: needs " + verbs
	case apierrors.IsNotFound(err):
		return "the resource type has been removed from the cluster"
	}
	return client.Why(err)
}

// DeploysElsewhere is the gap for an app whose objects lie in another cluster.
func DeploysElsewhere(app *object.Object, members tools.Members) report.Gap {
	return report.Gap{What: "the objects of " + app.Ref().String(), Why: "the app deploys to another cluster, " + members.Cluster}
}
