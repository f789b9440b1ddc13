package redact

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// ValuesOf returns in clear the values of a Secret, or of the Secrets inside another object. The object may be nil.
func ValuesOf(o *object.Object) []string {
	switch {
	case o == nil:
		return nil
	case IsSecret(o):
		return valuesIn(o.Get("stringData").Raw, o.Get("data").Raw)
	}
	return carriedValues(o)
}

func valuesIn(stringData, data string) (values []string) {
	for _, member := range value.Members(stringData) {
		values = append(values, value.Text(member.JSON))
	}
	for _, member := range value.Members(data) {
		decoded, err := base64.StdEncoding.DecodeString(value.Text(member.JSON))
		if err != nil {
			decoded = []byte(value.Text(member.JSON))
		}
		values = append(values, string(decoded))
	}
	return values
}

// Mask hides known values outside Secrets, where a chart has rendered them into other objects too.
// The zero value hides nothing. It is not safe for concurrent use.
type Mask struct {
	// secrets maps each spelling to its value.
	secrets map[string]string
	// sorted has the spellings, or is nil until it is needed. starts has their first bytes.
	sorted []string
	starts map[string]bool
	// retired stands for the spellings that retire has dropped.
	retired traces

	numbers    map[string]int
	lastNumber int
}

// Add takes values, to be hidden as they are, quoted, in a URL and in base64.
func (m *Mask) Add(values ...string) {
	if m.secrets == nil {
		m.secrets = map[string]string{}
		m.starts = map[string]bool{}
	}
	for _, written := range values {
		secret := strings.TrimSpace(written)
		if secret == "" {
			continue
		}
		for _, spelling := range spellings(written, secret) {
			if at, known := slices.BinarySearch(m.sorted, spelling); !known && m.sorted != nil {
				m.sorted = slices.Insert(m.sorted, at, spelling)
			}
			m.secrets[spelling] = secret
			m.starts[spelling[:min(len(spelling), minEmbeddedLength)]] = true
		}
	}
}

// retire frees all values, and goes on hiding those of tracedStart bytes or more.
func (m *Mask) retire() {
	for spelling := range m.secrets {
		m.retired.add(spelling)
	}
	m.secrets, m.starts, m.sorted = nil, nil, nil
}

func (m *Mask) isEmpty() bool { return len(m.secrets) == 0 && m.retired.bits == nil }

func spellings(written, secret string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return []string{
		secret,
		unquoted(value.Quote(secret)),
		unquoted(strconv.Quote(secret)),
		url.QueryEscape(secret),
		base64.RawStdEncoding.EncodeToString([]byte(written)),
	}
}

// Value is Text for the whole value of a field, which is hidden however short it is.
func (m *Mask) Value(text, public string) string {
	secret, known := m.secrets[strings.TrimSpace(text)]
	if known && !strings.Contains(public, secret) {
		return m.standInFor(secret)
	}
	return m.Text(text, public)
}

// Text replaces each value in a text by a numbered stand-in. A value that is part of public, such as the name of an object, stays.
func (m *Mask) Text(text, public string) string {
	// A value that was encoded along with other text, as in basic authentication, has no fixed spelling.
	return encodedWord.ReplaceAllStringFunc(m.spelt(text, public), func(word string) string {
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(word, "="))
		if err != nil || m.spelt(string(decoded), public) == string(decoded) {
			return word
		}
		return m.standInFor(word)
	})
}

var encodedWord = regexp.MustCompile(`[A-Za-z0-9+/]{8,}={0,2}`)

// spelt replaces the known spellings.
func (m *Mask) spelt(text, public string) string {
	var masked strings.Builder
	for len(text) >= minEmbeddedLength {
		secret, length := m.match(text)
		if traced := m.retired.match(text); traced > length {
			secret, length = text[:traced], traced
		}
		if length == 0 || strings.Contains(public, secret) {
			masked.WriteByte(text[0])
			text = text[1:]
			continue
		}
		masked.WriteString(m.standInFor(secret))
		text = text[length:]
	}
	return masked.String() + text
}

// match finds the longest value at the start of a text. The start of a value counts too where the text has been cut short.
func (m *Mask) match(text string) (secret string, length int) {
	if !m.starts[text[:minEmbeddedLength]] {
		return "", 0
	}
	if m.sorted == nil {
		m.sorted = slices.Sorted(maps.Keys(m.secrets))
	}
	// A spelling that starts the text is the one before it in order, or else starts what those two share.
	for rest := text; len(rest) >= minEmbeddedLength; {
		at, found := slices.BinarySearch(m.sorted, rest)
		if found {
			return m.secrets[rest], len(rest)
		}
		for _, neighbour := range m.sorted[max(0, at-1):min(at+1, len(m.sorted))] {
			shared := sharedLength(neighbour, text)
			if shared >= minEmbeddedLength && isCut(text[shared:]) {
				return m.secrets[neighbour], shared
			}
		}
		if at == 0 {
			break
		}
		rest = rest[:sharedLength(m.sorted[at-1], rest)]
	}
	return "", 0
}

func isCut(rest string) bool { return strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "...") }

func sharedLength(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func (m *Mask) standInFor(secret string) string {
	if m.numbers[secret] == 0 {
		if m.numbers == nil || len(m.numbers) >= mostQuotable {
			m.numbers = map[string]int{}
		}
		m.lastNumber++
		m.numbers[strings.Clone(secret)] = m.lastNumber
	}
	return fmt.Sprintf("<hidden %d>", m.numbers[secret])
}
