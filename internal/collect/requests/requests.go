// Package requests looks for writes that make no new version: those that are refused or change nothing. The server's counters
// give their number and their status code. Its list of requests in flight gives the user and the object. The survey's watches
// show that the object did not change.
package requests

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// firstSpan is the least time between the first two readings of the counters.
	firstSpan = time.Second
	// briefLook is the longest that a look takes without --for. It checks every briefRound whether it knows enough.
	briefLook  = 5 * time.Second
	briefRound = 500 * time.Millisecond
	// With --for, the counters are read ten times, but within these intervals.
	minRound = 2 * time.Second
	maxRound = 30 * time.Second
	// watchDelay is how long a version is given to arrive after its write.
	watchDelay = 100 * time.Millisecond
	// lastReading is the time allowed for reading the counters after Ctrl-C.
	lastReading = 200 * time.Millisecond
	// serverTries is how often the counters are read in the hope of meeting one server twice.
	serverTries = 3
	// maxServers bounds the first readings that are kept. Each restart of a server brings one.
	maxServers = 32

	unstoredWrites = "writes that store nothing"
	// bothRights names the permissions for the counters and for the requests in flight.
	bothRights = "needs get on " + cluster.MetricsPath + " and /debug/api_priority_and_fairness/*"
)

var errOtherServer = errors.New("each request for " + cluster.MetricsPath + " reached another API server")

// Watch is a feed that can show that an object did not change.
type Watch struct {
	Feed  *cluster.Feed
	Query cluster.Query
	// ForChildren means that it only looks for what a named object owns.
	ForChildren bool
}

// Survey is what a Look needs to know of the survey that it runs beside.
type Survey struct {
	Client   *cluster.Client
	Types    []cluster.Type
	Out      *sink.Sink
	Progress *collect.Progress
	// Start is when the survey began, and For is how long it goes on watching.
	Start time.Time
	For   time.Duration
	// Endless means that the survey tells of its findings as they come, and may run for days.
	Endless bool
	// Tasks are the survey's goroutines. A watch that the look resumes can start more of them.
	Tasks *backport.WaitGroup
	// CoversCluster means that the scope is the whole cluster. The server's counters cannot be split by namespace, name or label.
	CoversCluster bool
	// AsksAbout reports whether the user has asked about an object, going by its type and name alone.
	AsksAbout func(report.ObjectRef) bool
	// HasRead reports whether any type could be listed so far.
	HasRead func() bool
}

// Look is one search for writes that make no version.
type Look struct {
	Survey
	sampler *cluster.Sampler
	caught  *caughtWrites

	watchesLock sync.Mutex
	watches     map[schema.GroupResource][]Watch

	// first has the first reading of each server, by its start time.
	first map[float64]*cluster.Counters
	// counts is how far the counters have risen since the first reading. Counts.Unstored sums the writes that failed or changed nothing.
	counts map[cluster.WriteType]object.Counts
	// samplerErr is why no more requests in flight can be read, or nil.
	samplerErr error
	// isFetched has the targets of caught writes whose objects have been read, so that each is read once.
	isFetched map[place]bool
}

// NewLook returns a look that has sent no request yet.
func NewLook(s Survey) *Look {
	return &Look{
		Survey:    s,
		sampler:   s.Client.Sampler(),
		caught:    newCaughtWrites(),
		watches:   map[schema.GroupResource][]Watch{},
		first:     map[float64]*cluster.Counters{},
		isFetched: map[place]bool{},
	}
}

func resourceOf(t cluster.Type) schema.GroupResource {
	return schema.GroupResource{Group: t.Group, Resource: t.Resource}
}

// AddVersion takes a version that a watch has just brought.
func (l *Look) AddVersion(t cluster.Type, o *object.Object, at time.Time) {
	l.caught.addVersion(resourceOf(t), o, at)
}

// AddWatch takes a feed whose history has been read.
func (l *Look) AddWatch(w Watch) {
	l.watchesLock.Lock()
	defer l.watchesLock.Unlock()
	resource := resourceOf(w.Query.Type)
	l.watches[resource] = append(l.watches[resource], w)
}

