package history

import (
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
)

const (
	// unpackedBytes is how much of the newest versions is kept as it is. Most clusters fit into it.
	unpackedBytes = 16 << 20
	// objectsPerSample is how many objects of a kind are packed against one sample. Neighbours in a list are the most alike.
	objectsPerSample = 128
)

// shelf keeps the newest version of each object. Those that have waited longest are compressed
// against a sample of their kind, which leaves about a tenth of a pod. Nothing is lost.
type shelf struct {
	// unpacked has those that are at hand, oldest first.
	unpacked     []*shelved
	bytes, limit int
	packers      map[string]*packer
}

func newShelf(limit int) *shelf { return &shelf{limit: limit, packers: map[string]*packer{}} }

// shelved is one version: at hand, packed, or both. The zero value is no version.
type shelved struct {
	object *object.Object
	packed []byte
	sample *sample
}

// sample is what was packed against.
type sample struct {
	dictionary *s2.Dict
	shelf      *shelf
}

func (v *shelved) isEmpty() bool { return v.object == nil && v.packed == nil }

func (v *shelved) get() *object.Object {
	if v.object != nil || v.packed == nil {
		return v.object
	}
	text, err := v.sample.dictionary.Decode(nil, v.packed)
	if err != nil {
		panic(err) // this process has packed it
	}
	o, _ := object.Parse(string(text)) // it has been parsed before
	v.sample.shelf.hold(v, o)
	return o
}

// put replaces a version by the next.
func (s *shelf) put(v *shelved, o *object.Object) {
	v.packed, v.sample = nil, nil
	s.hold(v, o)
}

func (s *shelf) hold(v *shelved, o *object.Object) {
	if v.object == nil {
		s.unpacked = append(s.unpacked, v)
	} else {
		s.bytes -= len(v.object.JSON)
	}
	v.object = o
	s.bytes += len(o.JSON)
	for s.bytes > s.limit {
		s.packOldest()
	}
}

func (s *shelf) packOldest() {
	v := s.unpacked[0]
	s.unpacked[0] = nil
	s.unpacked = s.unpacked[1:]
	if v.packed == nil {
		v.packed, v.sample = s.packerFor(v.object).pack(v.object.JSON)
	}
	s.bytes -= len(v.object.JSON)
	v.object = nil
}

// remove forgets versions. Each would keep its whole track alive.
func (s *shelf) remove(versions map[*shelved]bool) {
	s.unpacked = slices.DeleteFunc(s.unpacked, func(v *shelved) bool {
		if versions[v] {
			s.bytes -= len(v.object.JSON)
		}
		return versions[v]
	})
}

// packer packs the objects of one kind.
type packer struct {
	// dictionary is that of sample. It has tables for packing, which sample should not keep alive.
	dictionary *s2.Dict
	sample     *sample
	uses       int
	scratch    []byte
}

func (s *shelf) packerFor(o *object.Object) *packer {
	p := s.packers[o.Kind]
	if p == nil || p.uses == objectsPerSample {
		// Even the shortest object has the 16 bytes that a dictionary needs.
		dictionary := s2.MakeDict([]byte(o.JSON), nil)
		p = &packer{dictionary: dictionary, sample: &sample{dictionary: s2.NewDict(dictionary.Bytes()), shelf: s}}
		s.packers[strings.Clone(o.Kind)] = p
	}
	return p
}

func (p *packer) pack(text string) ([]byte, *sample) {
	p.uses++
	p.scratch = p.dictionary.Encode(p.scratch[:cap(p.scratch)], []byte(text))
	return slices.Clone(p.scratch), p.sample
}
