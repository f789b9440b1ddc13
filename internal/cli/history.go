package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/journal"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/render"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

type historyFlags struct {
	*surveyFlags
	field, manager string
	limit          int
}

func newHistory(kube connection, streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "history [TYPE[/NAME]]",
		Short: "What changed, write by write?",
		Long: `Show each write that the API server still holds, or that a file has: its time,
its writer and every field that it changed. The same timeline has the object's
children, Events and audited requests. It runs no rule.`,
		Example: `  # One object with its children, or a namespace
  kubectl driftcheck history deployment/web
  kubectl driftcheck history -n shop --since 5m

  # One field, or one writer
  kubectl driftcheck history deployment/web --field .spec.replicas
  kubectl driftcheck history -n shop --manager argocd-controller

  # Go on, and print each write as it happens
  kubectl driftcheck history deployment/web -w`,
	}
	f := &historyFlags{surveyFlags: addSurveyFlags(command, addTargetFlags(command, kube), addOutputFlags(command))}
	f.controller.add(command)
	f.addFor(command)
	f.addWatch(command, "Go on watching until Ctrl-C")
	command.Flags().StringVar(&f.field, "field", "", "Show only the changes at or under this path")
	command.Flags().StringVar(&f.manager, "manager", "", "Show only the writes of this field manager or user")
	command.Flags().IntVar(&f.limit, "limit", 200, "Show at most this many of the latest writes")
	// It has no findings to fail on or to ignore.
	command.Flags().Lookup("fail-on").Hidden = true
	command.Flags().Lookup("ignore-file").Hidden = true
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := f.options(args, streams)
		if err != nil {
			return err
		}
		// Markdown and HTML are one document, which is written when the watch ends.
		if (f.watch || f.watchFor > 0) && !options.out.isShared() {
			return streamHistory(command.Context(), options, f.out.format.value)
		}
		return options.run(command.Context())
	}
	return command
}

func (f *historyFlags) options(args []string, streams Streams) (surveyOptions, error) {
	filter := journal.Filter{Manager: f.manager, Limit: f.limit}
	var err error
	if f.field != "" {
		if filter.Field, err = fields.Parse(f.field); err != nil {
			return surveyOptions{}, fmt.Errorf("--field: %w", err)
		}
	}
	if f.limit < 1 {
		return surveyOptions{}, errors.New("--limit must be 1 or more")
	}
	options, err := f.surveyFlags.options("history", args, streams)
	options.work.Analysis.Journal = &filter
	// History runs no rule that would ask for these, but its timeline shows them.
	options.work.Needs = map[rules.Need]bool{rules.Events: true, rules.Children: true, rules.Descendants: true}
	return options, err
}

// streamHistory prints the writes so far, and then each as it comes. A reader that goes away ends it.
func streamHistory(ctx context.Context, options surveyOptions, format string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream := render.NewStream(options.out.streams.Out, options.out.view)
	show := stream.Human
	if format == "json" {
		show = stream.JSON
	}
	var writeErr error
	options.work.OnWrites = func(writes []report.Write, omitted int) {
		if omitted > 0 {
			options.out.streams.say(plain.Count(omitted, "earlier write") + " left out; --limit shows more")
		}
		if writeErr = cmp.Or(writeErr, show(writes)); writeErr != nil {
			stop()
		}
	}
	result, err := options.collect(ctx)
	switch {
	case err != nil:
		return err
	case writeErr != nil:
		return fmt.Errorf("cannot write the history: %w", writeErr)
	}
	for _, gap := range slices.Concat(result.Report.Coverage.Gaps, result.Report.Coverage.Unchecked) {
		options.out.streams.say("not seen: " + gap.What + ": " + gap.Why)
	}
	return errors.Join(result.Failures...)
}
