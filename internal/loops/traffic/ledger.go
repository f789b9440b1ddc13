// Package traffic counts requests: all of them for the top command, and the reads that repeat for the rules.
// Counts need no order, and their memory follows the number of clients and objects up to a bound.
package traffic

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Options configures a Ledger.
type Options struct {
	By report.Grouping
	// Live means that the data comes from a cluster, and reaches back to Since. Files may begin later.
	Live bool
	// Namespace is the one that the user asks about, or "".
	Namespace string
}

// Ledger has the counts of the top command. It is not safe for concurrent use.
type Ledger struct {
	Options
	// Since is the time before which nothing counts. It must be set before anything is added.
	Since time.Time

	// countSets has the counts from each source, such as an audit log or the server's counters.
	countSets map[report.Basis]*countSet
	// types has what is stored of each type, and how that changes.
	types map[typeKey]*storage
	// results remembers recent resourceVersions, to tell whether an audited write has stored anything.
	results results
	// resources has the resource of each kind, where a server has told it.
	resources map[schema.GroupKind]string
	// hasReads means that an audit log has at least one read, whatever its time and its target.
	hasReads bool
}

// New returns a Ledger that has counted nothing.
func New(options Options) *Ledger {
	return &Ledger{
		Options:   options,
		countSets: map[report.Basis]*countSet{},
		types:     map[typeKey]*storage{},
		resources: map[schema.GroupKind]string{},
	}
}

func (l *Ledger) countSet(basis report.Basis) *countSet {
	if l.countSets[basis] == nil {
		l.countSets[basis] = newCountSet(basis)
	}
	return l.countSets[basis]
}

// AddRequest takes an audited request. One that the user did not ask about still shows how far the log goes.
func (l *Ledger) AddRequest(seen *object.Observation) {
	r, set := seen.Request, l.countSet(report.FromAuditLog)
	set.cover(seen.At)
	l.hasReads = l.hasReads || (object.IsRead(r.Verb) && r.Resource != "")
	// What a write has done depends on the writes before it, whether or not those count.
	outcome := l.results.of(seen.Cluster, r)
	if seen.Related || (!seen.At.IsZero() && seen.At.Before(l.Since)) {
		return
	}
	more := counts{count: 1}
	if r.HasFailed() {
		more.refused = 1
	}
	if isSuccessfulWrite := r.Result != nil; isSuccessfulWrite {
		more.addWrite(outcome)
		l.storage(typeKey{seen.Cluster, r.GroupResource()}).addAudited(r, outcome)
	}
	set.add(seen.Cluster, r, more)
}

// AddLoad takes the counts that a live server reports.
func (l *Ledger) AddLoad(load *object.Load) {
	for _, reported := range load.Types {
		if reported.Kind != "" {
			l.resources[schema.GroupKind{Group: reported.Group, Kind: reported.Kind}] = reported.Resource
		}
		l.storage(typeKey{GroupResource: reported.GroupResource}).addReported(reported, load.Until.Sub(load.Since))
	}
	// Without a basis, the load has only figures on what is stored, and no requests.
	if load.Basis == "" {
		return
	}
	set := l.countSet(load.Basis)
	set.cover(load.Since)
	set.cover(load.Until)
	set.wholeServer = load.WholeServer
	if load.Basis == report.FromSample {
		set.samplings++
	}
	for _, r := range load.Requests {
		more := counts{count: r.Count, storedNothing: r.StoredNothing}
		switch {
		case r.HasFailed():
			more.refused = r.Count
		case r.Result != nil:
			more.writes = r.Count
		}
		set.add("", &r.Request, more)
	}
}
