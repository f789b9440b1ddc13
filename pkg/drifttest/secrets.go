package drifttest

import (
	"context"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// secrets keeps the values of Secrets out of a failure, also where a reconciler has copied them elsewhere.
type secrets struct {
	redact.Redactor
	mask redact.Mask
	// withheld has the server's messages about a Secret, which a reconciler's error may repeat.
	withheld map[string]bool
	// names has those of the objects. A value that is part of one is no secret.
	names string
}

// secretsOf knows the Secrets that were written, and reads those again that clients have read.
func (p *Probe) secretsOf(ctx context.Context, writes []*exchange) *secrets {
	s := &secrets{withheld: map[string]bool{}}
	for _, url := range p.notedSecrets() {
		read, _ := p.read(ctx, url) // what cannot be read was not read before either
		s.add(read...)
	}
	var names strings.Builder
	for _, e := range writes {
		s.add(e.before, e.after, e.sent())
		if e.concealsValues() && e.status.Message != "" {
			s.withheld[e.status.Message] = true
		}
		names.WriteString(e.Object.Namespace + " " + e.Object.Name + " ")
	}
	s.names = names.String()
	return s
}

func (s *secrets) add(objects ...*object.Object) {
	for _, o := range objects {
		s.mask.Add(redact.ValuesOf(o)...)
	}
}

// concealsValues reports whether the object is a Secret or has one inside it.
func (e *exchange) concealsValues() bool {
	return e.Object.Kind == "Secret" || redact.Conceals(e.before) || redact.Conceals(e.after) || redact.Conceals(e.sent())
}

// observation hides values before a rule sees them, since a rule may quote a part of one.
func (s *secrets) observation(seen *object.Observation) {
	s.Observation(seen)
	if o := seen.Object; o != nil && !redact.IsSecret(o) {
		text := o.JSON
		for _, section := range o.Sections {
			text = value.With(text, section.Name, s.inStrings(section.JSON))
		}
		seen.Object = parse(fields.Of("metadata", "annotations").Set(text, s.inStrings(o.Annotations)))
	}
}

// inStrings hides values in each string of a JSON value.
func (s *secrets) inStrings(text string) string {
	switch {
	case value.IsString(text):
		return value.Quote(s.mask.Value(value.Text(text), s.names))
	case value.IsList(text):
		return value.List(lists.Map(value.Items(text), s.inStrings))
	case value.IsMap(text):
		members := value.Members(text)
		for i := range members {
			members[i].JSON = s.inStrings(members[i].JSON)
		}
		return value.Map(members)
	}
	return text
}

// text returns a message as it may be shown.
func (s *secrets) text(message string) string {
	for quoting := range s.withheld {
		message = strings.ReplaceAll(message, quoting, "(the server's message is withheld, as it may quote a Secret)")
	}
	return plain.Text(s.mask.Text(message, s.names))
}

// value returns a JSON value as it may be shown.
func (s *secrets) value(text string) string {
	switch {
	case text == "":
		return "(unset)"
	case value.IsString(text):
		return plain.Text(`"` + s.mask.Value(value.Text(text), s.names) + `"`)
	case value.IsList(text):
		return "[" + strings.Join(lists.Map(value.Items(text), s.value), ", ") + "]"
	case value.IsMap(text):
		members := lists.Map(value.Members(text), func(m value.Member) string { return s.text(m.Name) + ": " + s.value(m.JSON) })
		return "{" + strings.Join(members, ", ") + "}"
	}
	return text
}
