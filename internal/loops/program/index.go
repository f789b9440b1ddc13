// Package program traces a writer or a client to the pod that it runs in. It does no I/O: whoever reads pods, workloads, Leases,
// Events and RBAC adds them to an Index, and then asks it.
package program

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// maxEntries bounds each kind of entry, for input that shows creations without end and no deletions.
const maxEntries = 400_000

type name = types.NamespacedName

// Index keeps only the parts of each object that show where programs run. The zero value is ready. It is not safe for concurrent use.
type Index struct {
	// Given is the workload or the pod that the user has named as the controller.
	Given types.NamespacedName
	// Partial means that some namespaces could not be searched. Another workload with the same name may then exist.
	Partial bool

	pods      map[name]*pod
	workloads map[workloadKey]*workload
	revisions map[workloadKey][]revision
	leaders   map[name]leader
	roles     map[name][]rule
	bindings  map[name]binding
	crashes   map[name]string

	// lastTemplate lets the replicas of a workload, which come in a row, share one.
	lastTemplate *template
	// lookup is nil until a question needs it, and again after each change.
	lookup *lookup
}

// Add takes a whole version of an object, or nil. It passes over the kinds that say nothing about programs.
func (x *Index) Add(o *object.Object, deleted bool) {
	if o == nil {
		return
	}
	switch group := o.Group(); {
	case group == "" && o.Kind == "Pod":
		x.addPod(o, deleted)
	case o.RollsOut():
		x.addWorkload(o, deleted)
	// What is left of this group is ReplicaSets and ControllerRevisions.
	case group == "apps":
		x.addRevision(o)
	case group == "coordination.k8s.io" && o.Kind == "Lease":
		x.addLease(o, deleted)
	case o.IsEvent():
		x.addElection(o)
	case group == "rbac.authorization.k8s.io":
		x.addRBAC(o, deleted)
	}
}

// AddCrash notes the error with which the previous container of a pod has ended.
func (x *Index) AddCrash(pod types.NamespacedName, message string) {
	put(x, &x.crashes, pod, message, false)
}

// ForgetPods drops the pods of a namespace, or of all for "", before they are listed again.
func (x *Index) ForgetPods(namespace string) {
	x.lookup = nil
	maps.DeleteFunc(x.pods, func(key name, _ *pod) bool { return namespace == "" || key.Namespace == namespace })
}

// put stores or removes one entry.
func put[K comparable, V any](x *Index, entries *map[K]V, key K, entry V, deleted bool) {
	x.lookup = nil
	if *entries == nil {
		*entries = map[K]V{}
	}
	if _, known := (*entries)[key]; deleted {
		delete(*entries, key)
	} else if known || len(*entries) < maxEntries {
		(*entries)[key] = entry
	}
}

// nameOf copies the name, so that the index does not keep the object's JSON in memory.
func nameOf(o *object.Object) name {
	return name{Namespace: value.Intern(o.Namespace), Name: strings.Clone(o.Name)}
}

// SplitPod reads namespace/name, or a bare name.
func SplitPod(pod string) types.NamespacedName {
	if namespace, podName, found := strings.Cut(pod, "/"); found {
		return name{Namespace: namespace, Name: podName}
	}
	return name{Name: pod}
}

// AccountOf returns the service account that a user name stands for.
func AccountOf(user string) (account types.NamespacedName, isAccount bool) {
	account.Namespace, account.Name, isAccount = object.ServiceAccountOf(user)
	return account, isAccount && account.Name != ""
}
