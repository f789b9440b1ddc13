package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var loggedRing = report.ObjectRef{APIVersion: "example.com/", Kind: "Ring", Namespace: "shop", Name: "r"}

const ringerPod = "ops/ringer"

// pass logs one pass after a pause. With an error, the pass fails.
func (s *story) pass(after time.Duration, failure string) {
	s.now = s.now.Add(after)
	s.revision++
	id := fmt.Sprint(s.revision)
	begun := &object.LogLine{About: loggedRing, Pass: id, Message: "Reconciling", Pod: ringerPod}
	s.engine.Observe(&object.Observation{At: s.now, Log: begun})
	if failure != "" {
		line := &object.LogLine{About: loggedRing, Pass: id, Message: "Reconciler error", Pod: ringerPod,
			Error: failure + " (request " + id + ")", Failed: true}
		s.engine.Observe(&object.Observation{At: s.now, Log: line})
	}
}

func TestLoopsThatOnlyALogShows(t *testing.T) {
	passes := func(count int, every time.Duration, failure string) func(*story) {
		return func(s *story) {
			for range count {
				s.pass(every, failure)
			}
		}
	}
	failing := passes(12, time.Second, "quota exceeded")
	for name, c := range map[string]struct {
		tell func(*story)
		want []string
	}{
		"an error in each pass":  {failing, []string{"warning retry-loop r"}},
		"then a pass that works": {func(s *story) { failing(s); s.pass(time.Second, ""); s.wait(6 * time.Second) }, nil},
		"then silence":           {func(s *story) { failing(s); s.wait(time.Minute) }, nil},
		"at the longest back-off": {
			func(s *story) { passes(7, 1000*time.Second, "quota exceeded")(s); s.wait(15 * time.Minute) }, []string{"warning retry-loop r"},
		},
		"a conflict now and then":     {passes(8, 5*time.Minute, "the object has been modified"), nil},
		"a requeue that is too short": {passes(50, time.Millisecond, ""), []string{"warning repeated-reconciles r"}},
		"a steady timer":              {passes(12, 30*time.Second, ""), []string{"info repeated-reconciles r"}},
		"a resync":                    {passes(12, 10*time.Minute, ""), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.ring("spec: {}")
			s.wait(time.Hour)
			c.tell(s)
			s.want(c.want...)
		})
	}
}

func TestCountedRefusalsBelongToTheFailureThatQuotesOne(t *testing.T) {
	for failure, want := range map[string]int{`StatefulSet.apps "db" is invalid: too large`: 1, "quota exceeded": 2} {
		s := newStory(t)
		s.ring("spec: {}")
		s.wait(time.Hour)
		for range 12 {
			s.pass(time.Second, failure)
		}
		s.engine.Observe(&object.Observation{At: s.now, Sample: &object.RequestSample{
			Target: report.ObjectRef{APIVersion: "apps/v1", Kind: "StatefulSet", Name: object.AnyName}, Verb: "create",
			Counts: object.Counts{Since: s.now.Add(-5 * time.Second), Until: s.now, Refused: map[int]int{422: 40}},
		}})
		if r := s.engine.Report(); len(r.Findings) != 2 || len(verdict.Incidents(r.Findings)) != want {
			t.Errorf("%s: got %q, want %d incidents", failure, summarise(r.Findings), want)
		}
	}
}

func TestFindingOnAChildQuotesTheLogOfItsOwner(t *testing.T) {
	s := newStory(t)
	s.ring("spec: {}")
	s.repeat(12, func(i int) {
		s.churn("c", ownedByRing+",", i)
		s.pass(0, "")
	})
	log := s.want("warning write-churn c ringer").Findings[0].Log
	if len(log) != 1 || log[0].Message != "Reconciling" || log[0].Count != 12 {
		t.Errorf("quoted %+v", log)
	}
}

func TestAnErrorFromBeforeALoopIsNotQuoted(t *testing.T) {
	s := newStory(t)
	s.ring("spec: {}")
	for range 3 {
		s.pass(time.Second, "not started yet")
	}
	s.repeat(12, func(i int) {
		s.churn("c", ownedByRing+",", i)
		s.pass(0, "")
	})
	s.says("Reconciling", "!not started yet")
}

