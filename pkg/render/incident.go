package render

import (
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// incident is what reads as one block.
type incident struct {
	// findings are one root cause, or the findings of one manifest under one rule.
	findings []report.Finding
	effects  []report.Finding
	// twins are other objects with the very same trouble.
	twins []report.ObjectRef
}

func (i *incident) first() report.Finding { return i.findings[0] }

var manifestRules = []string{"immutable-field", "rejected-manifest", "unknown-field", "stuck-removal", "pending-removal", "drift", "missing-object", "phantom-diff"}

func isManifest(f report.Finding) bool { return slices.Contains(manifestRules, f.Rule) }

func incidentsOf(findings []report.Finding) []*incident {
	var all []*incident
	byKey := map[string]*incident{}
	for _, f := range findings {
		key := f.ID
		if isManifest(f) {
			key = fmt.Sprint(f.Rule, f.Severity, f.Object.APIVersion, f.Object.Namespace, f.Object)
		}
		switch {
		case byKey[f.CausedBy] != nil:
			byKey[f.CausedBy].effects = append(byKey[f.CausedBy].effects, f)
		case byKey[key] != nil:
			byKey[key].findings = append(byKey[key].findings, f)
		default:
			byKey[key] = &incident{findings: []report.Finding{f}}
			all = append(all, byKey[key])
		}
	}
	bySignature := map[string]*incident{}
	return slices.DeleteFunc(all, func(i *incident) bool {
		signature := i.signature()
		first := bySignature[signature]
		if first == nil {
			bySignature[signature] = i
			return false
		}
		first.twins = append(first.twins, i.first().Object)
		// The twin's own details are left out, but no rule goes unmentioned.
		for _, effect := range i.effects {
			if !slices.ContainsFunc(first.effects, func(f report.Finding) bool { return f.Rule == effect.Rule }) {
				first.effects = append(first.effects, effect)
			}
		}
		return true
	})
}

// signature is equal for incidents that one description and one fix cover.
func (i *incident) signature() string {
	f := i.first()
	signature := fmt.Sprint(f.Rule, f.Severity, f.Object.Kind, slices.Sorted(slices.Values(f.Managers)))
	for _, member := range i.findings {
		signature += member.Path
	}
	switch f.Rule {
	case "phantom-diff":
		return signature
	case "status-only-manager":
		return f.Message
	case "missing-object":
		return signature + fmt.Sprint(f.Fixes)
	case "ondelete-revision-mismatch":
		return f.ID
	}
	if isManifest(f) {
		return f.ID
	}
	return signature
}
