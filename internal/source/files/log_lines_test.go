package files

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

func TestLogsBesideObjects(t *testing.T) {
	const failure = "2026-01-05T10:00:00Z\tERROR\tReconciler error\t{\"controllerKind\": \"Shop\", \"name\": \"web\", " +
		"\"error\": \"boom\"}\n"
	const stack = "panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:5\n"
	const klog = `E0105 10:00:00.000000 1 c.go:1] "Failed" controllerKind="Shop" name="web"` + "\n"
	inDump := "==== START logs for container manager of pod ops/op-1 ====\n" + failure + objectJSON(9) +
		"\n==== END logs for container manager of pod ops/op-1 ====\n"
	for name, c := range map[string]struct {
		text string
		want map[string]int
	}{
		"with stack traces": {strings.Repeat(failure+stack, 8), map[string]int{"Shop/web  2026": 8, "crash on Shop/web 2026": 8}},
		"a panic long after the last object": {
			strings.Repeat(failure, 8) + "2026-01-05T10:05:00Z\tINFO\tidle\t{}\n" + stack,
			map[string]int{"Shop/web  2026": 8, "/  2026": 1},
		},
		"of one line":          {"2026-01-05 10:00:00,000 INFO  [main] started\n", map[string]int{"/  2026": 1}},
		"before an object":     {strings.Repeat(failure, 8) + objectYAML(1), map[string]int{"Shop/web  2026": 8, "ConfigMap/c1": 1}},
		"in cluster-info dump": {objectJSON(1) + "\n" + inDump, map[string]int{"Shop/web ops/op-1 2026": 1, "ConfigMap/c1": 1}},
		"klog takes the data's year": {
			strings.Replace(objectJSON(1), `"name"`, `"creationTimestamp":"2021-01-04T00:00:00Z","name"`, 1) + "\n" + klog,
			map[string]int{"Shop/web  2021": 1, "ConfigMap/c1": 1},
		},
	} {
		got := map[string]int{}
		problems := Read(t.Context(), []string{Stdin}, strings.NewReader(c.text), func(seen *object.Observation) {
			switch {
			case seen.Log != nil && seen.Log.Crashes > 0:
				got[fmt.Sprint("crash on ", seen.Log.About, " ", seen.At.Year())]++
			case seen.Log != nil:
				got[fmt.Sprint(seen.Log.About, " ", seen.Log.Pod, " ", seen.At.Year())]++
			case seen.Object != nil:
				got[seen.Object.Ref().String()]++
			}
		})
		if diff := cmp.Diff(c.want, got); diff != "" || len(problems) > 0 {
			t.Errorf("%s: problems %v (-want +got):\n%s", name, problems, diff)
		}
	}
}

func TestPodInPath(t *testing.T) {
	for path, want := range map[string]string{
		"gather/namespaces/ops/pods/op-1/manager/manager/logs/current.log": "ops/op-1",
		"bundle/cluster-resources/pods/logs/ops/op-1/manager.log":          "ops/op-1",
		"var/log/pods/ops_op-1_5d8f/manager/0.log":                         "ops/op-1",
		"pods/operator.log": "",
	} {
		if got := podInPath(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
