package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// IsUpgrade reports whether an apply makes too many changes to give each a paragraph, as the upgrade of a chart does. FoldByChange marks
// the findings that are such changes.
func IsUpgrade(findings []report.Finding) bool {
	const few = 3
	return lists.Count(findings, func(f report.Finding) bool { return f.Display.Fold == report.FoldByChange }) > few
}

// sharedChanges finds the changes that an apply makes alike to several objects. Changes to the same set of objects form one incident.
// rest has all other findings.
func sharedChanges(findings []report.Finding) (shared []*Incident, rest []report.Finding) {
	changes := lists.Filter(findings, func(f report.Finding) bool { return f.Display.Fold == report.FoldByChange })
	repeated := lists.Filter(lists.GroupBy(changes, changeOf), func(alike []report.Finding) bool { return len(alike) > 1 })
	taken := map[string]bool{}
	for _, onSameObjects := range lists.GroupBy(repeated, reachOf) {
		// The incident has the findings of the first object, and lists the other objects as its twins.
		incident := &Incident{Twins: objectsOf(onSameObjects[0][1:])}
		for _, alike := range onSameObjects {
			incident.Findings = append(incident.Findings, alike[0])
			for _, f := range alike {
				taken[f.ID] = true
			}
		}
		shared = append(shared, incident)
	}
	return shared, slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return taken[f.ID] })
}

// changeOf is equal for changes that one description covers.
func changeOf(f report.Finding) string {
	parts := []string{f.Rule, string(f.Baseline), string(f.Severity), string(f.Display.Impact), f.Path, f.Message}
	for _, d := range f.Evidence.Values {
		parts = append(parts, d.Path, string(d.Live), string(d.After), string(d.Manifest))
	}
	return strings.Join(append(parts, f.Evidence.Notes...), "\x00")
}

// reachOf is equal for changes of one rule and severity that are made to the same objects.
func reachOf(alike []report.Finding) string {
	return fmt.Sprintf("%s %s %#v", alike[0].Rule, alike[0].Severity, objectsOf(alike))
}

func objectsOf(findings []report.Finding) []report.ObjectRef {
	return lists.Map(findings, func(f report.Finding) report.ObjectRef { return f.Object })
}

// impacts is ordered from the gravest to the mildest.
var impacts = []report.Impact{report.Refusal, report.Deletion, report.Reset, report.Overwrite, report.Restart}

// gravity is lowest for the gravest impact.
func gravity(f report.Finding) int {
	if at := slices.Index(impacts, f.Display.Impact); at >= 0 {
		return at
	}
	return len(impacts)
}

// isRisky reports whether a change has an impact that deserves attention. A restart does not, since every upgrade has one.
func isRisky(f report.Finding) bool {
	return f.Display.Impact != "" && f.Display.Impact != report.Restart
}

// gravestFirst sorts the incidents, and the findings inside each by impact. Loops that have stopped come last, info findings before them,
// and quiet loops before those. Within each group, what is new comes first, then the higher severity and the graver impact.
func gravestFirst(incidents []*Incident) []*Incident {
	for _, incident := range incidents {
		slices.SortStableFunc(incident.Findings, func(a, b report.Finding) int { return gravity(a) - gravity(b) })
	}
	slices.SortStableFunc(incidents, func(a, b *Incident) int {
		first, second := a.First(), b.First()
		return cmp.Or(
			lists.FalseFirst(first.Evidence.Stopped, second.Evidence.Stopped),
			lists.FalseFirst(first.Severity == report.Info, second.Severity == report.Info),
			lists.FalseFirst(first.Evidence.Quiet, second.Evidence.Quiet),
			lists.FalseFirst(!a.IsNew(), !b.IsNew()),
			lists.FalseFirst(second.Severity.AtLeast(first.Severity), first.Severity.AtLeast(second.Severity)),
			gravity(first)-gravity(second),
			loopOrder(a, b),
		)
	})
	return incidents
}

// loopOrder orders two incidents that are equally grave. Those on manifests come first, and keep their order. Of two loops that have
// stopped, the later comes first. Otherwise it is the one that touches more objects, and then the one with more changes.
func loopOrder(a, b *Incident) int {
	first, second := a.First(), b.First()
	switch {
	case first.Display.PerManifest || second.Display.PerManifest:
		return lists.FalseFirst(!first.Display.PerManifest, !second.Display.PerManifest)
	case first.Evidence.Stopped:
		return second.Evidence.Until.Compare(first.Evidence.Until)
	}
	touched := func(i *Incident) int { return (1 + len(i.Twins)) * (1 + len(i.First().Affects)) }
	return cmp.Or(touched(b)-touched(a), second.Evidence.Changes-first.Evidence.Changes)
}
