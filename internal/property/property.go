// Package property runs the property tests. Only tests import it.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Left to itself, rapid picks a new seed for each run, so a test could pass today and fail tomorrow on the same code. This runs before
// the flags are parsed, so -rapid.seed and -rapid.checks still choose a longer or a different search.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "150", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Check tests a property on the same generated inputs in every run.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property) //nolint:forbidigo // This is the one call that has a seed.
}
