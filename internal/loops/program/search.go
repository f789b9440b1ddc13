package program

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file tells a reader of a live cluster what to fetch next, so that it need not list all pods.

// maxReplicas bounds the pods of one workload whose logs are worth reading, where no leader is known.
const maxReplicas = 3

// Accounts returns the service accounts under which the program may run, going by the objects that were added so far. A Lease shows
// only a namespace, so an account that comes from one has no name.
func (x *Index) Accounts(q Question) (accounts []types.NamespacedName) {
	l := x.prepare()
	if account, isAccount := AccountOf(q.User); isAccount {
		return []name{account}
	}
	for _, account := range l.writers[q.Group] {
		if max(x.rightOf(l.bindings[account], q, ""), x.rightOf(l.bindings[account], q, "status")) == rightToType {
			accounts = append(accounts, account)
		}
	}
	// A Lease counts if its name points to the type's API group, or if it is written under a manager's name that no other program shares.
	for _, held := range x.leaders {
		if held.matchWith(q.Group) != noMatch || (held.pointsTo(q) && !q.Shared) {
			accounts = append(accounts, name{Namespace: held.lease.Namespace})
		}
	}
	known, candidates := x.choose(q)
	for _, s := range slices.Concat(known, lists.Head(candidates, maxCandidates)) {
		accounts = append(accounts, s.accountName())
	}
	slices.SortFunc(accounts, compareNames)
	return slices.Compact(accounts)
}

// Pod is a place to look for a log.
type Pod struct {
	report.Program
	// Proven is false for a mere candidate, whose log may well be about other objects of the same name.
	Proven bool
}

// Pods returns the programs whose logs may answer a question, one for each pod. One without pods has no pod name.
func (x *Index) Pods(q Question) (pods []Pod) {
	// The replica that has done the work so far may not be the one that does it next.
	q.Logs = nil
	known, candidates := x.choose(q)
	for _, s := range slices.Concat(known, lists.Head(candidates, maxCandidates)) {
		if len(s.pods) == 0 {
			pods = append(pods, Pod{Program: x.describe(s, q, nil), Proven: s.clue != ""})
		}
		for _, p := range lists.Head(s.workers(q), maxReplicas) {
			pods = append(pods, Pod{Program: x.describe(s, q, []*pod{p}), Proven: s.clue != ""})
		}
	}
	return pods
}

// HasGiven reports whether the workload or the pod that the user has named is in the index.
func (x *Index) HasGiven() bool {
	return slices.ContainsFunc(x.prepare().inNamespace[x.Given.Namespace], x.isGiven)
}

// GivenPods returns the pods of the workload that the user has named.
func (x *Index) GivenPods() (pods []Pod) {
	for _, in := range lists.Filter(x.prepare().inNamespace[x.Given.Namespace], x.isGiven) {
		workers := (&suspect{installation: in}).workers(Question{})
		if named := x.pods[x.Given]; named != nil {
			workers = []*pod{named}
		}
		for _, p := range lists.Head(workers, maxReplicas) {
			pods = append(pods, Pod{Program: x.program(in, []*pod{p}, Question{}), Proven: true})
		}
	}
	return pods
}
