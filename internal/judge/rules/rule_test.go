package rules

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

var (
	idForm      = regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	verdictForm = regexp.MustCompile(`^[A-Z]+( [A-Z]+)*$`)
)

// faults says what keeps a rule from being run, explained or shown.
func faults(rule *Rule) (found []string) {
	require := func(holds bool, what string) {
		if !holds {
			found = append(found, what)
		}
	}
	doc := rule.Doc
	checks := []bool{rule.Object != nil, rule.Objects != nil, rule.Unexplained != nil, rule.Manifest != nil}
	require(idForm.MatchString(rule.ID), "an id in kebab case")
	require(verdictForm.MatchString(rule.Verdict), "a verdict in capitals")
	require(doc.Group != "" && doc.Severity != "", "a group and a severity")
	for _, text := range []string{doc.Summary, doc.Meaning, doc.Detection, doc.Cure} {
		require(strings.HasSuffix(text, ".") && !strings.Contains(text, "%!"), "whole sentences")
	}
	require(lists.Count(checks, func(set bool) bool { return set }) == 1, "exactly one check")
	require(len(rule.Commands) > 0, "a command")
	require(rule.Manifest == nil || slices.Equal(rule.Commands, []Command{Diff}), "diff as the only command of a manifest rule")
	require(!slices.Contains(rule.Commands, Diff) || rule.Display.Noun != "", "a noun for diff's headline")
	require(doc.Group != LoopGroup || rule.Rank > 0, "a rank among the loops")
	return found
}

func TestEveryRuleIsWhole(t *testing.T) {
	for _, rule := range all {
		if lacks := faults(rule); lacks != nil {
			t.Errorf("%s needs %s", rule.ID, strings.Join(lacks, "; "))
		}
	}
	if faults(&Rule{}) == nil {
		t.Error("an empty rule passes")
	}
}

func TestNoIDIsListedTwice(t *testing.T) {
	for _, alike := range lists.GroupBy(all, func(rule *Rule) string { return rule.ID }) {
		if len(alike) > 1 {
			t.Errorf("%s is listed %d times", alike[0].ID, len(alike))
		}
	}
}

func TestGroupsStayTogetherAndRanksDiffer(t *testing.T) {
	group := func(rule *Rule) Group { return rule.Doc.Group }
	if len(lists.Runs(all, group)) != len(lists.GroupBy(all, group)) {
		t.Error("a group is split in the list")
	}
	for _, alike := range lists.GroupBy(all, func(rule *Rule) int { return rule.Rank }) {
		if alike[0].Rank > 0 && len(alike) > 1 {
			t.Errorf("%v share a rank, so their order would decide", IDs(alike))
		}
	}
}
