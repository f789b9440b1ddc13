package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

var patchOfDeployments = WriteType{GroupResource: schema.GroupResource{Group: "apps", Resource: "deployments"}, Verb: "patch"}

// metricsPage has each counter at a multiple of scale.
func metricsPage(t *testing.T, versionLabels string, scale int) *Counters {
	t.Helper()
	page := "# TYPE apiserver_request_total counter\nother_metric{not even=valid\nprocess_start_time_seconds 1.7e+09\n"
	for labels, count := range map[string]int{
		`code="200",dry_run="",verb="APPLY"`:                    30,
		`code="200",dry_run="All",verb="APPLY"`:                 7,
		`code="409",dry_run="",verb="PATCH"`:                    4,
		`code="429",dry_run="",verb="PATCH"`:                    9,
		`code="200",dry_run="",verb="GET"`:                      99,
		`code="200",dry_run="",verb="PUT",subresource="status"`: 2,
	} {
		page += fmt.Sprintf("apiserver_request_total{group=\"apps\",resource=\"deployments\",%s} %d\n", labels, count*scale)
	}
	if versionLabels != "" {
		page += fmt.Sprintf("apiserver_watch_cache_events_received_total{%s} %d\n", versionLabels, 3*scale)
	}
	counters, err := parseCounters(strings.NewReader(page), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return counters
}

func TestCountersOfEachRelease(t *testing.T) {
	for labels, unchanged := range map[string]int{`group="apps",resource="deployments"`: 29, `resource="deployments.apps"`: 29, "": 0} {
		got := metricsPage(t, labels, 2).Since(metricsPage(t, labels, 1), nil)[patchOfDeployments]
		want := object.Counts{Succeeded: 30, Applies: 30, DryRuns: 7, Unchanged: unchanged, Refused: map[int]int{409: 4}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("versions by {%s}:\n%s", labels, diff)
		}
	}
}

func TestWatchedVersionsStandInForAnUncachedType(t *testing.T) {
	const others = `resource="pods"`
	watched := map[schema.GroupResource]int{patchOfDeployments.GroupResource: 32}
	if got := metricsPage(t, others, 2).Since(metricsPage(t, others, 1), watched)[patchOfDeployments]; got.Unchanged != 0 {
		t.Errorf("%+v", got)
	}
}

func TestCountersOfTwoServersDoNotCompare(t *testing.T) {
	const labels = `resource="deployments.apps"`
	startedLater := metricsPage(t, labels, 1)
	startedLater.Started++
	servedOthers := metricsPage(t, labels, 1)
	servedOthers.writes[writeSeries{WriteType: patchOfDeployments, code: 422}] = 1
	for _, other := range []*Counters{startedLater, servedOthers} {
		if got := metricsPage(t, labels, 2).Since(other, nil); len(got) > 0 {
			t.Errorf("%+v", got)
		}
	}
}

func TestSlowWriteOnOneOfTwoServersIsCaughtOnce(t *testing.T) {
	sampler := new(Client).Sampler()
	slow := map[InFlight]bool{{WriteType: patchOfDeployments, arrived: "t1"}: true}
	caught := 0
	now := time.Now()
	for range 100 {
		now = now.Add(time.Second / 2)
		caught += len(sampler.advance(slow, now)) + len(sampler.advance(nil, now))
	}
	if caught != 1 {
		t.Errorf("caught %d times", caught)
	}
	sampler.advance(nil, now.Add(2*maxWrite))
	if len(sampler.returned) > 0 {
		t.Error("it is kept for ever")
	}
}

func TestInFlightGoesByColumnName(t *testing.T) {
	serving, err := parseInFlight(strings.NewReader(`Level, ArriveTime, Verb, UserName, APIPath, Namespace, Name, Resource, SubResource,
low,    t1, patch,  operator, /apis/apps/v1/namespaces/shop/deployments/web, shop, web, deployments, ,
low,    t2, get,    operator, /apis/apps/v1/namespaces/shop/deployments/web, shop, web, deployments, ,
low,    t3, create, operator, /api/v1/namespaces/shop/pods/web/exec,         shop, web, pods,        exec,
low,    t4, patch,  CN=a,O=b, /apis/apps/v1/namespaces/shop/deployments/web, shop, web, deployments, ,
exempt, <none>,
`))
	const path = "/apis/apps/v1/namespaces/shop/deployments/web"
	got := slices.SortedFunc(maps.Keys(serving), func(a, b InFlight) int { return strings.Compare(a.arrived, b.arrived) })
	if err != nil || len(got) != 3 || got[1].Verb != "get" || got[2].Subresource != "exec" {
		t.Fatal(err, got)
	}
	want := InFlight{WriteType: patchOfDeployments, User: "operator", Namespace: "shop", Name: "web", arrived: "t1", path: path}
	if diff := cmp.Diff(want, got[0], cmpopts.EquateComparable(InFlight{})); diff != "" {
		t.Error(diff)
	}
}

func TestOtherPagesAreRefused(t *testing.T) {
	const page = "<html>log in</html>"
	if _, err := parseInFlight(strings.NewReader(page)); err == nil {
		t.Error("it passes for a list of requests")
	}
	if _, err := parseCounters(strings.NewReader(page), time.Time{}); err == nil {
		t.Error("it passes for counters")
	}
}
