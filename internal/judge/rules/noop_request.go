package rules

import (
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file compares the body of a write that stored nothing with the stored object. What differs is what the client keeps
// trying to change.

// undoneBy returns the fields that a write asks to change, and that the server has left as they were. In each change, From is the
// request's value and To the stored one, with "" for absent. write.Request is the body, if the audit log has it.
func undoneBy(stored *object.Object, write *object.Write) []fields.Change {
	if stored == nil || write.Request == "" {
		return nil
	}
	isToStatus := write.Subresource == "status"
	// Status changes often, so a write to it can be compared only with the very version that it left, which is write.Stored.
	if isToStatus && stored.ResourceVersion != write.Stored {
		return nil
	}
	wanted, isWhole := wantedBy(stored, write)
	if wanted == "" {
		return nil
	}
	comparer := fields.Comparer{Layout: fields.OwnedLayout(stored), Positions: true, Leaves: true}
	return lists.Filter(comparer.Values(nil, wanted, stored.JSON), func(change fields.Change) bool {
		path := change.Path
		isServerMetadata := path.Under("metadata") && !path.Under("metadata", "labels") && !path.Under("metadata", "annotations")
		// A write to status changes only status, and any other write changes all but status.
		isOutOfReach := path.Under("status") != isToStatus
		if isServerMetadata || isOutOfReach || path.Is("apiVersion") || path.Is("kind") {
			return false
		}
		// A client from before dual-stack Services neither sends nor compares these.
		isDualStack := stored.Is("", "Service") && (path.Under("spec", "clusterIPs") || strings.HasPrefix(path.String(), ".spec.ipFamil"))
		// An apply asks only for the fields that it sets. But it replaces an atomic list as a whole, so the defaults in one do differ.
		return (isWhole && !isDualStack) || isDefaultInAtomicList(change) || (!isWhole && isDefaultInAtomicMap(stored, write, change))
	})
}

// wantedBy returns the object as a write would leave it if the server changed nothing, or "" if that is not known.
// For an apply, isWhole is false: a field that it leaves out may stay.
func wantedBy(stored *object.Object, write *object.Write) (wanted string, isWhole bool) {
	body := []byte(write.Request)
	switch {
	case value.Field(write.Request, "kind") != "":
		// A body with a kind is an object, as an update or an apply sends it.
		return write.Request, write.Verb == "update"
	case value.IsList(write.Request):
		return withJSONPatch(stored.JSON, write.Request), true
	case strings.Contains(write.Request, `"$`):
		// Only a strategic merge patch has such directives, and its lists are not whole.
		return "", false
	}
	patched, _ := jsonpatch.MergePatch([]byte(stored.JSON), body) // empty for a body that is not JSON
	// An audit log does not say the type of a patch. Only built-in types take a strategic one.
	if object.IsBuiltIn(stored.Group()) && hasPartialList(stored.JSON, string(patched)) {
		return "", false
	}
	return string(patched), true
}

// hasPartialList reports whether a list lacks items of the stored one, or most of an item's fields, as in a strategic merge patch.
func hasPartialList(stored, wanted string) bool {
	storedItems, wantedItems := value.Items(stored), value.Items(wanted)
	for i, item := range storedItems {
		if i >= len(wantedItems) || 2*value.Size(wantedItems[i]) < value.Size(item) {
			return true
		}
	}
	return slices.ContainsFunc(value.Members(wanted), func(m value.Member) bool {
		return hasPartialList(value.Field(stored, m.Name), m.JSON)
	})
}

// isDefaultInAtomicList reports whether the stored object has a field that the request lacks, inside a list whose items have no keys.
func isDefaultInAtomicList(change fields.Change) bool {
	inAtomicList := slices.ContainsFunc(change.Path, func(e fields.Element) bool { return e.Kind == fields.ByIndex })
	return change.From == "" && inAtomicList
}

// isDefaultInAtomicMap reports whether an applier owns a field that its request lacks. That happens only inside a map that is owned as
// a whole, such as a fieldRef.
func isDefaultInAtomicMap(stored *object.Object, write *object.Write, change fields.Change) bool {
	owners, _ := fields.Owners(stored.ManagedFields, change.Path)
	isApplier := func(e object.Entry) bool { return e.Applies() && e.Manager == write.Manager }
	return change.From == "" && slices.ContainsFunc(owners, isApplier)
}

// hasChanged reports whether the data shows a change to a field, or to one above or below it.
func hasChanged(track *history.Track, path fields.Path) bool {
	return slices.ContainsFunc(track.Series(), func(s *history.Series) bool { return s.Path.Overlaps(path) })
}

// noteDroppedFields is for a loop of updates that do store something. A field that each of them sends in vain can be why the
// client never finds the object as it wants it.
func (f *Finding) noteDroppedFields() {
	for _, a := range f.Track.Activities(activity.Changed) {
		if a.Request == nil || a.Request.Verb != "update" || !slices.Contains(f.Managers, a.Request.Manager) {
			continue
		}
		dropped := lists.Filter(undoneBy(f.Track.Last(), a.Request), func(change fields.Change) bool {
			// A field that was seen to change has been stored, and then removed by someone.
			wasStored := hasChanged(f.Track, change.Path)
			return change.To == "" && !value.IsEmpty(change.From) && change.Path.Under("spec") && !wasStored
		})
		if len(dropped) == 0 {
			continue
		}
		missing := dropped[0].Path.FirstMissing(f.Track.Last().JSON)
		f.note("The last update by %s also sent %s, which the server does not store.", a.Request.Manager, missing)
		f.Fixes = slices.Insert(f.Fixes, 0, report.Fix{Summary: fmt.Sprintf("Stop %s from sending %s. While the server drops that "+
			"field, the stored object never equals the one that %[1]s wants.", a.Request.Manager, missing)})
		return
	}
}

// explainRequest says how the body of a write that stored nothing differs from the stored object.
func explainRequest(f *Finding, write *object.Write) {
	const maxPaths = 12
	undone := undoneBy(f.Track.Last(), write)
	f.Evidence.Paths = lists.Map(lists.Head(undone, maxPaths), func(change fields.Change) string { return change.Path.String() })
	if len(undone) > 0 {
		f.Display.Brief = plain.Count(f.Evidence.Changes, "write") + " that differ from the stored object in " + undone[0].Path.String()
	}
	var webhooks []string
	for _, change := range undone {
		if webhook := history.WebhookBehind(write, f.Track.Last(), change.Path); webhook != "" {
			webhooks = lists.AppendNew(webhooks, webhook)
		}
	}
	switch {
	case len(webhooks) > 0:
		f.note("The request differs from the stored object in the fields below. Admission changes some of them back, by the webhook %s.",
			plain.List(webhooks, 3))
	case write.Request == "{}" || write.Request == "[]":
		f.note("The patch is empty, so the client has found no difference and sends it anyway.")
	case len(undone) == 0:
	case lists.All(undone, isDefaultInAtomicList):
		f.note("Likely cause: the server adds these defaults inside an atomic list. " +
			"The request lacks them, so it never equals the stored object.")
	case lists.All(undone, func(change fields.Change) bool { return change.From == "" }):
		f.note("Likely cause: the request removes the fields below, and the server or a webhook fills them in again.")
	default:
		f.note("Likely cause: the request differs from the stored object in the fields below, " +
			"and the server or a webhook changes them back.")
	}
}
