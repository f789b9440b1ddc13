package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxSameName is how many workloads may share a name before the name alone no longer makes them suspects.
const maxSameName = 200

// suspect is an installation, which is one workload with its pods, and the evidence that it is the program that a question asks for.
type suspect struct {
	*installation
	// container is the one that has the program's name, or else the default one.
	container container
	// named means that it goes by the writer's name: as a workload, a container, the writer of a Lease or the source of an Event.
	named bool
	// writesLease means that it writes a Lease under the writer's field manager.
	writesLease bool
	// leaseMatch is how closely the name of a Lease that it holds points to the type's API group.
	leaseMatch leaseMatch
	// right is what RBAC lets its service account do to the type.
	right right
	// writesStatus means that it may write the status. That tells a type's controller from clients that only create such objects.
	writesStatus bool
	// reported and logged have its pods that an Event or a log shows at work on the object.
	reported, logged []*pod
	// loggedWithKind means that a log gives the object's kind too, so it is not about another object of that name.
	loggedWithKind bool
	// clue is the kind of evidence that proves it to be the program, or "". Index.choose sets it.
	clue report.Clue
}

// suspects returns the installations that any evidence leads to, the likeliest first. It looks at names, RBAC, the writer's service
// account, the --controller flag (x.Given), Leases, Events and logs.
func (x *Index) suspects(q Question) []*suspect {
	l := x.prepare()
	found := map[*installation]*suspect{}
	add := func(installations ...*installation) {
		for _, in := range installations {
			if found[in] == nil && len(in.containers) > 0 {
				found[in] = x.examine(in, q)
			}
		}
	}
	for _, known := range q.names() {
		if sameName := l.byName[normalizeName(known)]; len(sameName) <= maxSameName {
			add(sameName...)
		}
	}
	// l.writers has the service accounts whose roles allow writes to an API group.
	for _, account := range l.writers[q.Group] {
		add(l.byAccount[account]...)
	}
	for _, account := range l.writers[anyGroup] {
		add(lists.Filter(l.byAccount[account], func(in *installation) bool {
			return len(in.containers) > 0 && x.examine(in, q).isAdminOfType(q)
		})...)
	}
	if account, isAccount := AccountOf(q.User); isAccount {
		add(l.byAccount[account]...)
	}
	add(lists.Filter(l.inNamespace[x.Given.Namespace], x.isGiven)...)
	add(lists.Filter(l.leading, func(in *installation) bool {
		return slices.ContainsFunc(in.leases, func(held heldLease) bool { return held.pointsTo(q) })
	})...)
	suspectOf := func(p *pod) *suspect {
		add(l.installations[p.workload])
		// An installation without containers is no suspect. Its evidence goes to one that is thrown away.
		return cmp.Or(found[l.installations[p.workload]], &suspect{})
	}
	// An instance is the reportingInstance of one of the object's Events.
	for _, instance := range q.Instances {
		for _, p := range l.podsOfInstance(instance.Name) {
			s := suspectOf(p)
			s.reported = lists.AppendNew(s.reported, p)
			s.named = s.named || (instance.Source == q.Manager && q.Manager != "")
		}
	}
	for _, mention := range q.Logs {
		for _, p := range x.podsNamed(SplitPod(mention.Pod)) {
			s := suspectOf(p)
			s.logged = lists.AppendNew(s.logged, p)
			s.loggedWithKind = s.loggedWithKind || mention.WithKind
		}
	}
	all := make([]*suspect, 0, len(found))
	for _, s := range found {
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b *suspect) int {
		return cmp.Or(
			lists.FalseFirst(!a.mayRun(), !b.mayRun()),
			lists.FalseFirst(!a.isAtWork(), !b.isAtWork()),
			cmp.Compare(b.leaseMatch, a.leaseMatch),
			lists.FalseFirst(!a.resembles(q), !b.resembles(q)),
			cmp.Compare(a.workload.namespace, b.workload.namespace),
			cmp.Compare(a.workload.name, b.workload.name),
			cmp.Compare(a.workload.kind, b.workload.kind),
		)
	})
	return all
}

