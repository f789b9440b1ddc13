// Package audit reads the events of a Kubernetes audit log, as the API server writes them and as log stores export them.
// It also says what an export has lost.
package audit

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
)

// Detail says which requests are wanted, and in which form.
type Detail int

const (
	// Writes is each write that was stored or refused, with its bodies.
	Writes Detail = iota
	// WritesAndReads also has each read of a resource, as an object.Request.
	WritesAndReads
	// Requests has every request as an object.Request, and nothing else.
	Requests
)

// Event is what one audit event shows.
type Event struct {
	// Seen is nil unless the event is wanted.
	Seen *object.Observation
	// At is the zero time unless the event gives its own time beyond doubt.
	At      time.Time
	Cluster cluster
	// GKELog says which of GKE's two audit logs the event is from. It is the zero value for other platforms.
	GKELog GKELogs
	// Unreadable means that the export has lost who wrote what.
	Unreadable bool

	// These are set only if Seen has a Request, for Copies. hasOnlyStarted means that the event is of the stage ResponseStarted.
	fingerprint    uint64
	hasOnlyStarted bool
}

// EachEvent visits the audit events in a document, which may itself be one. cut counts the events that are cut off and cannot be read.
func EachEvent(doc documents.Document, detail Detail, visit func(Event)) (cut int) {
	search := eventSearch{detail: detail, visit: visit}
	search.list, _ = doc.Envelope.(*envelope) // nil outside a list
	if len(doc.Members) > 0 {
		search.among(doc.Members, 0)
	} else {
		search.in(doc.JSON, 0)
	}
	return search.cut
}

// event returns the request in the form that detail asks for: a write with its bodies, or a request that is only counted.
func (r *request) event(detail Detail) Event {
	event := Event{Cluster: r.record.cluster, GKELog: r.gkeLog, Unreadable: r.unreadable}
	isWantedRead := detail == WritesAndReads && object.IsRead(r.verb) && r.resource != ""
	if detail != Requests && !isWantedRead {
		event.Seen = r.observation()
		event.At = r.exactTime()
		return event
	}
	if event.Seen = r.counted(); event.Seen != nil {
		event.fingerprint = r.fingerprint(event.Seen.At)
		event.hasOnlyStarted = r.stage == stageStarted
	}
	return event
}
