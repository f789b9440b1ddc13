package engine

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file finds the program, and so the pod, behind a row of the top command. A row is called a client. It asks a program.Index,
// which knows the pods, Leases and roles in the data. An answer has the programs that are identified (Known), or else candidates.

// maxTraced is how many of the busiest clients are looked up for each source of counts, such as an audit log or a sample.
const maxTraced = 10

// programLookup has the questions to the index of programs that together identify one client.
type programLookup struct {
	questions []program.Question
	// leases has the Leases that the client writes. Each names its holder.
	leases []traffic.Written
	// lacksExamples means that the client has more kinds of writes than the ledger keeps examples of.
	lacksExamples bool
}

// WantedClients tells a live run which programs to look for, so that the busiest clients can be named.
func (e *Engine) WantedClients() (wanted []Wanted) {
	// A live run has only one cluster.
	e.clusters[0].store.Flush()
	e.forBusiestClients(e.ledger.Clients(), func(_ *report.Client, lookup programLookup) {
		for _, q := range lookup.questions {
			wanted = append(wanted, Wanted{Question: q, Busy: true})
		}
	})
	return wanted
}

// addPrograms names the pods of the clients, as far as the objects in the data show them.
func (e *Engine) addPrograms(clients []report.Client) {
	e.forBusiestClients(clients, func(client *report.Client, lookup programLookup) {
		client.Controller = lookup.answer(&e.cluster(client.Cluster).tracer.Index)
	})
}

func (e *Engine) forBusiestClients(clients []report.Client, visit func(*report.Client, programLookup)) {
	for _, ofSource := range lists.Runs(clients, func(c report.Client) report.Basis { return c.Basis }) {
		for i := range lists.Head(ofSource, maxTraced) {
			if lookup := e.lookupFor(ofSource[i]); len(lookup.questions) > 0 {
				visit(&ofSource[i], lookup)
			}
		}
	}
}

// lookupFor builds the questions from examples of what the client writes, because a program is found by the type that it works on.
func (e *Engine) lookupFor(client report.Client) (lookup programLookup) {
	// A row that groups several clients, such as all kubelets, has no single program.
	if client.Members > 0 {
		return lookup
	}
	examples, isComplete := e.ledger.WrittenBy(client)
	// A client that only reads can still be found by its service account, or by the pods that an audit log names.
	_, isAccount := program.AccountOf(client.User)
	if len(examples) == 0 && (isAccount || len(client.Pods) > 0) {
		return programLookup{questions: []program.Question{{User: client.User, Audited: client.Pods, Active: true}}}
	}
	isLease := func(w traffic.Written) bool { return w.Track.Ref.Kind == "Lease" }
	leases := lists.Filter(examples, isLease)
	// Any other object identifies a program better than its Lease does.
	if len(leases) < len(examples) {
		examples = lists.Filter(examples, func(w traffic.Written) bool { return !isLease(w) })
	}
	// Unrelated programs share a name such as "manager", so each example must be checked. For any other client, one is enough.
	if client.User == "" && tools.IsSharedName(client.Program) {
		lookup.leases, lookup.lacksExamples = leases, !isComplete
	} else {
		examples = lists.Tail(examples, 1)
	}
	store := e.cluster(client.Cluster).store
	for _, example := range examples {
		writer := history.Writer{Manager: client.Program, User: client.User, Subresource: example.Subresource}
		q, isTraceable := rules.QuestionOnWriter(withOwners(store, example.Track), writer)
		if isTraceable {
			// An example does not say which field was written.
			q.Active, q.Field = true, rules.ScopeOf(example.Track, writer, nil)
			lookup.questions = append(lookup.questions, q)
		}
	}
	return lookup
}

// answer names a program only if all questions lead to it, and it holds each of the Leases. Otherwise it lists candidates.
func (l programLookup) answer(index *program.Index) *report.Controller {
	answers := lists.Map(l.questions, index.Find)
	known := answers[0].Known()
	isSame := func(a, b report.Program) bool { return a.String() == b.String() }
	agrees := func(other *report.Controller) bool { return slices.EqualFunc(other.Known(), known, isSame) }
	isHeld := func(lease traffic.Written) bool {
		return slices.ContainsFunc(known, func(p report.Program) bool { return mayHold(p, lease.Track) })
	}
	if len(known) > 0 && !l.lacksExamples && lists.All(answers, agrees) && lists.All(l.leases, isHeld) {
		return answers[0]
	}
	return program.Answer(nil, candidatesIn(answers))
}

// candidatesIn lists each program of some answers once. Those that one of the answers has identified come first.
func candidatesIn(answers []*report.Controller) []report.Program {
	var identified, others []report.Program
	for _, answer := range answers {
		if answer != nil {
			identified = append(identified, answer.Known()...)
			others = append(others, answer.Candidates...)
		}
	}
	sameProgram := lists.GroupBy(slices.Concat(identified, others), report.Program.String)
	return lists.Map(sameProgram, func(same []report.Program) report.Program { return same[0] })
}

// mayHold reports whether the holder of a Lease is named like a pod of the program. A holder is POD or POD_UUID, and the name of
// a pod starts with that of its workload.
func mayHold(p report.Program, lease *history.Track) bool {
	if !lease.WasRead() || lease.Ref.Namespace != p.Namespace {
		return false
	}
	pod, _, _ := strings.Cut(lease.Last().Get("spec.holderIdentity").Str, "_")
	_, workload, hasWorkload := strings.Cut(p.Workload, "/")
	return pod == p.Pod || (hasWorkload && strings.HasPrefix(pod, workload+"-"))
}
