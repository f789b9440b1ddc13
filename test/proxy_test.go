package test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// fault handles one request to a proxy. It calls next to let the real server answer.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// proxy puts a fault between the plugin and the real server, and returns a kubeconfig that leads there.
func proxy(t *testing.T, l *lab.Lab, handle fault) string {
	t.Helper()
	next := forwardTo(t, l.Config)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Accept-Encoding")
		handle(w, r, next)
	})
}

func forwardTo(t *testing.T, config *rest.Config) http.Handler {
	t.Helper()
	target, err := url.Parse(config.Host)
	must(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	next.FlushInterval = -1
	next.ErrorLog = log.New(io.Discard, "", 0)
	next.Transport, err = rest.TransportFor(config)
	must(t, err)
	return next
}

func serve(t *testing.T, handler http.HandlerFunc) (kubeconfig string) {
	t.Helper()
	front := httptest.NewServer(handler)
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return writeFile(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: proxy,
clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: proxy, context: {cluster: c}}]}`, front.URL))
}

func isWatch(r *http.Request, resource string) bool {
	return r.URL.Query().Get("watch") == "true" && strings.HasSuffix(r.URL.Path, "/"+resource)
}

// isFollowing tells the watch of --for from those of the look-back.
func isFollowing(r *http.Request, resource string) bool {
	return isWatch(r, resource) && r.URL.Query().Get("timeoutSeconds") == "60"
}

func status(code int, reason, message string) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":%q}`, code, reason, message)
}

func refuse(w http.ResponseWriter, code int, reason, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, status(code, reason, message))
}

// expire answers a watch as the server does for a resourceVersion that it no longer has.
func expire(w http.ResponseWriter, message string) {
	_, _ = fmt.Fprintf(w, `{"type":"ERROR","object":%s}`+"\n", status(http.StatusGone, "Expired", message))
}

// cutter passes on a number of lines of a watch, and then ends it cleanly or, with mangle, mid-line.
type cutter struct {
	http.ResponseWriter
	lines  int
	mangle bool
}

func (c *cutter) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		if c.lines == 0 {
			if c.mangle {
				_, _ = io.WriteString(c.ResponseWriter, line[:len(line)/2])
			}
			c.Flush()
			return 0, io.ErrClosedPipe
		}
		if _, err := io.WriteString(c.ResponseWriter, line); err != nil {
			return 0, err
		}
		c.lines -= strings.Count(line, "\n")
	}
	return len(p), nil
}

func (c *cutter) Flush() { _ = http.NewResponseController(c.ResponseWriter).Flush() }

func cut(w http.ResponseWriter, r *http.Request, next http.Handler, lines int, mangle bool) {
	// The reverse proxy aborts the connection when a write fails; without that, the end is clean.
	defer func() {
		if failure := recover(); failure != nil && mangle {
			panic(failure)
		}
	}()
	next.ServeHTTP(&cutter{w, lines, mangle}, r)
}

// eventually waits for a state. Its limit only keeps a broken test from hanging.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until ", what)
		}
	}
}

// watching is a run of flapping --for whose recording shows how far it has come.
type watching struct {
	*process
	recording string
}

func startWatching(t *testing.T, kubeconfig string, args ...string) watching {
	t.Helper()
	w := watching{recording: t.TempDir() + "/recording.jsonl"}
	w.process = prepare(t, kubeconfig, append([]string{"flapping", "--for=10m", "-o=json", "--record", w.recording}, args...)...)
	must(t, w.Start())
	return w
}

func (w watching) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the recording has "+text, func() bool {
		content, _ := os.ReadFile(w.recording)
		return strings.Contains(string(content), text)
	})
}

func (w watching) interrupt(t *testing.T) *process {
	t.Helper()
	must(t, w.Process.Signal(os.Interrupt))
	return w.wait(t)
}
