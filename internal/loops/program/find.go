package program

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxCandidates is more than anyone would go through.
const maxCandidates = 10

// Client returns the program that sends requests as a user, or nil. pod is the pod that the user's token names, as namespace/name or a
// bare name. It may be "".
func (x *Index) Client(user, pod string) *report.Controller {
	q := Question{User: user, Active: true}
	if pod != "" {
		q.Audited = []string{pod}
	}
	return x.Find(q)
}

// Find returns the program that a question asks for. If none is proven, it returns the candidates, or nil.
func (x *Index) Find(q Question) *report.Controller {
	x.prepare()
	// If an audit log names the writer's pods, there is nothing to search for.
	if len(q.Audited) > 0 {
		return Answer(x.audited(q), nil)
	}
	known, candidates := x.choose(q)
	var programs []report.Program
	for _, s := range known {
		workers := s.workers(q)
		// The usual case: one entry stands for the whole workload.
		if len(s.logged) < 2 || !s.loggedWithKind {
			programs = append(programs, x.describe(s, q, workers, known, candidates))
			continue
		}
		// Several replicas log work on this very object, so they have no leader. Each is listed as a copy.
		for _, p := range workers {
			replica := x.describe(s, q, []*pod{p})
			replica.Copy = true
			programs = append(programs, replica)
		}
	}
	// OfObject asks for the object's controller, and not for the writer of one field. A log is enough to show that.
	if len(programs) == 0 && q.OfObject {
		programs = x.onlyInLogs(q)
	}
	return Answer(programs, lists.Map(lists.Head(candidates, maxCandidates), func(s *suspect) report.Program {
		return x.describe(s, q, s.workers(q), known, candidates)
	}))
}

// Answer builds a Controller from the proven programs and the candidates, and sorts the likeliest candidates first. It returns nil if
// there are neither.
func Answer(known, candidates []report.Program) *report.Controller {
	isStopped := func(p report.Program) bool { return p.State == report.NotRunning || p.State == report.ScaledToZero }
	slices.SortStableFunc(candidates, func(a, b report.Program) int {
		return cmp.Or(lists.FalseFirst(isStopped(a), isStopped(b)), lists.FalseFirst(!a.InLog, !b.InLog))
	})
	switch {
	case len(known) > 1:
		return &report.Controller{Program: known[0], Others: known[1:], Candidates: candidates}
	case len(known) == 1:
		return &report.Controller{Program: known[0], Candidates: candidates}
	case len(candidates) > 0:
		return &report.Controller{Candidates: candidates}
	}
	return nil
}

// choose splits the suspects into those that are known to take part and those that may. A suspect is a workload that some evidence
// leads to. It is proven if it has a clue, which is evidence that is strong enough by itself, such as an Event that its pod reported.
func (x *Index) choose(q Question) (known, candidates []*suspect) {
	all := x.suspects(q)
	if q.User != "" {
		account, _ := AccountOf(q.User)
		// A deployment tool may act as the account of an application, whose pods have nothing to do with it. So for a known tool, which
		// is one with q.Programs, the suspect must have the tool's name too.
		all = lists.Filter(all, func(s *suspect) bool { return s.accountName() == account && (s.named || len(q.Programs) == 0) })
	}
	for _, s := range all {
		s.clue = x.clueFor(s, q, all)
	}
	proven := strongest(lists.Filter(all, func(s *suspect) bool { return s.clue != "" }), q)
	switch {
	case len(proven) == 0:
		return nil, lists.Filter(all, func(s *suspect) bool { return s.isCandidate(q) })
	// The evidence shows who works on the type, but not who wrote this field. So the proven suspects are only candidates too.
	case x.mayBeAnother(proven[0], q, all):
		return nil, lists.Filter(all, func(s *suspect) bool {
			return s.isCandidate(q) || slices.Contains(proven, s) || s.isRivalOf(proven[0], q)
		})
	case len(proven) == 1:
		return proven, nil
	}
	// Several suspects are proven. Only those that an Event or a log shows at work on the object are known to take part.
	known = lists.Filter(proven, (*suspect).isAtWork)
	// A program may reconcile the object and still not be the writer, if another program can make the same write.
	isOtherProgram := func(s *suspect) bool { return repository(s.container.image) != repository(proven[0].container.image) }
	if len(known) == 0 || (!q.OfObject && slices.ContainsFunc(proven, isOtherProgram)) {
		return nil, proven
	}
	return known, lists.Filter(proven, func(s *suspect) bool { return !s.isAtWork() && s.isCopyOf(known[0]) })
}

