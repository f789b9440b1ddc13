package controllers

import (
	"context"
	"errors"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
)

// maxPods and maxOthers bound one list. Pods are the largest and the most numerous.
const (
	maxPods   = 500
	maxOthers = 3000
)

var errTooMany = errors.New("there are too many objects to search")

// listing is one list request for a built-in type. Without a namespace it is for all of them. fields is a field selector.
type listing struct{ group, kind, namespace, fields string }

const rbac = "rbac.authorization.k8s.io"

var (
	allPods         = listing{kind: "Pod"}
	leases          = listing{group: "coordination.k8s.io", kind: "Lease", fields: "metadata.namespace!=kube-node-lease"}
	elections       = listing{kind: "Event", fields: "reason=LeaderElection"}
	deployments     = listing{group: "apps", kind: "Deployment"}
	statefulSets    = listing{group: "apps", kind: "StatefulSet"}
	replicaSets     = listing{group: "apps", kind: "ReplicaSet"}
	revisions       = listing{group: "apps", kind: "ControllerRevision"}
	roles           = listing{group: rbac, kind: "Role"}
	bindings        = listing{group: rbac, kind: "RoleBinding"}
	clusterRoles    = listing{group: rbac, kind: "ClusterRole"}
	clusterBindings = listing{group: rbac, kind: "ClusterRoleBinding"}
)

func (l listing) in(namespace string) listing {
	l.namespace = namespace
	return l
}

func (l listing) query() cluster.Query {
	return cluster.Query{Type: cluster.Known(l.group, "v1", l.kind, strings.ToLower(l.kind)+"s"), Namespace: l.namespace, Fields: l.fields}
}

// listAll sends the requests that have not been sent, all at once.
func (s *Search) listAll(ctx context.Context, listings ...listing) {
	isNew := func(l listing) bool {
		_, sent := s.listed[l]
		return !sent
	}
	var tasks backport.WaitGroup
	for _, l := range lists.Filter(listings, isNew) {
		tasks.Go(func() {
			err := s.list(ctx, l)
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.listed[l] = err
		})
	}
	tasks.Wait()
}

// list sends one request, and shows its objects to the index of programs. It returns errTooMany if it stopped at maxPods or maxOthers.
func (s *Search) list(ctx context.Context, l listing) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	isOfPods := l.kind == allPods.kind
	var pods []*object.Object
	count := 0
	_, err := s.Client.List(ctx, l.query(), func(o *object.Object) {
		if isOfPods {
			// Pods wait until the end, because a complete list first replaces those that the index knows.
			pods = append(pods, o)
		} else {
			s.Out.Glance(&object.Observation{Object: o})
		}
		count++
		if count >= maxOthers || len(pods) >= maxPods {
			stop(errTooMany)
		}
	})
	hasAllPods := l == allPods.in(l.namespace) // a list with a field selector has only some
	if err == nil && hasAllPods {
		s.Out.WithPrograms(func(index *program.Index) { index.ForgetPods(l.namespace) })
	}
	for _, pod := range pods {
		s.Out.Glance(&object.Observation{Object: pod})
		if l.namespace != "" {
			// A Lease, a role or the like has led to this namespace, so the pod's log may be read, and may repeat the pod's credentials.
			s.Out.LearnFromPod(pod)
		}
	}
	// A list that ended without an error is complete, even if its last item reached the limit.
	if err != nil && errors.Is(context.Cause(ctx), errTooMany) {
		return errTooMany
	}
	return err
}
