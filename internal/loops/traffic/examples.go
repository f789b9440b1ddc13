package traffic

import "github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"

// maxExamples bounds the categories of write that are kept for one writer.
const maxExamples = 64

// Written is an object that a writer has changed.
type Written struct {
	Track       *history.Track
	Subresource string
}

// writeCategory tells apart the writes that may come from different programs with one name.
type writeCategory struct{ apiVersion, kind, subresource, namespace, ownerKind, lease string }

// examples keeps the latest write of each category.
type examples struct {
	list         []Written
	index        map[writeCategory]int
	isIncomplete bool
}

func (e *examples) add(w Written) {
	ref := w.Track.Ref
	category := writeCategory{apiVersion: ref.APIVersion, kind: ref.Kind, subresource: w.Subresource, namespace: ref.Namespace}
	// Each program has a Lease of its own, and writes the children of its own kind of owner.
	if ref.Kind == "Lease" {
		category.lease = ref.Name
	} else if w.Track.WasRead() {
		owner, _ := w.Track.Owner()
		category.ownerKind = owner.Kind
	}
	switch at, isKnown := e.index[category]; {
	case isKnown:
		e.list[at] = w
	case len(e.list) == maxExamples:
		e.isIncomplete = true
	default:
		if e.index == nil {
			e.index = map[writeCategory]int{}
		}
		e.index[category] = len(e.list)
		e.list = append(e.list, w)
	}
}
