package redact

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

const (
	// valuesPerField is how many values of one field keep their numbers. Package history keeps 40 changes of a field, which have up to
	// 41 values.
	valuesPerField = 41
	// maxOfRemovedFields bounds, for one object, the values of the fields that it no longer has.
	maxOfRemovedFields = 256
	// maxLoose bounds two things that sweep keeps: the values that no object has any more, and the deleted objects.
	maxLoose = 10_000
)

// numbered is a secret value that is shown only as a stand-in with this number. lastUsed is a reading of numbering.clock.
type numbered struct{ number, lastUsed int }

// use is a value in one field.
type use struct {
	field string
	value *numbered
}

// holder is an object with values that a rule may yet compare with its next ones.
type holder struct {
	// uses has the newest first.
	uses []use
	// read means that the values of this Secret have been seen.
	read bool
	// goneAt is the clock at its deletion, or 0.
	goneAt int
}

// numbering gives equal values equal numbers for as long as they can be compared, and never gives a number out twice.
type numbering struct {
	values  map[[sha256.Size]byte]*numbered
	holders map[object.Key]*holder
	// field is where the values that are being numbered lie, and used has those numbered since the last call of hold.
	field string
	used  []use

	// last is the highest number so far. clock counts uses and deletions, to order them. nextSweep is the size at which to sweep.
	last, clock, nextSweep int
}

func (n *numbering) knows(content string) bool {
	return n.values[sha256.Sum256([]byte(content))] != nil
}

func (n *numbering) numberOf(content string) int {
	if n.values == nil {
		n.values = map[[sha256.Size]byte]*numbered{}
	}
	sum := sha256.Sum256([]byte(content))
	known := n.values[sum]
	if known == nil {
		n.last++
		known = &numbered{number: n.last}
		n.values[sum] = known
	}
	n.clock++
	known.lastUsed = n.clock
	n.used = append(n.used, use{strings.Clone(n.field), known})
	return known.number
}

// hold notes that an object has the values that were numbered since the last call. sweep keeps their numbers while it does.
func (n *numbering) hold(key object.Key) *holder {
	if n.holders == nil {
		n.holders = map[object.Key]*holder{}
	}
	h := n.holders[key]
	if h == nil {
		h = &holder{}
		n.holders[key.Clone()] = h
	}
	h.goneAt = 0
	h.uses = withEarlier(n.used, h.uses)
	n.used = nil
	if len(n.values)+len(n.holders) > max(n.nextSweep, 2*maxLoose) {
		n.sweep()
	}
	return h
}

// withEarlier adds an object's earlier values to its present ones. The limit is per field, so that a busy field does not push
// out the values between which a slow one alternates.
func withEarlier(present, earlier []use) []use {
	isKept := map[use]bool{}
	perField := map[string]int{}
	for _, u := range present {
		isKept[u] = true
		perField[u.field]++
	}
	ofRemovedFields := 0
	for _, u := range earlier {
		count, isPresent := perField[u.field]
		switch {
		case isKept[u]:
			continue
		case isPresent && count < valuesPerField:
			perField[u.field]++
		case !isPresent && ofRemovedFields < maxOfRemovedFields:
			ofRemovedFields++
		default:
			continue
		}
		present = append(present, u)
	}
	return present
}

// release notes that an object was deleted, so that sweep may forget it and its values.
func (n *numbering) release(key object.Key) {
	if h := n.holders[key]; h != nil {
		n.clock++
		h.goneAt = n.clock
	}
}

// sweep frees memory. It forgets the deleted objects, and then the values that no object holds, apart from the latest maxLoose of each.
func (n *numbering) sweep() {
	var deletions []int
	for _, h := range n.holders {
		if h.goneAt > 0 {
			deletions = append(deletions, h.goneAt)
		}
	}
	goneBefore := startOfLatest(deletions)
	maps.DeleteFunc(n.holders, func(_ object.Key, h *holder) bool { return h.goneAt > 0 && h.goneAt < goneBefore })

	held := map[*numbered]bool{}
	for _, h := range n.holders {
		for _, u := range h.uses {
			held[u.value] = true
		}
	}
	var loose []int
	for _, v := range n.values {
		if !held[v] {
			loose = append(loose, v.lastUsed)
		}
	}
	usedBefore := startOfLatest(loose)
	maps.DeleteFunc(n.values, func(_ [sha256.Size]byte, v *numbered) bool { return !held[v] && v.lastUsed < usedBefore })
	kept := len(n.values) + len(n.holders)
	n.nextSweep = kept + max(maxLoose, kept/4)
}

// startOfLatest returns the earliest of the maxLoose latest times, or 0 if there are no more times than that.
func startOfLatest(times []int) int {
	if len(times) <= maxLoose {
		return 0
	}
	slices.Sort(times)
	return times[len(times)-maxLoose]
}
