package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// MetricsPath is the page with the server's counters.
const MetricsPath = "/metrics"

const (
	requestsMetric = "apiserver_request_total"
	versionsMetric = "apiserver_watch_cache_events_received_total"
	startMetric    = "process_start_time_seconds"
	// Kubernetes 1.34 has a new name for the number of objects, and is the first to estimate their size.
	oldObjectsMetric = "apiserver_storage_objects"
	objectsMetric    = "apiserver_resource_objects"
	sizeMetric       = "apiserver_resource_size_estimate_bytes"
)

var errNoCounters = errors.New("the answer has no request counters")

// writeVerbs gives the API's verb for each writing verb of the counters.
var writeVerbs = map[string]string{"POST": "create", "PUT": "update", "PATCH": "patch", "APPLY": "patch", "DELETE": "delete"}

// WriteType is all that both the counters and the requests in flight tell of a write.
type WriteType struct {
	schema.GroupResource
	Verb, Subresource string
}

// writeSeries is the labels of one counter of writes. apply marks a server-side apply.
type writeSeries struct {
	WriteType
	code          int
	apply, dryRun bool
}

// Counters is one reading of one server's counters.
type Counters struct {
	At time.Time
	// Started is the start time of the server's process. Two readings can be compared only if it is the same in both.
	Started float64

	writes map[writeSeries]int
	// calls counts the requests of every verb, while writes counts only the writes.
	calls map[callSeries]int
	// These have, for each type, the versions that its watch cache has received, the objects that are stored, and their size in bytes.
	versions, objects, sizes map[schema.GroupResource]int
}

// Counters reads the server's counters.
func (c *Client) Counters(ctx context.Context) (*Counters, error) {
	body, err := c.stream(ctx, request{path: MetricsPath, accept: "text/plain", optional: true})
	if err != nil {
		return nil, err
	}
	defer body.Close() //nolint:errcheck // read only
	return parseCounters(body, c.Now())
}

func parseCounters(page io.Reader, at time.Time) (*Counters, error) {
	wanted, err := wantedLines(page)
	if err != nil {
		return nil, err
	}
	var parser expfmt.TextParser
	families, err := parser.TextToMetricFamilies(wanted)
	if err != nil {
		return nil, err
	}
	if families[requestsMetric] == nil {
		return nil, errNoCounters
	}
	counters := &Counters{
		At:       at,
		writes:   map[writeSeries]int{},
		calls:    map[callSeries]int{},
		versions: byResource(families[versionsMetric]),
		objects:  byResource(cmp.Or(families[objectsMetric], families[oldObjectsMetric])),
		sizes:    byResource(families[sizeMetric]),
	}
	for _, metric := range families[startMetric].GetMetric() {
		counters.Started = metric.GetUntyped().GetValue()
	}
	for _, metric := range families[requestsMetric].GetMetric() {
		labels, count := labelsOf(metric), int(metric.GetUntyped().GetValue())
		counters.addWrites(labels, count)
		counters.addCalls(labels, count)
	}
	return counters, nil
}

func byResource(family *dto.MetricFamily) map[schema.GroupResource]int {
	sums := map[schema.GroupResource]int{}
	for _, metric := range family.GetMetric() {
		labels := labelsOf(metric)
		// Older releases have no label for the group, and put it after the resource.
		resource := schema.ParseGroupResource(strings.TrimSuffix(labels["resource"]+"."+labels["group"], "."))
		sums[resource] += int(metric.GetUntyped().GetValue())
	}
	return sums
}

// wantedLines keeps a few metrics of a page that can run to tens of megabytes, which the parser would hold whole.
func wantedLines(page io.Reader) (io.Reader, error) {
	const maxLine = 1 << 20
	var wanted bytes.Buffer
	lines := bufio.NewScanner(page)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		line := lines.Bytes()
		name := line[:max(0, bytes.IndexAny(line, "{ "))]
		switch string(name) {
		case requestsMetric, versionsMetric, startMetric, oldObjectsMetric, objectsMetric, sizeMetric:
			wanted.Write(line)
			wanted.WriteByte('\n')
		}
	}
	return &wanted, lines.Err()
}

func labelsOf(metric *dto.Metric) map[string]string {
	labels := map[string]string{}
	for _, pair := range metric.GetLabel() {
		labels[pair.GetName()] = pair.GetValue()
	}
	return labels
}

func (c *Counters) addWrites(labels map[string]string, count int) {
	write := WriteType{
		GroupResource: schema.GroupResource{Group: labels["group"], Resource: labels["resource"]},
		Verb:          writeVerbs[labels["verb"]],
		Subresource:   labels["subresource"],
	}
	code, err := strconv.Atoi(labels["code"])
	if err == nil && object.IsWrite(write.Verb, write.Subresource) {
		series := writeSeries{WriteType: write, code: code, apply: labels["verb"] == "APPLY", dryRun: labels["dry_run"] != ""}
		c.writes[series] += count
	}
}

// CountsVersions reports whether the server counts the versions that it stores. An old one does not, so Since cannot tell how many
// writes have changed nothing.
func (c *Counters) CountsVersions() bool { return len(c.versions) > 0 }

// continues reports whether two readings can be of one server, whose counters never fall. The start
// time alone is not proof: some platforms lack it, and two servers can share it.
func (c *Counters) continues(earlier *Counters) bool {
	for series, count := range earlier.writes {
		if c.writes[series] < count {
			return false
		}
	}
	return c.Started == earlier.Started
}

// Since returns how far the counters have risen from an earlier reading of the same server. watched has
// the versions that the caller saw itself, which stand in for a type that the server does not cache.
// Readings of two servers give nothing.
//
// The server counts versions per type, and not per verb. So Unchanged is the type's successful writes minus its new versions,
// and at most the verb's own successes.
func (c *Counters) Since(earlier *Counters, watched map[schema.GroupResource]int) map[WriteType]object.Counts {
	if !c.continues(earlier) {
		return nil
	}
	all := map[WriteType]object.Counts{}
	succeeded := map[schema.GroupResource]int{}
	for series, total := range c.writes {
		rise := total - earlier.writes[series]
		if rise <= 0 {
			continue
		}
		counts, known := all[series.WriteType]
		if !known {
			counts = object.Counts{Since: earlier.At, Until: c.At, Refused: map[int]int{}}
		}
		switch {
		case series.dryRun:
			counts.DryRuns += rise
		case series.code/100 == 2:
			counts.Succeeded += rise
			succeeded[series.GroupResource] += rise
			if series.apply {
				counts.Applies += rise
			}
		// A 429 is about the server's load, and says nothing about the write.
		case series.code >= http.StatusBadRequest && series.code != http.StatusTooManyRequests:
			counts.Refused[series.code] += rise
		}
		all[series.WriteType] = counts
	}
	for write, counts := range all {
		canChangeNothing := write.Verb == "update" || write.Verb == "patch"
		if canChangeNothing && c.CountsVersions() {
			resource := write.GroupResource
			versions := max(c.versions[resource]-earlier.versions[resource], watched[resource])
			counts.Unchanged = max(0, min(counts.Succeeded, succeeded[resource]-versions))
			all[write] = counts
		}
	}
	return all
}
