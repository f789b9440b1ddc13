package record

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"
)

func relatedObject(t *testing.T, text string) *object.Observation {
	o, err := object.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return &object.Observation{Object: o, Related: true}
}

func ownedThing(t *testing.T, name, owner, spec string) *object.Observation {
	return relatedObject(t, fmt.Sprintf(`{"apiVersion":"a.io/v1","kind":"Thing","metadata":{"namespace":"n","name":%q,`+
		`"ownerReferences":[{"apiVersion":"a.io/v1","kind":"Thing","name":%q}]},"spec":{%s}}`, name, owner, spec))
}

func eventAbout(t *testing.T, about, kind, message string) *object.Observation {
	return relatedObject(t, fmt.Sprintf(`{"apiVersion":"v1","kind":"Event","metadata":{"namespace":"n","name":"event-%s"},"type":%q,`+
		`"involvedObject":{"apiVersion":"a.io/v1","kind":"Thing","namespace":"n","name":%[1]q},"message":%[3]q}`, about, kind, message))
}

// recorded feeds a filter and an engine alike, as the sink does.
type recorded struct {
	*filter
	engine *engine.Engine
	names  []string
}

func newRecorded() *recorded {
	r := &recorded{engine: engine.New(engine.Options{})}
	r.filter = newFilter(func(seen *object.Observation) {
		if seen.Gap != nil {
			r.names = append(r.names, seen.Gap.What)
		} else if seen.Object != nil {
			o, _ := object.Parse(seen.Object.JSON) // it has been parsed before
			r.names = append(r.names, o.Name)
		}
	}, r.engine.Relevant)
	return r
}

func (r *recorded) take(seen *object.Observation) {
	r.add(seen)
	r.engine.Observe(seen)
}

func (r *recorded) end() []string {
	r.finish(r.engine.Report(), nil)
	return r.names
}

func TestARecordingHoldsTheSameInAnyOrder(t *testing.T) {
	subject := ownedThing(t, "the-subject", "owner", `"dbRef":{"name":"db"}`)
	subject.Related = false
	all := []*object.Observation{
		subject, ownedThing(t, "owner", "top", ""), ownedThing(t, "top", "owner", ""),
		ownedThing(t, "child", "the-subject", ""), ownedThing(t, "grandchild", "child", ""),
		ownedThing(t, "sibling", "owner", ""), ownedThing(t, "stranger", "other", ""),
		eventAbout(t, "grandchild", "Normal", "fine"), eventAbout(t, "db", "Warning", "down"),
		eventAbout(t, "stranger", "Warning", "down"), eventAbout(t, "sibling", "Normal", "saw the-subject"),
	}
	want := []string{"child", "event-db", "event-grandchild", "grandchild", "owner", "the-subject", "top"}
	property.Check(t, func(t *rapid.T) {
		r := newRecorded()
		for _, seen := range rapid.Permutation(all).Draw(t, "order") {
			r.take(seen)
		}
		if got := slices.Sorted(slices.Values(r.end())); !slices.Equal(got, want) {
			t.Fatalf("recorded %v, want %v", got, want)
		}
	})
}

func TestAFullBacklogLeavesAGap(t *testing.T) {
	r := newRecorded()
	r.backlog.limit = 10_000
	for range 100 {
		r.take(ownedThing(t, "child", "late", ""))
	}
	subject := ownedThing(t, "late", "owner", "")
	subject.Related = false
	r.take(subject)
	got := r.end()
	if len(got) > 12 || !strings.Contains(got[1], "earlier history of Thing/child") || got[2] != "child" || r.backlog.size != 0 {
		t.Errorf("recorded %v, and %d bytes still wait", got, r.backlog.size)
	}
}

func TestStrangersDoNotPushOutAChild(t *testing.T) {
	r := newRecorded()
	r.backlog.limit = 100_000
	subject := ownedThing(t, "the-subject", "owner", "")
	subject.Related = false
	r.take(subject)
	r.take(ownedThing(t, "child", "the-subject", ""))
	// The engine holds versions back for a while, though for less than the real backlog does.
	r.engine.Report()
	for i := range 1000 {
		r.take(ownedThing(t, fmt.Sprint("stranger-", i), "other", ""))
	}
	if got := r.end(); !slices.Equal(got, []string{"the-subject", "child"}) || r.backlog.size > r.backlog.limit {
		t.Errorf("recorded %v, and %d bytes wait", got, r.backlog.size)
	}
}
