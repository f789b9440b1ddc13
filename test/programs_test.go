package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// operated is one object of a type of its own, with its operator in another namespace. All operators write as manager.
type operated struct {
	*testing.T
	lab    *lab.Lab
	pod    *lab.Pod
	object *unstructured.Unstructured
	// another makes more objects of the type.
	another func(namespace, name string) *unstructured.Unstructured
}

func operate(t *testing.T, l *lab.Lab, name string, change ...func(*lab.Operator)) *operated {
	t.Helper()
	operator := lab.Operator{
		Namespace: name + "-system", Name: "controller-manager", Image: "example.com/" + name + ":2", Group: name + ".test",
	}
	for _, apply := range change {
		apply(&operator)
	}
	o := &operated{T: t, lab: l}
	var err error
	o.another, err = l.AddType(t.Context(), operator.Group, "Store")
	must(t, err)
	o.pod, err = l.Install(t.Context(), operator)
	must(t, err)
	o.object = o.another(newNamespace(t, l), "books")
	must(t, l.Client.Create(t.Context(), o.object, client.FieldOwner("kubectl-create")))
	return o
}

func (o *operated) args(command string, flags ...string) []string {
	return append([]string{command, "stores." + o.pod.Group + "/books", "-n", o.object.GetNamespace()}, flags...)
}

// fail logs a failure every five seconds, up to now.
func (o *operated) fail(failure string) {
	for i := 20; i >= 0; i-- {
		at := time.Now().Add(-time.Duration(i) * 5 * time.Second)
		o.pod.Log.PrintAt(at, lab.ReconcilerError(at, o.object, failure))
	}
}

func (o *operated) write(from *lab.Pod, patch string, args ...any) {
	o.Helper()
	writer, err := client.New(from.Config, client.Options{Mapper: o.lab.Client.RESTMapper()})
	must(o, err)
	change := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, patch, args...))
	if strings.HasPrefix(patch, `{"status"`) {
		must(o, writer.Status().Patch(o.Context(), o.object, change))
	} else {
		must(o, writer.Patch(o.Context(), o.object, change))
	}
}

// swing moves a field back and forth, with the pods taking turns.
func (o *operated) swing(pods ...*lab.Pod) {
	for turn := range 14 {
		from := pods[turn%len(pods)]
		o.write(from, `{"spec":{"mode":"m%d"}}`, turn%2)
		time.Sleep(20 * time.Millisecond)
	}
}

const swinging = "value-oscillation Store/books .spec.mode by manager"

// lead runs a command, and returns its report, whose first finding must be the one that is wanted.
func (o *operated) lead(kubeconfig string, args []string, want string) report.Report {
	o.Helper()
	r := run(o, kubeconfig, append(args, "-o", "json")...).report(o)
	if found := summarise(r); len(found) == 0 || found[0] != want || len(r.Coverage.Gaps) > 0 {
		o.Fatalf("%v: found %q with the gaps %v and skipped %v, want %q", args, found, r.Coverage.Gaps, r.Coverage.Unchecked, want)
	}
	return r
}

func (o *operated) wantProgram(r report.Report, clue report.Clue) report.Program {
	o.Helper()
	got := r.Findings[0].Controller
	if len(got.All()) != 1 || got.String() != "pod "+o.pod.Namespace+"/"+o.pod.PodName() || got.Image != o.pod.Image || got.Clue != clue {
		o.Fatalf("the controller is %+v, want %s by %s", got, o.pod.PodName(), clue)
	}
	return got.Program
}

// wantSkipped wants exactly one line on a log or a controller.
func wantSkipped(t testing.TB, r report.Report, why string) {
	t.Helper()
	lines := slices.DeleteFunc(slices.Clone(r.Coverage.Unchecked), func(g report.Gap) bool {
		return !strings.Contains(g.What, "the log of") && !strings.Contains(g.What, "the controller of")
	})
	if len(lines) != 1 || !strings.Contains(lines[0].Why, why) || len(r.Coverage.Gaps) > 0 {
		t.Fatalf("skipped %v with the gaps %v, want one line with %q", r.Coverage.Unchecked, r.Coverage.Gaps, why)
	}
}

