package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	schemaRoot = ".schema.openAPIV3Schema"
	// maxSchema is the most bytes of a whole new or dropped part of a schema that are spelt out.
	maxSchema = 1000
)

// isSchema reports whether to shorten a finding as a change to a CRD's schema, where most changes are to descriptions. With --full,
// nothing is shortened.
func (v *view) isSchema(f report.Finding) bool {
	return !v.full && f.Object.Kind == "CustomResourceDefinition" && strings.HasPrefix(f.Path, ".spec.versions")
}

// schemaChanges counts the descriptions that change, and shows all else under the version that has it.
func schemaChanges(changes []report.FieldChange, lines changeLines) {
	descriptions := lists.Count(changes, isDescription)
	rest := lists.Filter(changes, func(change report.FieldChange) bool { return !isDescription(change) })
	for _, ofVersion := range lists.Runs(rest, versionOf) {
		version, inner := versionOf(ofVersion[0]), lines
		if version != "" {
			lines.heading(version, "")
			inner = lines.nested()
		}
		for _, change := range ofVersion {
			change.Path = cmp.Or(shortSchemaPath(strings.TrimPrefix(change.Path, version)), change.Path)
			change.From, change.To = outline(change.From), outline(change.To)
			inner.field(change)
		}
	}
	if descriptions > 0 {
		lines.line(yellow("~"), ".spec.versions", text(plain.Count(descriptions, "description")+" reworded; --full shows them"), "")
	}
}

// isDescription reports whether a change is to the description of a part of a schema. It is false for a property that is named
// description, whose value is a map, and for a key of that name inside a default value.
func isDescription(change report.FieldChange) bool {
	isText := func(raw json.RawMessage) bool { return raw == nil || value.IsString(string(raw)) }
	inDefault := strings.Contains(strings.ReplaceAll(change.Path, ".properties.default.", "."), ".default.")
	return strings.HasSuffix(change.Path, ".description") && !inDefault && isText(change.From) && isText(change.To)
}

// versionOf is the path of the schema in which a change lies, or "".
func versionOf(change report.FieldChange) string {
	if before, _, found := strings.Cut(change.Path, schemaRoot+"."); found {
		return before + schemaRoot
	}
	return ""
}

// shortSchemaPath reads as the custom resource does: .spec.size.maximum.
func shortSchemaPath(path string) string { return strings.ReplaceAll(path, ".properties.", ".") }

// outline is a part of a schema without its descriptions or, if it is still too long to read, its top alone.
func outline(raw json.RawMessage) json.RawMessage {
	if !value.IsMap(string(raw)) {
		return raw
	}
	bare := withoutDescriptions(string(raw))
	if len(bare) <= maxSchema {
		return value.Raw(bare)
	}
	return value.Raw(value.Map(lists.Map(value.Members(bare), func(member value.Member) value.Member {
		if len(member.JSON) > maxSchema/4 {
			member.JSON = value.Quote(fmt.Sprintf("%d bytes; --full shows them", len(member.JSON)))
		}
		return member
	})))
}

func withoutDescriptions(schema string) string {
	if !value.IsMap(schema) {
		return schema
	}
	var kept []value.Member
	for _, member := range value.Members(schema) {
		if member.Name != "description" || !value.IsString(member.JSON) {
			// A default is the user's data, in which a key named description must stay.
			if member.Name != "default" {
				member.JSON = withoutDescriptions(member.JSON)
			}
			kept = append(kept, member)
		}
	}
	return value.Map(kept)
}
