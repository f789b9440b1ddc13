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
	// At shows how far the log goes, even for an event that is not wanted. It is the zero time for a request that is only counted,
	// and where the event has no time with a zone.
	At time.Time
	// Cluster is the cluster that an export names for the event, if any.
	Cluster cluster
	// GKELog says which of GKE's two audit logs the event is from. It is the zero value for other platforms.
	GKELog GKELogs
	// Unreadable means that the export has lost who wrote what.
	Unreadable bool

	// These let Copies count a request once, although it is logged at several stages or in several files. They are set only if Seen
	// has a Request. hasOnlyStarted means that the event is of the stage ResponseStarted.
	fingerprint    uint64
	hasOnlyStarted bool
}

// EachEvent visits the audit events in a document, which may itself be one. cut counts the events that are cut off and cannot be read.
func EachEvent(doc documents.Document, detail Detail, visit func(Event)) (cut int) {
	search := eventSearch{detail: detail, visit: visit}
	// An export that lists its events may name their cluster once, around the list. That is nil outside a list.
	search.list, _ = doc.Envelope.(*envelope)
	const outermost = 0
	// The members of a map have been found already. Any other document, such as a row of cells, still has to be taken apart.
	if len(doc.Members) > 0 {
		search.among(doc.Members, outermost)
	} else {
		search.in(doc.JSON, outermost)
	}
	return search.cut
}

// event returns the request in the form that detail asks for: a write with its bodies, or a request that is only counted.
func (r *request) event(detail Detail) Event {
	event := Event{Cluster: r.record.cluster, GKELog: r.gkeLog, Unreadable: r.unreadable}
	isWantedRead := detail == WritesAndReads && object.IsRead(r.verb) && r.resource != ""
	isOnlyCounted := detail == Requests || isWantedRead
	if !isOnlyCounted {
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
