package fields

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"
)

func TestDetails(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`1`, `2`, `: 1 > 2`},
		{`{"a":1,"b":{"c":1}}`, `{"a":1,"b":{"c":2},"d":3}`, `.b.c: 1 > 2; .d:  > 3`},
		{`["a","b"]`, `["a","--insecure","b"]`, `:  > "--insecure"`},
		{`["a","a"]`, `["a"]`, `: "a" > `},
		{``, `["a","b"]`, `:  > "a"; :  > "b"`},
		{`["a","b"]`, `["b","a","c"]`, `: ["a","b"] > ["b","a"]; :  > "c"`},
		{`[{"k":"a","v":1}]`, `[{"k":"a","v":2}]`, `[0].v: 1 > 2`},
		{`[{"k":"a","v":1}]`, `[{"k":"b","v":2}]`, `: {"k":"a","v":1} > ; :  > {"k":"b","v":2}`},
		{`[{"name":"a","v":1}]`, `[{"name":"b"},{"name":"a","v":2}]`, `[1].v: 1 > 2; :  > {"name":"b"}`},
		{`[]`, ``, `: [] > `},
	} {
		got := lists.Map(Details(Change{From: c.from, To: c.to}), func(d Detail) string {
			return d.Path.String() + ": " + d.From + " > " + d.To
		})
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s to %s: %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestDetailsLeaveNoItemOut(t *testing.T) {
	items := rapid.SliceOfN(rapid.SampledFrom([]string{`"a"`, `"b"`, `"c"`, `1`}), 0, 6)
	property.Check(t, func(t *rapid.T) {
		from, to := items.Draw(t, "from"), items.Draw(t, "to")
		if slices.Equal(from, to) {
			return
		}
		details := Details(Change{From: value.List(from), To: value.List(to)})
		replayed := slices.Clone(from)
		for _, detail := range lists.Filter(details, func(d Detail) bool { return d.Item }) {
			if detail.To != "" {
				replayed = append(replayed, detail.To)
				continue
			}
			at := slices.Index(replayed, detail.From)
			replayed = slices.Delete(replayed, at, at+1)
		}
		slices.Sort(replayed)
		if len(details) == 0 || !slices.Equal(replayed, slices.Sorted(slices.Values(to))) {
			t.Fatalf("%v lead to %v", details, replayed)
		}
	})
}
