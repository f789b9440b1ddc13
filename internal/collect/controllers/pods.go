package controllers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// maxNamespaces bounds the namespaces that one round lists pods in.
	maxNamespaces = 40
	// searchAgain is how often a watch looks for new pods and leaders.
	searchAgain = time.Minute
)

// findPods tries the cheap clues first, and stops once each program is known. A large cluster has many pods but few Leases and
// roles, and those show which namespaces to list.
//
// s.listed has the error of each list that was sent, and listAll does not send those again. So s.listed[l] != nil means that l failed.
func (s *Search) findPods(ctx context.Context) {
	if time.Since(s.searched) >= searchAgain {
		s.searched = time.Now()
		// Keep the answers that are unlikely to change or expensive to get again: refusals, RBAC and the election Events.
		maps.DeleteFunc(s.listed, func(l listing, err error) bool {
			isLasting := apierrors.IsForbidden(err) || (err == nil && (l.group == rbac || l.kind == elections.kind))
			return !isLasting
		})
	}
	ctx, cancel := context.WithTimeout(ctx, s.Client.ShortWait())
	defer cancel()
	s.listAll(ctx, s.clues()...)
	// The built-in role "view" may read leader election Events, but not Leases.
	if s.listed[leases] != nil {
		s.listAnywhere(ctx, elections)
	}
	s.listLikelyPods(ctx)
	if s.needsMore() || slices.ContainsFunc(s.wanted, mayHaveRival) {
		s.listAnywhere(ctx, deployments, statefulSets)
		s.listLikelyPods(ctx)
	}
	// Listing all pods is expensive, and few controllers have no workload. A sweep nearly always has some writer outside the
	// cluster, so do it only for named objects, or if the workloads could not be listed.
	if (s.Named || s.listed[deployments] != nil) && s.needsMore() {
		s.listAnywhere(ctx, allPods)
	}
	// If neither list worked for all namespaces, the index must not take a name to be unique in the cluster.
	isPartial := s.listed[allPods] != nil && s.listed[deployments] != nil
	s.Out.WithPrograms(func(index *program.Index) { index.Partial = isPartial })
	s.listAll(ctx, s.revisionsOfKnown()...)
}

// mayHaveRival reports whether the writer may be a second program that uses the same field manager name as the type's controller. That
// is possible if no user is known, and the field is not one that only the controller writes, such as the status. No Lease and no role
// for the type would lead to that program, so the workloads must be listed.
func mayHaveRival(w engine.Wanted) bool { return w.Field != program.ControllersField && w.User == "" }

// clues returns the cheap lists that show where a controller runs: the Leases and, if a custom type is involved, the RBAC objects.
func (s *Search) clues() []listing {
	if !slices.ContainsFunc(s.wanted, func(w engine.Wanted) bool { return w.Group != "" }) {
		return []listing{leases}
	}
	return []listing{leases, clusterRoles, clusterBindings, roles.in(s.Namespace), bindings.in(s.Namespace)}
}

// listAnywhere lists in all namespaces. If that is forbidden, it lists in the namespace of the subjects.
func (s *Search) listAnywhere(ctx context.Context, listings ...listing) {
	s.listAll(ctx, listings...)
	refused := lists.Filter(listings, func(l listing) bool { return apierrors.IsForbidden(s.listed[l]) })
	s.listAll(ctx, lists.Map(refused, func(l listing) listing { return l.in(s.Namespace) })...)
}

// listLikelyPods lists the pods in the namespaces that the clues point to. If a namespace has too many, it lists only those of
// the likely service accounts.
func (s *Search) listLikelyPods(ctx context.Context) {
	var accounts []types.NamespacedName
	var queries []listing
	// Given is the workload that --controller names.
	if s.Given.Name != "" {
		queries = append(queries, allPods.in(s.Given.Namespace), deployments.in(s.Given.Namespace), statefulSets.in(s.Given.Namespace))
	}
	s.Out.WithPrograms(func(index *program.Index) {
		for _, w := range s.wanted {
			for _, account := range index.Accounts(w.Question) {
				accounts = lists.AppendNew(accounts, account)
				queries = lists.AppendNew(queries, allPods.in(account.Namespace))
			}
		}
	})
	s.listAll(ctx, lists.Head(queries, maxNamespaces)...)
	queries = nil
	for _, account := range accounts {
		if query := allPods.in(account.Namespace); errors.Is(s.listed[query], errTooMany) && account.Name != "" {
			query.fields = "spec.serviceAccountName=" + account.Name
			queries = append(queries, query)
		}
	}
	s.listAll(ctx, lists.Head(queries, maxNamespaces)...)
}

// needsMore reports whether the search should go on. It should if a program has no proven pod yet. It also should if RBAC could
// not be read, because a busy program may then have a second copy that no clue has shown, unless --controller says which is meant.
func (s *Search) needsMore() (needs bool) {
	lacksRBAC := s.listed[clusterBindings] != nil
	s.Out.WithPrograms(func(index *program.Index) {
		needs = slices.ContainsFunc(s.wanted, func(w engine.Wanted) bool {
			// Nothing suggests that this type has a controller at all.
			if !s.expectsController(w) && len(index.Accounts(w.Question)) == 0 {
				return false
			}
			isUnknown := !slices.ContainsFunc(index.Pods(w.Question), func(p program.Pod) bool { return p.Proven })
			return isUnknown || (lacksRBAC && w.Busy && s.Given.Name == "")
		})
	})
	return needs
}

// revisionsOfKnown returns the queries for the revisions of the proven programs. Those show whether an image has changed.
func (s *Search) revisionsOfKnown() (queries []listing) {
	s.Out.WithPrograms(func(index *program.Index) {
		for _, w := range lists.Filter(s.wanted, s.expectsController) {
			for _, p := range lists.Filter(index.Pods(w.Question), func(p program.Pod) bool { return p.Proven }) {
				switch kind, _, _ := strings.Cut(p.Workload, "/"); kind {
				case "Deployment":
					queries = lists.AppendNew(queries, replicaSets.in(p.Namespace))
				case "StatefulSet", "DaemonSet":
					queries = lists.AppendNew(queries, revisions.in(p.Namespace))
				}
			}
		}
	})
	return lists.Head(queries, maxNamespaces)
}

// whyNotFound says why a pod that was not found may still be there, or returns "".
func (s *Search) whyNotFound() string {
	const remedy = "; name the controller with --controller NAMESPACE/WORKLOAD"
	err := s.listed[allPods]
	switch {
	case err == nil:
		return ""
	case errors.Is(err, errTooMany):
		return "its pod was not found, and the cluster has too many pods to search" + remedy
	case apierrors.IsForbidden(err):
		return "its pod was not found; the search needs list on pods in the controller's namespace"
	}
	return "its pod was not found: " + s.explain(err, "") + remedy
}

// explain says why a request failed. verbs is the permission that it needs.
func (s *Search) explain(err error, verbs string) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer within " + s.Client.ShortWait().String()
	}
	if apierrors.IsForbidden(err) {
		return "forbidden: needs " + verbs
	}
	return s.Client.Why(err)
}

// isDown reports whether a program has no running container, and so no log to read.
func isDown(p report.Program) bool {
	return p.State == report.NotRunning || p.State == report.ScaledToZero
}
