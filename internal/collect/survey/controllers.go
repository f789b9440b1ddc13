package survey

import (
	"context"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/controllers"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// logsEvery is how often a watch reads new log lines. It must be shorter than the pause after which a failure counts as stopped.
const logsEvery = 5 * time.Second

// traceControllers starts the search for the programs behind the subjects. finish must be called once all objects have been read.
func (s *liveSurvey) traceControllers(ctx context.Context) (finish func()) {
	options := controllers.Options{
		Client: s.Client, Out: s.out, Namespace: s.Namespace, Named: s.namesObjects(), Given: s.Analysis.Controller, Logs: s.Logs,
	}
	// Only the history command has a journal. It shows log lines only for named objects or a named controller, and only if it is not
	// filtered by manager or field.
	if journal := s.Analysis.Journal; journal != nil {
		// A controller that logs a lot must not push the writes out of a history.
		const shareOfLog = 4
		options.MaxLines = max(1, journal.Limit/shareOfLog)
		showsLines := journal.Manager == "" && len(journal.Field) == 0
		if !s.Logs || !showsLines || (!options.Named && options.Given.Name == "") {
			return func() {}
		}
	}
	if !s.TracesControllers {
		return func() {}
	}
	search := controllers.New(options)
	ended := make(chan struct{})
	var watching backport.WaitGroup
	if isWatch := s.For > 0; isWatch {
		// followLogs marks this task as done after its first round.
		s.Progress.Total.Add(1)
		watching.Go(func() { s.followLogs(ctx, search, ended) })
	}
	return func() {
		close(ended)
		watching.Wait()
		// A round looks for the programs and reads their logs. That is of no use if no type could be listed.
		if ctx.Err() == nil && s.readable.Load() {
			search.Round(ctx)
		}
		search.Finish()
	}
}

// checkGivenIsInFiles reports a --controller that the files do not have.
func (w Work) checkGivenIsInFiles(out *sink.Sink) {
	isThere := w.Analysis.Controller.Name == ""
	out.WithPrograms(func(index *program.Index) { isThere = isThere || index.HasGiven() })
	if !isThere {
		flag := "--controller " + w.Analysis.Controller.String()
		out.Unchecked(report.Gap{What: flag, Why: "the files have no workload or pod of this name"})
	}
}

// followLogs reads the logs again and again during a watch. Its first round counts as loading, so that old log lines are not
// shown after new changes.
func (s *liveSurvey) followLogs(ctx context.Context, search *controllers.Search, ended <-chan struct{}) {
	isLoaded := false
	for wait := tick; ; {
		select {
		case <-ended:
			return
		case <-time.After(wait):
		}
		// The first round waits for the other tasks. Total counts this task too.
		if !isLoaded && s.Progress.Done.Load() < s.Progress.Total.Load()-1 {
			continue
		}
		start := time.Now()
		search.Round(ctx)
		// If a round is slow, wait longer, so that reading logs takes at most a quarter of the time.
		wait = max(logsEvery, 3*time.Since(start))
		if !isLoaded {
			isLoaded = true
			s.Progress.Done.Add(1)
		}
	}
}
