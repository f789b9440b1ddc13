package engine

import (
	"cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
)

// Judge runs the manifest rules on one prediction. It is safe for concurrent use.
func Judge(prediction *predict.Prediction, kubectl remedy.Kubectl) []*rules.Finding {
	type identity struct{ rule, path string }
	reported := map[identity]bool{}
	firstAt := map[string]*rules.Finding{}
	var findings []*rules.Finding
	for _, f := range rules.CheckManifest(&rules.World{Kubectl: kubectl}, rules.Of(rules.Diff), prediction) {
		// A server can give several causes for one field.
		if reported[identity{f.Rule, f.Path}] {
			continue
		}
		reported[identity{f.Rule, f.Path}] = true
		firstAt[f.Path] = cmp.Or(firstAt[f.Path], f)
		findings = append(findings, f)
	}
	for _, f := range findings {
		// Follows names the field whose change brings this one about, as when a webhook reacts to it.
		if f.Follows != nil {
			f.Cause = firstAt[f.Follows.String()]
		}
	}
	settleIDs(findings, "")
	return findings
}
