// Package cluster talks to an API server, and can only read and dry-run.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const (
	// defaultPatience is how long the server may stay silent, unless --request-timeout says otherwise.
	defaultPatience = 15 * time.Second
	// requestsInFlight bounds all but watches, which cost the server little.
	requestsInFlight = 16
	// A request is tried again after 429, 5xx or a dropped connection, this often at most.
	retries = 4
	// firstBackoff doubles with each retry, where the server names no delay.
	firstBackoff = 100 * time.Millisecond
	// longestRetryAfter is the longest delay worth waiting for; a longer one ends the retries.
	longestRetryAfter = 20 * time.Second
	maxErrorBody      = 1 << 20
)

// Client is safe for concurrent use.
type Client struct {
	config   *rest.Config
	http     *http.Client
	base     *url.URL
	patience time.Duration
	meter    *meter
	slots    chan struct{}
	// versions caches discovery per group and version, for diff.
	versions sync.Map
}

// New returns a client for a copy of the configuration.
func New(config *rest.Config) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), patience: cmp.Or(config.Timeout, defaultPatience), meter: &meter{}, slots: make(chan struct{}, requestsInFlight)}
	// A timeout for whole requests would cut watches; the slots take the place of a rate limit.
	c.config.Timeout, c.config.QPS = 0, -1
	c.config.WarningHandler = rest.NoWarnings{}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next, c.meter} })
	var err error
	if c.base, _, err = rest.DefaultServerUrlFor(c.config); err != nil {
		return nil, err
	}
	c.http, err = rest.HTTPClientFor(c.config)
	return c, err
}

// Requests counts the calls made so far.
func (c *Client) Requests() int { return int(c.meter.requests.Load()) }

// Now is the time by the server's clock.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.meter.skew.Load())).UTC() }

type request struct {
	// path is made of escaped segments.
	path   string
	query  url.Values
	accept string
	// patchType makes it a PATCH of body.
	patchType string
	body      []byte
	// quiet is how long a healthy response may pause: for a watch, its timeout.
	quiet time.Duration
}

// silenceError is a server that accepted the request and then said nothing.
type silenceError struct{ after time.Duration }

func (e silenceError) Error() string {
	return fmt.Sprintf("no answer within %s; --request-timeout allows more", e.after)
}

// read returns the whole answer to a request.
func (c *Client) read(ctx context.Context, r request) (text string, err error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	err = retry(ctx, r, func() error {
		body, err := c.open(ctx, r)
		if err != nil {
			return err
		}
		defer body.Close() //nolint:errcheck // read only
		var whole strings.Builder
		_, err = io.Copy(&whole, body)
		text = whole.String()
		return err
	})
	return text, err
}

func retry(ctx context.Context, r request, attempt func() error) error {
	for tries := 0; ; tries++ {
		err := attempt()
		delay := firstBackoff << tries
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			delay = max(delay, time.Duration(seconds)*time.Second)
		}
		if err == nil || tries == retries || delay > longestRetryAfter || !isTransient(err, r) || !sleep(ctx, delay) {
			return err
		}
	}
}

func isTransient(err error, r request) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		code := status.ErrStatus.Code
		// A 500 is also how the server refuses some manifests.
		return code == http.StatusTooManyRequests || code > http.StatusInternalServerError ||
			code == http.StatusInternalServerError && (r.body == nil || !strings.Contains(status.ErrStatus.Message, "typed patch object"))
	}
	message := err.Error()
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		strings.Contains(message, "connection reset") || strings.Contains(message, "stream error") || strings.Contains(message, "GOAWAY")
}

func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// open makes one attempt, and returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel, allowed: c.patience + r.quiet}
	body.timer = time.AfterFunc(c.patience, func() { cancel(silenceError{c.patience}) })
	method, address := http.MethodGet, strings.TrimSuffix(c.base.String(), "/")+r.path+"?"+r.query.Encode()
	if r.patchType != "" {
		method = http.MethodPatch
	}
	call, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(address, "?"), bytes.NewReader(r.body))
	if err == nil {
		call.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
		if r.patchType != "" {
			call.Header.Set("Content-Type", r.patchType)
		}
		var response *http.Response
		if response, err = c.http.Do(call); err == nil { //nolint:bodyclose // closed through body
			if body.source = response.Body; response.StatusCode/100 == 2 {
				return body, nil
			}
			err = statusOf(response, body)
		}
	}
	err = body.explain(err)
	_ = body.Close() // the error that matters is err
	return nil, err
}

// watchedBody fails a read for which the server takes too long.
type watchedBody struct {
	source  io.ReadCloser
	ctx     context.Context //nolint:containedctx // it lives as long as the request
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	allowed time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.allowed)
	n, err := b.source.Read(p)
	b.timer.Stop()
	return n, b.explain(err)
}

func (b *watchedBody) explain(err error) error {
	if silence, silent := errors.AsType[silenceError](context.Cause(b.ctx)); silent && err != nil {
		return silence
	}
	return err
}

func (b *watchedBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	if b.source == nil {
		return nil
	}
	return b.source.Close()
}

func statusOf(response *http.Response, body io.Reader) error {
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // the code alone is enough
	var status metav1.Status
	if json.Unmarshal(text, &status) != nil || status.Kind != "Status" {
		status = metav1.Status{Message: "HTTP " + response.Status}
	}
	status.Code = int32(response.StatusCode)
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// Why puts an error in one plain line.
func (c *Client) Why(err error) string {
	const longest = 240
	failure, unreachable := errors.AsType[*url.Error](err)
	silence, silent := errors.AsType[silenceError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "interrupted"
	case silent:
		return fmt.Sprintf("%s gave %s", c.base.Host, silence)
	case apierrors.IsUnauthorized(err):
		return "the server does not accept the credentials; they may have expired, so log in again"
	case apierrors.IsTooManyRequests(err):
		return "the server is overloaded (HTTP 429), and stayed so through the retries"
	case unreachable:
		return fmt.Sprintf("cannot reach the cluster at %s: %v", c.base.Host, failure.Err)
	}
	message := strings.Join(strings.Fields(err.Error()), " ")
	return message[:min(len(message), longest)]
}
