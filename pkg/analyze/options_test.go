package analyze_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestEachRuleHasItsConstant(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "rule_ids.go", nil, 0)
	must(t, err)
	var declared, existing []string
	for node := range ast.Preorder(file) {
		constant, ok := node.(*ast.ValueSpec)
		if !ok {
			continue
		}
		literal, _ := constant.Values[0].(*ast.BasicLit)
		id, err := strconv.Unquote(literal.Value)
		must(t, err)
		if name := constant.Names[0].Name; !strings.EqualFold(name, "Rule"+strings.ReplaceAll(id, "-", "")) {
			t.Errorf("%s is %q", name, id)
		}
		declared = append(declared, id)
	}
	for _, rule := range analyze.Rules() {
		existing = append(existing, rule.ID)
		err := analyze.Options{Rules: []string{rule.ID}}.Validate()
		if (err != nil) != (rule.Group == analyze.ManifestRules) {
			t.Errorf("Validate of %s: %v", rule.ID, err)
		}
	}
	if diff := cmp.Diff(existing, declared); diff != "" {
		t.Error("rule_ids.go is out of date:", diff)
	}
}

func afterOneObject(t *testing.T, options analyze.Options) *analyze.Analyzer {
	_, live := settings()
	analyzer := analyze.New(options)
	must(t, analyzer.Observe(watch.Event{Type: watch.Added, Object: live}))
	return analyzer
}

func TestInvalidOptionsAreLoud(t *testing.T) {
	for why, options := range map[string]analyze.Options{
		`no rule has the id "ping-pong"; the nearest is "manager-ping-pong"`: {Rules: []string{analyze.RuleWriteChurn, "ping-pong"}},
		`no rule has the id "Write_Churn"; the nearest is "write-churn"`:     {Rules: []string{"Write_Churn"}},
		`the rule "drift" needs a manifest, so only Diff runs it`:            {Rules: []string{analyze.RuleDrift}},
		`Rules is empty, so no rule runs; leave it nil to run all`:           {Rules: []string{}},
		`path "spec..x": a name must follow each dot`:                        {Field: "spec..x"},
	} {
		analyzer := afterOneObject(t, options)
		for _, err := range []error{options.Validate(), analyzer.Err()} {
			if !errors.Is(err, analyze.ErrInvalidOptions) || err.Error() != "invalid options: "+why {
				t.Errorf("got %v, want %s", err, why)
			}
		}
		r := analyzer.Report()
		if r.Headline != "INVALID OPTIONS: "+why+"." || len(r.Coverage.Gaps) != 1 || r.Coverage.Gaps[0].Why != why {
			t.Errorf("%s %v", r.Headline, r.Coverage.Gaps)
		}
	}
}

func TestOwnersAloneNeedNoRule(t *testing.T) {
	must(t, afterOneObject(t, analyze.Options{Rules: []string{}, Ownership: true}).Err())
	must(t, afterOneObject(t, analyze.Options{Rules: []string{}, Field: ".data.mode"}).Err())
}

func TestFieldThatNoObjectHas(t *testing.T) {
	err := afterOneObject(t, analyze.Options{Field: ".dta"}).Err()
	if !errors.Is(err, analyze.ErrInvalidOptions) || !strings.HasSuffix(err.Error(), "has .dta") {
		t.Error(err)
	}
}

func TestSeeingNothingIsNoPass(t *testing.T) {
	analyzer := analyze.New(analyze.Options{})
	must(t, analyzer.Observe(watch.Event{Type: watch.Bookmark}))
	r := analyzer.Report()
	hasGap := slices.Equal(r.Coverage.Gaps, []report.Gap{{What: "objects", Why: "none was observed"}})
	if !errors.Is(analyzer.Err(), analyze.ErrNothingObserved) || r.Verdict != "NOTHING CHECKED" || !hasGap {
		t.Errorf("%v, %s, %v", analyzer.Err(), r.Headline, r.Coverage.Gaps)
	}
}

func TestErrGivesTheHeadline(t *testing.T) {
	analyzer := analyze.New(analyze.Options{})
	_, live := settings()
	for version := range 8 {
		live.ResourceVersion = strconv.Itoa(version + 1)
		live.Data["mode"] = []string{"fast", "safe"}[version%2]
		must(t, analyzer.Observe(watch.Event{Type: watch.Modified, Object: live}))
	}
	err := analyzer.Err()
	if !errors.Is(err, analyze.ErrProblemsFound) || !strings.Contains(err.Error(), ".data.mode") {
		t.Error(err)
	}
}

func TestProblemStaysTheVerdictBesideAMisspeltRule(t *testing.T) {
	r := regenerateSecret(t, analyze.Options{Rules: []string{analyze.RuleWriteChurn, "typo"}})
	if r.Verdict != "CHURN" || len(r.Coverage.Gaps) != 1 {
		t.Error(r.Headline, r.Coverage.Gaps)
	}
}

func TestErrorOfAWatchKeepsItsReason(t *testing.T) {
	expired := apierrors.NewResourceExpired("too old resource version")
	err := analyze.New(analyze.Options{}).Observe(watch.Event{Type: watch.Error, Object: &expired.ErrStatus})
	if !apierrors.IsResourceExpired(err) {
		t.Errorf("got %v", err)
	}
}
