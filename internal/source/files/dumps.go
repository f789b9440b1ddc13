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
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/logs"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/order"
)

// dumpFile is an open file, and what it has given so far. Its Stream yields an outcome for each document: an observation, or a problem.
type dumpFile struct {
	*documents.Stream[outcome]
	// documents counts all usable documents. objects counts those that are objects from a dump or a watch stream, other than Events.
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
	// inputs has a tally for each path that the user gave, by Source.Input.
	inputs []pathTally
	order  *order.Ordering
	// sorts is false while the input is one dump, stream or recording. Such input is in order already, and is delivered at once.
	sorts      bool
	sortFailed error
	// names has the name of each file so far, by Origin.File.
	names []string
	// flaws counts the audit events that lack something, such as a body. clusters numbers the clusters that a log export names.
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
	// clusterLabels has the name of each cluster, by Origin.Cluster. It is set once all files have been read.
	clusterLabels []string
	// gkeLogs says which of GKE's two audit logs the input has.
	gkeLogs audit.GKELogs
	// copies detects the requests that were read before, as in two exports that overlap.
	copies audit.Copies
	// newest is the latest time in the data. It is tracked only for Reader.OnNewest, which must be told before anything is delivered.
	newest time.Time
}

// Read delivers the observations in files, folders and archives, in the order in which they happened. One that has a line of a
// log holds only during the call, because a log has millions of them.
func Read(ctx context.Context, paths []string, stdin io.Reader, deliver func(*object.Observation)) []Problem {
	return Reader{}.Read(ctx, paths, stdin, deliver)
}

// Read is like the package's function Read. Depending on its Detail, it also delivers audited requests that are only counted, such as
// reads. Those come as an object.Request, and in any order.
func (reader Reader) Read(ctx context.Context, paths []string, stdin io.Reader, deliver func(*object.Observation)) []Problem {
	return reader.readWithin(ctx, order.DefaultBounds, paths, stdin, deliver)
}

// readWithin is Read with bounds on the memory for sorting. It goes through the files one by one, delivering what needs no sorting. It
// then delivers the sorted rest, and last the times that the logs reach.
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
	decoder := dumps(r.Detail)
	for items := range decoder.Streams(ctx, found) {
		file := &dumpFile{Stream: items}
		r.names = append(r.names, file.Source.Name)
		for r.step(ctx, file) {
			// Each step handles one item.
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
	// Some duplicate requests were too far apart to be detected.
	if r.copies.Missed {
		r.problems = append(r.problems, Problem{File: "exact counts", Cause: errFarCopies})
	}
	if err := cmp.Or(r.sortFailed, r.order.Drain(r.deliverSorted)); err != nil {
		cause := fmt.Errorf("too large to sort in memory, and a temporary file failed (set TMPDIR to use another folder): %w",
			documents.WithoutPath(err))
		r.problems = append(r.problems, Problem{File: "the input", Cause: cause, Fatal: true})
	}
	// The data reaches the end of a controller's log, even if its last lines are about no object.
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
