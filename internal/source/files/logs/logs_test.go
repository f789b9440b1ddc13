package logs

import (
	"fmt"
	"strings"
	"testing"
)

const received = "2026-01-02T03:04:09.5Z "

// samples maps a line to "time object pass failed message: error". It also seeds the fuzzer.
var samples = map[string]string{
	`{"level":"error","ts":"2026-01-02T03:04:05Z","msg":"Reconciler error","controllerGroup":"x.io","controllerKind":"Shop",` +
		`"Shop":{"name":"web","namespace":"a"},"namespace":"b","name":"child","reconcileID":"7","error":"boom"}`: "" +
		"05 a Shop/web 7 true Reconciler error: boom",
	`{"level":"info","ts":1767323045.2,"msg":"Done","reconciler kind":"Shop","name":"web","namespace":"a","shop":"web"}`: "" +
		"05 a Shop/web  false Done: ",
	`{"level":"error","ts":1767323045.2,"msg":"Reconciler error","reconciler kind":"Shop",` +
		`"name":"web","namespace":"a","error":"boom"}`: "" +
		"05 a Shop/web  true Reconciler error: boom",
	"2026-01-02T03:04:05Z\tINFO\tshop\tUpdated\t{\"controllerKind\": \"Shop\", \"Shop\": {\"name\":\"web\"}}": "" +
		"05  Shop/web  false Updated: ",
	"1.7673230452e+09\tERROR\tFailed\t{\"name\": \"web\", \"namespace\": \"a\", \"error\": \"boom\"}": "" +
		"05 a /web  true Failed: boom",
	`E0102 03:04:05.000006       1 sync.go:42] "Sync failed" err="boom" deployment="a/web"`: "" +
		"05 a /web  true Sync failed: boom",
	`E0102 03:04:05.000006 1 c.go:1] "Failed" err="boom" controllerKind="Shop" Shop={"name":"web","namespace":"a"} reconcileID="7"`: "" +
		"05 a Shop/web 7 true Failed: boom",
	`I0102 03:04:05.000006 1 c.go:1] "Issuing" resource_kind="Certificate" resource_namespace="a" resource_name="web"`: "" +
		"05 a Certificate/web  false Issuing: ",
	`E0102 03:04:05.000006 1 c.go:1] error syncing 'a/web': boom, requeuing`: "" +
		"05 a /web  true error syncing 'a/web': boom, requeuing: ",
	`{"ts":1767323045000.6,"caller":"s.go:4","msg":"Sync failed","err":"boom","pod":{"name":"web","namespace":"a"}}`: "" +
		"05 a /web  true Sync failed: boom",
	`time="2026-01-02T03:04:05Z" level=info msg="Refreshing" application=argocd/shop`: "" +
		"05 argocd Application/shop  false Refreshing: ",
	`ts=2026-01-02T03:04:05Z level=error msg="Unhandled" err="sync \"a/web\" failed: i/o"`: "" +
		`05 a /web  true Unhandled: sync "a/web" failed: i/o`,
	`{"severity":"ERROR","timestamp":"2026-01-02T03:04:05Z","message":"Reconcile error","knative.dev/key":"a/web",` +
		`"knative.dev/kind":"serving.knative.dev.Route","knative.dev/traceid":"7","error":"boom"}`: "" +
		"05 a Route/web 7 true Reconcile error: boom",
	`2026-01-02 03:04:05 WARN  AbstractOperator:9 - Reconciliation #7(watch) Kafka(a/web): Failed to reconcile`: "" +
		"05 a Kafka/web #7 true Failed to reconcile: ",
	`2026-01-02 04:04:05.123+01:00 ERROR failed to reconcile a/web`: "" +
		"05 a /web  true failed to reconcile a/web: ",
	"2026-01-02T03:04:05Z\t\x1b[31mERROR\x1b[0m\tFailed\t{\"name\": \"web\", \"namespace\": \"a\"}": "05 a /web  true Failed: ",
	`[2026-01-02 03:04:05,123] kopf.objects [ERROR   ] [a/web] Handler 'f' failed temporarily: boom`: "" +
		"05 a /web  true Handler 'f' failed temporarily: boom: ",
	`W0102 03:04:05.000006 1 reflector.go:5] failed to list *v1.Secret: secrets is forbidden`: "" +
		"05  Secret/*  true failed to list *v1.Secret: secrets is forbidden: ",
	"[pod/op-1/manager] " + received + `level=info msg=Synced key=a/web`: "" +
		"09 a /web  false Synced: ",
	received + "could not sync a/web: failed to dial": "" +
		"09 a /web  true could not sync a/web: failed to dial: ",
	`{"level":"info","ts":"2026-01-02T03:04:05Z","msg":"serving apps/v1 as application/json"}`: "" +
		"05  /  false serving apps/v1 as application/json: ",
	`E0102 03:04:05.000006 1 c.go:1] shop/sync "msg"="Failed" "error"="boom" "key"="a/web"`: "" +
		"05 a /web  true Failed: boom",
	`E0102 03:04:05.000006 1 c.go:1] "shop/sync: Failed" err="boom"`: "" +
		"05  /  true Failed: boom",
	`{"level":"error","ts":1767323045.2,"logger":"controllers.Shop","msg":"Failed","shop":"a/web"}`: "" +
		"05 a Shop/web  true Failed: ",
	"2026-01-02T03:04:05Z\tINFO\tScaled\t{\"shop.Name\": \"web\", \"Shop.Namespace\": \"a\", \"target.Name\": \"x\"}": "" +
		"05 a /web  false Scaled: ",
	`{"log.level":"info","@timestamp":"2026-01-02T03:04:05Z","message":"Waiting","iteration":"7","namespace":"a","shop_name":"web"}`: "" +
		"05 a /web 7 false Waiting: ",
	`2026-01-02 03:04:05.000006 D | sync: no error in a/web.`: "" +
		"05 a /web  false sync: no error in a/web.: ",
	`2026-01-02 03:04:05.000006 E | sync: Shop/a/web is broken`: "" +
		"05 a Shop/web  true sync: Shop/a/web is broken: ",

	"sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).Start": "",
	received + "\t/go/pkg/mod/a/web.go:12":                                       "",
	`{"apiVersion":"v1","kind":"Event","message":"a/web","level":"x"}`:           "",
	"kind: ConfigMap": "",
}

