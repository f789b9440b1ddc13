package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/baseline"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/ignore"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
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

// outputFlags are the flags about the report, which all commands that print one share.
type outputFlags struct {
	command               *cobra.Command
	format, failOn, color *choice
	ignoreFile, baseline  string
	full                  bool
}

func addOutputFlags(command *cobra.Command) *outputFlags {
	f := &outputFlags{
		command: command,
		format:  addChoice(command, "output", "o", "human", "Format of the report", "human", "json", "markdown", "html"),
		failOn:  addChoice(command, "fail-on", "", "warning", "Least severity that gives exit code 1", "info", "warning", "error", "never"),
		color:   addChoice(command, "color", "", "auto", "When to use colour; auto honours NO_COLOR", "auto", "always", "never"),
	}
	command.Flags().StringVar(&f.ignoreFile, "ignore-file", "", "YAML list of findings to leave out")
	return f
}

// addListFlags adds the flags of a command whose findings are its result.
func (f *outputFlags) addListFlags() *outputFlags {
	f.command.Flags().BoolVar(&f.full, "full", false, "Fold nothing: show each incident, each object and each value")
	f.command.Flags().StringVar(&f.baseline, "baseline", "", "Earlier report of -o json; only findings that it lacks give exit code 1")
	return f
}

// output writes a result and decides the exit code.
type output struct {
	streams Streams
	format  string
	failOn  string
	ignored ignore.List
	// baseline may be nil.
	baseline *baseline.Baseline
	view     render.Options
}

// isShared reports whether the format is meant for a reader who did not run the command.
func (o output) isShared() bool { return o.format == "markdown" || o.format == "html" }

func (f *outputFlags) options(streams Streams) (output, error) {
	o := output{streams: streams, format: f.format.value, failOn: f.failOn.value, view: f.view(streams.Out)}
	var err error
	if f.baseline != "" {
		if o.baseline, err = baseline.Load(f.baseline); err != nil {
			return o, err
		}
	}
	if f.ignoreFile != "" {
		o.ignored, err = ignore.Load(f.ignoreFile, rules.IDs(rules.All()))
	}
	return o, err
}

func (f *outputFlags) view(out io.Writer) render.Options {
	width := terminalWidth(out)
	showsColor := width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	view := render.Options{Width: width, Color: f.color.value == "always" || (f.color.value == "auto" && showsColor)}
	view.Full = f.full
	view.CommandLine, view.Version = commandLine(f.command), currentVersion()
	if width == 0 {
		view.Width, _ = strconv.Atoi(os.Getenv("COLUMNS")) // 0 means the default
	}
	return view
}

// analysis is what a command asks of the engine.
func analysis(command rules.Command, in input, out output) engine.Options {
	return engine.Options{
		Command:  string(command),
		Rules:    rules.Of(command),
		Kubectl:  in.kubectl,
		Ignored:  out.ignored,
		Scope:    in.String(),
		Baseline: out.baseline,
		Covers:   in.Covers,
	}
}

func (o output) write(result collect.Result) error {
	r, failure := result.Report, errors.Join(result.Failures...)
	sawNothing := r.Coverage.Objects+r.Coverage.Reads+len(r.Clients) == 0
	// An empty report would look like a clean one, so print only the error.
	if failure != nil && sawNothing {
		return failure
	}
	var err error
	switch o.format {
	case "json":
		err = render.JSON(o.streams.Out, r)
	case "markdown":
		err = render.Markdown(o.streams.Out, r, o.view)
	case "html":
		err = render.HTML(o.streams.Out, r, o.view)
	default:
		err = render.Human(o.streams.Out, r, o.view)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return o.outcome(result)
}

// outcome returns the error that stands for the exit code.
func (o output) outcome(result collect.Result) error {
	switch {
	case len(result.Failures) > 0:
		return errors.Join(result.Failures...)
	case o.failOn != "never" && result.Report.HasNew(report.Severity(o.failOn)):
		return errFindings
	}
	return nil
}
