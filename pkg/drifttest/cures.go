package drifttest

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// cure returns advice on how to fix the reconciler, or "" if the rules' advice is as good. The probe knows more than an audit
// log shows: all writes of one pass come from the reconciler.
//
// A pass is one call of the reconciler, and an exchange is one write request with its result. The forbidden ones are those that a
// settled reconciler would not make.
func cure(passes []pass) string {
	writing := lists.Filter(passes, pass.wrote)
	if len(writing) == 0 {
		return ""
	}
	last := lists.Last(writing)
	if first, second := last.undoing(); first != nil {
		return cureForUndoing(first, second)
	}
	for _, e := range last.forbidden {
		if advice := e.cure(); advice != "" {
			return advice
		}
	}
	// Only one pass of many has changed something. That is typical of a timestamp, which changes once a second.
	if len(writing) == 1 && len(passes) > 1 && slices.ContainsFunc(last.forbidden, (*exchange).changed) {
		return "The reconciler wrote in one pass only. A time in whole seconds does that. " +
			"Set such a time only when something else changes. " +
			"If the reconciler was waiting, as with RequeueAfter, let it finish before you call Settles."
	}
	return ""
}

// undoing returns two writes of which the second puts back a value that the first has changed.
func (p pass) undoing() (first, second *exchange) {
	edits := lists.Filter(p.forbidden, func(e *exchange) bool { return e.before != nil && e.after != nil && e.changed() })
	for _, writes := range lists.GroupBy(edits, func(e *exchange) object.Key { return object.KeyOf(e.Object) }) {
		first, second = writes[0], lists.Last(writes)
		isBack := func(change fields.Change) bool { return value.Equal(change.From, change.Path.In(second.after.JSON)) }
		if first != second && slices.ContainsFunc(compare(first.before, first.after), isBack) {
			return first, second
		}
	}
	return nil, nil
}

func cureForUndoing(first, second *exchange) string {
	if first.Verb == "apply" && second.Verb == "apply" && first.manager == second.manager {
		return "One pass applies the object twice as one field manager, and each apply undoes the other. " +
			"Apply it once, or give each part a field manager of its own."
	}
	return "One pass changes a field and then changes it back. Work out the final value first, and write only if that differs."
}

// cure returns advice for the well-known mistakes that one write can show, or "".
func (e *exchange) cure() string {
	switch {
	case e.Verb == "delete" && e.status.Reason == metav1.StatusReasonNotFound:
		return "Ignoring NotFound still sends the request. Delete only what a Get or a List has found."
	case e.status.Details != nil && slices.ContainsFunc(e.status.Details.Causes, isOwnerWithoutType):
		return "An owner reference has no apiVersion or no kind. " +
			"A manager's cached client fills in TypeMeta, but client.New leaves it empty. " +
			"Use controllerutil.SetControllerReference, or give the reconciler the client of a manager that is built on probe.Config()."
	case e.isRefused() || e.before == nil || e.after == nil:
		return ""
	case e.changed() && e.changedSecretData():
		return "If the reconciler generates that value, read the Secret first and keep the existing value."
	case e.changed():
		return ""
	}
	return e.cureForDropped()
}

var ownerTypeField = regexp.MustCompile(`^metadata\.ownerReferences(\[\d+\])?\.(apiVersion|kind)$`)

func isOwnerWithoutType(cause metav1.StatusCause) bool {
	isEmpty := cause.Type == metav1.CauseTypeFieldValueRequired || strings.HasPrefix(cause.Message, `Invalid value: ""`)
	return isEmpty && ownerTypeField.MatchString(cause.Field)
}

func (e *exchange) changedSecretData() bool {
	return e.Object.Kind == "Secret" && e.before.Get("data").Raw != e.after.Get("data").Raw
}

// cureForDropped is for an update that changed nothing because the server did not take what it sent.
func (e *exchange) cureForDropped() string {
	sent := e.sent()
	if sent == nil || e.Verb != "update" {
		return ""
	}
	// In each change, From is the value that was sent, and To the one that is stored.
	differing := lists.Filter(compare(sent, e.after), func(change fields.Change) bool { return !value.IsEmpty(change.From) })
	inStatus := func(change fields.Change) bool { return change.Path.Under("status") }
	// An update writes either the status or the rest. A field that is missing from the other part says nothing about the schema.
	isDropped := func(change fields.Change) bool {
		return change.To == "" && inStatus(change) == (e.Subresource == "status")
	}
	switch {
	case slices.ContainsFunc(differing, isDropped) && !object.IsBuiltIn(sent.Group()):
		return "The server drops a field that the update sends. Add it to the CRD's schema, and install the CRD again."
	case slices.ContainsFunc(differing, inStatus) && e.Subresource == "":
		return "An update of the object does not change its status. Write the status through the subresource, as Status().Update does."
	}
	return ""
}
