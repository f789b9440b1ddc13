package test

import (
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestForbiddenTypesAreGaps(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace, _ := foughtOver(t, l, 8)
	_, kubeconfig, err := l.AddUser(namespace)
	must(t, err)
	for _, args := range []string{
		"role reader --verb=get,list,watch --resource=configmaps",
		"role lister --verb=list --resource=services",
		"rolebinding reader --role=reader --user=" + namespace,
		"rolebinding lister --role=lister --user=" + namespace,
	} {
		_, err := l.Kubectl(t.Context(), "", strings.Fields("-n "+namespace+" create "+args)...)
		must(t, err)
	}
	r := check(t, kubeconfig, []string{"scan", "-n", namespace}, configMapFight)
	wantGap(t, r, "secrets in "+namespace, "forbidden: needs list and watch")
	wantGap(t, r, "the history of services", "forbidden: needs watch")

	// What the user named is another matter, but the rest is still printed.
	p := run(t, kubeconfig, "flapping", "cm,secrets", "-n", namespace, "-o=json")
	p.wantError(t, "secrets in "+namespace+": forbidden")
	wantFindings(t, p.report(t), configMapFight)
	run(t, kubeconfig, "scan", "-n", "default").wantError(t, "nothing could be read in default: forbidden")
}

// webhookServer returns the clientConfig for a handler on loopback.
func webhookServer(t *testing.T, handler http.Handler) string {
	hook := httptest.NewTLSServer(handler)
	t.Cleanup(hook.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})
	return fmt.Sprintf(`{"url":%q,"caBundle":%q}`, hook.URL, base64.StdEncoding.EncodeToString(certificate))
}

