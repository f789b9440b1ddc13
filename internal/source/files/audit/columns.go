package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Some log stores export an audit event as a row of a table, with a column for each field. This file puts the event together again.

// eventPaths are the parts of an event that are read: first in the API server's own format, then in that of Google Cloud Logging.
var eventPaths = []string{
	"auditID", "stage", "verb", "requestURI", "userAgent", "stageTimestamp", "requestReceivedTimestamp", "timestamp",
	"sourceIPs",
	"annotations", "user", "user.username", "impersonatedUser", "impersonatedUser.username", "requestObject", "responseObject",
	"objectRef", "objectRef.apiGroup", "objectRef.apiVersion", "objectRef.resource", "objectRef.subresource",
	"objectRef.namespace", "objectRef.name", "objectRef.resourceVersion",
	"responseStatus", "responseStatus.code", "responseStatus.reason", "responseStatus.message",

	"insertId", "protoPayload.serviceName", "protoPayload.methodName", "protoPayload.resourceName",
	"protoPayload.authenticationInfo.principalEmail", "protoPayload.requestMetadata.callerSuppliedUserAgent",
	"protoPayload.request", "protoPayload.response", "protoPayload.status.code", "protoPayload.status.message",
}

// outerColumns are the columns whose cell is a map with further columns in it. They are spelt as columnKey returns them.
var outerColumns = []string{
	"labels", "protopayload", "protopayloadauthenticationinfo", "protopayloadrequestmetadata", "protopayloadstatus",
}

// columnPaths has the path for each column name, as columnKey writes it.
var columnPaths = func() map[string]fields.Path {
	paths := map[string]fields.Path{
		// AKS's tables rename these.
		"stagereceivedtime":   fields.Of("stageTimestamp"),
		"requestreceivedtime": fields.Of("requestReceivedTimestamp"),
		// BigQuery renames these.
		"protopayloadrequestjson":  fields.Of("protoPayload", "request"),
		"protopayloadresponsejson": fields.Of("protoPayload", "response"),

		"labelscommandgkeiodryrun": fields.Of("labels", "command.gke.io/dryRun"),
	}
	for _, path := range eventPaths {
		paths[columnKey(path)] = fields.Of(strings.Split(path, ".")...)
	}
	return paths
}()

// columnKey evens out how stores spell a column: objectRef.name, object_ref_name, StageReceivedTime [UTC].
// BigQuery has protopayload_auditlog for protoPayload.
func columnKey(name string) string {
	name, _, _ = strings.Cut(name, " [")
	return strings.Replace(strings.Map(keyRune, name), "payloadauditlog", "payload", 1)
}

func keyRune(r rune) rune {
	switch r {
	case '.', '_', '/', '@', '"', ' ':
		return -1
	}
	return unicode.ToLower(r)
}

// requestOfColumns puts an event together from the columns of a record. All may have a prefix, such as "kubernetes.audit.".
// found is false if the record is not an audit event.
func (s *eventSearch) requestOfColumns(columns []value.Member) (r request, found bool) {
	prefix, found := columnPrefix(columns)
	if !found {
		return request{}, false
	}
	event := withColumns("{}", columns, prefix, "")
	isGoogle := value.Field(event, "protoPayload") != ""
	read, sent, answered := s.plainRequest, "requestObject", "responseObject"
	if isGoogle {
		read, sent, answered = googleRequest, "protoPayload.request", "protoPayload.response"
	}
	// A store may have spread each body over many columns. A body is sound if it can be rebuilt exactly.
	event, sentIsSound := withSpreadBody(event, columns, sent)
	event, answerIsSound := withSpreadBody(event, columns, answered)
	r = read(value.Members(event))
	r.lostRequest = r.lostRequest || !sentIsSound
	// An export of chosen columns has only part of the object.
	isPartial := r.response != "" && value.Field(r.response, "kind") == ""
	if !answerIsSound || isPartial {
		r.bodyFlaw = FlawSpreadBody
	}
	return r, isGoogle || r.resource != "" || value.Field(event, "requestURI") != ""
}

// withColumns copies each known column into the event's JSON, and returns the result. prefix is what all column keys start with.
// If the columns are the members of one of the outerColumns, outer is the key of that column.
func withColumns(event string, columns []value.Member, prefix, outer string) string {
	for _, column := range columns {
		key, hasPrefix := strings.CutPrefix(columnKey(outer+column.Name), prefix)
		path := columnPaths[key]
		switch {
		case !hasPrefix:
		case slices.Contains(outerColumns, key):
			event = withColumns(event, value.Members(cellValue(column.JSON)), "", key)
		case path != nil:
			event = withCell(event, path, column)
		}
	}
	return event
}

// withCell sets one field of the event from a column, unless the cell is empty. A time keeps what the column's name says of its zone.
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

// columnPrefix returns what the store has put before the name of each column. It learns that from the column of the verb, or
// Google's equivalent, which every event has.
func columnPrefix(columns []value.Member) (prefix string, found bool) {
	for _, column := range columns {
		if !mayBeVerb.MatchString(column.Name) {
			continue
		}
		for _, name := range []string{"verb", "protopayloadmethodname", "protopayload"} {
			if prefix, found := strings.CutSuffix(columnKey(column.Name), name); found {
				return prefix, true
			}
		}
	}
	return "", false
}

// mayBeVerb is a quick test that avoids calling columnKey for most columns.
var mayBeVerb = regexp.MustCompile(`(?i)verb$|method[_ ]?name$|^proto[_ ]?payload(?:_auditlog)?$`)

// cellValue returns a cell as JSON, or "" if it is empty. Elastic puts each value in a list, and a dash for none.
func cellValue(cell string) string {
	// A JSON patch with one operation is a list too, and must stay one.
	if items := value.Items(cell); len(items) == 1 && value.Field(items[0], "op") == "" {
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
