package audit

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// request is one audited call, whichever way it was exported.
type request struct {
	id, verb, user, userAgent             string
	group, version, resource, subresource string
	namespace, name, resourceVersion      string
	query                                 url.Values // nil where the export drops it
	markedDryRun                          bool
	platform                              object.Platform
	body, response                        string
	mutations                             []object.Mutation
	// sender is the pod of a write, as namespace/name.
	sender string
	// code is the HTTP code, or 0 if there is no answer yet. status is the log's own copy of the Status.
	code   int
	status string
	// times are the event's timestamps as text, the best first.
	times []string
	// bodyFlaw is why the response body is lost. lostRequest means that the request body is lost.
	bodyFlaw    object.Flaw
	lostRequest bool
	// unreadable means that the export has lost who wrote what.
	unreadable bool
	// record is what the log store's record around the event says: its time, its cluster and its platform.
	record envelope
	// gkeLog says which of GKE's two audit logs the event is from.
	gkeLog GKELogs

	// These are only for counting requests. received is a time, pod is the client's pod as namespace/name, and addresses is JSON.
	stage, uri, received, pod, addresses string
}

// timeOnly returns an observation that has only the time of the request. That is the event's own time, unless the time of the
// record around it is more certain.
func (r request) timeOnly() *object.Observation {
	when := bestTime(append(r.times, r.record.at)...)
	return &object.Observation{At: when.at, Slack: when.slack, Origin: object.Origin{TimeFlaw: when.flaw}}
}

// exactTime is the zero time unless the event gives its own time beyond doubt.
func (r request) exactTime() time.Time {
	if len(r.times) == 0 {
		return time.Time{}
	}
	return readInstant(r.times[0])
}

// observation returns nil unless the request is a write that was stored or refused.
func (r request) observation() *object.Observation {
	switch {
	case r.unreadable, !r.isWrite():
		return nil
	case r.isRefused():
		seen := r.timeOnly()
		seen.Refusal = r.refusal()
		if r.lostRequest {
			seen.Origin.BodyFlaw = FlawLostRequest
		}
		return seen
	case r.code/100 != 2:
		return nil
	}
	write := r.write()
	seen := r.timeOnly()
	seen.Write = write
	// A delete does not need its response, so a lost one is not a flaw.
	if r.bodyFlaw != "" && !r.deletes() {
		write.BodyLost = true
		seen.Origin.BodyFlaw = r.bodyFlaw
	}
	if r.response != "" && r.verb != object.VerbDeleteCollection {
		r.addResponse(seen)
	}
	// Even a log without bodies keeps a copy of a Status, and the server sends one only for an object that is gone.
	if r.verb == object.VerbDelete && r.statusField("status").Str == metav1.StatusSuccess {
		seen.Deleted = true
		write.UID = strings.Clone(r.statusField("details.uid").Str)
	}
	// A Kubernetes Event says nothing without its content.
	isEventWithoutBody := r.resource == "events" && seen.Object == nil
	// A create without a name still shows that its client got through.
	lacksName := write.Target.Name == "" && r.verb != "create" && r.verb != object.VerbDeleteCollection
	if lacksName || isEventWithoutBody {
		return nil
	}
	return seen
}

func (r request) deletes() bool {
	return r.verb == object.VerbDelete || r.verb == object.VerbDeleteCollection || r.isEviction()
}

func (r request) isEviction() bool { return r.verb == "create" && r.subresource == "eviction" }

func (r request) isWrite() bool {
	changesObject := r.resource != "" && (object.IsWrite(r.verb, r.subresource) || r.isEviction())
	return changesObject && !r.storesNoObject() && !r.isDryRun()
}

