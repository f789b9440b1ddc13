package object

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// RequestSample sums up one user's writes to one object that made no version. They were caught in flight: a live server listed them
// among the requests that it was handling at that moment. A later sample of the same user, verb and object replaces an earlier one.
//
// A sample without a user has only the counts of a type. Its target is then AnyName, in no namespace.
type RequestSample struct {
	// Target is named AnyName for a create, which shows no name in flight.
	Target      report.ObjectRef `json:"target"`
	User        string           `json:"user,omitempty"`
	Verb        string           `json:"verb"`
	Subresource string           `json:"subresource,omitempty"`

	// Caught is how many of the writes were caught, and Last is when the latest was.
	Caught int       `json:"caught,omitempty"`
	Last   time.Time `json:"last,omitzero"`
	// MostlyBy is for the counts of a whole type, which have no User. It is the user who has sent nearly all that were caught, if any has.
	MostlyBy string `json:"mostlyBy,omitempty"`
	// CaughtOnType counts all caught writes with this type, verb and subresource, whatever their user and object.
	CaughtOnType int    `json:"caughtOnType,omitempty"`
	Counts       Counts `json:"counts"`
}

// Counts is how far one server's counters for a type, verb and subresource rose. They are for the whole cluster.
type Counts struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Succeeded leaves out DryRuns. Applies are those of them that were server-side applies.
	Succeeded int `json:"succeeded,omitempty"`
	Applies   int `json:"applies,omitempty"`
	DryRuns   int `json:"dryRuns,omitempty"`
	// Unchanged is how many of Succeeded made no version, going by the number of the type's new versions.
	Unchanged int `json:"unchanged,omitempty"`
	// Refused counts by HTTP code.
	Refused map[int]int `json:"refused,omitempty"`
}

// Span is the time that the counts cover.
func (c Counts) Span() time.Duration { return c.Until.Sub(c.Since) }

// Refusals sums Refused.
func (c Counts) Refusals() (total int) {
	for _, count := range c.Refused {
		total += count
	}
	return total
}

// Unstored is the writes that were refused or changed nothing.
func (c Counts) Unstored() int { return c.Unchanged + c.Refusals() }

// All counts the requests that could have been caught in flight.
func (c Counts) All() int { return c.Succeeded + c.DryRuns + c.Refusals() }

// CommonestCode returns the HTTP code of most refusals. There must be a refusal.
func (c Counts) CommonestCode() int {
	codes := slices.Sorted(maps.Keys(c.Refused))
	return slices.MaxFunc(codes, func(a, b int) int { return cmp.Compare(c.Refused[a], c.Refused[b]) })
}
