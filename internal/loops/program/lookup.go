package program

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// installation is one workload with its pods.
type installation struct {
	// template is what the pods have in common: the workload's name, the service account and the containers.
	*template
	// pods is sorted by name. It includes terminating pods only if there are no others.
	pods []*pod
	// state is that of a workload without pods.
	state  report.ProgramState
	leases []heldLease
}

// heldLease is a Lease that an installation holds. pod is nil if the holder no longer exists.
type heldLease struct {
	leader
	pod *pod
}

// lookup indexes the installations by everything that can tie one to a writer, so that a search need not go through all pods.
type lookup struct {
	installations map[workloadKey]*installation
	inNamespace   map[string][]*installation
	// byName goes by the normalizeName of the workload, and of each container's name, command, first argument and image.
	byName map[string][]*installation
	// byAccount goes by service account, and byHost by host name.
	byAccount map[name][]*installation
	byHost    map[string][]*pod
	// leading has the installations that hold a Lease.
	leading []*installation
	// unknownLeaders are the Lease holders that match no pod, and no workload in the Lease's namespace.
	unknownLeaders []leader

	// bindings has the RoleBindings and ClusterRoleBindings of each service account.
	bindings map[name][]binding
	// writers has, for each API group, the service accounts whose roles name it.
	writers map[string][]name
	// resources has the types that the bound roles name.
	resources          map[schema.GroupResource]bool
	hasClusterBindings bool
}

// prepare returns the lookup, and builds it if the Index has changed since the last search.
func (x *Index) prepare() *lookup {
	if x.lookup != nil {
		return x.lookup
	}
	l := &lookup{
		installations: map[workloadKey]*installation{}, inNamespace: map[string][]*installation{}, byName: map[string][]*installation{},
		byAccount: map[name][]*installation{}, byHost: map[string][]*pod{}, bindings: map[name][]binding{}, writers: map[string][]name{},
		resources: map[schema.GroupResource]bool{},
	}
	x.lookup = l
	for key, w := range x.workloads {
		l.installations[key] = &installation{template: w.template, state: w.state}
	}
	for _, p := range x.pods {
		if l.installations[p.workload] == nil {
			l.installations[p.workload] = &installation{}
		}
		l.installations[p.workload].pods = append(l.installations[p.workload].pods, p)
		l.byHost[cmp.Or(p.host, p.name)] = append(l.byHost[cmp.Or(p.host, p.name)], p)
	}
	for _, in := range l.installations {
		l.add(in)
	}
	for _, held := range slices.SortedFunc(maps.Values(x.leaders), func(a, b leader) int { return compareNames(a.lease, b.lease) }) {
		l.addLeader(held)
	}
	for _, bound := range x.bindings {
		l.addBinding(bound, x.roles[bound.role])
	}
	return l
}

// add indexes an installation. If it has pods, the first one's template replaces that of the workload.
func (l *lookup) add(in *installation) {
	// Drop the pods that are ending, unless they are all that is left of a workload that should be running.
	if lasting := lists.Filter(in.pods, func(p *pod) bool { return !p.ending }); len(lasting) > 0 || in.state != "" {
		in.pods = lasting
	}
	slices.SortFunc(in.pods, func(a, b *pod) int { return cmp.Compare(a.name, b.name) })
	if len(in.pods) > 0 {
		in.template, in.state = in.pods[0].template, ""
	}
	l.inNamespace[in.workload.namespace] = append(l.inNamespace[in.workload.namespace], in)
	l.byAccount[in.accountName()] = append(l.byAccount[in.accountName()], in)
	names := []string{in.workload.name}
	for _, c := range in.containers {
		names = append(names, c.name, c.command, c.argument, repository(c.image))
	}
	slices.Sort(names)
	for _, known := range slices.Compact(names) {
		l.byName[normalizeName(known)] = append(l.byName[normalizeName(known)], in)
	}
}

// addLeader finds the installation that holds a Lease: by the holder's pod or, if that pod is gone, by the workload whose name
// starts the holder's name.
func (l *lookup) addLeader(held leader) {
	if held.host == "" {
		return
	}
	pods := l.byHost[held.host]
	// A Lease is usually in the namespace of its holder. Pods with hostNetwork share the host name of their node, so outside
	// that namespace only a pod name counts.
	if beside := lists.Filter(pods, func(p *pod) bool { return p.workload.namespace == held.lease.Namespace }); len(beside) > 0 {
		pods = beside
	} else {
		pods = lists.Filter(pods, (*pod).hostIsOwnName)
	}
	if len(pods) == 1 {
		l.addHeldLease(l.installations[pods[0].workload], heldLease{held, pods[0]})
		return
	}
	var owner *installation
	for _, in := range l.inNamespace[held.lease.Namespace] {
		if strings.HasPrefix(held.host, in.workload.name+"-") && (owner == nil || len(in.workload.name) > len(owner.workload.name)) {
			owner = in
		}
	}
	if owner != nil {
		l.addHeldLease(owner, heldLease{leader: held})
	} else if len(pods) == 0 {
		l.unknownLeaders = append(l.unknownLeaders, held)
	}
}

func (l *lookup) addHeldLease(in *installation, held heldLease) {
	if in.leases == nil {
		l.leading = append(l.leading, in)
	}
	in.leases = append(in.leases, held)
}

func (l *lookup) addBinding(bound binding, rules []rule) {
	l.hasClusterBindings = l.hasClusterBindings || bound.namespace == ""
	groups := map[string]bool{}
	for _, r := range rules {
		for _, group := range r.groups {
			groups[group] = true
			for _, resource := range r.resources {
				resource, _, _ = strings.Cut(resource, "/")
				l.resources[schema.GroupResource{Group: group, Resource: resource}] = true
			}
		}
	}
	for _, account := range bound.accounts {
		l.bindings[account] = append(l.bindings[account], bound)
	}
	for group := range groups {
		// Too many accounts may write a built-in type, so that permission identifies no program.
		if group == anyGroup || !object.IsBuiltIn(group) {
			l.writers[group] = append(l.writers[group], bound.accounts...)
		}
	}
}

// podsNamed finds a pod whose namespace may be unknown.
func (x *Index) podsNamed(wanted name) []*pod {
	if p := x.pods[wanted]; p != nil {
		return []*pod{p}
	}
	return lists.Filter(x.lookup.byHost[wanted.Name], func(p *pod) bool { return wanted.Namespace == "" && p.name == wanted.Name })
}

// podsOfInstance reads an Event's reportingInstance, which is a host name, or CONTROLLER-HOSTNAME.
func (l *lookup) podsOfInstance(instance string) []*pod {
	// Both parts can have hyphens, so try what follows each hyphen. Only a pod whose host name is its own name can be identified.
	for host, more := instance, true; more; _, host, more = strings.Cut(host, "-") {
		if pods := lists.Filter(l.byHost[host], (*pod).hostIsOwnName); len(pods) > 0 {
			return pods
		}
	}
	return nil
}

// hostIsOwnName reports whether a pod's host name is the name of the pod. The field host is set only if they differ.
func (p *pod) hostIsOwnName() bool { return p.host == "" }

func (t *template) accountName() name { return name{Namespace: t.workload.namespace, Name: t.account} }

// normalizeName is equal for ShopOperator and shop-operator.
func normalizeName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

func compareNames(a, b name) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
