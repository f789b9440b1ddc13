package collect

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Source is where objects come from: a cluster or, if Client is nil, files.
type Source struct {
	Client *cluster.Client
	// Context names the cluster in recordings.
	Context string
	From    []string
	Stdin   io.Reader
}

// History is the work of flapping, scan and managers.
type History struct {
	Source
	Scope
	Analysis analyze.Options
	// For is how long to go on watching. If it is 0 and MayWait is set, a named type that has no
	// history is watched for a minute, and Notice is told why.
	For     time.Duration
	MayWait bool
	Notice  func(string)
	// WithContext also reads what bears on the targets: Events, revisions, pods and children.
	WithContext bool
	// Recorder may be nil.
	Recorder *files.Recorder
	Progress *Progress
}

// Run collects and analyses. An error means that nothing could be read.
func (h History) Run(ctx context.Context) (Result, error) {
	out := &sink{recorder: h.Recorder, analyzer: analyze.New(h.Analysis), progress: h.Progress}
	err := await(ctx, func() error {
		if h.Client == nil {
			return h.readFiles(ctx, out)
		}
		return (&survey{History: h, out: out}).run(ctx)
	})
	if h.Client != nil && err == nil {
		out.add(&object.Observation{Context: h.Context, At: h.Client.Now().Truncate(time.Second)})
	}
	interrupted := errors.Is(err, ErrInterrupted)
	if interrupted {
		out.gap("the rest", "interrupted", false)
	} else if err != nil {
		return Result{}, err
	}
	result := out.result()
	// What was found stands, but finding nothing proves nothing.
	if interrupted && !result.Report.Has(report.Warning) {
		result.Failures = append(result.Failures, err)
	}
	if h.Client != nil {
		result.Report.Coverage.Requests = h.Client.Requests()
	}
	return result, nil
}

func (h History) readFiles(ctx context.Context, out *sink) error {
	found, inScope := make([]bool, len(h.Targets)), false
	problems := files.Read(ctx, h.From, h.Stdin, func(seen *object.Observation) {
		ref, tellsOfObject := report.ObjectRef{}, false
		if h.isNarrow() || h.Namespace != "" {
			ref, tellsOfObject = subjectOf(seen)
		}
		if tellsOfObject {
			named := len(h.Targets) == 0
			outside := h.Namespace != "" && ref.Namespace != h.Namespace
			for i, target := range h.Targets {
				if target.names(ref) && (!outside || ref.Namespace == "") {
					named, found[i], outside = true, true, false
				}
			}
			if outside {
				return
			}
			// The rest stays as context: owners, children, pods and dependents are among it.
			selected := h.Selector == nil || seen.Object != nil && !seen.Object.IsEvent() && h.selects(seen.Object)
			seen.Related = seen.Related && len(h.Targets) == 0 || !named || !selected
			inScope = inScope || !seen.Related
		}
		out.add(seen)
	})
	out.problems(problems)
	// Ctrl-C is how a pipe from kubectl get -w ends.
	if ctx.Err() != nil && !slices.Contains(h.From, files.Stdin) {
		return ErrInterrupted
	}
	if slices.ContainsFunc(problems, func(p files.Problem) bool { return p.Fatal }) {
		return nil
	}
	for i, target := range h.Targets {
		if !found[i] {
			out.gap(target.String(), "not in the files", true)
		}
	}
	if len(h.Targets) == 0 && !inScope && (h.Namespace != "" || h.Selector != nil) {
		out.gap("-n and -l", "nothing in the files matches", true)
	}
	return nil
}
