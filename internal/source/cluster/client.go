// Package cluster talks to an API server, and can only read and dry-run.
//
// A request goes through retry, which repeats it, then the throttle, which bounds the requests in flight, and then the transports
// login, readOnly and silenceGuard. The throttle lowers its bound when the server has fewer seats for us. A seat is the unit in which
// the server's API Priority and Fairness admits requests.
package cluster

import (
	"cmp"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// defaultMaxSilence is how long the server may stay silent, unless --request-timeout says otherwise.
const defaultMaxSilence = 15 * time.Second

// Client is safe for concurrent use.
type Client struct {
	config     *rest.Config
	transport  http.RoundTripper
	base       *url.URL
	maxSilence time.Duration
	throttle   *throttle
	// meter counts the requests, and measures how far the server's clock is ahead of ours.
	meter *meter
	// hangs remembers the classes of request that get no answer, so that a command does not wait for each of them in turn.
	hangs *hangs

	// versions caches discovery per group and version, for diff.
	versions     map[schema.GroupVersion]func() ([]Type, error)
	versionsLock sync.Mutex
}

// New returns a client for a copy of the configuration.
func New(config *rest.Config) (*Client, error) {
	c := &Client{
		config:     rest.CopyConfig(config),
		maxSilence: cmp.Or(config.Timeout, defaultMaxSilence),
		meter:      &meter{},
		throttle:   &throttle{limit: requestsInFlight},
		hangs:      &hangs{classes: map[requestClass]classRecord{}},
		versions:   map[schema.GroupVersion]func() ([]Type, error){},
	}
	// A timeout for whole requests would cut watches.
	c.config.Timeout = 0
	// Turn off client-go's rate limit. The throttle limits the requests in flight instead.
	c.config.QPS = -1
	c.config.WarningHandler = rest.NoWarnings{}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		// client-go puts the credentials on top of this, so the guard does not time a login.
		return readOnly{next: silenceGuard{next: next, limit: c.maxSilence}, meter: c.meter}
	})
	var err error
	c.base, _, err = rest.DefaultServerUrlFor(c.config)
	if err != nil {
		return nil, err
	}
	c.transport, err = transportFor(c.config)
	return c, err
}

// Requests counts the calls made so far.
func (c *Client) Requests() int { return int(c.meter.requests.Load()) }

// Now is the time by the server's clock.
func (c *Client) Now() time.Time {
	skew := time.Duration(c.meter.skew.Load())
	return time.Now().Add(skew).UTC()
}
