package redact

import (
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// earlierEntries returns the values in the copies of a Secret that its annotations hold, such as last-applied.
// After a rotation, those are the only place that tells an old value from ordinary text.
func earlierEntries(metadata string) (entries []entry) {
	for _, annotation := range value.Members(value.Field(metadata, "annotations")) {
		text := strings.TrimSpace(value.Text(annotation.JSON))
		if !copyAnnotation.MatchString(annotation.Name) || !gjson.Valid(text) {
			continue
		}
		entries = append(entries, entriesIn(text)...)
	}
	return entries
}

// plainAndEncoded returns the forms in which a label or an annotation may repeat values.
func plainAndEncoded(values ...string) (forms []string) {
	for _, content := range values {
		forms = append(forms, strings.TrimSpace(content), base64.RawStdEncoding.EncodeToString([]byte(content)))
	}
	return forms
}
