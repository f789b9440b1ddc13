package audit

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// This file reads what every request has, whatever its verb. Most of a log comes through here, so it goes through each event once.

const (
	stageStarted = "ResponseStarted"
	podNameKey   = "authentication.kubernetes.io/pod-name"
)

// briefRequest reads an event in the API server's own format, as plainRequest does. It is faster, because it skips the parts that
// only the rules on writes need.
func briefRequest(members []value.Member) request {
	var r request
	var completed, stamped, impersonated string
	for _, member := range members {
		switch member.Name {
		case "auditID":
			r.id = value.Text(member.JSON)
		case "stage":
			r.stage = value.Text(member.JSON)
		case "verb":
			r.verb = value.Text(member.JSON)
		case "requestURI":
			r.uri = value.Text(member.JSON)
		case "user":
			r.readUser(member.JSON)
		case "impersonatedUser":
			impersonated = value.Text(value.Field(member.JSON, "username"))
		case "sourceIPs":
			r.addresses = member.JSON
		case "userAgent":
			r.userAgent = value.Text(member.JSON)
		case "objectRef":
			r.readObjectRef(member.JSON)
		case "responseStatus":
			r.status = member.JSON
		case "requestObject":
			r.body = member.JSON
		case "responseObject":
			if value.IsMap(member.JSON) {
				r.response = member.JSON
			}
		case "stageTimestamp":
			completed = value.Text(member.JSON)
		case "requestReceivedTimestamp":
			r.received = value.Text(member.JSON)
		case "timestamp":
			stamped = value.Text(member.JSON)
		}
	}
	r.user = cmp.Or(impersonated, r.user)
	r.times = []string{completed, r.received, stamped}
	r.code, _ = strconv.Atoi(value.Text(value.Field(r.status, "code"))) // 0 if it is not logged
	// The export has no status code. A logged response is taken for a success.
	if r.code == 0 && r.response != "" {
		r.code = http.StatusOK
	}
	if _, query, found := strings.Cut(r.uri, "?"); found && isQueryNeeded(query) {
		r.query, _ = url.ParseQuery(query) // what can be parsed is kept
	}
	r.unreadable = !object.IsRead(r.verb) && isUnreadable(members)
	return r
}

// isQueryNeeded is false for a query that has only a timeout or the like, and so need not be parsed.
func isQueryNeeded(query string) bool {
	return strings.Contains(query, "Selector=") || strings.Contains(query, "continue=") || strings.Contains(query, "dryRun")
}

// readUser reads the authenticated user. Its pod is the client's pod, even if it impersonates another user.
func (r *request) readUser(text string) {
	if value.IsString(text) {
		if !isFlattenedMap(text) {
			r.user = value.Text(text)
		}
		return
	}
	var pods string
	in := value.Walk(text)
	for name := range in.Members() {
		switch name {
		case "username":
			r.user = value.Text(in.Next())
		case "extra":
			for key := range in.Members() {
				if key == podNameKey {
					pods = in.Next()
				}
			}
		}
	}
	if namespace, _, isAccount := object.ServiceAccountOf(r.user); isAccount && firstOf(pods) != "" {
		r.pod = namespace + "/" + firstOf(pods)
	}
}

func (r *request) readObjectRef(text string) {
	in := value.Walk(text)
	for name := range in.Members() {
		item := in.Next()
		if item == "null" {
			continue
		}
		switch name {
		case "apiGroup":
			r.group = value.Text(item)
		case "apiVersion":
			r.version = value.Text(item)
		case "resource":
			r.resource = value.Text(item)
		case "subresource":
			r.subresource = value.Text(item)
		case "namespace":
			r.namespace = value.Text(item)
		case "name":
			r.name = value.Text(item)
		case "resourceVersion":
			r.resourceVersion = value.Text(item)
		}
	}
}

// counted returns the request as an object.Request, which has no bodies and is only counted. It returns nil for an event that is
// unreadable, has no verb, or was logged before there was an answer.
func (r *request) counted() *object.Observation {
	if r.verb == "" || r.stage == "RequestReceived" || r.unreadable {
		return nil
	}
	// One allocation is cheaper than two.
	both := &struct {
		seen    object.Observation
		request object.Request
	}{}
	program, _, _ := strings.Cut(r.userAgent, "/")
	both.request = object.Request{
		User: r.user, Program: program, Pod: r.pod,
		Verb: r.verb, Group: r.group, Version: r.version, Resource: r.resource, Subresource: r.subresource, Name: r.name,
		Selector:  plain.Join(",", r.query.Get("labelSelector"), r.query.Get("fieldSelector")),
		QueryLost: r.uri == "",
		NextPage:  r.query.Get("continue") != "",
		Code:      r.code,
	}
	request := &both.request
	// For a Namespace object, the server gives its own name as the namespace.
	if r.resource != "namespaces" {
		request.Namespace = r.namespace
	}
	if r.resource == "" {
		request.URL, _, _ = strings.Cut(r.uri, "?")
	}
	if r.pod == "" {
		// The addresses after the first are those of proxies.
		request.Address = firstOf(r.addresses)
	}
	if request.HasFailed() {
		request.Message = r.statusField("message").Str
	} else if r.code/100 == 2 && !object.IsRead(r.verb) && r.isWrite() {
		request.Result = r.result()
	}
	when := bestTime(r.times...)
	// slack is how much later the true time may be. If there is any, the log store's record around the event may have a better time.
	if when.slack > 0 {
		when = bestTime(append(r.times, r.record.at)...)
	}
	both.seen.Request = request
	both.seen.At = when.at
	both.seen.Slack = when.slack
	both.seen.Origin.TimeFlaw = when.flaw
	return &both.seen
}

// firstOf returns the first string of a list, or "". It also accepts a bare string, which some stores write for a list of one.
func firstOf(list string) string {
	first := value.Walk(strings.TrimPrefix(list, "[")).Next()
	if !value.IsString(first) {
		return ""
	}
	return value.Text(first)
}

// result says what a successful write did. Sent and Stored are the resourceVersions in the request and in the response.
func (r *request) result() *object.Result {
	result := &object.Result{
		Creates: !r.deletes() && r.subresource == "" && (r.verb == "create" || r.code == http.StatusCreated),
		Deletes: r.deletes(),
		Sent:    object.ParseResourceVersion(r.resourceVersion),
	}
	metadata := value.Field(r.response, "metadata")
	result.Stored = object.ParseResourceVersion(value.Text(value.Field(metadata, "resourceVersion")))
	if result.Creates {
		created := object.Object{Namespace: strings.Clone(r.namespace)}
		created.OwnerReferences = strings.Clone(value.Field(metadata, "ownerReferences"))
		result.Owner, _ = created.Owner()
	}
	return result
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is equal for all stages and all copies of one request. It is 0 where nothing would tell a copy from a repeat.
// The id is not enough, since a client may send the same with all its requests.
func (r *request) fingerprint(at time.Time) uint64 {
	// Without an id, only a time finer than a millisecond tells two equal requests apart.
	if r.id == "" && at.Nanosecond()%int(time.Millisecond) == 0 {
		return 0
	}
	type identity struct {
		id, user, verb, resource, name, received string
		// logged differs from stage to stage, so it only stands in for the time at which the request was received.
		logged int64
	}
	var logged int64
	if r.received == "" {
		logged = at.UnixMicro()
	}
	return maphash.Comparable(fingerprintSeed, identity{r.id, r.user, r.verb, r.resource, r.name, r.received, logged})
}
