package redact

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// mostQuotable and longestQuotable bound the values that are kept in clear, to be found in messages.
	mostQuotable    = 20_000
	longestQuotable = 512

	withheldEvent = "(withheld: it may quote a value of the Secret, which was not read)"
)

// isTelling spares the values that are ordinary words too, such as admin or default.
func isTelling(secret string) bool {
	return len(secret) >= 12 || (len(secret) >= 8 && strings.ContainsAny(secret, "0123456789"))
}

// remember notes the values that a message could quote, and reports whether the object shows any.
func (r *Redactor) remember(o *object.Object) (read bool) {
	values := ValuesOf(o)
	if len(values) == 0 || HasStandIns(o) {
		return false
	}
	if IsSecret(o) {
		values = append(values, earlierValues(value.Field(o.JSON, "metadata"))...)
	}
	for _, text := range values {
		if len(r.quotable.secrets) >= mostQuotable {
			r.quotable.retire()
		}
		if isTelling(text) && len(text) <= longestQuotable {
			r.quotable.Add(strings.Clone(text))
		}
	}
	return true
}

func (r *Redactor) wasRead(secret report.ObjectRef) bool {
	h := r.numbers.holders[object.KeyOf(secret)]
	return h != nil && h.read
}

// event hides the values that an Event's message quotes.
func (r *Redactor) event(o *object.Object) *object.Object {
	about := o.Event().About
	text := o.JSON
	for _, name := range []string{"message", "note"} {
		message := o.Get(name).Str
		masked := r.quotable.Text(message, about.Namespace+"/"+about.Name)
		isUnread := about.Kind == "Secret" && about.Group() == "" && !r.wasRead(about)
		if isUnread && message != "" && !strings.Contains(message, "<hidden ") {
			masked = withheldEvent
		}
		if masked != message {
			text = value.With(text, name, value.Quote(masked))
		}
	}
	return edited(o, text)
}

func edited(o *object.Object, text string) *object.Object {
	if text == o.JSON {
		return o
	}
	redacted, _ := object.Parse(text) // it has the type of o
	return redacted
}

// Report hides the values that came to be known only after a message had quoted them.
func (r *Redactor) Report(result *report.Report) {
	if r.quotable.isEmpty() {
		return
	}
	hide := func(message *string, about report.ObjectRef) {
		*message = r.quotable.Text(*message, about.Namespace+"/"+about.Name)
	}
	for i := range result.Changes {
		hide(&result.Changes[i].Message, result.Changes[i].Object)
	}
	for i := range result.Findings {
		f := &result.Findings[i]
		hide(&f.Message, f.Object)
		for j := range f.Evidence.Events {
			hide(&f.Evidence.Events[j].Message, f.Object)
		}
		if f.Evidence.Failure != nil {
			hide(&f.Evidence.Failure.Message, f.Object)
		}
		for j := range f.Fixes {
			hide(&f.Fixes[j].Summary, f.Object)
		}
	}
}
