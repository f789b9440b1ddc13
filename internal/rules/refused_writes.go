package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// client-go's retry on a conflict gives up after five tries.
const leastRefusals = 10

var refusedWrites = &Rule{
	ID: "refused-writes",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "A client keeps sending a write that the server refuses.",
		Meaning: "The client retries a write that cannot succeed, so the object never gets its change. No " +
			"version is stored, and often no Event either.",
		Detection: fmt.Sprintf("In an audit log, %d or more refusals of one client's writes to one object, with no success of its own "+
			"between them. Live, flapping catches the client in flight %d times while the server counts the refusals. "+
			"Dry runs, conflicts of leader election and conflicts that a retry gets past do not count.", leastRefusals, LeastCaught),
		Cure: "Act on the server's answer: read afresh after a conflict, leave an immutable field alone, " +
			"grant the missing right, or mend the webhook.",
	},
	Verdict:  "WRITES REFUSED",
	Display:  report.Display{Unit: "refusal", Fold: report.FoldByFix},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Requests, Children},
	Rank:     62,
	Object:   checkRefusedWrites,
}

func checkRefusedWrites(p *Pass, track *history.Track) {
	runs := lists.Filter(track.Refused(), func(run *history.RefusedWrites) bool {
		gotPast := run.Ended && run.Last.Code == http.StatusConflict
		return run.Total >= leastRefusals && !gotPast && !isElection(track, run.Last)
	})
	if len(runs) == 0 {
		p.checkSampledRefusals(track)
		return
	}
	p.reportAuditedRefusals(track, runs)
}

// isElection reports whether the refusal is a candidate's lost race for a leader lock.
func isElection(track *history.Track, refusal *object.Refusal) bool {
	const leaderAnnotation = "control-plane.alpha.kubernetes.io/leader"
	isLease := track.Ref.Group() == "coordination.k8s.io"
	holdsLock := track.WasRead() && track.Last().Annotation(leaderAnnotation) != ""
	claimsLock := strings.Contains(refusal.Request, `"`+leaderAnnotation+`"`)
	isLock := isLease || holdsLock || claimsLock
	return isLock && refusal.Code == http.StatusConflict
}

// reportAuditedRefusals is led by the first of the runs, and names the others.
func (p *Pass) reportAuditedRefusals(track *history.Track, runs []*history.RefusedWrites) {
	run := runs[0]
	last := run.Last
	changes := refusedChanges(track.Live(), last)
	paths := refusedPaths(last, changes)
	f := p.Report(track, report.Warning, commonParent(paths))
	f.Unstored = true
	f.blame(run.Client)
	f.sayRefused(last)
	f.Evidence.Changes = run.Total
	p.showRefusalPace(f, run)
	p.tieToOwner(f, last.Request)
	for _, change := range lists.Head(changes, furtherPaths) {
		f.note("The request changes %s from %s to %s.", change.Path, shortValue(change.From), shortValue(change.To))
	}
	if len(paths) > 1 {
		f.Evidence.Paths = fields.Strings(paths)
	}
	if run.Alike() < run.Total {
		f.note("%d of the refusals had another code.", run.Total-run.Alike())
	}
	if last.MayBeDryRun {
		f.Certainty = report.Inferred
		f.note("This export drops the query string, so dry runs would look the same.")
	}
	f.advise("%s", p.serverSays(last))
	f.fix(p.cureRefusal(f, last)...)
	for _, other := range runs[1:] {
		f.blame(other.Client)
		client := cmp.Or(other.Client.Manager, other.Client.User)
		f.note("%s was also refused %d times. %s", client, other.Total, p.serverSays(other.Last))
	}
}

func (f *Finding) sayRefused(refusal *object.Refusal) {
	target := targetWords(f.Object, refusal.Subresource)
	f.say("%s trying to %s %s, and the server answers %s", f.clientsKeep(), refusal.Verb, target, answerOf(refusal))
	f.Display.Brief = refusal.Verb + " refused with " + answerOf(refusal)
}

// targetWords reads "ConfigMap/limits", "the status of Widget/a" or, for want of a name, "Pod objects".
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

func (p *Pass) showRefusalPace(f *Finding, run *history.RefusedWrites) {
	pace := history.PaceOf(run.Moments, 1)
	pace.First = run.First
	// Retries back off, so their long pauses are part of the pace.
	pace.Period = pace.Last.Sub(run.First) / time.Duration(max(1, run.Total-1))
	switch {
	case run.Ended:
		f.setPace(pace)
		f.Severity, f.Evidence.Stopped = report.Info, true
		f.ending = "a write got through at " + plain.Clock(run.EndedAt, p.Now)
	case isAlreadySo(run.Last):
		p.showSeenPace(f, pace)
	default:
		p.showPace(f, pace)
	}
}

// isAlreadySo reports whether the client has what it wants, so that asking now and then is ordinary work.
func isAlreadySo(refusal *object.Refusal) bool {
	exists := refusal.Verb == "create" && refusal.Code == http.StatusConflict
	isGone := refusal.Verb == "delete" && refusal.Code == http.StatusNotFound
	return exists || isGone
}

// tieToOwner lets the owner in a request stand in for an object that the data has no version of.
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
	if track != nil && track.Ref.Namespace == owner.Namespace && (track.Subject || !f.Track.Subject) {
		f.Track = track
	}
}

func shortValue(json string) string { return plain.Shorten(cmp.Or(json, "nothing"), 80) }
