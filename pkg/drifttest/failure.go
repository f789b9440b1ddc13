package drifttest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// maxGroups is how many kinds of write a failure shows.
const maxGroups = 8

// failure is why a reconciler does not settle.
type failure struct {
	headline string
	// forbidden has the writes that a settled reconciler would not make. passes is the number of passes that were looked at.
	forbidden []*exchange
	passes    int
	// cure replaces the fixes of the rules, if it is set.
	cure string
	// err is the last that the reconciler returned.
	err error
}

func failureIn(passes []pass) *failure {
	failed := &failure{passes: len(passes), cure: cure(passes)}
	for _, p := range passes {
		failed.forbidden = append(failed.forbidden, p.forbidden...)
		if p.failed() {
			failed.err = p.err
		}
	}
	return failed
}

// describe returns the failure message: the headline, each repeated write with its fields, and the findings of the rules.
// The rules are those of kubectl driftcheck. They judge all, which has every write of the run and not only the forbidden ones.
func (f *failure) describe(hidden *secrets, all []*exchange) string {
	paragraphs := []string{"drifttest: " + f.headline + "."}
	if f.err != nil && !slices.ContainsFunc(f.forbidden, f.isAnswerTo) {
		paragraphs = append(paragraphs, "Last error: "+hidden.text(f.err.Error()))
	}
	groups := lists.GroupBy(f.forbidden, (*exchange).summary)
	for _, group := range lists.Head(groups, maxGroups) {
		times := plain.Count(len(group), "time")
		title := fmt.Sprintf("%s (%s in the last %s)", plain.Text(group[0].summary()), times, plain.Count(f.passes, "pass"))
		paragraphs = append(paragraphs, paragraph(title, details(group, hidden)))
	}
	if more := len(groups) - maxGroups; more > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("… and %d more like these.", more))
	}
	if len(groups) > 0 {
		paragraphs = append(paragraphs, f.diagnose(all, hidden)...)
	}
	if f.cure != "" {
		paragraphs = append(paragraphs, "Fix: "+f.cure)
	}
	return strings.Join(paragraphs, "\n\n")
}

// isAnswerTo reports whether the reconciler's error is just the server's answer to a write. That answer is shown with the write.
func (f *failure) isAnswerTo(e *exchange) bool { return e.status.Message == f.err.Error() }

func paragraph(title string, lines []string) string {
	return strings.Join(append([]string{title}, lines...), "\n  ")
}

// summary is the same for each repetition of a write: "update Deployment/web in shop: 200 OK, changed nothing".
func (e *exchange) summary() string {
	ref := e.Object
	if prefix := e.generateName(); prefix != "" {
		ref.Name = prefix + object.AnyName
	}
	what := plain.Join(" of ", e.Subresource, plain.Join(" in ", ref.String(), ref.Namespace))
	return fmt.Sprintf("%s %s: %d %s, %s", e.Verb, what, e.Code, http.StatusText(e.Code), e.outcomeInWords())
}

func (e *exchange) outcomeInWords() string {
	if e.status.Reason == metav1.StatusReasonAlreadyExists {
		return "refused as AlreadyExists"
	}
	return map[activity.Outcome]string{
		activity.Refused:       "refused",
		activity.StoredNothing: "changed nothing",
		activity.Created:       "made a new object",
		activity.Deleted:       "deleted it",
		activity.Changed:       "changed it",
	}[e.outcome()]
}

// generateName is "" unless the server chose the object's name.
func (e *exchange) generateName() string {
	sent := e.sent()
	if e.Verb != "create" || sent == nil || sent.Name != "" {
		return ""
	}
	return sent.GenerateName
}
