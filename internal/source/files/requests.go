package files

import (
	"errors"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/audit"
)

// Detail says which audited requests are delivered, and in which form.
type Detail = audit.Detail

// The values of Detail. Writes delivers each write with its bodies. WritesAndReads adds the reads, which are only counted.
// With Requests, every request is only counted.
const (
	Writes         = audit.Writes
	WritesAndReads = audit.WritesAndReads
	Requests       = audit.Requests
)

// Reader reads files. The zero value takes only the writes from an audit log.
type Reader struct {
	Detail Detail
	// OnNewest, if set, is told the newest time in the data before any object or request is delivered. All of them then wait on disk.
	OnNewest func(time.Time)
}

var errFarCopies = errors.New("the files overlap too much to find every duplicate request, so some are counted twice; " +
	"pass files that do not overlap")

// takeRequest takes an audited request that is only counted, and skips it if it is a duplicate. It delivers the request at once if it
// can, because counts need no order and sorting costs more than reading.
func (r *reading) takeRequest(file *dumpFile, item *outcome) {
	seen := item.seen
	if r.copies.IsCopy(&item.event) {
		return
	}
	input := &r.inputs[file.Source.Input]
	isSuccessfulWrite := seen.Request.Result != nil
	isFailedWrite := seen.Request.HasFailed() && !object.IsRead(seen.Request.Verb)
	if isSuccessfulWrite || isFailedWrite {
		input.writes++
	}
	namesCluster := seen.Origin.Cluster != 0
	if r.OnNewest == nil && !namesCluster {
		r.flaws.Add(file.Source.Name, item.line, seen.Origin.TimeFlaw)
		r.deliver(seen)
		return
	}
	// Hold the request until all files are read. OnNewest must be called first, and only then is it known whether its cluster needs a name.
	held := &object.Observation{Request: seen.Request.Clone(), At: seen.At, Slack: seen.Slack, Origin: seen.Origin}
	held.Origin.File = len(r.names) - 1 // the file that is being read
	held.Origin.Line = item.line
	r.sortFailed = r.order.Add(held)
}

// noteTime keeps track of the newest time in the data, for OnNewest.
func (r *reading) noteTime(seen *object.Observation) {
	if r.OnNewest == nil {
		return
	}
	r.newest = object.Later(r.newest, seen.At)
	if seen.Object != nil {
		r.newest = object.Later(r.newest, seen.Object.LastWrite())
	}
}