// describe turns a suspect into a report.Program. It names a pod only if there is exactly one. peers are the other programs in
// the same answer.
func (x *Index) describe(s *suspect, q Question, pods []*pod, peers ...[]*suspect) report.Program {
	wasThere := lists.Filter(pods, func(p *pod) bool { return q.Until.IsZero() || int64(p.created) <= q.Until.Unix() })
	described := x.program(s.installation, wasThere, q)
	if len(wasThere) == 0 && len(pods) > 0 {
		// The pods that did the work are gone, and today's may run another image.
		described.Image, described.PreviousImage, described.ImageSince = "", "", time.Time{}
	}
	// For a mere candidate, weakClue gives the best reason to suspect it.
	described.Clue, described.InLog = s.weakClue(), len(s.logged) > 0
	hasPod := func(held heldLease) bool { return held.pod != nil && held.pointsTo(q) }
	// The workload has pods, but its Lease is still held by one that no longer exists.
	described.LeaderGone = described.Clue == report.ByLease && len(s.pods) > 0 && !slices.ContainsFunc(s.leases, hasPod)
	described.Copy = s.clue != "" && slices.ContainsFunc(slices.Concat(peers...), s.isCopyOf)
	return described
}

// program describes an installation by the given pods or, if there are none, by its workload.
func (x *Index) program(in *installation, pods []*pod, q Question) report.Program {
	t := in.template
	if len(pods) > 0 {
		t = pods[0].template
	}
	described := report.Program{Manager: q.Manager, Namespace: t.workload.namespace, State: in.state}
	if t.workload.kind != "Pod" {
		described.Workload = t.workload.kind + "/" + t.workload.name
	}
	if len(t.containers) == 0 {
		return described
	}
	c, _ := t.containerFor(q)
	described.Container, described.Image = c.name, c.image
	described.PreviousImage, described.ImageSince = x.previousImage(t.workload, c)
	isDown := func(p *pod) bool { return p.troubleOf(c.name).state != "" }
	if running := lists.Filter(pods, func(p *pod) bool { return !isDown(p) }); len(running) > 0 {
		pods = running
	}
	// If all replicas are down, any one of them shows the reason.
	if len(pods) == 1 || (len(pods) > 1 && isDown(pods[0])) {
		found := pods[0].troubleOf(c.name)
		described.Pod, described.State, described.Reason, described.Restarts = pods[0].name, found.state, found.reason, found.restarts
		if found.state == report.CrashLooping {
			described.Crash = cmp.Or(x.crashes[pods[0].key()], found.message)
		}
	}
	return described
}

// audited describes the pods that an audit log names, which need not be in the data.
func (x *Index) audited(q Question) (programs []report.Program) {
	account, _ := AccountOf(q.User)
	for _, text := range q.Audited {
		key := SplitPod(text)
		key.Namespace = cmp.Or(key.Namespace, account.Namespace)
		described := report.Program{Manager: q.Manager, Namespace: key.Namespace, Pod: key.Name}
		if p := x.pods[key]; p != nil {
			described = x.program(x.lookup.installations[p.workload], []*pod{p}, q)
		}
		described.Clue = report.ByAuditedPod
		described.InLog = slices.ContainsFunc(q.Logs, func(m Mention) bool { return m.Names(key.String()) })
		programs = append(programs, described)
	}
	MarkCopies(programs)
	return programs
}

// MarkCopies marks the programs that write under one name from different pods with images of one name.
func MarkCopies(programs []report.Program) {
	for i, p := range programs {
		programs[i].Copy = p.Copy || slices.ContainsFunc(programs, func(other report.Program) bool {
			isOtherPod := other.Pod != p.Pod || other.Namespace != p.Namespace
			return isOtherPod && other.Manager == p.Manager && p.Image != "" && repository(other.Image) == repository(p.Image)
		})
	}
}

// onlyInLogs describes the pods of saved logs, where the data has nothing else about them.
func (x *Index) onlyInLogs(q Question) (programs []report.Program) {
	for _, mention := range q.Logs {
		if key := SplitPod(mention.Pod); mention.WithKind && x.podsNamed(key) == nil {
			programs = append(programs, report.Program{Namespace: key.Namespace, Pod: key.Name, Clue: report.ByLog, InLog: true})
		}
	}
	return programs
}
