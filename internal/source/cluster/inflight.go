package cluster

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// InFlightPath is the page with the requests that the server is serving.
const InFlightPath = "/debug/api_priority_and_fairness/dump_requests"

const (
	// The time from one reading to the next starts at minPause, and doubles after each failure.
	minPause = 20 * time.Millisecond
	maxPause = 2 * time.Second
	// finalFailures is how many readings in a row may fail.
	finalFailures = 8
	// maxWrite is the server's own timeout for a request.
	maxWrite = time.Minute
)

var errNoRequestList = errors.New("the answer is not a list of requests")

// InFlight is a request that the server was serving. A dry run looks the same, and a create has no name.
type InFlight struct {
	WriteType
	User, Namespace, Name string
	// arrived tells two requests apart.
	arrived string
	path    string
}

// Sampler catches requests in flight. A reading is one fetch of InFlightPath. It is not safe for concurrent use.
//
// The server holds a lock while it writes that page. A short page fits in its buffer (isBuffered), and frees the lock at once. A long
// one may hold the lock while it waits for the network, so the Sampler waits longer after it.
type Sampler struct {
	client *Client
	// pause is the least time between two readings, and next is when the next one is due.
	pause time.Duration
	next  time.Time
	// roundTrip is the network's round-trip time, or 0 while that is not known.
	roundTrip time.Duration
	// lastTook is how long the last reading took.
	lastTook time.Duration
	// serving has the writes of the last reading.
	serving map[InFlight]bool
	// returned has when each recent write was taken to have ended. A reading from another server
	// lacks the writes that this one is still serving, so they can seem to end again and again.
	returned map[InFlight]time.Time
	failures int
}

// Sampler returns a new Sampler.
func (c *Client) Sampler() *Sampler {
	return &Sampler{client: c, pause: minPause, returned: map[InFlight]time.Time{}}
}

// Next waits for its turn, takes one reading, and returns the writes that have ended since the last.
// So each write is returned once, at about the time of any version that it made. An error is final.
func (s *Sampler) Next(ctx context.Context) (ended []InFlight, err error) {
	page, err := s.read(ctx)
	if page.serving == nil {
		return nil, err
	}
	maps.DeleteFunc(page.serving, func(r InFlight, _ bool) bool { return !object.IsWrite(r.Verb, r.Subresource) })
	return s.advance(page.serving, time.Now()), nil
}

// Serving waits for its turn, takes one reading, and returns the requests of every verb that the server is serving, apart from the
// reading itself. isReading is false if the reading has failed. An error is final.
func (s *Sampler) Serving(ctx context.Context) (requests []object.Request, isReading bool, err error) {
	page, err := s.read(ctx)
	for r := range page.serving {
		// QueryLost says that the page does not show the query string, and so no selector.
		request := object.Request{
			User: r.User, Verb: r.Verb, Resource: r.Resource, Subresource: r.Subresource, Name: r.Name, QueryLost: true,
		}
		switch r.Resource {
		case "":
			request.URL = r.path
		case "namespaces":
			// For a Namespace object, the server gives its own name as the namespace.
		default:
			request.Group, request.Namespace = r.Group, r.Namespace
		}
		if r.path != InFlightPath {
			requests = append(requests, request)
		}
	}
	return requests, page.serving != nil, err
}

// read waits for its turn and takes one reading, whose serving is nil if it has failed. An error is final.
func (s *Sampler) read(ctx context.Context) (reading, error) {
	if !sleep(ctx, time.Until(s.next)) {
		return reading{}, nil
	}
	started := time.Now()
	page, err := s.client.inFlight(ctx)
	// Only the pace for a long page depends on the round-trip time, so it is measured when the first one comes. See lockTime.
	if err == nil && !page.isBuffered && s.roundTrip == 0 {
		s.roundTrip = s.client.roundTrip(ctx)
	}
	if err != nil {
		// The server may continue a reading that we have abandoned, for about as long as the last one took.
		page.took = max(page.took, s.lastTook)
	}
	s.lastTook = page.took
	s.next = started.Add(s.intervalAfter(page))
	if ctx.Err() != nil {
		return reading{}, nil
	}
	if err != nil {
		return reading{}, s.backOff(err)
	}
	s.failures = 0
	return page, nil
}

