package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// count takes the observations that are only counted. Only the top command has a ledger, which takes requests and server load.
// For any other command, requests go to the cluster's count of reads.
func (e *Engine) count(c *cluster, seen *object.Observation) {
	switch {
	case e.ledger == nil && (seen.Request != nil || seen.Reads != nil):
		c.reads.Add(seen)
	case e.ledger == nil:
		// Only the top command counts anything else.
	case seen.Request != nil:
		e.ledger.AddRequest(seen)
	case seen.Load != nil:
		e.ledger.AddLoad(seen.Load)
	}
}

// reportTraffic is the report of the top command, which runs no rule.
func (e *Engine) reportTraffic() report.Report {
	result := report.Report{SchemaVersion: report.SchemaVersion, Command: e.options.Command, Findings: []report.Finding{}}
	result.Coverage = report.Coverage{Since: e.ledger.Since, Excused: []report.Excused{}}
	for _, c := range e.clusters {
		e.ledger.CountObjects(c.name, c.store.Tracks(), c.store.Now)
		result.Coverage = joinedCoverage(result.Coverage, c.coverage())
	}
	e.ledger.Report(&result)
	e.addPrograms(result.Clients)
	result.Traffic.Next = e.nextStep(&result)
	return result
}

// nextStep returns the command that looks into the top row, or nil.
func (e *Engine) nextStep(r *report.Report) *report.Fix {
	// The row without a Type has the requests for health and discovery.
	isActiveType := func(t report.Type) bool { return t.Type != "" && (t.Requests != nil || t.Versions > 0) }
	switch at := slices.IndexFunc(r.Types, isActiveType); {
	case r.Traffic.By == report.ByObject && len(r.Objects) > 0:
		top := r.Objects[0]
		return e.lookInto(top.Cluster, report.Action{Type: top.Type, Namespace: top.Namespace, Name: top.Name}, "this object")
	case r.Traffic.By == report.ByType && at >= 0:
		top := r.Types[at]
		kubectl := e.cluster(top.Cluster).kubectl()
		command := kubectl.Look("top", top.Type, e.options.Traffic.Namespace, e.options.From, e.options.TimeFlags...)
		return &report.Fix{Summary: "To see who asks for " + top.Type + ":", Command: command, Investigates: true}
	}
	// Nothing more can be learned of those who only ask for health or discovery, nor of this plugin.
	clients := lists.Filter(r.Clients, func(c report.Client) bool { return c.Mostly.Type != "" && c.Program != excuse.OwnProgram })
	// The writers of versions did not send the requests that store nothing, so those come first where no client was caught.
	if wasted, found := mostlyWasted(r.Types); found && (len(clients) == 0 || clients[0].Basis == report.FromVersions) {
		command := e.clusters[0].kubectl().Look("flapping", wasted.Type, e.options.Traffic.Namespace, nil, "--for", "1m")
		summary := "To see who sends the writes to " + wasted.Type + " that store nothing:"
		return &report.Fix{Summary: summary, Command: command, Investigates: true}
	}
	if len(clients) == 0 {
		return nil
	}
	top := clients[0]
	// flapping can judge writes anywhere, but reads only in an audit log. A review has no object at all.
	canBeJudged := top.Basis == report.FromAuditLog || !object.IsRead(top.Mostly.Verb)
	if canBeJudged && !mostlySendsReviews(top) {
		return e.lookInto(top.Cluster, top.Mostly, cmp.Or(traffic.FullName(top.User, top.Program), "its writer"))
	}
	return e.lookIntoReader(top)
}

func mostlySendsReviews(client report.Client) bool {
	return object.IsReview(schema.ParseGroupResource(client.Mostly.Type))
}

// mostlyWasted returns the busiest type by the server's counters, if most of its requests are writes that store nothing.
func mostlyWasted(types []report.Type) (busiest report.Type, isWasted bool) {
	if len(types) == 0 {
		return report.Type{}, false
	}
	busiest = slices.MaxFunc(types, func(a, b report.Type) int { return a.Count() - b.Count() })
	wasted := 0
	for _, verb := range busiest.Requests {
		if verb.Basis == report.FromCounters && !object.IsRead(verb.Verb) {
			wasted += verb.Refused + verb.StoredNothing
		}
	}
	return busiest, busiest.Type != "" && 2*wasted > busiest.Count()
}

// lookInto returns the flapping command for the target of an action. who is the subject of its summary.
func (e *Engine) lookInto(cluster string, action report.Action, who string) *report.Fix {
	namespace := action.Namespace
	if namespace == "" && action.Name == "" {
		namespace = e.options.Traffic.Namespace
	}
	target := plain.Join("/", action.Type, action.Name)
	if action.Type == "events" || action.Type == "events.events.k8s.io" {
		// Events are judged with the objects that they are about.
		target = ""
	}
	return &report.Fix{
		Summary:      "To see whether " + who + " is in a loop:",
		Command:      e.cluster(cluster).kubectl().Look("flapping", target, namespace, e.options.From, e.options.TimeFlags...),
		Investigates: true,
	}
}

// lookIntoReader returns the next step for a client whose requests no rule can see: reviews, or reads from a live server. It suggests
// the client's log, or else a longer sample.
func (e *Engine) lookIntoReader(top report.Client) *report.Fix {
	kubectl := e.cluster(top.Cluster).kubectl()
	if known := top.Controller.Known(); len(known) > 0 {
		return &report.Fix{Summary: "To see what " + top.Name + " is doing:", Command: kubectl.LogOf(known[0]), Investigates: true}
	}
	// top cannot be narrowed to a review, because that type cannot be listed.
	if mostlySendsReviews(top) {
		return nil
	}
	return &report.Fix{
		Summary:      "To take a longer sample of who asks for " + top.Mostly.Type + ":",
		Command:      kubectl.Look("top", top.Mostly.Type, e.options.Traffic.Namespace, nil, "--for", "1m"),
		Investigates: true,
	}
}
