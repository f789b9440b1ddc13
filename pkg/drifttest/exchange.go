package drifttest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// exchange is one write request and its result. It holds Secret values unredacted.
type exchange struct {
	Write
	at      time.Time
	manager string
	// body is the request as JSON, or "".
	body string
	// before and after are nil where the object did not exist. unreadable is why one of them is unknown.
	before, after *object.Object
	unreadable    error
	// status is the answer to a write that was refused.
	status metav1.Status
}

func (e *exchange) isRefused() bool { return e.Code >= http.StatusBadRequest }

// isDryRun detects the dry run of a delete, which has its options in the body and not in the URL.
func (e *exchange) isDryRun() bool { return e.isDelete() && value.Field(e.body, "dryRun") != "" }

func (e *exchange) isDelete() bool { return e.Verb == "delete" || e.Verb == "deletecollection" }

// takeAnswer records the server's response, and reports whether it shows what is stored now. The response to a delete, or from
// a subresource such as scale, does not.
func (e *exchange) takeAnswer(answer string) (hasOutcome bool) {
	if e.isRefused() {
		_ = json.Unmarshal([]byte(answer), &e.status) // a proxy's refusal is no Status, and has only its code
		e.after = e.before
		return true
	}
	// before is one of the objects that the request deletes, so after stays nil.
	if e.Verb == "deletecollection" {
		return true
	}
	answered := parse(answer)
	isWhole := answered != nil && answered.Kind != "PartialObjectMetadata" && (e.Subresource == "" || e.Subresource == "status")
	if !isWhole || e.Verb == "delete" {
		return false
	}
	// A review, such as a SubjectAccessReview, is not stored, and so has no resourceVersion.
	if answered.ResourceVersion != 0 {
		e.after = answered
	}
	return true
}

// ref names the object as well as the exchange allows.
func (e *exchange) ref(to target) report.ObjectRef {
	ref := report.ObjectRef{
		APIVersion: to.GroupVersion().String(),
		Kind:       object.KindOf(to.Group, to.Resource),
		Namespace:  to.namespace,
		Name:       cmp.Or(to.name, object.AnyName),
	}
	known := cmp.Or(e.after, e.before, e.sent())
	if known == nil {
		return ref
	}
	ref.Kind = known.Kind
	if to.name == "" && e.Verb == "create" {
		ref.Name = cmp.Or(known.Name, known.GenerateName+object.AnyName)
	}
	return ref
}

// sent returns the request's body if it is the whole object. It returns nil for a patch, a Scale or DeleteOptions.
func (e *exchange) sent() *object.Object {
	if e.Verb == "patch" || e.isDelete() || (e.Subresource != "" && e.Subresource != "status") {
		return nil
	}
	return parse(e.body)
}

// outcome classifies the write in the same way as the plugin classifies the writes in an audit log.
func (e *exchange) outcome() activity.Outcome {
	switch {
	case e.isRefused():
		return activity.Refused
	case !e.changed():
		return activity.StoredNothing
	case e.before == nil:
		return activity.Created
	case e.isDelete() || e.after == nil:
		return activity.Deleted
	}
	return activity.Changed
}

// changed reports whether the write made a new version.
func (e *exchange) changed() bool {
	switch {
	case e.before == nil || e.after == nil:
		return e.before != e.after
	case e.before.ResourceVersion == e.after.ResourceVersion:
		return false
	}
	return !e.wasChangedByOther()
}

// wasChangedByOther reports whether another writer made the new version, between the probe's read and this write. That is so if this
// manager's entries are unchanged and every changed field belongs to another manager.
func (e *exchange) wasChangedByOther() bool {
	// Any other verb can remove what another writer owns.
	if e.Verb != "apply" && e.Verb != "create" {
		return false
	}
	isOwn := func(entry object.Entry) bool { return entry.Manager == e.manager }
	if !slices.Equal(lists.Filter(e.before.ManagedFields, isOwn), lists.Filter(e.after.ManagedFields, isOwn)) {
		return false
	}
	entries := slices.Concat(e.before.ManagedFields, e.after.ManagedFields)
	changes := compare(e.before, e.after)
	return len(changes) > 0 && lists.All(changes, func(change fields.Change) bool {
		// A changed field without an owner was set by a webhook, so it counts as a change by this write.
		owners, _ := fields.Owners(entries, change.Path)
		return len(owners) > 0 && !slices.ContainsFunc(owners, isOwn)
	})
}

func compare(from, to *object.Object) []fields.Change {
	return fields.Comparer{Layout: fields.OwnedLayout(from, to), Leaves: true}.Objects(from, to)
}