// reader returns the kubeconfig of a user who may read the object's type, and some built-in resources everywhere.
func (o *operated) reader(resources string) string {
	name := "reader-of-" + o.pod.Group
	_, err := o.lab.Kubectl(o.Context(), fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [
 {apiGroups: ["", apps], resources: [%[2]s], verbs: [get, list, watch]}, {apiGroups: [%[3]s], resources: ["*"], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s}, subjects: [{kind: User, name: %[1]s}],
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}}`, name, resources, o.pod.Group), "create", "-f", "-")
	must(o, err)
	_, kubeconfig, err := o.lab.AddUser(name)
	must(o, err)
	return kubeconfig
}

func TestProgramsAndTheirLogs(t *testing.T) {
	t.Parallel()
	l := ownServer(t, lab.AuditAllWrites)
	// It reads the log of every candidate, which the other tests would count.
	t.Run("the rights of view", func(t *testing.T) { testViewRole(t, l) })
	for name, test := range map[string]func(*testing.T, *lab.Lab){
		"a loop only in the log":  testLoopOnlyInLog,
		"two copies":              testTwoCopies,
		"a crash":                 testCrash,
		"scaled to zero":          testScaledToZero,
		"a new image":             testNewImage,
		"a dead node":             testDeadNode,
		"no node":                 testNoNode,
		"a huge log":              testHugeLog,
		"no right to the log":     testNoRightToLog,
		"lines that come later":   testLogWhileWatching,
		"one failed reading":      testFailedReading,
		"the role for controller": testControllerRole,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

func testLoopOnlyInLog(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "quota")
	long := time.Now().Add(-time.Hour)
	o.pod.Log.PrintAt(long, lab.ReconcilerError(long, o.object, "said only once"))
	o.pod.Log.PrintAt(long, lab.ReconcilerError(long, o.another("elsewhere", "books"), "of another team"))
	o.fail("dial postgres://app:made-up-7391@db: quota exceeded")

	check(t, l.Kubeconfig, o.args("scan", "--logs=false"))
	if o.pod.Log.Requests() > 0 {
		t.Error("--logs=false has read the log")
	}
	recording := filepath.Join(t.TempDir(), "recording.jsonl")
	live := o.lead(l.Kubeconfig, o.args("scan", "--record", recording), "retry-loop Store/books")
	o.wantProgram(live, report.ByRBAC)
	if fix := live.Findings[0].Fixes[1]; !strings.HasPrefix(fix.Command, "kubectl logs pod/"+o.pod.PodName()+" -n quota-system") {
		t.Errorf("the next step is %+v", fix)
	}
	replayed := o.lead(os.DevNull, o.args("scan", "--from", recording), "retry-loop Store/books")
	live.Findings[0].Fixes, replayed.Findings[0].Fixes = nil, nil
	if diff := cmp.Diff(live.Findings, replayed.Findings); diff != "" {
		t.Errorf("the replay differs:\n%s", diff)
	}
	recorded := readDoc(t, recording)
	for _, text := range []string{"made-up-7391", "said only once", "of another team", `"kind":"Pod"`, "ClusterRole"} {
		if strings.Contains(recorded, text) {
			t.Errorf("the recording has %q", text)
		}
	}
	o.lead(l.Kubeconfig, []string{"scan", "-n", o.object.GetNamespace()}, "retry-loop Store/books")
	history := run(t, l.Kubeconfig, o.args("history")...).wantExit(t, 0).stdout.String()
	if !strings.Contains(history, "quota exceeded") || strings.Contains(history, "another team") || strings.Contains(history, "made-up") {
		t.Errorf("history shows:\n%s", history)
	}
}

func testTwoCopies(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "twice")
	earlier := o.pod.Operator
	earlier.Namespace, earlier.Image = "twice-old", "example.com/twice:1"
	old, err := l.Install(t.Context(), earlier)
	must(t, err)
	o.swing(old, o.pod)
	describe := func(programs []report.Program) (text string) {
		for _, p := range programs {
			text += fmt.Sprintln(p.Namespace, p.Image, p.Copy)
		}
		return text
	}
	const both = "twice-old example.com/twice:1 true\ntwice-system example.com/twice:2 true\n"
	if silent := o.lead(l.Kubeconfig, o.args("scan"), swinging).Findings[0].Controller; describe(silent.Candidates) != both {
		t.Errorf("with silent logs, the controller is %+v", silent)
	}
	for _, pod := range []*lab.Pod{old, o.pod, old, o.pod} {
		now := time.Now()
		pod.Log.PrintAt(now, lab.ReconcilerError(now, o.object, "it has changed"))
	}
	if f := o.lead(l.Kubeconfig, o.args("scan"), swinging).Findings[0]; describe(f.Controller.Known()) != both {
		t.Errorf("with logs, the controller is %+v", f.Controller)
	}

	pods, err := l.Kubectl(t.Context(), "", "get", "pods", "-A", "-o", "json", "--show-managed-fields")
	must(t, err)
	from := o.args("scan", "--from", l.AuditLog, "--from", writeFile(t, "pods.json", pods))
	f := run(t, os.DevNull, append(from, "-o", "json")...).report(t).Findings[0]
	if known := f.Controller.Known(); len(known) != 2 || !known[0].Copy || f.Controller.Clue != report.ByAuditedPod {
		t.Errorf("from files, the controller is %+v", f.Controller)
	}
}

func testCrash(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "crash")
	now := time.Now().Add(-time.Minute)
	o.pod.Log.PrintAt(now, strings.Replace(lab.ReconcilerError(now, o.object, ""), `"error"`, `"info"`, 1))
	o.pod.Log.PrintAt(now, "panic: assignment to entry in nil map\n\ngoroutine 7 [running]:\nmain.(*Reconciler).Reconcile(0x0)\n")
	must(t, o.pod.Crash(t.Context(), 6))
	r := o.lead(l.Kubeconfig, o.args("scan"), "retry-loop Store/books")
	p := o.wantProgram(r, report.ByRBAC)
	if p.State != report.CrashLooping || p.Restarts != 6 || p.Crash != "panic: assignment to entry in nil map" {
		t.Errorf("the controller is %+v", p)
	}
	if fix := r.Findings[0].Fixes[0]; !strings.HasSuffix(fix.Command, "--previous") {
		t.Errorf("the first step is %+v", fix)
	}
}

func testScaledToZero(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "stopped")
	check(t, l.Kubeconfig, o.args("scan"))
	must(t, l.Client.Patch(t.Context(), o.pod.Deployment(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`))))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: o.pod.Namespace, Name: o.pod.PodName()}}
	must(t, l.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	f := o.lead(l.Kubeconfig, o.args("scan"), "not-ready Store/books .status").Findings[0]
	if f.Controller.State != report.ScaledToZero || !strings.Contains(f.Fixes[0].Command, "scale deployment/controller-manager") {
		t.Errorf("the controller is %+v, and the fixes are %+v", f.Controller, f.Fixes)
	}
	wantSkipped(t, check(t, l.Kubeconfig, o.args("flapping")), "is scaled to zero")
}

