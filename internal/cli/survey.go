package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/survey"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/recording"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// surveyFlags are the flags that scan, flapping, history and top share.
type surveyFlags struct {
	in           *inputFlags
	out          *outputFlags
	since, until string
	record       string
	watchFor     time.Duration
	watch        bool

	controller controllerFlags
}

func addSurveyFlags(command *cobra.Command, in *inputFlags, out *outputFlags) *surveyFlags {
	f := &surveyFlags{in: in, out: out}
	command.Flags().StringVar(&f.since, "since", "",
		"Leave out what happened before: a duration such as 10m or 2d, or a time such as 2026-01-05T10:00:00Z")
	command.Flags().StringVar(&f.until, "until", "", "Leave out what happened after, and judge as of then: a duration or a time")
	command.Flags().StringVar(&f.record, "record", "",
		"New file for what is seen, without credentials; compressed if it ends in .gz; --from replays it")
	return f
}

func (f *surveyFlags) addFor(command *cobra.Command) {
	command.Flags().Var((*duration)(&f.watchFor), "for", "Go on watching for this long, such as 5m")
}

func (f *surveyFlags) options(command rules.Command, args []string, streams Streams) (surveyOptions, error) {
	switch {
	case f.watchFor < 0:
		return surveyOptions{}, errors.New("--for must not be negative")
	case f.watchFor > 0 && len(f.in.from) > 0:
		return surveyOptions{}, errors.New("--for watches a cluster, so it cannot go with --from")
	case f.watchFor > 0 && f.until != "":
		return surveyOptions{}, errors.New("--for goes on watching, so it cannot go with --until")
	}
	if err := f.validateWatch(); err != nil {
		return surveyOptions{}, err
	}
	since, until, err := f.window(time.Now())
	if err != nil {
		return surveyOptions{}, err
	}
	options, err := newSurveyOptions(command, f.in, f.out, args, streams)
	options.work.For, options.work.Analysis.Since = f.watchFor, since
	options.work.Until, options.work.Analysis.TimeFlags = until, f.timeFlags()
	// Only HTML draws the timelines of incidents, so only then are their writes kept.
	options.work.Analysis.Timelines = options.out.format == "html" && len(options.work.Analysis.Rules) > 0
	err = errors.Join(err, f.controller.apply(&options.work))
	watchesCluster := f.watch && len(f.in.from) == 0
	if watchesCluster {
		options.work.For, options.work.Endless = cmp.Or(f.watchFor, forever), true
	}
	options.record = f.record
	return options, err
}

// window reads --since and --until, and checks that they make sense together.
func (f *surveyFlags) window(now time.Time) (since, until engine.TimeBound, err error) {
	if since, err = parseMoment("--since", f.since, now); err != nil {
		return since, until, err
	}
	until, err = parseMoment("--until", f.until, now)
	// In files, a duration counts back from the end of the data. So it cannot be compared with a time yet.
	sinceIsDuration, untilIsDuration := since.Ago > 0, until.Ago > 0
	areComparable := f.since != "" && sinceIsDuration == untilIsDuration
	switch {
	case err != nil, f.until == "":
	case slices.Contains(f.in.from, files.Stdin) && (sinceIsDuration || untilIsDuration):
		err = errors.New("a duration counts back from the end of the data, which a pipe does not tell in advance; " +
			"with --until and --from -, give times such as 2026-01-05T10:00:00Z")
	case areComparable && !since.Resolve(now).Before(until.Resolve(now)):
		err = fmt.Errorf("--since %s is not before --until %s", f.since, f.until)
	}
	return since, until, err
}

func (f *surveyFlags) timeFlags() (flags []string) {
	if f.since != "" {
		flags = append(flags, "--since", f.since)
	}
	if f.until != "" {
		flags = append(flags, "--until", f.until)
	}
	return flags
}

// surveyOptions is a run of a command that needs no manifest. Those differ in their rules and their view.
type surveyOptions struct {
	work   survey.Work
	out    output
	record string
}

func newSurveyOptions(command rules.Command, in *inputFlags, out *outputFlags, args []string, streams Streams) (surveyOptions, error) {
	written, err := out.options(streams)
	if err != nil {
		return surveyOptions{}, err
	}
	read, err := in.options(args, streams)
	options := surveyOptions{out: written, work: survey.Work{
		Source:   read.Source,
		Scope:    read.Scope,
		Analysis: analysis(command, read, written),
		Needs:    rules.NeedsOf(rules.Of(command)),
		Progress: &collect.Progress{},
	}}
	options.work.Analysis.From = read.From
	return options, err
}

func (o surveyOptions) collect(ctx context.Context) (result collect.Result, err error) {
	if o.record != "" {
		if o.work.Recorder, err = recording.NewRecorder(o.record); err != nil {
			return result, err
		}
		defer func() {
			o.warnIfLarge()
			runFailed := err != nil || len(result.Failures) > 0
			if closeErr := o.work.Recorder.Close(runFailed); closeErr != nil {
				result.Failures = append(result.Failures, closeErr)
			}
		}()
	}
	// Lines that are printed as they come are progress enough.
	if o.work.OnWrites != nil || o.work.OnNews != nil {
		o.work.Notice = o.out.streams.say
		return o.work.Run(ctx)
	}
	meter := startMeter(o.out.streams, o.work.Progress, "type")
	defer meter.stop()
	o.work.Notice = meter.notice
	// During a long watch, tell a person at a terminal of each finding as soon as it is found.
	if o.work.For > 0 && len(o.work.Analysis.Rules) > 0 && terminalWidth(o.out.streams.Err) > 0 {
		o.work.OnFinding = func(f report.Finding) {
			meter.notice(fmt.Sprintf("found on %s: %s: %s", f.Object, f.Verdict, f.Message))
		}
	}
	return o.work.Run(ctx)
}

// warnIfLarge tells how to make a recording fit a ticket. Versions of one object differ little, so they compress very well.
func (o surveyOptions) warnIfLarge() {
	const large = 2 << 20
	if size := o.work.Recorder.Size(); size > large && !o.work.Recorder.IsPacked() {
		o.out.streams.say(fmt.Sprintf("The recording has %d MiB. To attach it to a ticket, compress it with gzip; --from reads that too. "+
			"A name that ends in .gz is compressed at once.", size>>20))
	}
}

func (o surveyOptions) run(ctx context.Context) error {
	result, err := o.collect(ctx)
	if err != nil {
		return err
	}
	return o.out.write(result)
}
