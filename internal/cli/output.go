package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/ignore"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/render"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// choice is a flag with a fixed set of values.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func addChoice(command *cobra.Command, name, shorthand, preset, usage string, allowed ...string) *choice {
	flag := &choice{preset, allowed}
	command.Flags().VarP(flag, name, shorthand, usage)
	mustComplete(command, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return flag
}

// outputFlags are the flags about the report, which all four checks share.
type outputFlags struct {
	format, failOn, color *choice
	ignoreFile            string
}

func addOutputFlags(command *cobra.Command) *outputFlags {
	f := &outputFlags{
		format: addChoice(command, "output", "o", "human", "Format of the report", "human", "json"),
		failOn: addChoice(command, "fail-on", "", "warning", "Least severity that gives exit code 1", "info", "warning", "error", "never"),
		color:  addChoice(command, "color", "", "auto", "When to use colour; auto honours NO_COLOR", "auto", "always", "never"),
	}
	command.Flags().StringVar(&f.ignoreFile, "ignore-file", "", "YAML list of findings to leave out")
	return f
}

// output writes a result and decides the exit code.
type output struct {
	streams Streams
	command string
	json    bool
	failOn  string
	ignored ignore.List
	view    render.Options
}

func (f *outputFlags) options(command string, streams Streams) (output, error) {
	width := terminalWidth(streams.Out)
	o := output{streams: streams, command: command, json: f.format.value == "json", failOn: f.failOn.value, view: render.Options{
		Width: width,
		Color: f.color.value == "always" || f.color.value == "auto" && width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && width == 0 {
		o.view.Width = columns
	}
	if f.ignoreFile == "" {
		return o, nil
	}
	var err error
	o.ignored, err = ignore.Load(f.ignoreFile, ruleIDs())
	return o, err
}

// ruleIDs returns the rules of these groups, or all rules.
func ruleIDs(groups ...analyze.Group) (ids []string) {
	for _, rule := range analyze.Rules() {
		if len(groups) == 0 || slices.Contains(groups, rule.Group) {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

func (o output) write(result collect.Result) error {
	r, failure := result.Report, errors.Join(result.Failures...)
	if failure != nil && r.Coverage.Objects == 0 {
		return failure
	}
	r.Command = o.command
	o.ignored.Apply(&r)
	var err error
	if o.json {
		err = render.JSON(o.streams.Out, r)
	} else {
		err = render.Human(o.streams.Out, r, o.view)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot write the report: %w", err)
	case failure != nil:
		return failure
	case o.failOn != "never" && r.Has(report.Severity(o.failOn)):
		return errFindings
	}
	return nil
}