func testNewImage(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "upgraded")
	for revision := 1; revision <= 2; revision++ {
		spec := o.pod.Deployment().Spec
		spec.Template.Spec.Containers[0].Image = fmt.Sprint("example.com/upgraded:", revision)
		must(t, l.Client.Create(t.Context(), &appsv1.ReplicaSet{
			Spec: appsv1.ReplicaSetSpec{Selector: spec.Selector, Template: spec.Template},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: o.pod.Namespace, GenerateName: "revision-",
				Annotations:     map[string]string{"deployment.kubernetes.io/revision": strconv.Itoa(revision)},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: o.pod.Name, UID: "1"}},
			},
		}))
		time.Sleep(time.Second)
	}
	o.swing(o.pod)
	trigger := o.lead(l.Kubeconfig, o.args("scan"), swinging).Findings[0].Evidence.Trigger
	if trigger == nil || trigger.PreviousImage != "example.com/upgraded:1" || trigger.Image != o.pod.Image {
		t.Errorf("it began after %+v", trigger)
	}
}

func testDeadNode(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "dead")
	o.pod.Log.Hang()
	o.swing(o.pod)
	r := o.lead(l.Kubeconfig, o.args("scan"), swinging)
	o.wantProgram(r, report.ByRBAC)
	wantSkipped(t, r, "no answer within 3s")
	if o.pod.Log.Requests() != 1 {
		t.Errorf("asked %d times", o.pod.Log.Requests())
	}
}

func testNoNode(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "pending", func(operator *lab.Operator) { operator.Unscheduled = true })
	wantSkipped(t, check(t, l.Kubeconfig, o.args("scan")), "not running: Pending")
}

func testHugeLog(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "huge")
	// The limit on bytes would cut off the failures, which come last.
	o.pod.Log.PrintAt(time.Now().Add(-5*time.Minute), strings.Repeat(strings.Repeat("noise ", 500)+"\n", 5000))
	o.fail("quota exceeded")
	wantSkipped(t, o.lead(l.Kubeconfig, o.args("scan"), "retry-loop Store/books"), "too long")
}

func testNoRightToLog(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "refused")
	o.write(o.pod, `{"status":{"phase":"Ready"}}`)
	o.fail("quota exceeded")
	args := o.args("flapping", "--controller", "refused-system/controller-manager", "-o", "json")
	r := run(t, o.reader("pods, events"), args...).report(t)
	r.Coverage.Gaps = slices.DeleteFunc(r.Coverage.Gaps, func(g report.Gap) bool { return g.Why == "forbidden: needs list and watch" })
	wantFindings(t, r)
	wantSkipped(t, r, "needs get on pods/log in refused-system")
	run(t, l.Kubeconfig, o.args("scan", "--controller", "refused-system/typo")...).wantError(t, "no workload or pod of this name")
	run(t, l.Kubeconfig, o.args("scan", "--controller", "typo")...).wantError(t, "give the namespace")
}

