package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// itemDefaults are the values that the server fills into the items of built-in atomic lists, as JSON.
var itemDefaults = []value.Member{
	{Name: "volumeMode", JSON: `"Filesystem"`},
	{Name: "phase", JSON: `"Pending"`},
	{Name: "protocol", JSON: `"TCP"`},
	{Name: "scope", JSON: `"*"`},
	{Name: "apiGroup", JSON: `"rbac.authorization.k8s.io"`},
}

// checkSampledNoops reports writes that change nothing on a live cluster, where only the server's counters and its requests in flight
// show them. A sample without a user comes from the counters alone.
func (p *Pass) checkSampledNoops(track *history.Track) {
	// unchanged selects the count of writes that changed nothing. Loops whose client was caught in flight come first.
	samples := slices.Concat(caughtLoops(track, unchanged), p.countedLoops(track, unchanged))
	// If at least as many writes were refused, refused-writes reports them.
	samples = lists.Filter(samples, func(sample *object.RequestSample) bool { return sample.Counts.Unchanged > sample.Counts.Refusals() })
	if len(samples) == 0 {
		return
	}
	sample := samples[0]
	if excuse.AreHelmRuns(p.Classes.Subject(track), min(sample.Counts.Unchanged, ownWrites(sample)), sample.Counts) {
		return
	}
	target := targetWords(track.Ref, sample.Subresource)
	f := p.Report(track, report.Warning, nil)
	// Such writes show that a controller keeps reconciling, but not why. These marks make the engine prefer other findings as the cause.
	f.Symptom, f.Wasted = true, true
	f.blameSamples(track.Last(), samples)
	f.say("%s writing %s, and nothing %s", f.clientsKeep(), target, verbChanges)
	p.showSample(f, sample, unchanged, "changed nothing")
	if sample.User != "" && f.Evidence.PeriodSeconds > activity.FastPace.Seconds() {
		f.Severity = report.Info
	}
	if sample.User == "" && sample.MostlyBy == "" {
		f.fix(findClient(track.Ref.Kind))
		return
	}
	for _, list := range defaultedLists(track.Last(), sample) {
		f.note("Likely cause: the server adds defaults to the atomic list %s, "+
			"so the stored list never equals the one that the client wants.",
			list)
	}
	f.advise("Correct the comparison in %s, so that it writes only when %s would change. That needs a code change. "+
		"What it sends may differ from the stored object by a default, or by what a mutating webhook sets.", f.clients(), target)
}

// defaultedLists returns the atomic lists that the sample's client owns and that hold server defaults.
func defaultedLists(o *object.Object, sample *object.RequestSample) (paths []fields.Path) {
	if o == nil || sample.Subresource != "" {
		return nil
	}
	entries := entriesOf(o, sample.User)
	appliers := lists.Filter(o.ManagedFields, func(entry object.Entry) bool { return entry.Applies() && entry.Subresource == "" })
	// No entry can be traced to the user. But an apply that changes nothing comes from a manager that has one, so take the only applier.
	if len(entries) == 0 && len(appliers) == 1 && sample.Counts.Applies > 0 {
		entries = appliers
	}
	for _, entry := range entries {
		for _, path := range fields.SetOf(entry).LeafPaths() {
			owned := path.In(o.JSON)
			if value.IsList(owned) && holdsDefault(owned) && !path.Under("status") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func holdsDefault(json string) bool {
	isOrHoldsDefault := func(member value.Member) bool {
		return slices.Contains(itemDefaults, member) || holdsDefault(member.JSON)
	}
	return slices.ContainsFunc(value.Members(json), isOrHoldsDefault) || slices.ContainsFunc(value.Items(json), holdsDefault)
}
