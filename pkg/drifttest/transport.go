package drifttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// transport reports each request to the runs that it may belong to. A run is one call of Settles.
type transport struct {
	probe *Probe
	next  http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport below, as it does to close idle connections.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	to, isResource := targetOf(request.URL)
	if to.isSecrets() && request.Method == http.MethodGet {
		// A failure message must not show the values of the Secrets that a client has read.
		t.probe.noteSecrets(to.objectURL.String())
	}
	runs := t.probe.runsOf(request.Context(), to)
	// A watch is not counted, because a cache watches whether or not the reconciler runs. It only shows that there is a cache, so that a
	// reconciler may rightly send no request.
	asksToWatch, _ := strconv.ParseBool(request.URL.Query().Get("watch"))
	watches := isResource && asksToWatch
	if watches {
		t.probe.feedsCache.Store(true)
	}
	if !isResource || len(runs) == 0 || watches {
		return t.next.RoundTrip(request)
	}
	response, write, err := t.send(request, to)
	if err != nil {
		return nil, err
	}
	for _, r := range runs {
		r.traffic.addRequest(response.StatusCode)
		if write != nil {
			// Each run gives the write a time of its own.
			own := *write
			r.traffic.addWrite(&own)
		}
	}
	return response, nil
}

// send forwards a request, and also returns the exchange if the request is a write. It reads the object before a write, because
// the response alone does not show whether a patch changed anything.
func (t transport) send(request *http.Request, to target) (*http.Response, *exchange, error) {
	verb := to.writeVerb(request)
	if verb == "" {
		response, err := t.next.RoundTrip(request)
		return response, nil, err
	}
	e := &exchange{Write: Write{Verb: verb, Subresource: to.subresource}, manager: managerOf(request)}
	request = request.Clone(request.Context())
	sent, err := reread(&request.Body)
	if err != nil {
		return nil, nil, err
	}
	e.body = asJSON(sent)
	e.before, e.unreadable = t.probe.stored(request, to)
	// Ask for JSON: every client decodes it, but not every type can be decoded here from protobuf. A header with ";as=" asks for another
	// form, such as metadata only, and must stay.
	if !strings.Contains(request.Header.Get("Accept"), ";as=") {
		request.Header.Set("Accept", runtime.ContentTypeJSON)
	}
	response, err := t.next.RoundTrip(request)
	// None of these counts as a write. client-go repeats a request that the server was too busy for.
	if err != nil || response.StatusCode == http.StatusTooManyRequests || e.isDryRun() {
		return response, nil, err
	}
	answer, err := reread(&response.Body)
	if err != nil {
		return nil, nil, err
	}
	e.Code, e.at = response.StatusCode, time.Now()
	// The answer to a delete, or from a subresource such as scale, does not show what is stored now. The object is then read again.
	if showsStored := e.takeAnswer(asJSON(answer)); !showsStored && e.unreadable == nil {
		e.after, e.unreadable = t.probe.stored(request, to)
	}
	e.Object = e.ref(to)
	return response, e, nil
}

// reread returns a body's content, and puts a fresh body in its place.
func reread(body *io.ReadCloser) ([]byte, error) {
	if *body == nil || *body == http.NoBody {
		return nil, nil
	}
	content, err := io.ReadAll(*body)
	err = errors.Join(err, (*body).Close())
	*body = io.NopCloser(bytes.NewReader(content))
	return content, err
}

// stored returns the object that a write targets, or nil. For a deletecollection, it returns one of the objects that would be deleted.
func (p *Probe) stored(write *http.Request, to target) (*object.Object, error) {
	address := to.objectURL
	switch {
	case to.name != "":
	case write.Method == http.MethodDelete:
		address.RawQuery = write.URL.RawQuery
	default:
		return nil, nil //nolint:nilnil // a create aims at no object
	}
	objects, err := p.read(write.Context(), address.String())
	// An object that is being deleted already is not changed by another delete.
	if to.name == "" {
		objects = slices.DeleteFunc(objects, func(o *object.Object) bool { return o.Deleting })
	}
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

// read returns the object or the items at a URL, and none if it is not found.
func (p *Probe) read(ctx context.Context, url string) ([]*object.Object, error) {
	client, err := p.reader()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // read only
	content, err := io.ReadAll(response.Body)
	switch {
	case err != nil, response.StatusCode == http.StatusNotFound:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("GET %s: %s", request.URL.Path, response.Status)
	}
	return objectsIn(asJSON(content)), nil
}

func objectsIn(text string) (objects []*object.Object) {
	if single := parse(text); single != nil && single.Name != "" {
		return []*object.Object{single}
	}
	apiVersion := value.Text(value.Field(text, "apiVersion"))
	kind := strings.TrimSuffix(value.Text(value.Field(text, "kind")), "List")
	for _, item := range value.Items(value.Field(text, "items")) {
		if parsed := parse(object.Typed(item, apiVersion, kind)); parsed != nil {
			objects = append(objects, parsed)
		}
	}
	return objects
}
