package redact

import "strings"

const (
	// bloomBits takes 16 MiB. At that size, a million values cause no false match in ordinary text.
	bloomBits   = 1 << 27
	bloomProbes = 8
	// bloomPrefix is the length of the shortest value in the filter. The first bloomPrefix bytes of each value are added too, so that
	// match can rule out most positions in a text with one lookup.
	bloomPrefix = 8

	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// bloomFilter is a Bloom filter of the values that are no longer kept, so that a message that quotes one is still hidden.
// Its size is fixed. As it fills, it may hide text that is not a value, but it never misses a value.
type bloomFilter struct {
	bits    []uint64
	longest int
}

// add takes one spelling of a value, such as its base64. It ignores one that is shorter than bloomPrefix, which the caller must keep.
func (t *bloomFilter) add(spelling string) {
	if len(spelling) < bloomPrefix {
		return
	}
	if t.bits == nil {
		t.bits = make([]uint64, bloomBits/64)
	}
	t.longest = max(t.longest, len(spelling))
	// The hash of a prefix is inverted, to tell it from that of a whole value of the same length.
	for _, sum := range []uint64{^hashOn(fnvOffset, spelling[:bloomPrefix]), hashOn(fnvOffset, spelling)} {
		for probe := range uint64(bloomProbes) {
			word, bit := bitOf(sum, probe)
			t.bits[word] |= bit
		}
	}
}

func (t *bloomFilter) has(sum uint64) bool {
	for probe := range uint64(bloomProbes) {
		if word, bit := bitOf(sum, probe); t.bits[word]&bit == 0 {
			return false
		}
	}
	return true
}

// match returns the length of the longest value at the start of a text, or of one that has been cut short there, or 0.
func (t *bloomFilter) match(text string) (length int) {
	if t.bits == nil || len(text) < bloomPrefix {
		return 0
	}
	sum := hashOn(fnvOffset, text[:bloomPrefix])
	if !t.has(^sum) {
		return 0
	}
	for end := bloomPrefix; ; end++ {
		// The hash of a value that was cut short is unknown. So one word that starts like a value and ends in "..." counts as one.
		isCutWord := length == 0 && startsWithEllipsis(text[end:]) && !strings.Contains(text[:end], " ")
		if isCutWord || t.has(sum) {
			length = end
		}
		if end >= min(len(text), t.longest) {
			return length
		}
		sum = hashOn(sum, text[end:end+1])
	}
}

// hashOn continues an FNV-1a hash.
func hashOn(sum uint64, text string) uint64 {
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * fnvPrime
	}
	return sum
}

// bitOf spreads a hash with the SplitMix64 generator.
func bitOf(sum, probe uint64) (word, bit uint64) {
	sum += (probe + 1) * 0x9e3779b97f4a7c15
	sum = (sum ^ sum>>30) * 0xbf58476d1ce4e5b9
	sum = (sum ^ sum>>27) * 0x94d049bb133111eb
	sum = (sum ^ sum>>31) % bloomBits
	return sum / 64, 1 << (sum % 64)
}