func (l *Look) watchesOf(resource schema.GroupResource) []Watch {
	l.watchesLock.Lock()
	defer l.watchesLock.Unlock()
	return l.watches[resource]
}

// Run returns once the survey's own tasks and the look are done.
//
// With --for, it looks for as long as the survey watches. Without it, it takes one brief look after the survey has read the history.
// The first reading of the counters is taken meanwhile, so that a healthy cluster costs next to no time.
func (l *Look) Run(ctx context.Context) {
	if l.For > 0 {
		// Once no watch is left, nothing can show that an object did not change.
		watching, ended := context.WithCancel(ctx)
		go func() {
			l.Tasks.Wait()
			// The watches also end when --for is over. The look must then be left to take its last reading.
			if endedEarly := time.Until(l.Start.Add(l.For)) > minRound; endedEarly {
				ended()
			}
		}()
		look := l.lookThroughout
		if l.Endless {
			look = l.lookInRounds
		}
		l.conclude(watching, look(watching))
		ended()
		l.Tasks.Wait()
		return
	}
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	firstRead := make(chan error, 1)
	go func() { firstRead <- l.readFirst(reading) }()
	l.Tasks.Wait()
	if !l.HasRead() {
		cancel()
	}
	err := <-firstRead
	if err == nil && reading.Err() == nil {
		err = l.lookBriefly(ctx)
	}
	l.conclude(ctx, err)
}

func (l *Look) readFirst(ctx context.Context) error {
	counters, err := l.Client.Counters(ctx)
	if err == nil {
		l.first[counters.Started] = counters
	}
	return err
}

// readCounts updates counts. Behind a load balancer, it can take several tries to meet a server again.
func (l *Look) readCounts(ctx context.Context) error {
	for range serverTries {
		counters, err := l.Client.Counters(ctx)
		if err != nil {
			return err
		}
		first := l.first[counters.Started]
		if first == nil {
			if len(l.first) >= maxServers {
				delete(l.first, slices.Min(slices.Collect(maps.Keys(l.first))))
			}
			l.first[counters.Started] = counters
			continue
		}
		l.counts = counters.Since(first, l.caught.watched())
		if !counters.CountsVersions() {
			l.Out.Unchecked(report.Gap{What: "writes that change nothing", Why: "this server does not count the versions that it stores"})
		}
		return nil
	}
	return errOtherServer
}

// worthSampling returns the watched types of write with enough empty or failed requests to find a loop in this time.
func (l *Look) worthSampling(length time.Duration) (writes []cluster.WriteType) {
	for write, counts := range l.counts {
		// A count of one can be a write that was counted just before its version.
		repeats := counts.Unstored() > 1
		expected := float64(counts.Unstored()) * length.Seconds() / counts.Span().Seconds()
		if repeats && expected >= rules.MinCounted && len(l.watchesOf(write.GroupResource)) > 0 {
			writes = append(writes, write)
		}
	}
	return writes
}

// lookBriefly samples the requests in flight for up to briefLook, but only if the counters show enough empty or failed writes.
// It stops early once each such type of write is traced to a user and an object, or if nothing has been caught by half-time.
func (l *Look) lookBriefly(ctx context.Context) error {
	pause(ctx, time.Until(l.Start.Add(firstSpan)))
	if err := l.readCounts(ctx); err != nil {
		return err
	}
	candidates := l.worthSampling(firstSpan + briefLook)
	if len(candidates) == 0 {
		// Nothing is sampled, so conclude must not report these writes as uncaught.
		l.counts = nil
		return nil
	}
	stopWatching := l.followOnly(ctx, candidates)
	defer stopWatching()
	end := time.Now().Add(briefLook)
	l.Progress.Until.Store(end.UnixMilli())
	for checkAfter := time.Now(); ; {
		l.sample(ctx, min(briefRound, time.Until(end)))
		// Without samples only the counters are left, and those say nothing about a part of the cluster.
		if l.samplerErr != nil && !l.CoversCluster {
			return nil
		}
		suspects := l.suspectsAmong(candidates)
		// A write that was not caught once in the first half is unlikely to be caught three times in the second.
		isHopeless := len(suspects) == 0 && time.Until(end) <= briefLook/2
		isOver := ctx.Err() != nil || !time.Now().Before(end) || isHopeless
		mayKnow := time.Now().After(checkAfter) && accountFor(suspects, candidates)
		if !isOver && !mayKnow {
			continue
		}
		err := l.publish(ctx)
		isCounted := func(write cluster.WriteType) bool { return l.counts[write].Unstored() >= rules.MinCounted }
		if err != nil || isOver || lists.All(candidates, isCounted) {
			return err
		}
		// The suspects are known, but the counters are still too low for a finding. Give them time to rise.
		checkAfter = time.Now().Add(minRound)
	}
}

