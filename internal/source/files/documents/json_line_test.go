package documents

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/property"
)

func TestALineIsValidAndHasMembersAsInAnyOtherJSON(t *testing.T) {
	values := rapid.SampledFrom([]string{`1`, `-0.5e3`, `"x"`, `"\"}\\"`, `"\u00e9"`, `null`, `{}`, `[1, {"a": []}]`, `{"b":{"c":true}}`})
	names := rapid.SampledFrom([]string{`"a"`, `""`, `"k\u0069nd"`, `"\\"`, ` "é" `})
	damage := rapid.SampledFrom([]string{"", "", "", `"`, `\`, "}", "{", ",", " ", "\t", "0", "{}"})
	var lines lineReader
	property.Check(t, func(t *rapid.T) {
		var written []string
		for range rapid.IntRange(0, 4).Draw(t, "members") {
			written = append(written, names.Draw(t, "name")+":"+values.Draw(t, "value"))
		}
		line := "{" + strings.Join(written, ",") + "}"
		at := rapid.IntRange(1, len(line)).Draw(t, "at")
		line = line[:at] + damage.Draw(t, "damage") + line[at:]

		members, valid := lines.read(line)
		if valid != json.Valid([]byte(line)) {
			t.Fatalf("%s: got valid=%t", line, valid)
		}
		if want := value.Members(line); valid && !slices.Equal(members, want) {
			t.Fatalf("%s: got %q, want %q", line, members, want)
		}
	})
}
