// Package collect has what all commands that fetch objects share: their source, their scope, their progress and their result.
//
// Its subpackages do the work. survey and diff decide what to fetch, requests looks for writes that store nothing, and controllers
// finds the pods behind the objects. sink hands all that they fetch to the engine, and record keeps it in a file.
//
// What could not be read is reported in one of three ways. A skipped check (Unchecked) was optional. A gap should have been checked. A
// failure is a gap in something that the user has named, and makes the run fail.
package collect

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Source is where objects come from: a cluster or, if Client is nil, files.
type Source struct {
	Client *cluster.Client
	// Context names the cluster in recordings.
	Context string
	// From has the paths given with --from.
	From  []string
	Stdin io.Reader
}

// Version returns the server's version, or "" if it cannot be had.
func (s Source) Version(ctx context.Context) string {
	if s.Client == nil {
		return ""
	}
	// A report can do without the version, so wait only briefly.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	version, _ := s.Client.Version(ctx)
	return version
}

// Result is a report, with the failures: the things that the user named but that could not be checked. The report also lists those as gaps.
type Result struct {
	Report   report.Report
	Failures []error
}

// Progress is counted up during the work, for whoever wants to show it.
type Progress struct {
	// Done and Total count tasks. A task that goes on watching counts as done once it has read the history, so Done == Total means
	// that all history has been read. Versions counts the object versions that have arrived.
	Done, Total, Versions atomic.Int64
	// Until is when watching ends, in Unix milliseconds, or 0.
	Until atomic.Int64
}

// ErrInterrupted means that Ctrl-C came before the work was done.
var ErrInterrupted = errors.New("interrupted before everything was checked")

// Interruption is the gap for the work that Ctrl-C has left undone.
var Interruption = report.Gap{What: "the rest", Why: "interrupted"}

// Await runs work, and waits only briefly for it after an interruption. A credential plugin or a pipe can block even when the
// context is cancelled.
func Await(ctx context.Context, work func() error) error {
	const grace = 400 * time.Millisecond
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return ErrInterrupted
	}
}
