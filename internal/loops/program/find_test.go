package program_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func indexOf(t *testing.T, manifests ...string) *program.Index {
	t.Helper()
	x := &program.Index{}
	for text := range strings.SplitSeq(strings.Join(manifests, "\n---\n"), "\n---\n") {
		converted, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err, text)
		}
		o, err := object.Parse(string(converted))
		if err != nil {
			t.Fatal(err, text)
		}
		x.Add(o, false)
	}
	return x
}

const (
	running  = `{phase: Running}`
	pending  = `{phase: Pending}`
	crashing = `{phase: Running, containerStatuses: [{name: main, restartCount: 7, state: {waiting: {reason: CrashLoopBackOff}},
lastState: {terminated: {reason: OOMKilled}}}]}`
)

func podSpec(image, command string) string {
	return fmt.Sprintf(`{serviceAccountName: op, containers: [{name: main, image: "example.com/%s", command: [%s]}]}`, image, command)
}

// podOf is a pod of the Deployment whose name it has up to its first dash.
func podOf(namespace, name, image, command, status string) string {
	workload, _, _ := strings.Cut(name, "-")
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: %s, status: %s, metadata: {namespace: %s, name: %s,
labels: {pod-template-hash: h}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s-h}]}}`,
		podSpec(image, command), status, namespace, name, workload)
}

func manager(namespace, image string) string {
	return podOf(namespace, "op-1", image, "/manager", running)
}

func lease(namespace, name, holder string) string {
	return fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: %s_uuid},
metadata: {namespace: %s, name: %s, managedFields: [{manager: manager, fieldsV1: {"f:spec": {}}}]}}`, holder, namespace, name)
}

