// Package cli is the command line: each command turns flags into options, and runs with those.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// The exit codes.
const (
	exitClean      = 0
	exitFindings   = 1
	exitIncomplete = 2
)

// errFindings ends a run that worked and found something.
var errFindings = errors.New("findings")

// Streams are the process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// terminalWidth returns 0 for anything that is no terminal.
func terminalWidth(stream io.Writer) int {
	file, isFile := stream.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Run runs one command line and returns the exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	root := newRoot(streams)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFindings):
		return exitFindings
	}
	failures := []error{withCommandHint(root, err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		failures = joined.Unwrap()
	}
	const maxLines = 5
	for _, failure := range failures[:min(len(failures), maxLines)] {
		streams.say("error: " + strings.Join(strings.Fields(failure.Error()), " "))
	}
	if more := len(failures) - maxLines; more > 0 {
		streams.say(fmt.Sprintf("error: and %d more", more))
	}
	return exitIncomplete
}

// say writes one line to standard error, without credentials or control characters.
func (s Streams) say(line string) {
	_, _ = fmt.Fprintln(s.Err, plain.Text(redact.Hide(&redact.Redactor{}, line))) // there is nowhere left to report a failure
}

func newRoot(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-driftcheck",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl driftcheck"},
		Short:       "Tell why a Kubernetes object never settles",
		Long: `Tell why a Kubernetes object never settles: the field, the writers, the evidence and the fix.
It only reads and dry-runs, and hides credentials.

Exit codes: 0 nothing found, 1 findings, 2 bad usage or something could not be checked.
All of kubectl's connection flags work, such as --server, --token and --cluster.`,
		Example: `  # Is anything wrong in this namespace?
  kubectl driftcheck scan

  # What keeps changing this Deployment, and who does it?
  kubectl driftcheck flapping deployment/web

  # What would applying do, and who is in the way?
  kubectl driftcheck diff -f manifests/`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})

	kube := connection{genericclioptions.NewConfigFlags(true), &newerFlags{}, &requestLog{out: streams.Err}}
	kube.CacheDir = nil // nothing is cached
	kube.AddFlags(root.PersistentFlags())
	kube.addNewerFlags(root.PersistentFlags())
	root.PersistentFlags().Lookup("request-timeout").Usage = "How long the server may stay silent, such as 30s; 0 means 15s"
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig", "as", "request-timeout"}, flag.Name)
	})
	root.PersistentFlags().IntVarP(&kube.log.level, "v", "v", 0, "Log level: 6 logs each request, 7 and 8 add headers; never a body")
	root.AddCommand(
		newScan(kube, streams),
		newFlapping(kube, streams),
		newHistory(kube, streams),
		newTop(kube, streams),
		newDiff(kube, streams),
		newManagers(kube, streams),
		newExplain(streams),
		newVersion(streams),
	)
	addCompletion(root, kube, streams)
	return root
}