func TestBrokenTypesAreGaps(t *testing.T) {
	t.Parallel()
	l := ownServer(t)
	namespace, o := foughtOver(t, l, 8)
	doomed := widgets(t, l, newNamespace(t, l), "")
	unconvertible := widgets(t, l, namespace, "")

	// The service does not exist, so the server has nothing to call.
	mustApply(t, l.Client, parse(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.broken.example.com},
spec: {group: broken.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1, insecureSkipTLSVerify: true,
 service: {namespace: default, name: absent}}}`), "setup")
	failing := webhookServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "down", http.StatusInternalServerError)
	}))
	_, err := l.Kubectl(t.Context(), "", "patch", "crd", typeOf(unconvertible), "--type=json", "-p", `[
{"op":"add","path":"/spec/versions/-","value":{"name":"v2","served":true,"storage":false,"schema":{"openAPIV3Schema":{"type":"object"}}}},
{"op":"add","path":"/spec/conversion",
 "value":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],"clientConfig":`+failing+`}}}]`)
	must(t, err)
	eventually(t, "both are broken", func() bool {
		out := run(t, l.Kubeconfig, "scan", "-n", namespace, "-o=json").stdout.String()
		return strings.Contains(out, "broken.example.com/v1") && strings.Contains(out, "conversion webhook")
	})
	r := check(t, l.Kubeconfig, []string{"scan", "-n", namespace}, configMapFight)
	wantGap(t, r, "broken.example.com/v1", "does not answer")
	wantGap(t, r, typeOf(unconvertible), "conversion webhook")

	w := startWatching(t, l.Kubeconfig, "cm,"+typeOf(doomed), "-A")
	w.await(t, `"kind":"Widget"`)
	_, err = l.Kubectl(t.Context(), "", "delete", "crd", typeOf(doomed))
	must(t, err)
	w.await(t, "removed")
	_, err = mergePatch(t.Context(), l.Client, o, "tuner", `{"data":{"last":"marker"}}`)
	must(t, err)
	w.await(t, "marker")
	r = w.interrupt(t).report(t)
	wantFindings(t, r, configMapFight)
	wantGap(t, r, typeOf(doomed), "removed")
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace, _ := foughtOver(t, l, 8)
	for _, code := range []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable} {
		var passing, lasting atomic.Int32
		kubeconfig := proxy(t, l, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			fails := false
			switch path.Base(r.URL.Path) {
			case "configmaps":
				fails = passing.Add(1) <= 2
			case "services":
				lasting.Add(1)
				fails = true
			}
			if fails {
				refuse(w, code, "", "try later")
				return
			}
			next.ServeHTTP(w, r)
		})
		r := check(t, kubeconfig, []string{"scan", "-n", namespace}, configMapFight)
		wantChanges(t, r, 8)
		wantGap(t, r, "services in", "")
		most := int32(5)
		if code == http.StatusTooManyRequests {
			most += 8 // for those that our own requests may have caused
		}
		if attempts := lasting.Load(); attempts < 5 || attempts > most {
			t.Errorf("HTTP %d: %d attempts, want 5 to %d", code, attempts, most)
		}
	}
}

func TestExpiredContinueToken(t *testing.T) {
	t.Parallel()
	l := server(t)
	widget := widgets(t, l, newNamespace(t, l), "")
	const objects = 12
	var creates errgroup.Group
	for i := 1; i < objects; i++ {
		o := widget.DeepCopy()
		o.SetName(fmt.Sprint("w", i))
		creates.Go(func() error { return l.Client.Create(t.Context(), o) })
	}
	must(t, creates.Wait())
	for _, offersToken := range []bool{true, false} {
		var expired atomic.Bool
		kubeconfig := proxy(t, l, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			query := r.URL.Query()
			token := query.Get("continue")
			expiresNow := token != "" && expired.CompareAndSwap(false, true)
			if expiresNow {
				if !offersToken {
					token = ""
				}
				w.WriteHeader(http.StatusGone)
				_, _ = fmt.Fprintf(w, `{"kind":"Status","code":410,"reason":"Expired","metadata":{"continue":%q}}`, token)
				return
			}
			if isWatch(r, "widgets") {
				expire(w, "no history, so that only the list counts")
				return
			}
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=500", "limit=5", 1)
			next.ServeHTTP(w, r)
		})
		r := check(t, kubeconfig, []string{"managers", typeOf(widget), "-n", widget.GetNamespace()})
		if !expired.Load() || r.Coverage.Objects != objects || r.Coverage.Versions != objects {
			t.Errorf("token offered: %v, coverage %+v", offersToken, r.Coverage)
		}
	}
}

func TestDroppedWatchLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	l := server(t)
	widget := widgets(t, l, newNamespace(t, l), "")
	var following atomic.Bool
	w := startWatching(t, proxy(t, l, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !isFollowing(r, pathOf(widget)) {
			next.ServeHTTP(w, r)
			return
		}
		following.Store(true)
		cut(w, r, next, 3, true)
	}), typeOf(widget), "-n", widget.GetNamespace())
	eventually(t, "it follows", following.Load)
	fight(t, l.Client, widget, 20)
	w.await(t, `"generation":21`)
	r := w.interrupt(t).wantExit(t, 1).report(t)
	wantChanges(t, r, 20)
	for _, gap := range r.Coverage.Gaps {
		// On a quick machine the interrupt comes while the look-back of other types is still under way.
		if gap.Why != "interrupted" {
			t.Error(gap)
		}
	}
}

// isOlder compares two resourceVersions as numbers.
func isOlder(a, b string) bool { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) < 0 }

func TestNothingIsComparedAcrossA410(t *testing.T) {
	t.Parallel()
	l := server(t)
	widget := widgets(t, l, newNamespace(t, l), "")
	fight(t, l.Client, widget, 8)
	// Three changes go by unseen, and the history then starts after them.
	var floor atomic.Pointer[string]
	resource := pathOf(widget)
	w := startWatching(t, proxy(t, l, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isFollowing(r, resource) && floor.Load() == nil {
			fight(t, l.Client, widget, 2)
			stored, err := mergePatch(t.Context(), l.Client, widget, "gitops", `{"spec":{"workers":"few"}}`)
			if err != nil {
				t.Error(err)
			}
			floor.Store(new(stored.GetResourceVersion()))
		}
		from := r.URL.Query().Get("resourceVersion")
		if oldest := floor.Load(); oldest != nil && isWatch(r, resource) && isOlder(from, *oldest) {
			expire(w, fmt.Sprintf("too old resource version: %s (%s)", from, *oldest))
			return
		}
		next.ServeHTTP(w, r)
	}), typeOf(widget), "-n", widget.GetNamespace())
	w.await(t, `"generation":12`)
	must(t, takeTurn(t.Context(), l.Client, widget, 1))
	w.await(t, `"generation":13`)
	r := w.interrupt(t).report(t)
	wantGap(t, r, "widgets", "changes were lost")
	wantChanges(t, r, 9)
}

func TestServerThatDoesNotHelp(t *testing.T) {
	t.Parallel()
	manifest := writeFile(t, "a.json", asJSON(configMap("default", "a", "")))
	var asked atomic.Int32
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		<-r.Context().Done()
	})
	expired := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusUnauthorized, "Unauthorized", "Unauthorized")
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	for _, args := range [][]string{{"scan"}, {"diff", "-f", manifest}} {
		run(t, silent, append(args, "--request-timeout=300ms")...).wantError(t, "no answer within 300ms")
		run(t, expired, args...).wantError(t, "credentials; they may have expired")
		run(t, expired, append(args, "--server=http://"+listener.Addr().String())...).wantError(t, "cannot reach the cluster")

		// Only the signal can end this one.
		before := asked.Load()
		p := prepare(t, silent, append(args, "--request-timeout=1h")...)
		must(t, p.Start())
		eventually(t, "it asks", func() bool { return asked.Load() > before })
		must(t, p.Process.Signal(os.Interrupt))
		p.wait(t).wantError(t, "interrupted")
	}
}

func TestCredentialsThatExpireWhileWatching(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace, _ := foughtOver(t, l, 8)
	r := check(t, proxy(t, l, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Get("timeoutSeconds") == "60" {
			refuse(w, http.StatusUnauthorized, "Unauthorized", "Unauthorized")
			return
		}
		next.ServeHTTP(w, r)
	}), []string{"flapping", "cm", "-n", namespace, "--for=1h"}, configMapFight)
	wantGap(t, r, "configmaps", "may have expired")
}

func TestObjectThatChangesBeforeItsDryRun(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace := newNamespace(t, l)
	o := mustApply(t, l.Client, configMap(namespace, "limits", "mode: old"), "deployer")
	args := []string{"diff", "-f", writeFile(t, "a.json", asJSON(configMap(namespace, "limits", "mode: new")))}
	for _, changes := range []int32{1, 1000} {
		var dryRuns atomic.Int32
		r := check(t, proxy(t, l, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method != http.MethodPatch {
				next.ServeHTTP(w, r)
				return
			}
			dryRun := dryRuns.Add(1)
			if dryRun <= changes {
				patch := fmt.Sprintf(`{"data":{"pass":"%d-%d"}}`, changes, dryRun)
				if _, err := mergePatch(t.Context(), l.Client, o, "other", patch); err != nil {
					t.Error(err)
				}
			}
			next.ServeHTTP(w, r)
		}), args, "drift ConfigMap/limits .data.mode by deployer")
		if changes > 1 {
			wantGap(t, r, "ConfigMap/limits", "keeps changing")
		} else if r.Appliers[0].Engine != "server" {
			t.Errorf("not confirmed after one change: %+v", r.Coverage.Gaps)
		}
	}
}

func TestClosedPipeIsQuiet(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	p := prepare(t, os.DevNull, "flapping", "--from", "testdata/recorded/gitops-vs-hpa")
	p.Stdout = writer
	ended, _ := p.wait(t).ProcessState.Sys().(syscall.WaitStatus)
	if ended.Signal() != syscall.SIGPIPE || p.stderr.Len() > 0 {
		t.Errorf("%v, standard error %q", p.ProcessState, &p.stderr)
	}
	must(t, writer.Close())
}

func TestInterruptEndsAnOpenPipeWithAReport(t *testing.T) {
	t.Parallel()
	stream, err := os.ReadFile("testdata/recorded/gitops-vs-hpa/watch.jsonl")
	must(t, err)
	w := watching{recording: t.TempDir() + "/recording.jsonl"}
	w.process = prepare(t, os.DevNull, "flapping", "--from=-", "-o=json", "--record", w.recording)
	input, err := w.StdinPipe()
	must(t, err)
	must(t, w.Start())
	_, err = fmt.Fprintln(input, string(stream)+asJSON(configMap("shop", "marker", "")))
	must(t, err)
	w.await(t, "marker")
	wantChanges(t, w.interrupt(t).wantExit(t, 1).report(t), 12)
}

func TestKilledRunLeavesItsRecording(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace, o := foughtOver(t, l, 8)
	_, err := mergePatch(t.Context(), l.Client, o, "tuner", `{"data":{"last":"marker"}}`)
	must(t, err)
	w := startWatching(t, l.Kubeconfig, "cm", "-n", namespace)
	w.await(t, "marker")
	must(t, w.Process.Kill())
	w.wait(t)
	wantChanges(t, check(t, os.DevNull, []string{"flapping", "--from", w.recording}, configMapFight), 8)
}

func TestProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace, _ := foughtOver(t, l, 8)
	args := []string{"flapping", "cm", "-n", namespace, "--for=2s"}
	p := prepare(t, l.Kubeconfig, args...)
	p.Stderr = nil
	shown := onTerminal(t, p, 100)
	provedEarly := strings.Contains(shown, "keep overwriting")
	if !provedEarly || !strings.Contains(shown, "left, Ctrl-C reports now") || !strings.HasPrefix(p.stdout.String(), "FIGHT") {
		t.Errorf("the terminal shows %q, standard output %q", shown, &p.stdout)
	}
	piped := run(t, l.Kubeconfig, args...)
	if piped.stderr.Len() > 0 {
		t.Errorf("a pipe gets %q", &piped.stderr)
	}
}
