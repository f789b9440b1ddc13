package render

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

func TestAReorderingShowsWhatMoved(t *testing.T) {
	named := func(names string) string {
		return value.List(lists.Map(strings.Fields(names), func(name string) string {
			return `{"name":"` + name + `","value":"something"}`
		}))
	}
	const first, second, third = "first.example.com", "second.example.com", "third.example.com"
	for _, test := range []struct{ from, to, want string }{
		{named("A B C D"), named("D A B C"), "D moved to the start\n"},
		{named("A B C D E F"), named("A D E F B C"), "B and C moved to the end\n"},
		{named("A B C D E F"), named("A C D E B F"), "B moved after E\n"},
		{
			`[{"kind":"Role","name":"a","note":"a long text"},{"kind":"Pod","name":"a","note":"a long text"},{"kind":"Pod","name":"b"}]`,
			`[{"kind":"Pod","name":"a","note":"a long text"},{"kind":"Pod","name":"b"},{"kind":"Role","name":"a","note":"a long text"}]`,
			"Role/a moved to the end\n",
		},
		{`[{"port":8080},{"port":8081},{"port":8082}]`, `[{"port":8081},{"port":8082},{"port":8080}]`, "{port: 8080} moved to the end\n"},
		{`"` + first + "," + second + "," + third + `"`, `"` + third + "," + first + "," + second + `"`, third + " moved to the start\n"},
		{`"clock-panel 2.1,chart-panel 1.0,table-panel 3.0,gauge-panel 4.0"`,
			`"gauge-panel 4.0,clock-panel 2.1,chart-panel 1.0,table-panel 3.0"`,
			`"gauge-panel 4.0" moved to the start` + "\n"},
		{`"a\n}\nb\n}\nc\n}\nd\n"`, `"a\n}\nd\nb\n}\nc\n}\n"`, "moved to line 3:\n        d\n"},
	} {
		wantLog(t, "11:59:00  a\n  ~ .x  reordered\n      "+test.want, changed(0, "a", ".x", test.from, test.to))
	}
}

func TestWhatDoesNotMoveStaysInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		before := make([]string, 2+random.IntN(300))
		for i := range before {
			before[i] = fmt.Sprint(random.IntN(len(before)))
		}
		after := slices.Clone(before)
		random.Shuffle(len(after), func(i, j int) { after[i], after[j] = after[j], after[i] })
		stays := slices.Clone(after)
		for _, m := range slices.Backward(movesOf(before, after)) {
			stays = slices.Delete(stays, m.start, m.end)
		}
		rest := before
		for _, part := range stays {
			at := slices.Index(rest, part)
			if at < 0 {
				t.Fatalf("from %v to %v, %s has moved too", before, after, part)
			}
			rest = rest[at+1:]
		}
	}
}
