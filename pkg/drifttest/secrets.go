package drifttest

import (
	"context"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// secrets keeps credentials out of a failure, also where a reconciler has copied them elsewhere.
type secrets struct {
	redact.Redactor
	// withheld has the server's messages about a Secret, which a reconciler's error may repeat.
	withheld map[string]bool
}

// secretsOf collects the Secret values to hide: from the writes, and by fetching again each Secret that a client has read.
func (p *Probe) secretsOf(ctx context.Context, writes []*exchange) *secrets {
	s := &secrets{withheld: map[string]bool{}}
	for _, url := range p.notedSecrets() {
		read, _ := p.read(ctx, url) // what cannot be read was not read before either
		s.Learn(read...)
	}
	for _, e := range writes {
		s.Learn(e.before, e.after, e.sent())
		if e.concealsValues() && e.status.Message != "" {
			s.withheld[e.status.Message] = true
		}
		// These names stay readable, even if a Secret has one of them as its value.
		s.Spare(e.Object.Namespace, e.Object.Name)
	}
	return s
}

// concealsValues reports whether the object is a Secret or has one inside it.
func (e *exchange) concealsValues() bool {
	return e.Object.Kind == "Secret" || redact.Conceals(e.before) || redact.Conceals(e.after) || redact.Conceals(e.sent())
}

// text returns a message as it may be shown.
func (s *secrets) text(message string) string {
	for quoting := range s.withheld {
		message = strings.ReplaceAll(message, quoting, "(the server's message is withheld, as it may quote a Secret)")
	}
	return plain.Text(redact.Hide(&s.Redactor, message))
}

// value returns the JSON value at a path as it may be shown.
func (s *secrets) value(path, text string) string {
	return readable(string(redact.Hide(&s.Redactor, report.Field{Path: path, Value: value.Raw(text)}).Value))
}

func readable(text string) string {
	switch {
	case text == "":
		return "(unset)"
	case value.IsString(text):
		return plain.Text(`"` + value.Text(text) + `"`)
	case value.IsList(text):
		return "[" + strings.Join(lists.Map(value.Items(text), readable), ", ") + "]"
	case value.IsMap(text):
		members := lists.Map(value.Members(text), func(m value.Member) string { return plain.Text(m.Name) + ": " + readable(m.JSON) })
		return "{" + strings.Join(members, ", ") + "}"
	}
	return text
}
