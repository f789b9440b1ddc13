package drifttest

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// target is what a request's URL names.
type target struct {
	schema.GroupVersionResource
	namespace, name, subresource string
	// objectURL is that of the object without its subresource, or of the collection.
	objectURL url.URL
}

// resourcePath allows for a server behind a prefix, and captures the group, the version and the rest.
var resourcePath = regexp.MustCompile(`^.*?/(?:api|apis/([^/]+))/(v\d[^/]*)/(.+)$`)

// targetOf parses a request's URL. It returns false for discovery, and for any other path that is not a resource.
func targetOf(address *url.URL) (to target, found bool) {
	match := resourcePath.FindStringSubmatch(address.Path)
	if match == nil {
		return target{}, false
	}
	to.Group, to.Version = match[1], match[2]
	parts := strings.Split(match[3], "/")
	// In namespaces/NAME/status and namespaces/NAME/finalize, the object is the Namespace itself.
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		to.namespace = parts[1]
		parts = parts[2:]
	}
	to.Resource = parts[0]
	if len(parts) > 1 {
		to.name = parts[1]
	}
	to.objectURL = url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	if len(parts) > 2 {
		to.subresource = parts[2]
		to.objectURL.Path = strings.TrimSuffix(address.Path, "/"+strings.Join(parts[2:], "/"))
	}
	return to, true
}

// isHousekeeping is true of what a manager writes in the background: its Events, and the Lease of its leader election.
func (t target) isHousekeeping() bool {
	isEvent := t.Resource == "events" && (t.Group == "" || t.Group == "events.k8s.io")
	return isEvent || (t.Resource == "leases" && t.Group == "coordination.k8s.io")
}

func (t target) isSecrets() bool { return t.Group == "" && t.Resource == "secrets" }

// tunnels are subresources whose requests never store anything, whatever their HTTP method.
var tunnels = []string{"exec", "attach", "portforward", "proxy"}

// writeVerb returns "" for a request that is not meant to store anything.
func (t target) writeVerb(request *http.Request) string {
	if request.URL.Query().Has("dryRun") || slices.Contains(tunnels, t.subresource) {
		return ""
	}
	contentType := types.PatchType(request.Header.Get("Content-Type"))
	switch {
	case request.Method == http.MethodPost:
		return "create"
	case request.Method == http.MethodPut:
		return "update"
	case contentType == types.ApplyYAMLPatchType, contentType == types.ApplyCBORPatchType:
		return "apply"
	case request.Method == http.MethodPatch:
		return "patch"
	case request.Method == http.MethodDelete && t.name == "":
		return "deletecollection"
	case request.Method == http.MethodDelete:
		return "delete"
	}
	return ""
}

// managerOf names the field manager as the server does.
func managerOf(request *http.Request) string {
	program, _, _ := strings.Cut(request.UserAgent(), "/")
	return cmp.Or(request.URL.Query().Get("fieldManager"), program)
}
