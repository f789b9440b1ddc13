package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Feed is the changes to what a Query selects, from the past and then as they happen.
type Feed struct {
	client  *Client
	query   Query
	deliver func(*object.Observation)
	// cursor is the resourceVersion up to which changes have been delivered, or given up.
	cursor uint64
	// live is set once changes arrive as they happen, so that their time is known.
	live bool
	// opened is when the latest watch began to answer, or zero if it never did.
	opened time.Time
}

// Feed returns a feed that has read nothing yet.
func (c *Client) Feed(query Query, deliver func(*object.Observation)) *Feed {
	return &Feed{client: c, query: query, deliver: deliver}
}

// watch reads one stream from the cursor on, until it ends or enough returns true. It returns the number of changes delivered.
// A stream that is cut after a change is not an error: the caller goes on from the cursor.
func (f *Feed) watch(ctx context.Context, timeout time.Duration, enough func() bool) (delivered int, err error) {
	r := f.query.request()
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", strconv.FormatUint(f.cursor, 10))
	r.query.Set("timeoutSeconds", strconv.Itoa(int(timeout.Seconds())))
	r.quiet = timeout
	f.opened = time.Time{}
	body, err := f.client.stream(ctx, r)
	if err != nil {
		return 0, err
	}
	f.opened = time.Now()
	defer body.Close() //nolint:errcheck // read only
	lines := bufio.NewReaderSize(body, 16<<10)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			cleanEnd := err == io.EOF && line == "" //nolint:errorlint // only a bare EOF is a clean end
			if cleanEnd || delivered > 0 {
				return delivered, nil
			}
			return 0, err
		}
		changed, err := f.take(line)
		if changed {
			delivered++
		}
		if err != nil || enough() {
			return delivered, err
		}
	}
}

// take handles one watch event, and reports whether it was a change that is new to the feed.
func (f *Feed) take(line string) (changed bool, err error) {
	event := value.Members(line)
	eventType := watch.EventType(value.Text(value.Find(event, "type")))
	text := value.Find(event, "object")
	switch eventType {
	case watch.Error:
		var status metav1.Status
		if err := json.Unmarshal([]byte(text), &status); err != nil {
			return false, errNotKubernetes
		}
		return false, &apierrors.StatusError{ErrStatus: status}
	case watch.Bookmark:
		bookmark := object.ParseResourceVersion(gjson.Get(text, "metadata.resourceVersion").Str)
		f.cursor = max(f.cursor, bookmark)
		return false, nil
	}
	parsed, err := object.Parse(text)
	if err != nil {
		return false, errNotKubernetes
	}
	seen := &object.Observation{Object: parsed, Deleted: eventType == watch.Deleted}
	// A change behind the cursor has been delivered before. A deletion is never skipped, in case a server sends it with the
	// resourceVersion that the object last had.
	behindCursor := parsed.ResourceVersion != 0 && parsed.ResourceVersion <= f.cursor
	if behindCursor && !seen.Deleted {
		return false, nil
	}
	f.cursor = max(f.cursor, parsed.ResourceVersion)
	if f.live {
		seen.At = f.client.Now()
	}
	f.deliver(seen)
	return true, nil
}

// openFor is how long the latest watch has been answering.
func (f *Feed) openFor() time.Duration {
	if f.opened.IsZero() {
		return 0
	}
	return time.Since(f.opened)
}

func (f *Feed) gap(why string) {
	f.deliver(&object.Observation{Gap: &report.Gap{What: f.query.String(), Why: why}})
}

// lose reports that the changes after the cursor are lost, so that no versions are compared across that break.
func (f *Feed) lose(why string) {
	hole := &object.Break{Group: f.query.Type.Group, Kind: f.query.Type.Kind, After: f.cursor}
	f.deliver(&object.Observation{Break: hole})
	f.gap(why)
}
