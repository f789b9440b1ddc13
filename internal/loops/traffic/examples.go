package traffic

import "github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"

// maxExamples bounds the sorts of write that are kept for one writer.
const maxExamples = 64

// Written is an object that a writer has changed.
type Written struct {
	Track       *history.Track
	Subresource string
}

// writeSort tells apart the writes that may come from different programs with one name.
type writeSort struct{ apiVersion, kind, subresource, namespace, ownerKind, lease string }

// examples keeps the latest write of each sort.
type examples struct {
	list  []Written
	index map[writeSort]int
	isCut bool
}

func (e *examples) add(w Written) {
	ref := w.Track.Ref
	sort := writeSort{apiVersion: ref.APIVersion, kind: ref.Kind, subresource: w.Subresource, namespace: ref.Namespace}
	if ref.Kind == "Lease" {
		sort.lease = ref.Name
	} else if w.Track.WasRead() {
		owner, _ := w.Track.Owner()
		sort.ownerKind = owner.Kind
	}
	switch at, isKnown := e.index[sort]; {
	case isKnown:
		e.list[at] = w
	case len(e.list) == maxExamples:
		e.isCut = true
	default:
		if e.index == nil {
			e.index = map[writeSort]int{}
		}
		e.index[sort] = len(e.list)
		e.list = append(e.list, w)
	}
}
