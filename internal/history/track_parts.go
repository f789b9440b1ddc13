package history

import "github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"

// Most objects of a large cluster have neither of these parts, so a Track has them only by pointer.

// trends is how the present incarnation has moved as a whole.
type trends struct {
	rises     []GenerationRise
	templates []Template
	// sums are those of recent pod templates.
	sums    []uint64
	growths []*Growth
}

// unstored is the writes that made no version.
type unstored struct {
	noops   []*NoopWrites
	refused []*RefusedWrites
	samples []*object.Sample
}

// made returns a part for writing, and first makes it if need be.
func made[T any](part **T) *T {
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

// Growths returns the fields that have only grown.
func (t *Track) Growths() []*Growth { return orEmpty(t.trends).growths }

// Noops returns the audited writes that changed nothing, per client.
func (t *Track) Noops() []*NoopWrites { return orEmpty(t.unstored).noops }

// Refused returns the audited writes that were refused, per client, the most refused first.
func (t *Track) Refused() []*RefusedWrites { return orEmpty(t.unstored).refused }

// Samples returns the writes that were caught in flight and made no version, the most caught first.
func (t *Track) Samples() []*object.Sample { return orEmpty(t.unstored).samples }
