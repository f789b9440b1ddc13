package survey

import (
	"context"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/controllers"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/requests"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file has what a survey does for requests that are only counted: the reads for the rules, and all of them for the top command.

// reader takes from an audit log no more than the command needs. Analysis.Traffic is set only for the top command.
func (w Work) reader(out *sink.Sink) files.Reader {
	switch {
	case w.Analysis.Traffic != nil && w.Analysis.Since.Ago != 0 && w.Until == (engine.TimeBound{}):
		// --since is a duration, which counts back from the newest time in the files. The counts keep no times, so that time must be
		// known before counting starts.
		return files.Reader{Detail: files.Requests, OnNewest: out.StartAt}
	case w.Analysis.Traffic != nil:
		return files.Reader{Detail: files.Requests}
	case w.Needs[rules.Reads]:
		return files.Reader{Detail: files.WritesAndReads}
	}
	return files.Reader{}
}

// admitRequest marks a request as Related if the user did not ask about it. It drops none, because such a request may still be a side
// effect of what they did ask about.
func (s *selection) admitRequest(seen *object.Observation, r *object.Request) {
	inNamespace := collect.InNamespace(r, s.Namespace)
	isAskedAbout := inNamespace && !s.IsNarrow()
	for _, target := range s.Targets {
		// A request with a name and no namespace is for a cluster-scoped object, to which -n does not apply.
		if r.Resource != "" && (inNamespace || (r.Namespace == "" && r.Name != "")) && target.Names(r.Target()) {
			s.found[target] = true
			// A request does not show its object's labels, so it cannot be matched with a selector.
			isAskedAbout = s.Selector == nil
		}
	}
	seen.Related = !isAskedAbout
	s.anySubject = s.anySubject || isAskedAbout
}

// requestIn returns the counted request of an observation, or nil.
func requestIn(seen *object.Observation) *object.Request {
	if seen.Reads != nil {
		return seen.Reads.Request
	}
	return seen.Request
}

// noteUnseenReads says that reads were not checked, so that a clean sweep does not seem to cover them. A report on one object
// needs no such note.
func (w Work) noteUnseenReads(r *report.Report) {
	if !w.Needs[rules.Reads] || r.Coverage.Reads > 0 || w.IsNarrow() || r.Has(report.Warning) {
		return
	}
	why := "the files record no get or list; to check them, pass an audit log that has reads"
	if w.Client != nil {
		why = "only an audit log shows them all; for a sample, run: kubectl driftcheck top"
	}
	r.Coverage.Unchecked = append(r.Coverage.Unchecked, report.Gap{What: "reads", Why: why})
}

// newMeter prepares to measure the server's load, and must be called before any object is read. It returns nil unless the command is top.
func (s *liveSurvey) newMeter(targets []cluster.Query) *requests.Meter {
	if s.Analysis.Traffic == nil {
		return nil
	}
	meter := &requests.Meter{
		Client: s.Client, Types: s.types, Out: s.out, Progress: s.Progress,
		Start: s.start, For: s.For, Namespace: s.Namespace, Targets: targets,
	}
	meter.Begin()
	return meter
}

// measure runs the meter beside the watches. When those have ended too, it looks for the pods of the busiest clients.
func (s *liveSurvey) measure(ctx context.Context, meter *requests.Meter) {
	// What was measured is worth a report by itself, even if no type can be listed.
	if measured := meter.Run(ctx); measured {
		s.readable.Store(true)
	}
	s.tasks.Wait()
	controllers.New(controllers.Options{Client: s.Client, Out: s.out, Namespace: s.Namespace}).FindClients(ctx)
}
