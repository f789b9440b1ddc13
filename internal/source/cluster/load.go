package cluster

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// callSeries is all that the counters tell of a request of any verb. A request for no resource has its URL as the subresource.
type callSeries struct {
	WriteType
	code   int
	dryRun bool
}

func (c *Counters) addCalls(labels map[string]string, count int) {
	verb := cmp.Or(writeVerbs[labels["verb"]], strings.ToLower(labels["verb"]))
	code, _ := strconv.Atoi(labels["code"]) // 0 for a connection that was taken over
	resource := schema.GroupResource{Group: labels["group"], Resource: labels["resource"]}
	c.calls[callSeries{WriteType{resource, verb, labels["subresource"]}, code, labels["dry_run"] != ""}] += count
}

// LoadSince returns all requests that the server has answered since an earlier reading, and what it stores.
// It is nil for readings of two servers.
func (c *Counters) LoadSince(earlier *Counters) *object.Load {
	if !c.continues(earlier) {
		return nil
	}
	load := &object.Load{Basis: report.FromCounters, Since: earlier.At, Until: c.At}
	writes := c.Since(earlier, nil)
	types := map[schema.GroupResource]object.StoredType{}
	for resource, objects := range c.objects {
		types[resource] = object.StoredType{
			GroupResource: resource, Objects: objects, Bytes: int64(c.sizes[resource]),
			Versions: c.versions[resource] - earlier.versions[resource],
		}
	}
	for series, total := range c.calls {
		counted := object.CountedRequest{Request: series.request(), Count: total - earlier.calls[series]}
		if counted.Count <= 0 || counted.URL == MetricsPath {
			continue
		}
		// The server does not cache Events, so it counts no versions of them. Each write of an Event is taken to make one.
		isEvent := series.Resource == "events"
		isSuccessfulWrite := series.code/100 == 2 && !series.dryRun && object.IsWrite(series.Verb, series.Subresource)
		if isSuccessfulWrite {
			// A Result marks a successful write. The counters tell nothing more of it.
			counted.Result = &object.Result{}
			// Ignore a single unchanged write: the server may have counted a request, but not yet the version that it made.
			unchanged := writes[series.WriteType].Unchanged
			if unchanged > 1 && series.code == http.StatusOK && !isEvent {
				counted.StoredNothing = min(unchanged, counted.Count)
			}
		}
		if isSuccessfulWrite && isEvent {
			events := schema.GroupResource{Resource: "events"}
			stored := types[events]
			stored.GroupResource = events
			stored.Versions += counted.Count
			types[events] = stored
		}
		load.Requests = append(load.Requests, counted)
	}
	for _, stored := range types {
		load.Types = append(load.Types, stored)
	}
	return load
}

// request returns one request of the series. QueryLost says that the counters do not show the query string, and so no selector.
func (s callSeries) request() object.Request {
	if s.Resource == "" {
		return object.Request{Verb: s.Verb, URL: s.Subresource, Code: s.code}
	}
	return object.Request{Verb: s.Verb, Group: s.Group, Resource: s.Resource, Subresource: s.Subresource, Code: s.code, QueryLost: true}
}

// Count returns how many objects a query has, at the cost of reading one. It is 0 if the server does not tell.
func (c *Client) Count(ctx context.Context, q Query) (int, error) {
	q.MetadataOnly = true
	r := q.listRequest()
	r.query.Set("limit", "1")
	page, err := c.read(ctx, r)
	parts := gjson.GetMany(page, "items.#", "metadata.remainingItemCount", "metadata.continue")
	items, remaining, token := parts[0], parts[1], parts[2]
	isRestUncounted := token.Str != "" && !remaining.Exists()
	if err != nil || isRestUncounted {
		return 0, err
	}
	return int(items.Int() + remaining.Int()), nil
}

// RequestCountsOf reads one of OpenShift's APIRequestCounts. It has the requests of this hour for one type, by its busiest users.
func RequestCountsOf(o *object.Object, now time.Time) *object.Load {
	load := &object.Load{Basis: report.FromRequestCounts, Since: now.Truncate(time.Hour), Until: now}
	// It is named resource.version.group.
	resource, rest, _ := strings.Cut(o.Name, ".")
	_, group, _ := strings.Cut(rest, ".")
	// If nobody has used the type in this hour, the counts are left from an earlier hour.
	if written := o.LastWrite(); !written.IsZero() && written.Before(load.Since) {
		return load
	}
	for _, node := range o.Get("status.currentHour.byNode").Array() {
		for _, user := range node.Get("byUser").Array() {
			program, _, _ := strings.Cut(user.Get("userAgent").Str, "/")
			for _, verb := range user.Get("byVerb").Array() {
				request := object.Request{
					User: user.Get("username").Str, Program: program,
					Verb: verb.Get("verb").Str, Group: group, Resource: resource, QueryLost: true,
				}
				if count := int(verb.Get("requestCount").Int()); count > 0 {
					load.Requests = append(load.Requests, object.CountedRequest{Request: request, Count: count})
				}
			}
		}
	}
	return load
}
