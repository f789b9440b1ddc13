package engine_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

func TestChildrenInAnotherNamespaceThanTheirOwner(t *testing.T) {
	s := newStory(t)
	s.show(`{apiVersion: example.com/v1, kind: Ring, metadata: {name: r, namespace: elsewhere, uid: the-ring}}`)
	for i := range 40 {
		s.wait(time.Second)
		child := parse(t, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap,
metadata: {name: r-%d, generateName: r-, namespace: shop, uid: c%[1]d, creationTimestamp: %q,
ownerReferences: [{apiVersion: example.com/v1, kind: Ring, name: r, uid: the-ring}]}}`, i, s.now.Format(time.RFC3339)))
		s.engine.Observe(&object.Observation{Object: child, At: s.now})
		s.engine.Observe(&object.Observation{Object: child, At: s.now, Deleted: true})
	}
	s.says("is created in the namespace shop, but its owner, Ring/r, is in elsewhere", "in the namespace of its owner", "!by whom")
}

func TestAFightInWhichTheBuilderOnlyRemoves(t *testing.T) {
	const adopted = `ownerReferences: [{apiVersion: example.com/v1, kind: Ring, name: r}],
managedFields: [{manager: builder, fieldsV1: {"f:metadata": {"f:ownerReferences": {}}}}]`
	s := newStory(t)
	for range 10 {
		s.wait(time.Second)
		s.stores("signer", "v1 Service", "web", "annotations: {signed: a}, "+adopted, "spec: {}")
		s.stores("builder", "v1 Service", "web", adopted, "spec: {}")
	}
	s.says("FIGHT", "code change in builder: it must change only its own fields", "!agree on the value")
}

func TestRefusalsOfAServiceAccountJoinTheLoopOfItsProgram(t *testing.T) {
	for account, want := range map[string]string{"cert-signer-sa": "effect warning", "other": "warning"} {
		s := newStory(t)
		s.timed = true
		for i := range 40 {
			s.write("r", "cert-signer", fmt.Sprint("s", i), time.Second)
			create := requestBy("", "create", "v1 Secret", "tls")
			create.User = "system:serviceaccount:ops:" + account
			s.isRefused(http.StatusConflict, create)
		}
		s.want("warning write-churn r cert-signer", want+" refused-writes tls")
	}
}

func TestAnOwnersEventsSayWhyAChildIsRecreated(t *testing.T) {
	s := newStory(t)
	s.show(`{apiVersion: example.com/v1, kind: Ring, metadata: {name: r, namespace: shop, uid: the-ring}}`)
	for i := range 40 {
		s.wait(time.Second)
		s.show(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, uid: c%d, creationTimestamp: NOW,
ownerReferences: [{apiVersion: example.com/v1, kind: Ring, name: r, uid: the-ring}]}}`, i)
	}
	const ring = "{apiVersion: example.com/v1, kind: Ring, namespace: shop, name: r}"
	s.event(ring, "Normal", "Step", "Making a new one", 9, 40*time.Second)
	s.event(ring, "Normal", "Step", "The volumes have changed", 8, 40*time.Second)
	s.says(`Ring/r keeps getting the Event "Step: The volumes have changed"`)
}

func TestRefusalsOnUnownedNamesakesAreOneIncident(t *testing.T) {
	for secret, want := range map[string]int{"web": 1, "other": 2} {
		s := newStory(t)
		for range 40 {
			s.wait(time.Second)
			s.isRefused(http.StatusConflict, requestBy("operator", "create", "v1 Service", "web"))
			s.isRefused(http.StatusConflict, requestBy("operator", "create", "v1 Secret", secret))
		}
		if got := len(verdict.Incidents(s.engine.Report().Findings)); got != want {
			t.Errorf("with the Secret %s: got %d incidents", secret, got)
		}
	}
}