// storesNoObject reports a create that only asks a question or gives an order, such as a review or a Binding.
func (r request) storesNoObject() bool {
	if r.verb != "create" || r.subresource != "" {
		return false
	}
	isReview := object.IsReview(schema.GroupResource{Group: r.group, Resource: r.resource})
	isBinding := r.group == "" && r.resource == "bindings"
	if isReview || isBinding {
		return true
	}
	// An aggregated API may have more such types. Only a successful response shows that: a stored object has a resourceVersion or a uid.
	if r.response == "" || r.code/100 != 2 || r.bodyFlaw != "" {
		return false
	}
	metadata := value.Field(r.response, "metadata")
	return value.Field(metadata, "resourceVersion") == "" && value.Field(metadata, "uid") == ""
}

func (r request) isDryRun() bool {
	if r.markedDryRun || r.query.Has("dryRun") {
		return true
	}
	// A delete and an eviction may have their options in the body.
	return r.deletes() && (value.Field(r.body, "dryRun") != "" || gjson.Get(r.body, "deleteOptions.dryRun").Exists())
}

// write returns what is known from the request alone. Strings are cloned, so that they do not
// keep the whole event in memory.
func (r request) write() *object.Write {
	program, _, _ := strings.Cut(r.userAgent, "/")
	manager := cmp.Or(r.query.Get("fieldManager"), program)
	sent := cmp.Or(gjson.Get(r.body, "metadata.resourceVersion").Str, r.resourceVersion)
	target := report.ObjectRef{
		APIVersion: strings.TrimPrefix(r.group+"/"+cmp.Or(r.version, "v1"), "/"),
		Kind:       object.KindOf(r.group, r.resource),
		Name:       r.name,
	}
	if r.resource != "namespaces" {
		target.Namespace = r.namespace
	}
	write := &object.Write{
		ID:          strings.Clone(r.id),
		Verb:        strings.Clone(r.verb),
		Subresource: strings.Clone(r.subresource),
		User:        strings.Clone(r.user),
		Manager:     strings.Clone(manager),
		Pod:         r.sender,
		Mutations:   r.mutations,
		// Only the query string shows a dry run, and some exports drop it.
		MayBeDryRun: r.query == nil,
		Platform:    cmp.Or(r.platform, r.record.platform),
		Sent:        object.ParseResourceVersion(sent),
		Target:      target,
	}
	if program != manager {
		write.Program = strings.Clone(program)
	}
	// KindOf has returned the resource itself, as it does for a type that it does not know.
	if target.Kind == r.resource {
		write.Resource = strings.Clone(r.resource)
	}
	if r.verb == object.VerbDeleteCollection {
		write.LabelSelector = strings.Clone(r.query.Get("labelSelector"))
		write.FieldSelector = strings.Clone(r.query.Get("fieldSelector"))
	}
	return write
}

// addResponse adds what the server stored.
func (r request) addResponse(seen *object.Observation) {
	stored, err := object.Parse(strings.Clone(r.response))
	if err != nil || stored.Name == "" || r.isEviction() {
		return
	}
	write := seen.Write
	write.Stored = stored.ResourceVersion
	if r.subresource == "scale" {
		// The response is a Scale, not the object.
		write.Replicas = cmp.Or(stored.Get("spec.replicas").Raw, "0")
		return
	}
	if stored.Is("meta.k8s.io", "PartialObjectMetadata") {
		// The client asked for metadata alone. That is the form of the answer, and the request has the type.
		stored, _ = object.Parse(object.Typed(stored.JSON, write.Target.APIVersion, write.Target.Kind))
		seen.MetadataOnly = true
	}
	write.Target = stored.Ref()
	seen.Object = stored
	// An object is gone after the write that removes its last finalizer, or after a delete that leaves no deletionTimestamp.
	seen.Deleted = stored.IsLastVersion() || (r.verb == object.VerbDelete && !stored.Deleting)
	// Keep the request body only if it is a patch or the object itself, and not something else such as DeleteOptions.
	if r.verb == "patch" || value.Field(r.body, "kind") == value.Quote(stored.Kind) {
		write.Request = strings.Clone(r.body)
	}
}
