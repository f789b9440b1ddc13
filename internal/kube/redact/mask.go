package redact

import (
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// mask finds known values in a text, also inside other words. The zero value finds nothing.
type mask struct {
	// spellings has each form in which a value may appear in a text.
	spellings map[string]bool
	// size is the bytes of all spellings.
	size int
	// sorted has the spellings, or is nil until it is needed.
	sorted []string
	// starts has the first minEmbeddedLength bytes of each spelling, to rule out most positions at once. Shorter values are not
	// searched for, because they occur in other text by chance.
	starts map[string]bool
	// retired stands for the spellings that retire has dropped.
	retired bloomFilter
}

// add takes values, to be found as they are, quoted, in a URL and in base64.
func (m *mask) add(values ...string) {
	if m.spellings == nil {
		m.spellings = map[string]bool{}
		m.starts = map[string]bool{}
	}
	for _, written := range values {
		if strings.TrimSpace(written) == "" {
			continue
		}
		for _, spelling := range spellings(strings.Clone(written)) {
			if m.spellings[spelling] {
				continue
			}
			if m.sorted != nil {
				at, _ := slices.BinarySearch(m.sorted, spelling)
				m.sorted = slices.Insert(m.sorted, at, spelling)
			}
			m.spellings[spelling] = true
			m.size += len(spelling)
			m.starts[spelling[:min(len(spelling), minEmbeddedLength)]] = true
		}
	}
}

// retire frees the memory of all values. Those of bloomPrefix bytes or more go into a Bloom filter, and are still found. It
// returns the shorter ones.
func (m *mask) retire() (short []string) {
	for spelling := range m.spellings {
		m.retired.add(spelling)
		if len(spelling) < bloomPrefix {
			short = append(short, spelling)
		}
	}
	*m = mask{retired: m.retired}
	return short
}

func (m *mask) has(text string) bool { return m.spellings[text] }

func spellings(written string) []string {
	secret := strings.TrimSpace(written)
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return []string{
		secret,
		// A message is often put on one line.
		strings.Join(strings.Fields(secret), " "),
		unquoted(value.Quote(secret)),
		unquoted(strconv.Quote(secret)),
		url.QueryEscape(secret),
		url.PathEscape(secret),
		base64.RawStdEncoding.EncodeToString([]byte(written)),
	}
}

// find returns where a text has values, apart from those that are shown in any case.
func (m *mask) find(text string, isShown func(string) bool) []span {
	if len(m.spellings) == 0 && m.retired.bits == nil {
		return nil
	}
	spans := m.findSpellings(text, isShown)
	// A value that was encoded along with other text, as in basic authentication, has no fixed spelling.
	const minEncoded = 8
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && (isAlphanumeric(text[end]) || text[end] == '+' || text[end] == '/') {
			end++
		}
		if end-start >= minEncoded && len(m.findSpellings(decoded(text[start:end]), isShown)) > 0 {
			spans = append(spans, span{start, len(text) - len(strings.TrimLeft(text[end:], "="))})
		}
		start = end
	}
	return spans
}

// findSpellings is find without the search inside base64.
func (m *mask) findSpellings(text string, isShown func(string) bool) (spans []span) {
	for at := 0; len(text)-at >= minEmbeddedLength; at++ {
		length := max(m.match(text[at:]), m.retired.match(text[at:]))
		if length > 0 && !isShown(text[at:at+length]) {
			spans = append(spans, span{at, at + length})
			at += length - 1
		}
	}
	return spans
}

// match returns the length of the longest value at the start of a text, or 0.
// The start of a value counts too where the text has been cut short.
func (m *mask) match(text string) (length int) {
	if !m.starts[text[:minEmbeddedLength]] {
		return 0
	}
	if m.sorted == nil {
		m.sorted = slices.Sorted(maps.Keys(m.spellings))
	}
	// If a spelling is a prefix of the text, it sorts just before the text, or it is a prefix of what that neighbour shares
	// with the text. So search again with the shared part.
	for rest := text; len(rest) >= minEmbeddedLength; {
		at, found := slices.BinarySearch(m.sorted, rest)
		if found {
			return len(rest)
		}
		for _, neighbour := range m.sorted[max(0, at-1):min(at+1, len(m.sorted))] {
			shared := sharedLength(neighbour, text)
			if shared >= minEmbeddedLength && startsWithEllipsis(text[shared:]) {
				return shared
			}
		}
		if at == 0 {
			break
		}
		rest = rest[:sharedLength(m.sorted[at-1], rest)]
	}
	return 0
}

// startsWithEllipsis reports whether the rest of a text starts with an ellipsis, so that what came before was cut short.
func startsWithEllipsis(rest string) bool {
	return strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "...")
}

func sharedLength(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func nothingIsShown(string) bool { return false }

// isIn reports whether a text has one of the values in it.
func (m *mask) isIn(text string) bool { return len(m.findSpellings(text, nothingIsShown)) > 0 }
