package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var noopWrites = &Rule{
	ID: "noop-writes",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning, or info on a slow timer",
		Summary:  "A client keeps writing, and nothing changes.",
		Meaning: "The client wrongly sees a difference, usually a default that the server fills in. " +
			"Only an audit log or the server's counters show these writes.",
		Detection: fmt.Sprintf("One client sends %d or more writes, %s apart or less, that leave the resourceVersion unchanged. "+
			"Live, flapping must catch the client in flight %d times.",
			activity.MinRepeats, activity.FastPace, MinCaught),
		Cure: "Correct the client's comparison. kubectl driftcheck diff names the fields, and analyze.Diff compares in Go.",
	},
	Verdict:  "WASTED WRITES",
	Display:  report.Display{Unit: "write"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Events, Requests, Children},
	Rank:     80,
	Object:   checkNoopWrites,
}

func checkNoopWrites(p *Pass, track *history.Track) {
	// A level rates how much a run of writes looks like a loop. ProvenLevel counts each write as a repeat, even several in one reconcile,
	// because a write that changes nothing is known to be of no use.
	clients := lists.Filter(p.Classes.Activities(track, activity.StoredNothing), func(a *shape.JudgedActivity) bool {
		return a.Run.ProvenLevel() >= activity.Slow && a.Run.Pace() <= shape.SlowLoop
	})
	if len(clients) == 0 {
		// No audit log shows such writes, but a live run may have caught them in flight.
		p.checkSampledNoops(track)
		return
	}
	slices.SortStableFunc(clients, func(a, b *shape.JudgedActivity) int { return cmp.Compare(b.Run.ProvenLevel(), a.Run.ProvenLevel()) })
	busiest := clients[0]
	severity := report.Info
	spread := p.spreadOf(track, busiest)
	if busiest.Run.ProvenLevel() >= activity.Fast || spread.isCostly() {
		severity = report.Warning
	}
	f := p.Report(track, severity, nil)
	if busiest.Run.ProvenLevel() < activity.Fast && spread.isCostly() {
		f.note("The client sends such writes to %d %s objects, %.1f a second in all.", spread.objects, track.Ref.Kind, spread.perSecond)
	}
	// These writes show that a controller keeps reconciling, but not why. So the engine is told to prefer another finding as the cause.
	f.Symptom, f.StoresNothing, f.Wasted = true, true, true
	for _, client := range clients {
		f.blame(client.Writer)
	}
	f.Evidence.Changes = busiest.Run.Count
	f.say("%s writing %s, and nothing %s", f.keeps(), track.Ref, verbChanges)
	const writesPerRound = 1
	p.showRun(f, busiest.Run, writesPerRound)
	for _, other := range clients[1:] {
		f.note("%s sent %d more to %s.", nameOfWriter(other.Writer), other.Run.Count, targetWords(track.Ref, other.Writer.Subresource))
	}
	last := busiest.Request
	// The log may lack the resourceVersion of the response (Stored) or of the request (Sent), which is then 0.
	resourceVersion := max(last.Stored, last.Sent)
	f.note("Each %s succeeded and left the object as it was, last at resourceVersion %d.", last.Verb, resourceVersion)
	if last.MayBeDryRun {
		f.Certainty = report.Inferred
		f.note("This export drops the query string, so dry runs would look the same.")
	}
	if last.Deletes() {
		f.say("%s deleting %s, which is already being deleted", f.keeps(), track.Ref)
		f.Display.Brief = plain.Count(f.Evidence.Changes, "delete") + " by " + f.who("a client") + ", although the deletion has begun"
		f.advise("This needs a code change in %s: it must leave an object with a deletionTimestamp alone, and wait until it is gone.",
			f.who("the client"))
		return
	}
	explainRequest(f, last)
	// explainRequest has put into Paths the fields in which the request differs from the stored object.
	if len(f.Evidence.Paths) > 0 && tools.ManagerOf(busiest.Writer.Manager, "").Role == tools.Deployer {
		f.advise("Put the stored values of these fields into %s.", f.codeToChange())
		return
	}
	f.advise("Correct the comparison in %s, so that it writes only when %s would change. That needs a code change.",
		f.who("the client"), plain.Shorten(track.Ref.String(), 80))
}