func TestFormats(t *testing.T) {
	for text, want := range samples {
		got := ""
		if l, known := Parse(text); known {
			got = fmt.Sprintf("%s %s %s %s %t %s: %s", l.At.Format("05"), l.About.Namespace, l.About, l.Pass, l.Failed, l.Message, l.Error)
		}
		if got != want {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestCrashIn(t *testing.T) {
	const pass, panics = "2026-01-02T03:04:05Z level=info msg=Syncing key=a/web\n", "Z panic: nil map\n"
	for text, want := range map[string]string{
		pass + "2026-01-02T03:04:05" + panics + "2026-01-02T03:04:05Z \tmain.go:7\n": "web panic: nil map",
		pass + "2026-01-02T03:05:05" + panics:                                        " panic: nil map",
		pass + "2026-01-02T03:04:06Z level=error msg=Stopping err=timeout\n":         " Stopping: timeout",
		pass: "",
	} {
		got := ""
		if crash, found := CrashIn(text); found {
			got = crash.About.Name + " " + crash.Text()
		}
		if got != want {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, _ := Parse(text)
		if len([]rune(l.Message)) > maxText || strings.Contains(l.About.Name, " ") {
			t.Errorf("%q gives %+v", text, l)
		}
	})
}

func TestAFailureBelowTheLevelOfAnError(t *testing.T) {
	for text, want := range map[string]bool{
		`level=info msg="Failed to update the status"`: true,
		`level=warning msg="no sync" err=timeout`:      true,
		`level=info msg="Removed 3 failed jobs"`:       false,
		`level=debug msg="Failed to find a cache"`:     false,
		`level=error msg="Failed to update"`:           false,
	} {
		if line, known := Parse(text); !known || line.Complains != want {
			t.Errorf("%s: got %+v", text, line)
		}
	}
}

func TestAReasonBelongsToItsMessage(t *testing.T) {
	line, _ := Parse(`I0102 03:04:05.000006 1 c.go:1] "Issuing again" key="a/web" reason="InvalidKey" message="the key is wrong"`)
	if line.Message != "Issuing again: InvalidKey: the key is wrong" || !line.Complains {
		t.Errorf("got %+v", line)
	}
}
