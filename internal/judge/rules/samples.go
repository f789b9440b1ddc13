package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file judges samples of a live API server's requests. A write is caught if the server lists it among its requests in flight.
// A sample has one user's caught writes to one object that made no version, and the server's request counters for the whole type.

const (
	// MinCaught is how often a client must be caught writing an object that made no version.
	MinCaught = 3
	// MinCounted is how many writes that stored nothing the counters must show.
	MinCounted = activity.MinRepeats
)

// outcome returns how many of the counted writes ended in the way that a rule is about.
type outcome func(object.Counts) int

func unchanged(counts object.Counts) int { return counts.Unchanged }

// caughtLoops returns the samples whose user most likely sends a loop of writes with this outcome.
// The server's counters give outcomes without users, and its requests in flight give users without outcomes. So a user counts only
// if it was caught several times, this outcome is the usual one for the type, and the user's share of the count is a loop.
func caughtLoops(track *history.Track, counted outcome) []*object.RequestSample {
	return lists.Filter(track.Samples(), func(sample *object.RequestSample) bool {
		counts := sample.Counts
		count := counted(counts)
		// A caught write that made no version is a dry run, a refusal or a write that changed nothing. The counters cannot say which,
		// so this outcome must be at least as common as the others.
		isLikeliest := 2*count >= counts.Unstored() && 2*count >= counts.DryRuns
		own := min(count, ownWrites(sample))
		// Require one write a minute. Over a long time, even a slow resync of many objects is caught several times on some of them.
		isOften := own >= MinCounted && counts.Span()/time.Duration(own) <= time.Minute
		return sample.Caught >= MinCaught && isLikeliest && isOften
	})
}

// ownWrites estimates the sample's share of the counted requests. It errs low: among many objects
// that each get a resync now and then, some are caught three times by chance.
func ownWrites(sample *object.RequestSample) int {
	const byChance = MinCaught - 1
	share := sample.Counts.All() * (sample.Caught - byChance) / max(1, sample.CaughtOnType-byChance)
	return max(sample.Caught, share)
}

// isOnlyWriter reports whether the counted writes must be this sample's, because nobody else wrote the type.
func isOnlyWriter(sample *object.RequestSample, counted outcome) bool {
	counts := sample.Counts
	// At each end of the span, the server's counters can include one write whose version the watch has not seen, or the reverse.
	const edges = 2
	return sample.Caught == sample.CaughtOnType && counts.All()-counted(counts) <= edges && counts.DryRuns == 0
}

// countedLoops returns the samples that come from the server's counters alone, and so have no user. It keeps those whose count is too
// high for ordinary work, even if it is spread over all objects of the type, unless a client was caught in that loop.
func (p *Pass) countedLoops(track *history.Track, counted outcome) []*object.RequestSample {
	samples := lists.Filter(track.Samples(), func(sample *object.RequestSample) bool { return sample.User == "" })
	if len(samples) == 0 {
		return nil
	}
	slices.SortStableFunc(samples, func(a, b *object.RequestSample) int { return counted(b.Counts) - counted(a.Counts) })
	ofType := p.tracksOfType(track.Ref)
	objects := max(1, lists.Count(ofType, func(other *history.Track) bool { return other.Exists() }))
	return lists.Filter(samples, func(sample *object.RequestSample) bool {
		count := counted(sample.Counts)
		// Conflicts that retries get past, and the odd blind write, come with many writes that do store something.
		isNearlyAll := 5*count >= 4*(sample.Counts.All()-sample.Counts.DryRuns)
		span := sample.Counts.Span()
		pace := span * time.Duration(objects) / time.Duration(max(1, count))
		// A short count may be of one resync, which reaches all objects at once.
		isLastingLoad := span >= maxSpreadPace/2 && pace <= maxSpreadPace && spread{objects, float64(count) / span.Seconds()}.isCostly()
		isFast := count >= MinCounted && (pace <= activity.FastPace || isLastingLoad)
		isCaught := slices.ContainsFunc(ofType, func(other *history.Track) bool { return len(caughtLoops(other, counted)) > 0 })
		return isNearlyAll && isFast && !isCaught
	})
}

