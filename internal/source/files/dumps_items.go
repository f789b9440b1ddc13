package files

import (
	"context"
	"fmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/audit"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/order"
)

// This file handles the items of one file of --from: its documents, and the text that could not be read.

// step handles a file's next item, and returns false if the file has ended or must be given up.
func (r *reading) step(ctx context.Context, file *dumpFile) (goOn bool) {
	if r.sortFailed != nil || file.Peek(ctx) == nil {
		return false
	}
	item := file.Take()
	if item.audit && item.seen != nil {
		number, err := r.clusters.Add(item.event.Cluster)
		if err != nil {
			r.problems = append(r.problems, Problem{File: file.Source.Name, Line: item.line, Cause: err, Fatal: true})
			return false
		}
		item.seen.Origin.Cluster = number
	}
	if item.problem == nil {
		r.takeDocument(file, item)
	} else {
		giveUp := r.takeProblem(file, item)
		if giveUp {
			return false
		}
	}
	// After an interruption, the batch at hand is the last.
	return ctx.Err() == nil || file.HasMoreInBatch()
}

// takeProblem handles text that could not be read. A limit ends the file. Text that was never meant as data is kept only to explain a
// file that has nothing usable. Any other problem is reported, up to MaxProblemsPerFile of them.
func (r *reading) takeProblem(file *dumpFile, item outcome) (giveUp bool) {
	problem := item.problem
	problem.File = file.Source.Name
	file.unusable++
	if file.unusable > limits.MaxUnusable {
		// A file that was only found in a folder, and has had no document so far, is something else, such as a log. That is no problem.
		isUnrelated := !file.Source.Named && file.documents == 0
		if isUnrelated {
			return true
		}
		problem.Cause = limits.ErrUnusable
	}
	if limits.Exceeded(problem.Cause) {
		problem.Fatal = file.Source.Named || !item.unrelated
		file.problems++
		r.problems = append(r.problems, *problem)
		return true
	}
	if item.unrelated {
		file.explanation = documents.BetterExplanation(file.explanation, problem)
		return false
	}
	file.problems++
	if file.problems <= documents.MaxProblemsPerFile {
		r.problems = append(r.problems, *problem)
	}
	return false
}

// takeDocument counts a usable item. It delivers the item's observation at once, or adds it to the sort.
func (r *reading) takeDocument(file *dumpFile, item outcome) {
	if item.log != nil {
		r.takeLog(file, item.log)
		return
	}
	input := &r.inputs[file.Source.Input]
	file.unusable = 0
	r.countDocument(file)
	if item.audit {
		input.auditEvents++
		r.gkeLogs.Add(item.event.GKELog)
		// An event that is not delivered still shows how far the log reaches. That time is delivered without a cluster, so it is taken
		// only from events that name none.
		if item.seen == nil && item.event.Cluster.Name == "" {
			r.lastSkipped = object.Later(r.lastSkipped, item.event.At)
		}
	}
	if item.event.Unreadable {
		input.unreadable++
		r.flaws.Add(file.Source.Name, item.line, audit.FlawUnreadable)
	}
	seen := item.seen
	if seen == nil {
		return
	}
	r.noteTime(seen)
	switch {
	case seen.Request != nil:
		r.takeRequest(file, &item)
		return
	case item.audit:
		input.writes++
	// It is an object from a dump or a watch stream, and not from a recording.
	case !item.recorded && !seen.Object.IsEvent():
		if file.objects == 0 {
			// Any number of writes may lie between two files.
			seen.Snapshot, seen.StartsFile = true, !seen.Snapshot
		}
		file.objects++
		input.objects++
		if len(seen.Object.ManagedFields) > 0 {
			input.withManagedFields++
			file.hasManagedFields = true
		}
	}
	// Neither the events of an audit log nor the files of an archive can be trusted to be in order.
	r.sorts = r.sorts || item.audit || file.Source.InArchive
	if r.sorts && order.HasPlace(seen) {
		seen.Origin.File = len(r.names) - 1
		seen.Origin.Line = item.line
		r.sortFailed = r.order.Add(seen)
		return
	}
	r.deliverDated(seen)
}

func (r *reading) countDocument(file *dumpFile) {
	file.documents++
	r.inputs[file.Source.Input].documents++
}

// finish sums up a file that has ended. If the file gave nothing usable, it reports why, or counts the file as skipped.
func (r *reading) finish(file *dumpFile) {
	from, explanation := file.Source, file.explanation
	input := &r.inputs[from.Input]
	if more := file.problems - documents.MaxProblemsPerFile; more > 0 {
		r.problems = append(r.problems, Problem{File: from.Name, Cause: fmt.Errorf("%d more documents could not be read", more)})
	}
	if file.objects > 0 && !file.hasManagedFields {
		input.withoutManagedFields = append(input.withoutManagedFields, from.Name)
	}
	switch {
	case file.documents > 0 || file.problems > 0:
	case explanation != nil && (from.Named || documents.MayHoldEvidence(explanation.Cause)):
		r.problems = append(r.problems, *explanation)
	case !from.Named:
		input.skipped++
	}
}
