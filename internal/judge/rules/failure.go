package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// quote adds an error to the evidence, unless the failure is empty.
func (f *Finding) quote(failure shape.Failure) {
	if failure.Reason != "" || failure.Message != "" {
		f.Evidence.Failure = &report.Failure{Reason: failure.Reason, Message: shape.Excerpt(failure.Message), Source: failure.Source}
	}
}

// showFailure quotes an error, if there is one, and makes fixing it the first advice.
// The advice ends with then, which says how to fix it or what fixing it achieves.
func (f *Finding) showFailure(failure shape.Failure, then string) {
	if failure.Reason == "" && failure.Message == "" {
		return
	}
	f.quote(failure)
	lead := "Fix the cause of the error above."
	if isTelling(failure.Reason) {
		lead = fmt.Sprintf("Fix the cause of the error above (%s).", failure.Reason)
	}
	// Mostly the report shows the error just above the advice. But a test's failure message has only the advice.
	// And where findings with equal advice are folded into one block, the advice must tell different errors apart.
	repeatsError := f.forTest || f.Display.Fold == report.FoldByFix
	if short := shortError(shape.Excerpt(failure.Message)); short != "" && repeatsError {
		lead = fmt.Sprintf("Fix the cause of this error: %s.", plain.Join(": ", failure.Reason, short))
	}
	f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{Summary: plain.Join(" ", lead, then)})
}

// showFailureOf is showFailure for an error of this object. For a pod that crashes, it adds the command for the log.
func (p *Pass) showFailureOf(f *Finding, track *history.Track, failure shape.Failure, then string) {
	if failure.Reason != "CrashLoopBackOff" || track.Ref.Kind != "Pod" {
		f.showFailure(failure, then)
		return
	}
	f.showFailure(failure, plain.Join(" ", then, "This command shows the log of the container's last crash."))
	words := []string{"logs", "--previous"}
	if name := crashingContainer(track.Last()); name != "" {
		words = append(words, "--container="+name)
	}
	f.Fixes[0].Command = p.Kubectl.On(track.Ref, words...)
}

// crashingContainer returns the name of a container that waits to be restarted, or "".
func crashingContainer(pod *object.Object) string {
	const isCrashing = `.#(state.waiting.reason=="CrashLoopBackOff").name`
	return cmp.Or(pod.Get("status.initContainerStatuses"+isCrashing).Str, pod.Get("status.containerStatuses"+isCrashing).Str)
}

// shortError returns a short error message as it is. Of a long one it returns the end, because a wrapped error has its cause last.
// It drops one "prefix: " at a time, and returns "" if that leaves nothing between the shortest and the longest useful length.
func shortError(message string) string {
	const longest, shortest = 100, 20
	message = strings.TrimSuffix(strings.Join(strings.Fields(message), " "), ".")
	for len(message) > longest {
		_, rest, _ := strings.Cut(message, ": ")
		if len(rest) < shortest {
			return ""
		}
		message = rest
	}
	return message
}

// isTelling reports whether the reason of an Event or a condition says more than that there is an error.
func isTelling(reason string) bool { return reason != "" && !strings.EqualFold(reason, "error") }