// The role view has no Leases and no RBAC.
func testViewRole(t *testing.T, l *lab.Lab) {
	operate(t, l, "bystander")
	o := operate(t, l, "viewed")
	viewer := o.reader("pods, pods/log, events, deployments, statefulsets, replicasets")
	o.swing(o.pod)
	ask := func(flags ...string) report.Report {
		return run(t, viewer, o.args("scan", append(flags, "-o", "json")...)...).report(t)
	}
	if unsure := ask().Findings[0].Controller; unsure.Known() != nil || len(unsure.Candidates) != 2 {
		t.Errorf("by its name alone, the controller is %+v", unsure)
	}
	o.wantProgram(ask("--controller", "viewed-system/controller-manager"), report.ByFlag)
	must(t, l.Client.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: o.pod.Namespace, Name: "elected"},
		InvolvedObject: corev1.ObjectReference{Kind: "Lease", Namespace: o.pod.Namespace, Name: "5e1f." + o.pod.Group},
		Reason:         "LeaderElection", Message: o.pod.PodName() + "_1234 became leader",
	}))
	// Without RBAC, nothing shows that the bystander may not write the spec. The status is the controller's own.
	if unsure := ask().Findings[0].Controller; unsure.Known() != nil || unsure.Candidates[0].Namespace != o.pod.Namespace {
		t.Errorf("by the Lease alone, the writer of the spec is %+v", unsure)
	}
	o.object = o.another(newNamespace(t, l), "books")
	must(t, l.Client.Create(t.Context(), o.object, client.FieldOwner("kubectl-create")))
	for turn := range 14 {
		o.write(o.pod, `{"status":{"mode":"m%d"}}`, turn%2)
		time.Sleep(20 * time.Millisecond)
	}
	o.wantProgram(ask(), report.ByLease)
	o.fail("quota exceeded")
	if f := ask().Findings[0]; !f.Controller.InLog || len(f.Log) != 1 {
		t.Errorf("the controller is %+v, and the log has %+v", f.Controller, f.Log)
	}

	// Nothing on the server shows this operator's trouble, or which pod it is. A sweep finds both in the logs of the candidates.
	silent := operate(t, l, "silent")
	silent.write(silent.pod, `{"status":{"mode":"new"}}`)
	silent.fail("quota exceeded")
	sweeper := silent.reader("pods, pods/log, events, deployments, statefulsets, replicasets")
	swept := run(t, sweeper, "scan", "-n", silent.object.GetNamespace(), "-o", "json").report(t)
	wantFindings(t, swept, "retry-loop Store/books")
	silent.wantProgram(swept, report.ByLog)
}

func testLogWhileWatching(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "watched")
	watch := prepare(t, l.Kubeconfig, o.args("flapping", "--for", "8s", "-o", "json")...)
	must(t, watch.Start())
	for o.pod.Log.Requests() == 0 && t.Context().Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	const failures = 30
	for range failures {
		_, _ = o.pod.Log.Write([]byte(lab.ReconcilerError(time.Now(), o.object, "quota exceeded")))
		time.Sleep(50 * time.Millisecond)
	}
	r := watch.wait(t).report(t)
	wantFindings(t, r, "retry-loop Store/books")
	if got := r.Findings[0].Evidence.Changes; got != failures {
		t.Errorf("counted %d failures in %d readings of the log, want %d", got, o.pod.Log.Requests(), failures)
	}
}

func testFailedReading(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "hiccup")
	o.fail("quota exceeded")
	watch := prepare(t, l.Kubeconfig, o.args("flapping", "--for", "12s", "-o", "json")...)
	must(t, watch.Start())
	for o.pod.Log.Requests() == 0 && t.Context().Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	o.pod.Log.FailNext()
	r := watch.wait(t).report(t)
	isOfLog := func(check report.Gap) bool { return strings.Contains(check.Why, "the runtime is busy") }
	if o.pod.Log.Requests() < 3 || slices.ContainsFunc(r.Coverage.Unchecked, isOfLog) {
		t.Errorf("after %d readings, the report has skipped %v", o.pod.Log.Requests(), r.Coverage.Unchecked)
	}
}

func testControllerRole(t *testing.T, l *lab.Lab) {
	o := operate(t, l, "granted")
	o.fail("quota exceeded")
	viewer := o.reader("events")
	_, err := l.Kubectl(t.Context(), "", "apply", "-f", "../docs/roles.yaml")
	must(t, err)
	_, err = l.Kubectl(t.Context(), "", "create", "clusterrolebinding", "granted", "--clusterrole=driftcheck-controllers",
		"--user=reader-of-"+o.pod.Group)
	must(t, err)
	r := run(t, viewer, o.args("scan", "-o", "json")...).report(t)
	wantFindings(t, r, "retry-loop Store/books")
	o.wantProgram(r, report.ByRBAC)
}
