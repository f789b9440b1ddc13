package history

import (
	"slices"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
)

func TestChanges(t *testing.T) {
	const ready = `.status.conditions[type="Ready"].status`
	for name, test := range map[string]struct {
		before, after version
		want          []string
	}{
		"a value":                       {version{spec: `"size":1`}, version{spec: `"size":2`}, []string{".spec.size 1>2"}},
		"another spelling is no change": {version{spec: `"a":1.0,"b":"\u0078"`}, version{spec: `"b":"x","a":1`}, nil},
		"a map that comes is its fields": {
			version{}, version{spec: `"limits":{"a":1,"b":2}`},
			[]string{".spec.limits.a >1", ".spec.limits.b >2"},
		},
		"a new item also changes its list": {
			version{spec: `"env":[{"name":"a"}]`}, version{spec: `"env":[{"name":"a"},{"name":"b"}]`},
			[]string{`.spec.env ["a"]>["a","b"]`, `.spec.env[name="b"] >{"name":"b"}`},
		},
		"a new order holds only the keys": {
			version{spec: `"env":[{"name":"a","x":1},{"name":"b"}]`}, version{spec: `"env":[{"name":"b"},{"name":"a","x":1}]`},
			[]string{`.spec.env ["a","b"]>["b","a"]`},
		},
		"a condition that comes changes its status": {
			version{}, version{status: `"conditions":[{"type":"Ready","status":"True"}]`},
			[]string{ready + ` >"True"`},
		},
		"nothing is compared across a new uid": {version{spec: `"size":1`}, version{uid: "2", spec: `"size":2`}, nil},
	} {
		equal(t, name, changesOf(trackOfVersions(t, test.before, test.after)), test.want)
	}
}

func TestOrderOfVersions(t *testing.T) {
	metadataOnly := func(resourceVersion int) *object.Observation {
		seen := version{resourceVersion: resourceVersion}.seen(t)
		seen.MetadataOnly = true
		return seen
	}
	lost := &object.Observation{Break: &object.Break{Group: "example.com", Kind: "Widget", After: 1}}
	otherLost := &object.Observation{Break: &object.Break{Kind: "ConfigMap", After: 1}}
	both := []string{".spec.size 1>2", ".spec.size 2>3"}
	for name, test := range map[string]struct {
		seen []*object.Observation
		want []string
	}{
		"versions are sorted":                {[]*object.Observation{sized(t, 3), sized(t, 1), sized(t, 2)}, both},
		"a repeat counts once":               {[]*object.Observation{sized(t, 1), sized(t, 2), sized(t, 2), sized(t, 1)}, both[:1]},
		"the whole sighting wins":            {[]*object.Observation{metadataOnly(1), sized(t, 1), sized(t, 2), metadataOnly(2)}, both[:1]},
		"metadata alone is not compared":     {[]*object.Observation{metadataOnly(1), sized(t, 2), sized(t, 3)}, both[1:]},
		"nothing is compared across a break": {[]*object.Observation{sized(t, 1), lost, sized(t, 2), sized(t, 3)}, both[1:]},
		"a break is about one type":          {[]*object.Observation{sized(t, 1), otherLost, sized(t, 2), sized(t, 3)}, both},
	} {
		equal(t, name, changesOf(trackOf(t, test.seen...)), test.want)
	}
}

func TestRecreationStartsAfresh(t *testing.T) {
	track := trackOfVersions(t,
		version{generation: 1, spec: `"size":1`, managedFields: []string{entry("helm", "Update", 0, "size")}},
		version{generation: 2, spec: `"size":2`},
		version{uid: "2", generation: 1, spec: `"size":1`, managedFields: []string{entry("operator", "Update", 1, "size")}},
	)
	equal(t, "changes", changesOf(track), nil)
	equal(t, "rises of generation", track.GenerationRises(), nil)
	equal(t, "incarnations", track.Incarnations, []Incarnation{
		{Moment: Moment{Seq: 1, Timed: true, At: second(0)}, UID: "1", Creator: &Writer{Manager: "helm"}},
		{Moment: Moment{Seq: 3, Timed: true, At: second(0)}, UID: "2", Creator: &Writer{Manager: "operator"}},
	})
	equal(t, "differences", track.DiffersFromPredecessor(), []string{".spec.size"})
}

