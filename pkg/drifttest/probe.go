// Package drifttest tests that a reconciler settles: that once it has converged, it writes no more.
//
// A [Probe] wraps the transport to a real API server, such as envtest's. So it works with any
// client, and sees each write along with the server's answer.
package drifttest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Probe sees the requests of the clients that are built on its Config. It is safe for concurrent use.
type Probe struct {
	config  *rest.Config
	options []Option
	// reader is a client that bypasses the probe. It has the permissions of the config that New was given.
	reader func() (*http.Client, error)
	// feedsCache is set once a client has started a watch through the probe. Settles then accepts a reconciler that makes no
	// request, because it may read from a cache.
	feedsCache atomic.Bool

	mutex sync.Mutex
	// runs has the calls of Settles that are under way.
	runs []*run
	// secretURLs has the URLs from which clients have read Secrets. A failure must not show their values.
	secretURLs map[string]bool
}

// New returns a Probe for the server behind config. Its options hold for each call of Settles.
func New(config *rest.Config, options ...Option) *Probe {
	own := rest.CopyConfig(config)
	return &Probe{
		config:     own,
		options:    options,
		reader:     sync.OnceValues(func() (*http.Client, error) { return rest.HTTPClientFor(own) }),
		secretURLs: map[string]bool{},
	}
}

// Config returns a new configuration, on which to build the reconciler's clients or its manager.
func (p *Probe) Config() *rest.Config {
	config := rest.CopyConfig(p.config)
	if config.QPS == 0 {
		// At client-go's default of five requests a second, Settles would take minutes.
		config.QPS = -1
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{probe: p, next: next} })
	return config
}

// runKey is the context key of the *run that has called the reconciler.
type runKey struct{ probe *Probe }

// begin lets a run see requests until end is called.
func (p *Probe) begin(r *run) (ctx context.Context, end func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.runs = append(p.runs, r)
	// Do not use the test's context. It is already cancelled in a cleanup, and some implementations of testing.TB do not have one.
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), runKey{p}, r))
	return ctx, func() {
		cancel()
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.runs = slices.DeleteFunc(p.runs, func(other *run) bool { return other == r })
	}
}

// runsOf returns the runs that a request may belong to. A request that does not use a run's context could come from any run.
func (p *Probe) runsOf(ctx context.Context, to target) []*run {
	if r, marked := ctx.Value(runKey{p}).(*run); marked {
		return []*run{r}
	}
	// A manager writes its Events and its leader election Lease in the background. They belong to no run.
	if to.isHousekeeping() {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.runs)
}

func (p *Probe) noteSecrets(url string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.secretURLs[url] = true
}

func (p *Probe) notedSecrets() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Sorted(maps.Keys(p.secretURLs))
}