// pointsTo reports whether the Lease is named after the type's API group or domain, or is written under the writer's name.
func (l leader) pointsTo(q Question) bool {
	return l.matchWith(q.Group) != noMatch || (l.manager != "" && l.manager == q.Manager)
}

// examine collects what an installation's names, Leases and roles say about a question. suspects adds the Events and logs.
func (x *Index) examine(in *installation, q Question) *suspect {
	s := &suspect{installation: in}
	s.container, s.named = in.containerFor(q)
	s.named = s.named || q.calls(in.workload.name)
	for _, held := range in.leases {
		s.leaseMatch = max(s.leaseMatch, held.matchWith(q.Group))
		s.writesLease = s.writesLease || (held.manager != "" && held.manager == q.Manager)
	}
	s.named = s.named || s.writesLease
	if isCustomType := q.Group != ""; isCustomType {
		bindings := x.lookup.bindings[in.accountName()]
		status := x.rightOf(bindings, q, "status")
		s.right, s.writesStatus = x.rightOf(bindings, q, q.Subresource), status == rightToType
		// The question is for the object's controller, which may write only the status.
		if q.OfObject {
			s.right = max(s.right, status)
		}
	}
	return s
}

// calls reports whether the program that the question asks for goes by this name.
func (q Question) calls(candidate string) bool {
	return slices.ContainsFunc(q.names(), func(known string) bool { return normalizeName(known) == normalizeName(candidate) })
}

// containerFor returns the container that goes by the program's name, or else the default one.
func (t *template) containerFor(q Question) (c container, named bool) {
	for _, c := range t.containers {
		// One image can hold several programs, of which the command picks one.
		byImage := c.command == "" && c.argument == "" && q.calls(repository(c.image))
		if byImage || q.calls(c.command) || q.calls(c.argument) || q.calls(c.name) {
			return c, true
		}
	}
	// The image may still have the name, although the container starts another command. That does not count if unrelated programs
	// share the name, or if it is that of a known tool, whose programs have their own names in q.Programs.
	at := slices.IndexFunc(t.containers, func(c container) bool { return q.calls(repository(c.image)) })
	return t.containers[max(0, at)], at >= 0 && !q.Shared && len(q.Programs) == 0
}

// isAdminOfType reports whether a program is called after the type, and may write all types. Some charts bind cluster-admin.
func (s *suspect) isAdminOfType(q Question) bool { return s.right == rightToAll && s.resembles(q) }

// resembles reports whether its workload or its image is called after the type.
func (s *suspect) resembles(q Question) bool {
	own := strings.ReplaceAll(s.workload.name+" "+repository(s.container.image), "-", "")
	label, _, _ := strings.Cut(strings.ReplaceAll(q.Group, "-", ""), ".")
	return q.Group != "" && (strings.Contains(own, label) || strings.Contains(own, strings.ToLower(q.Kind)))
}

// isAtWork reports whether an Event or its log shows it at work on the object.
func (s *suspect) isAtWork() bool { return len(s.reported)+len(s.logged) > 0 }

// mayRun is false for a workload that is known to have no pods, and for pods that have not started. One that keeps crashing runs now
// and then.
func (s *suspect) mayRun() bool {
	if len(s.pods) == 0 {
		// Its pods may just not have been read. It has a state only if it is scaled to zero, or if its status counts no pods.
		return s.state == ""
	}
	return slices.ContainsFunc(s.pods, func(p *pod) bool { return p.troubleOf(s.container.name).state != report.NotRunning })
}

// workers returns the pods that are known to do the work, or else all that may.
func (s *suspect) workers(q Question) []*pod {
	var leaders []*pod
	for _, held := range s.leases {
		if held.pod != nil && (held.pointsTo(q) || len(s.leases) == 1) {
			leaders = lists.AppendNew(leaders, held.pod)
		}
	}
	// The strongest evidence comes first.
	for _, pods := range [][]*pod{s.logged, leaders, s.reported} {
		if len(pods) > 0 {
			return pods
		}
	}
	return s.pods
}
