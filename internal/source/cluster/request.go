package cluster

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
)

// statusDecoding lets client-go read the Status of a refusal. Other answers stay text.
var statusDecoding = rest.ClientContentConfig{
	ContentType: runtime.ContentTypeJSON,
	Negotiator:  runtime.NewClientNegotiator(scheme.Codecs.WithoutConversion(), metav1.Unversioned),
}

type request struct {
	// path is made of escaped segments.
	path   string
	query  url.Values
	accept string
	// patchType makes it a PATCH of body.
	patchType types.PatchType
	body      []byte
	// quiet is how long a healthy response may pause: for a watch, its timeout.
	quiet time.Duration
	// optional means that the request is retried after a 429, but not after a 5xx or a dropped connection.
	optional bool
	// class is the requests that are skipped together once they hang.
	class requestClass
}

// answer is a successful response, whose body must be closed.
type answer struct {
	io.ReadCloser
	contentType string
	// leave frees the request's place in the throttle. It is safe to call more than once.
	leave func()
}

func (a *answer) Close() error {
	defer a.leave()
	return a.ReadCloser.Close()
}

// read returns the whole answer to a request.
func (c *Client) read(ctx context.Context, r request) (string, error) {
	text, _, err := c.readTyped(ctx, r)
	return text, err
}

func (c *Client) readTyped(ctx context.Context, r request) (text, contentType string, err error) {
	var whole strings.Builder
	err = c.retry(ctx, r, func() error {
		body, err := c.open(ctx, r)
		if err != nil {
			return err
		}
		defer body.Close() //nolint:errcheck // read only
		contentType = body.contentType
		whole.Reset()
		_, err = io.Copy(&whole, body)
		return err
	})
	return whole.String(), contentType, err
}

// stream returns the answer to a request as soon as it begins.
func (c *Client) stream(ctx context.Context, r request) (body *answer, err error) {
	err = c.retry(ctx, r, func() (err error) {
		body, err = c.open(ctx, r)
		return err
	})
	return body, err
}

// open waits until the throttle admits the request, makes one attempt, and tells the throttle how that went.
func (c *Client) open(ctx context.Context, r request) (*answer, error) {
	isWatch := r.query.Has("watch")
	concurrent, err := c.throttle.enter(ctx, isWatch)
	if err != nil {
		return nil, err
	}
	leave := sync.OnceFunc(func() { c.throttle.leave(isWatch) })
	sent := time.Now()
	body, contentType, err := c.send(ctx, r)
	_, hasCredentialPlugin := c.transport.(*login)
	if hasCredentialPlugin && apierrors.IsUnauthorized(err) {
		// client-go has got new credentials by now, but does not repeat the request.
		body, contentType, err = c.send(ctx, r)
	}
	if err != nil {
		defer leave()
		if isServerError(err) {
			return nil, serverError{error: err, after: time.Since(sent)}
		}
		return nil, c.noteCrowding(err, concurrent)
	}
	c.throttle.succeed(time.Now())
	// API Priority and Fairness gives a watch a seat only until its answer begins.
	if isWatch {
		leave()
	}
	return &answer{ReadCloser: body, contentType: contentType, leave: leave}, nil
}

// noteCrowding lowers the throttle's limit if API Priority and Fairness had no seat for a request. concurrent is how many of our
// requests were in flight, this one included. If the others may have held the seats, it returns a crowdedError, which is retried.
func (c *Client) noteCrowding(err error, concurrent int) error {
	now := time.Now()
	rejected := apierrors.IsTooManyRequests(err) && !isCacheFilling(err)
	// A request that timed out without an answer has probably waited in a queue, if the server has lately answered others of ours.
	queued := isSilence(err) && concurrent > 1 && c.throttle.servedSince(now.Add(-c.maxSilence/2))
	if !rejected && !queued {
		return err
	}
	c.throttle.shrink(concurrent, now)
	if concurrent == 1 {
		return err
	}
	return crowdedError{err}
}

// send makes one HTTP request. It returns our own errors without client-go's wrapping.
func (c *Client) send(ctx context.Context, r request) (body io.ReadCloser, contentType string, err error) {
	transport := &responseRecorder{next: c.transport}
	body, err = c.build(r, transport).Stream(withQuiet(ctx, r.quiet))
	if failure, ok := backport.AsType[loginError](err); ok {
		return nil, "", failure
	}
	if silence, ok := backport.AsType[silenceError](err); ok {
		return nil, "", silence
	}
	if transport.refusal != nil {
		return nil, "", statusError(transport.refusal, err)
	}
	return body, transport.contentType, err
}

func (c *Client) build(r request, transport http.RoundTripper) *rest.Request {
	// An opaque URL is sent as it is. AbsPath would let a name such as ../x lead to another path.
	address := &url.URL{Opaque: strings.TrimSuffix(c.base.String(), "/") + r.path}
	call := rest.NewRequestWithClient(address, "", statusDecoding, &http.Client{Transport: transport}).
		Verb(http.MethodGet).
		SetHeader("Accept", cmp.Or(r.accept, runtime.ContentTypeJSON)).
		WarningHandler(rest.NoWarnings{}).
		MaxRetries(0) // see retry
	for name := range r.query {
		call.Param(name, r.query.Get(name))
	}
	if r.patchType != "" {
		call.Verb(http.MethodPatch).SetHeader("Content-Type", string(r.patchType)).Body(r.body)
	}
	return call
}
