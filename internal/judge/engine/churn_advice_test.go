package engine_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
)

// churns has an operator store a custom resource 50 times, one second apart.
func (s *story) churns(parts func(i int) (metadata, sections string)) {
	for i := range 50 {
		s.wait(time.Second)
		metadata, sections := parts(i)
		s.stores("operator", customType, "r", metadata, sections)
	}
}

func uuid(i int) string { return fmt.Sprintf("%08x-aaaa-4bbb-8ccc-dddddddddddd", 0xabc00000+i*7919) }

func TestAdviceGoesByTheValues(t *testing.T) {
	const lease, predicate = "a Lease or a metric", "GenerationChangedPredicate"
	const ownsStatus = `managedFields: [{manager: operator, subresource: status, fieldsV1: {"f:status": {}}}]`
	copyOf := func(i int) string {
		return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d"},"spec":{"word":"hush"}}`, i))
	}
	for name, c := range map[string]struct {
		parts func(i int) (metadata, sections string)
		says  []string
	}{
		"a time in an annotation": {func(int) (string, string) { return "annotations: {seen: NOW}", "spec: {}" }, []string{lease}},
		"a UUID": {
			func(i int) (string, string) { return "", "spec: {id: " + uuid(i) + "}" }, []string{"make the UUID once", "!" + lease},
		},
		"a word in spec": {
			func(i int) (string, string) { return "", fmt.Sprintf("spec: {id: x%d}", i) }, []string{"keep the stored value", "!" + lease},
		},
		"a time in status": {func(int) (string, string) { return ownsStatus, "status: {seen: NOW}" }, []string{predicate}},
		"a time in a status that raises generation": {
			func(int) (string, string) {
				return `managedFields: [{manager: operator, fieldsV1: {"f:status": {}}}]`, "status: {seen: NOW}"
			}, []string{"only timestamps", "!" + predicate},
		},
		"a countdown in a message": {
			func(i int) (string, string) {
				return ownsStatus, fmt.Sprintf("status: {note: it begins in %ds from now}", 90-i)
			},
			[]string{`last from "42s" to "41s"`},
		},
		"an encoded copy of the object": {
			func(i int) (string, string) { return "annotations: {applied: " + copyOf(i) + "}", "spec: {}" },
			[]string{"changed only these fields in it: .metadata.resourceVersion", "a copy of the stored object", "!" + lease, "!hush"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.churns(c.parts)
			s.says(c.says...)
		})
	}
}

func TestEverNewValuesInAPodTemplateAreAnEndlessRollout(t *testing.T) {
	for name, valueOf := range map[string]func(int) string{"a UUID": uuid, "any text": func(i int) string { return fmt.Sprint("x", i) }} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			for i := range 61 {
				s.wait(time.Second)
				s.stores("operator", "apps/v1 Deployment", "web", "",
					"spec: {template: {spec: {containers: [{name: c, env: [{name: ID, value: "+valueOf(i)+"}]}]}}}")
			}
			r := s.want("warning rollout-loop web operator", "effect warning write-churn web operator")
			if got := r.Findings[0].Evidence.Changes; got != 60 {
				t.Errorf("counted %d rollouts, want 60", got)
			}
		})
	}
}

func TestACopyOfAChurningValueIsItsEffect(t *testing.T) {
	for copies, want := range map[bool]string{true: "effect warning write-churn all operator", false: "warning write-churn all operator"} {
		s := newStory(t)
		for i := range 50 {
			s.wait(time.Second)
			s.stores("operator", customType, "one", "", "status: {id: "+uuid(i)+"}")
			if !copies {
				i += 1000
			}
			s.stores("operator", "example.com/v1 Summary", "all", "", "status: {members: {one: {id: "+uuid(i)+"}}}")
		}
		s.want("warning write-churn one operator", want)
	}
}

func TestOnlyAControllingOwnerIsSaidToBeReconciled(t *testing.T) {
	for controls, says := range map[bool]string{true: "reconcile Pod/p", false: "!reconcile Pod/p"} {
		s := newStory(t)
		s.churns(func(int) (string, string) {
			return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: Pod, name: p, controller: %v}]", controls), "status: {seen: NOW}"
		})
		s.says(says)
	}
}

func TestAStatusFieldThatChangesWithAConditionIsNotItsCause(t *testing.T) {
	s := newStory(t)
	s.churns(func(i int) (string, string) {
		return "", fmt.Sprintf(`status: {tried: %d, conditions: [{type: Ready, status: %q}]}`, i/2, []string{"Unknown", "True"}[i%2])
	})
	s.says("must not change Ready when there is nothing to do", "!must not affect")
}

func TestEmptyWritesThatEndedWithAStartUpAreOver(t *testing.T) {
	for rest, want := range map[time.Duration]string{5 * time.Second: "warning", 25 * time.Second: "info"} {
		s := newStory(t)
		s.stores("kubectl-create", customType, "r", "creationTimestamp: START", "spec: {}")
		for range 200 {
			s.wait(time.Second / 4)
			unchanged := requestBy("operator/status", "patch", customType, "r")
			unchanged.Stored = 1
			s.audited(unchanged)
		}
		s.wait(rest)
		s.want(want + " noop-writes r operator")
	}
}