// advance stores a new reading, and returns the writes that only the previous one had, unless they were returned before.
func (s *Sampler) advance(serving map[InFlight]bool, now time.Time) (ended []InFlight) {
	maps.DeleteFunc(s.returned, func(_ InFlight, at time.Time) bool { return now.Sub(at) > maxWrite })
	for write := range s.serving {
		_, returned := s.returned[write]
		if !serving[write] && !returned {
			ended = append(ended, write)
			s.returned[write] = now
		}
	}
	s.serving = serving
	return ended
}

// backOff delays the next reading, and returns the error if it is final. After a 429, the interval stays longer from then on.
func (s *Sampler) backOff(err error) error {
	s.failures++
	if isRefusal(err) || errors.Is(err, errNoRequestList) || s.failures == finalFailures {
		return err
	}
	if apierrors.IsTooManyRequests(err) {
		s.pause = min(2*s.pause, maxPause)
	}
	s.next = time.Now().Add(max(time.Until(s.next), s.pause, firstBackoff<<s.failures, retryAfter(err)))
	return nil
}

// inFlight takes one reading. Of a page that is too slow, it keeps the lines that have come, which are a sample too.
func (c *Client) inFlight(ctx context.Context) (reading, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	sent := time.Now()
	body, err := c.open(ctx, request{path: InFlightPath, query: url.Values{"includeRequestDetails": {"1"}}, accept: "text/plain"})
	if err != nil {
		// A refusal is a short page.
		return reading{took: time.Since(sent), isBuffered: errors.As(err, new(*apierrors.StatusError))}, err
	}
	defer body.Close() //nolint:errcheck // read only
	deadline := time.AfterFunc(maxTransfer, hangUp)
	page, err := io.ReadAll(body)
	isLate := !deadline.Stop()
	result := reading{took: time.Since(sent), isBuffered: err == nil && len(page) <= bufferedPage}
	if err != nil {
		// Drop the line that was cut off. The rest is used only if we hung up ourselves.
		page = page[:bytes.LastIndexByte(page, '\n')+1]
		if !isLate || len(page) == 0 {
			return result, err
		}
	}
	result.serving, err = parseInFlight(bytes.NewReader(page))
	return result, err
}

// parseInFlight reads columns by name, as they vary by release.
func parseInFlight(page io.Reader) (map[InFlight]bool, error) {
	lines := bufio.NewScanner(page)
	lines.Scan()
	header := cellsOf(lines.Text())
	if !slices.Contains(header, "UserName") {
		return nil, errors.Join(errNoRequestList, lines.Err())
	}
	serving := map[InFlight]bool{}
	for lines.Scan() {
		cells := cellsOf(lines.Text())
		// Nothing is quoted, so a comma in a name shifts the columns.
		if len(cells) != len(header) {
			continue
		}
		row := map[string]string{}
		for i, name := range header {
			row[name] = cells[i]
		}
		request := InFlight{
			WriteType: WriteType{
				GroupResource: schema.GroupResource{Group: groupIn(row["APIPath"]), Resource: row["Resource"]},
				Verb:          row["Verb"],
				Subresource:   row["SubResource"],
			},
			User:      row["UserName"],
			Namespace: row["Namespace"],
			Name:      row["Name"],
			arrived:   row["ArriveTime"],
			path:      row["APIPath"],
		}
		// Older releases have a line of <none> for each exempt priority level.
		if request.Verb != "" && request.Verb != "<none>" {
			serving[request] = true
		}
	}
	return serving, lines.Err()
}

func cellsOf(line string) []string {
	cells := strings.Split(line, ",")
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

func groupIn(path string) string {
	rest, grouped := strings.CutPrefix(path, "/apis/")
	if !grouped {
		return ""
	}
	group, _, _ := strings.Cut(rest, "/")
	return group
}
