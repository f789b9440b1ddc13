package cluster

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
)

func TestOnlyReadsAndDryRunsLeaveTheProcess(t *testing.T) {
	var arrived atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Store(true) }))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		method, query, upgrade string
		allowed                bool
	}{
		{"GET", "", "", true}, {"PATCH", "dryRun=All", "", true},
		{"PATCH", "", "", false}, {"PATCH", "dryRun=", "", false}, {"PATCH", "x=dryRun%3DAll", "", false}, {"PATCH", "dryRun=All&dryRun=", "", false},
		{"POST", "", "", false}, {"PUT", "", "", false}, {"DELETE", "dryRun=All", "", false}, {"GET", "", "websocket", false},
	} {
		arrived.Store(false)
		request, err := http.NewRequestWithContext(t.Context(), test.method, server.URL+"/api/v1/pods?"+test.query, nil)
		if err != nil {
			t.Fatal(err)
		}
		if test.upgrade != "" {
			request.Header.Set("Upgrade", test.upgrade)
		}
		response, err := client.http.Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		if arrived.Load() != test.allowed || errors.Is(err, ErrNotReadOnly) == test.allowed {
			t.Errorf("%+v: arrived %v, error %v", test, arrived.Load(), err)
		}
	}
}
