package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// costlyPoll is the pace at which reading one object, or a few by a selector, becomes a warning. Slower reads cost the server little.
const costlyPoll = 5 * time.Second

var repeatedReads = &Rule{
	ID: "repeated-reads",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: fmt.Sprintf("warning; info for one object or a selector, read less often than every %s", costlyPoll),
		Summary:  "One client keeps getting the same object, keeps listing a type, or keeps being refused a read.",
		Meaning:  "A client keeps asking for what one watch would deliver. A client whose list is refused never fills its cache.",
		Detection: fmt.Sprintf("In an audit log, one process repeats a get or list %d times, %s apart or less, "+
			"or is refused %d times over %s or more.", activity.MinRepeats, activity.FastPace, activity.MinFailures, activity.MinFailing),
		Cure: "Read from a cache, such as an informer. For a refusal, grant the permission, or limit the client's namespaces.",
	},
	Verdict:     "REPEATED READS",
	OwnVerdicts: []string{readsRefused},
	Display:     report.Display{Actor: "Client", Unit: "read", Fold: report.FoldByFix},
	Commands:    []Command{Flapping, Scan},
	Needs:       []Need{Reads},
	Rank:        99,
	Objects:     checkRepeatedReads,
}

const readsRefused = "READS REFUSED"

// checkRepeatedReads makes one finding for each program and each object that it keeps reading.
func checkRepeatedReads(p *Pass) {
	// Reads that are excused by the client's own writes stay in, because those writes may turn out to be a loop.
	candidates := lists.Filter(p.Reads, func(r *JudgedRead) bool { return r.Excuse == nil || r.Excuse.GoesWithWrites() })
	// The first read of a group leads its finding. Prefer one that still goes on, then one without an excuse, a refused one and a
	// costly one.
	slices.SortStableFunc(candidates, func(a, b *JudgedRead) int {
		return cmp.Or(
			lists.FalseFirst(p.isOver(a), p.isOver(b)),
			lists.FalseFirst(a.Excuse != nil, b.Excuse != nil),
			lists.FalseFirst(!a.IsRefused(), !b.IsRefused()),
			lists.FalseFirst(!isCostly(a), !isCostly(b)),
		)
	})
	type pair struct {
		user   string
		target object.Key
	}
	refused := map[string][]*JudgedRead{}
	for _, r := range lists.Filter(candidates, func(r *JudgedRead) bool { return r.IsRefused() && !p.isOver(r) }) {
		refused[r.User] = append(refused[r.User], r)
	}
	for _, alike := range lists.GroupBy(candidates, func(r *JudgedRead) pair { return pair{r.Client(), object.KeyOf(r.Track.Ref)} }) {
		programs := lists.GroupBy(alike, func(r *JudgedRead) string { return r.Program })
		for _, own := range programs {
			client := own[0].Client()
			if len(programs) > 1 {
				// The name of a service account does not tell its programs apart.
				client += " (" + own[0].Program + ")"
			}
			f := p.reportReads(own[0], client)
			f.Reads = own
			f.noteOtherReads(own[1:])
			p.adviseOnReads(f, own[0], refused[own[0].User])
		}
	}
}

// isOver reports whether the reads have stopped: the time since the last one is well beyond their longest pause.
func (p *Pass) isOver(r *JudgedRead) bool {
	return p.hasBeenQuiet(r.Run, max(time.Second, r.Run.Pause), nil)
}

func isCostly(r *JudgedRead) bool {
	return r.IsRefused() || r.IsUnfilteredList() || r.Run.Period <= costlyPoll
}

