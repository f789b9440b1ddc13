package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
)

// InFlightPath is the page with the requests that the server is serving.
const InFlightPath = "/debug/api_priority_and_fairness/dump_requests"

const (
	// The time from one reading to the next starts at shortestPause, and doubles after each failure.
	shortestPause = 20 * time.Millisecond
	longestPause  = 2 * time.Second
	// finalFailures is how many readings in a row may fail.
	finalFailures = 8
	// longestWrite is the server's own timeout for a request.
	longestWrite = time.Minute
)

var errNoRequestList = errors.New("the page is no list of requests")

// InFlight is a write that the server was serving. A dry run looks the same, and a create has no name.
type InFlight struct {
	WriteType
	User, Namespace, Name string
	// arrived tells two requests apart.
	arrived string
}

// Sampler catches writes in flight. It is not safe for concurrent use.
type Sampler struct {
	client *Client
	pause  time.Duration
	next   time.Time
	// serving has the writes of the last reading.
	serving map[InFlight]bool
	// returned has when each recent write was taken to have ended. A reading from another server
	// lacks the writes that this one is still serving, so they can seem to end again and again.
	returned map[InFlight]time.Time
	failures int
}

// Sampler returns one that has read nothing yet.
func (c *Client) Sampler() *Sampler {
	return &Sampler{client: c, pause: shortestPause, returned: map[InFlight]time.Time{}}
}

// Next waits for its turn, takes one reading, and returns the writes that have ended since the last.
// Each write is so returned once, at about the time of any version that it made. An error is final.
func (s *Sampler) Next(ctx context.Context) (ended []InFlight, err error) {
	if !sleep(ctx, time.Until(s.next)) {
		return nil, nil
	}
	// At a fixed interval, every reading could fall between the writes of a regular loop.
	s.next = time.Now().Add(s.pause + rand.N(s.pause/10))
	serving, err := s.client.inFlight(ctx)
	if ctx.Err() != nil {
		return nil, nil
	}
	if err != nil {
		return nil, s.backOff(err)
	}
	s.failures = 0
	return s.advance(serving, time.Now()), nil
}

func (s *Sampler) advance(serving map[InFlight]bool, now time.Time) (ended []InFlight) {
	maps.DeleteFunc(s.returned, func(_ InFlight, at time.Time) bool { return now.Sub(at) > longestWrite })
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

// backOff returns the error if it is final. After a 429, the readings stay fewer for good.
func (s *Sampler) backOff(err error) error {
	s.failures++
	if isRefusal(err) || errors.Is(err, errNoRequestList) || s.failures == finalFailures {
		return err
	}
	if apierrors.IsTooManyRequests(err) {
		s.pause = min(2*s.pause, longestPause)
	}
	s.next = time.Now().Add(max(s.pause, firstBackoff<<s.failures, retryAfter(err)))
	return nil
}

func (c *Client) inFlight(ctx context.Context) (map[InFlight]bool, error) {
	body, err := c.open(ctx, request{path: InFlightPath, query: url.Values{"includeRequestDetails": {"1"}}, accept: "text/plain"})
	if err != nil {
		return nil, err
	}
	defer body.Close() //nolint:errcheck // read only
	return parseInFlight(body)
}

// parseInFlight reads columns by name, as they vary by release.
func parseInFlight(page io.Reader) (map[InFlight]bool, error) {
	lines := bufio.NewScanner(page)
	lines.Scan()
	header := cellsOf(lines.Text())
	if !slices.Contains(header, "UserName") {
		return nil, errors.Join(errNoRequestList, lines.Err())
	}
	writes := map[InFlight]bool{}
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
		write := InFlight{
			WriteType: WriteType{
				GroupResource: schema.GroupResource{Group: groupIn(row["APIPath"]), Resource: row["Resource"]},
				Verb:          row["Verb"],
				Subresource:   row["SubResource"],
			},
			User:      row["UserName"],
			Namespace: row["Namespace"],
			Name:      row["Name"],
			arrived:   row["ArriveTime"],
		}
		if object.IsWrite(write.Verb, write.Subresource) {
			writes[write] = true
		}
	}
	return writes, lines.Err()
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
