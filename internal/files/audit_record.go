package files

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// envelope is what the record of a log store says about the events inside it.
type envelope struct {
	platform object.Platform
}

// with adds what the members of a record say. An inner record knows better than an outer one.
func (e envelope) with(members []value.Member) envelope {
	for _, member := range members {
		if showsAKS(member) {
			e.platform = object.AKS
		}
	}
	return e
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
	const longestName = 512
	if len(column.JSON) > longestName {
		return ""
	}
	if cell := cellValue(column.JSON); value.IsString(cell) {
		return value.Text(cell)
	}
	return ""
}
