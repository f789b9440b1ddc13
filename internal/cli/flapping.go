package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
)

func newFlapping(kube connection, streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "flapping [TYPE[/NAME]]",
		Short: "What keeps changing, and who changes it?",
		Long: `Find fights and other loops. It first replays the changes that the API server still holds, so a
fast loop is named in a second or two; --for goes on watching for slower ones.
For a custom resource it also looks at the objects that it owns. If you may read the server's
request counters, it also finds writes that are refused or change nothing. In an audit log,
it also finds reads that repeat.`,
		Example: `  # One object, or every type in a namespace
  kubectl driftcheck flapping deployment/web
  kubectl driftcheck flapping -n shop

  # Watch for half an hour and keep what was seen; Ctrl-C reports early
  kubectl driftcheck flapping deployment/web --for 30m --record loop.jsonl.gz

  # Stay on, and print a line when an incident begins or ends
  kubectl driftcheck flapping -A -w

  # One page with a timeline, for a ticket
  kubectl driftcheck flapping deployment/web -o html > loop.html

  # A recording, a watch stream, a folder of snapshots or an audit log
  kubectl driftcheck flapping --from loop.jsonl.gz`,
	}
	f := addSurveyFlags(command, addTargetFlags(command, kube), addOutputFlags(command).addListFlags())
	f.controller.add(command)
	f.addFor(command)
	f.addWatch(command, "Go on until Ctrl-C, and print a line when an incident begins, ends or comes back")
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := f.options(rules.Flapping, args, streams)
		if err != nil {
			return err
		}
		// MayWait lets the run take a little longer, to sample the server's request counters or to watch a type that has no history. With
		// --until that is useless, because what the server does now says nothing about an earlier time.
		options.work.MayWait = f.until == ""
		// This tells a comparison with a baseline whether the run takes that sample. It takes none from files, or for --release.
		isLive := options.work.Client != nil
		options.work.Analysis.SamplesRequests = options.work.MayWait && isLive && options.work.Release == ""
		if f.watch {
			return streamIncidents(command.Context(), options)
		}
		options.out.view.LongerLook = longerLook(options, f.in, args)
		return options.run(command.Context())
	}
	return command
}

// longerLook returns the same command with a --for that is long enough to catch a GitOps tool's syncs. It returns "" for files,
// with --until, or if the run has already watched that long.
func longerLook(options surveyOptions, in *inputFlags, args []string) string {
	const enough = 30 * time.Minute
	if options.work.Client == nil || options.work.For >= enough || !options.work.MayWait {
		return ""
	}
	scope := []string{"-n", options.work.Namespace}
	if in.allNamespaces {
		scope = []string{"-A"}
	}
	if in.selector != "" {
		scope = append(scope, "-l", in.selector)
	}
	if in.release != "" {
		scope = append(scope, "--release", in.release)
	}
	words := slices.Concat([]string{"kubectl", "driftcheck", "flapping"}, args, scope)
	return options.work.Analysis.Kubectl.Line(words, "--for", "30m")
}
