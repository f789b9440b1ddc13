package desired

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
)

const (
	// maxValuesDepth ends the walk through chart values, each level of which is parsed anew.
	maxValuesDepth = 32
	// minValue is the length from which a chart value is hidden even if its key does not mark it as secret. Shorter values are mostly
	// switches and counts.
	minValue = 6
)

var (
	// credentialKey matches the key of a chart value that is a credential.
	credentialKey = regexp.MustCompile(
		`(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|credential|dsn|salt|(?:api|access|secret|private|encryption|license)[_-]?key)s?$`)
	// The values of these keys are what a report on drift is about, so they stay visible.
	harmlessKeys = []string{
		"image", "repository", "registry", "tag", "digest", "version", "name", "namespace", "type", "policy", "class", "mode", "level",
		"cpu", "memory", "storage", "size", "schedule",
	}
)

// findSecrets collects what must not be shown, wherever else the chart has rendered it.
func (r *Release) findSecrets(ctx context.Context, content releaseContent) {
	for _, o := range r.Objects {
		r.Secrets = append(r.Secrets, redact.ValuesOf(o)...)
	}
	for _, hook := range content.Hooks {
		manifests, _ := files.ReadManifestText(ctx, "hook", strings.NewReader(hook.Manifest)) // hooks are not compared
		for _, m := range manifests {
			r.Secrets = append(r.Secrets, redact.ValuesOf(m.Object)...)
		}
	}
	// A chart value can be part of a Secret's value, as a password is of a URL.
	inSecrets := map[string]bool{}
	for _, secret := range r.Secrets {
		for word := range strings.FieldsFuncSeq(secret, isDelimiter) {
			inSecrets[word] = true
		}
	}
	r.classifyValues(content.Chart.Values, inSecrets, false)
	r.classifyValues(content.Config, inSecrets, true)
}

func isDelimiter(r rune) bool { return strings.ContainsRune(" \t\r\n\"':@/=,;&?", r) }

// classifyValues adds each chart value to r.Secrets, which are always hidden, to r.Values, which may be credentials and are hidden
// when the release's record is the manifest, or to neither. inSecrets has the words of the release's Secrets. fromUser is true for the
// values that the user gave to Helm, and false for the chart's defaults.
func (r *Release) classifyValues(values json.RawMessage, inSecrets map[string]bool, fromUser bool) {
	walkValues(gjson.ParseBytes(values), "", 0, func(key, text string) {
		isLong := len(text) >= minValue
		// By convention, keys such as existingSecret hold a name.
		isCredential := credentialKey.MatchString(key) && !strings.HasPrefix(key, "existing")
		switch {
		case isCredential, isLong && inSecrets[text]:
			r.Secrets = append(r.Secrets, text)
		case fromUser && isLong && !plain.EndsInWord(key, harmlessKeys...):
			r.Values = append(r.Values, text)
		}
	})
}

// walkValues visits each string and number with the nearest key above it.
func walkValues(node gjson.Result, key string, depth int, visit func(key, text string)) {
	switch {
	case node.Type == gjson.String, node.Type == gjson.Number:
		visit(key, strings.Clone(node.String()))
	case node.Type == gjson.JSON && depth < maxValuesDepth:
		node.ForEach(func(name, child gjson.Result) bool {
			nearestKey := key
			if node.IsObject() {
				nearestKey = name.Str
			}
			walkValues(child, nearestKey, depth+1, visit)
			return true
		})
	}
}
