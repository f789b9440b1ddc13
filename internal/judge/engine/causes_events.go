package engine

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file drops the findings that rest only on Events and add nothing to the others. That happens before findings are linked to
// their causes.

// resolveAwaiting decides on the findings that rest only on a repeated warning Event, whose message they have in Awaits. Such a finding
// is kept only if that message names an object that has a loop. At most one is kept on each object, and none if a fight on that object
// already shows Events. All other findings are kept.
func resolveAwaiting(findings []*rules.Finding) []*rules.Finding {
	kept := lists.Filter(findings, func(f *rules.Finding) bool { return f.Awaits == "" })
	isLoop := func(f *rules.Finding) bool { return f.Evidence.PeriodSeconds > 0 || f.Writes != nil }
	// This linker only looks findings up by the names of their objects, so it needs no graph of owners.
	loops := newLinker(nil, lists.Filter(kept, isLoop))
	hasEventFinding := map[*history.Track]bool{}
	for _, f := range kept {
		if f.Fight && len(f.Evidence.Events) > 0 {
			hasEventFinding[f.Track] = true
		}
	}
	for _, f := range findings {
		if f.Awaits == "" || hasEventFinding[f.Track] {
			continue
		}
		causes := loops.meantBy(f, family.NamedIn(f.Object, f.Awaits))
		at := slices.IndexFunc(causes, func(cause *rules.Finding) bool { return cause.Severity != report.Info && cause.StoresVersions() })
		if at >= 0 {
			f.SayAwaited(causes[at].Object)
			kept = append(kept, f)
			hasEventFinding[f.Track] = true
		}
	}
	return kept
}

// withoutRepeats drops a finding that is based only on Events, if a flapping finding on the same object already shows those Events.
func withoutRepeats(findings []*rules.Finding) []*rules.Finding {
	type events struct {
		track  *history.Track
		reason string
	}
	flapping := map[events]bool{}
	for _, f := range lists.Filter(findings, func(f *rules.Finding) bool { return f.Flaps }) {
		for _, event := range f.Evidence.Events {
			flapping[events{f.Track, event.Reason}] = true
		}
	}
	return lists.Filter(findings, func(f *rules.Finding) bool {
		onlyEvents := len(f.Evidence.Events) > 0 && f.Writes == nil && !f.Flaps && !f.Fight
		return !onlyEvents || !flapping[events{f.Track, f.Evidence.Events[0].Reason}]
	})
}
