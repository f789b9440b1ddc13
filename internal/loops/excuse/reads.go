package excuse

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file has the excuses for reads. An informer needs none: it lists once and then watches, so nothing repeats.
// An excuse's Ceiling is the shortest time between reads that it covers. One without a Ceiling covers any pace.

// Read is one client's repeated reads. Its Track is the history of the object that is read, and may be empty.
type Read struct {
	Subject
	*traffic.Reading
	Run activity.Run
	// If these reads were refused, Granted has the same client's equal reads that succeeded. It may be nil.
	Granted *traffic.Reading
	// OwnWrites has the same client's writes in the same namespace, except those to Leases.
	OwnWrites []*activity.Tally
}

// ForReads lists the excuses for reads. The first that fits gives its name.
var ForReads = List{
	ownReads, electionReads, kubeletReads, builtInReads, metricsReads, readsByHand, waitingScript,
	grantedLater, readBeforeWrite, partOfWork, waiting, resync,
}

// GoesWithWrites reports whether an excuse depends on the client's own writes. Those writes are judged separately. If they are
// a loop, the reads are a part of that loop.
func (e *Excuse) GoesWithWrites() bool { return e == readBeforeWrite || e == partOfWork }

// Reads returns the excuse for some reads, or nil. If there is none, exceeded is the first that would fit slower reads, or nil.
func (l List) Reads(r Read) (excused, exceeded *Excuse) {
	for _, e := range l {
		switch {
		case e.reads == nil || !e.reads(r):
		case !r.Run.Exceeds(e.Ceiling):
			return e, nil
		case exceeded == nil:
			exceeded = e
		}
	}
	return nil, exceeded
}

// A scan by this plugin lists each type once, and pods three times. It takes a second or more, and some lists may be refused.
var ownReads = &Excuse{
	Name:    "the requests of kubectl driftcheck",
	Ceiling: 250 * time.Millisecond,
	reads:   func(r Read) bool { return r.Program == OwnProgram },
}

// Each candidate reads the lock every two seconds. Several may share an address and a user.
var electionReads = &Excuse{
	Name:    "leader election",
	Ceiling: 200 * time.Millisecond,
	reads: func(r Read) bool {
		isLock := r.Group == "coordination.k8s.io" || r.object().Annotation(leaderAnnotation) != ""
		return isLock && r.Verb == object.VerbGet && !r.IsRefused()
	},
}

// A kubelet may read only what its own pods use, so it asks for each object by name. It is refused while a pod comes or goes.
var kubeletReads = &Excuse{
	Name:    "a kubelet that reads its node and what its pods use",
	Ceiling: twiceASecond,
	reads: func(r Read) bool {
		mayBeUsedByPod := r.Name != "" && r.Namespace != "" && r.Group == ""
		return object.IsNodeUser(r.User) && !r.IsUnfilteredList() && (!r.IsRefused() || mayBeUsedByPod)
	},
}

// Built-in controllers bypass their caches before they adopt, scale or garbage-collect an object. They also list each type in a
// namespace that is being deleted.
// The ceiling is 10 requests a second, which is half of what the controller manager allows each of them.
var builtInReads = &Excuse{
	Name:    "the work of a built-in controller",
	Ceiling: 100 * time.Millisecond,
	reads: func(r Read) bool {
		return IsBuiltInReader(r.Reading) && r.Code != http.StatusForbidden
	},
}

// IsBuiltInReader reports whether a client is a part of Kubernetes' control plane, by its user or else by its program.
func IsBuiltInReader(r *traffic.Reading) bool {
	isBuiltInUser := slices.Contains([]string{"system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"}, r.User)
	return !object.IsNodeUser(r.User) && (isBuiltInUser || tools.IsBuiltInController(r.Program))
}

// The metrics APIs compute their answers, and have no watch.
var metricsReads = &Excuse{
	Name:    "polling of a metrics API",
	Ceiling: twiceASecond,
	reads:   func(r Read) bool { return strings.HasSuffix("."+r.Group, ".metrics.k8s.io") && !r.IsRefused() },
}

// A person runs a command again, or lets watch(1) do it. A script under a service account is a program like any other.
var readsByHand = &Excuse{
	Name:    "a person with a command-line tool",
	Ceiling: activity.HotPace,
	reads:   isByHand,
}

