package rules

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file fills in a program.Question from an object's history. Package program answers it with the pods that run a writer or a
// controller. A lineage is the object, followed by its owners. A manager name is "shared" if unrelated programs use it, as with "manager".

// QuestionOnWriter asks for the program behind one writer. It returns false for a writer that runs in no pod.
func QuestionOnWriter(lineage []*history.Track, writer history.Writer) (program.Question, bool) {
	track := lineage[0]
	q := questionOn(writer.Manager, track)
	q.User, q.Subresource = writer.User, writer.Subresource
	q.Audited = auditedPods(track, writer)
	// at is the place in the lineage of the custom resource that this writer reconciles. A controller writes a child while it
	// reconciles the owner, so the owner's type identifies the controller.
	at := slices.IndexFunc(lineage, func(t *history.Track) bool { return IsCustom(t) && isReconciledBy(t, writer.Manager) })
	// A writer that has set the ownerReference reconciles that owner, even if it has not written to it.
	if at < 0 && isCreatedBy(track, writer.Manager) && len(lineage) > 1 && IsCustom(lineage[1]) {
		at = 1
	}
	q.Reconciles = at >= 0
	// The question is now about the owner, of which a controller writes the status.
	if at > 0 {
		q.Subresource = "status"
	}
	addWork(&q, lineage[max(0, at)])
	_, isAccount := program.AccountOf(writer.User)
	// A user that is not a service account is a person or a node, unless the audit log names its pod.
	isTraceable := isAccount || len(q.Audited) > 0 || (writer.User == "" && tools.MayRunInPod(writer.Manager))
	return q, isTraceable && !tools.IsBuiltInController(writer.Manager)
}

// ScopeOf says how closely a field that a writer keeps changing is tied to the object's controller. That matters only where the manager
// has a generic name, such as "manager", and writes a custom resource outside status. The prefix of a label or an annotation then shows
// whether it belongs to the resource's own vendor. The field may be unknown.
func ScopeOf(track *history.Track, writer history.Writer, field fields.Path) program.FieldScope {
	if !IsCustom(track) || !tools.IsSharedName(writer.Manager) || writer.Subresource == "status" || field.Under("status") {
		return program.ControllersField
	}
	switch domain := domainOf(field); {
	case domain == "":
		return program.OpenField
	case areOfOneDomain(track.Ref.Group(), domain):
		return program.ControllersField
	}
	return program.ForeignField
}

// isDisputed reports whether a finding on a built-in child may come from another operator than that of its owner. That is so if
// the owner's operator has a shared manager name, and the field moves back and forth or is a label or an annotation of another vendor.
func (f *Finding) isDisputed(q program.Question) bool {
	if IsCustom(f.Track) || !q.Shared || !q.Reconciles {
		return false
	}
	domain := domainOf(f.Field)
	isOfKubernetes := areOfOneDomain(domain, "kubernetes.io") || areOfOneDomain(domain, "k8s.io")
	isOfOtherVendor := strings.Contains(domain, ".") && !isOfKubernetes && !areOfOneDomain(q.Group, domain)
	return f.mayBeTwoWriters || isOfOtherVendor
}

// domainOf returns the prefix of a label or an annotation, or "" if the field has none.
func domainOf(field fields.Path) string {
	domain, _, hasDomain := strings.Cut(field.Last().Name, "/")
	if parent := field.Parent(); !hasDomain || (!parent.Is("metadata", "annotations") && !parent.Is("metadata", "labels")) {
		return ""
	}
	return domain
}

// areOfOneDomain reports whether two DNS names are equal, or one lies within the other.
func areOfOneDomain(a, b string) bool {
	return strings.HasSuffix("."+a, "."+b) || strings.HasSuffix(b, "."+a)
}

// QuestionOnController asks for the program that reconciles an object, whatever that has written.
func QuestionOnController(track *history.Track) program.Question {
	manager := ""
	if track.WasRead() && IsCustom(track) {
		entries := track.Last().ManagedFields
		isController := func(e object.Entry) bool { return tools.MayRunInPod(e.Manager) && isReconciledBy(track, e.Manager) }
		if at := slices.IndexFunc(entries, isController); at >= 0 {
			manager = strings.Clone(entries[at].Manager)
		}
	}
	q := questionOn(manager, track)
	q.OfObject = true
	addWork(&q, track)
	// The log can come from a newer pod than the last audited write did. So if logs mention the object, keep only the pods of those logs.
	q.Audited = lists.Filter(auditedPods(track, history.Writer{Manager: manager}), func(pod string) bool {
		return q.Logs == nil || slices.ContainsFunc(q.Logs, func(m program.Mention) bool { return m.Names(pod) })
	})
	return q
}

// auditedPods returns the pods from which an audit log shows a writer's requests. A writer that is known only by its manager, or only
// by its user, is matched by that alone.
func auditedPods(track *history.Track, writer history.Writer) (pods []string) {
	isWriter := func(pod history.PodAtWork) bool {
		isSameUser := pod.User != "" && (pod.User == writer.User || writer.User == "")
		return isSameUser && (pod.Manager == writer.Manager || (writer.Manager == "" && writer.User != ""))
	}
	for _, pod := range track.PodsAtWork(isWriter) {
		pods = lists.AppendNew(pods, pod.Pod)
	}
	return pods
}

func questionOn(manager string, track *history.Track) program.Question {
	return program.Question{
		Manager:   manager,
		Programs:  tools.ManagerOf(manager, "").Programs,
		Shared:    tools.IsSharedName(manager),
		Namespace: track.Ref.Namespace,
	}
}

// addWork adds the type of the reconciled object, and the pods that have been seen at work on it.
func addWork(q *program.Question, track *history.Track) {
	if IsCustom(track) {
		q.Group, q.Kind, q.Resource = track.Ref.Group(), track.Ref.Kind, object.Plural(track.Ref.Kind)
		q.Namespace = track.Ref.Namespace
	}
	for _, reason := range track.Reasons() {
		if reason.Instance != "" {
			q.Instances = lists.AppendNew(q.Instances, program.Instance{Source: reason.Source, Name: reason.Instance})
		}
	}
	// These are the pods whose logs mention the object. They have no user. Logs that also give its kind are surer, and come first.
	for _, withKind := range []bool{true, false} {
		for _, pod := range track.PodsAtWork(func(pod history.PodAtWork) bool { return pod.User == "" && pod.WithKind == withKind }) {
			q.Logs = append(q.Logs, program.Mention{Pod: pod.Pod, WithKind: withKind})
		}
	}
}

// IsCustom reports whether an object is of a type that Kubernetes itself has no controller for.
func IsCustom(track *history.Track) bool { return !object.IsBuiltIn(track.Ref.Group()) }

// isReconciledBy reports whether a manager writes an object's status, or has set a finalizer of its API group.
func isReconciledBy(track *history.Track, manager string) bool {
	return track.WasRead() && slices.ContainsFunc(track.Last().ManagedFields, func(e object.Entry) bool {
		finalizers := value.Field(value.Field(e.Fields, "f:metadata"), "f:finalizers")
		return e.Manager == manager && (e.OwnsStatus() || strings.Contains(finalizers, track.Ref.Group()))
	})
}

// isCreatedBy reports whether a manager has set an object's ownerReferences, which the object's creator does.
func isCreatedBy(track *history.Track, manager string) bool {
	return track.WasRead() && slices.ContainsFunc(track.Last().ManagedFields, func(e object.Entry) bool {
		return e.Manager == manager && value.Field(value.Field(e.Fields, "f:metadata"), "f:ownerReferences") != ""
	})
}
