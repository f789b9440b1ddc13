package rules

import (
	"net/http"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// commonestRefusal builds a refusal from the most frequent code in the server's counters, which keep no message.
func commonestRefusal(sample *object.RequestSample) *object.Refusal {
	refusal := &object.Refusal{
		Write: object.Write{Verb: sample.Verb, Subresource: sample.Subresource, User: sample.User},
		Code:  sample.Counts.CommonestCode(),
	}
	if refusal.Verb == "create" && refusal.Code == http.StatusConflict {
		refusal.Reason = "AlreadyExists"
	}
	return refusal
}

// checkSampledRefusals reports refused writes on a live cluster, where only the server's counters and its requests in flight show them.
func (p *Pass) checkSampledRefusals(track *history.Track) {
	// A sample sums up writes that stored no version. Those of caughtLoops have a user, who was caught with requests in flight.
	// Those of countedLoops come from the counters alone, and have none.
	samples := slices.Concat(caughtLoops(track, object.Counts.Refusals), p.countedLoops(track, object.Counts.Refusals))
	samples = lists.Filter(samples, func(sample *object.RequestSample) bool { return !excuse.IsElection(track, commonestRefusal(sample)) })
	if len(samples) == 0 {
		return
	}
	sample := samples[0]
	refusal := commonestRefusal(sample)
	var candidates []*history.Track
	if refusal.Reason == "AlreadyExists" && sample.User != "" {
		candidates = p.mayExistAlready(sample)
	}
	// The server does not show the name in a create. If only one object fits, report on that, unless it has refusals or samples of its
	// own.
	isIdentified := len(candidates) == 1 && candidates[0].Count(activity.Refused) == 0 && len(candidates[0].Samples()) == 0
	if isIdentified {
		track = candidates[0]
	}

	f := p.Report(track, report.Warning, nil)
	f.blameSamples(track.Last(), samples)
	f.sayRefused(refusal)
	ending := "it refused with " + answerOf(refusal)
	if len(sample.Counts.Refused) > 1 {
		ending = "it refused, most often with " + answerOf(refusal)
	}
	p.showSample(f, sample, object.Counts.Refusals, ending)
	if len(candidates) > 0 {
		p.showCandidates(f, candidates)
	}
	if sample.User == "" && sample.MostlyBy == "" {
		f.fix(findClient(track.Ref.Kind))
		return
	}
	client := f.clients()
	f.advise("The server answers %s. %s", answerOf(refusal), cureByCode(refusal, client))
	if refusal.Code != http.StatusConflict {
		f.fix(report.Fix{Investigates: true, Summary: "The counters do not keep the server's message. The log of " + client +
			" has it. So does an audit log, which you can read with --from."})
	}
}

// mayExistAlready returns the objects whose name a refused create may have: those that its client
// has written, or failing that all of its type in the namespace.
func (p *Pass) mayExistAlready(sample *object.RequestSample) []*history.Track {
	existing := lists.Filter(p.tracksOfType(sample.Target), func(track *history.Track) bool {
		// Kubernetes puts this one into every namespace.
		isRootCA := track.Ref.Name == "kube-root-ca.crt"
		return track.Exists() && track.Ref.Namespace == sample.Target.Namespace && !isRootCA
	})
	written := lists.Filter(existing, func(track *history.Track) bool { return len(entriesOf(track.Last(), sample.User)) > 0 })
	if len(written) > 0 {
		return written
	}
	return existing
}

// showCandidates lists the objects that a refused create may be for.
// If the user asked about one of them, or about its owner, the finding moves to that object so that it is reported.
func (p *Pass) showCandidates(f *Finding, candidates []*history.Track) {
	const maxNames = 4
	f.Certainty = report.Inferred
	names := lists.Map(candidates, func(track *history.Track) string { return track.Ref.Name })
	among := ""
	if len(names) > 1 {
		among = "one of "
	}
	f.note("The server does not show the name in a create request. It is likely %s%s.", among, plain.List(names, maxNames))
	isSubject := func(track *history.Track) bool { return track.Subject }
	askedFor := slices.IndexFunc(candidates, func(track *history.Track) bool {
		return track.Subject || slices.ContainsFunc(p.Ancestors(track), isSubject)
	})
	if f.Track.Subject || askedFor < 0 {
		return
	}
	f.Track = candidates[askedFor]
	clientHasWrittenIt := len(entriesOf(f.Track.Last(), f.Evidence.Writers[0].User)) > 0
	if len(candidates) > 1 && !clientHasWrittenIt {
		f.Severity = report.Info
		f.note("The data does not show whether these creates are for %s or for another object.", f.Track.Ref)
	}
}