func (p *Pass) reportReads(r *JudgedRead, client string) *Finding {
	severity := report.Info
	if isCostly(r) {
		severity = report.Warning
	}
	f := p.Report(r.Track, severity, nil)
	// The engine prefers any other finding as the cause of wasted requests. The advice on the reads still applies then.
	f.StoresNothing, f.Wasted, f.KeepsFixes = true, true, true
	// Reads that the client's own writes excuse are reported only as the side effect of a problem.
	f.OnlyAsEffect = r.Excuse != nil
	// Each client has a fault of its own, so each has a finding of its own.
	f.Client = client
	f.ID = report.FindingID(f.Rule, f.Object, f.Identity())
	f.IncidentKey = fmt.Sprint(r.Client(), " ", r.Program, r.IsRefused())
	f.blame(&history.Writer{Manager: r.Program, User: r.User})
	f.Evidence.Changes = r.Run.Count
	f.Display.Brief = briefOfReads(r)

	switch {
	case r.IsRefused():
		f.Verdict = readsRefused
		answer := answerOf(&object.Refusal{Code: r.Code})
		f.say("%s %s trying to %s %s, and the server %s %s", r.clientName(), verbKeeps, r.Verb, whatIsRead(r), verbAnswers, answer)
		f.Evidence.Failure = &report.Failure{Reason: answer, Message: r.Message}
	// The only failure that is not a refusal is a 404 for a get.
	case r.HasFailed():
		f.say("%s %s getting %s, which does not exist", r.clientName(), verbKeeps, whatIsRead(r))
	case r.Verb == object.VerbGet:
		f.say("%s %s getting %s", r.clientName(), verbKeeps, whatIsRead(r))
	default:
		f.say("%s %s listing %s", r.clientName(), verbKeeps, whatIsRead(r))
	}

	f.setPace(r.Run, 1)
	p.checkStopped(f, r.Run)
	f.noteReads(r)
	return f
}

// whatIsRead returns "ConfigMap/limits" or "all pods of the cluster".
func whatIsRead(r *JudgedRead) string {
	resource := plain.Join("/", r.GroupResource().String(), r.Subresource)
	place := " in " + r.Namespace
	if r.Namespace == "" {
		place = " of the cluster"
	}
	switch {
	case r.Name != "":
		return plain.Join(" of ", r.Subresource, r.Track.Ref.String())
	case r.Selector == "" && !r.QueryLost:
		return "all " + resource + place
	}
	return resource + place
}

func briefOfReads(r *JudgedRead) string {
	noun := r.Verb
	if r.Verb == object.VerbWatch {
		// plain.Count would write "watchs".
		noun = "watch request"
	}
	if r.IsRefused() {
		return plain.Count(r.Run.Count, "refused "+noun) + " by " + r.Client()
	}
	return plain.Count(r.Run.Count, noun) + " by " + r.Client() + ", which a cache would avoid"
}

func (f *Finding) noteReads(r *JudgedRead) {
	// A rate is easier to read than a period of a few milliseconds.
	if perPass := r.Run.Count / r.Run.Repeats; perPass > 1 && r.Run.Period < 100*time.Millisecond && r.Run.Span() > 0 {
		f.note("That is %.0f a second.", float64(r.Run.Count)/r.Run.Span().Seconds())
	}
	if r.Selector != "" && r.Name == "" {
		f.note("The selector of the list is %s.", r.Selector)
	}
	if r.QueryLost && r.Verb == object.VerbList {
		f.Certainty = report.Inferred
		f.note("This export drops the query string, so different selectors and the pages of one list would look the same.")
	}
	if r.Address != "" {
		f.note("The requests come from %s.", r.Address)
	}
	// Exceeded is an excuse that would fit if the reads were slower.
	if r.Exceeded != nil {
		ceiling := plain.Duration(r.Exceeded.Ceiling)
		f.note("Such reads can be normal (%s), but these are too fast. Normal ones are %s or more apart.", r.Exceeded.Name, ceiling)
	}
}

func (f *Finding) noteOtherReads(others []*JudgedRead) {
	count := 0
	for _, other := range others {
		count += other.Run.Count
	}
	if count > 0 {
		f.note("The same client sent %d more, from other processes or with other verbs, selectors or answers.", count)
	}
}
