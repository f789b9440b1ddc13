package documents

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

var (
	// largeYAML lets one large document be parsed at a time, however many cores there are.
	largeYAML sync.Mutex

	// templateAction is a template action outside quotes: at the start of a line or of a value.
	templateAction = regexp.MustCompile(`(?m)(?:^|:|-)\s*[\w./:-]*\{\{-?\s*[.$a-z]`)
	// truthWords are what YAML 1.1 reads as booleans. untypedKey matches an unquoted key that is one of those or looks like a number.
	truthWords = strings.Fields("y n yes no on off true false")
	untypedKey = regexp.MustCompile(`(?im)(?:^|[{,]|- ) *(?:[-+.\d][\w.+-]*|` + strings.Join(truthWords, "|") + `) *:(?:\s|$)`)
	anchorName = regexp.MustCompile(`&[\w-]`)
	aliasName  = regexp.MustCompile(`\*[\w-]`)
)

// YAMLToJSON reads one document as kubectl does, within the limits.
func YAMLToJSON(text string) (string, error) {
	if len(text) > limits.StreamAbove {
		largeYAML.Lock()
		defer largeYAML.Unlock()
		if HasTooManyValues(text) {
			return "", limits.ErrTooMany
		}
	}
	converted, err := convertYAML(text)
	if err != nil {
		return "", templateOr(text, err)
	}
	if !NestsWithinLimit(converted) {
		return "", limits.ErrTooDeep
	}
	return converted, nil
}

// convertYAML leaves the conversion to kubectl's library. A plain document is parsed once, by the
// strict call, which refuses any repeated key. All others pass checkYAML first.
func convertYAML(text string) (string, error) {
	mayHaveAliases := anchorName.MatchString(text) && aliasName.MatchString(text)
	// The library stops at a closing brace, or at a line that is less indented than the first, and
	// misses broken text right after it.
	mayEndEarly := strings.HasPrefix(text, "{") || strings.HasPrefix(text, " ")
	if !mayHaveAliases && !mayEndEarly {
		if converted, err := yaml.YAMLToJSONStrict([]byte(text)); err == nil && !mayRepeatKey(text) {
			return string(converted), nil
		}
	}
	if err := checkYAML(text); err != nil {
		return "", err
	}
	// As with kubectl, the last of a repeated key wins.
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return "", explainConversion(err)
	}
	return string(converted), nil
}

// mayRepeatKey reports a key that YAML reads as a number or a truth value. In JSON it may become the same as a key in quotes.
func mayRepeatKey(text string) bool {
	// The expression takes nearly as long as the parser, so it only gets the lines with such a word before a colon.
	for line := range strings.Lines(text) {
		if hasUntypedWord(line) && untypedKey.MatchString(line) {
			return true
		}
	}
	return false
}

// hasUntypedWord is a quick test for untypedKey. It looks for a boolean or the start of a number before a colon.
func hasUntypedWord(line string) bool {
	for {
		before, after, found := strings.Cut(line, ":")
		if !found {
			return false
		}
		before = strings.TrimRight(before, " ")
		word := before[strings.LastIndexAny(before, " {,")+1:]
		isTruth := slices.ContainsFunc(truthWords, func(truth string) bool {
			return len(word) == len(truth) && strings.EqualFold(word, truth)
		})
		if isTruth || (word != "" && strings.ContainsAny(word[:1], "-+.0123456789")) {
			return true
		}
		line = after
	}
}

// templateOr names an unrendered template as the cause of an error, or else returns err.
func templateOr(text string, err error) error {
	if limits.Exceeded(err) || !templateAction.MatchString(text) {
		return err
	}
	// An action inside quotes may come earlier, and is valid YAML.
	before := text[:templateAction.FindStringIndex(text)[1]]
	return lineError{line: 1 + strings.Count(before, "\n"), cause: ErrTemplate}
}

// HasTooManyValues counts what could start a value, without parsing.
func HasTooManyValues(text string) bool {
	values := 0
	for _, mark := range []string{"\n", ",", "- ", "? ", "[", "{"} {
		values += strings.Count(text, mark)
	}
	return values > limits.MaxYAMLValues
}
