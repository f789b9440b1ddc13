package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
)

func newManagers(kube connection, streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "managers [TYPE[/NAME]]",
		Short: "Who owns what?",
		Long: `Show the field managers of each object: which tool each is, how and when it wrote, and what it
owns. Many objects get one summary per manager. It also reports fights and outdated entries.`,
		Example: `  # One object, or a summary of a namespace
  kubectl driftcheck managers deployment/web
  kubectl driftcheck managers -n shop

  # Each field under a path with its value and owners; . is the whole object
  kubectl driftcheck managers deployment/web --field '.spec.template.spec.containers[name="app"]'`,
	}
	in, out := addTargetFlags(command, kube), addOutputFlags(command)
	field := command.Flags().String("field", "", "List each field under this path with its value and owners; . for all")
	commonPaths := []string{".", ".spec", ".status", ".data", ".metadata.labels", ".metadata.annotations"}
	mustComplete(command, "field", cobra.FixedCompletions(commonPaths, cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, args []string) error {
		if _, err := fields.Parse(*field); err != nil && *field != "" {
			return fmt.Errorf("--field: %w", err)
		}
		options, err := newSurveyOptions(rules.Managers, in, out, args, streams)
		if err != nil {
			return err
		}
		options.work.Analysis.Ownership = true
		options.work.Analysis.Field = *field
		// Fetch no Events, owners or children: ownership shows in the objects themselves.
		options.work.Needs = nil
		return options.run(command.Context())
	}
	return command
}
