// Package objectcache keeps many objects in little memory. The objects that were added first are packed: they are compressed, with
// another object of their kind, the sample, as the dictionary. A pod then takes about a tenth of its size. Nothing is lost.
package objectcache

import (
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// objectsPerSample is how many objects of a kind are packed against one sample. Neighbours in a list are the most alike.
const objectsPerSample = 128

// maxGrowth is the factor by which Put may raise the limit of a Cache, to make room for objects that change.
const maxGrowth = 8

// Cache is not safe for concurrent use, even to read.
type Cache struct {
	// unpacked has the places whose object is not compressed, oldest first.
	unpacked []*Place
	// bytes is the size of their JSON, which is kept within limit. Put may raise limit up to highestLimit.
	bytes, limit, highestLimit int
	packers                    map[string]*packer
	scratch                    []byte
}

// New returns a Cache that keeps up to limit bytes of JSON as they are, and more if packed objects are replaced.
func New(limit int) *Cache {
	return &Cache{limit: limit, highestLimit: maxGrowth * limit, packers: map[string]*packer{}}
}

// Place holds one object: parsed, compressed, or both. The zero value is empty.
type Place struct {
	object *object.Object
	packed []byte
	sample *sample
}

// sample is the dictionary with which an object was compressed.
type sample struct {
	dictionary *s2.Dict
	cache      *Cache
}

// IsEmpty reports whether nothing was put.
func (p *Place) IsEmpty() bool { return p.object == nil && p.packed == nil }

// Get returns the object, or nil. If it has to decompress the object, the cache keeps the result, and may compress others to make room.
func (p *Place) Get() *object.Object {
	if p.object != nil || p.packed == nil {
		return p.object
	}
	s := p.sample.cache
	var err error
	s.scratch, err = p.sample.dictionary.Decode(s.scratch, p.packed)
	if err != nil {
		panic(err) // this process has packed it
	}
	o, _ := object.Parse(string(s.scratch)) // it has been parsed before
	s.hold(p, o)
	return o
}

// Put replaces what a place holds.
func (s *Cache) Put(p *Place, o *object.Object) {
	if p.packed != nil {
		// An object that has changed once will change again. Raise the limit, so that it is not compressed and decompressed each time.
		s.limit = min(s.limit+len(o.JSON), s.highestLimit)
	}
	p.packed, p.sample = nil, nil
	s.hold(p, o)
}

// Remove drops places. The cache would otherwise keep the structs that contain them in memory.
func (s *Cache) Remove(places map[*Place]bool) {
	s.unpacked = slices.DeleteFunc(s.unpacked, func(p *Place) bool {
		if places[p] {
			s.bytes -= len(p.object.JSON)
			*p = Place{}
		}
		return places[p]
	})
}

// hold keeps an object uncompressed in its place, and compresses the oldest objects until the cache is within its limit.
func (s *Cache) hold(p *Place, o *object.Object) {
	if p.object == nil {
		s.unpacked = append(s.unpacked, p)
	} else {
		s.bytes -= len(p.object.JSON)
	}
	p.object = o
	s.bytes += len(o.JSON)
	for s.bytes > s.limit {
		s.packOldest()
	}
}

func (s *Cache) packOldest() {
	p := s.unpacked[0]
	s.unpacked[0] = nil
	s.unpacked = s.unpacked[1:]
	// An object that Get has decompressed still has its compressed form.
	if p.packed == nil {
		packer := s.packerFor(p.object)
		packer.uses++
		s.scratch = packer.dictionary.Encode(s.scratch[:cap(s.scratch)], []byte(p.object.JSON))
		p.packed, p.sample = slices.Clone(s.scratch), packer.sample
	}
	s.bytes -= len(p.object.JSON)
	p.object = nil
}

// packer packs the objects of one kind.
type packer struct {
	// dictionary has the same content as that of sample. It also builds tables for compressing, which the long-lived sample
	// should not keep in memory.
	dictionary *s2.Dict
	sample     *sample
	uses       int
}

func (s *Cache) packerFor(o *object.Object) *packer {
	p := s.packers[o.Kind]
	if p == nil || p.uses == objectsPerSample {
		// Even the shortest object has the 16 bytes that a dictionary needs.
		dictionary := s2.MakeDict([]byte(o.JSON), nil)
		p = &packer{dictionary: dictionary, sample: &sample{dictionary: s2.NewDict(dictionary.Bytes()), cache: s}}
		s.packers[strings.Clone(o.Kind)] = p
	}
	return p
}
