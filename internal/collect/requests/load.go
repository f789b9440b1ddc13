package requests

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// Without --for, the top command measures until briefMeasure after its start. If reading the history has used up that time,
	// it still measures for minMeasure.
	briefMeasure = 4500 * time.Millisecond
	minMeasure   = 1500 * time.Millisecond

	sampleRight = "get on /debug/api_priority_and_fairness/*"
)

// Meter measures the load of a live server for the top command.
type Meter struct {
	Client   *cluster.Client
	Types    []cluster.Type
	Out      *sink.Sink
	Progress *collect.Progress
	// Start is when the survey began, and For is how long it goes on watching.
	Start time.Time
	For   time.Duration
	// Namespace is "" for all of them. Targets is empty for all types.
	Namespace string
	Targets   []cluster.Query
}

// Begin tells the engine which types the server has. It must be called before the first version of an object arrives.
func (m *Meter) Begin() {
	kinds := lists.Map(m.Types, func(t cluster.Type) object.StoredType {
		return object.StoredType{GroupResource: resourceOf(t), Kind: t.Kind}
	})
	m.Out.Add(&object.Observation{Load: &object.Load{Types: kinds}})
}

// Run measures the load, and reports whether it could measure anything. It first waits until the survey has read all history, because
// our own requests would otherwise be most of what is counted.
func (m *Meter) Run(ctx context.Context) (measured bool) {
	var others backport.WaitGroup
	others.Go(func() { m.countEvents(ctx) })
	others.Go(func() { m.readRequestCounts(ctx) })
	others.Wait()
	const pollInterval = watchDelay / 10
	for ctx.Err() == nil && m.Progress.Done.Load() < m.Progress.Total.Load() {
		pause(ctx, pollInterval)
	}
	// The server counts a watch only when it learns that the client has left. Wait for that, so that our own are not measured.
	pause(ctx, watchDelay)
	length := briefMeasure
	if m.For > 0 {
		// Our own watches end with --for, and the server counts them then.
		length = m.For - time.Second
	}
	end := object.Later(m.Start.Add(length), time.Now().Add(minMeasure))
	m.Progress.Until.Store(end.UnixMilli())

	// There are two sources, and either may be forbidden. The server's counters are read at the start and at the end, and give the
	// rates. In between, samples of the requests in flight give the clients.
	first, countersErr := m.Client.Counters(ctx)
	sampling, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	sampleErr := m.sample(sampling)
	if countersErr == nil {
		// Wait for the end even if sampling has stopped early.
		<-sampling.Done()
		countersErr = m.count(ctx, first)
	}
	m.conclude(countersErr, sampleErr)
	return countersErr == nil || sampleErr == nil
}

// coversCluster reports whether the user asks about whole types, and not about one namespace or name. The server's counters can be
// split only by type.
func (m *Meter) coversCluster() bool {
	isNarrow := func(q cluster.Query) bool { return q.Name != "" || (q.Type.Namespaced && m.Namespace != "") }
	if len(m.Targets) == 0 {
		return m.Namespace == ""
	}
	return !slices.ContainsFunc(m.Targets, isNarrow)
}

func (m *Meter) asksAbout(r *object.Request) bool {
	if len(m.Targets) == 0 {
		return collect.InNamespace(r, m.Namespace)
	}
	return slices.ContainsFunc(m.Targets, func(q cluster.Query) bool {
		isNamed := resourceOf(q.Type) == r.GroupResource() && (q.Name == "" || q.Name == r.Name)
		return isNamed && (!q.Type.Namespaced || collect.InNamespace(r, m.Namespace))
	})
}

// add passes a measurement to the sink, without the requests that the user did not ask about. A measurement that is marked WholeServer
// cannot be narrowed to the scope, and is passed on whole.
func (m *Meter) add(load *object.Load) {
	if !load.WholeServer {
		load.Requests = lists.Filter(load.Requests, func(r object.CountedRequest) bool { return m.asksAbout(&r.Request) })
	}
	m.Out.Add(&object.Observation{Load: load})
}

