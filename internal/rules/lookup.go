package rules

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// MeantBy returns the rule with this id, or else all that have this verdict.
func MeantBy(typed string) []*Rule {
	name := dashed(typed)
	if byID := lists.Filter(all, func(rule *Rule) bool { return rule.ID == name }); len(byID) > 0 {
		return byID
	}
	return lists.Filter(all, func(rule *Rule) bool { return dashed(rule.Verdict) == name })
}

// Nearest returns the rule whose id or verdict is most like what was typed.
func Nearest(typed string) *Rule {
	name := dashed(typed)
	away := func(rule *Rule) int { return min(distance(name, rule.ID), distance(name, dashed(rule.Verdict))) }
	return slices.MinFunc(all, func(a, b *Rule) int { return away(a) - away(b) })
}

// dashed writes "KEEPS FAILING:" as keeps-failing.
func dashed(phrase string) string {
	words := strings.FieldsFunc(strings.ToLower(phrase), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.Join(words, "-")
}

func distance(typed, id string) int {
	if typed != id && strings.Contains(id, typed) {
		return 1
	}
	return 2 * levenshtein.ComputeDistance(typed, id)
}
