// Package survey fetches objects and their history for the commands that need no manifest, from a cluster or from files.
//
// A subject is an object that the user asks about. Context is what is read only to judge the subjects, such as their owners and
// pods. A sweep reads all types. An app is an object that deploys others, such as an Argo CD Application, and those are its members.
package survey

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/recording"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Work is the work of the commands that need no manifest.
type Work struct {
	collect.Source
	collect.Scope
	Analysis engine.Options
	// Until is where the data is cut off.
	Until engine.TimeBound
	// Needs is what to read beside the targets.
	Needs map[rules.Need]bool
	// TracesControllers looks for the pods of the programs behind the subjects, and Logs also reads their logs.
	TracesControllers, Logs bool
	// For is how long to go on watching. If it is 0 and MayWait is set, a named type that has no
	// history is watched for a minute, and Notice is told why.
	For     time.Duration
	MayWait bool
	Notice  func(string)
	// OnWrites, if set, gets the writes that the history command shows as they come, in place of the report.
	OnWrites func(writes []report.Write, omitted int)
	// Endless is for a watch that may run for days. OnNews, if set, gets what it finds, in place of the report.
	Endless bool
	OnNews  func(sink.News)
	// OnFinding, if set, gets each problem as soon as it is proved.
	OnFinding func(report.Finding)
	// Recorder may be nil.
	Recorder *recording.Recorder
	Progress *collect.Progress
}

// Run collects and analyses. An error means that nothing could be read.
func (w Work) Run(ctx context.Context) (collect.Result, error) {
	out := sink.New(w.Analysis, w.Progress)
	stopRecording := w.startRecording(out)
	start := time.Now()
	stopStreaming := w.startStreaming(out)
	err := w.read(ctx, out)
	// These stop only the periodic work. What has come since its last turn is streamed and recorded below.
	stopStreaming()
	stopRecording()
	interrupted := errors.Is(err, collect.ErrInterrupted)
	switch {
	case interrupted:
		out.Gap(collect.Interruption)
	case err != nil:
		return collect.Result{}, out.Abandon(err)
	case w.Client != nil:
		// A last observation says up to when the data reaches and, if no change was missed, since when every change has been seen.
		end := &object.Observation{Context: w.Context, At: w.Client.Now().Truncate(time.Second)}
		if w.For > 0 && !out.HasLostAWatch() {
			end.WatchedFrom = w.Client.Now().Add(-time.Since(start)).Truncate(time.Second)
		}
		out.Add(end)
	}
	if w.OnWrites != nil {
		w.streamWrites(out)
	}
	if w.OnNews != nil {
		const isLast = true
		w.OnNews(out.TakeNews(isLast))
	}
	result := out.Result()
	w.noteUnseenReads(&result.Report)
	// After an interruption, the findings are still valid, but a report without any proves nothing.
	if interrupted && !result.Report.Has(report.Warning) {
		result.Failures = append(result.Failures, err)
	}
	if w.Client != nil {
		result.Report.Coverage.Requests = w.Client.Requests()
	}
	return result, nil
}

func (w Work) read(ctx context.Context, out *sink.Sink) error {
	switch {
	case w.Client != nil:
		return collect.Await(ctx, func() error { return (&liveSurvey{Work: w, out: out}).run(ctx) })
	case slices.Contains(w.From, files.Stdin):
		// Ctrl-C is how a pipe ends, and its data is sorted and judged only then. Await would give that work only a moment.
		return w.readFiles(ctx, out)
	}
	return collect.Await(ctx, func() error { return w.readFiles(ctx, out) })
}