func TestRetriesOfADeletedObject(t *testing.T) {
	for retries, want := range map[int][]string{2: nil, 12: {"warning retry-loop r"}} {
		s := newStory(t)
		gone := parse(t, "{apiVersion: example.com/v1, kind: Ring, metadata: {name: r, namespace: shop}}")
		s.engine.Observe(&object.Observation{Object: gone, Deleted: true, At: s.now})
		for range retries {
			s.pass(2*time.Second, `Ring.example.com "r" not found`)
		}
		s.want(want...)
	}
}

func TestAMessageThatOnePassRepeatsDoesNotCountThePasses(t *testing.T) {
	s := newStory(t)
	s.ring("spec: {}")
	for range 50 {
		s.now = s.now.Add(time.Second / 10)
		for _, message := range []string{"begin", "next step", "next step", "next step", "end"} {
			s.engine.Observe(&object.Observation{At: s.now, Log: &object.LogLine{About: loggedRing, Message: message, Pod: ringerPod}})
		}
	}
	if got := s.want("warning repeated-reconciles r").Findings[0].Evidence.Changes; got != 50 {
		t.Errorf("counted %d passes, want 50", got)
	}
}

func TestOneSnapshotDoesNotShowThatNothingChanges(t *testing.T) {
	s := newStory(t)
	for range 100 {
		s.pass(10*time.Millisecond, "")
	}
	s.show(`{apiVersion: example.com/v1, kind: Ring, metadata: {name: r, namespace: shop,
managedFields: [{manager: ringer, operation: Update, time: %q, fieldsV1: {"f:status": {}}}]}}`, s.now.Add(time.Second).Format(time.RFC3339))
	s.says("keeps reconciling it", "!and nothing changes")
}

func TestAFailureThatIsNotLoggedAsAnError(t *testing.T) {
	const unwell, well = `status: {conditions: [{type: Ready, status: "False"}]}`, `status: {conditions: [{type: Ready, status: "True"}]}`
	steady := func(pause time.Duration) func(int) time.Duration { return func(int) time.Duration { return pause } }
	doubling := func(i int) time.Duration { return time.Second << i }
	for name, c := range map[string]struct {
		ring    string
		pause   func(int) time.Duration
		isFound bool
	}{
		"fast":                     {"spec: {}", steady(5 * time.Second), true},
		"with back-off":            {"spec: {}", doubling, true},
		"slow, and not ready":      {unwell, steady(2 * time.Minute), true},
		"slow, with no conditions": {"spec: {}", steady(2 * time.Minute), false},
		"fast, but ready":          {well, steady(5 * time.Second), false},
	} {
		s := newStory(t)
		s.ring("%s", c.ring)
		s.wait(time.Hour)
		for i := range 10 {
			s.now = s.now.Add(c.pause(i))
			line := &object.LogLine{About: loggedRing, Message: "Failed to dial", Complains: true}
			s.engine.Observe(&object.Observation{At: s.now, Log: line})
		}
		got := summarise(s.engine.Report().Findings)
		if slices.Contains(got, "warning retry-loop r") != c.isFound {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestALogNamesTheDeleter(t *testing.T) {
	child := report.ObjectRef{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "c"}
	for _, c := range []struct {
		about       report.ObjectRef
		message     string
		isAdmission bool
	}{
		{child, "Deleting Config Map c", true},
		{loggedRing, "deleted the outdated configmap", true},
		{loggedRing, "Deleting an old Job", false},
		{child, "ConfigMap c was deleted, so it is created again", false},
	} {
		s := newStory(t)
		s.ring("spec: {}")
		s.repeat(6, func(i int) {
			s.engine.Observe(&object.Observation{At: s.now, Log: &object.LogLine{About: c.about, Message: c.message, Pod: ringerPod}})
			s.show(`{apiVersion: v1, kind: ConfigMap,
metadata: {name: c, namespace: shop, uid: u%d, resourceVersion: REVISION, creationTimestamp: "NOW", %s}}`, i, ownedByRing)
		})
		if c.isAdmission {
			s.says("ops/ringer says in its log that it does", c.message)
		} else {
			s.says("The data does not show who deletes it")
		}
	}
}
