package test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// balance returns a kubeconfig that leads to several servers. pick gets the number of earlier requests for the same path.
func balance(t *testing.T, pick func(r *http.Request, turn int) *rest.Config, servers ...*rest.Config) string {
	t.Helper()
	backends := map[*rest.Config]http.Handler{}
	for _, config := range servers {
		backends[config] = forwardTo(t, config)
	}
	var mutex sync.Mutex
	turns := map[string]int{}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		turn := turns[r.URL.Path]
		turns[r.URL.Path]++
		mutex.Unlock()
		r.Header.Del("Accept-Encoding")
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=500", "limit=10", 1)
		backends[pick(r, turn)].ServeHTTP(w, r)
	})
}

func TestTwoServersOnOneEtcd(t *testing.T) {
	t.Parallel()
	l := ownServer(t)
	// After a restart the first server's history has a floor too, and the second's lies above it.
	must(t, l.Restart())
	namespace, o := foughtOver(t, l, 8)
	for i := range 25 {
		mustApply(t, l.Client, configMap(namespace, fmt.Sprint("idle-", i), ""), "setup")
	}
	older := l.Config
	newer, err := l.AddServer()
	must(t, err)
	mustApply(t, l.Client, configMap(namespace, "later", ""), "setup")
	inTurn := func(servers ...*rest.Config) string {
		return balance(t, func(_ *http.Request, turn int) *rest.Config { return servers[turn%len(servers)] }, servers...)
	}
	// probing sends the probe of a look-back to one server, and the other requests wherever pick says.
	probing := func(probed *rest.Config, pick func(turn int) *rest.Config) string {
		return balance(t, func(r *http.Request, turn int) *rest.Config {
			if r.URL.Query().Get("resourceVersion") == "1" {
				return probed
			}
			return pick(turn)
		}, older, newer)
	}

	t.Run("idle types and paged lists are whole", func(t *testing.T) {
		want := run(t, l.Kubeconfig, "scan", "-A", "-o=json").report(t).Coverage.Objects
		for name, kubeconfig := range map[string]string{
			"older first":             inTurn(older, newer),
			"newer first":             inTurn(newer, older),
			"older only at the probe": probing(older, func(int) *rest.Config { return newer }),
		} {
			got := run(t, kubeconfig, "scan", "-A", "-o=json").report(t).Coverage
			if len(got.Gaps) > 0 || got.Objects != want {
				t.Errorf("%s: %d objects of %d, gaps %.300s", name, got.Objects, want, fmt.Sprint(got.Gaps))
			}
		}
	})

	t.Run("history that one server has offered is read", func(t *testing.T) {
		for first := range 2 {
			kubeconfig := probing(older, func(turn int) *rest.Config { return []*rest.Config{older, newer}[(first+turn)%2] })
			wantChanges(t, check(t, kubeconfig, []string{"scan", "cm/limits", "-n", namespace}, configMapFight), 8)
		}
	})

	t.Run("a watch that resumes on a server without its history loses nothing", func(t *testing.T) {
		// The newer server starts the cache of a custom type only when it is first asked for it.
		widget := widgets(t, l, namespace, "")
		var follows atomic.Int32
		held := make(chan struct{})
		w := startWatching(t, balance(t, func(r *http.Request, _ int) *rest.Config {
			if isFollowing(r, "widgets") && follows.Add(1) == 1 {
				select {
				case <-held:
				case <-r.Context().Done():
				}
				return newer
			}
			return older
		}, older, newer), typeOf(widget), "-n", namespace)
		eventually(t, "it follows", func() bool { return follows.Load() > 0 })
		fight(t, l.Client, widget, 8)
		awaken(t, newer, widget.GetAPIVersion())
		close(held)
		w.await(t, `"generation":9`)
		r := w.interrupt(t).report(t)
		wantFindings(t, r, widgetFight)
		wantChanges(t, r, 8)
		if strings.Contains(fmt.Sprint(r.Coverage.Gaps), "lost") {
			t.Error(r.Coverage.Gaps)
		}
	})

	t.Run("real writes through either server are no wasted ones", func(t *testing.T) {
		var step atomic.Int32
		for _, config := range []*rest.Config{older, newer, newer} {
			writer, err := client.New(config, client.Options{})
			must(t, err)
			repeat(t, func(ctx context.Context) error {
				_, err := mergePatch(ctx, writer, o, "counter", fmt.Sprintf(`{"data":{"step":"%d"}}`, step.Add(1)))
				return err
			})
		}
		r := run(t, inTurn(older, newer), "flapping", "cm", "-A", "--for=5s", "-o=json").report(t)
		said := fmt.Sprint(summarise(r), r.Coverage.Unchecked)
		for _, words := range []string{"noop-writes", "refused-writes", "stored nothing", "no counters"} {
			if strings.Contains(said, words) {
				t.Errorf("%q in %s", words, said)
			}
		}
	})
}

// awaken returns once a server's cache of widgets serves watches.
func awaken(t *testing.T, config *rest.Config, apiVersion string) {
	t.Helper()
	transport, err := rest.TransportFor(config)
	must(t, err)
	asker := http.Client{Transport: transport, Timeout: time.Minute}
	eventually(t, "the cache is filled", func() bool {
		response, err := asker.Get(config.Host + "apis/" + apiVersion + "/widgets?watch=true&resourceVersion=1")
		must(t, err)
		must(t, response.Body.Close())
		return response.StatusCode == http.StatusOK
	})
}
