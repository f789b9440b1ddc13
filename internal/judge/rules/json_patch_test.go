package rules

import (
	"strings"
	"testing"
)

func TestAHostileJSONPatchGivesNothing(t *testing.T) {
	const stored = `{"spec":{"size":1}}`
	doubling := "[" + strings.Repeat(`{"op":"copy","from":"/spec","path":"/spec/a"},`, 60) + `{"op":"remove","path":"/spec/size"}]`
	for patch, want := range map[string]string{
		`[{"op":"replace","path":"/spec/size","value":2}]`: `{"spec":{"size":2}}`,
		`[{"op":"replace","path":""}]`:                     "",
		`[{"op":"remove","path":"/status"}]`:               "",
		`[7]`:                                              "",
		doubling:                                           "",
	} {
		if got := withJSONPatch(stored, patch); got != want {
			t.Errorf("%.50s: got %q, want %q", patch, got, want)
		}
	}
}
