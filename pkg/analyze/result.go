package analyze

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// DiffResult is what applying would do.
type DiffResult struct {
	// UpdateNeeded is true if applying would create the object or change a value. It is also true if the server would
	// refuse desired, so that the apply fails with the server's own error. Differences that no apply can remove leave it false:
	// for example a value that the server stores in another form, or a dropped field that another manager still owns.
	UpdateNeeded bool
	Findings     []report.Finding
	Applier      report.Applier
	// Gaps lists what could not be checked.
	Gaps []report.Gap
	// DryRunError is why a dry run gave no result. The findings then come from the local merge alone.
	DryRunError error
	// SchemaError is why a schema could not be fetched. The findings may then be based on a built-in or a guessed schema. It
	// wraps [ErrSchemaUnavailable] and the fetcher's error.
	SchemaError error

	// blindSpot is why removals cannot be seen, or nil.
	blindSpot error
}

// Err is nil if the server would accept desired, and the comparison saw all that it needs. Otherwise it joins a
// [*RefusedError], one of [ErrNoManagedFields] and [ErrNotManaged], SchemaError and DryRunError, as far as they apply.
// It suits a test. A reconciler that adopts objects must apply in spite of ErrNotManaged, as [UpdateNeeded] tells it to.
func (r DiffResult) Err() error {
	var refused error
	if refusals := r.refusals(); len(refusals) > 0 {
		refused = &RefusedError{Object: r.Applier.Object, Findings: refusals}
	}
	return errors.Join(refused, r.blindSpot, r.SchemaError, r.DryRunError)
}

// refusals returns the findings that make the write fail.
func (r DiffResult) refusals() []report.Finding {
	return lists.Filter(r.Findings, func(f report.Finding) bool {
		if f.Rule == RuleUnknownField {
			// Only a server-side apply is refused for an unknown field. Any other write succeeds without the field, so counting it as a
			// refusal would make a reconciler repeat that write for ever.
			return r.Applier.Method == string(merge.ServerSide)
		}
		return f.Rule == RuleImmutableField || f.Rule == RuleRejectedManifest
	})
}

// RefusedError says that the server would refuse desired, so that retrying will not help.
type RefusedError struct {
	Object report.ObjectRef
	// Findings has the reasons and their fixes. One whose Certainty is report.Inferred was not confirmed by a server.
	Findings []report.Finding
}

func (e *RefusedError) Error() string {
	reasons := lists.Map(e.Findings, func(f report.Finding) string { return f.Message })
	return fmt.Sprintf("%s cannot be applied: %s", e.Object, strings.Join(reasons, "; "))
}
