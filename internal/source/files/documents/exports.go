package documents

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// This file has what it takes to cut the export of a log store into records. Package audit reads those. A log store, such as Loki or
// CloudWatch, wraps each audit event in JSON of its own, which is called an envelope here.

// DeepestEnvelope is how far inside a log store's record an event is looked for. Loki's answer has it six levels down.
const DeepestEnvelope = 8

// Envelope is what the lists around a document say about it, such as the cluster that an export is from.
type Envelope interface {
	// Around returns the envelope of the items of a list that has these members, and that lies in this one.
	Around(members []value.Member) Envelope
}

// MentionsAudit reports whether a text has the marks of an audit event, however it is quoted.
func MentionsAudit(text string) bool {
	has := func(word string) bool { return strings.Contains(text, word) }
	isPlain := has("auditID") && has("requestURI")
	isAKS := has("AuditId") && has("RequestUri")
	isGoogle := has("io.k8s.") && slices.ContainsFunc([]string{"protoPayload", "methodName", "method_name"}, has)
	return isPlain || isAKS || isGoogle
}

// NamedCells turns a list of {"field": NAME, "value": CELL}, as CloudWatch Logs Insights writes, into a record.
// It returns nil for any other list.
func NamedCells(items []string) (record []value.Member) {
	for _, item := range items {
		name := value.Field(item, "field")
		if !value.IsString(name) {
			return nil
		}
		record = append(record, value.Member{Name: value.Text(name), JSON: value.Field(item, "value")})
	}
	return record
}

// unfinishedStates are those of a CloudWatch query whose results are only a part.
var unfinishedStates = []string{"Scheduled", "Running", "Failed", "Cancelled", "Timeout", "Unknown"}

// pageTokens lead to the next page of an answer, in CloudWatch and Cloud Logging.
var pageTokens = []string{"NextToken", "nextToken", "nextPageToken"}

// UnfinishedError says that a file has only a part of what was asked for.
type UnfinishedError string

func (e UnfinishedError) Error() string { return string(e) }

// holdsRecords reports whether a document is the answer of a log store, or a list.
func holdsRecords(members []value.Member) bool {
	return slices.ContainsFunc(members, func(member value.Member) bool {
		return value.IsList(member.JSON) && slices.Contains([]string{"results", "events", "entries", "items"}, member.Name)
	})
}

// whyUnfinished returns an error if the members beside a list of records say that more records exist.
func whyUnfinished(members []value.Member) error {
	isSet := func(text string) bool { return value.IsString(text) && value.Text(text) != "" }
	if state := value.Text(value.Find(members, "status")); slices.Contains(unfinishedStates, state) {
		return UnfinishedError("the export is unfinished: its query has the status " + state + "; export it again once that is Complete")
	}
	for _, name := range pageTokens {
		if isSet(value.Find(members, name)) {
			return UnfinishedError("the export is unfinished: its " + name + " says that more records follow; export all pages")
		}
	}
	if isSet(value.Field(value.Find(members, "metadata"), "continue")) {
		return UnfinishedError("the list is unfinished: its continue token says that more objects follow; save it with kubectl get")
	}
	return nil
}
