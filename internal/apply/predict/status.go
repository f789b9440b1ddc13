package predict

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

var statusPath = fields.Of("status")

// keepsStatus reports whether the manifest's status is treated like its other fields. That is so if status is not a
// subresource. It is also so if the type has no status at all, so that the schema check reports an unknown field.
func (p *predictor) keepsStatus(manifest, live *object.Object) bool {
	if value.IsEmpty(manifest.Get("status").Raw) {
		return false
	}
	t := p.options.Schemas.TypeOf(manifest.GroupVersionKind(), live)
	if object.IsBuiltIn(manifest.Group()) {
		_, declared := t.Down(statusPath[0])
		return !declared && !t.Guessed && !live.Get("status").Exists()
	}
	writtenDirectly := !live.HasStatusSubresource() && slices.ContainsFunc(live.ManagedFields, object.Entry.OwnsStatus)
	return t.KeepsStatus() || (t.Guessed && writtenDirectly)
}

// unstoredStatus returns the values of the manifest's status that live lacks, where no apply can store them.
func (p *predictor) unstoredStatus(manifest, live *object.Object) []fields.Change {
	isLeftOut := !value.IsEmpty(manifest.Get("status").Raw) && !p.sendable.Get("status").Exists()
	// A Go type has a status whether its author means one or not.
	if !isLeftOut || p.options.FromGoType {
		return nil
	}
	isSubresource := object.IsBuiltIn(manifest.Group()) || live.HasStatusSubresource()
	// Without a schema, it is not known whether an apply would store the status.
	if !isSubresource && p.options.Schemas.TypeOf(manifest.GroupVersionKind(), live).Guessed {
		return nil
	}
	// A generator writes nulls and empty maps by itself, and they ask for nothing.
	asksForNothing := func(text string) bool { return text == "null" || text == "{}" }
	written, stored := p.redactor.Object(manifest).Get("status").Raw, p.redactor.Object(live)
	var details []fields.Change
	for _, leaf := range fields.Leaves(func(fields.Path) fields.Shape { return fields.Shape{} }, statusPath, written) {
		has := leaf.Path.In(stored.JSON)
		vanishes := has == "" && value.IsEmpty(leaf.To)
		if !asksForNothing(leaf.To) && !vanishes && !value.Equal(leaf.To, has) {
			details = append(details, fields.Change{Path: leaf.Path, From: value.Canonical(leaf.To), To: value.Canonical(has)})
		}
	}
	return details
}
