package diff

import (
	"context"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var (
	lastAppliedMark  = fields.Of("metadata", "annotations", object.LastApplied)
	kappMark         = fields.Of("metadata", "annotations", "kapp.k14s.io/original")
	workloadSelector = fields.Of("spec", "selector")
)

// annotatedManifest returns the manifest in the last-applied annotation or in kapp's, or nil. It ignores an annotation that is out of
// date because another applier has taken over. isListed says that an app lists the object as its own.
//
// In this file, the keeper of an annotation is the managedFields entry that last wrote it. The role Deployer is that of a tool that
// applies manifests, and Hand that of a command for a single change, such as kubectl edit.
func annotatedManifest(ctx context.Context, live *object.Object, isListed bool) (*desired.Manifest, error) {
	lastApplied, err := desired.Annotated(ctx, live, report.LastAppliedRecord)
	if lastApplied != nil {
		keeper := lastAppliedKeeper(live)
		// Any other server-side applier owns the annotation only because its manifest was exported with it.
		isCopy := keeper.Applies() && !tools.IsKubectl(keeper.Manager)
		if !isCopy && !isSuperseded(keeper, lastApplied.Object, live, isListed) {
			return keptBy(keeper, lastApplied), nil
		}
	}
	original, kappErr := desired.Annotated(ctx, live, report.KappRecord)
	if original != nil {
		keeper := markedBy(live, kappMark)
		if !isSuperseded(keeper, original.Object, live, isListed) {
			return keptBy(keeper, original), nil
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, kappErr
}

// lastAppliedKeeper returns the entry that keeps the last-applied annotation up to date. The server also updates that
// annotation on a server-side apply, but only for the field manager kubectl.
func lastAppliedKeeper(live *object.Object) object.Entry {
	writer := markedBy(live, lastAppliedMark)
	for _, entry := range live.ManagedFields {
		isKubectl := entry.Manager == "kubectl" && entry.Applies() && entry.Subresource == ""
		if isKubectl && !entry.Time.Before(writer.Time) {
			return entry
		}
	}
	return writer
}

// keptBy notes the keeper as the manifest's field manager, unless that is a single command such as kubectl create.
func keptBy(keeper object.Entry, m *desired.Manifest) *desired.Manifest {
	if tools.ManagerOf(keeper.Manager, "").Role != tools.Hand {
		m.FieldManager = keeper.Manager
	}
	return m
}

// isSuperseded reports whether another applier has taken an object over since the keeper of its annotation last wrote it.
//
// The server does not say whether an applier sent a whole manifest or a few fields, and the old applier goes on owning whatever
// the new manifest lacks. So the share of the fields decides only for a manager that we do not know. A deployment tool has a
// manifest of its own, however small. In a Secret one key is enough, because the advice would be to restore an old credential.
func isSuperseded(keeper object.Entry, manifest, live *object.Object, isListed bool) bool {
	laterEntries := laterAppliers(keeper, live)
	isKeptByTool := tools.ManagerOf(keeper.Manager, "").Role == tools.Deployer && !tools.IsKubectl(keeper.Manager)
	if isListed && isKeptByTool {
		// The app still deploys the object, so another tool is a second writer. The app's own tool may have changed its method.
		laterEntries = lists.Filter(laterEntries, func(later object.Entry) bool { return later.Manager == keeper.Manager })
	}
	if len(laterEntries) == 0 {
		return false
	}
	deployers := lists.Filter(laterEntries, func(later object.Entry) bool { return deploysWhole(later, live) })
	content := contentOf(manifest, live)
	if slices.ContainsFunc(deployers, ownsContent) || countOwnedBy(deployers, content, live) > 0 {
		return true
	}
	taken := countOwnedBy(laterEntries, content, live)
	return taken > 0 && (live.Is("", "Secret") || 2*taken >= len(content))
}

// hasLeftRelease reports whether others have since applied most of a manifest whose object still has Helm's annotations.
// A smaller share is a hotfix, and the object is still in the release.
func hasLeftRelease(manifest, live *object.Object) bool {
	laterEntries := laterAppliers(markedBy(live, releaseMark), live)
	if len(laterEntries) == 0 {
		return false
	}
	content := contentOf(manifest, live)
	return 2*countOwnedBy(laterEntries, content, live) > len(content)
}

// laterAppliers returns the other entries that come from a manifest, and are not older than the keeper's.
func laterAppliers(keeper object.Entry, live *object.Object) []object.Entry {
	return lists.Filter(live.ManagedFields, func(entry object.Entry) bool {
		role := tools.ManagerOf(entry.Manager, entry.Subresource).Role
		// Commands such as kubectl rollout undo write under the name that kubectl apply --server-side has.
		updatesFromManifest := role == tools.Deployer && entry.Manager != "kubectl"
		fromManifest := entry.Subresource == "" && role != tools.Hand && (entry.Applies() || updatesFromManifest)
		return fromManifest && !entry.SameAs(keeper) && !entry.Time.Before(keeper.Time)
	})
}

// deploysWhole reports whether an entry is that of a deployment tool, and may stand for a whole manifest.
// A workload's manifest must have the selector, so a server-side apply without it is only a patch.
func deploysWhole(entry object.Entry, live *object.Object) bool {
	if tools.ManagerOf(entry.Manager, "").Role != tools.Deployer {
		return false
	}
	if !entry.Applies() || !live.RollsOut() {
		return true
	}
	owners, _ := fields.Owners([]object.Entry{entry}, workloadSelector)
	return len(owners) > 0
}

// ownsContent reports whether an entry owns anything outside metadata and status. It uses only the entry, because a sweep reads
// only the metadata of an object.
func ownsContent(entry object.Entry) bool {
	return len(value.Members(value.Without(entry.Fields, ".", "f:metadata", "f:status"))) > 0
}

// contentOf returns the values of a manifest that have an owner in the live object. Labels and annotations count only where
// there is nothing else, as in a Namespace, because tools put them on objects that they do not deploy.
func contentOf(manifest, live *object.Object) []fields.Path {
	var content, metadata []fields.Path
	for _, leaf := range fields.Leaves(fields.OwnedLayout(live), nil, fields.FoldStringData(manifest.JSON)) {
		path := leaf.Path
		isMark := path.Under("metadata", "labels") || path.Under("metadata", "annotations")
		isContent := !path.Under("metadata") && !path.Under("status")
		// A single label or annotation has a path of three parts. A shorter one is the map itself.
		if !isContent && (!isMark || len(path) < 3) {
			continue
		}
		switch owners, _ := fields.Owners(live.ManagedFields, path); {
		case len(owners) == 0:
		case isContent:
			content = append(content, path)
		default:
			metadata = append(metadata, path)
		}
	}
	if len(content) == 0 {
		return metadata
	}
	return content
}

func countOwnedBy(entries []object.Entry, paths []fields.Path, live *object.Object) int {
	return lists.Count(paths, func(path fields.Path) bool {
		owners, _ := fields.Owners(live.ManagedFields, path)
		return slices.ContainsFunc(owners, func(owner object.Entry) bool { return slices.ContainsFunc(entries, owner.SameAs) })
	})
}
