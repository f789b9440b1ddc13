package history

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
)

// addSample replaces the earlier sample of the same writes, and keeps the most caught.
func (t *Track) addSample(sample *object.Sample) {
	unstored := made(&t.unstored)
	unstored.samples = slices.DeleteFunc(unstored.samples, func(earlier *object.Sample) bool {
		return earlier.User == sample.User && earlier.Verb == sample.Verb && earlier.Subresource == sample.Subresource
	})
	unstored.samples = append(unstored.samples, sample)
	slices.SortFunc(unstored.samples, func(a, b *object.Sample) int {
		return cmp.Or(
			cmp.Compare(b.Caught, a.Caught),
			cmp.Compare(a.User, b.User),
			cmp.Compare(a.Verb, b.Verb),
			cmp.Compare(a.Subresource, b.Subresource),
		)
	})
	unstored.samples = unstored.samples[:min(len(unstored.samples), window)]
}
