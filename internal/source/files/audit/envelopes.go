package audit

import (
	"errors"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
)

// ErrCutEvent is the problem with an event of which only a part is there.
var ErrCutEvent = errors.New("an audit event that is cut off, as a log store cuts long lines")

// eventSearch finds the audit events in a record. Log stores nest them, keep them as strings or
// spread them over columns, each under names of its own.
type eventSearch struct {
	detail Detail
	visit  func(Event)
	// found counts the whole events, and cut those that are there only in part.
	found, cut int
	// around has the members of each record around the place of the search, the outermost first.
	around [][]value.Member
	// list is nil unless the document is an item of a larger answer of a log store. It has what that answer says, such as the cluster.
	list *envelope
}

// add visits an event, with what the enclosing records say about it. Those are read only now, since most documents have no event.
func (s *eventSearch) add(r request) {
	if s.list != nil {
		r.record = *s.list
		r.record.at = "" // that of a list is the time of the export
	}
	for _, members := range s.around {
		r.record = r.record.with(members)
	}
	s.found++
	s.visit(r.event(s.detail))
}

// among searches the members of a map, which is an audit event, a Kubernetes object or a record of a log store.
func (s *eventSearch) among(members []value.Member, depth int) {
	has := func(name string) bool { return value.Find(members, name) != "" }
	hasMap := func(name string) bool { return value.IsMap(value.Find(members, name)) }
	namesRequest := has("verb") && (has("auditID") || has("stage") || has("requestURI"))
	isEvent := namesRequest && (hasMap("objectRef") || hasMap("user"))
	s.around = append(s.around, members)
	defer func() { s.around = s.around[:len(s.around)-1] }()
	switch {
	// An event whose body is spread over members such as "responseObject.spec.replicas" is left to inRecord.
	case isEvent && !hasSpreadBody(members):
		s.add(s.plainRequest(members))
	case hasMap("protoPayload"):
		s.add(googleRequest(members))
	case has("apiVersion") && has("metadata"), depth == 0 && has("type") && has("object"):
		// Do not search a Kubernetes object or a watch event: a ConfigMap may hold an audit event as an example.
	default:
		s.inRecord(members, depth)
	}
}

// inRecord searches a record of a log store in three ways, and stops at the first that finds an event: as a table with rows, in each
// of its members, and as the columns of one event. Columns come last, because they lack the bodies or mangle them.
func (s *eventSearch) inRecord(members []value.Member, depth int) {
	before := s.found
	for _, row := range rowsOf(members) {
		s.among(row, depth+1)
	}
	if s.found > before {
		return
	}
	for _, member := range members {
		s.in(member.JSON, depth+1)
	}
	if s.found == before {
		s.inColumns(members)
	}
}

func (s *eventSearch) inColumns(columns []value.Member) {
	if r, found := s.requestOfColumns(columns); found {
		s.add(r)
	}
}

// in searches any JSON value. depth is how far the value lies inside the document.
func (s *eventSearch) in(text string, depth int) {
	switch {
	case depth > documents.DeepestEnvelope:
	case value.IsString(text):
		s.inString(value.Text(text), depth)
	case value.IsMap(text):
		s.among(value.Members(text), depth)
	case value.IsList(text):
		items := value.Items(text)
		if record := documents.NamedCells(items); record != nil {
			s.among(record, depth)
			return
		}
		for _, item := range items {
			s.in(item, depth+1)
		}
	}
}

// inString searches the JSON inside a string. It skips any prefix that a container runtime or syslog has added.
func (s *eventSearch) inString(content string, depth int) {
	start := strings.Index(content, `{"`)
	if strings.HasPrefix(content, "{") {
		start = 0
	}
	if start < 0 {
		return
	}
	inner := mapIn(content[start:])
	switch {
	case inner != "":
		s.among(value.Members(inner), depth)
	case documents.MentionsAudit(content):
		s.cut++
	}
}

// mapIn returns the text as compact JSON if it is a valid JSON map, and otherwise "".
func mapIn(content string) string {
	content = strings.TrimSpace(content)
	if !value.IsMap(content) || !documents.NestsWithinLimit(content) {
		return ""
	}
	compact, _ := documents.CompactJSON(content) // "" if it is none
	return compact
}