// followOnly resumes the watches for some types of write. It drops the other watches, which would miss versions from here on.
func (l *Look) followOnly(ctx context.Context, writes []cluster.WriteType) (stop func()) {
	kept := map[schema.GroupResource][]Watch{}
	for _, write := range writes {
		kept[write.GroupResource] = l.watchesOf(write.GroupResource)
	}
	l.watches = kept
	ctx, cancel := context.WithCancel(ctx)
	for _, watches := range kept {
		for _, w := range watches {
			l.Tasks.Go(func() { w.Feed.Follow(ctx) })
		}
	}
	return func() {
		cancel()
		l.Tasks.Wait()
	}
}

// lookThroughout starts to sample once the counters show enough empty or failed writes, and goes on until --for is over.
func (l *Look) lookThroughout(ctx context.Context) error {
	err := l.readFirst(ctx)
	if err != nil {
		return err
	}
	end := l.Start.Add(l.For)
	sampling := false
	for round := firstSpan; ctx.Err() == nil && time.Now().Before(end); round = min(max(l.For/10, minRound), maxRound) {
		if sampling {
			l.sample(ctx, min(round, time.Until(end)))
		} else {
			pause(ctx, min(round, time.Until(end)))
		}
		if ctx.Err() != nil && !sampling {
			return nil
		}
		// A reading that fails costs nothing if a later one works, as the counters only rise.
		err = l.publish(ctx)
		sampling = sampling || len(l.worthSampling(l.For)) > 0
	}
	return err
}

// sample catches writes in flight for a while. If that fails, it returns early, unless --for is set or the scope is the whole
// cluster. It then waits for the rest of the time, so that the counters can rise.
func (l *Look) sample(ctx context.Context, length time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	for ctx.Err() == nil && l.samplerErr == nil {
		var ended []cluster.InFlight
		ended, l.samplerErr = l.sampler.Next(ctx)
		for _, write := range ended {
			l.caught.addWrite(write, l.Client.Now())
		}
	}
	if l.For > 0 || l.CoversCluster {
		<-ctx.Done()
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// conclude reports what could not be checked. These are skipped checks and not gaps, because most users lack the rights.
func (l *Look) conclude(ctx context.Context, err error) {
	switch {
	case apierrors.IsForbidden(err), apierrors.IsForbidden(l.samplerErr):
		l.Out.Unchecked(report.Gap{What: unstoredWrites, Why: bothRights})
	case ctx.Err() != nil, errors.Is(err, context.Canceled):
		// The look was cut short, which says nothing about the server.
	case err != nil:
		l.Out.Unchecked(report.Gap{What: unstoredWrites, Why: "no counters from " + cluster.MetricsPath + ": " + l.Client.Why(err)})
	case l.samplerErr != nil:
		l.Out.Unchecked(report.Gap{What: "who sends " + unstoredWrites, Why: cluster.InFlightPath + ": " + l.Client.Why(l.samplerErr)})
	default:
		l.reportUncaught()
		if l.For == 0 {
			l.Out.UncheckedIfQuiet(report.Gap{
				What: "slow " + unstoredWrites,
				Why:  "a short check finds them only at two or more a second; add --for 5m to find slower ones",
			})
		}
	}
}