// A script that waits for something often runs kubectl again without a pause. That is over within seconds.
var waitingScript = &Excuse{
	Name: "a script that waits for a few seconds",
	reads: func(r Read) bool {
		const maxWait = 20 * time.Second
		return isByHand(r) && r.Program != OwnProgram && r.Run.Span() <= maxWait
	},
}

func isByHand(r Read) bool {
	_, _, isAccount := object.ServiceAccountOf(r.User)
	return !isAccount && tools.IsByHand(r.Program, "")
}

// A program often starts a moment before its role is bound or its type is served.
var grantedLater = &Excuse{
	Name: "refused reads that succeeded on a retry",
	reads: func(r Read) bool {
		const maxWait = 2 * time.Minute
		return r.IsRefused() && r.Granted != nil && r.Granted.Tally.Last().After(r.Run.Last) && r.Run.Span() <= maxWait
	},
}

// A client must read an object before it can update it. The limit is on the number of reads for each write, and not on the pace.
var readBeforeWrite = &Excuse{
	Name: "a read or two for each write of the same client",
	reads: func(r Read) bool {
		own := r.writesSince(r.Run.First, r.IsByClientOf)
		return r.Verb == object.VerbGet && !r.IsRefused() && r.Run.Count <= 2*own
	},
}

// Each run of a deployment tool is a new process with no cache, which looks around in the namespace that it writes to.
var partOfWork = &Excuse{
	Name:    "reads that come with the client's writes to the same namespace",
	Ceiling: 2 * time.Second,
	reads: func(r Read) bool {
		// A read must be much closer to a write than to the next read, or any steady writer would excuse it.
		return r.Namespace != "" && !r.IsRefused() && r.Tally.ComesWith(r.OwnWrites, r.Run.Pace()/3)
	},
}

// A deployment tool polls what it has just applied until that is ready. A standby polls a lock that the leader keeps writing.
var waiting = &Excuse{
	Name:    "waiting for an object that is changing",
	Ceiling: activity.HotPace,
	reads: func(r Read) bool {
		const readsPerChange, maxWait = 10, 10 * time.Minute
		if r.Name == "" {
			// helm --wait lists the pods of each workload that it has written.
			hasJustWritten := func(writes *activity.Tally) bool { return r.Run.Last.Sub(writes.Last()) <= maxWait }
			isHelm := strings.EqualFold(r.Program, tools.HelmManager)
			return isHelm && !r.IsUnfilteredList() && !r.IsRefused() && slices.ContainsFunc(r.OwnWrites, hasJustWritten)
		}
		anyone := func(*history.Activity) bool { return true }
		byOthers := r.writesSince(r.Run.First, func(a *history.Activity) bool { return !r.IsByClientOf(a) })
		// Someone wrote the object shortly before the first read.
		followsWrite := r.writesSince(r.Run.First.Add(-maxDelay), anyone) > r.writesSince(r.Run.First.Add(time.Second), anyone)
		// The client reads a few times for each change that others make, or for a limited time after a write.
		isWaiting := r.Run.Count <= readsPerChange*byOthers || (followsWrite && r.Run.Span() <= maxWait)
		return !r.IsRefused() && isWaiting
	},
}

// writesSince counts the requests and versions of some writers.
func (r Read) writesSince(start time.Time, matches func(*history.Activity) bool) (count int) {
	for _, a := range r.Track.Activities() {
		if matches(a) {
			later := a.Tally.Clone()
			later.Forget(start)
			count += later.Count()
		}
	}
	return count
}

// A controller goes through all its objects when it starts and at each resync, and each may need the same thing.
// The limits are on the length of each burst, and on the reads of one burst spread over the longest pause between two.
var resync = &Excuse{
	Name: "a short burst at a start or a resync",
	reads: func(r Read) bool {
		run := r.Run
		// The length of the average burst is its number of passes times their pace.
		isShort := time.Duration(run.Repeats/run.Bursts)*max(time.Second, run.Pace()) <= maxConvergence
		if run.Bursts == 1 {
			// A single burst must also have stopped, or it may be the start of a loop.
			return !r.IsRefused() && isShort && r.Now.Sub(run.Last) >= max(minRest, 5*run.Pause)
		}
		perBurst := run.Count / run.Bursts
		isSlowOnAverage := run.Pause >= time.Minute && run.Pause/time.Duration(perBurst) >= twiceASecond
		return !r.IsRefused() && isShort && isSlowOnAverage
	},
}

// OwnProgram is the name that this plugin has in its user agent.
const OwnProgram = "kubectl-driftcheck"
