package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/diff"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

type diffFlags struct {
	in                      *inputFlags
	out                     *outputFlags
	engine                  *choice
	files                   []string
	recursive               bool
	kustomize, fieldManager string
}

func newDiff(kube connection, streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "diff [TYPE[/NAME] | -f FILE|DIR|- | -k DIR]",
		Short: "What would applying do, and who is in the way?",
		Long: `Predict what applying manifests would change, remove or fail at, and name the writers of the live
values. What the server or others filled in is left out. It finds the field manager by itself, and
works with read-only rights, or with no cluster at all.

Without -f or -k, it shows what has drifted since it was last applied. The desired state then comes
from the cluster's own records: Helm releases, and the annotations of kubectl apply and kapp.`,
		Example: `  # What has drifted? No file is needed
  kubectl driftcheck diff -n shop
  kubectl driftcheck diff deployment/web
  kubectl driftcheck diff --release shop

  # Files, a folder tree or a kustomization
  kubectl driftcheck diff -f deployment.yaml
  kubectl driftcheck diff -R -f manifests/
  kubectl driftcheck diff -k overlays/prod

  # A Helm upgrade, with what it would delete
  helm template web ./chart -n shop | kubectl driftcheck diff -n shop --release web -f -

  # Against a saved object
  kubectl driftcheck diff -f desired.yaml --from live.yaml`,
	}
	f := &diffFlags{in: addTargetFlags(command, kube), out: addOutputFlags(command).addListFlags()}
	f.engine = addChoice(command, "engine", "", string(diff.Auto), "Who predicts the apply; auto dry-runs only what differs",
		string(diff.Auto), string(diff.Server), string(diff.Local))
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "Manifest file or folder, - for stdin; repeatable")
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "Read the subfolders of -f too")
	command.Flags().StringVarP(&f.kustomize, "kustomize", "k", "", "Folder with a kustomization to build")
	command.Flags().StringVar(&f.fieldManager, "field-manager", "", "Manager that applies; inferred per object if not given")
	command.Flags().Lookup("release").Usage = "Helm release to check; with -f or -k, the one that they replace whole"
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := f.options(args, streams)
		if err != nil {
			return err
		}
		return options.run(command.Context())
	}
	return command
}

type diffOptions struct {
	work diff.Work
	out  output
}

func (f *diffFlags) hasManifests() bool { return len(f.files) > 0 || f.kustomize != "" }

func (f *diffFlags) validate(args []string) error {
	switch {
	case len(f.files) > 0 && f.kustomize != "", f.recursive && !f.hasManifests():
		return errors.New("name the manifests with either -f or -k")
	case len(args) > 0 && (f.hasManifests() || looksLikeFile(args[0])):
		return fmt.Errorf("diff takes manifests through -f, once for each: -f %s", args[0])
	case f.hasManifests() && f.in.allNamespaces:
		return errors.New("-A cannot go with -f or -k: each manifest is compared in its own namespace")
	case diff.Engine(f.engine.value) == diff.Server && len(f.in.from) > 0:
		return errors.New("--engine server needs a cluster, so it cannot go with --from")
	case slices.Contains(f.files, files.Stdin) && slices.Contains(f.in.from, files.Stdin):
		return errors.New("only one of -f and --from can read standard input")
	}
	return nil
}

// looksLikeFile reports whether an argument is a path that was given without -f. An extension counts only before the first slash,
// because the NAME in TYPE/NAME may end in .yaml too.
func looksLikeFile(arg string) bool {
	first, _, _ := strings.Cut(arg, "/")
	return strings.HasPrefix(arg, ".") || filepath.IsAbs(arg) || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(first))
}

func (f *diffFlags) options(args []string, streams Streams) (diffOptions, error) {
	if err := f.validate(args); err != nil {
		return diffOptions{}, err
	}
	out, err := f.out.options(streams)
	if err != nil {
		return diffOptions{}, err
	}
	in, err := f.in.options(args, streams)
	if err != nil {
		return diffOptions{}, err
	}
	work := diff.Work{
		Source:       in.Source,
		Scope:        in.Scope,
		FieldManager: f.fieldManager,
		Engine:       diff.Engine(f.engine.value),
		Analysis:     analysis(rules.Diff, in, out),
		Progress:     &collect.Progress{},
		// A report for another reader, in Markdown or HTML, names the server's version.
		WithVersion: out.isShared(),
	}
	if f.hasManifests() {
		work.Analysis.Scope = "-f " + strings.Join(f.files, " ")
		if f.kustomize != "" {
			work.Analysis.Scope = "-k " + f.kustomize
		}
		// Covers tells --baseline whether the flags ask for an object. Here only the manifests decide which objects are checked.
		work.Analysis.Covers = func(report.ObjectRef) bool { return false }
		work.Manifests = &desired.Input{
			Files:         f.files,
			Recursive:     f.recursive,
			Kustomization: f.kustomize,
			Selector:      in.Selector,
			Stdin:         streams.In,
		}
	}
	return diffOptions{work: work, out: out}, nil
}

func (o diffOptions) run(ctx context.Context) error {
	meter := startMeter(o.out.streams, o.work.Progress, "object")
	result, err := o.work.Run(ctx)
	meter.stop()
	if err != nil {
		return err
	}
	return o.out.write(result)
}
