package predict

import (
	"fmt"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// findApplier decides which manager applies the manifest, and by which method.
func (p *predictor) findApplier(live *object.Object) {
	p.Applier = merge.FindApplier(p.sendable, live, p.options.FieldManager)
	isHook := tools.IsHook(p.sendable)
	helmManagers := tools.HelmManagers(live)
	hasReleaseRecord := p.options.Previous != nil
	if hasReleaseRecord && !isHook {
		p.followRecord(live, helmManagers)
	}
	// A manager that has set Helm's release annotation has Helm's code in it, unless it has only applied a copy of that annotation
	// client-side.
	marksRelease := slices.Contains(helmManagers, p.Applier.Manager) && p.Applier.Method != merge.ClientSide
	p.Applier.Helm = p.Applier.Helm || p.Applier.Manager == tools.HelmManager || marksRelease
	p.manager = tools.ManagerOf(p.Applier.Manager, "")
	// A hook, such as Helm's, is created anew on each run, unless this tool applies it like any other object.
	if isHook && !p.manager.AppliesHooks {
		p.predictHook()
	}
	if p.Applier.Inferred && !p.Applier.Helm {
		p.rivals = lists.Filter(p.Applier.Rivals(p.sendable, live), p.isSeriousRival)
	}
}

// followRecord makes Helm the applier of an object that has a release record. It does not if the user has named another manager,
// or if another tool has taken the object over. helmManagers are the managers that have set Helm's release annotation.
func (p *predictor) followRecord(live *object.Object, helmManagers []string) {
	manager, inferred := p.Applier.Manager, p.Applier.Inferred
	isHelm := manager == tools.HelmManager || slices.Contains(helmManagers, manager)
	isOtherTool := tools.ManagerOf(manager, "").Role == tools.Deployer && !tools.IsKubectl(manager)
	switch {
	case isHelm:
	case !inferred || isOtherTool:
		return
	case len(helmManagers) > 0:
		manager = helmManagers[0]
	default:
		manager = tools.HelmManager
	}
	record := p.options.Previous
	method := merge.ClientSide
	if record.ServerSide {
		method = merge.ServerSide
	}
	p.Applier = merge.ApplierOf(live, manager, method)
	p.Applier.Inferred = inferred
	p.Applier.Helm = true
	p.previous = record.Manifest
}

// isSeriousRival reports whether another manager could really be the applier. A known manager must be a deployment tool. An
// unknown manager counts only if the inferred applier is not a known deployment tool.
func (p *predictor) isSeriousRival(rival merge.Applier) bool {
	known := tools.ManagerOf(rival.Manager, "")
	if isUnknown := known.About == ""; isUnknown {
		return p.manager.Role != tools.Deployer
	}
	// A client-side entry beside a server-side applier is left from before the move to server-side apply.
	superseded := p.Applier.Method == merge.ServerSide && rival.Method == merge.ClientSide
	return known.Role == tools.Deployer && !superseded
}

// noteRivals adds a gap that says that the applier is a guess, if another applier could give another result.
func (p *predictor) noteRivals(live *object.Object) {
	if len(p.rivals) == 0 {
		return
	}
	t := p.options.Schemas.TypeOf(live.GroupVersionKind(), live)
	wouldRemove := func(rival merge.Applier) bool { return len(rival.Dropped(t, p.sendable, live)) > 0 }
	differs := len(p.Changes)+len(p.Stuck)+len(p.Immutable)+len(p.Refusals) > 0
	if !differs && !slices.ContainsFunc(p.rivals, wouldRemove) {
		return
	}
	names := lists.Map(p.rivals, func(rival merge.Applier) string { return rival.Manager })
	why := fmt.Sprintf("%s is assumed to apply this manifest, but %s also wrote some of its values; name the right "+
		"one with --field-manager",
		p.Applier.Manager, plain.List(names, 3))
	p.Gaps = append(p.Gaps, report.Gap{What: p.Object.String(), Why: why})
}
