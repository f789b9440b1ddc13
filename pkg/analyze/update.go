package analyze

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
)

// ErrNoFieldManager is what [UpdateNeeded] returns rather than guess, as a wrong guess misses removals.
var ErrNoFieldManager = errors.New("no field manager: set DiffOptions.FieldManager to the name that you apply with")

// UpdateNeeded tells a reconciler whether to apply desired. live is nil if the object does not exist.
// Unlike [Diff], it never answers false where it cannot see what desired has dropped:
//
//   - If the field manager owns nothing in live, it answers true, so that the apply adopts the object.
//     With a misspelt name it does so every time; [DiffResult.Err] shows that in a test.
//   - If live has no managedFields and nothing else calls for an update, it fails with [ErrNoManagedFields].
//   - If options name no field manager, it fails with [ErrNoFieldManager].
//
// For a change that the server would refuse it answers true, and the apply fails with the server's own error.
// It fails with [ErrSchemaUnavailable] if a schema could not be fetched, and with the DryRunError rather than answer
// false without the dry run that was asked for. With any error, the answer is true.
func UpdateNeeded(desired, live runtime.Object, options DiffOptions) (bool, error) {
	if options.FieldManager == "" {
		return true, ErrNoFieldManager
	}
	result, err := Diff(desired, live, options)
	switch {
	case err != nil:
		return true, err
	case result.SchemaError != nil:
		return true, result.SchemaError
	case result.UpdateNeeded, errors.Is(result.blindSpot, ErrNotManaged):
		return true, nil
	}
	err = result.Err()
	return err != nil, err
}
