package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var refusedWrites = &Rule{
	ID: "refused-writes",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "A client keeps sending a write that the server refuses.",
		Meaning:  "The client retries a write that cannot succeed, so the object never gets its change.",
		Detection: fmt.Sprintf("One client's writes to one object are refused %d times, or %d times over %s or more. "+
			"Live, flapping must catch the client in flight %d times.",
			activity.MinRepeats, activity.MinFailures, activity.MinFailing, MinCaught),
		Cure: "Act on the server's answer: read again after a conflict, grant the missing permission, or repair the webhook.",
	},
	Verdict:  "WRITES REFUSED",
	Display:  report.Display{Unit: "refusal", Fold: report.FoldByFix},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Requests, Children},
	Rank:     62,
	Object:   checkRefusedWrites,
}

func checkRefusedWrites(p *Pass, track *history.Track) {
	runs := lists.Filter(p.Classes.Activities(track, activity.Refused), func(a *shape.JudgedActivity) bool { return a.Run.KeepsFailing() })
	if len(runs) == 0 {
		// No audit log shows such refusals, but a live run may have caught the writes in flight.
		p.checkSampledRefusals(track)
		return
	}
	// Put first the failures that still go on. Those where the client already has what it wants matter least.
	slices.SortStableFunc(runs, func(a, b *shape.JudgedActivity) int {
		return cmp.Or(lists.FalseFirst(gotThrough(a), gotThrough(b)), lists.FalseFirst(isAlreadyDone(a.Refusal), isAlreadyDone(b.Refusal)))
	})
	p.reportAuditedRefusals(track, runs)
}

// gotThrough reports whether a success has ended the refusals. Successes must be rare for that: one or two, or one for every 20
// refusals. A client that succeeds in every reconcile, and is refused in it too, is still in a loop.
func gotThrough(a *shape.JudgedActivity) bool {
	const rarely = 20
	endsInSuccess := a.Successes > 0 && !a.GotThrough.Before(a.Run.Last)
	return endsInSuccess && (a.Successes <= 2 || rarely*a.Successes <= a.Run.Count)
}

// reportAuditedRefusals reports the first of the runs, and mentions the others in notes.
func (p *Pass) reportAuditedRefusals(track *history.Track, runs []*shape.JudgedActivity) {
	run := runs[0]
	last := run.Refusal
	changes := refusedChanges(track.Live(), last)
	paths := refusedPaths(last, changes)
	f := p.Report(track, report.Warning, commonParent(paths))
	f.StoresNothing = true
	f.blame(run.Writer)
	f.sayRefused(last)
	f.Evidence.Changes = run.Run.Count
	p.showRefusalPace(f, run)
	p.tieToOwner(f, last.Request)
	for _, change := range lists.Head(changes, furtherPaths) {
		f.note("The request changes %s from %s to %s.", change.Path, shortValue(change.From), shortValue(change.To))
	}
	if len(paths) > 1 {
		f.Evidence.Paths = fields.Strings(paths)
	}
	if run.Successes > 0 && !gotThrough(run) {
		f.note("%d of the client's writes succeeded in the same period, but the refusals have gone on.", run.Successes)
	}
	if last.MayBeDryRun {
		f.Certainty = report.Inferred
		f.note("This export drops the query string, so dry runs would look the same.")
	}
	// The failure message of a test quotes the server by itself.
	if !p.ForTest {
		f.advise("%s", p.serverSays(last))
	}
	if tools.IsBuiltInController(last.Manager) && f.Object.Kind == "Pod" && last.Verb == "create" && f.Origin != "" {
		f.advise("These pods come from the pod template of %s. Change that template, or the rule that refuses it.", p.Head(f.Track).Ref)
	} else {
		f.fix(p.cureRefusal(f, last)...)
	}
	for _, other := range runs[1:] {
		f.blame(other.Writer)
		f.note("%s was also refused %d times. %s", nameOfWriter(other.Writer), other.Run.Count, p.serverSays(other.Refusal))
	}
}

// sayRefused sets the message. It also marks the finding as wasted requests if the refusal is only a symptom.
func (f *Finding) sayRefused(refusal *object.Refusal) {
	// A conflict over the resourceVersion only shows that someone else writes, and AlreadyExists that a reconcile ran.
	// A conflict over field ownership in a server-side apply is a problem of its own.
	isOwnershipConflict := strings.Contains(refusal.Message, "Apply failed")
	f.Wasted = isAlreadyDone(refusal) || (refusal.Code == http.StatusConflict && !isOwnershipConflict)
	if refusal.Subresource == "eviction" {
		f.say("%s trying to evict %s, and the server %s %s", f.clientsKeep(), f.Object, verbAnswers, answerOf(refusal))
		f.Display.Brief = "eviction refused"
		return
	}
	target := targetWords(f.Object, refusal.Subresource)
	f.say("%s trying to %s %s, and the server %s %s", f.clientsKeep(), refusal.Verb, target, verbAnswers, answerOf(refusal))
	f.Display.Brief = refusal.Verb + " refused with " + answerOf(refusal)
}

// targetWords returns "ConfigMap/limits", "the status of Widget/a" or, if the name is unknown, "Pod objects".
func targetWords(ref report.ObjectRef, subresource string) string {
	words := ref.String()
	if ref.Name == object.AnyName {
		words = ref.Kind + " objects"
	}
	if subresource != "" {
		words = "the " + subresource + " of " + words
	}
	return words
}

// showRefusalPace records the pace of the refusals. It lowers the finding to info if a write has got through since, or if the client
// only asks slowly for what is already done.
func (p *Pass) showRefusalPace(f *Finding, refused *shape.JudgedActivity) {
	run := refused.Run
	switch {
	case gotThrough(refused):
		f.setPace(run, 1)
		f.Severity, f.Evidence.Stopped = report.Info, true
		f.ending = "a write succeeded at " + plain.Clock(refused.GotThrough, p.Now)
	case isAlreadyDone(refused.Refusal):
		p.showRun(f, run, 1)
		if run.ProvenLevel() < activity.Fast {
			f.Severity = report.Info
		}
	default:
		p.showPace(f, run)
	}
}

// isAlreadyDone reports whether the client has what it wants, so that asking now and then is ordinary work.
func isAlreadyDone(refusal *object.Refusal) bool {
	isGone := refusal.Verb == "delete" && refusal.Code == http.StatusNotFound
	return isAlreadyThere(refusal) || isGone
}

// isAlreadyThere reports whether a create was refused because the object exists. The other 409 on a create has the reason Conflict:
// the server could not update another object on its way, which is mostly a ResourceQuota.
func isAlreadyThere(refusal *object.Refusal) bool {
	return refusal.Verb == "create" && refusal.Code == http.StatusConflict && refusal.Reason != string(metav1.StatusReasonConflict)
}

// tieToOwner moves the finding to the owner that the request names, if the data has no version of the object itself.
func (p *Pass) tieToOwner(f *Finding, request string) {
	sent, err := object.Parse(request)
	if err != nil || f.Track.WasRead() {
		return
	}
	owner, owned := sent.Owner()
	if !owned {
		return
	}
	owner.Namespace = f.Object.Namespace
	f.Origin = owner.String()
	track := p.Find(owner)
	// Do not move it away from an object that the user asked about to one that they did not, or it would be dropped.
	if track != nil && track.Ref.Namespace == owner.Namespace && (track.Subject || !f.Track.Subject) {
		f.Track = track
	}
}

func shortValue(json string) string { return plain.Shorten(cmp.Or(json, "nothing"), 80) }
