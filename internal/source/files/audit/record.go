package audit

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
)

// envelope is what the record of a log store says about the events inside it.
type envelope struct {
	// at is the record's own time, as timeCell gives it.
	at       string
	cluster  cluster
	platform object.Platform
}

var (
	aksCluster = regexp.MustCompile(`(?i)/subscriptions/([^/]+)/resourcegroups/([^/]+)/.*/managedclusters/([^/]+)`)
	eksCluster = regexp.MustCompile(`^(?:(\d+):)?/aws/eks/([^/]+)/cluster$`)
)

// NoEnvelope returns the envelope that says nothing yet. The Decoder of the documents for EachEvent must start from it.
func NoEnvelope() documents.Envelope { return &envelope{} }

// Around implements documents.Envelope.
func (e *envelope) Around(members []value.Member) documents.Envelope { return ptr.To(e.with(members)) }

// with returns the envelope with the time, cluster and platform that a record's members give. These replace those of outer records.
func (e envelope) with(members []value.Member) envelope {
	for _, member := range members {
		if isOfEvent(member.Name) {
			continue
		}
		if showsAKS(member) {
			e.platform = object.AKS
		}
		// A record names its cluster in Azure's resource id, in CloudWatch's log group, in Google's resource labels or in a column of
		// its own.
		switch columnKey(member.Name) {
		case "timegenerated", "timestamp", "time":
			e.at = cmp.Or(timeCell(member), e.at)
		case "resourceid":
			if id := aksCluster.FindStringSubmatch(strings.ToLower(cellText(member))); id != nil {
				e.cluster = cluster{Name: id[3], place: id[1] + "/" + id[2]}
				e.platform = object.AKS
			}
		case "loggroup", "loggroupname", "log":
			if group := eksCluster.FindStringSubmatch(cellText(member)); group != nil {
				e.cluster = cluster{Name: group[2], place: group[1]}
				e.platform = object.EKS
			}
		case "resource":
			labels := gjson.Get(cellValue(member.JSON), "labels")
			if name := labels.Get("cluster_name").Str; name != "" {
				place := plain.Join("/", labels.Get("project_id").Str, labels.Get("location").Str)
				e.cluster = cluster{Name: name, place: place}
			}
		case "resourcelabelsclustername", "clustername", "cluster":
			e.cluster.Name = cmp.Or(cellText(member), e.cluster.Name)
		}
	}
	return e
}

// isOfEvent reports a member of the audit event itself, so that a plain log needs no call of columnKey. A store may put its own
// members beside those.
func isOfEvent(name string) bool {
	switch name {
	case "kind", "apiVersion", "level", "auditID", "stage", "requestURI", "verb", "user", "sourceIPs", "userAgent", "objectRef",
		"responseStatus", "requestObject", "responseObject", "requestReceivedTimestamp", "stageTimestamp", "annotations":
		return true
	}
	return false
}

// showsAKS goes by the names of AKS's log categories and tables, and by a spelling that only those tables have.
func showsAKS(member value.Member) bool {
	switch member.Name {
	case "category", "Category":
		return strings.HasPrefix(cellText(member), "kube-audit")
	case "type", "Type":
		return strings.HasPrefix(cellText(member), "AKSAudit")
	}
	return member.Name == "RequestUri"
}

// cellText returns a cell that is short enough to be a name, or "".
func cellText(column value.Member) string {
	const maxName = 512
	if len(column.JSON) > maxName {
		return ""
	}
	if cell := cellValue(column.JSON); value.IsString(cell) {
		return value.Text(cell)
	}
	return ""
}
