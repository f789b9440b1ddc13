package redact

import (
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// earlierValues returns the values in the copies of a Secret that its annotations hold, such as last-applied.
// After a rotation, those are the only place that tells an old value from ordinary text.
func earlierValues(metadata string) (values []string) {
	for _, annotation := range value.Members(value.Field(metadata, "annotations")) {
		text := strings.TrimSpace(value.Text(annotation.JSON))
		if !copies.MatchString(annotation.Name) || !gjson.Valid(text) {
			continue
		}
		for _, earlier := range valuesIn(value.Field(text, "stringData"), value.Field(text, "data")) {
			if !standIn.MatchString(earlier) {
				values = append(values, earlier)
			}
		}
	}
	return values
}

// plainAndEncoded returns the forms in which a label or an annotation may repeat values.
func plainAndEncoded(values ...string) (forms []string) {
	for _, content := range values {
		forms = append(forms, strings.TrimSpace(content), base64.RawStdEncoding.EncodeToString([]byte(content)))
	}
	return forms
}

// isQuotedIn reports whether a text has one of the values in it.
func (m *Mask) isQuotedIn(text string) bool {
	for ; len(text) >= minEmbeddedLength; text = text[1:] {
		if _, length := m.match(text); length > 0 || m.retired.match(text) > 0 {
			return true
		}
	}
	return false
}