func TestTemplatesKnowAReturn(t *testing.T) {
	template := func(image string) version { return version{spec: `"template":{"image":"` + image + `"}`} }
	var returned []bool
	for _, change := range trackOfVersions(t, template("a"), template("b"), template("a"), template("c")).Templates() {
		returned = append(returned, change.Returned)
	}
	equal(t, "returned", returned, []bool{false, true, false})
}

func TestUnexplainedRiseKeepsItsWriters(t *testing.T) {
	track := trackOfVersions(t,
		version{generation: 4, spec: `"size":1`, managedFields: []string{entry("a", "Update", 1, "size")}},
		version{generation: 7, spec: `"size":1`, managedFields: []string{entry("a", "Update", 9, "size")}},
	)
	equal(t, "first generation", track.FirstGeneration, 4)
	equal(t, "rises", track.GenerationRises(), []GenerationRise{
		{Moment: Moment{Seq: 2, Timed: true, At: second(9)}, By: 3, Movers: []*Writer{{Manager: "a"}}},
	})
}

func TestWriterOfAChange(t *testing.T) {
	type attribution struct {
		Writer                 *Writer
		Inferred, TakenByOther bool
	}
	owner := entry("owner", "Apply", 1, "size", "keep")
	withoutSize := entry("owner", "Apply", 1, "keep")
	for name, test := range map[string]struct {
		spec          string
		managedFields []string
		want          attribution
	}{
		"the new owner, even within one second": {
			`"size":2`, []string{withoutSize, entry("tuner", "Update", 1, "size")},
			attribution{Writer: &Writer{Manager: "tuner"}},
		},
		"the owner that stays": {`"size":2`, []string{owner}, attribution{Writer: &Writer{Manager: "owner"}}},
		"a webhook, during another's write": {
			`"size":2`, []string{owner, entry("labeller", "Update", 2, "other")},
			attribution{Writer: &Writer{Manager: "labeller"}, Inferred: true},
		},
		"a removal by the applier": {"", []string{entry("owner", "Apply", 2, "keep")}, attribution{Writer: &Writer{Manager: "owner"}}},
		"a removal by the only entry that moved": {
			"", []string{withoutSize, entry("cleaner", "Update", 2, "other")},
			attribution{Writer: &Writer{Manager: "cleaner"}, Inferred: true},
		},
		"a removal that leaves no trace": {"", []string{withoutSize}, attribution{TakenByOther: true}},
		"no managedFields":               {`"size":2`, nil, attribution{}},
	} {
		before := version{spec: `"size":1`, managedFields: []string{owner}}
		after := version{spec: test.spec, managedFields: test.managedFields}
		step := trackOfVersions(t, before, after).Field(fields.Of("spec", "size")).Steps[0]
		equal(t, name, attribution{step.Writer, step.Inferred, step.TakenByOther}, test.want)
	}
}

func TestWritesThatChangeNothing(t *testing.T) {
	for name, test := range map[string]struct {
		writes []object.Write
		want   int
	}{
		"an update that stores what it sent":                {[]object.Write{{Verb: "update", Sent: 5, Stored: 5}}, 1},
		"an update that makes a version":                    {[]object.Write{{Verb: "update", Sent: 5, Stored: 6}}, 0},
		"patches that store one version":                    {slices.Repeat([]object.Write{{Verb: "patch", Stored: 5}}, 3), 2},
		"updates of one version, logged without a response": {slices.Repeat([]object.Write{{Verb: "update", Sent: 5}}, 3), 2},
		"one request that is logged twice":                  {slices.Repeat([]object.Write{{ID: "a", Verb: "patch", Stored: 5}}, 2), 0},
	} {
		var all []*object.Observation
		for _, write := range test.writes {
			write.Target = widget("w")
			all = append(all, &object.Observation{Write: &write})
		}
		equal(t, name, trackOf(t, all...).Count(activity.StoredNothing), test.want)
	}
}
