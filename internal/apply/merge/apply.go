// Package merge predicts an apply without a server: it finds the applier, merges with
// structured-merge-diff, and then normalises and defaults as the server would.
package merge

import (
	"fmt"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smdmerge "sigs.k8s.io/structured-merge-diff/v4/merge"
	"sigs.k8s.io/structured-merge-diff/v4/typed"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Apply returns the object that a forced server-side apply would store. The manifest must have passed the schema check.
//
// It runs the same merge library as the API server. That library rejects fields that the schema does not have, so they are
// taken out before the merge and put back after it. The result is then normalised and defaulted.
func Apply(t schema.Type, desired, live *object.Object, applier Applier) (*object.Object, error) {
	// managedFields go to the library separately. The status takes part only if the applier writes it. Setting a field to "" removes it.
	base := fields.Of("metadata", "managedFields").Set(live.JSON, "")
	mergesStatus := desired.Get("status").Exists() || applier.AppliesStatus(live)
	if !mergesStatus {
		base = value.With(base, "status", "")
	}
	base, takenOut := t.Check(base, "")
	config, _ := t.Check(desired.JSON, "")
	liveValue, err := t.Parser().FromUnstructured(value.Decode(base), typed.AllowDuplicates)
	if err != nil {
		return nil, fmt.Errorf("the live object does not fit its schema: %w", err)
	}
	configValue, err := t.Parser().FromUnstructured(value.Decode(config))
	if err != nil {
		return nil, fmt.Errorf("the manifest does not fit its schema: %w", err)
	}
	version := fieldpath.APIVersion(live.APIVersion)
	managers := fieldpath.ManagedFields{}
	for i, entry := range live.ManagedFields {
		// The library needs a distinct name for each entry, and one manager can have several entries.
		name := fmt.Sprint(i)
		if entry.Applies() && applier.IsOwn(entry) {
			name = "applier"
		}
		managers[name] = fieldpath.NewVersionedSet(fields.SetOf(entry).Set, version, entry.Applies())
	}
	updater := (&smdmerge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	const force = true
	merged, _, err := updater.Apply(liveValue, configValue, version, managers, "applier", force)
	if err != nil {
		return nil, fmt.Errorf("the manifest cannot be merged: %w", err)
	}
	text := value.Encode(merged.AsValue().Unstructured())
	if !mergesStatus {
		text = value.With(text, "status", live.Get("status").Raw)
	}
	// Put back what the schema check took out of the live object, unless the merge has removed its parent. The manifest's value wins.
	// Of a list item that was there twice, the check has kept one, so nothing is missing.
	for _, fault := range takenOut {
		if fault.Kind == schema.Duplicate || fault.Path.Parent().In(text) == "" {
			continue
		}
		written := fault.Path.In(desired.JSON)
		if written == "" {
			written = fault.Value
		}
		text = fault.Path.Set(text, written)
	}
	return Stored(t, Edit(live, text), live), nil
}

// Stored returns a merged object as the server would store it: normalised, defaulted, and with the changes that are special to its kind.
func Stored(t schema.Type, merged, live *object.Object) *object.Object {
	text := withDefaults(t, Normalise(merged).JSON, live.JSON)
	if prepare := preparations[live.GroupVersionKind().GroupKind().String()]; prepare != nil {
		text = prepare(text, live.JSON)
	}
	return Edit(merged, text)
}

// Without removes paths as a patch would, and then fills in defaults.
func Without(t schema.Type, merged, live *object.Object, paths []fields.Path) *object.Object {
	text := merged.JSON
	for _, path := range paths {
		text = path.Set(text, "")
	}
	return Stored(t, Edit(merged, text), live)
}

// Patch returns the JSON merge patch that turns one object into another.
func Patch(from, to string) string {
	if !value.IsMap(from) || !value.IsMap(to) {
		return to
	}
	var patch []value.Member
	before, after := value.ByName(from), value.ByName(to)
	for _, member := range value.Members(to) {
		if old := before[member.Name]; !value.Equal(old, member.JSON) {
			patch = append(patch, value.Member{Name: member.Name, JSON: Patch(old, member.JSON)})
		}
	}
	for _, member := range value.Members(from) {
		// A locally merged object has no managedFields. The patch must not ask to remove them.
		if after[member.Name] == "" && member.Name != "managedFields" {
			patch = append(patch, value.Member{Name: member.Name, JSON: "null"})
		}
	}
	return value.Map(patch)
}

// oneVersion treats all entries as being in the live object's version: only a server can convert.
type oneVersion struct{}

func (oneVersion) Convert(v *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return v, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
