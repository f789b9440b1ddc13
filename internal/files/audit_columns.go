package files

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// eventPaths are the parts of an event that are read, in its plain form and in Google's.
var eventPaths = []string{
	"auditID", "stage", "verb", "requestURI", "userAgent", "stageTimestamp", "requestReceivedTimestamp", "timestamp",
	"user", "user.username", "impersonatedUser", "impersonatedUser.username", "requestObject", "responseObject",
	"objectRef", "objectRef.apiGroup", "objectRef.apiVersion", "objectRef.resource", "objectRef.subresource",
	"objectRef.namespace", "objectRef.name", "objectRef.resourceVersion",
	"responseStatus", "responseStatus.code", "responseStatus.reason", "responseStatus.message",

	"insertId", "labels", "protoPayload.serviceName", "protoPayload.methodName", "protoPayload.resourceName",
	"protoPayload.authenticationInfo.principalEmail", "protoPayload.requestMetadata.callerSuppliedUserAgent",
	"protoPayload.request", "protoPayload.response", "protoPayload.status.code", "protoPayload.status.message",
}

// columnPaths has the path for each column name, as columnKey writes it.
var columnPaths = func() map[string]fields.Path {
	paths := map[string]fields.Path{
		// AKS's tables rename these.
		"stagereceivedtime":   fields.Of("stageTimestamp"),
		"requestreceivedtime": fields.Of("requestReceivedTimestamp"),

		"labelscommandgkeiodryrun": fields.Of("labels", "command.gke.io/dryRun"),
	}
	for _, path := range eventPaths {
		paths[columnKey(path)] = fields.Of(strings.Split(path, ".")...)
	}
	return paths
}()

// columnKey evens out how stores spell a column: objectRef.name, object_ref_name, StageReceivedTime [UTC].
func columnKey(name string) string {
	name, _, _ = strings.Cut(name, " [")
	return strings.Map(keyRune, name)
}

func keyRune(r rune) rune {
	switch r {
	case '.', '_', '/', '@', '"':
		return -1
	}
	return unicode.ToLower(r)
}

// requestOfColumns puts an event together from the columns of a record. All may have a prefix, such as "kubernetes.audit.".
func requestOfColumns(columns []value.Member) (r request, found bool) {
	prefix, found := columnPrefix(columns)
	if !found {
		return request{}, false
	}
	event := "{}"
	for _, column := range columns {
		key, hasPrefix := strings.CutPrefix(columnKey(column.Name), prefix)
		path := columnPaths[key]
		if hasPrefix && path != nil {
			event = withCell(event, path, column)
		}
	}
	members := value.Members(event)
	if value.Find(members, "protoPayload") != "" {
		return googleRequest(members), true
	}
	r = plainRequest(members)
	return r, r.resource != "" || value.Find(members, "requestURI") != ""
}

func withCell(event string, path fields.Path, column value.Member) string {
	cell := cellValue(column.JSON)
	switch {
	case cell == "":
		return event
	case strings.HasSuffix(strings.ToLower(path[0].Name), "timestamp"):
		return path.Set(event, value.Quote(timeCell(column)))
	}
	return path.Set(event, cell)
}

// columnPrefix finds the column that every event has.
func columnPrefix(columns []value.Member) (prefix string, found bool) {
	for _, column := range columns {
		mayBeVerb := strings.HasSuffix(column.Name, "erb") || strings.HasSuffix(column.Name, "ethodName")
		if !mayBeVerb {
			continue
		}
		for _, name := range []string{"verb", "protopayloadmethodname"} {
			if prefix, found := strings.CutSuffix(columnKey(column.Name), name); found {
				return prefix, true
			}
		}
	}
	return "", false
}

// cellValue returns a cell as JSON, or "" if it is empty. Elastic puts each value in a list, and a dash for none.
func cellValue(cell string) string {
	if items := value.Items(cell); len(items) == 1 {
		cell = items[0]
	}
	if slices.Contains([]string{`""`, `"-"`, "null", `"null"`, `"None"`}, cell) {
		return ""
	}
	if value.IsString(cell) {
		return cmp.Or(mapIn(value.Text(cell)), cell)
	}
	return cell
}
