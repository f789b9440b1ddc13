package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxLeaderChange is the longest time between two new leaders that is a warning. It is more than the longest back-off of a container
// that crashes.
const maxLeaderChange = 10 * time.Minute

// These are just below this rule's Rank. So a message that holds an error, or a copy of the object's own resourceVersion, counts as the
// cause of the times and counters that move with it.
const (
	failureRank    = 58
	ownVersionRank = 59
)

var writeChurn = &Rule{
	ID: "write-churn",
	Doc: Doc{
		Group:    LoopGroup,
		Severity: "warning",
		Summary:  "One field keeps getting new values.",
		Meaning:  "A writer sets a time, a counter or a random value on every reconcile. Each write often triggers the next.",
		Detection: fmt.Sprintf("A field gets %d or more new values, %s apart or less; up to an hour apart is info. "+
			"For Secret data, %d within an hour.", activity.MinRepeats,
			activity.FastPace,
			shape.SecretValues),
		Cure: "Write only when something else has changed. Generate a Secret once, and reuse it.",
	},
	Verdict:  "CHURN",
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Children, Owners, Events},
	Rank:     60,
	Object:   checkWriteChurn,
}

// checkWriteChurn reports each field that is classified as churn. field.Loop has the changes that make it so.
func checkWriteChurn(p *Pass, track *history.Track) {
	for _, field := range p.Classes.Of(shape.Churn, track) {
		run := field.Run(field.Loop)
		isRegenerated := shape.IsRegenerated(track.Last(), field.Path, field.Loop)
		// Each new leader starts by reading and reconciling everything, so even one in some minutes does harm.
		losesLeaders := excuse.CountsLeaders(track.Last(), field.Path) && run.Period <= maxLeaderChange
		// A slow pace is only info. The exceptions are regenerated Secret data, a changing leader, and the same churn on many other
		// objects.
		isSlow := run.ProvenLevel() < activity.Fast && !isRegenerated && !losesLeaders && !field.OnMany
		// The name of the field may suggest healthy work, such as "a heartbeat". Slow changes are then not worth even a note.
		suggestedWork := excuse.SuggestedByField(field.Path)
		if isSlow && suggestedWork != "" {
			continue
		}
		severity := report.Warning
		if isSlow {
			severity = report.Info
		}
		f := p.Report(track, severity, field.Path)
		f.HasEverNewValues = true
		f.blame(history.Regulars(field.Loop)...)
		f.say("%s writing new values to %s", f.keeps(), f.Path)
		const stepsPerRound = 1
		p.showSteps(f, field.Series, field.Loop, stepsPerRound)
		// If the writes would pass for healthy work but are too fast for it, say so.
		f.noteCeiling(p, field.Excuses.Exceeded)
		p.lowerByName(f, run, suggestedWork)
		if losesLeaders {
			explainLeaderChanges(p, f, track)
		} else if failure, retried := retriedFailure(track, field); retried {
			explainRetries(f, failure, field.Loop)
		} else if !explainDocument(f, lists.Last(field.Loop)) {
			adviseOnChurn(f, track.Last(), lists.Last(field.Loop))
		}
	}
}

// explainLeaderChanges replaces the finding's message by one about a Lease that keeps getting a new holder.
func explainLeaderChanges(p *Pass, f *Finding, lease *history.Track) {
	leader := cmp.Or(lease.Last().Get("spec.holderIdentity").Str, "nobody")
	f.say("the leader of %s %s changing, and is now %s", lease.Ref, verbKeeps, leader)
	f.fix(report.Fix{
		Summary:      "A leader is replaced when it restarts, or cannot renew its Lease in time. This command shows the restarts.",
		Command:      p.Kubectl.List("pods", lease.Ref.Namespace),
		Investigates: true,
	})
}

// retriedFailure recognises an error that is copied into status with a request id, a time or a count in it.
func retriedFailure(track *history.Track, field *shape.ChangingField) (shape.Failure, bool) {
	if !field.Path.Under("status") {
		return shape.Failure{}, false
	}
	beside := field.Path.Parent().In(track.Last().JSON)
	failure := shape.Failure{Reason: value.Text(value.Field(beside, "reason")), Message: value.Text(lists.Last(field.Loop).To)}
	isText := strings.Contains(failure.Message, " ") && !value.IsTime(lists.Last(field.Loop).To)
	return failure, isText && shape.SoundsLikeFailure(field.Path.Last().Name, failure.Reason, failure.Message)
}

func explainRetries(f *Finding, failure shape.Failure, steps []history.Step) {
	f.Verdict, f.Rank = "KEEPS FAILING", failureRank
	f.Display.Layout = report.PaceOnly
	f.say("%s failing on %s, and writing the error to %s with new details each time", f.keeps(), f.Object, f.Path)
	changing := newWords(value.Text(lists.Last(steps).From), failure.Message)
	if len(changing) > 0 && len(changing) <= 3 {
		f.note("The error is the same each time, except for this part: %s.", strings.TrimRight(strings.Join(changing, " "), ",.;:"))
	}
	f.note("Each write to status starts another reconcile, so the controller does not back off.")
	f.advise("To prevent such loops, the controller needs a code change: it must put request ids, " +
		"times and counts into Events or the log, not into status.")
	f.showFailure(failure, "That ends the loop.")
}
