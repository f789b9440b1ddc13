package report

import (
	"encoding/json"
	"time"
)

// Write is one thing that happened to an object, for the history command.
type Write struct {
	Time time.Time `json:"time,omitzero"`
	// Earliest means that Kubernetes recorded no time for the write. It happened at Time or later.
	Earliest bool      `json:"earliest,omitempty"`
	Type     WriteType `json:"type"`
	Object   ObjectRef `json:"object"`

	// Manager is left out where the writer is unknown. For an Event it is the source.
	Manager   string    `json:"manager,omitempty"`
	User      string    `json:"user,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	Certainty Certainty `json:"certainty,omitempty"`
	// Operation is the verb of an audited request, or else the operation of the writer's managedFields entry.
	Operation   string `json:"operation,omitempty"`
	Subresource string `json:"subresource,omitempty"`

	ResourceVersion string `json:"resourceVersion,omitempty"`
	// Generation is set where the write raised it.
	Generation int64         `json:"generation,omitempty"`
	Fields     []FieldChange `json:"fields,omitempty"`

	// Reason and Message come from an Event or a refused request. A line of a log has only a Message. Count is how often the Event has
	// occurred so far, and Code is the HTTP status of the refusal.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Count   int    `json:"count,omitempty"`
	Code    int    `json:"code,omitempty"`
}

// WriteType says what a Write did.
type WriteType string

// The types of writes.
const (
	Created WriteType = "created"
	Changed WriteType = "changed"
	// Deleting means that deletion was requested, but the object still exists. Deleted means that it is gone.
	Deleting WriteType = "deleting"
	Deleted  WriteType = "deleted"
	// Noop and Refused are audited requests that stored nothing.
	Noop    WriteType = "noop"
	Refused WriteType = "refused"
	// ResultUnknown is an audited request that succeeded, and was logged without its result.
	ResultUnknown WriteType = "unknown"

	// Logged and LoggedError are lines of a controller's log.
	Logged      WriteType = "log"
	LoggedError WriteType = "log-error"

	NormalEvent  WriteType = "event"
	WarningEvent WriteType = "warning"
)

// FieldChange is one field of a Write. A value that is left out was absent.
type FieldChange struct {
	Path string          `json:"path"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
	// Item means that From left the list at Path, or that To joined it.
	Item bool `json:"item,omitempty"`
	// Reordered means the same items or lines in another order. For a keyed list, From and To hold only the keys.
	Reordered bool `json:"reordered,omitempty"`
	// Echo marks the last-applied annotation, where it only repeats the write's other changes.
	Echo bool `json:"echo,omitempty"`
	// Manager is set where this field's writer is not that of the whole write, as between two snapshots.
	Manager string `json:"manager,omitempty"`
}

// Busy is the field of an object that changed most, or its requests that changed no field.
type Busy struct {
	Object   ObjectRef `json:"object"`
	Path     string    `json:"path"`
	Changes  int       `json:"changes"`
	Managers []string  `json:"managers"`
	// Outcome is set in place of Path, such as "stored nothing".
	Outcome string `json:"outcome,omitempty"`
	// Why says in a few words why it is no finding. It is left out by the history command, which judges nothing.
	Why string `json:"why,omitempty"`
	// Command shows each change.
	Command string `json:"command,omitempty"`
}
