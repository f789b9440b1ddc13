package history

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// rareParts has what few objects have. It is kept when the object is recreated under a new uid. Track holds a pointer, to stay small.
type rareParts struct {
	samples []*object.RequestSample
	// pods has the pods that an audit log or their own log shows at work on the object.
	pods []podSpan
	// undatedUntil is the latest time at which an earlier version without a time can have been written. It is the time of the
	// version that followed.
	undatedUntil time.Time
}

// trends has the changes that concern the object as a whole, under its current uid. Most objects of a large cluster have none, so
// Track holds a pointer.
type trends struct {
	rises     []GenerationRise
	templates []Template
	// sums has a hash of each recent pod template, to tell when an earlier template comes back.
	sums    []uint64
	growths []*Growth
	upgrade *object.Upgrade
	differs []string
}

// ensure returns *part, and allocates it first if it is nil.
func ensure[T any](part **T) *T {
	if *part == nil {
		*part = new(T)
	}
	return *part
}

func orEmpty[T any](part *T) (content T) {
	if part != nil {
		content = *part
	}
	return content
}

// GenerationRises returns the latest rises of generation.
func (t *Track) GenerationRises() []GenerationRise { return orEmpty(t.trends).rises }

// Templates returns the changes to a pod template.
func (t *Track) Templates() []Template { return orEmpty(t.trends).templates }

// Upgrade sums up the content of a Helm revision. It is nil for any other object, and where the content was not read.
func (t *Track) Upgrade() *object.Upgrade { return orEmpty(t.trends).upgrade }

// DiffersFromPredecessor returns the first few fields in which the object, as it was created, differs from the last version of the
// previous object of its name.
func (t *Track) DiffersFromPredecessor() []string { return orEmpty(t.trends).differs }

// Growths returns the fields that have only grown.
func (t *Track) Growths() []*Growth { return orEmpty(t.trends).growths }

// Samples returns the writes that were caught in flight and made no version, the most caught first.
func (t *Track) Samples() []*object.RequestSample { return orEmpty(t.rare).samples }
