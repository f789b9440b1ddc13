package history

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// addSample replaces the earlier sample of the same writes. If there are too many samples, it keeps those that were caught most often.
func (t *Track) addSample(sample *object.RequestSample) {
	rare := ensure(&t.rare)
	rare.samples = slices.DeleteFunc(rare.samples, func(earlier *object.RequestSample) bool {
		return earlier.User == sample.User && earlier.Verb == sample.Verb && earlier.Subresource == sample.Subresource
	})
	rare.samples = append(rare.samples, sample)
	slices.SortFunc(rare.samples, func(a, b *object.RequestSample) int {
		return cmp.Or(
			cmp.Compare(b.Caught, a.Caught),
			cmp.Compare(a.User, b.User),
			cmp.Compare(a.Verb, b.Verb),
			cmp.Compare(a.Subresource, b.Subresource),
		)
	})
	rare.samples = rare.samples[:min(len(rare.samples), maxRecent)]
}
