package audit

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// oneWord matches a proper Status reason, such as Conflict. A webhook can put any text there instead.
var oneWord = regexp.MustCompile(`^[A-Z][A-Za-z]*$`)

// isRefused reports whether the server refused the write itself. It is false for an answer about the client's login or the
// server's load, and for a write of an Event.
func (r request) isRefused() bool {
	// A PodDisruptionBudget refuses an eviction with the code that otherwise means too much load.
	isLoad := r.code == http.StatusTooManyRequests && !r.isEviction()
	aboutTheWrite := r.code != http.StatusUnauthorized && !isLoad
	return r.code >= http.StatusBadRequest && aboutTheWrite && r.resource != "events"
}

// statusField reads the server's Status from the response, or else from the log's own copy, which can lack parts.
func (r request) statusField(path string) gjson.Result {
	field := gjson.Get(r.response, path)
	if field.Exists() {
		return field
	}
	return gjson.Get(r.status, path)
}

// refusal describes a write that the server has refused.
func (r request) refusal() *object.Refusal {
	refusal := &object.Refusal{
		Write:   *r.write(),
		Code:    r.code,
		Reason:  strings.Clone(r.statusField("reason").Str),
		Message: strings.Clone(r.statusField("message").Str),
	}
	if !oneWord.MatchString(refusal.Reason) {
		refusal.Message = cmp.Or(refusal.Message, refusal.Reason)
		refusal.Reason = ""
	}
	// An export may lack the reason. A 409 for a create means that the object exists.
	if r.verb == "create" && r.code == http.StatusConflict && refusal.Reason == "" {
		refusal.Reason = string(metav1.StatusReasonAlreadyExists)
	}
	// The server writes <nil> for an error that has no field path.
	for _, field := range r.statusField("details.causes.#.field").Array() {
		if field.Str != "" && field.Str != "<nil>" {
			refusal.Fields = lists.AppendNew(refusal.Fields, strings.Clone(field.Str))
		}
	}
	if r.isEviction() {
		// The cause names the budget.
		refusal.Message = plain.Join(" ", refusal.Message, r.statusField("details.causes.0.message").Str)
	}
	refusal.Target.Name = strings.Clone(r.refusedName(refusal.Reason))
	if r.subresource == "scale" || r.deletes() {
		// The body is a Scale, an Eviction or DeleteOptions.
		return refusal
	}
	refusal.Request = strings.Clone(r.body)
	kind := value.Text(value.Field(r.body, "kind"))
	// Resource is set only if the kind could not be told from the resource's name. The request body has the real kind.
	if refusal.Resource != "" && kind != "" {
		refusal.Target.Kind = strings.Clone(kind)
	}
	return refusal
}

// refusedName returns a name that is the same for each retry. For a create with generateName, the server's Status has a new name each time.
func (r request) refusedName(reason string) string {
	name := gjson.Get(r.body, "metadata.name").Str
	prefix := gjson.Get(r.body, "metadata.generateName").Str
	switch {
	case r.verb == "create" && name == "" && prefix != "":
		return prefix + object.AnyName
	case reason == string(metav1.StatusReasonAlreadyExists):
		return cmp.Or(r.name, name, r.statusField("details.name").Str, object.AnyName)
	}
	return cmp.Or(r.name, name, object.AnyName)
}

// httpCodes has the HTTP code for each gRPC code that Cloud Logging gives to a failed call.
var httpCodes = map[int64]int{
	3:  http.StatusBadRequest,
	4:  http.StatusGatewayTimeout,
	5:  http.StatusNotFound,
	6:  http.StatusConflict,
	7:  http.StatusForbidden,
	8:  http.StatusTooManyRequests,
	9:  http.StatusBadRequest,
	10: http.StatusConflict,
	11: http.StatusBadRequest,
	14: http.StatusServiceUnavailable,
	16: http.StatusUnauthorized,
}

// googleCode returns the HTTP code of a Cloud Logging entry. Several share one gRPC code, so the response goes first.
func googleCode(payload gjson.Result) int {
	grpc := payload.Get("status.code").Int()
	answered := int(payload.Get("response.code").Int())
	message := payload.Get("status.message").Str
	// These codes are Unknown, InvalidArgument and FailedPrecondition. Any of them can stand for a 422.
	isGeneral := slices.Contains([]int64{2, 3, 9}, grpc)
	switch {
	case grpc == 0:
		return http.StatusOK
	case answered >= http.StatusBadRequest:
		return answered
	case isGeneral && strings.Contains(message, `" is invalid: `):
		return http.StatusUnprocessableEntity
	case strings.HasPrefix(message, "Request entity too large"):
		return http.StatusRequestEntityTooLarge
	}
	return cmp.Or(httpCodes[grpc], http.StatusInternalServerError)
}