func TestThePodTemplateLeadsItsFamily(t *testing.T) {
	const owned = "ownerReferences: [{apiVersion: example.com/v1, kind: Ring, name: r, controller: true}]"
	s := newStory(t)
	s.stores("kubectl-create", customType, "r", "", "spec: {}")
	s.stores("operator", "v1 ConfigMap", "mounted", owned, "data: {}")
	for i := range 20 {
		s.wait(2 * time.Second)
		s.stores("operator", "v1 ConfigMap", "notes", owned, "data: {busy: "+strings.Repeat("y", 500)+"-}")
		s.stores("operator", "apps/v1 DaemonSet", "agent", owned,
			"spec: {template: {spec: {volumes: [{configMap: {name: mounted}}], containers: [{name: c, args: "+
				[]string{"[a, b]", "[b, a]"}[i%2]+"}]}}}")
		unchanged := requestBy("operator", "patch", "v1 ConfigMap", "mounted")
		unchanged.Stored = 2
		s.audited(unchanged)
		s.stores("operator", "v1 ConfigMap", "notes", owned, "data: {}")
	}
	if first := s.engine.Report().Findings[0]; first.Object.Name != "agent" || first.CausedBy != "" {
		t.Errorf("%s on %s comes first", first.Rule, first.Object)
	}
	s.says("on ConfigMap/notes: 39 changes to .data.busy", "!PROBLEMS")
}

func TestAFewStampsOnEachOfManyObjectsAreChurn(t *testing.T) {
	for _, c := range []struct {
		objects, rounds int
		progress        bool
		want            int
	}{
		{objects: 20, rounds: 7, want: 20}, {objects: 3, rounds: 7}, {objects: 20, rounds: 7, progress: true},
		{objects: 20, rounds: 5, want: 20}, {objects: 7, rounds: 5},
	} {
		s := newStory(t)
		for round := range c.rounds {
			s.wait(12 * time.Second)
			step := "done"
			if c.progress {
				step = fmt.Sprint("step-", round)
			}
			for i := range c.objects {
				s.stores("operator", customType, fmt.Sprint("r", i), "", "status: {seen: NOW, step: "+step+"}")
			}
		}
		if got := s.engine.Report().Summary.Warning; got != c.want {
			t.Errorf("%+v: got %d warnings", c, got)
		}
	}
}

func TestAListThatGetsTheSameItemAgainGrowsWithoutEnd(t *testing.T) {
	for item, want := range map[string][]string{"{key: a}": {"warning unbounded-growth db operator"}, "{key: a%d}": nil} {
		s := newStory(t)
		var items []string
		for i := range 5 {
			s.wait(10 * time.Second)
			items = append(items, strings.Replace(item, "%d", fmt.Sprint(i), 1))
			s.stores("operator", "apps/v1 StatefulSet", "db", "",
				"spec: {template: {spec: {tolerations: ["+strings.Join(items, ", ")+"]}}}")
		}
		s.want(want...)
	}
}

func TestCopiesOfAResourceVersionLeadToTheirSource(t *testing.T) {
	s := newStory(t)
	version := 0
	for range 40 {
		s.wait(time.Second)
		annotations := fmt.Sprintf("annotations: {copied-at: NOW, copied-from: '%d'}", version)
		s.stores("copier", "v1 ConfigMap", "a-copy", annotations, "data: {}")
		s.stores("copier", "v1 ConfigMap", "source", annotations, "data: {}")
		version = s.revision
	}
	incidents := verdict.Incidents(s.engine.Report().Findings)
	first := incidents[0].First()
	if len(incidents) != 1 || first.Object.Name != "source" || !strings.HasSuffix(first.Path, "copied-from") {
		t.Errorf("got %d incidents, the first on %s %s", len(incidents), first.Object, first.Path)
	}
	s.says("takes this one for its own source")
}

func TestATransitionTimeThatGoesBackIsNotBlamedOnASecondProgram(t *testing.T) {
	s := newStory(t)
	for i := range 12 {
		s.wait(time.Second)
		s.stores("operator", customType, "r", "",
			fmt.Sprintf("status: {conditions: [{type: Ready, status: 'True', lastTransitionTime: '2026-01-01T00:00:0%dZ'}]}", i%2))
	}
	s.says("meta.SetStatusCondition", "!Two programs")
}

func TestASideEffectWithAFaultOfItsOwnKeepsItsAdvice(t *testing.T) {
	for flips, want := range map[bool]string{false: "Ring/r has a problem of its own (write-churn)", true: "!problem of its own"} {
		s := newStory(t)
		s.repeat(40, func(i int) {
			status := map[bool]string{true: "False", false: "True"}[flips && i%2 == 1]
			s.stores("operator", customType, "r", "", fmt.Sprintf(
				`status: {conditions: [{type: Ready, status: %q, lastTransitionTime: "NOW"}]}`, status))
			writer := []string{"a", "b"}[i%2]
			s.showWith("ConfigMap", "c", ownedByRing+",", writer, `"f:data": {"f:k": {}}`, fmt.Sprintf("data: {k: v%d}", i%2))
		})
		s.says("FIGHT", want)
	}
}
