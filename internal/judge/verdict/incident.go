package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Incident is a group of findings that is shown as one block: a cause with its effects.
type Incident struct {
	// Findings are one root cause, or the findings of one manifest under one rule.
	Findings []report.Finding
	Effects  []report.Finding
	// Twins are other objects with the very same trouble.
	Twins []report.ObjectRef
}

// First is the finding that stands for the incident.
func (i *Incident) First() report.Finding { return i.Findings[0] }

// IsNew reports whether the incident has a finding that the baseline lacks.
func (i *Incident) IsNew() bool {
	return slices.ContainsFunc(slices.Concat(i.Findings, i.Effects), func(f report.Finding) bool { return f.Baseline == report.New })
}

// Incidents groups findings that are in the report's order, and folds those that are alike. It leaves out the findings for which
// HasVanished holds, because the views sum those up in one line.
func Incidents(findings []report.Finding) []*Incident {
	shown := slices.DeleteFunc(slices.Clone(findings), HasVanished)
	// A change that an apply makes alike to several objects is one incident, whatever else differs on each of them.
	ofSeveralObjects, rest := sharedChanges(shown)
	return gravestFirst(append(foldTwins(groupByCause(rest)), ofSeveralObjects...))
}

// Unfolded only puts effects under their causes. It is for a view that lists every finding, and so folds and leaves out nothing.
func Unfolded(findings []report.Finding) []*Incident { return gravestFirst(groupByCause(findings)) }

// HasVanished reports whether a finding is only about a zero value that the server does not store.
func HasVanished(f report.Finding) bool {
	return f.Display.Layout == report.Vanished && f.Severity == report.Info
}

// groupByCause puts each effect into the incident of its cause, which must come before it. CausedBy is the ID of a root cause, and
// never that of another effect. The findings of one rule on one manifest have no effects, and share an incident.
func groupByCause(findings []report.Finding) (all []*Incident) {
	byKey := map[string]*Incident{}
	for _, f := range findings {
		key := f.ID
		if f.Display.PerManifest {
			key = fmt.Sprint(f.Rule, f.Severity, f.Object.APIVersion, f.Object.Namespace, f.Object.Kind, "/", f.Object.Name)
		}
		cause, own := byKey[f.CausedBy], byKey[key]
		switch {
		case cause != nil:
			cause.Effects = append(cause.Effects, f)
		case own != nil:
			own.Findings = append(own.Findings, f)
		default:
			byKey[key] = &Incident{Findings: []report.Finding{f}}
			all = append(all, byKey[key])
		}
	}
	return all
}

// foldTwins merges the incidents that show the same trouble on different objects. The first of them stands for the rest.
func foldTwins(incidents []*Incident) (folded []*Incident) {
	// A block also says where the trouble is, whether it is new, and whether it goes on. So twins must agree on that too.
	type likeness struct {
		trouble, cluster      string
		isNew, stopped, quiet bool
	}
	firsts := map[likeness]*Incident{}
	for _, incident := range incidents {
		f := incident.First()
		key := likeness{incident.trouble(), f.Object.Cluster, incident.IsNew(), f.Evidence.Stopped, f.Evidence.Quiet}
		if first := firsts[key]; first != nil {
			first.absorb(incident)
			continue
		}
		firsts[key] = incident
		folded = append(folded, incident)
	}
	return folded
}

// absorb adds the object of a like incident to Twins. Of its effects, it keeps only those of a rule that this incident lacks.
func (i *Incident) absorb(twin *Incident) {
	i.Twins = append(i.Twins, twin.First().Object)
	for _, effect := range twin.Effects {
		if !slices.ContainsFunc(i.Effects, func(f report.Finding) bool { return f.Rule == effect.Rule }) {
			i.Effects = append(i.Effects, effect)
		}
	}
}

// trouble is equal for incidents that one description and one fix cover. Each rule chooses in Display.Fold how alike they must be.
func (i *Incident) trouble() string {
	f := i.First()
	paths := lists.Map(i.Findings, func(member report.Finding) string { return member.Path })
	sameTrouble := fmt.Sprint(f.Rule, f.Severity, f.Object.Kind, slices.Sorted(slices.Values(f.Managers)), paths)
	switch f.Display.Fold {
	case report.FoldNever:
		return f.ID
	case report.FoldByChange:
		// sharedChanges has already taken those that have a twin.
		return f.ID
	case report.FoldByMessage:
		return f.Message
	case report.FoldByReason:
		// Such a rule gives the reason for the failure as its one-line summary.
		return sameTrouble + f.Display.Brief
	case report.FoldByFix:
		return sameTrouble + withoutNames(f)
	}
	return sameTrouble
}

// withoutNames returns the advice and the error of a finding without the names and numbers that differ between like objects. It leaves
// out commands and snippets, because they are full of names and add nothing to the summary.
func withoutNames(f report.Finding) string {
	texts := lists.Map(f.Fixes, func(fix report.Fix) string { return fix.Summary })
	if failure := f.Evidence.Failure; failure != nil {
		texts = append(texts, failure.Reason, failure.Message)
	}
	text := kindAndName.ReplaceAllString(strings.Join(texts, "\n"), "$1")
	return anyWord.ReplaceAllStringFunc(text, func(word string) string {
		// The names of an object's children contain its own.
		hasOwnName := f.Object.Name != "" && strings.Contains(word, f.Object.Name)
		isName := hasOwnName || word == f.Object.Namespace
		if isName || strings.ContainsAny(word, "0123456789") {
			return ""
		}
		return word
	})
}

var (
	kindAndName = regexp.MustCompile(`\b([A-Z]\w+)/[\w.:-]+`)
	anyWord     = regexp.MustCompile(`[\w-]+`)
)
