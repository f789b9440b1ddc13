package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// operator shows a pod that runs as manager, and leads for an API group.
func (s *story) operator(name, group, status string) {
	s.show(`{apiVersion: v1, kind: Pod, metadata: {namespace: ops, name: %s}, status: %s,
spec: {containers: [{name: manager, image: %[1]s}]}}`, name, status)
	s.show(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: ops, name: %s}, spec: {holderIdentity: %s_1}}`,
		group, name)
}

// stamp has manager write the time to an annotation, again and again.
func (s *story) stamp(apiVersion, kind, key string) {
	for range 20 {
		s.now = s.now.Add(2 * time.Second)
		s.show(`{apiVersion: %s, kind: %s, metadata: {name: r, namespace: shop, resourceVersion: REVISION, annotations: {%s: NOW},
managedFields: [{manager: manager, operation: Update, time: NOW, fieldsV1: {"f:metadata": {"f:annotations": {"f:%[3]s": {}}}}}]}}`,
			apiVersion, kind, key)
	}
}

func podsOf(c *report.Controller) string {
	pod := func(p report.Program) string { return p.Pod }
	return fmt.Sprint(lists.Map(c.Known(), pod), " of ", lists.Map(c.All(), pod))
}

func TestALeaseDoesNotShowWhoWritesAForeignField(t *testing.T) {
	for key, want := range map[string]string{
		"rings.example.com/seen": "[ringer] of [ringer]",
		"example.com/seen":       "[ringer] of [ringer]",
		"tags.example.com/seen":  "[] of [ringer tagger]",
		"seen":                   "[] of [ringer tagger]",
	} {
		s := newStory(t)
		s.operator("ringer", "rings.example.com", "{}")
		s.operator("tagger", "tags.example.com", "{}")
		s.stamp("rings.example.com/v1", "Ring", key)
		if got := podsOf(s.want("warning write-churn r manager").Findings[0].Controller); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}

func TestAnOwnersControllerNeedNotBeWhoWritesItsChild(t *testing.T) {
	for key, want := range map[string]string{
		"rings.example.com/seen":            "[ringer] of [ringer]",
		"kubectl.kubernetes.io/restartedAt": "[ringer] of [ringer]",
		"tags.example.com/seen":             "[] of [ringer tagger]",
	} {
		s := newStory(t)
		s.operator("ringer", "rings.example.com", "{}")
		s.operator("tagger", "tags.example.com", "{}")
		s.show(`{apiVersion: rings.example.com/v1, kind: Ring, metadata: {name: r, namespace: shop, uid: r}}`)
		for range 20 {
			s.now = s.now.Add(2 * time.Second)
			s.show(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, resourceVersion: REVISION,
annotations: {%s: NOW}, ownerReferences: [{apiVersion: rings.example.com/v1, kind: Ring, name: r, uid: r, controller: true}],
managedFields: [{manager: manager, time: NOW, fieldsV1: {"f:metadata": {"f:ownerReferences": {}, "f:annotations": {"f:%[1]s": {}}}}}]}}`,
				key)
		}
		if got := podsOf(s.want("warning write-churn c manager").Findings[0].Controller); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}

func TestTopNamesAPodOnlyForAllWritesOfARow(t *testing.T) {
	s := newStory(t)
	s.engine = engine.New(engine.Options{Traffic: &traffic.Options{}})
	writer := func() string {
		return podsOf(lists.Filter(s.engine.Report().Clients, func(c report.Client) bool { return c.Program == "manager" })[0].Controller)
	}
	s.operator("ringer", "rings.example.com", "{}")
	s.stamp("rings.example.com/v1", "Ring", "seen")
	if got := writer(); got != "[ringer] of [ringer]" {
		t.Errorf("with one type: %s", got)
	}
	s.stamp("v1", "ConfigMap", "seen")
	s.stamp("rings.example.com/v1", "Ring", "seen")
	if got := writer(); got != "[] of [ringer]" {
		t.Errorf("with a ConfigMap too: %s", got)
	}
}

func TestOnlyOneFixComesFirst(t *testing.T) {
	s := newStory(t)
	s.operator("ringer", "example.com", "{containerStatuses: [{name: manager, state: {waiting: {reason: CrashLoopBackOff}}}]}")
	s.show(`{apiVersion: example.com/v1, kind: Ring, metadata: {name: r, namespace: shop},
status: {conditions: [{type: Ready, status: "False", reason: Broken, message: it failed, lastTransitionTime: START}]}}`)
	s.wait(10 * time.Minute)
	fixes := s.want("warning not-ready r").Findings[0].Fixes
	if len(fixes) != 2 || !strings.HasPrefix(fixes[0].Summary, "First fix the crashes") ||
		!strings.HasPrefix(fixes[1].Summary, "Fix the cause") {
		t.Errorf("%+v", fixes)
	}
}

func TestTheHeadlineSaysWhoAVagueNameIs(t *testing.T) {
	s := newStory(t)
	s.show(`{apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: op}]}, metadata: {name: grapher-h-1, namespace: ops,
labels: {pod-template-hash: h}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: grapher-h}]}}`)
	s.repeat(40, func(i int) { s.storesFrom("ops/grapher-h-1", "id: "+uuid(i)) })
	s.says(`The writer "operator" is Deployment/grapher in ops.`)
}
