package report

import (
	"encoding/json"
	"time"
)

// Evidence is what a finding rests on. Each rule fills the parts that apply to it.
// A JSON value that is left out was absent from the object.
type Evidence struct {
	// Changes counts the writes, flips, revisions or recreations of a loop.
	Changes int `json:"changes,omitempty"`
	// PeriodSeconds is how long the loop takes to come round.
	PeriodSeconds float64 `json:"periodSeconds,omitempty"`
	// Until is the time of the last change.
	Until time.Time `json:"until,omitzero"`
	// Stopped means that the loop has ended at Until.
	Stopped bool `json:"stopped,omitempty"`
	// Quiet means that the loop has not repeated for a while, but that its writer may only be waiting.
	Quiet bool `json:"quiet,omitempty"`
	// Recent has the last changes, oldest first.
	Recent  []Change `json:"recent,omitempty"`
	Writers []Writer `json:"writers,omitempty"`
	// With lists the fields that change in the same writes.
	With       []Companion  `json:"with,omitempty"`
	Generation *Generation  `json:"generation,omitempty"`
	Events     []EventCount `json:"events,omitempty"`
	// Failure is the error, in the words of the program that reports it.
	Failure *Failure `json:"failure,omitempty"`
	// Trigger is the last change to the object or its owners just before the loop began.
	Trigger *Trigger `json:"trigger,omitempty"`
	// OwnerState is a sentence on what is unusual about an owner, such as that it is being deleted.
	OwnerState string `json:"ownerState,omitempty"`
	// Chain leads from the object towards the source of the trouble, one object at a time.
	Chain []Link `json:"chain,omitempty"`
	// Sources are the objects that compete for this one.
	Sources []ObjectRef `json:"sources,omitempty"`
	// Values sets manifest and live object side by side.
	Values     []Difference `json:"values,omitempty"`
	Suggestion *Suggestion  `json:"suggestion,omitempty"`
	Revisions  []Revision   `json:"revisions,omitempty"`
	// Paths lists further fields that the finding is about.
	Paths []string `json:"paths,omitempty"`
	// Notes are whole sentences.
	Notes []string `json:"notes,omitempty"`
}

// Trigger is a creation, a change or a deletion. That a loop began after it does not prove that it is the cause.
type Trigger struct {
	Time    time.Time `json:"time"`
	Type    WriteType `json:"type"`
	Object  ObjectRef `json:"object"`
	Path    string    `json:"path,omitempty"`
	Manager string    `json:"manager,omitempty"`
	// Image and PreviousImage are set where Object is the controller's workload, which has got a new image.
	Image         string `json:"image,omitempty"`
	PreviousImage string `json:"previousImage,omitempty"`
}

// Link is one object on the way to a cause, with a sentence on what it has to do with it.
type Link struct {
	Object ObjectRef `json:"object"`
	Fact   string    `json:"fact"`
}

// Change is one write to one field. Manager is left out where the writer is unknown.
type Change struct {
	Time      time.Time       `json:"time,omitzero"`
	Manager   string          `json:"manager,omitempty"`
	User      string          `json:"user,omitempty"`
	Certainty Certainty       `json:"certainty,omitempty"`
	From      json.RawMessage `json:"from,omitempty"`
	To        json.RawMessage `json:"to,omitempty"`
	// Reason is the new reason of a condition or a phase.
	Reason string `json:"reason,omitempty"`
}

// Writer explains one of the writers in a finding.
type Writer struct {
	Manager     string `json:"manager"`
	User        string `json:"user,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Tool        string `json:"tool,omitempty"`
}

// Companion is a field that changed in Times out of Of writes.
type Companion struct {
	Path  string `json:"path"`
	Times int    `json:"times"`
	Of    int    `json:"of"`
}

// Generation is the rise of metadata.generation.
type Generation struct {
	From               int64 `json:"from,omitempty"`
	To                 int64 `json:"to"`
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// EventCount sums an object's Events of one reason. Count is a lower bound.
type EventCount struct {
	Reason  string `json:"reason"`
	Count   int    `json:"count"`
	Source  string `json:"source,omitempty"`
	Message string `json:"message,omitempty"`
}

// Failure is an error, in the words of the program that reports it. A very long Message is cut down to the part with the error.
type Failure struct {
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Source is the controller or the pod that reports it, where that is known.
	Source string `json:"source,omitempty"`
}

// Difference is one field in the manifest, in the live object, and after an apply.
type Difference struct {
	Path     string          `json:"path"`
	Manifest json.RawMessage `json:"manifest,omitempty"`
	Live     json.RawMessage `json:"live,omitempty"`
	After    json.RawMessage `json:"after,omitempty"`
}

// Suggestion is the field that an unknown field was probably meant to be. Shape is the kind of value that it takes, such as "a list".
type Suggestion struct {
	Path  string `json:"path"`
	Shape string `json:"shape"`
}

// Revision is one revision of a workload and the pods that run it.
type Revision struct {
	Name string `json:"name"`
	// Role is "update" for the wanted revision, "current" for status.currentRevision, else "old".
	Role string   `json:"role"`
	Pods []string `json:"pods"`
	// Lacks compares its pod template (Live) with the wanted one (Manifest).
	Lacks []Difference `json:"lacks,omitempty"`
}

// Period is PeriodSeconds as a duration.
func (e Evidence) Period() time.Duration {
	return time.Duration(e.PeriodSeconds * float64(time.Second))
}