// grant lets the account op write resources: in one namespace, or everywhere if that is "".
func grant(namespace, group, resources, within string) string {
	kind := "RoleBinding"
	if within == "" {
		kind = "ClusterRoleBinding"
	}
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s},
rules: [{apiGroups: [%[2]q], resources: [%[3]s], verbs: [update]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: %[4]s, metadata: {name: %[1]s, namespace: %[5]q},
roleRef: {kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: op, namespace: %[1]s}]}`,
		namespace, group, resources, kind, within)
}

// summary writes each program as "namespace/pod clue", with a question mark for a candidate.
func summary(c *report.Controller) string {
	var lines []string
	for i, p := range c.All() {
		line := fmt.Sprintf("%s/%s %s", p.Namespace, p.Pod, p.Clue)
		if p.Copy {
			line += " copy"
		}
		if p.LeaderGone {
			line += " earlier"
		}
		if p.State != "" {
			line += " " + string(p.State)
		}
		if i >= len(c.Known()) {
			line += "?"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestFind(t *testing.T) {
	const group, both = "cache.example.com", "caches, caches/status"
	type question = program.Question
	a, b := manager("a", "alpha:1"), manager("b", "beta:1")
	logged := func(pods ...string) func(*question) {
		return func(q *question) {
			for _, pod := range pods {
				q.Logs = append(q.Logs, program.Mention{Pod: pod, WithKind: true})
			}
		}
	}
	stopped := `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: b, name: op}, spec: {replicas: 0, template: {spec: ` +
		podSpec("beta:1", "/manager") + `}}}`
	copies := []string{manager("a", "beta:0"), b, grant("a", group, both, ""), grant("b", group, both, "")}
	leader := lease("b", group, "op-1")
	writes := func(field program.FieldScope) func(*question) {
		return func(q *question) { q.Subresource, q.Field = "", field }
	}
	for name, c := range map[string]struct {
		data []string
		ask  func(*question)
		want string
	}{
		"a shared name proves nothing": {[]string{a, b}, nil, "a/op-1 name?, b/op-1 name?"},
		"nor does being its only pod":  {[]string{a}, nil, "a/op-1 name?"},
		"a name of its own": {
			[]string{a, podOf("b", "op-1", "beta:1", "/bin/beta-operator", running)},
			func(q *question) { q.Manager, q.Shared = "beta-operator", false }, "b/op-1 name",
		},
		"a Lease named after the group":   {[]string{a, b, lease("b", "7c."+group, "op-1")}, nil, "b/op-1 lease"},
		"a domain that a rival may share": {[]string{a, b, lease("b", "7c.example.com", "op-1")}, nil, "b/op-1 lease?, a/op-1 name?"},
		"a domain that no rival has": {
			[]string{a, b, lease("b", "7c.example.com", "op-1"), lease("a", "1.x.io", "op-1")}, nil, "b/op-1 lease",
		},
		"the leader among replicas": {
			[]string{b, podOf("b", "op-2", "beta:1", "/manager", running), lease("b", group, "op-2")}, nil, "b/op-2 lease",
		},
		"replicas without a leader":    {[]string{b, podOf("b", "op-2", "beta:1", "/manager", running), copies[3]}, nil, "b/ rbac"},
		"a leader outside the cluster": {[]string{b, copies[3], lease("b", group, "laptop")}, nil, "b/op-1 rbac?"},
		"the account that may write":   {[]string{a, b, copies[3]}, nil, "b/op-1 rbac"},
		"a wildcard is no clue":        {[]string{a, b, grant("b", "*", `"*"`, "")}, nil, "a/op-1 name?, b/op-1 name?"},
		"unless its program is called after the type": {
			[]string{podOf("b", "op-1", "cache-operator:1", "", running), grant("b", "*", `"*"`, "")}, logged("b/op-1"), "b/op-1 log",
		},
		"an account that may not":       {[]string{a, b, grant("a", "x.io", both, "")}, nil, "b/op-1 name?"},
		"a right in another namespace":  {[]string{copies[0], b, grant("a", group, both, "other"), copies[3]}, nil, "b/op-1 rbac"},
		"one that only creates such":    {[]string{a, b, grant("a", group, "caches", ""), copies[3]}, nil, "b/op-1 rbac"},
		"a log confirms":                {[]string{a, b}, logged("b/op-1"), "b/op-1 log"},
		"two copies":                    {copies, nil, "a/op-1 rbac copy?, b/op-1 rbac copy?"},
		"two copies, of which one logs": {copies, logged("b/op-1"), "b/op-1 rbac copy, a/op-1 rbac copy?"},
		"two copies that both log":      {copies, logged("a/op-1", "b/op-1"), "a/op-1 rbac copy, b/op-1 rbac copy"},
		"a webhook server is no copy": {
			[]string{b, podOf("b", "hook-1", "beta:1", "/manager", running), copies[3], lease("b", group, "op-1")}, nil, "b/op-1 lease",
		},
		"what is stopped writes nothing": {[]string{stopped, copies[3]}, nil, ""},
		"but is still the controller": {
			[]string{stopped, copies[3]}, func(q *question) { q.Active = false }, "b/ rbac scaled-to-zero",
		},
		"one that keeps crashing": {
			[]string{podOf("b", "op-1", "beta:1", "/manager", crashing), copies[3]}, nil, "b/op-1 rbac crash-looping",
		},
		"an audited account": {
			[]string{a, b}, func(q *question) { q.User = "system:serviceaccount:a:op" }, "a/op-1 service-account",
		},
		"an audited person": {[]string{b, copies[3]}, func(q *question) { q.User = "alice" }, ""},
		"an audited pod that is not there": {
			[]string{b, copies[3]}, func(q *question) { q.Audited = []string{"c/gone"} }, "c/gone audit-pod",
		},
		"an Event's instance": {
			[]string{a, podOf("b", "op-2", "beta:1", "/manager", running)},
			func(q *question) { q.Instances = []program.Instance{{Source: "cache", Name: "cache-op-2"}} }, "b/op-2 event",
		},
		"another writer of an object that the operator logs": {
			[]string{b, copies[3], lease("b", group, "op-1")},
			func(q *question) {
				logged("b/op-1")(q)
				q.Manager, q.Shared, q.Reconciles, q.Subresource = "tuning-script", false, false, ""
			}, "",
		},
		"two operators that may both write the spec": {
			[]string{a, b, grant("a", group, "caches", ""), copies[3]},
			func(q *question) { logged("b/op-1")(q); q.Subresource = "" }, "b/op-1 rbac?, a/op-1 rbac?",
		},
		"a spec that an administrator of that name may write": {
			[]string{a, b, grant("a", "*", `"*"`, ""), copies[3], leader}, writes(program.OpenField), "b/op-1 lease?, a/op-1 name?",
		},
		"a spec, and rights that are unknown": {[]string{a, b, leader}, writes(program.OpenField), "b/op-1 lease?, a/op-1 name?"},
		"a spec that no other may write": {
			[]string{a, b, grant("a", "x.io", both, ""), copies[3], leader}, writes(program.OpenField), "b/op-1 lease",
		},
		"a child that another operator may write": {
			[]string{a, b, grant("a", "x.io", both, ""), copies[3], leader}, writes(program.DisputedField), "b/op-1 lease?, a/op-1 name?",
		},
		"a child, and only the Lease of another operator": {
			[]string{b, leader, lease("a", "1.x.io", "op-1")}, writes(program.DisputedField), "b/op-1 lease?",
		},
		"a child, and no other operator":    {[]string{b, copies[3], leader}, writes(program.DisputedField), "b/op-1 lease"},
		"an annotation of another domain":   {[]string{b, copies[3], leader}, writes(program.ForeignField), "b/op-1 lease?"},
		"a pod that never ran is no writer": {[]string{podOf("a", "op-1", "alpha:1", "/manager", pending), b}, nil, "b/op-1 name?"},
		"and is the last candidate otherwise": {
			[]string{podOf("a", "op-1", "alpha:1", "/manager", pending), b},
			func(q *question) { q.Active = false }, "b/op-1 name?, a/op-1 name not-running?",
		},
		"a Lease that an earlier pod held": {[]string{b, lease("b", group, "op-0")}, nil, "b/op-1 lease earlier"},
		"a plural that was guessed wrong": {
			[]string{b, grant("b", group, "cachen", ""), lease("b", "7c.example.com", "op-1")}, nil, "b/op-1 lease",
		},
		"an account that a tool acts as": {
			[]string{a}, func(q *question) {
				q.User, q.Manager, q.Programs = "system:serviceaccount:a:op", "gitops", []string{"gitops"}
			}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := question{
				Manager: "manager", Shared: true, Reconciles: true, Active: true,
				Group: group, Kind: "Cache", Resource: "caches", Subresource: "status", Namespace: "shop",
			}
			if c.ask != nil {
				c.ask(&q)
			}
			if got := summary(indexOf(t, c.data...).Find(q)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestClient(t *testing.T) {
	x := indexOf(t, manager("a", "alpha:1"),
		podOf("b", "one-1", "beta:1", "/one", running), podOf("b", "two-1", "gamma:1", "/two", running))
	for _, c := range []struct{ user, pod, want string }{
		{"system:serviceaccount:a:op", "", "a/op-1 service-account"},
		{"system:serviceaccount:b:op", "", "b/one-1 service-account?, b/two-1 service-account?"},
		{"system:serviceaccount:b:op", "two-1", "b/two-1 audit-pod"},
		{"alice", "", ""},
	} {
		if got := summary(x.Client(c.user, c.pod)); got != c.want {
			t.Errorf("%s in %q: got %q, want %q", c.user, c.pod, got, c.want)
		}
	}
	found := x.Client("system:serviceaccount:b:op", "two-1")
	if found.Image != "example.com/gamma:1" || found.Workload != "Deployment/two" {
		t.Errorf("described as %+v", found)
	}
}

func TestUserNamesTheController(t *testing.T) {
	x := indexOf(t, manager("a", "alpha:1"), podOf("b", "op-1", "beta:1", "/run", running))
	x.Given = types.NamespacedName{Namespace: "b", Name: "op"}
	if got := summary(x.Find(program.Question{Manager: "manager", Shared: true})); got != "b/op-1 flag" {
		t.Errorf("the writer is %q", got)
	}
	if got := summary(x.Find(program.Question{Manager: "argocd-controller"})); got != "" {
		t.Errorf("the other side of a fight is %q", got)
	}
}

func TestPreviousImage(t *testing.T) {
	revision := func(number int, image, created string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, spec: {template: {spec: %s}}, metadata: {namespace: a, name: op-%d,
creationTimestamp: "2026-01-05T%s:00Z", annotations: {deployment.kubernetes.io/revision: "%[2]d"},
ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: op}]}}`, podSpec(image, "/manager"), number, created)
	}
	for want, revisions := range map[string][]string{
		"example.com/alpha:2 10:00": {revision(3, "alpha:3", "10:00"), revision(1, "alpha:1", "08:00"), revision(2, "alpha:2", "09:00")},
		" 00:00":                    {revision(3, "alpha:3", "08:00"), revision(2, "alpha:4", "09:00")},
	} {
		found := indexOf(t, append(revisions, manager("a", "alpha:3"))...).Client("system:serviceaccount:a:op", "")
		if got := found.PreviousImage + " " + found.ImageSince.Format("15:04"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPodThatCameLaterDidNotDoTheWork(t *testing.T) {
	pod := strings.Replace(podOf("a", "ringer-1", "ringer:2", "/ringer", running),
		"metadata: {", `metadata: {creationTimestamp: "2026-01-05T10:00:00Z", `, 1)
	created := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	for until, want := range map[time.Time]string{
		created.Add(time.Minute):  "Deployment/ringer ringer-1 example.com/ringer:2",
		created.Add(-time.Minute): "Deployment/ringer  ",
	} {
		found := indexOf(t, pod).Find(program.Question{Manager: "ringer", Until: until})
		if got := fmt.Sprint(found.Workload, " ", found.Pod, " ", found.Image); got != want {
			t.Errorf("until %s: got %q, want %q", until, got, want)
		}
	}
}
