package audit

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// responseIn returns a logged response as a JSON map. If the export has damaged it, it returns the flaw instead.
// Both are empty if no response was logged.
func responseIn(cell string) (body string, flaw object.Flaw) {
	if !value.IsMap(cell) {
		cell = cellValue(cell)
	}
	switch {
	case cell == "":
		return "", ""
	case value.IsMap(cell) && !hasFlattenedParts(cell):
		return cell, ""
	case cell == `"skipped-too-big-size-object"`: // AKS's mark
		return "", FlawLargeBody
	case strings.HasPrefix(cell, `"{`):
		return "", FlawCutBody
	}
	return "", FlawMangledBody
}

// hasFlattenedParts reports a body whose deeper parts PowerShell has turned into text.
func hasFlattenedParts(body string) bool {
	if !strings.Contains(body, `"@{`) {
		return false
	}
	parts := gjson.GetMany(body, "metadata", "metadata.labels", "metadata.managedFields", "metadata.managedFields.0",
		"metadata.managedFields.0.fieldsV1")
	return slices.ContainsFunc(parts, func(part gjson.Result) bool { return part.Type == gjson.String })
}
