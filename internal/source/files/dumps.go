package files

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/audit"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/logs"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/order"
)

// dumpFile is an open file, and what it has given so far.
type dumpFile struct {
	*documents.Stream[outcome]
	documents, objects, problems int
	hasManagedFields             bool
	// unusable counts the problems since the last usable document.
	unusable int
	// explanation is the best problem to show in case nothing is usable.
	explanation *Problem
	// pod is the pod that wrote this log, taken from the path of the file. It is nil until a line needs it.
	pod *string
	// lastAbout is the latest line of a log that has named an object.
	lastAbout logs.Line
}

// reading is the state of one call of Read.
type reading struct {
	Reader
	deliver  func(*object.Observation)
	problems []Problem
	inputs   []pathTally
	order    *order.Ordering
	// sorts is false while the input is one dump, stream or recording. Such input is in order already, and is delivered at once.
	sorts      bool
	sortFailed error
	// names has the name of each file so far, by Origin.File.
	names    []string
	flaws    audit.Flaws
	clusters audit.Clusters
	// lastSkipped is the time of the latest audit event that is not delivered, such as a read.
	lastSkipped time.Time
	// logged is used again for each line of a controller's log.
	logged object.Observation
	// lastLogged is the time of the last line of a controller's log.
	lastLogged time.Time
	// yearReference is about the latest time in the data other than logs. It gives the year to klog times, which have none.
	yearReference time.Time
	// clusterLabels is set once all files have been read.
	clusterLabels []string
	gkeLogs       audit.GKELogs
	copies        audit.Copies
	// newest is the latest time in the data. It is tracked only for OnNewest.
	newest time.Time
}

// Read delivers the observations in files, folders and archives, in the order in which they happened. One that has a line of a
// log holds only during the call, because a log has millions of them.
func Read(ctx context.Context, paths []string, stdin io.Reader, deliver func(*object.Observation)) []Problem {
	return Reader{}.Read(ctx, paths, stdin, deliver)
}

// Read is like the package's function Read, except that an object.Request may be delivered in any order.
func (reader Reader) Read(ctx context.Context, paths []string, stdin io.Reader, deliver func(*object.Observation)) []Problem {
	return reader.readWithin(ctx, order.DefaultBounds, paths, stdin, deliver)
}

func (reader Reader) readWithin(
	ctx context.Context, bounds order.Bounds, paths []string, stdin io.Reader, deliver func(*object.Observation),
) []Problem {
	found, problems := documents.Sources(paths, documents.LinkedFolders, stdin)
	r := reading{
		Reader:   reader,
		deliver:  deliver,
		problems: problems,
		inputs:   make([]pathTally, len(paths)),
		order:    order.New(bounds),
		flaws:    audit.Flaws{},
	}
	defer r.order.Close()
	found = r.withoutHidden(found)
	r.sorts = len(found) > 1 || r.OnNewest != nil
	// Read pipes last. A pipe may go on until Ctrl-C, and no file is read after that.
	slices.SortStableFunc(found, func(a, b documents.Source) int { return lists.FalseFirst(a.IsPipe, b.IsPipe) })
	for items := range dumps(r.Detail).Streams(ctx, found) {
		file := &dumpFile{Stream: items}
		r.names = append(r.names, file.Source.Name)
		for r.step(ctx, file) {
		}
		r.finish(file)
		if r.sortFailed != nil {
			break
		}
	}
	r.clusterLabels = r.clusters.Labels()
	if r.OnNewest != nil {
		r.OnNewest(r.newest)
	}
	if r.copies.Missed {
		r.problems = append(r.problems, Problem{File: "exact counts", Cause: errFarCopies})
	}
	if err := cmp.Or(r.sortFailed, r.order.Drain(r.deliverSorted)); err != nil {
		cause := fmt.Errorf("too large to sort in memory, and a temporary file failed (set TMPDIR to use another folder): %w",
			documents.WithoutPath(err))
		r.problems = append(r.problems, Problem{File: "the input", Cause: cause, Fatal: true})
	}
	if !r.lastLogged.IsZero() {
		r.deliverDated(&object.Observation{At: r.lastLogged})
	}
	if !r.lastSkipped.IsZero() {
		// The log reaches this time, which shows that nothing was written until then.
		deliver(&object.Observation{At: r.lastSkipped})
	}
	r.problems = slices.Concat(r.problems, r.flaws.Problems(), r.gkeLogs.Problems())
	for i, path := range paths {
		r.reportMissing(path, r.inputs[i])
	}
	return r.problems
}

// deliverSorted delivers an observation after sorting. It counts flaws only now, because a copy from another file may have had
// what was missing.
func (r *reading) deliverSorted(seen *object.Observation) {
	from := seen.Origin
	r.flaws.Add(r.names[from.File], from.Line, from.TimeFlaw, from.BodyFlaw)
	seen.Cluster = cmp.Or(seen.Cluster, r.clusterLabels[from.Cluster])
	seen.Origin = object.Origin{}
	r.deliverDated(seen)
}

func (r *reading) withoutHidden(found []documents.Source) (visible []documents.Source) {
	for _, from := range found {
		if from.Hidden {
			r.inputs[from.Input].skipped++
		} else {
			visible = append(visible, from)
		}
	}
	return visible
}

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
		problem.Fatal = file.Source.Named || !item.foreign
		file.problems++
		r.problems = append(r.problems, *problem)
		return true
	}
	if item.foreign {
		file.explanation = documents.BetterExplanation(file.explanation, problem)
		return false
	}
	file.problems++
	if file.problems <= documents.MaxProblemsPerFile {
		r.problems = append(r.problems, *problem)
	}
	return false
}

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
	case !item.recorded && !seen.Object.IsEvent():
		if file.objects == 0 {
			// Any number of writes may lie between two files.
			seen.Snapshot = true
		}
		file.objects++
		input.objects++
		if len(seen.Object.ManagedFields) > 0 {
			input.withManagedFields++
			file.hasManagedFields = true
		}
	}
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

// finish reports why a file gave nothing usable, or counts it as skipped.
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
