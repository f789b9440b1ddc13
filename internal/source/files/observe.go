package files

import (
	"errors"
	"io"
	"regexp"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/audit"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/recording"
)

// outcome is what one document of a dump gave. With neither seen nor problem, it was data of no
// consequence, such as a dry run in an audit log.
type outcome struct {
	seen    *object.Observation
	problem *Problem
	// unrelated marks a problem with text that was probably never meant as data.
	unrelated bool
	// These say whether it came from an audit log or a recording. Neither is set for a dump or a watch stream.
	audit, recorded bool
	// log is set in place of seen for lines of a controller's log.
	log *logPart
	// These are set for an audit event.
	line  int
	event audit.Event
}

// dumps returns the decoder for the files of --from. detail says which requests of an audit log are wanted.
func dumps(detail Detail) documents.Decoder[outcome] {
	return documents.Decoder[outcome]{
		Envelope: audit.NoEnvelope(),
		Document: func(outcomes []outcome, doc documents.Document) []outcome { return observe(outcomes, doc, detail) },
		IsLog:    isLogLine,
		Log: func(outcomes []outcome, lines documents.LogLines) []outcome {
			return append(outcomes, outcome{log: parseLog(lines)})
		},
		Problem: func(text string, line int, err error) outcome {
			return outcome{problem: &Problem{Line: line, Cause: err}, unrelated: !meantAsData(text, err)}
		},
	}
}

// objectWords matches the keys that only a Kubernetes object, a watch event, an audit event or a recording has.
var objectWords = regexp.MustCompile(
	`(?m)(?:^[\s-]*|")(?:apiVersion|auditID|protoPayload|managedFields|resourceVersion|driftcheck)"?:` +
		`|"type": ?"(?:ADDED|MODIFIED|DELETED)"`,
)

// meantAsData tells a broken Kubernetes document from a log line or some other file.
func meantAsData(text string, err error) bool {
	if errors.As(err, new(documents.UnfinishedError)) {
		return true
	}
	fileIsBroken := errors.As(err, new(documents.ReadError)) || errors.Is(err, io.ErrUnexpectedEOF)
	return fileIsBroken || objectWords.MatchString(text)
}

// observe appends what a line of a recording, an audit event, a watch event or an object shows.
func observe(outcomes []outcome, doc documents.Document, detail Detail) []outcome {
	failed := func(err error, unrelated bool) []outcome {
		return append(outcomes, outcome{problem: &Problem{Line: doc.FirstLine(), Cause: err}, unrelated: unrelated})
	}
	if doc.Has(recording.Mark) {
		seen, err := recording.Replay(doc.JSON)
		if err != nil {
			return failed(err, false)
		}
		return append(outcomes, outcome{seen: seen, recorded: true})
	}
	if withEvents := observeEvents(outcomes, doc, detail); len(withEvents) > len(outcomes) {
		return withEvents
	}
	text := doc.JSON
	isWatchEvent := doc.Has("type") && doc.Has("object") && !doc.Has("kind")
	// An item of a list is a snapshot: any number of writes may lie between it and the version before. A watch event is one write. A
	// bare object may be either, since both kubectl get and kubectl get -w print those.
	seen := &object.Observation{Snapshot: doc.InList, MayBeSnapshot: !isWatchEvent && !doc.InList}
	if isWatchEvent {
		text = value.Find(doc.Members, "object")
		seen.Snapshot = false
		switch watch.EventType(doc.Text("type")) {
		case watch.Bookmark:
			return outcomes
		case watch.Error:
			return failed(errors.New("the server ended the watch with an error; changes after it may be missing"), false)
		case watch.Deleted:
			seen.Deleted = true
		}
	}
	parsed, err := object.Parse(text)
	if err != nil {
		hasResourceVersion := value.Field(value.Field(text, "metadata"), "resourceVersion") != ""
		looksLikeObject := doc.Has("metadata") && (hasResourceVersion || doc.Has("apiVersion"))
		switch {
		case doc.Has("metadata") || doc.Has("kind"):
			// It may be meant as an object, so keep the parser's error.
		case documents.MentionsAudit(text):
			err = documents.ErrAuditLike
		default:
			err = documents.ErrOtherRecords
		}
		return failed(err, !looksLikeObject)
	}
	neverStored := parsed.Name == "" && len(parsed.ManagedFields) == 0
	switch {
	case parsed.Is("meta.k8s.io", "Table"):
		return failed(documents.ErrTable, true)
	case parsed.Is("meta.k8s.io", "PartialObjectMetadata"):
		return failed(errors.New("metadata without its kind; save whole objects"), false)
	case parsed.Is("", "Status") || neverStored:
		return failed(errors.New("not a stored object: it has no name"), true)
	}
	seen.Object = parsed
	return append(outcomes, outcome{seen: seen})
}

// observeEvents appends the audit events that a document is or holds, and a problem for each event that is cut off.
func observeEvents(outcomes []outcome, doc documents.Document, detail Detail) []outcome {
	cut := audit.EachEvent(doc, detail, func(event audit.Event) {
		outcomes = append(outcomes, outcome{seen: event.Seen, event: event, audit: true, line: doc.FirstLine()})
	})
	for range cut {
		outcomes = append(outcomes, outcome{problem: &Problem{Line: doc.FirstLine(), Cause: audit.ErrCutEvent}})
	}
	return outcomes
}
