package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
)

// pathTally is what all files of one named path have given so far.
type pathTally struct {
	documents                  int
	objects, withManagedFields int
	auditEvents, writes        int
	// unreadable counts the audit events that do not show who wrote what.
	unreadable int
	// skipped counts the files that are hidden or hold other things than evidence.
	skipped int
	// withoutManagedFields has the files in which no object has managedFields.
	withoutManagedFields []string
}

var errNoManagedFields = errors.New(
	"has no managedFields, so no writer can be named; save it with: kubectl get TYPE -o yaml --show-managed-fields")

// reportMissing adds a problem for what the files of a named path lack: usable documents, managedFields or writes.
func (r *reading) reportMissing(path string, input pathTally) {
	if path == Stdin {
		path = documents.StdinName
	}
	noWriteIsReadable := input.unreadable > 0 && input.writes == 0
	if input.documents == 0 || (noWriteIsReadable && input.objects == 0) {
		r.reportUnusable(path)
		return
	}
	if input.skipped > 0 {
		cause := errors.New("hidden, or without objects or audit events")
		r.problems = append(r.problems, Problem{File: plain.Count(input.skipped, "file") + " in " + path, Cause: cause, Harmless: true})
	}
	problem := Problem{File: path}
	switch {
	case input.objects > 0 && input.withManagedFields == 0:
		problem.Cause = errNoManagedFields
	case len(input.withoutManagedFields) > 0:
		slices.Sort(input.withoutManagedFields)
		problem.File, problem.Cause = plain.List(input.withoutManagedFields, 3), errNoManagedFields
	case input.auditEvents > 0 && input.writes == 0 && input.unreadable == 0:
		problem.Cause = errors.New("the audit log has no write, only reads or dry runs, so writes were not checked")
	default:
		return
	}
	r.problems = append(r.problems, problem)
}

// reportUnusable makes the problems of a path that gave nothing fatal. A path that is just empty is fatal only if all paths are.
func (r *reading) reportUnusable(path string) {
	explained := false
	for i, problem := range r.problems {
		if problem.File == path {
			r.problems[i].Fatal = true
			explained = true
		}
	}
	if !explained {
		anyUsable := slices.ContainsFunc(r.inputs, func(t pathTally) bool { return t.documents > t.unreadable })
		r.problems = append(r.problems, Problem{File: path, Cause: r.whyEmpty(path), Fatal: !anyUsable})
	}
}

// whyEmpty gives the first problem inside a folder or an archive, since a failed run shows no gaps.
func (r *reading) whyEmpty(path string) error {
	for _, problem := range r.problems {
		inner, err := filepath.Rel(path, problem.Place())
		if err == nil && filepath.IsLocal(inner) {
			return fmt.Errorf("nothing in it can be read; %s: %w", inner, problem.Cause)
		}
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return errors.New("is empty, and so holds no Kubernetes objects")
	}
	return errors.New("holds no Kubernetes objects")
}
