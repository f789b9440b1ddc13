package documents

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"
)

func TestNoLineWithAnUntypedKeyIsPassedOver(t *testing.T) {
	parts := rapid.SampledFrom([]string{"1", "-", "- ", ".5", "+", "On", "y", "false", "a", "/", ":", ": ", " ", "\t", "{", ",", "\n", `"`})
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(parts, 10, 40).Draw(t, "text"), "")
		if got, want := mayRepeatKey(text), untypedKey.MatchString(text); got != want {
			t.Fatalf("got %t, want %t", got, want)
		}
	})
}