func (p *Pass) tracksOfType(ref report.ObjectRef) []*history.Track {
	return lists.Filter(p.Tracks, func(track *history.Track) bool { return track.Ref.Kind == ref.Kind && track.Ref.Group() == ref.Group() })
}

// showSample uses a sample as the evidence. ending says what became of the counted writes.
func (p *Pass) showSample(f *Finding, sample *object.RequestSample, counted outcome, ending string) {
	counts := sample.Counts
	count := counted(counts)
	f.StoresNothing = true
	f.Certainty = certainIf(sample.User != "" && isOnlyWriter(sample, counted))
	f.note("The server counted %d %s in %s that %s.", count, requestWords(sample), plain.Duration(counts.Span()), ending)
	pace := activity.Run{First: counts.Since, Last: counts.Until, Period: counts.Span() / time.Duration(count), Known: true}
	switch {
	case sample.User == "":
		f.note("The server's counters show no namespace, name or user.")
		if sample.MostlyBy != "" {
			f.note("Most of those that were caught in flight came from %s, for several objects.", sample.MostlyBy)
		}
	case f.Certainty == report.Seen:
		f.note("%d of them were caught in flight, and all came from this client for this target.", sample.Caught)
	default:
		f.note("That count is for the whole cluster, so the pace is an estimate. "+
			"Of %d such requests caught in flight, %d came from this client for this target.",
			sample.CaughtOnType, sample.Caught)
		if counts.DryRuns > 0 {
			f.note("There were also %s, which look the same in flight.", plain.Count(counts.DryRuns, "dry run"))
		}
		count = min(count, ownWrites(sample))
		pace.Period = counts.Span() / time.Duration(count)
	}
	f.Evidence.Changes = count
	// Only about one write in ten is caught in flight. So the loop is taken to have ended at its last catch only after 100 periods
	// without one.
	if sample.User != "" && counts.Until.Sub(sample.Last) > 100*pace.Period {
		pace.Last = sample.Last
	}
	p.showPace(f, pace)
}

// requestWords returns "applies of StatefulSet objects" or "updates of the status of Widget objects".
func requestWords(sample *object.RequestSample) string {
	noun := sample.Verb + "s"
	if sample.Verb == "patch" {
		noun = "patches"
		if 2*sample.Counts.Applies > sample.Counts.Succeeded {
			noun = "applies"
		}
	}
	return fmt.Sprintf("%s of %s", noun, targetWords(report.ObjectRef{Kind: sample.Target.Kind, Name: object.AnyName}, sample.Subresource))
}

// blameSamples names the users, each with the field manager that goes by its name, if the object has one.
func (f *Finding) blameSamples(o *object.Object, samples []*object.RequestSample) {
	for _, sample := range samples {
		writer := &history.Writer{User: cmp.Or(sample.User, sample.MostlyBy), Subresource: sample.Subresource}
		if entries := entriesOf(o, sample.User); len(entries) > 0 {
			writer.Manager = entries[0].Manager
		}
		f.blame(writer)
	}
}

// clients is like who, with a service account in its short form.
func (f *Finding) clients() string {
	const maxNames = 4
	names := lists.Map(f.Evidence.Writers, func(writer report.Writer) string { return cmp.Or(writer.Manager, plain.User(writer.User)) })
	return cmp.Or(plain.List(names, maxNames), "an unknown client")
}

// clientsKeep returns "A keeps" or "A and B keep".
func (f *Finding) clientsKeep() tensed { return f.withKeep(f.clients()) }

// entriesOf returns the managedFields entries whose manager is named like the user or its service account.
func entriesOf(o *object.Object, user string) []object.Entry {
	if o == nil {
		return nil
	}
	name := user[strings.LastIndexByte(user, ':')+1:]
	return lists.Filter(o.ManagedFields, func(entry object.Entry) bool { return entry.Manager == name })
}

// findClient is the next step where only the counters show a loop.
func findClient(kind string) report.Fix {
	return report.Fix{Investigates: true, Summary: "To find the client, run driftcheck again with --for 1m, " +
		"as a user who may get /debug/api_priority_and_fairness/*. Or use --from with an audit log of the writes to " + kind + " objects."}
}
