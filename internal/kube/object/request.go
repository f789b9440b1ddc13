package object

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// The verbs that read.
const (
	VerbGet   = "get"
	VerbList  = "list"
	VerbWatch = "watch"
)

// IsRead reports whether a verb is get, list or watch.
func IsRead(verb string) bool { return verb == VerbGet || verb == VerbList || verb == VerbWatch }

// Request is one call of any verb, without its bodies. Its strings may be parts of a long text: clone what is kept.
type Request struct {
	User string `json:"user,omitempty"`
	// Program is the user agent up to its first slash.
	Program string `json:"program,omitempty"`
	// Pod is the one whose token was used, as NAMESPACE/NAME. Address is where the request came from, if no pod is known.
	Pod     string `json:"pod,omitempty"`
	Address string `json:"address,omitempty"`

	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Version     string `json:"version,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	// URL is the path of a request for no resource.
	URL string `json:"url,omitempty"`

	// Selector has the label selector and the field selector. QueryLost means that the data lacks the query string, so Selector
	// and NextPage are unknown.
	Selector  string `json:"selector,omitempty"`
	QueryLost bool   `json:"queryLost,omitempty"`
	// NextPage marks a request that only goes on with an earlier list.
	NextPage bool `json:"-"`

	// Code is that of the answer, or 0 if it is not known. Message is that of a refusal.
	Code    int    `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	// Result is set for a successful write to a stored object.
	Result *Result `json:"-"`
}

// Result is what an audit event shows of the effect of a write.
type Result struct {
	Creates, Deletes bool
	// Sent and Stored are the resourceVersions of request and response, 0 where not logged.
	Sent, Stored uint64
	// Owner is that of a created object, where the response shows one.
	Owner report.ObjectRef
}

// GroupResource is the type that is asked for.
func (r *Request) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// Target is what is asked for. A whole type is named AnyName, and a custom type has its resource in place of its kind.
func (r *Request) Target() report.ObjectRef {
	return report.ObjectRef{
		APIVersion: strings.TrimPrefix(r.Group+"/"+cmp.Or(r.Version, "v1"), "/"),
		Kind:       KindOf(r.Group, r.Resource),
		Namespace:  r.Namespace,
		Name:       cmp.Or(r.Name, AnyName),
	}
}

// HasFailed reports whether the server answered with an error.
func (r *Request) HasFailed() bool { return r.Code >= http.StatusBadRequest }

// Clone returns a copy that does not keep the audit event in memory.
func (r *Request) Clone() *Request {
	clone := *r
	texts := []*string{
		&clone.User, &clone.Program, &clone.Pod, &clone.Address, &clone.Verb, &clone.Group, &clone.Version, &clone.Resource,
		&clone.Subresource, &clone.Namespace, &clone.Name, &clone.URL, &clone.Selector, &clone.Message,
	}
	// They share one allocation.
	var all strings.Builder
	size := 0
	for _, text := range texts {
		size += len(*text)
	}
	all.Grow(size)
	for _, text := range texts {
		start := all.Len()
		all.WriteString(*text)
		*text = all.String()[start:]
	}
	return &clone
}

// ServiceAccountOf returns the namespace and the name of the service account that a user is.
func ServiceAccountOf(user string) (namespace, name string, isAccount bool) {
	account, isAccount := strings.CutPrefix(user, "system:serviceaccount:")
	if !isAccount {
		return "", "", false
	}
	return strings.Cut(account, ":")
}

// IsNodeUser reports whether a user is the one that Kubernetes gives to a kubelet.
func IsNodeUser(user string) bool { return strings.HasPrefix(user, "system:node:") }

// Reads sums up equal reads for a recording, which would otherwise be as long as the audit log.
type Reads struct {
	Request *Request `json:"request,omitempty"`
	Spans   []Span   `json:"spans,omitempty"`
	// Others counts the reads that no finding needs. It is set only if Request is nil.
	Others int `json:"others,omitempty"`
}

// Span counts the requests in a stretch of time. Count has all of them, while Repeats counts those of one reconcile pass only once.
// Pause is the longest time between two.
type Span struct {
	First   time.Time     `json:"first"`
	Last    time.Time     `json:"last"`
	Count   int           `json:"count"`
	Repeats int           `json:"repeats"`
	Pause   time.Duration `json:"pause,omitempty"`
}

// Load is what a live server reports about its own traffic. Several with the same Basis are added together.
type Load struct {
	// Basis is where the counts come from, such as the server's counters or a sample of its requests in flight.
	Basis        report.Basis
	Since, Until time.Time
	Requests     []CountedRequest
	// WholeServer means that the requests cannot be narrowed to what the user asks about, so that only their sum is of use.
	WholeServer bool
	Types       []StoredType
}

// CountedRequest is a request, with how often it was made.
type CountedRequest struct {
	Request
	Count int
	// StoredNothing is how many of them are known to have made no version.
	StoredNothing int
}

// StoredType is what a server says of a type. Each part but the resource may be unknown, and is then the zero value.
type StoredType struct {
	schema.GroupResource
	Kind    string
	Objects int
	Bytes   int64
	// Versions is how many were stored during the Load.
	Versions int
}

// IsReview reports whether creating this resource only asks who someone is or what they may do, and stores nothing.
func IsReview(resource schema.GroupResource) bool {
	isAboutAccess := strings.Contains(resource.Group, "authorization.") || strings.Contains(resource.Group, "authentication.")
	return isAboutAccess && strings.HasSuffix(resource.Resource, "reviews")
}
