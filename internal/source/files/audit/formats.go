package audit

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// plainRequest reads an event in the API server's own format. It reads the whole event only for a write whose details are wanted.
func (s *eventSearch) plainRequest(members []value.Member) request {
	get := func(name string) gjson.Result { return gjson.Parse(value.Find(members, name)) }
	verb := get("verb").Str
	if s.detail == Requests || !object.IsWrite(verb, "") {
		return briefRequest(members)
	}
	_, rawQuery, _ := strings.Cut(get("requestURI").Str, "?")
	query, _ := url.ParseQuery(rawQuery) // what can be parsed is kept

	stage := get("stage").Str
	complete := stage == "ResponseComplete" || stage == ""
	status := get("responseStatus")
	code := int(status.Get("code").Int())
	switch {
	// A request is logged at several stages. Only the last one counts, and code 0 makes the others be ignored.
	case !complete:
		code = 0
	// The export has no status code. A logged response is taken for a success.
	case code == 0 && get("responseObject").Exists():
		code = http.StatusOK
	}

	response, bodyFlaw := responseIn(value.Find(members, "responseObject"))
	if response == "" && strings.Contains(value.Find(members, "annotations"), `"audit.k8s.io/truncated":"true"`) {
		bodyFlaw = FlawLargeBody
	}

	r := request{
		id:          get("auditID").Str,
		verb:        verb,
		user:        cmp.Or(get("impersonatedUser").Get("username").Str, get("user").Get("username").Str),
		userAgent:   get("userAgent").Str,
		times:       []string{get("stageTimestamp").String(), get("requestReceivedTimestamp").String(), get("timestamp").String()},
		query:       query,
		sender:      senderPod(value.Find(members, "user")),
		platform:    platformOf(members),
		body:        get("requestObject").Raw,
		response:    response,
		bodyFlaw:    bodyFlaw,
		lostRequest: isFlattenedMap(get("requestObject").Raw),
		unreadable:  isUnreadable(members),
		code:        code,
		status:      status.Raw,
		mutations:   mutationsIn(value.Find(members, "annotations")),
	}
	r.readObjectRef(value.Find(members, "objectRef"))
	return r
}

// isUnreadable reports a write that an export has left without its target, or whose maps it has turned into text.
func isUnreadable(members []value.Member) bool {
	target := value.Find(members, "objectRef")
	if target == "" {
		// Only a request for a resource, below /api or /apis, must have an objectRef. The value is JSON, and so starts with a quote.
		return strings.HasPrefix(value.Find(members, "requestURI"), `"/api`)
	}
	// Some stores have the bare name as the user, which is not damage.
	return value.IsString(target) || value.IsString(value.Find(members, "responseStatus")) || isFlattenedMap(value.Find(members, "user"))
}

// isFlattenedMap reports a string that is what is left of a map: JSON that is cut off, or PowerShell's @{name=value}.
func isFlattenedMap(cell string) bool {
	return strings.HasPrefix(cell, `"{`) || strings.HasPrefix(cell, `"@{`)
}

// platformOf recognises the platform from the event itself, because the record around it seldom shows which platform wrote it.
func platformOf(members []value.Member) object.Platform {
	user := value.Find(members, "user")
	if named := object.PlatformOfUser(value.Text(value.Field(user, "username"))); named != "" {
		return named
	}
	// Amazon's build of kubectl is used with other clusters too.
	agent := value.Find(members, "userAgent")
	isEKSBuild := strings.Contains(agent, "-eks-") && !strings.HasPrefix(agent, `"kubectl`)
	hasEKSIdentity := strings.Contains(user, `"arn:aws`) || strings.Contains(user, `"eks:`)
	annotations := value.Find(members, "annotations")
	hasEKSRule := strings.Contains(annotations, "EKS Access Policy") || strings.Contains(annotations, `\"eks:`)
	if isEKSBuild || hasEKSIdentity || hasEKSRule || strings.Contains(annotations, "eks.amazonaws.com/") {
		return object.EKS
	}
	return ""
}

// googleRequest reads a Cloud Logging entry, whose resourceName is GROUP/VERSION[/namespaces/NS]/RESOURCE/NAME[/SUB].
func googleRequest(members []value.Member) request {
	payload := gjson.Parse(value.Find(members, "protoPayload"))
	parts := strings.Split(payload.Get("resourceName").Str, "/")
	// Calls of GKE's own API, such as those that resize a cluster, lie in the same log.
	isKubernetes := payload.Get("serviceName").Str != "container.googleapis.com"
	if len(parts) < 3 || !isKubernetes {
		return request{}
	}
	method := payload.Get("methodName").Str
	response, bodyFlaw := responseIn(payload.Get("response").Raw)
	r := request{
		id:          value.Text(value.Find(members, "insertId")),
		verb:        method[strings.LastIndexByte(method, '.')+1:],
		user:        payload.Get("authenticationInfo.principalEmail").Str,
		userAgent:   payload.Get("requestMetadata.callerSuppliedUserAgent").Str,
		times:       []string{value.Text(value.Find(members, "timestamp"))},
		addresses:   payload.Get("requestMetadata.callerIp").Raw,
		version:     parts[1],
		platform:    object.GKE,
		body:        value.With(payload.Get("request").Raw, "@type", ""),
		response:    value.With(response, "@type", ""),
		bodyFlaw:    bodyFlaw,
		lostRequest: isFlattenedMap(payload.Get("request").Raw),
		code:        googleCode(payload),
		status:      payload.Get("status").Raw,
	}
	if parts[0] != "core" {
		r.group = parts[0]
	}
	// The entry has no query string, but a label for this one parameter.
	r.markedDryRun = value.Field(value.Find(members, "labels"), "command.gke.io/dryRun") != ""
	parts = parts[2:]
	if isInNamespace(parts) {
		r.namespace = parts[1]
		parts = parts[2:]
	}
	parts = append(parts, "", "") // name and subresource may be absent
	r.resource = parts[0]
	r.name = parts[1]
	r.subresource = parts[2]
	r.gkeLog = gkeLogOf(value.Text(value.Find(members, "logName")), r)
	return r
}

// isInNamespace tells namespaces/NS/RESOURCE from a Namespace and its own subresources.
func isInNamespace(parts []string) bool {
	if len(parts) < 3 || parts[0] != "namespaces" {
		return false
	}
	return parts[2] != "status" && parts[2] != "finalize"
}