// sample counts each request once for each reading that shows it, so a slow request weighs more. An error means that sampling had to stop.
func (m *Meter) sample(ctx context.Context) error {
	sampler := m.Client.Sampler()
	err := errNoReading
	for ctx.Err() == nil {
		serving, isReading, final := sampler.Serving(ctx)
		if final != nil {
			return final
		}
		if !isReading {
			continue
		}
		err = nil
		now := m.Client.Now()
		counted := lists.Map(serving, func(r object.Request) object.CountedRequest { return object.CountedRequest{Request: r, Count: 1} })
		m.add(&object.Load{Basis: report.FromSample, Since: now, Until: now, Requests: counted})
	}
	return err
}

var errNoReading = errors.New("the server did not answer in time")

// count reads the counters again. Behind a load balancer, it can take several tries to meet the same server.
func (m *Meter) count(ctx context.Context, first *cluster.Counters) error {
	// After Ctrl-C, one last short reading still gives the rates so far.
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastReading)
		defer cancel()
	}
	for range 2 * serverTries {
		last, err := m.Client.Counters(ctx)
		if err != nil {
			return err
		}
		load := last.LoadSince(first)
		// Another server has answered.
		if load == nil {
			continue
		}
		load.WholeServer = !m.coversCluster()
		// Types has the numbers of stored objects in all namespaces, so a narrower scope gets none of them.
		load.Types = lists.Filter(load.Types, func(t object.StoredType) bool {
			return !load.WholeServer && m.asksAbout(&object.Request{Group: t.Group, Resource: t.Resource})
		})
		m.add(load)
		return nil
	}
	return errOtherServer
}

// countEvents counts the Events. The survey does not list them with the other types, and they often take the most space in etcd.
func (m *Meter) countEvents(ctx context.Context) {
	events, served := collect.PreferredType(m.Types, "", "Event")
	if !served || !m.asksAbout(&object.Request{Resource: events.Resource, Namespace: m.Namespace}) {
		return
	}
	query := cluster.Query{Type: events, Namespace: m.Namespace}
	count, err := m.Client.Count(ctx, query)
	if err != nil && ctx.Err() == nil {
		m.Out.Gap(collect.GapIn(query, collect.Explain(m.Client, err, "list and watch")))
	}
	m.Out.Add(&object.Observation{Load: &object.Load{Types: []object.StoredType{{GroupResource: resourceOf(events), Objects: count}}}})
}

// readRequestCounts reads OpenShift's counts of requests by user. They cannot be split by namespace, so a narrower scope skips them.
func (m *Meter) readRequestCounts(ctx context.Context) {
	counts, served := collect.PreferredType(m.Types, "apiserver.openshift.io", "APIRequestCount")
	if !served || !m.coversCluster() {
		return
	}
	now := m.Client.Now()
	_, err := m.Client.List(ctx, cluster.Query{Type: counts}, func(o *object.Object) { m.add(cluster.RequestCountsOf(o, now)) })
	if err != nil && ctx.Err() == nil {
		m.Out.Unchecked(report.Gap{What: "OpenShift's counts by user", Why: collect.Explain(m.Client, err, "list on "+counts.String())})
	}
}

// conclude reports what could not be measured, and why. If both sources are forbidden, one line names both rights.
func (m *Meter) conclude(countersErr, sampleErr error) {
	const rates, readers = "exact request rates, with reads and refused requests", "the clients that read"
	if apierrors.IsForbidden(countersErr) && apierrors.IsForbidden(sampleErr) {
		m.Out.Unchecked(report.Gap{What: "reads, refusals and their clients", Why: bothRights})
		return
	}
	skip := func(what, right, path string, err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			why := path + ": " + m.Client.Why(err)
			if apierrors.IsForbidden(err) {
				why = "needs " + right
			}
			m.Out.Unchecked(report.Gap{What: what, Why: why})
		}
	}
	skip(rates, "get on "+cluster.MetricsPath, cluster.MetricsPath, countersErr)
	skip(readers, sampleRight, cluster.InFlightPath, sampleErr)
}
